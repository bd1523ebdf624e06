//! A whole flow as one module, which is what `--emit bark` and `--emit mnpk` write.

use std::sync::Arc;

use mnc_bark_wire::{Abi, Job, MAX_TENSORS, Module, Quantization, Reply};
use mnc_graph::{Failure, Flow, Tensor, ValueId};

use crate::assemble::{Assembler, Feed};
use crate::{Source, Style};

pub struct Standalone {
    pub module: Module,
    /// What the parameters after the flow's own must be given.
    pub constants: Vec<Arc<Tensor>>,
    quantization: Quantization,
}

pub fn quantization(flow: &Flow, style: Style) -> Quantization {
    let choose =
        if style.is_literal { Quantization::as_declared } else { Quantization::for_any_result };
    choose(flow.scale)
}

/// The tensors of a reply, checked against the values that were asked for.
pub fn read_reply(source: &Source, ids: &[ValueId], reply: &[u8]) -> Result<Vec<Tensor>, String> {
    let tensors =
        Reply::decode(reply).map_err(|fault| format!("the reply is unusable: {}", fault.detail))?;
    if tensors.len() != ids.len() {
        return Err(format!("the reply holds {} tensors, not {}", tensors.len(), ids.len()));
    }
    ids.iter().zip(tensors).map(|(&id, tensor)| source.restore(id, tensor)).collect()
}

impl Standalone {
    /// Scalar constants are computed on the worker, so that the module takes just the flow's own
    /// inputs. They become inputs only if that is what makes it fit.
    pub fn new(source: &Source, style: Style) -> Result<Self, Failure> {
        if source.flow.returns.is_empty() {
            let Flow { name, place, .. } = source.flow;
            return Err(Failure::Unsupported(format!(
                "flow '{name}' on line {} returns nothing, and a module needs an output\n{}",
                place.line, place.excerpt
            )));
        }
        source.check_ends_travel()?;
        let assemble = |liftable| {
            let mut assembler = Assembler::new(source, style);
            assembler.liftable = liftable;
            assembler.add_all()?;
            let outputs = source.flow.returns.iter().map(|result| assembler.value(result.value));
            let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
            Ok::<_, Failure>((assembler, outputs))
        };
        let (mut assembler, mut outputs) = assemble(0)?;
        if assembler.values() > style.abi.registers() {
            (assembler, outputs) = assemble(MAX_TENSORS.saturating_sub(assembler.feeds.len()))?;
        }
        let figures = [
            ("values", assembler.values(), style.abi.registers()),
            ("input tensors", assembler.feeds.len(), MAX_TENSORS),
            ("outputs", outputs.len(), MAX_TENSORS),
        ];
        if let Some((what, needed, most)) = figures.into_iter().find(|(_, n, most)| n > most) {
            let wider = if style.abi == Abi::V1 { "use --abi wide, or " } else { "" };
            return Err(Failure::Unsupported(format!(
                "ELIMIT: flow '{}' needs {needed} {what}, and {} takes {most}; {wider}let \
                 `mnc run` cut it into chained jobs\n{}",
                source.flow.name,
                style.abi.name(),
                source.flow.place.excerpt
            )));
        }
        let constants = assembler.feeds.iter().filter_map(|feed| match feed {
            Feed::Constant(value) => Some(Arc::clone(value)),
            Feed::Value(_) => None,
        });
        let (module, quantization) = (assembler.finish(&outputs), quantization(source.flow, style));
        Ok(Standalone { module, constants: constants.collect(), quantization })
    }

    /// The bytes of a job, for arguments that suit the shapes that the module was made for.
    pub fn job(&self, flow: &Flow, arguments: &[&Tensor]) -> Result<Vec<u8>, Failure> {
        Source::for_arguments(flow, arguments)?.check_ends_travel()?;
        let constants = self.constants.iter().map(|value| &**value);
        let tensors = arguments.iter().copied().chain(constants).collect();
        Ok(Job { quantization: self.quantization, module: self.module.clone(), tensors }.encode())
    }

    /// The flow's returns, from the reply to its job.
    pub fn returns(
        flow: &Flow,
        arguments: &[&Tensor],
        reply: &[u8],
    ) -> Result<Vec<Tensor>, Failure> {
        let ids: Vec<_> = flow.returns.iter().map(|result| result.value).collect();
        read_reply(&Source::for_arguments(flow, arguments)?, &ids, reply).map_err(Failure::Device)
    }
}
