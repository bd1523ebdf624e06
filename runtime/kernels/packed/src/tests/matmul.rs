use std::cell::RefCell;

use mnc_descriptors::packed::{BLOCK, Layout, Packed, Width};
use mnc_product::simd::{Array, Job};
use num_bigint::BigInt;

use super::{shifted, slots, weight_layout};
use crate::rounding::{Float, wide_quotient};
use crate::vector::Fill;
use crate::{Isa, Matmul};

/// The formula of the manual, in unbounded integers.
fn expected(shape: &[i64], left: &[i32], weight: &Packed, row: usize, column: usize) -> BigInt {
    let packed = (shape.len() == 1).then(|| Packed::parse(left).unwrap());
    let depth = weight.layout.depth;
    let term = |block: usize| {
        let product = |index: usize| {
            let plain = || left[row * depth + index].into();
            let left: i64 = packed.map_or_else(plain, |packed| packed.mantissa(row, index));
            i128::from(left) * i128::from(weight.mantissa(column, index))
        };
        let sum: i128 = (block * BLOCK..depth.min((block + 1) * BLOCK)).map(product).sum();
        let left_exponent = packed.map_or(0, |packed| packed.exponent(row, block));
        shifted(sum.into(), -left_exponent - weight.exponent(column, block))
    };
    (0..weight.layout.blocks()).map(term).sum()
}

/// Compares every kernel with the formula, and returns the product.
fn check(shape: &[i64], left: &[i32], weight: &[i32]) -> Vec<i32> {
    let matmul = Matmul::new(shape, left, &[weight.len() as i64], weight).unwrap();
    let (of, [rows, columns]) = (&matmul.sides, matmul.shape());
    let mut wrapped = Vec::new();
    for (row, column) in (0..rows * columns).map(|cell| (cell / columns, cell % columns)) {
        let exact = expected(shape, left, &of.weight, row, column);
        wrapped.push(u32::try_from(&exact & BigInt::from(u32::MAX)).unwrap() as i32);
        let saturated = exact.clamp(i128::MIN.into(), i128::MAX.into());
        assert_eq!(BigInt::from(matmul.exact(row, column)), saturated);
    }
    let mut memory = vec![0xA5; matmul.scratch_bytes() + 64];
    let start = memory.as_ptr().align_offset(64);
    let scratch = &mut memory[start..][..matmul.scratch_bytes()];
    for (position, isa) in Isa::ALL.into_iter().filter(|isa| isa.is_available()).enumerate() {
        let (mut found, middle) = (vec![7; wrapped.len()], rows * position / 5);
        let (upper, lower) = found.split_at_mut(middle * columns);
        matmul.fill(0..middle, upper, scratch, isa);
        matmul.fill(middle..rows, lower, scratch, isa);
        assert_eq!(found, wrapped, "{isa:?} {:?}", of.weight.layout);
    }
    // Models of the instruction sets that this CPU may lack.
    if let Some(plan) = matmul.plan.as_ref().filter(|_| !wrapped.is_empty()) {
        let (mut narrow, mut wide) = (vec![7; wrapped.len()], vec![7; wrapped.len()]);
        Fill { of, plan, rows: 0..rows, to: &mut narrow, scratch }.run(Array::<8, true>);
        Fill { of, plan, rows: 0..rows, to: &mut wide, scratch }.run(Array::<16, true>);
        assert_eq!((&narrow, &wide), (&wrapped, &wrapped));
    }
    wrapped
}

#[test]
fn the_check_figure_comes_out() {
    let mut exponents = [4, 3, 4].into_iter();
    let mut mantissas = [5000, 7500, -1250, 3500, 20000, -1250].into_iter();
    let layout = weight_layout(Width::Bits16, 3, 2);
    let weight = slots(layout, || exponents.next().unwrap(), || mantissas.next().unwrap());
    assert_eq!(check(&[1, 2], &[100, 200], &weight), [200, 575, 175]);
}

#[test]
fn random_products_follow_the_formula() {
    let rng = RefCell::new(fastrand::Rng::with_seed(1));
    let below = |bound: usize| rng.borrow_mut().usize(..bound);
    let signed = |bits: u32| rng.borrow_mut().i64(..) >> (64 - bits);
    for round in 0..240 {
        let width = [Width::Bits8, Width::Bits16, Width::ALL[round % 4]][round % 3];
        let [rows, depth, columns] = match round % 20 {
            0 => [286 + below(9), 1 + below(70), 1 + below(3)],
            1 => [4 + below(3), 1 + below(140), 64 + below(9)],
            _ => [below(15), below(200), below(20)],
        };
        let reach = [2, 5, 18][below(3)];
        let exponent = || below(2 * reach + 1) as i32 - reach as i32;
        let weight = slots(weight_layout(width, columns, depth), exponent, || signed(width.bits()));
        if below(3) == 0 {
            let layout = Layout { width: Width::ALL[below(2)], is_transposed: false, rows, depth };
            let left = slots(layout, exponent, || signed(layout.width.bits()));
            check(&[left.len() as i64], &left, &weight);
        } else {
            let bits = 1 + below(32) as u32;
            let left: Vec<_> = (0..rows * depth).map(|_| signed(bits) as i32).collect();
            check(&[rows as i64, depth as i64], &left, &weight);
        }
    }
}

#[test]
fn the_greatest_sums_of_every_limb_count_are_exact() {
    for width in Width::ALL {
        let lowest = i64::MIN >> (64 - width.bits());
        let mut mantissas = [lowest, !lowest].into_iter().flat_map(|value| [value; 2 * BLOCK]);
        let mut exponents = [0, 1].into_iter().cycle();
        let layout = weight_layout(width, 4, BLOCK);
        let weight = slots(layout, || exponents.next().unwrap(), || mantissas.next().unwrap());
        for power in (0..31).map(|shift| i32::MIN >> shift) {
            for value in [power, power + 1, !power, power.wrapping_neg(), power.wrapping_sub(1)] {
                for rows in [1, 4] {
                    check(&[rows as i64, BLOCK as i64], &vec![value; rows * BLOCK], &weight);
                }
            }
        }
    }
}

#[test]
fn huge_terms_that_cancel_leave_the_exact_rest() {
    let mut exponents = [-18, 0, -18].into_iter();
    let mut mantissas = [i64::MAX, 1, -i64::MAX].into_iter().flat_map(|value| [value; BLOCK]);
    let layout = weight_layout(Width::Bits64, 1, 3 * BLOCK);
    let weight = slots(layout, || exponents.next().unwrap(), || mantissas.next().unwrap());
    assert_eq!(check(&[1, 3 * BLOCK as i64], &[1 << 20; 3 * BLOCK], &weight), [1 << 26]);
}

#[test]
fn floats_round_as_integers_do_at_and_beside_every_half() {
    fn check_type<F: Float>(convert: impl Fn(i64) -> F) {
        let (mut rng, bound) = (fastrand::Rng::with_seed(3), F::BOUND as i64);
        for exponent in 0..=36 {
            let divisor = 10_i64.checked_pow(exponent).filter(|&power| power < bound).unwrap_or(2);
            for _ in 0..2000 {
                let half = rng.i64(-bound..bound) / divisor * divisor + divisor / 2;
                for dividend in (half - 1..=half + 1).filter(|near| near.abs() < bound) {
                    let found = convert(dividend).rounded_quotient(F::divisor(exponent));
                    assert_eq!(found, wide_quotient(dividend.into(), exponent) as i32);
                }
            }
        }
    }
    check_type(|dividend| dividend as f32);
    check_type(|dividend| dividend as f64);
}
