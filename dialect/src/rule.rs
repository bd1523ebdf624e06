//! The language's shape rules, on operands of which even the rank may be unknown.

use mnc_ops::family::{
    Constructor, Elementwise, Indexing, Layout, Loop, Matrix, Network, Normalization, Service,
    Transform,
};
use mnc_ops::shape::{self, ShapeError, UNKNOWN};
use mnc_ops::{Family, Key, MAX_LIST, Op};

/// What is known of the result's shape, or why no run could accept the operands.
pub fn infer(
    op: &Op,
    known: &[Option<&[i64]>],
    sizes: [Option<i32>; 2],
) -> Result<Option<Vec<i64>>, ShapeError> {
    let shape = |position: usize| match known[position] {
        Some(shape) => Some(shape.to_vec()),
        None => Some(vec![UNKNOWN; assumed_rank(op, position, known)?]),
    };
    let Some(shapes) = (0..known.len()).map(shape).collect::<Option<Vec<_>>>() else {
        return Ok(None);
    };
    let shapes: Vec<&[i64]> = shapes.iter().map(Vec::as_slice).collect();
    match shape::infer(op, &shapes, sizes, &mut vec![0; shape::rank_bound(&shapes)]) {
        Err(ShapeError::Undecided) => Ok(None),
        outcome => outcome.map(|shape| Some(shape.to_vec())),
    }
}

/// A rank to assume for an operand of unknown rank, such that every rank which the op accepts
/// gives the same result shape.
fn assumed_rank(op: &Op, position: usize, known: &[Option<&[i64]>]) -> Option<usize> {
    let mut others = known.iter().copied().flatten();
    match op.kind.family() {
        Family::Elementwise(kind) => {
            let is_single = |shape: &[i64]| shape.iter().all(|length| length.abs() == 1);
            (kind == Elementwise::ScalarMul && !others.all(is_single)).then_some(0)
        }
        Family::Matrix(Matrix::Determinant | Matrix::Adjugate) => Some(2),
        Family::Matrix(Matrix::Matmul | Matrix::Qmatmul | Matrix::Transpose) => None,
        Family::Reduction(_) => op.parameters().next().is_none().then_some(1),
        Family::Normalization(kind) => {
            (kind == Normalization::Batchnorm && position > 0).then_some(1)
        }
        Family::Spatial(kind) => (position == 1).then(|| 2 + shape::window_rank(kind)),
        // Any further axes only add to a count that is not known anyway.
        Family::Layout(Layout::Reshape) => Some(MAX_LIST + 1),
        Family::Layout(Layout::Dim) => {
            Some(op.get(Key::Axis).unsigned_abs().min(MAX_LIST as u64) as usize + 1)
                .filter(|&rank| rank <= MAX_LIST)
        }
        Family::Layout(Layout::Pad) => Some(op.list(Key::Before).or(op.list(Key::After))?.len()),
        Family::Layout(Layout::Permute) => Some(op.list(Key::Axes)?.len()),
        Family::Layout(Layout::Concat) => Some(others.next()?.len()),
        Family::Layout(Layout::Split | Layout::Slice | Layout::Narrow) => None,
        Family::Indexing(kind) => {
            (kind == Indexing::ScatterAdd && position > 0).then(|| 2 - position)
        }
        Family::Network(kind) => (kind == Network::CrossEntropy).then(|| 2 - position),
        Family::Transform(kind) => (kind == Transform::Fft2d).then_some(2),
        Family::Factorization(_) => (position == 0).then_some(2),
        Family::Loop(Loop::Scan) => Some(1),
        Family::Loop(Loop::ScanNext) => known[3 - position.max(1)].map(<[_]>::len).or(Some(0)),
        Family::Loop(Loop::ScanState | Loop::ScanSlice | Loop::ScanLast | Loop::ScanStack) => None,
        Family::Constructor(kind) => Some(usize::from(kind == Constructor::Diag)),
        Family::Service(kind) => {
            let is_model = matches!(kind, Service::MlPredict | Service::PcaPart) && position == 0;
            Some(if is_model || kind == Service::PackedMatmul { 1 } else { 2 })
        }
    }
}
