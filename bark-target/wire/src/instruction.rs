//! An instruction of binary IR, and what each encoding has room for.

use std::sync::Arc;

use mnc_graph::Tensor;
use mnc_ops::{Op, OpKind};

use crate::{Code, Fault};

pub(crate) mod opcode {
    pub const NOP: u8 = 0x00;
    pub const PARAM: u8 = 0x01;
    pub const CONST: u8 = 0x02;
    pub const INPUT: u8 = 0x03;
    pub const TENSOR: u8 = 0x04;
    pub const LISTED: u8 = 0x05;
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
        match self {
            Abi::V1 => kind.has_early_opcode() && !matches!(kind, Reshape | Split | Batchnorm),
            Abi::Wide => kind.opcode().is_some(),
        }
    }

    pub(crate) fn op_with(self, code: u8) -> Result<OpKind, Fault> {
        let is_it = |kind: &OpKind| kind.opcode() == Some(code) && self.has(*kind);
        OpKind::ALL.iter().copied().find(is_it).ok_or_else(|| {
            Code::UnsupportedOp.because(format_args!("{} has no opcode {code:#04x}", self.name()))
        })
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

    /// The first version of the wide encoding that has it.
    pub fn wide_version(&self) -> u16 {
        if matches!(self, Action::Apply { op, .. } if !op.has_early_form()) { 2 } else { 1 }
    }

    pub fn sources(&self) -> &[Register] {
        if let Action::Apply { sources, .. } = self { sources } else { &[] }
    }

    /// Whether it writes its target.
    pub fn gives_a_value(&self) -> bool {
        !matches!(self, Action::Nop | Action::Sync | Action::Return)
    }
}
