//! The disassembler.

use mnc_graph::Tensor;
use mnc_ops::shape::Shown;

use crate::envelope::{JOB_MAGIC, REPLY_MAGIC};
use crate::module::MAGICS;
use crate::{Action, Dtype, Fault, Instruction, Job, Module, Quantization, Register, Reply};

const SHOWN_ELEMENTS: usize = 12;

/// Whether a file that starts so is a module, a job or a reply.
pub fn is_listable(start: &[u8]) -> bool {
    MAGICS.iter().chain(&[JOB_MAGIC, REPLY_MAGIC]).any(|magic| start.starts_with(magic.as_bytes()))
}

/// Checks a module, a job or a reply, and gives it as text.
pub fn listing(bytes: &[u8]) -> Result<String, Fault> {
    if bytes.starts_with(REPLY_MAGIC.as_bytes()) {
        return Ok(format!("reply\n{}", tensors(&Reply::decode(bytes)?)));
    }
    if !bytes.starts_with(JOB_MAGIC.as_bytes()) {
        return Ok(module(&Module::decode(bytes)?));
    }
    let job = Job::decode(bytes)?;
    let Quantization { places, dtype, range: [low, high] } = job.quantization;
    let dtype = if dtype == Dtype::Int8 { "int8" } else { "int32" };
    let (module, tensors) = (module(&job.module), tensors(&job.tensors));
    Ok(format!("job: quantres {places}, range {low}..{high}, {dtype} results\n{module}{tensors}"))
}

fn module(Module { abi, instructions, outputs }: &Module) -> String {
    let values = instructions.iter().filter(|found| found.action.gives_a_value()).count();
    let mut text = format!("module in {}: {values} of {} values\n", abi.name(), abi.registers());
    for Instruction { action, target, level } in instructions {
        let line = match action {
            Action::Nop => "NOP".into(),
            Action::Parameter { is_scalar: false } => format!("r{target} = PARAM"),
            Action::Parameter { is_scalar: true } => format!("r{target} = PARAM scalar"),
            Action::Input => format!("r{target} = INPUT"),
            Action::Constant(value) => format!("r{target} = CONST {}", tensor(value)),
            Action::Apply { op, sources } => {
                let parameters = op.parameters().map(|(key, n)| format!(" {}={n}", key.name()));
                let parameters: String = parameters.collect();
                format!("r{target} = {} {}{parameters}", op.kind.name(), registers(sources))
            }
            Action::Sync => format!("SYNC level {level}"),
            Action::Return => format!("RETURN {}", registers(outputs)),
        };
        text += &format!("  {line}\n");
    }
    text
}

fn registers(list: &[Register]) -> String {
    Vec::from_iter(list.iter().map(|register| format!("r{register}"))).join(", ")
}

fn tensors(list: &[Tensor]) -> String {
    (0..).zip(list).map(|(index, value)| format!("tensor {index}: {}\n", tensor(value))).collect()
}

fn tensor(value: &Tensor) -> String {
    let shown = Vec::from_iter(value.data().iter().take(SHOWN_ELEMENTS).map(i32::to_string));
    let more = if value.data().len() > shown.len() { ", ..." } else { "" };
    match value.shape() {
        [] => shown.concat(),
        shape => format!("{} = [{}{more}]", Shown(shape), shown.join(", ")),
    }
}
