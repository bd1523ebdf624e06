//! A module of binary IR, and the frame that both encodings share.

use mnc_ops::Op;

use crate::reader::{Reader, opening};
use crate::{Abi, Action, Fault, Instruction, MAX_TENSORS, Register, v1, wide};

/// Far more than a full register file needs, barriers included.
const MAX_INSTRUCTIONS: usize = 1 << 16;
/// The latest version of the wide encoding.
pub const WIDE_VERSION: u16 = 2;
/// In the order of [`Abi`].
pub(crate) const MAGICS: [&str; 2] = ["MNIR", "MNCW"];

#[derive(Clone, Debug, PartialEq)]
pub struct Module {
    pub abi: Abi,
    pub instructions: Vec<Instruction>,
    pub outputs: Vec<Register>,
}

impl Abi {
    /// Why the parameters of an op that it [`has`](Self::has) cannot be written.
    pub fn misfit(self, op: &Op) -> Option<String> {
        let is_late = (!op.has_early_form()).then(|| "it has no field for these keys".into());
        is_late.or_else(|| v1::immediate(op).err()).filter(|_| self == Abi::V1)
    }

    /// An upper bound on the bytes of one action, with the barrier that may precede it.
    pub fn action_bytes(self, action: &Action) -> usize {
        if self == Abi::V1 { 2 * v1::INSTRUCTION_BYTES } else { wide::most_bytes(action) }
    }
}

impl Module {
    /// An upper bound on the header, the `RETURN` and the output table.
    pub const FRAME_BYTES: usize = 16 + v1::INSTRUCTION_BYTES + 2 * MAX_TENSORS;

    /// The lowest that holds it, so that an older worker reads all that it can run.
    pub fn version(&self) -> u16 {
        self.instructions.iter().map(|it| it.action.wide_version()).fold(1, u16::max)
    }

    /// Everything in it fits its ABI, as it does in a decoded or an assembled module.
    pub fn encode(&self) -> Vec<u8> {
        let mut out = opening(MAGICS[self.abi as usize], self.version());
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
        let (position, version) = reader.opening(&[(MAGICS[0], 1), (MAGICS[1], WIDE_VERSION)])?;
        let abi = [Abi::V1, Abi::Wide][position];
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
        let module = Module { abi, instructions, outputs };
        let needed = module.version();
        reader.require(
            version == needed,
            format_args!("the version is {version}, and its instructions are those of {needed}"),
        )?;
        reader.end().map(|()| module)
    }
}
