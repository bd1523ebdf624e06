use mnc_ops::Key;
use mnc_ops::OpKind::*;

use super::*;

#[test]
fn a_trap_names_the_first_element_and_its_exact_value() {
    let a = vector(&[1, MAX, MIN]);
    assert_refused(attempt(Add, &[&a, &a], 0, Overflow::Trap), "element 1 is 4294967294");
    assert_refused(attempt(Abs, &[&a], 0, Overflow::Trap), "element 2 is 2147483648");
}

#[test]
fn partial_sums_neither_trap_nor_saturate() {
    let (row, column) = (tensor(&[1, 3], &[MAX, 5, -MAX]), tensor(&[3, 1], &[MAX, 1, MAX]));
    for overflow in [Overflow::Trap, Overflow::Saturate(-1000, 1000)] {
        assert_eq!(attempt(Matmul, &[&row, &column], 0, overflow).unwrap().data(), [5]);
        assert_eq!(attempt(Sum, &[&row], 0, overflow).unwrap().data(), [5]);
    }
}

#[test]
fn saturation_applies_to_layout_ops_and_constructors_too() {
    let saturated =
        |op: Op, operands: &[&Tensor]| attempt(op, operands, 0, Overflow::Saturate(-1000, 1000));
    let a = vector(&[MIN, 7, 1001]);
    assert_eq!(saturated(Mul.into(), &[&a, &a]), Ok(vector(&[1000, 49, 1000])));
    assert_eq!(
        saturated(Op::from(Reshape).with(Key::Dim0, 3), &[&a]),
        Ok(vector(&[-1000, 7, 1000]))
    );
    assert_eq!(saturated(Range.into(), &[&Tensor::scalar(1002)]).unwrap().data()[1001], 1000);
}

#[test]
fn a_determinant_beyond_128_bits_stays_exact() {
    // -(2^31 - 1)^7 is 1 - 7 * 2^31 modulo 2^32.
    let a = diagonal(7, -MAX);
    assert_eq!(run(Determinant, &[&a]).data(), [MIN + 1]);
    assert_eq!(
        attempt(Determinant, &[&a], 0, Overflow::Saturate(-1000, 1000)),
        Ok(vector(&[-1000]))
    );
    let exact = format!("is 1{},", "0".repeat(72));
    assert_refused(attempt(Determinant, &[&diagonal(8, 1_000_000_000)], 0, Overflow::Trap), &exact);
}

#[test]
fn an_impossible_allocation_is_a_fault() {
    let outcome = crate::elements::try_collect(std::iter::repeat_n(0_i32, usize::MAX));
    assert!(matches!(outcome, Err(crate::elements::Fault::Memory { elements: usize::MAX })));
}
