//! Runs jobs, one instruction at a time.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use mnc_bark_wire::protocol::{self, Status};
use mnc_bark_wire::{Abi, Code, Fault, Job, Reply, WIDE_VERSION};
use mnc_graph::{Failure, Tensor};
use mnc_ops::family::Layout;
use mnc_ops::{Family, Key, Op, OpKind, shape};

use crate::checked::{Checked, Limits, Source};
use crate::kernel::{Kernel, Kernels, Loaded, has_kernel, reads_scale};
use crate::windows;

pub struct Machine {
    pub alias: String,
    pub kernels: Arc<dyn Kernels>,
    pub widest_abi: Abi,
    pub limits: Limits,
    /// 0 is every core.
    pub threads: usize,
}

impl Machine {
    /// The status of a machine that has done nothing yet.
    pub fn status(&self) -> Status {
        let mut ops: Vec<_> = OpKind::ALL.iter().filter(|&&kind| Abi::V1.has(kind)).collect();
        ops.sort_by_key(|kind| kind.opcode());
        Status {
            proto: protocol::VERSION,
            alias: self.alias.clone(),
            kind: "mnc".into(),
            uptime_s: 0,
            requests: 0,
            jobs_running: 0,
            jobs_capacity: 1,
            ops: ops.into_iter().map(|kind| kind.name().into()).collect(),
            max_payload: self.limits.payload,
            // Any other figures would draw Maned's v2, whose layout is not published.
            ir: Some(1),
            rf_slots: Some(Abi::V1.registers()),
            mnc_wide: (self.widest_abi == Abi::Wide).then_some(WIDE_VERSION.into()),
        }
    }

    /// Loads the kernels that serve every `quantres`, so that no job waits for them.
    pub fn warm_up(&self) -> Result<(), Failure> {
        let is_common = |kind: &OpKind| {
            kind.has_early_opcode() && self.widest_abi.has(*kind) && !reads_scale(*kind)
        };
        Loaded::new(&*self.kernels, OpKind::ALL.iter().copied().filter(is_common), 0, 1).map(drop)
    }

    /// Takes the bytes of an MNPK, and gives those of its MNRS.
    pub fn answer(&self, job: &[u8]) -> Result<Vec<u8>, Fault> {
        self.run(self.check(job)?, &AtomicBool::new(false))
    }

    pub(crate) fn check(&self, bytes: &[u8]) -> Result<Checked, Fault> {
        let job = Job::decode(bytes)?;
        if job.module.abi > self.widest_abi {
            return Err(Code::BadEnvelope.because("this worker reads only ABI v1"));
        }
        Checked::new(job, &self.limits, &*self.kernels)
    }

    pub(crate) fn run(&self, job: Checked, is_cancelled: &AtomicBool) -> Result<Vec<u8>, Fault> {
        let kernels = Loaded::new(&*self.kernels, job.ops(), job.places, self.threads)
            .map_err(|failure| Code::ExecFailed.because(failure))?;
        let last_uses: Vec<_> = job.values.iter().map(|value| value.last_use).collect();
        let mut held: Vec<Option<Arc<Tensor>>> = Vec::new();
        fn read<'a>(held: &'a [Option<Arc<Tensor>>], ids: &[usize]) -> Vec<&'a Tensor> {
            ids.iter().filter_map(|&id| held[id].as_deref()).collect()
        }
        for (id, value) in job.values.into_iter().enumerate() {
            if is_cancelled.load(Ordering::Relaxed) {
                return Err(Code::ExecFailed.because("the job was cancelled"));
            }
            let (tensor, operands) = match value.source {
                Source::Given(tensor) => (tensor, Vec::new()),
                Source::Apply { op, operands, instruction } => {
                    let fault = |failure| {
                        Code::ExecFailed
                            .because(format_args!("instruction {instruction}: {failure}"))
                    };
                    let tensors = read(&held, &operands);
                    let result = match has_kernel(&op, tensors[0].shape()) {
                        true => apply(&op, &tensors, &value.shape, job.places, &kernels),
                        false => self.kernels.compute(&op, &tensors, &value.shape, job.places),
                    };
                    (Arc::new(result.map_err(fault)?), operands)
                }
            };
            held.push(Some(tensor));
            for done in operands.into_iter().chain([id]).filter(|&done| last_uses[done] == id) {
                held[done] = None;
            }
        }
        Ok(Reply::encode(&read(&held, &job.outputs), job.dtype))
    }
}

/// The operands have passed the op's shape rule, which gave `result`.
fn apply(
    op: &Op,
    operands: &[&Tensor],
    result: &[i64],
    places: u8,
    kernels: &Loaded,
) -> Result<Tensor, Failure> {
    let (first, shape) = (operands[0], operands[0].shape());
    let axis = match op.kind.family() {
        Family::Spatial(_) => return windows::apply(op, operands, result, kernels),
        Family::Layout(Layout::Concat) => {
            return concatenate(op.get(Key::Axis) as usize, operands, result);
        }
        Family::Layout(_) => return first.rearranged(op, result),
        Family::Reduction(_) => op.given(Key::Axis).map(|axis| axis as usize),
        Family::Normalization(_) => {
            Some(shape::axis(op, shape.len())).filter(|axis| axis + 1 < shape.len())
        }
        Family::Elementwise(_) | Family::Matrix(_) => None,
        Family::Indexing(_)
        | Family::Network(_)
        | Family::Transform(_)
        | Family::Factorization(_)
        | Family::Loop(_)
        | Family::Constructor(_)
        | Family::Service(_) => unreachable!("these have no kernels"),
    };
    let Some(axis) = axis else { return kernels.run(Kernel::plain(op.kind, places), operands) };
    let view = [shape::count(&shape[..axis]), shape[axis], shape::count(&shape[axis + 1..])];
    let kernel = Kernel::along_axis(op.kind, places);
    kernels.run(kernel, &[&first.clone().reshaped(&view)?])?.reshaped(result)
}

fn concatenate(axis: usize, operands: &[&Tensor], result: &[i64]) -> Result<Tensor, Failure> {
    let [left, right] = [operands[0], operands[1]]
        .map(|tensor| tensor.data().chunks(shape::count(&tensor.shape()[axis..]) as usize));
    let mut data = Vec::with_capacity(shape::count(result) as usize);
    left.zip(right).flat_map(<[_; 2]>::from).for_each(|run| data.extend_from_slice(run));
    Tensor::shaped(result, data)
}
