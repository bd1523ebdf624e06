//! The shape rules of the parts of a `scan`. A loop itself has the shape `[steps]`, and no elements.

use super::{Checked, Dimensions, ShapeError, admits, need, parameter, unify};
use crate::family::Loop;
use crate::{Key, Op};

pub(super) fn rule(kind: Loop, op: &Op, operands: &[&[i64]], result: &mut Dimensions) -> Checked {
    let slices = |position: usize| {
        operands[position].split_first().ok_or(ShapeError::Needs(
            "a tensor of rank 1 or more to slice; count a scalar among the fixed operands",
        ))
    };
    need(kind == Loop::Scan || operands[0].len() == 1, "a loop first")?;
    match kind {
        Loop::Scan if op.given(Key::Steps).is_some() => {
            result.extend(&[parameter(op, Key::Steps, |steps| steps >= 0, "be 0 or more")?]);
        }
        Loop::Scan => result.extend(&[*slices(0)?.0]),
        Loop::ScanState | Loop::ScanLast => result.extend(operands[1]),
        Loop::ScanSlice => {
            let (&count, slice) = slices(1)?;
            unify(operands[0][0], count, "").or(Err(ShapeError::Steps(operands[0][0])))?;
            result.extend(slice);
        }
        Loop::ScanNext => {
            need(
                admits(operands[1], operands[2]),
                "a step to return each state in the shape that it starts with",
            )?;
            result.extend(operands[0]);
        }
        Loop::ScanStack => operands.iter().for_each(|shape| result.extend(shape)),
    }
    Ok(())
}
