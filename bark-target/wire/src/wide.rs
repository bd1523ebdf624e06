//! An instruction of mnc's wide encoding. `docs/workers.md` gives the layout.

use std::sync::Arc;

use mnc_graph::Tensor;
use mnc_ops::Op;

use crate::instruction::opcode;
use crate::reader::Reader;
use crate::{Abi, Action, Dtype, Fault, Instruction, entry_bytes, tensor};

/// The opcode, the mask, the target and the level.
const HEAD_BYTES: usize = 6;

pub fn most_bytes(action: &Action) -> usize {
    let tail = match action {
        Action::Constant(tensor) => {
            entry_bytes(tensor.shape(), Dtype::narrowest_for(tensor.data()))
        }
        Action::Apply { op, sources } => {
            let lists = op.kind.keys().filter_map(|key| op.list(key));
            1 + 2 * sources.len() + lists.map(|list| 1 + 4 * list.len()).sum::<usize>()
        }
        _ => 0,
    };
    2 * HEAD_BYTES + tail
}

fn mask(action: &Action) -> u8 {
    match action {
        Action::Parameter { is_scalar } => (*is_scalar).into(),
        Action::Apply { op, .. } => {
            let keys = op.kind.keys().enumerate();
            keys.map(|(bit, key)| u8::from(op.list(key).is_some()) << bit).sum()
        }
        _ => 0,
    }
}

pub fn write(Instruction { action, target, level }: &Instruction, out: &mut Vec<u8>) {
    let is_listed = action.wide_version() > 1;
    out.extend([if is_listed { opcode::LISTED } else { action.opcode() }, mask(action)]);
    out.extend([target, level].into_iter().flat_map(|n| n.to_le_bytes()));
    out.extend(is_listed.then(|| action.opcode()));
    out.extend(action.sources().iter().flat_map(|n| n.to_le_bytes()));
    match action {
        Action::Constant(value) if value.shape().is_empty() => {
            out.extend(value.data()[0].to_le_bytes());
        }
        Action::Constant(value) => tensor::write(0, value, Dtype::Int8, out),
        Action::Apply { op, .. } => {
            for list in op.kind.keys().filter_map(|key| op.list(key)) {
                out.extend(is_listed.then_some(list.len() as u8));
                out.extend(list.iter().flat_map(|word| word.to_le_bytes()));
            }
        }
        _ => {}
    }
}

pub fn read(reader: &mut Reader) -> Result<Instruction, Fault> {
    let (code, given, target, level) = (reader.u8()?, reader.u8()?, reader.u16()?, reader.u16()?);
    let action = match code {
        opcode::NOP => Action::Nop,
        opcode::PARAM => Action::Parameter { is_scalar: given == 1 },
        opcode::CONST => Action::Constant(Arc::new(Tensor::scalar(reader.i32()?))),
        opcode::TENSOR => Action::Constant(Arc::new(tensor::read(0, reader)?)),
        opcode::SYNC => Action::Sync,
        opcode::RETURN => Action::Return,
        _ => {
            let is_listed = code == opcode::LISTED;
            let kind = Abi::Wide.op_with(if is_listed { reader.u8()? } else { code })?;
            let sources = (0..kind.arity()).map(|_| reader.u16()).collect::<Result<_, _>>()?;
            let mut op = Op::from(kind);
            for (_, key) in (0..).zip(kind.keys()).filter(|(bit, _)| given >> bit & 1 == 1) {
                let count = if is_listed { reader.u8()? } else { 1 };
                let words = (0..count).map(|_| reader.i32()).collect::<Result<Vec<_>, _>>()?;
                let misfit = || reader.fault(format_args!("{} cannot be {words:?}", key.name()));
                op = op.checked_with(key, &words).ok_or_else(misfit)?;
            }
            let form =
                "an op is listed if, and only if, version 1 lacks it or one of its parameters";
            reader.require(is_listed != op.has_early_form(), form)?;
            Action::Apply { op, sources }
        }
    };
    reader.require(mask(&action) == given, "an instruction's mask has a bit with no meaning")?;
    Ok(Instruction { action, target, level })
}
