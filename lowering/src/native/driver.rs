//! Emits the C function of a flow, and those that make and free its context.

use std::collections::HashMap;
use std::mem::offset_of;

use melior::ir::Location;
use melior::ir::operation::OperationLike;
use mnc_dialect::{FlowView, Mode};
use mnc_graph::{Failure, ValueId};
use mnc_runtime::abi::{
    self, Frame, Level, MatmulCall, Narrowing, OpCall, Service, ShapeEntry, Slot, Tensor,
};

use super::description::describe;
use super::emit::{Builder, Function, Library, Ty, Val};
use super::kernels::Kernels;
use super::launch::{Kernel, Launch, Word, header};
use super::launches::count;
use super::schedule::{Factor, Step, Work, schedule};
use super::storage::{self, MemoryPlan, Storage};
use super::tuned::{PackingKey, Tuned};
use crate::Options;

/// MLIR's and LLVM's time grows faster than the length of a function, so a long flow is cut up.
/// Its parts are only calls, and are not worth optimising.
pub(super) const STEPS_IN_A_FUNCTION: usize = 48;
const WORD: usize = size_of::<u64>();

/// The exported name of a flow's function.
pub fn flow_symbol(prefix: &str, flow: &str) -> String {
    let (kind, name) = flow.split_once("::").unwrap_or(("flow", flow));
    // The parts of a step have a `#` in their names, which starts a comment in a linker's script.
    format!("{prefix}_{kind}_{name}").replace('#', ".")
}

/// The exported names of the functions that make a context, free it and read its error.
pub fn context_symbols(prefix: &str) -> [String; 3] {
    ["new", "free", "error"].map(|verb| format!("{prefix}_context_{verb}"))
}

pub fn emit_context_functions(library: &Library, prefix: &str) {
    let signatures = [
        (Service::ContextNew, Ty::I32, Some(Ty::POINTER)),
        (Service::ContextFree, Ty::POINTER, None),
        (Service::ContextError, Ty::POINTER, Some(Ty::POINTER)),
    ];
    for (name, (service, parameter, result)) in context_symbols(prefix).iter().zip(signatures) {
        let function = Function {
            name,
            parameters: &[parameter],
            result,
            is_exported: true,
            ..Function::default()
        };
        library.define(function, Location::unknown(library.context), |b, arguments| {
            b.serve(service, arguments, result)
        });
    }
}

pub fn emit_flow(
    library: &Library,
    kernels: &mut Kernels,
    flow: &FlowView,
    options: &Options,
) -> Result<(), Failure> {
    let mut steps = schedule(flow, options)?;
    let memory = storage::plan(flow, &steps, options);
    steps.retain(|step| !step.is_idle());
    let lowest = options.target.variants.first().filter(|_| options.optimise);
    let description =
        describe(flow, &memory, lowest.map_or(Level::Portable, |lowest| lowest.level));
    let mut shared = Shared {
        flow,
        memory: &memory,
        kernels,
        constants: HashMap::new(),
        packed: HashMap::new(),
    };

    let (name, location) = (flow_symbol(&options.prefix, flow.name), flow.operation.location());
    let signature =
        Function { parameters: &[Ty::POINTER; 3], result: Some(Ty::I32), ..Function::default() };
    let (early, last) = steps.split_at(steps.len().saturating_sub(STEPS_IN_A_FUNCTION));
    let mut parts = Vec::new();
    for steps in early.chunks(STEPS_IN_A_FUNCTION) {
        let name = format!("{name}.{}", parts.len());
        library.define(
            Function { name: &name, is_unoptimised: true, ..signature },
            location,
            |b, parameters| {
                Driver::new(b, &mut shared, parameters, steps).run(steps);
                Some(b.constant(Ty::I32, 0))
            },
        );
        parts.push(name);
    }
    library.define(
        Function { name: &name, is_exported: true, ..signature },
        location,
        |b, parameters| {
            let mut driver = Driver::new(b, &mut shared, parameters, last);
            driver.require(Service::Enter, &[b.data(&description), parameters[1], parameters[2]]);
            for status in parts.iter().filter_map(|part| b.call(part, parameters, Some(Ty::I32))) {
                b.fail_if(status.ne(0));
            }
            driver.run(last);
            driver.hand_over(parameters[2]);
            Some(b.constant(Ty::I32, 0))
        },
    );
    Ok(())
}

/// What the functions of one flow have in common.
struct Shared<'a, 'k> {
    flow: &'a FlowView<'a>,
    memory: &'a MemoryPlan,
    kernels: &'a mut Kernels<'k>,
    /// The globals made so far, since a flow may use one large constant thousands of times.
    constants: HashMap<ValueId, String>,
    packed: HashMap<PackingKey, (String, usize)>,
}

/// Keeps nothing but its parameters from one step to the next, so steps can go in any function.
struct Driver<'s, 'a, 'b, 'k> {
    b: &'b Builder<'b>,
    shared: &'s mut Shared<'a, 'k>,
    flow: &'a FlowView<'a>,
    memory: &'a MemoryPlan,
    context: Val<'b>,
    inputs: Val<'b>,
    arguments: Val<'b>,
    /// Room for the arguments of any service.
    call: Val<'b>,
}

impl<'s, 'a, 'b, 'k> Driver<'s, 'a, 'b, 'k> {
    fn new(
        b: &'b Builder<'b>,
        shared: &'s mut Shared<'a, 'k>,
        parameters: &[Val<'b>],
        steps: &[Step],
    ) -> Self {
        Driver {
            b,
            flow: shared.flow,
            memory: shared.memory,
            shared,
            context: parameters[0],
            inputs: parameters[1],
            arguments: b.local(Ty::I64, Launch::room_for(steps.iter().flat_map(Step::launches))),
            call: b.local(Ty::I64, size_of::<MatmulCall>().max(size_of::<OpCall>()) / WORD),
        }
    }

    fn run(&mut self, steps: &[Step]) {
        self.set_argument(header::CONTEXT, self.context);
        self.set_argument(header::LEVEL, self.frame(offset_of!(Frame, level), Ty::I64));
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &Step) {
        let b = self.b;
        let last = &self.flow.nodes[step.last];
        b.set_location(&last.origin().binding, last.operation.location());
        if let Some(sizes) = &step.late_shapes {
            let [rows, columns] = [0, 1].map(|position| match sizes.get(position) {
                Some(&size) => self.size(size),
                None => b.constant(Ty::I32, 0),
            });
            self.require(
                Service::Shape,
                &[b.index(step.first as i64), b.index(step.last as i64), rows, columns],
            );
        }
        step.checks.iter().for_each(|check| self.launch(check));
        match &step.work {
            Work::None | Work::Alias(_) => {}
            Work::Launches(launches) => {
                self.reserve(step.last, self.memory.values[step.last]);
                launches.iter().for_each(|launch| self.launch(launch));
            }
            &Work::Tuned { product, factors, ref epilogue } => {
                self.reserve(step.last, self.memory.values[step.last]);
                self.multiply(
                    &Tuned { flow: self.flow, product, factors },
                    step.last,
                    epilogue.as_deref(),
                );
            }
            Work::Service { service, operands } => self.delegate(*service, step.last, operands),
        }
    }

    /// A constructor's size. The shape rule has yet to refuse an operand with no element to read.
    fn size(&mut self, id: ValueId) -> Val<'b> {
        let is_readable = self.word(&count(self.flow, id)).gt(0);
        is_readable.select(self.elements(id), self.arguments).read(Ty::I32)
    }

    fn reserve(&self, id: ValueId, storage: Storage) {
        if let Storage::Slot(slot) = storage {
            self.require(Service::Reserve, &[self.b.index(id as i64), self.b.index(slot as i64)]);
        }
    }

    fn launch(&mut self, launch: &Launch) {
        let b = self.b;
        // A refusal names the first element at fault, and is recorded in the context.
        let may_refuse = launch.may_refuse(self.flow.mode);
        if may_refuse {
            self.set_argument(header::VALUE, b.index(launch.value as i64));
        }
        let (kernel, items) = (self.prepare(launch), self.word(&launch.items));
        let work = launch
            .items
            .fixed()
            .zip(launch.cost.fixed())
            .map(|(items, cost)| items.saturating_mul(cost));
        if may_refuse || work.is_some_and(|work| work < abi::SHARED_WORK) {
            b.call(&kernel, &[self.arguments, b.index(0), items], None);
        } else {
            let arguments = [
                self.context,
                b.address_of(&kernel),
                self.arguments,
                items,
                self.word(&launch.cost),
            ];
            b.serve(Service::ParallelFor, &arguments, None);
        }
        if may_refuse {
            b.fail_if(self.frame(offset_of!(Frame, has_refused), Ty::I64).ne(0));
        }
    }

    /// Fills in the arguments of a launch, and gives the name of its kernel.
    fn prepare(&mut self, launch: &Launch) -> String {
        let (name, built_in) = self.shared.kernels.get(self.b.library, self.flow, launch);
        if matches!(&launch.kernel, Kernel::Map(program) if program.reduction.is_some()) {
            [header::TOTAL, header::DONE]
                .into_iter()
                .for_each(|word| self.set_argument(word, self.b.index(0)));
        }
        for (place, id, _) in launch.placed_buffers() {
            let elements = self.elements(id);
            self.set_argument(place, elements);
        }
        for (place, word) in launch.placed_words(&built_in) {
            self.set_argument(place, self.word(word));
        }
        name
    }

    fn multiply(&mut self, tuned: &Tuned, result: ValueId, epilogue: Option<&Launch>) {
        let (b, call) = (self.b, self.call);
        let null = || b.constant(Ty::POINTER, 0);
        let epilogue = epilogue.map_or_else(null, |launch| b.address_of(&self.prepare(launch)));
        call.at_byte(offset_of!(MatmulCall, value)).write(b.index(tuned.product as i64));
        call.at_byte(offset_of!(MatmulCall, result)).write(self.elements(result));
        call.at_byte(offset_of!(MatmulCall, epilogue)).write(epilogue);
        call.at_byte(offset_of!(MatmulCall, epilogue_arguments)).write(self.arguments);
        for (side, Factor { value, is_transposed, range }) in tuned.factors.into_iter().enumerate()
        {
            let factor =
                call.at_byte(offset_of!(MatmulCall, factors) + side * size_of::<abi::Factor>());
            let (packed, bytes) =
                self.shared.packed.entry(tuned.packing_key(side)).or_insert_with(|| {
                    let packed = tuned.packed(side);
                    (b.library.constant(&packed), packed.len())
                });
            factor.at_byte(offset_of!(abi::Factor, packed)).write(b.address_of(packed));
            factor.at_byte(offset_of!(abi::Factor, packed_bytes)).write(b.index(*bytes as i64));
            factor.at_byte(offset_of!(abi::Factor, data)).write(self.elements(value));
            factor
                .at_byte(offset_of!(abi::Factor, is_transposed))
                .write(b.index(is_transposed.into()));
            factor.at_byte(offset_of!(abi::Factor, low)).write(b.index(range.low.into()));
            factor.at_byte(offset_of!(abi::Factor, high)).write(b.index(range.high.into()));
        }
        self.require(Service::Matmul, &[call]);
    }

    fn delegate(&mut self, service: Service, value: ValueId, operands: &[ValueId]) {
        let (b, call) = (self.b, self.call);
        for (position, &operand) in operands.iter().enumerate() {
            call.at_byte(offset_of!(OpCall, operands) + position * WORD)
                .write(self.elements(operand));
        }
        let (result, slot) = match self.memory.values[value] {
            Storage::Slot(slot) => (b.constant(Ty::POINTER, 0), slot),
            planned => (self.address(planned), 0),
        };
        call.at_byte(offset_of!(OpCall, result)).write(result);
        let (narrowing, low, high) = match self.flow.mode {
            Mode::Wrap => (Narrowing::Wrap, 0, 0),
            Mode::Trap => (Narrowing::Trap, 0, 0),
            Mode::Saturate(low, high) => (Narrowing::Saturate, low, high),
        };
        for (offset, word) in [
            (offset_of!(OpCall, value), value as i64),
            (offset_of!(OpCall, slot), slot as i64),
            (offset_of!(OpCall, places), self.flow.unit.ilog10().into()),
            (offset_of!(OpCall, narrowing), narrowing as i64),
            (offset_of!(OpCall, low), low.into()),
            (offset_of!(OpCall, high), high.into()),
        ] {
            call.at_byte(offset).write(b.index(word));
        }
        self.require(service, &[call]);
    }

    fn hand_over(&mut self, outputs: Val<'b>) {
        let (b, memory) = (self.b, self.memory);
        let returns =
            || self.flow.returns.iter().map(|&(_, id)| id).zip(memory.returns.iter().copied());
        for (id, storage) in returns().filter(|&(id, storage)| storage != memory.values[id]) {
            self.reserve(id, storage);
            let bytes = self.word(&count(self.flow, id)) * size_of::<i32>() as i64;
            self.address(storage).copy_from(self.elements(id), bytes);
        }
        // The outputs are written last, since the caller's array may be that of the inputs.
        for (position, (id, storage)) in returns().enumerate() {
            let output = outputs.at_byte(position * size_of::<Tensor>());
            b.serve(
                Service::Return,
                &[self.context, b.index(id as i64), self.address(storage), output],
                None,
            );
        }
    }

    fn elements(&mut self, id: ValueId) -> Val<'b> {
        self.address(self.memory.values[id])
    }

    fn address(&mut self, storage: Storage) -> Val<'b> {
        match storage {
            Storage::None => unreachable!("the schedule stores every value that a step touches"),
            Storage::Input(position) => self
                .inputs
                .at_byte(position * size_of::<Tensor>() + offset_of!(Tensor, data))
                .read(Ty::POINTER),
            Storage::Constant(id) => {
                self.b.address_of(self.shared.constants.entry(id).or_insert_with(|| {
                    self.b.library.constant(bytemuck::cast_slice(
                        &self.flow.nodes[id].elements().unwrap_or_default(),
                    ))
                }))
            }
            Storage::Arena(offset) => {
                self.frame(offset_of!(Frame, arena), Ty::POINTER).at_byte(offset)
            }
            Storage::Slot(slot) => {
                let slots = self.frame(offset_of!(Frame, slots), Ty::POINTER);
                slots.at_byte(slot * size_of::<Slot>() + offset_of!(Slot, data)).read(Ty::POINTER)
            }
        }
    }

    fn word(&self, word: &Word) -> Val<'b> {
        match word {
            Word::Fixed(value) => self.b.index(*value),
            Word::Extent(position) => {
                self.frame(offset_of!(Frame, extents) + position * WORD, Ty::I64)
            }
            Word::Count(id) => {
                let shapes = self.frame(offset_of!(Frame, shapes), Ty::POINTER);
                shapes
                    .at_byte(id * size_of::<ShapeEntry>() + offset_of!(ShapeEntry, count))
                    .read(Ty::I64)
            }
            Word::Sum(terms) => self.word(&terms[0]) + self.word(&terms[1]),
            Word::Product(factors) => self.word(&factors[0]) * self.word(&factors[1]),
        }
    }

    fn frame(&self, offset: usize, ty: Ty) -> Val<'b> {
        self.context.at_byte(offset).read(ty)
    }

    fn set_argument(&self, position: usize, value: Val<'b>) {
        self.arguments.at_byte(position * WORD).write(value);
    }

    /// Calls a service on the context, and leaves the flow if it refuses.
    fn require(&self, service: Service, arguments: &[Val<'b>]) {
        let status = self.b.serve(service, &[&[self.context], arguments].concat(), Some(Ty::I32));
        status.into_iter().for_each(|status| self.b.fail_if(status.ne(0)));
    }
}
