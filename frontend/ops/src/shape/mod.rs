//! The shape rule of every op.
//!
//! One rule serves the interpreter, the runtime and the compiler. Only the compiler passes
//! [`UNKNOWN`] dimensions; a check that involves one passes here and is made again at run time.

mod service;

use core::fmt;

use crate::family::{Constructor, Elementwise, Layout, Matrix, Normalization, Reduction, Spatial};
use crate::{Family, Key, MAX_LIST, Op};

pub use service::{MAX_PCA_FEATURES, MAX_TREES, PROFILE_SLOTS, PcaPart};

/// A dimension that only a run can tell.
pub const UNKNOWN: i64 = -1;
/// Stands in a message for a shape whose rank only a run can tell.
pub const UNRANKED: &[i64] = &[i64::MIN];
/// The largest dimension that a constructor takes.
pub const MAX_CONSTRUCTOR_DIMENSION: i64 = 100_000;
/// The most elements in a tensor, so that every index fits an int32.
pub const MAX_ELEMENTS: i64 = i32::MAX as i64;
/// The largest side that `determinant` and `adjugate` take.
pub const MAX_DETERMINANT_SIDE: i64 = 8;

/// Why an op has no result shape.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ShapeError {
    /// Not a refusal: the result's rank depends on an [`UNKNOWN`] dimension.
    Undecided,
    /// The operands lack what the text asks for.
    Needs(&'static str),
    /// A parameter is not what the text asks for.
    Parameter(Key, i64, &'static str),
    /// A constructor's dimension is out of bounds.
    Dimension(i64),
    TooLarge,
}

impl fmt::Display for ShapeError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            ShapeError::Undecided => f.write_str("the shape is not known before the run"),
            ShapeError::Needs(wanted) => write!(f, "it needs {wanted}"),
            ShapeError::Parameter(key, value, wanted) => {
                write!(f, "{} is {value}, but must {wanted}", key.name())
            }
            ShapeError::Dimension(size) => {
                write!(f, "the dimension {size} is outside 0..{MAX_CONSTRUCTOR_DIMENSION}")
            }
            ShapeError::TooLarge => {
                write!(f, "the result would pass the limit of {MAX_ELEMENTS} elements")
            }
        }
    }
}

/// Prints a shape as results do: `scalar`, `[3]`, `[2x?]`.
pub struct Shown<'a>(pub &'a [i64]);

impl fmt::Display for Shown<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0.is_empty() {
            return f.write_str("scalar");
        }
        if self.0 == UNRANKED {
            return f.write_str("of any shape");
        }
        for (axis, &length) in self.0.iter().enumerate() {
            f.write_str(if axis == 0 { "[" } else { "x" })?;
            if length == UNKNOWN { f.write_str("?")? } else { write!(f, "{length}")? }
        }
        f.write_str("]")
    }
}

/// The number of elements, or [`UNKNOWN`]. Saturates, so that any dimensions may be passed.
pub fn count(shape: &[i64]) -> i64 {
    shape.iter().fold(1, |product, &length| match (product, length) {
        (0, _) | (_, 0) => 0,
        (UNKNOWN, _) | (_, UNKNOWN) => UNKNOWN,
        _ => length.saturating_mul(product),
    })
}

/// Whether a tensor may have this shape. Zero dimensions do not excuse the others, because
/// loops and printers still walk those.
pub fn within_limit(shape: &[i64]) -> bool {
    let cells = shape.iter().fold(1_i64, |product, &length| product.saturating_mul(length.max(1)));
    cells <= MAX_ELEMENTS
}

/// Whether `found` has the rank of `pattern`, and its lengths wherever both are known.
pub fn admits(pattern: &[i64], found: &[i64]) -> bool {
    let agrees = |(&left, &right)| unify(left, right, "").is_ok();
    pattern.len() == found.len() && pattern.iter().zip(found).all(agrees)
}

/// The axes `start..end`, which are read as a Python slice.
pub fn axes(rank: usize, start: i32, end: i32) -> core::ops::Range<usize> {
    let place = |axis: i32| match usize::try_from(axis) {
        Ok(axis) => axis.min(rank),
        Err(_) => rank.saturating_sub(axis.unsigned_abs() as usize),
    };
    place(start)..place(end).max(place(start))
}

/// The length of buffer that [`infer`] needs for these operands.
pub fn rank_bound(operands: &[&[i64]]) -> usize {
    operands.iter().map(|shape| shape.len()).fold(4, usize::max)
}

/// Gives the result's shape, written into `buffer`.
///
/// `sizes` holds the first element of each of the op's [size operands](crate::OpKind::size_operands),
/// where it is known. For a [`Family::Service`] it holds the result's lengths that depend on
/// data, each at its axis.
pub fn infer<'a>(
    op: &Op,
    operands: &[&[i64]],
    sizes: [Option<i32>; 2],
    buffer: &'a mut [i64],
) -> Result<&'a [i64], ShapeError> {
    let mut result = Dimensions { buffer, rank: 0 };
    match op.kind.family() {
        Family::Elementwise(kind) => elementwise(kind, op, operands, &mut result),
        Family::Matrix(kind) => matrix(kind, operands, &mut result),
        Family::Reduction(kind) => reduction(kind, op, operands[0], &mut result),
        Family::Normalization(kind) => normalization(kind, op, operands, &mut result),
        Family::Spatial(kind) => spatial(kind, op, operands, &mut result),
        Family::Layout(kind) => layout(kind, op, operands, &mut result),
        Family::Constructor(kind) => constructor(kind, op, operands, sizes, &mut result),
        Family::Service(kind) => service::rule(kind, op, operands, sizes, &mut result),
    }?;
    let shape = &result.buffer[..result.rank];
    if within_limit(shape) { Ok(shape) } else { Err(ShapeError::TooLarge) }
}

/// The axis that a reduction works along once its shape rule has passed, or `None` for the whole
/// tensor.
pub fn reduced_axis(op: &Op) -> Option<usize> {
    op.given(Key::Axis).map(|axis| axis as usize)
}

/// The axis that a normalization works along, in a shape that it has accepted.
pub fn normalized_axis(op: &Op, shape: &[i64]) -> usize {
    op.given(Key::Axis).and_then(|axis| usize::try_from(axis).ok()).unwrap_or(shape.len() - 1)
}

/// Writes which of the operand's axes each axis of a `permute` is, counted from 0.
pub fn permutation<'a>(op: &Op, buffer: &'a mut [usize; MAX_LIST]) -> &'a [usize] {
    let axes = op.list(Key::Axes).unwrap_or(&[]);
    let from_start =
        |&axis: &i32| (if axis < 0 { axis + axes.len() as i32 } else { axis }) as usize;
    buffer.iter_mut().zip(axes.iter().map(from_start)).for_each(|(slot, axis)| *slot = axis);
    &buffer[..axes.len()]
}

type Checked = Result<(), ShapeError>;

struct Dimensions<'a> {
    buffer: &'a mut [i64],
    rank: usize,
}

impl Dimensions<'_> {
    fn extend(&mut self, lengths: &[i64]) {
        self.buffer[self.rank..][..lengths.len()].copy_from_slice(lengths);
        self.rank += lengths.len();
    }

    fn replacing(&mut self, shape: &[i64], axis: usize, replacement: &[i64]) {
        self.extend(&shape[..axis]);
        self.extend(replacement);
        self.extend(&shape[axis + 1..]);
    }
}

fn need(holds: bool, wanted: &'static str) -> Checked {
    if holds { Ok(()) } else { Err(ShapeError::Needs(wanted)) }
}

/// The length that both must have.
fn unify(left: i64, right: i64, wanted: &'static str) -> Result<i64, ShapeError> {
    need(left == right || left == UNKNOWN || right == UNKNOWN, wanted)?;
    Ok(left.max(right))
}

fn parameter(
    op: &Op,
    key: Key,
    accepts: impl Fn(i64) -> bool,
    wanted: &'static str,
) -> Result<i64, ShapeError> {
    let value = op.get(key);
    if accepts(value) { Ok(value) } else { Err(ShapeError::Parameter(key, value, wanted)) }
}

fn positive(op: &Op, key: Key) -> Result<i64, ShapeError> {
    parameter(op, key, |value| value > 0, "be given and positive")
}

fn existing_axis(op: &Op, shape: &[i64]) -> Result<usize, ShapeError> {
    let exists = |axis| (0..shape.len() as i64).contains(&axis);
    Ok(parameter(op, Key::Axis, exists, "be one of the operand's axes, counted from 0")? as usize)
}

fn elementwise(
    kind: Elementwise,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    const EQUAL: &str = "equal shapes, or one rank-0 scalar";
    parameter(op, Key::Lo, |lo| lo <= op.get(Key::Hi), "be at most hi")?;
    let mut shaped = operands.iter().filter(|shape| !shape.is_empty());
    let Some(first) = shaped.next() else { return Ok(()) };
    if let (Elementwise::ScalarMul, Some(second)) = (kind, shaped.clone().next()) {
        let may_be_single = |shape: &[i64]| shape.iter().all(|length| length.abs() == 1);
        match (may_be_single(first), may_be_single(second)) {
            (true, true) if count(first) == UNKNOWN => return Err(ShapeError::Undecided),
            (true, _) => result.extend(second),
            (false, true) => result.extend(first),
            (false, false) => return Err(ShapeError::Needs("an operand of one element")),
        }
        return Ok(());
    }
    result.extend(first);
    for shape in shaped {
        need(shape.len() == first.len(), EQUAL)?;
        for (length, &other) in result.buffer.iter_mut().zip(*shape) {
            *length = unify(*length, other, EQUAL)?;
        }
    }
    Ok(())
}

fn matrix(kind: Matrix, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let wanted = if kind == Matrix::Matmul { "two matrices (rank 2)" } else { "a matrix (rank 2)" };
    let sides = |position: usize| {
        <[i64; 2]>::try_from(operands[position]).or(Err(ShapeError::Needs(wanted)))
    };
    let [rows, columns] = sides(0)?;
    let side = || {
        let side = unify(rows, columns, "a square matrix")?;
        need(side != 0 && side <= MAX_DETERMINANT_SIDE, "a side of 1 to 8").map(|()| side)
    };
    match kind {
        Matrix::Matmul => {
            let [depth, width] = sides(1)?;
            unify(columns, depth, "as many columns on the left as rows on the right")?;
            result.extend(&[rows, width]);
        }
        Matrix::Transpose => result.extend(&[columns, rows]),
        Matrix::Determinant => result.extend(&[side().map(|_| 1)?]),
        Matrix::Adjugate => result.extend(&[side()?; 2]),
    }
    Ok(())
}

fn reduction(kind: Reduction, op: &Op, shape: &[i64], result: &mut Dimensions) -> Checked {
    match op.given(Key::Axis) {
        None => result.extend(&[1]),
        Some(_) => result.replacing(shape, existing_axis(op, shape)?, &[1]),
    }
    need(kind == Reduction::Sum || count(shape) != 0, "at least one element")
}

fn normalization(
    kind: Normalization,
    op: &Op,
    operands: &[&[i64]],
    result: &mut Dimensions,
) -> Checked {
    let shape = operands[0];
    let &last = shape.last().ok_or(ShapeError::Needs("a tensor of rank 1 or more"))?;
    match kind {
        Normalization::Softmax => {
            if op.get(Key::Axis) != -1 {
                existing_axis(op, shape)?;
            }
            need(shape[normalized_axis(op, shape)] != 0, "an axis that is not empty")?;
        }
        Normalization::Layernorm | Normalization::Batchnorm => {
            let is_last = |axis| {
                kind == Normalization::Batchnorm || axis == -1 || axis + 1 == shape.len() as i64
            };
            parameter(op, Key::Axis, is_last, "be the operand's last axis, the only one it takes")?;
            need(last != 0, "a last axis that is not empty")?;
            for statistic in operands[1..].iter().map(|shape| count(shape)).filter(|&n| n != 1) {
                unify(statistic, last, "statistics of one element, or one for each channel")?;
            }
        }
    }
    result.extend(shape);
    Ok(())
}

fn spatial(kind: Spatial, op: &Op, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let (channels, plane) = match *operands[0] {
        [height, width] => (None, [height, width]),
        [channels, height, width] => (Some(channels), [height, width]),
        _ => return Err(ShapeError::Needs("an image of shape [H,W] or [C,H,W]")),
    };
    let window = if kind == Spatial::Conv2d {
        let &[filters, depth, height, width] = operands[1] else {
            return Err(ShapeError::Needs("a kernel of shape [O,C,KH,KW]"));
        };
        unify(channels.unwrap_or(1), depth, "as many channels in the kernel as in the image")?;
        result.extend(&[filters]);
        [height, width]
    } else {
        result.extend(channels.as_slice());
        [positive(op, Key::KernelSize)?; 2]
    };
    let stride = positive(op, Key::Stride)?;
    for (length, window) in plane.into_iter().zip(window) {
        if length == UNKNOWN || window == UNKNOWN {
            result.extend(&[UNKNOWN]);
            continue;
        }
        let slack = length + 2 * op.get(Key::Padding) - window;
        need(slack >= 0, "a window that fits the image")?;
        result.extend(&[slack / stride + 1]);
    }
    Ok(())
}

fn layout(kind: Layout, op: &Op, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let shape = operands[0];
    let along = || {
        need(!shape.is_empty(), "a tensor of rank 1 or more")?;
        existing_axis(op, shape).map(|axis| (axis, shape[axis]))
    };
    match kind {
        Layout::Reshape => reshape(op, count(shape), result)?,
        Layout::Permute => {
            let mut buffer = [0; MAX_LIST];
            let axes = permutation(op, &mut buffer);
            let names_each =
                axes.len() == shape.len() && (0..shape.len()).all(|axis| axes.contains(&axis));
            need(names_each, "axes that name each of the operand's axes once")?;
            axes.iter().for_each(|&axis| result.extend(&[shape[axis]]));
        }
        Layout::Concat => {
            let (axis, _) = along()?;
            need(shape.len() == operands[1].len(), "equal ranks")?;
            for (position, (&left, &right)) in shape.iter().zip(operands[1]).enumerate() {
                result.extend(&[match position == axis {
                    true if left == UNKNOWN || right == UNKNOWN => UNKNOWN,
                    true => left + right,
                    false => unify(left, right, "equal dimensions off the axis")?,
                }]);
            }
        }
        Layout::Split => {
            let (axis, length) = along()?;
            let sections = positive(op, Key::Sections)?;
            parameter(op, Key::Index, |index| (0..sections).contains(&index), "name a section")?;
            let divides = |sections| length == UNKNOWN || length % sections == 0;
            parameter(op, Key::Sections, divides, "divide the axis evenly")?;
            result.replacing(shape, axis, &[length.div_euclid(sections)]);
        }
        Layout::Slice => {
            let (axis, length) = along()?;
            let inside = |index| index >= 0 && (length == UNKNOWN || index < length);
            parameter(op, Key::Index, inside, "lie within the axis, counted from 0")?;
            result.replacing(shape, axis, &[]);
        }
    }
    Ok(())
}

fn reshape(op: &Op, elements: i64, result: &mut Dimensions) -> Checked {
    let is_matrix = op.given(Key::Rows).or(op.given(Key::Cols)).is_some();
    for key in op.kind.keys() {
        let is_side = matches!(key, Key::Rows | Key::Cols);
        if if is_matrix { is_side } else { op.given(key).is_some() } {
            let accepts = |length| length > 0 || length == -1;
            result.extend(&[parameter(op, key, accepts, "be positive, or -1 to infer it")?]);
        }
    }
    need(result.rank > 0, "a target: rows and cols, or dim0 to dim3")?;
    let target = &mut result.buffer[..result.rank];
    let stated = target.iter().fold(1_i64, |product, length| product.saturating_mul(length.abs()));
    let mut inferred = target.iter_mut().filter(|length| **length == -1);
    match (inferred.next(), inferred.next()) {
        (None, _) => unify(elements, stated, "a target with as many elements").map(drop),
        (Some(length), None) => {
            need(elements == UNKNOWN || elements % stated == 0, "a target that divides them")?;
            *length = elements.div_euclid(stated);
            Ok(())
        }
        _ => Err(ShapeError::Needs("at most one dimension of -1")),
    }
}

fn constructor(
    kind: Constructor,
    op: &Op,
    operands: &[&[i64]],
    sizes: [Option<i32>; 2],
    result: &mut Dimensions,
) -> Checked {
    if kind == Constructor::Diag {
        need(operands[0].len() == 1, "a vector (rank 1)")?;
        result.extend(&[operands[0][0]; 2]);
        return Ok(());
    }
    let is_scalar = |shape: &&[i64]| matches!(shape, [] | [1 | UNKNOWN]);
    need(operands.iter().all(is_scalar), "scalar arguments (rank 0, or shape [1])")?;
    let dimension = |position: usize| match sizes[position].map(i64::from) {
        None => Ok(UNKNOWN),
        Some(size @ 0..=MAX_CONSTRUCTOR_DIMENSION) => Ok(size),
        Some(size) => Err(ShapeError::Dimension(size)),
    };
    result.extend(&[dimension(0)?]);
    if kind != Constructor::Range {
        result.extend(&[dimension(op.kind.size_operands() - 1)?]);
    }
    Ok(())
}
