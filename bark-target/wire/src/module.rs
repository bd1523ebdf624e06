//! A module of binary IR, and the frame that both encodings share.

use std::sync::Arc;

use mnc_graph::Tensor;
use mnc_ops::{Op, OpKind};

use crate::reader::{Reader, opening};
use crate::{Code, Fault, MAX_TENSORS, v1, wide};

/// Far more than a full register file needs, barriers included.
const MAX_INSTRUCTIONS: usize = 1 << 16;
/// In the order of [`Abi`].
pub(crate) const MAGICS: [&str; 2] = ["MNIR", "MNCW"];

pub(crate) mod opcode {
    pub const NOP: u8 = 0x00;
    pub const PARAM: u8 = 0x01;
    pub const CONST: u8 = 0x02;
    pub const INPUT: u8 = 0x03;
    pub const TENSOR: u8 = 0x04;
    pub const SYNC: u8 = 0xf0;
    pub const RETURN: u8 = 0xfe;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Abi {
    /// The published layout, which every worker reads.
    V1,
    /// mnc's own, which is not Maned's v2.
    Wide,
}

pub type Register = u16;

#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub abi: Abi,
    pub instructions: Vec<Instruction>,
    pub outputs: Vec<Register>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub action: Action,
    pub target: Register,
    pub level: u16,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    Nop,
    /// Takes the job's next tensor. Only the wide encoding can say that it stands for a scalar.
    Parameter {
        is_scalar: bool,
    },
    /// An undeclared name, which also takes the next tensor.
    Input,
    /// In v1, always the scalar 0.
    Constant(Arc<Tensor>),
    Apply {
        op: Op,
        sources: Vec<Register>,
    },
    Sync,
    Return,
}

impl Abi {
    pub fn name(self) -> &'static str {
        if self == Abi::V1 { "ABI v1" } else { "the wide encoding" }
    }

    pub fn registers(self) -> usize {
        if self == Abi::V1 { 256 } else { 4096 }
    }

    pub fn highest_level(self) -> u16 {
        if self == Abi::V1 { u8::MAX.into() } else { u16::MAX }
    }

    pub fn has(self, kind: OpKind) -> bool {
        use OpKind::*;
        kind.opcode().is_some()
            && (self == Abi::Wide || !matches!(kind, Reshape | Split | Batchnorm))
    }

    /// Why the parameters of an op that it [`has`](Self::has) cannot be written.
    pub fn misfit(self, op: &Op) -> Option<String> {
        if self == Abi::V1 { v1::immediate(op).err() } else { None }
    }

    pub(crate) fn op_with(self, code: u8) -> Result<OpKind, Fault> {
        let is_it = |kind: &OpKind| kind.opcode() == Some(code) && self.has(*kind);
        OpKind::ALL.iter().copied().find(is_it).ok_or_else(|| {
            Code::UnsupportedOp.because(format_args!("{} has no opcode {code:#04x}", self.name()))
        })
    }

    /// An upper bound on the bytes of one action, with the barrier that may precede it.
    pub fn action_bytes(self, action: &Action) -> usize {
        if self == Abi::V1 { 2 * v1::INSTRUCTION_BYTES } else { wide::most_bytes(action) }
    }
}

impl Action {
    pub(crate) fn opcode(&self) -> u8 {
        match self {
            Action::Nop => opcode::NOP,
            Action::Parameter { .. } => opcode::PARAM,
            Action::Input => opcode::INPUT,
            Action::Constant(tensor) if tensor.shape().is_empty() => opcode::CONST,
            Action::Constant(_) => opcode::TENSOR,
            Action::Apply { op, .. } => op.kind.opcode().expect("only a worker's op is encoded"),
            Action::Sync => opcode::SYNC,
            Action::Return => opcode::RETURN,
        }
    }

    pub fn sources(&self) -> &[Register] {
        if let Action::Apply { sources, .. } = self { sources } else { &[] }
    }

    /// Whether it writes its target.
    pub fn gives_a_value(&self) -> bool {
        !matches!(self, Action::Nop | Action::Sync | Action::Return)
    }
}

impl Module {
    /// An upper bound on the header, the `RETURN` and the output table.
    pub const FRAME_BYTES: usize = 16 + v1::INSTRUCTION_BYTES + 2 * MAX_TENSORS;

    /// Everything in it fits its ABI, as it does in a decoded or an assembled module.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = opening(MAGICS[self.abi as usize]);
        for count in [self.instructions.len(), self.outputs.len()] {
            out.extend((count as u32).to_le_bytes());
        }
        let write = if self.abi == Abi::V1 { v1::write } else { wide::write };
        self.instructions.iter().for_each(|instruction| write(instruction, &mut out));
        for register in &self.outputs {
            out.extend(&register.to_le_bytes()[..if self.abi == Abi::V1 { 1 } else { 2 }]);
        }
        out
    }

    pub fn decode(bytes: &[u8]) -> Result<Module, Fault> {
        Module::read(Reader::new(bytes))
    }

    /// Accepts only a module that reads each register after writing it, and ends with `RETURN`.
    pub(crate) fn read(mut reader: Reader) -> Result<Module, Fault> {
        let abi = [Abi::V1, Abi::Wide][reader.opening(&MAGICS)?];
        reader.zero(2, "the flags")?;
        let count = reader.count("instructions", MAX_INSTRUCTIONS)?;
        reader.require(count > 0, "there is no instruction")?;
        let output_count = reader.count("outputs", MAX_TENSORS)?;
        reader.require(output_count > 0, "there is no output")?;

        let mut is_written = vec![false; abi.registers()];
        let check = |reader: &Reader, is_written: &[bool], register: Register| {
            let is_set = is_written.get(usize::from(register)) == Some(&true);
            reader.require(is_set, format_args!("r{register} is read before it is written"))
        };
        let mut instructions = Vec::new();
        for position in 1..=count {
            let instruction =
                if abi == Abi::V1 { v1::read(&mut reader) } else { wide::read(&mut reader) }?;
            let Instruction { action, target, .. } = &instruction;
            action.sources().iter().try_for_each(|&source| check(&reader, &is_written, source))?;
            let is_placed = (*action == Action::Return) == (position == count);
            reader.require(is_placed, "RETURN must be the last instruction, and only that")?;
            if action.gives_a_value() {
                let slot = is_written.get_mut(usize::from(*target));
                *slot.ok_or_else(|| reader.fault(format_args!("there is no r{target}")))? = true;
            }
            instructions.push(instruction);
        }
        let mut outputs = Vec::new();
        for _ in 0..output_count {
            let register = if abi == Abi::V1 { reader.u8()?.into() } else { reader.u16()? };
            check(&reader, &is_written, register)?;
            outputs.push(register);
        }
        reader.end().map(|()| Module { abi, instructions, outputs })
    }
}
