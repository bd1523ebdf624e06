//! Emits the C function of a flow for a machine with no runtime. Every shape is known, so the
//! function only calls kernels on places in its caller's arena.

use std::collections::HashMap;

use melior::Context;
use melior::ir::Module;
use melior::ir::operation::OperationLike;
use mnc_dialect::{FlowView, Node};
use mnc_graph::Failure;
use mnc_primitives::{BufferId, Index, Program};

use super::driver::{TASKS_IN_A_FUNCTION, flow_symbol};
use super::emit::{Builder, Function, Library, Ty, Val};
use super::kernels::Kernels;
use super::kernels::{Launch, header};
use super::schedule::{Schedule, Task};
use super::services;
use super::storage::{self, MemoryPlan, Storage};
use crate::{Machine, Options};

/// The exported name of a flow's freestanding function.
pub fn static_symbol(prefix: &str, flow: &str) -> String {
    format!("{}_static", flow_symbol(prefix, flow))
}

/// What the caller of a freestanding function has to supply.
#[derive(Clone, Debug)]
pub struct Signature {
    /// At least 1, with room to align an arena that starts anywhere.
    pub arena_bytes: usize,
    pub inputs: Vec<Port>,
    pub outputs: Vec<Port>,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub name: String,
    pub shape: Vec<i64>,
}

impl Signature {
    /// Those of a fused module's flows.
    pub fn all<'c>(
        context: &'c Context,
        module: &'c Module<'c>,
        options: &Options,
    ) -> Result<Vec<Signature>, Failure> {
        FlowView::all(context, module).iter().map(|flow| Signature::of(flow, options)).collect()
    }

    fn of(flow: &FlowView, options: &Options) -> Result<Signature, Failure> {
        let (_, memory) = plan(flow, options)?;
        let port = |name: String, node: &Node| Port {
            name,
            shape: node.shape.clone().unwrap_or_default(),
        };
        let parameters = flow.nodes[..flow.parameter_count()].iter();
        let returns = flow.returns.iter();
        Ok(Signature {
            arena_bytes: memory.arena_bytes + storage::alignment(&options.target),
            inputs: parameters.map(|node| port(node.origin().binding, node)).collect(),
            outputs: returns.map(|&(name, id)| port(name.into(), &flow.nodes[id])).collect(),
        })
    }
}

fn plan<'c>(flow: &FlowView<'c>, options: &Options) -> Result<(Schedule<'c>, MemoryPlan), Failure> {
    for (id, node) in flow.nodes.iter().enumerate() {
        let lack = match (services::of(flow, id), node.fixed_shape()) {
            (Some(_), _) => "runs in mnc's runtime",
            (None, None) => "has a shape that only a run can tell",
            (None, Some(_)) => continue,
        };
        let origin = node.origin();
        let subject = node.op().map_or(&*origin.binding, |op| op.kind.name());
        return Err(Failure::Unsupported(format!(
            "'{subject}' on line {} {lack}, so freestanding code cannot hold it\n{}",
            origin.place.line, origin.place.excerpt
        )));
    }
    let schedule = Schedule::of(flow, options)?;
    let memory = storage::plan(&schedule, options);
    let parameters = &flow.nodes[..flow.parameter_count()];
    let given: i64 = parameters.iter().filter_map(Node::fixed_count).sum();
    let bytes = memory.arena_bytes + given as usize * size_of::<i32>();
    let is_small = options.target.machine.as_ref().is_some_and(Machine::has_32_bit_addresses);
    if is_small && i32::try_from(bytes).is_err() {
        return Err(Failure::Unsupported(format!(
            "'{}' needs {bytes} bytes for its inputs and its arena, and a 32-bit target takes 2 GiB",
            flow.name
        )));
    }
    Ok((schedule, memory))
}

pub fn emit_flow(
    library: &Library,
    kernels: &mut Kernels,
    flow: &FlowView,
    options: &Options,
) -> Result<(), Failure> {
    let (Schedule { program, tasks }, memory) = plan(flow, options)?;
    let is_small = options.target.machine.as_ref().is_some_and(Machine::has_32_bit_addresses);
    let mut emitter = Emitter {
        flow,
        program: &program,
        memory,
        kernels,
        pointer_bytes: if is_small { 4 } else { 8 },
        constants: HashMap::new(),
    };
    let (name, location) = (static_symbol(&options.prefix, flow.name), flow.operation.location());
    let signature = Function { result: Some(Ty::I32), ..Function::default() };
    let (early, last) = tasks.split_at(tasks.len().saturating_sub(TASKS_IN_A_FUNCTION));
    let mut parts = Vec::new();
    for tasks in early.chunks(TASKS_IN_A_FUNCTION) {
        let name = format!("{name}.{}", parts.len());
        let part = Function { name: &name, parameters: &[Ty::POINTER; 2], ..signature };
        library.define(part, location, |b, parameters| {
            emitter.run(Frame { b, arena: parameters[0], inputs: parameters[1] }, tasks);
            Some(b.constant(Ty::I32, 0))
        });
        parts.push(name);
    }
    let whole =
        Function { name: &name, parameters: &[Ty::POINTER; 3], is_exported: true, ..signature };
    library.define(whole, location, |b, parameters| {
        let arena = parameters[0].aligned_up(storage::alignment(&options.target));
        let frame = Frame { b, arena, inputs: parameters[1] };
        for part in &parts {
            let status = b.call(part, &[arena, frame.inputs], Some(Ty::I32))?;
            b.return_if(status.ne(0), status);
        }
        emitter.run(frame, last);
        emitter.hand_over(frame, parameters[2]);
        Some(b.constant(Ty::I32, 0))
    });
    Ok(())
}

/// What the function being emitted was given.
#[derive(Clone, Copy)]
struct Frame<'b> {
    b: &'b Builder<'b>,
    arena: Val<'b>,
    inputs: Val<'b>,
}

struct Emitter<'a, 'k> {
    flow: &'a FlowView<'a>,
    program: &'a Program<'a>,
    memory: MemoryPlan,
    kernels: &'a mut Kernels<'k>,
    pointer_bytes: usize,
    /// The globals made so far.
    constants: HashMap<BufferId, String>,
}

impl Emitter<'_, '_> {
    fn run(&mut self, frame: Frame, tasks: &[Task]) {
        let launches = || tasks.iter().filter_map(Task::launch);
        let arguments = frame.b.local(Ty::I64, Launch::room_for(launches()));
        launches().for_each(|launch| self.launch(frame, arguments, launch));
    }

    fn launch<'b>(&mut self, frame: Frame<'b>, arguments: Val<'b>, launch: &Launch) {
        let (b, node) = (frame.b, &self.flow.nodes[launch.site()]);
        let origin = node.origin();
        b.set_location(&origin.binding, node.operation.location());
        let argument = |position: usize| arguments.at_byte(position * size_of::<u64>());
        let known = |word: &Index| b.index(word.fixed().expect("every shape is known"));
        let (kernel, built_in) = self.kernels.get(b.library, self.flow, self.program, launch);
        for (place, buffer) in launch.placed_buffers() {
            argument(place).write(self.address(frame, self.memory.buffers[buffer]));
        }
        for (place, word) in launch.placed_words(&built_in) {
            argument(place).write(known(word));
        }
        let flag = launch.may_refuse().then(|| argument(header::HAS_REFUSED));
        flag.inspect(|flag| flag.write(b.index(0)));
        b.call(&kernel, &[arguments, b.index(0), known(&launch.items)], None);
        if let Some(flag) = flag {
            let line = b.constant(Ty::I32, origin.place.line.max(1).into());
            b.return_if(flag.read(Ty::I64).ne(0), line);
        }
    }

    /// No output is written until every input has been read, so the two may share memory.
    fn hand_over<'b>(&mut self, frame: Frame<'b>, outputs: Val<'b>) {
        let (b, program) = (frame.b, self.program);
        let copy = |buffer: BufferId, from: Val<'b>, to: Val<'b>| {
            let range =
                [0, program.buffers[buffer].length.fixed().unwrap_or(0)].map(|end| b.index(end));
            b.each(range, 1, |index| to.at(index).write(from.at(index).read(Ty::I32)));
        };
        let returns =
            Vec::from_iter(program.returns.iter().copied().zip(self.memory.returns.clone()));
        for &(buffer, place) in &returns {
            let home = self.memory.buffers[buffer];
            if home != place {
                copy(buffer, self.address(frame, home), self.address(frame, place));
            }
        }
        for (position, (buffer, place)) in returns.into_iter().enumerate() {
            let output = outputs.at_byte(position * self.pointer_bytes).read(Ty::POINTER);
            copy(buffer, self.address(frame, place), output);
        }
    }

    fn address<'b>(&mut self, frame: Frame<'b>, storage: Storage) -> Val<'b> {
        match storage {
            Storage::Input(position) => {
                frame.inputs.at_byte(position * self.pointer_bytes).read(Ty::POINTER)
            }
            Storage::Arena(offset) => frame.arena.at_byte(offset),
            Storage::Constant(id) => {
                let define =
                    || frame.b.library.constant(&storage::bytes_of(&self.program.buffers[id]));
                frame.b.address_of(self.constants.entry(id).or_insert_with(define))
            }
            Storage::None | Storage::Slot(_) => {
                unreachable!("a buffer that a task touches is stored, and its size is known")
            }
        }
    }
}
