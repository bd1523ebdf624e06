//! The shape rules of the ops that only move elements.

use super::{
    Checked, Dimensions, ShapeError, UNKNOWN, chosen_axis, count, existing_axis, need, parameter,
    positive, unify,
};
use crate::family::Layout;
use crate::{Key, MAX_LIST, Op};

/// Writes which of the operand's axes each axis of a `permute` is, counted from 0.
pub fn permutation<'a>(op: &Op, buffer: &'a mut [usize; MAX_LIST]) -> &'a [usize] {
    let axes = op.list(Key::Axes).unwrap_or(&[]);
    let from_start =
        |&axis: &i32| (if axis < 0 { axis + axes.len() as i32 } else { axis }) as usize;
    buffer.iter_mut().zip(axes.iter().map(from_start)).for_each(|(slot, axis)| *slot = axis);
    &buffer[..axes.len()]
}

/// The first index that a `narrow` takes from an axis of this length, and how many it takes.
pub fn narrowed(op: &Op, length: i64) -> (i64, i64) {
    let step = op.get(Key::Step);
    let [first, last] = if step > 0 { [0, length] } else { [length - 1, -1] };
    let end = |key, default| {
        let place = |at: i64| if at < 0 { at + length } else { at };
        op.given(key).map_or(default, |at| place(at).clamp(first.min(last), first.max(last)))
    };
    let (start, stop) = (end(Key::Start, first), end(Key::Stop, last));
    (start, ((stop - start + step - step.signum()) / step).max(0))
}

pub(super) fn rule(kind: Layout, op: &Op, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let shape = operands[0];
    let along = || {
        need(!shape.is_empty(), "a tensor of rank 1 or more")?;
        existing_axis(op, shape).map(|axis| (axis, shape[axis]))
    };
    match kind {
        Layout::Reshape => reshape(op, shape, result)?,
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
        Layout::Narrow => {
            let axis = chosen_axis(op, shape)?;
            parameter(op, Key::Step, |step| step != 0, "not be 0")?;
            let kept = if shape[axis] == UNKNOWN { UNKNOWN } else { narrowed(op, shape[axis]).1 };
            result.replacing(shape, axis, &[kept]);
        }
        Layout::Pad => {
            need(
                op.list(Key::Before).or(op.list(Key::After)).is_some(),
                "before or after, with a length for each axis",
            )?;
            result.extend(shape);
            for key in [Key::Before, Key::After] {
                let Some(added) = op.list(key) else { continue };
                if added.len() != shape.len() {
                    return Err(ShapeError::Entries(key, added.len(), shape.len()));
                }
                for (length, added) in
                    result.buffer.iter_mut().zip(added.iter().map(|&it| i64::from(it)))
                {
                    if added < 0 {
                        return Err(ShapeError::Parameter(
                            key,
                            added,
                            "be 0 or more; narrow crops",
                        ));
                    }
                    *length += if *length == UNKNOWN { 0 } else { added };
                }
            }
        }
        Layout::Dim => _ = chosen_axis(op, shape)?,
    }
    Ok(())
}

fn reshape(op: &Op, shape: &[i64], result: &mut Dimensions) -> Checked {
    const WANTED: &str = "be positive, or -1 to infer it";
    let is_matrix = op.given(Key::Rows).or(op.given(Key::Cols)).is_some();
    for key in op.kind.keys().filter(|&key| key != Key::Shape) {
        let is_side = matches!(key, Key::Rows | Key::Cols);
        if if is_matrix { is_side } else { op.given(key).is_some() } {
            result.extend(&[parameter(op, key, |length| length > 0 || length == -1, WANTED)?]);
        }
    }
    let listed = op.list(Key::Shape);
    need(
        (result.rank > 0) != listed.is_some(),
        "one target: shape, rows and cols, or dim0 to dim3",
    )?;
    listed.into_iter().flatten().for_each(|&length| result.extend(&[length.into()]));
    // An axis that is kept may be unknown. It cancels out, and the others still have to agree.
    let target = &mut result.buffer[..result.rank];
    let is_kept = |axis: usize| listed.is_some_and(|list| list.get(axis) == Some(&0));
    let mut inferred = None;
    for (axis, length) in target.iter_mut().enumerate() {
        match *length {
            -1 => need(inferred.replace(axis).is_none(), "at most one dimension of -1")?,
            0 => {
                *length = *shape
                    .get(axis)
                    .ok_or(ShapeError::Needs("an axis to keep for each 0 in shape"))?
            }
            ..0 => return Err(ShapeError::Parameter(Key::Shape, *length, WANTED)),
            _ => {}
        }
    }
    let rest = |lengths: &[i64], skipped: Option<usize>| {
        let is_counted = |&(axis, _): &(usize, &i64)| !is_kept(axis) && Some(axis) != skipped;
        lengths.iter().enumerate().filter(is_counted).fold(1, |all, (_, &it)| count(&[all, it]))
    };
    let (elements, stated) = (rest(shape, None), rest(target, inferred));
    let Some(axis) = inferred else {
        return unify(elements, stated, "").map(drop).or(Err(ShapeError::Target(elements, stated)));
    };
    if elements != UNKNOWN && elements % stated != 0 {
        return Err(ShapeError::Target(elements, stated));
    }
    target[axis] = elements.div_euclid(stated);
    Ok(())
}
