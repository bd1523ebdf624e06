//! Decides from a job's shapes alone, before any of it runs, that it is sound and affordable.

use std::sync::Arc;

use mnc_bark_wire::{Action, Code, Dtype, Fault, Job};
use mnc_graph::Tensor;
use mnc_ops::family::Spatial;
use mnc_ops::shape::{self, Shown};
use mnc_ops::{Family, Key, Op, OpKind};

use crate::kernel::{MAX_PLACES, reads_scale};

/// Work is counted in the multiply-adds of a product. Passing over an element takes about this many.
const WORK_OF_AN_ELEMENT: u64 = 32;

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// The bytes of a job.
    pub payload: usize,
    /// The bytes that a job holds at once.
    pub memory: u64,
    /// In multiply-adds of a matrix product, or what takes as long.
    pub work: u64,
}

impl Limits {
    pub const NETWORK: Limits = Limits { payload: 32 << 20, memory: 1 << 30, work: 1 << 40 };
    /// For a user's own jobs on their own machine: only what a frame can carry.
    pub const LOCAL: Limits =
        Limits { payload: u32::MAX as usize, memory: u64::MAX, work: u64::MAX };
}

/// A job whose registers have become values, each written once.
pub struct Checked {
    pub values: Vec<Value>,
    pub outputs: Vec<usize>,
    pub places: u8,
    pub dtype: Dtype,
}

pub struct Value {
    pub source: Source,
    pub shape: Vec<i64>,
    /// The last value that reads it, or `usize::MAX` for an output.
    pub last_use: usize,
}

pub enum Source {
    Given(Arc<Tensor>),
    Apply { op: Op, operands: Vec<usize>, instruction: usize },
}

impl Checked {
    pub fn new(job: Job, limits: &Limits) -> Result<Checked, Fault> {
        let Job { quantization, module, tensors } = job;
        let (places, dtype) = (quantization.places, quantization.dtype);
        let mut checked = Checked { values: Vec::new(), outputs: Vec::new(), places, dtype };
        // The decoder has seen each register written before it is read.
        let mut registers = vec![0; module.abi.registers()];
        let mut tensors = tensors.into_iter();
        for (position, instruction) in module.instructions.into_iter().enumerate() {
            let value = match instruction.action {
                Action::Nop | Action::Sync | Action::Return => continue,
                Action::Constant(tensor) => given(tensor),
                Action::Input => parameter(tensors.next(), false, position)?,
                Action::Parameter { is_scalar } => parameter(tensors.next(), is_scalar, position)?,
                Action::Apply { op, sources } => {
                    let operands = sources.iter().map(|&source| registers[usize::from(source)]);
                    checked.apply(op, operands.collect(), position)?
                }
            };
            registers[usize::from(instruction.target)] = checked.values.len();
            checked.values.push(Value { last_use: checked.values.len(), ..value });
        }
        if tensors.next().is_some() {
            return Err(Code::BadEnvelope.because("the job has more tensors than parameters"));
        }
        checked.outputs = module.outputs.iter().map(|&at| registers[usize::from(at)]).collect();
        checked.outputs.iter().for_each(|&output| checked.values[output].last_use = usize::MAX);
        checked.afford(limits).map(|()| checked)
    }

    pub fn ops(&self) -> impl Iterator<Item = OpKind> {
        self.values.iter().filter_map(|value| match &value.source {
            Source::Apply { op, .. } => Some(op.kind),
            Source::Given(_) => None,
        })
    }

    fn apply(&mut self, op: Op, operands: Vec<usize>, instruction: usize) -> Result<Value, Fault> {
        let name = op.kind.name();
        if reads_scale(op.kind) && self.places > MAX_PLACES {
            let reason = format!("{name} needs a quantres of 0..{MAX_PLACES}, not {}", self.places);
            return Err(Code::BadEnvelope.because(reason));
        }
        let shapes: Vec<_> = operands.iter().map(|&id| self.values[id].shape.as_slice()).collect();
        let mut buffer = vec![0; shape::rank_bound(&shapes)];
        let shape = shape::infer(&op, &shapes, [None; 2], &mut buffer).map_err(|error| {
            let shapes = Vec::from_iter(shapes.iter().map(|shape| Shown(shape).to_string()));
            Code::ShapeMismatch.because(format_args!(
                "instruction {instruction}: {name} cannot take {}: {error}",
                shapes.join(" and ")
            ))
        })?;
        let (shape, last_use) = (shape.to_vec(), self.values.len());
        operands.iter().for_each(|&operand| self.values[operand].last_use = last_use);
        Ok(Value { source: Source::Apply { op, operands, instruction }, shape, last_use })
    }

    fn afford(&self, limits: &Limits) -> Result<(), Fault> {
        let elements = |id: usize| shape::count(&self.values[id].shape) as u64;
        let is_given = |id: &usize| matches!(self.values[*id].source, Source::Given(_));
        let mut held: u64 = (0..self.values.len()).filter(is_given).map(elements).sum();
        let mut freed = vec![0; self.values.len()];
        let (mut peak, mut scratch, mut work) = (held, 0, 0_u64);
        for (id, value) in self.values.iter().enumerate() {
            if let Source::Apply { op, operands, .. } = &value.source {
                let touched = elements(id) + operands.iter().copied().map(elements).sum::<u64>();
                let products = elements(id).saturating_mul(self.work_of_element(op, operands));
                work = work.saturating_add(products).saturating_add(touched * WORK_OF_AN_ELEMENT);
                held += elements(id);
                // A kernel may copy its operands twice, and keeps its own memory until the end.
                (peak, scratch) = (peak.max(held), scratch.max(2 * touched));
            }
            if let Some(freed) = freed.get_mut(value.last_use) {
                *freed += elements(id);
            }
            held -= freed[id];
        }
        let reply: u64 = self.outputs.iter().copied().map(elements).sum();
        let bytes = 4 * (peak.max(held + reply) + scratch);
        let figures =
            [("bytes of memory", bytes, limits.memory), ("units of work", work, limits.work)];
        match figures.into_iter().find(|(_, needed, limit)| needed > limit) {
            None => Ok(()),
            Some((unit, needed, limit)) => Err(Code::TooLarge
                .because(format_args!("the job needs {needed} {unit}, and the limit is {limit}"))),
        }
    }

    /// What one element of the result takes, beyond being written.
    fn work_of_element(&self, op: &Op, operands: &[usize]) -> u64 {
        let shape = |position: usize| &self.values[operands[position]].shape;
        match op.kind.family() {
            Family::Matrix(_) if op.kind == OpKind::Matmul => shape(0)[1] as u64,
            // Gathering a window serves every filter.
            Family::Spatial(Spatial::Conv2d) => {
                let (filters, window) = (shape(1)[0] as u64, shape::count(&shape(1)[1..]) as u64);
                window + window * WORK_OF_AN_ELEMENT / filters
            }
            Family::Spatial(Spatial::Maxpool2d | Spatial::Avgpool2d) => {
                (op.get(Key::KernelSize) as u64).pow(2) * WORK_OF_AN_ELEMENT
            }
            Family::Elementwise(_)
            | Family::Matrix(_)
            | Family::Reduction(_)
            | Family::Normalization(_)
            | Family::Layout(_)
            | Family::Constructor(_)
            | Family::Service(_) => 0,
        }
    }
}

fn given(tensor: Arc<Tensor>) -> Value {
    Value { shape: tensor.shape().to_vec(), source: Source::Given(tensor), last_use: 0 }
}

fn parameter(tensor: Option<Tensor>, is_scalar: bool, instruction: usize) -> Result<Value, Fault> {
    let fault = |lack| Code::BadEnvelope.because(format_args!("instruction {instruction} {lack}"));
    let tensor = match tensor.ok_or_else(|| fault("has no tensor to take"))? {
        tensor if !is_scalar => tensor,
        tensor if tensor.shape() == [1] => Tensor::scalar(tensor.data()[0]),
        _ => return Err(fault("takes a scalar, which travels as [1]")),
    };
    Ok(given(Arc::new(tensor)))
}
