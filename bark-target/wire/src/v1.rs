//! An instruction of ABI v1.

use std::sync::Arc;

use mnc_graph::Tensor;
use mnc_ops::{Immediate, Key, Op};

use crate::instruction::opcode;
use crate::reader::Reader;
use crate::{Abi, Action, Fault, Instruction};

pub const INSTRUCTION_BYTES: usize = 8;
const HIGHEST_AXIS: i64 = (1 << 24) - 2;

/// The three bytes of the op's immediate, lowest first, or why it has none.
pub fn immediate(op: &Op) -> Result<[u8; 3], String> {
    let field = |key: Key, lowest: i64, highest: i64| match op.get(key) {
        value if (lowest..=highest).contains(&value) => Ok(value as u32),
        value => Err(format!("{} is {value}, and its field holds {lowest}..{highest}", key.name())),
    };
    let is_bare = op.parameters().next().is_none();
    let is_default = |key| op.given(key).is_none() || op.given(key) == op.default_of(key);
    let immediate = match op.kind.immediate() {
        Immediate::Pool => field(Key::KernelSize, 1, 255)? | field(Key::Stride, 1, 255)? << 8,
        Immediate::Convolution | Immediate::Axis if is_bare => 0,
        Immediate::Convolution => field(Key::Stride, 1, 255)? | field(Key::Padding, 0, 255)? << 8,
        Immediate::Axis if is_default(Key::Axis) && op.get(Key::Axis) < 0 => 0,
        Immediate::Axis => field(Key::Axis, 0, HIGHEST_AXIS)? + 1,
        Immediate::None if op.kind.keys().all(is_default) => 0,
        Immediate::None => return Err("it has no field for an axis".into()),
    };
    let [low, middle, high, _] = immediate.to_le_bytes();
    Ok([low, middle, high])
}

/// The op with the parameters that an immediate stands for, if it stands for any.
fn with_immediate(op: Op, immediate: [u8; 3]) -> Option<Op> {
    let unless_zero =
        |op: Op, key, value: u8| if value == 0 { op } else { op.with(key, value.into()) };
    Some(match (op.kind.immediate(), immediate) {
        (_, [0, 0, 0]) => op,
        (Immediate::Axis, [low, middle, high]) => {
            op.with(Key::Axis, i64::from_le_bytes([low, middle, high, 0, 0, 0, 0, 0]) - 1)
        }
        (Immediate::Convolution, [stride, padding, 0]) => {
            unless_zero(op, Key::Stride, stride).with(Key::Padding, padding.into())
        }
        (Immediate::Pool, [size @ (1..), stride, 0]) => {
            unless_zero(op.with(Key::KernelSize, size.into()), Key::Stride, stride)
        }
        (Immediate::None | Immediate::Convolution | Immediate::Pool, _) => return None,
    })
}

pub fn write(Instruction { action, target, level }: &Instruction, out: &mut Vec<u8>) {
    let byte = |field: u16| u8::try_from(field).expect("the assembler keeps to v1's fields");
    let source = |position: usize| action.sources().get(position).copied().map_or(0, byte);
    let [aux0, aux1, flags] = match action {
        Action::Apply { op, .. } => immediate(op).expect("the assembler refuses a misfit"),
        _ => [0; 3],
    };
    out.extend([action.opcode(), byte(*target), source(0), source(1)]);
    out.extend([aux0, aux1, byte(*level), flags]);
}

pub fn read(reader: &mut Reader) -> Result<Instruction, Fault> {
    let [code, target, first, second, aux0, aux1, level, flags] = reader.array()?;
    let immediate = [aux0, aux1, flags];
    // A worker that ignored one of these would answer another question than it was asked.
    let misread = "an instruction has an immediate that ABI v1 gives no meaning";
    let action = match code {
        opcode::NOP => Action::Nop,
        opcode::PARAM => Action::Parameter { is_scalar: false },
        opcode::CONST => Action::Constant(Arc::new(Tensor::scalar(0))),
        opcode::INPUT => Action::Input,
        opcode::SYNC => Action::Sync,
        opcode::RETURN => Action::Return,
        _ => {
            let op = with_immediate(Abi::V1.op_with(code)?.into(), immediate);
            let op = op.ok_or_else(|| reader.fault(misread))?;
            let is_sized = self::immediate(&op).is_ok();
            reader.require(is_sized, "a pool has no kernel size")?;
            let sources = [first, second].into_iter().take(op.kind.arity()).map(u16::from);
            Action::Apply { op, sources: sources.collect() }
        }
    };
    reader.require(immediate == [0; 3] || matches!(action, Action::Apply { .. }), misread)?;
    Ok(Instruction { action, target: target.into(), level: level.into() })
}
