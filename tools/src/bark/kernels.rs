//! Compiles a worker's kernels, each once, and makes the local VM of them.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use mnc_bark_client::{Link, Worker};
use mnc_bark_wire::Abi;
use mnc_bark_worker::{Kernel, Kernels, Limits, Machine};
use mnc_graph::{Failure, Tensor};
use mnc_host::Executor;
use mnc_lowering::{Decomposition, Options};
use mnc_native::Native;
use mnc_ops::{Cause, Op, Refusal, Site};
use mnc_primitives::Stop;

use crate::library::Library;

pub struct CompiledKernels {
    options: Options,
    /// Each kernel's library, and its step there.
    compiled: Mutex<HashMap<Kernel, (&'static Library, usize)>>,
}

impl CompiledKernels {
    pub fn new() -> Result<Arc<Self>, Failure> {
        let options =
            Options { target: mnc_codegen::target_for_cpu("native")?, ..Options::default() };
        Ok(Arc::new(CompiledKernels { options, compiled: Mutex::default() }))
    }
}

impl Kernels for CompiledKernels {
    fn load(&self, kernels: &[Kernel]) -> Result<Box<dyn Executor + '_>, Failure> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let missing: Vec<_> =
            kernels.iter().filter(|&kernel| !compiled.contains_key(kernel)).collect();
        if !missing.is_empty() {
            let flows = missing.iter().map(|kernel| kernel.flow()).collect();
            // The kernels are a small closed set, so their libraries stay until the process ends.
            let library = &*Box::leak(Box::new(Library::compile(flows, &self.options)?));
            compiled.extend(
                missing.into_iter().zip(0..).map(|(&kernel, step)| (kernel, (library, step))),
            );
        }
        // Each job has contexts of its own, so the memory of a large one is given back after it.
        let mut job = OneJob { executors: Vec::new(), steps: Vec::new() };
        let mut positions = HashMap::new();
        for (library, step) in kernels.iter().map(|kernel| compiled[kernel]) {
            let position =
                *positions.entry(std::ptr::from_ref(library)).or_insert(job.executors.len());
            if position == job.executors.len() {
                job.executors.push(library.executor()?);
            }
            job.steps.push((position, step));
        }
        Ok(Box::new(job))
    }

    fn cost(&self, op: &Op, operands: &[&[i64]], result: &[i64], places: u8) -> [u64; 2] {
        /// The folder takes about as long for a scalar op as a product does for this many terms,
        /// and as much memory for an element as this many int32.
        const FACTORS: [i64; 2] = [256, 12];
        let operands = Vec::from_iter(operands.iter().map(|&shape| (shape, None)));
        let program = Decomposition::of_op(op, &operands, result, 10_i64.pow(places.into()));
        let elements = program.buffers.iter().map(|it| it.length.fixed().unwrap_or(i64::MAX));
        let figures = [mnc_primitives::work(&program.steps), elements.fold(0, i64::saturating_add)];
        [0, 1].map(|at| figures[at].saturating_mul(FACTORS[at]) as u64)
    }

    fn compute(
        &self,
        op: &Op,
        operands: &[&Tensor],
        result: &[i64],
        places: u8,
    ) -> Result<Tensor, Failure> {
        let operands = Vec::from_iter(operands.iter().map(|it| (it.shape(), Some(it.data()))));
        let program = Decomposition::of_op(op, &operands, result, 10_i64.pow(places.into()));
        let site = Site { binding: "dst", operands: ["src0", "src1", "src2", "", ""], excerpt: "" };
        let refuse =
            |cause: Cause| Failure::Refused(Refusal { kind: op.kind, site, cause }.to_string());
        match program.fold(&program.steps, program.returns[0]) {
            Ok(elements) => {
                Tensor::shaped(result, elements.into_iter().map(|it| it as i32).collect())
            }
            Err(Stop::Outside { element, value, most }) => {
                Err(refuse(Cause::Domain { element, value, most }))
            }
            Err(Stop::Trap { element, exact }) => {
                Err(refuse(Cause::Overflow { element, exact: &exact }))
            }
            Err(Stop::Open) => Err(Failure::Internal(format!("{} is not closed", op.kind.name()))),
        }
    }
}

struct OneJob {
    executors: Vec<Native<'static>>,
    /// For each kernel, a position in `executors` and a step there.
    steps: Vec<(usize, usize)>,
}

impl Executor for OneJob {
    fn run(
        &self,
        step: usize,
        operands: &[&Tensor],
        threads: usize,
    ) -> Result<Vec<Tensor>, Failure> {
        let (executor, step) = self.steps[step];
        self.executors[executor].run(step, operands, threads)
    }
}

struct InProcess(Machine);

impl Worker for InProcess {
    fn exchange(&mut self, job: Vec<u8>, _: usize) -> Result<Vec<u8>, String> {
        self.0.answer(&job).map_err(|fault| fault.to_string())
    }
}

/// A worker inside this process, which takes the same bytes as any other.
pub fn local_vm(kernels: Arc<CompiledKernels>, threads: usize) -> Link {
    let (alias, limits) = ("local".into(), Limits::LOCAL);
    let machine = Machine { alias, kernels, widest_abi: Abi::Wide, limits, threads };
    Link {
        name: "the local VM".into(),
        status: machine.status(),
        worker: Box::new(InProcess(machine)),
    }
}
