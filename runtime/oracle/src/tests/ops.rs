use mnc_ops::Key::*;
use mnc_ops::OpKind::{self, *};

use super::*;

fn with(kind: OpKind, parameters: &[(mnc_ops::Key, i64)]) -> Op {
    parameters.iter().fold(kind.into(), |op: Op, &(key, value)| op.with(key, value))
}

fn refused(op: impl Into<Op>, operands: &[&Tensor]) -> Result<Tensor, Failure> {
    attempt(op, operands, 3, Overflow::Wrap)
}

fn construct(op: impl Into<Op>, arguments: &[i32]) -> Tensor {
    let scalars: Vec<_> = arguments.iter().copied().map(Tensor::scalar).collect();
    run(op, &Vec::from_iter(&scalars))
}

#[test]
fn binary_ops_at_the_edges() {
    let (a, b) = (vector(&[MIN, MAX, -7, 5, 0]), vector(&[-1, MAX, 2, 0, 0]));
    for (kind, expected) in [
        (Add, [MAX, -2, -5, 5, 0]),
        (Sub, [MIN + 1, 0, -9, 5, 0]),
        (Mul, [MIN, 1, -14, 0, 0]),
        (Div, [MIN, 1, -3, 0, 0]),
        (Gt, [0, 0, 0, 1, 0]),
        (Lt, [1, 0, 1, 0, 0]),
        (Eq, [0, 1, 0, 0, 1]),
        (Ge, [0, 1, 0, 1, 1]),
        (Le, [1, 1, 1, 0, 1]),
        (Ne, [1, 0, 1, 1, 0]),
        (And, [1, 1, 1, 0, 0]),
        (Or, [1, 1, 1, 1, 0]),
        (Xor, [0, 0, 0, 1, 0]),
    ] {
        assert_eq!(run(kind, &[&a, &b]).data(), expected, "{kind:?}");
    }
}

#[test]
fn a_length_of_1_broadcasts_and_no_other() {
    let pair = vector(&[1, 2]);
    assert_eq!(run(Sub, &[&Tensor::scalar(10), &pair]), vector(&[9, 8]));
    assert_eq!(run(ScalarMul, &[&pair, &tensor(&[1, 1], &[3])]), vector(&[3, 6]));
    assert_eq!(run(Add, &[&pair, &vector(&[1])]), vector(&[2, 3]));
    assert_refused(
        attempt(Add, &[&pair, &vector(&[1; 3])], 0, Overflow::Wrap),
        "'a' [2] and 'b' [3]",
    );
}

#[test]
fn unary_ops_at_the_edges() {
    let a = vector(&[MIN, -1, 0, MAX]);
    assert_eq!(run(Not, &[&a]).data(), [0, 0, 1, 0]);
    assert_eq!(run(Relu, &[&a]).data(), [0, 0, 0, MAX]);
    assert_eq!(run(Abs, &[&a]).data(), [MIN, 1, 0, MAX]);
    assert_eq!(run(with(Clip, &[(Lo, -5)]), &[&a]).data(), [-5, -1, 0, MAX]);
    assert_eq!(run_at(2, Isqrt, &[&vector(&[15, 16, MAX])]).data(), [3, 4, 46340]);
    // The roots of 200 and 300 hundredths are 1.4142 and 1.7321, and that of 0.07 is 0.2646.
    assert_eq!(run_at(2, Sqrt, &[&vector(&[200, 300, 7])]).data(), [141, 173, 26]);
    assert_eq!(run(Sqrt, &[&vector(&[6, 7])]).data(), [2, 3]);
}

#[test]
fn table_functions_interpolate_and_level_off() {
    // tanh 0.064 is 0.063913, and half of that rounds up.
    assert_eq!(
        run_at(6, Tanh, &[&vector(&[64_000, 32_000, MIN])]).data(),
        [63913, 31957, -1000000]
    );
    assert_eq!(run_at(3, Sigmoid, &[&vector(&[0, 1000, MIN, MAX])]).data(), [500, 731, 0, 1000]);
    assert_eq!(run_at(3, Exp, &[&vector(&[0, 7616, MIN])]).data(), [1000, 2_030_424, 0]);
}

#[test]
fn a_refusal_names_the_first_element_outside_the_domain() {
    assert_refused(refused(Sqrt, &[&vector(&[4, -2, -3])]), "element 1 of 'a' is -2");
    assert_refused(refused(Exp, &[&vector(&[7616, 7617])]), "element 1 of 'a' is 7617");
    let (none, one) = (tensor(&[0, 2], &[]), Tensor::scalar(1));
    let operands = [&none, &one, &vector(&[1, -1]), &one, &one];
    assert_refused(refused(Batchnorm, &operands), "element 1 of 'c' is -1");
    let (no_channels, one) = (tensor(&[2, 0], &[]), Tensor::scalar(1));
    let operands = [&no_channels, &one, &one, &one, &one];
    assert_refused(refused(Batchnorm, &operands), "a last axis that is not empty");
}

#[test]
fn matrices() {
    let wide = tensor(&[2, 3], &[1, 2, 3, 4, 5, 6]);
    let tall = tensor(&[3, 2], &[1, 4, 2, 5, 3, 6]);
    assert_eq!(run(Transpose, &[&wide]), tall);
    assert_eq!(run(Matmul, &[&wide, &tall]), tensor(&[2, 2], &[14, 32, 32, 77]));
    assert_eq!(run(Matmul, &[&tensor(&[2, 0], &[]), &tensor(&[0, 1], &[])]).data(), [0, 0]);
    let needs_pivots = tensor(&[3, 3], &[0, 2, 1, 0, 0, 3, 4, 1, 5]);
    assert_eq!(run(Determinant, &[&needs_pivots]), vector(&[24]));
    assert_eq!(run(Adjugate, &[&needs_pivots]).data(), [-3, -9, 6, 12, -4, 0, 0, 8, 0]);
    assert_eq!(run(Adjugate, &[&tensor(&[1, 1], &[0])]).data(), [1]);
    assert_eq!(run(Determinant, &[&tensor(&[2, 2], &[1, 2, 2, 4])]).data(), [0]);
}

#[test]
fn reductions() {
    let a = tensor(&[2, 3], &[3, -8, 3, 1, 1, -8]);
    assert_eq!(run(with(Sum, &[(Axis, 0)]), &[&a]), tensor(&[1, 3], &[4, -7, -5]));
    assert_eq!(run(with(Mean, &[(Axis, 1)]), &[&a]), tensor(&[2, 1], &[0, -2]));
    assert_eq!(run(Max, &[&a]), vector(&[3]));
    assert_eq!(run(Min, &[&a]), vector(&[-8]));
    assert_eq!(run(with(Argmax, &[(Axis, 1)]), &[&a]).data(), [0, 0]);
    assert_eq!(run(Argmin, &[&a]).data(), [1]);
    assert_eq!(run(Mean, &[&vector(&[MAX, MAX, MAX])]).data(), [MAX]);
    let empty = tensor(&[3, 0], &[]);
    assert_eq!(run(with(Sum, &[(Axis, 0)]), &[&empty]), tensor(&[1, 0], &[]));
    assert_eq!(run(with(Sum, &[(Axis, 1)]), &[&empty]), tensor(&[3, 1], &[0; 3]));
    for kind in [Sum, Mean, Max, Min, Argmax, Argmin, Softmax] {
        for (axis, operand) in [(2, &a), (-2, &a), (2, &empty)] {
            assert_refused(refused(with(kind, &[(Axis, axis)]), &[operand]), "operand's axes");
        }
    }
}

#[test]
fn normalizations() {
    let a = tensor(&[2, 2], &[5, MAX, 5, MIN]);
    assert_eq!(run_at(2, with(Softmax, &[(Axis, 0)]), &[&a]).data(), [50, 100, 50, 0]);
    assert_eq!(run_at(2, Softmax, &[&vector(&[7, 7, 7])]).data(), [33, 33, 33]);
    // Two values lie one deviation either side of their mean, however far apart they are.
    let rows = tensor(&[3, 2], &[1, 3, 4, 4, MAX, MIN]);
    assert_eq!(run_at(2, Layernorm, &[&rows]).data(), [-100, 100, 0, 0, 100, -100]);
    // 3 * (5 - 1) / sqrt(4) + 0.07, then a channel with no variance.
    let [mean, gamma, beta] = [100, 300, 7].map(Tensor::scalar);
    let operands = [&vector(&[500, 500]), &mean, &vector(&[400, 0]), &gamma, &beta];
    assert_eq!(run_at(2, Batchnorm, &operands).data(), [607, 7]);
}

#[test]
fn windows() {
    let image = tensor(&[3, 3], &[1, 2, 3, 4, 5, 6, 7, 8, -29]);
    let kernel = tensor(&[1, 1, 2, 2], &[1, 10, 100, 1000]);
    let convolve = |parameters: &[_]| run(with(Conv2d, parameters), &[&image, &kernel]);
    assert_eq!(convolve(&[]), tensor(&[1, 2, 2], &[5421, 6532, 8754, -28135]));
    assert_eq!(convolve(&[(Stride, 2), (Padding, 1)]).data(), [1000, 3200, 7040, -28135]);
    let cropped = with(Conv2d, &[(Stride, 2), (Padding, -1)]);
    assert_eq!(run(cropped, &[&image, &tensor(&[1, 1, 1, 1], &[3])]).data(), [15]);
    assert_refused(refused(cropped, &[&image, &kernel]), "a window that fits the image");
    let far = MAX.into();
    assert_eq!(convolve(&[(Stride, far), (Padding, far)]).data(), [0, 0, 0, 0, 5421, 0, 0, 0, 0]);
    let pool = |kind| run(with(kind, &[(KernelSize, 2), (Stride, 1)]), &[&image]);
    assert_eq!(pool(Maxpool2d), tensor(&[2, 2], &[5, 6, 8, 8]));
    assert_eq!(pool(Avgpool2d).data(), [3, 4, 6, -2]);
}

#[test]
fn layout() {
    let (a, column) = (tensor(&[2, 2], &[1, 2, 3, 4]), tensor(&[2, 1], &[8, 9]));
    let joined = run(with(Concat, &[(Axis, 1)]), &[&a, &column]);
    assert_eq!(joined, tensor(&[2, 3], &[1, 2, 8, 3, 4, 9]));
    assert_eq!(run(with(Split, &[(Sections, 3), (Axis, 1), (Index, 2)]), &[&joined]), column);
    assert_eq!(run(with(Slice, &[(Index, 1)]), &[&joined]), vector(&[3, 4, 9]));
    assert_eq!(run(with(Reshape, &[(Dim0, -1)]), &[&a]), vector(&[1, 2, 3, 4]));
}

#[test]
fn constructors() {
    assert_eq!(construct(Zeros, &[1, 2]), tensor(&[1, 2], &[0, 0]));
    assert_eq!(construct(Ones, &[2, 1]), tensor(&[2, 1], &[1, 1]));
    assert_eq!(construct(Full, &[1, 2, -4]).data(), [-4, -4]);
    assert_eq!(construct(Eye, &[3]), diagonal(3, 1));
    assert_eq!(construct(Range, &[3]), vector(&[0, 1, 2]));
    assert_eq!(run(Diag, &[&vector(&[4, 5])]).data(), [4, 0, 0, 5]);
    assert_eq!(construct(Band, &[3, -1, MAX, 7]).data(), [0, 7, 7, 0, 0, 7, 0, 0, 0]);
    assert_eq!(construct(Tridiag, &[3, 1, 2, 3]).data(), [2, 3, 0, 1, 2, 3, 0, 1, 2]);
    // The first outputs of SplitMix64 from the seed 0.
    let draws = [0xE220_A839_7B1D_CDAF_u64, 0x6E78_9E6A_A1B9_65F4].map(|z| (z % 100) as i32);
    assert_eq!(construct(with(Random, &[(Stream, 0)]), &[1, 2]).data(), draws);
}

#[test]
fn an_empty_tensor_costs_nothing_however_long_its_other_axes() {
    let long = i64::from(MAX);
    let (tall, wide) = (tensor(&[long, 0], &[]), tensor(&[0, long], &[]));
    assert_eq!(run(Transpose, &[&tall]), wide);
    assert_eq!(run(Matmul, &[&tall, &tensor(&[0, 0], &[])]), tall);
    assert_eq!(run(with(Softmax, &[(Axis, 0)]), &[&tall]), tall);
    assert_eq!(run(Layernorm, &[&wide]), wide);
    assert_eq!(run(with(Concat, &[(Axis, 1)]), &[&tall, &tall]), tall);
    let (image, kernel) = (tensor(&[long, 0, 0], &[]), tensor(&[1, long, 0, 0], &[]));
    assert_eq!(run(with(Conv2d, &[(Padding, 20)]), &[&image, &kernel]).data(), [0; 41 * 41]);
}
