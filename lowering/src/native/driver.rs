//! Emits the C function of a flow, and those that make and free its context.

use std::collections::HashMap;
use std::mem::offset_of;

use melior::ir::Location;
use melior::ir::operation::OperationLike;
use mnc_core::abi::{self, Frame, Level, MatmulCall, OpCall, Service, ShapeEntry, Slot, Tensor};
use mnc_dialect::FlowView;
use mnc_graph::{Failure, ValueId};
use mnc_primitives::{BufferId, Index, Program, Symbol};

use super::description::describe;
use super::emit::{Builder, Function, Library, Ty, Val};
use super::kernels::Kernels;
use super::kernels::{Launch, header};
use super::multiplication::{Multiplication, PackingKey};
use super::schedule::{Schedule, Task};
use super::storage::{self, MemoryPlan, Storage};
use crate::Options;

/// MLIR's and LLVM's time grows faster than the length of a function, so a long flow is cut up.
/// Its parts are only calls, and are not worth optimising.
pub(super) const TASKS_IN_A_FUNCTION: usize = 64;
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
    let schedule = Schedule::of(flow, options)?;
    let (memory, tasks) = (storage::plan(&schedule, options), &schedule.tasks);
    let lowest = options.target.variants.first().filter(|_| options.optimise);
    let description =
        describe(flow, &memory, lowest.map_or(Level::Portable, |lowest| lowest.level));
    let mut shared = Shared {
        flow,
        program: &schedule.program,
        memory: &memory,
        kernels,
        constants: HashMap::new(),
        packed: HashMap::new(),
    };

    let (name, location) = (flow_symbol(&options.prefix, flow.name), flow.operation.location());
    let signature =
        Function { parameters: &[Ty::POINTER; 3], result: Some(Ty::I32), ..Function::default() };
    let (early, last) = tasks.split_at(tasks.len().saturating_sub(TASKS_IN_A_FUNCTION));
    let mut parts = Vec::new();
    for tasks in early.chunks(TASKS_IN_A_FUNCTION) {
        let name = format!("{name}.{}", parts.len());
        library.define(
            Function { name: &name, is_unoptimised: true, ..signature },
            location,
            |b, parameters| {
                Driver::new(b, &mut shared, parameters, tasks).run(tasks);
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
    program: &'a Program<'a>,
    memory: &'a MemoryPlan,
    kernels: &'a mut Kernels<'k>,
    /// The globals made so far, since a flow may use one large constant thousands of times.
    constants: HashMap<BufferId, String>,
    packed: HashMap<PackingKey, (String, usize)>,
}

/// Keeps nothing that it could not work out again, so tasks can go in any function.
struct Driver<'s, 'a, 'b, 'k> {
    b: &'b Builder<'b>,
    shared: &'s mut Shared<'a, 'k>,
    context: Val<'b>,
    inputs: Val<'b>,
    arguments: Val<'b>,
    /// Room for the arguments of any service.
    call: Val<'b>,
    symbols: HashMap<Symbol, Val<'b>>,
}

impl<'s, 'a, 'b, 'k> Driver<'s, 'a, 'b, 'k> {
    fn new(
        b: &'b Builder<'b>,
        shared: &'s mut Shared<'a, 'k>,
        parameters: &[Val<'b>],
        tasks: &[Task],
    ) -> Self {
        Driver {
            b,
            shared,
            context: parameters[0],
            inputs: parameters[1],
            arguments: b.local(Ty::I64, Launch::room_for(tasks.iter().filter_map(Task::launch))),
            call: b.local(Ty::I64, size_of::<MatmulCall>().max(size_of::<OpCall>()) / WORD),
            symbols: HashMap::new(),
        }
    }

    fn run(&mut self, tasks: &[Task]) {
        self.set_argument(header::CONTEXT, self.context);
        self.set_argument(header::LEVEL, self.frame(offset_of!(Frame, level), Ty::I64));
        tasks.iter().for_each(|task| self.task(task));
    }

    fn task(&mut self, task: &Task) {
        let (b, site) = (self.b, &self.shared.flow.nodes[task.site()]);
        b.set_location(&site.origin().binding, site.operation.location());
        if let Some(result) = task.result().filter(|_| !matches!(task, Task::Serve { .. })) {
            self.reserve(result, self.shared.memory.buffers[result]);
        }
        match task {
            Task::Shapes { values, sizes } => {
                let [rows, columns] = [0, 1].map(|position| match sizes.get(position) {
                    Some(&size) => self.size(size),
                    None => b.constant(Ty::I32, 0),
                });
                let [first, last] =
                    [values.start, values.end - 1].map(|value| b.index(value as i64));
                self.require(Service::Shape, &[first, last, rows, columns]);
            }
            Task::Launch(launch) => self.launch(launch),
            Task::Multiply(multiplication) => self.multiply(multiplication),
            Task::Serve { service, value, operands, result } => {
                self.delegate(*service, *value, operands, *result)
            }
        }
    }

    /// A constructor's size. The shape rule has yet to refuse an operand with no element to read.
    fn size(&mut self, buffer: BufferId) -> Val<'b> {
        let is_readable = self.length(buffer).gt(0);
        is_readable.select(self.elements(buffer), self.arguments).read(Ty::I32)
    }

    fn reserve(&mut self, id: BufferId, storage: Storage) {
        if let Storage::Slot(slot) = storage {
            let (b, buffer) = (self.b, &self.shared.program.buffers[id]);
            let elements = self.word(&(&buffer.length * i64::from(buffer.bits.div_ceil(32))));
            self.require(
                Service::Reserve,
                &[b.index(buffer.value as i64), b.index(slot as i64), elements],
            );
        }
    }

    fn launch(&mut self, launch: &Launch) {
        let b = self.b;
        // A refusal names the first element at fault, and is recorded in the context.
        if launch.may_refuse() {
            self.set_argument(header::VALUE, b.index(launch.site() as i64));
        }
        let (kernel, items) = (self.prepare(launch), self.word(&launch.items));
        if !launch.spreads.is_empty() {
            self.require(Service::Spread, &[b.data(&launch.spread_table()), self.arguments]);
        }
        let work = launch.items.fixed().zip(launch.cost.fixed());
        if launch.may_refuse()
            || work.is_some_and(|(items, cost)| items.saturating_mul(cost) < abi::SHARED_WORK)
        {
            b.call(&kernel, &[self.arguments, b.index(0), items], None);
        } else {
            let cost = self.word(&launch.cost);
            b.serve(
                Service::ParallelFor,
                &[self.context, b.address_of(&kernel), self.arguments, items, cost],
                None,
            );
        }
        if launch.may_refuse() {
            b.fail_if(self.frame(offset_of!(Frame, has_refused), Ty::I64).ne(0));
        }
    }

    /// Fills in the arguments of a launch, and gives the name of its kernel.
    fn prepare(&mut self, launch: &Launch) -> String {
        let Shared { flow, program, .. } = *self.shared;
        let (name, built_in) = self.shared.kernels.get(self.b.library, flow, program, launch);
        if launch.loops().is_some_and(|loops| loops.outer == 0) {
            [header::TOTAL, header::DONE]
                .into_iter()
                .for_each(|word| self.set_argument(word, self.b.index(0)));
        }
        for (place, buffer) in launch.placed_buffers() {
            let elements = self.elements(buffer);
            self.set_argument(place, elements);
        }
        for (place, word) in launch.placed_words(&built_in) {
            let word = self.word(word);
            self.set_argument(place, word);
        }
        name
    }

    fn multiply(&mut self, multiplication: &Multiplication) {
        let (b, call, extents) = (self.b, self.call, multiplication.extents());
        let set = |offset: usize, value: Val<'b>| call.at_byte(offset).write(value);
        set(offset_of!(MatmulCall, value), b.index(multiplication.site as i64));
        set(offset_of!(MatmulCall, result), self.elements(multiplication.result));
        set(offset_of!(MatmulCall, extent_count), b.index(extents.len() as i64));
        set(offset_of!(MatmulCall, extents), self.words(&extents));
        for (side, buffer) in multiplication.product.factors.into_iter().enumerate() {
            let factor = offset_of!(MatmulCall, factors) + side * size_of::<abi::Factor>();
            let (packed, bytes) =
                self.shared.packed.entry(multiplication.packing_key(side)).or_insert_with(|| {
                    let packed = multiplication.packed(self.shared.program, side);
                    (b.library.constant(&packed), packed.len())
                });
            let (low, high) = multiplication.ranges[side];
            set(factor + offset_of!(abi::Factor, packed), b.address_of(packed));
            set(factor + offset_of!(abi::Factor, packed_bytes), b.index(*bytes as i64));
            set(factor + offset_of!(abi::Factor, data), self.elements(buffer));
            set(factor + offset_of!(abi::Factor, count), self.length(buffer));
            set(
                factor + offset_of!(abi::Factor, is_transposed),
                b.index(multiplication.is_transposed[side].into()),
            );
            set(factor + offset_of!(abi::Factor, low), b.index(low.into()));
            set(factor + offset_of!(abi::Factor, high), b.index(high.into()));
        }
        let kernel = multiplication.epilogue.as_ref().map(|(epilogue, product)| {
            set(offset_of!(MatmulCall, arguments), self.arguments);
            set(offset_of!(MatmulCall, product_place), b.index((header::LENGTH + product) as i64));
            set(offset_of!(MatmulCall, items), self.word(&epilogue.items));
            set(offset_of!(MatmulCall, spreads), b.data(&epilogue.spread_table()));
            b.address_of(&self.prepare(epilogue))
        });
        set(offset_of!(MatmulCall, epilogue), kernel.unwrap_or_else(|| b.constant(Ty::POINTER, 0)));
        self.require(Service::Matmul, &[call]);
    }

    fn delegate(
        &mut self,
        service: Service,
        value: ValueId,
        operands: &[BufferId],
        result: BufferId,
    ) {
        let (b, call, flow) = (self.b, self.call, self.shared.flow);
        for (position, &operand) in operands.iter().enumerate() {
            call.at_byte(offset_of!(OpCall, operands) + position * WORD)
                .write(self.elements(operand));
        }
        let (result, slot) = match self.shared.memory.buffers[result] {
            Storage::Slot(slot) => (b.constant(Ty::POINTER, 0), slot),
            planned => (self.address(planned), 0),
        };
        call.at_byte(offset_of!(OpCall, result)).write(result);
        call.at_byte(offset_of!(OpCall, value)).write(b.index(value as i64));
        call.at_byte(offset_of!(OpCall, slot)).write(b.index(slot as i64));
        call.at_byte(offset_of!(OpCall, places)).write(b.index(flow.unit.ilog10().into()));
        for (position, word) in (0..).zip(flow.overflow.words()) {
            call.at_byte(offset_of!(OpCall, overflow))
                .at(b.index(position))
                .write(b.constant(Ty::I32, word.into()));
        }
        self.require(service, &[call]);
    }

    fn hand_over(&mut self, outputs: Val<'b>) {
        let (b, Shared { flow, program, memory, .. }) = (self.b, &*self.shared);
        let (flow, program, memory) = (*flow, *program, *memory);
        for (&buffer, &storage) in program.returns.iter().zip(&memory.returns) {
            if storage != memory.buffers[buffer] {
                self.reserve(buffer, storage);
                let bytes = self.length(buffer) * size_of::<i32>() as i64;
                self.address(storage).copy_from(self.elements(buffer), bytes);
            }
        }
        // The outputs are written last, since the caller's array may be that of the inputs.
        for (position, (&(_, id), &storage)) in flow.returns.iter().zip(&memory.returns).enumerate()
        {
            let output = outputs.at_byte(position * size_of::<Tensor>());
            b.serve(
                Service::Return,
                &[self.context, b.index(id as i64), self.address(storage), output],
                None,
            );
        }
    }

    fn elements(&mut self, buffer: BufferId) -> Val<'b> {
        self.address(self.shared.memory.buffers[buffer])
    }

    fn length(&mut self, buffer: BufferId) -> Val<'b> {
        self.word(&self.shared.program.buffers[buffer].length)
    }

    fn address(&mut self, storage: Storage) -> Val<'b> {
        match storage {
            Storage::None => unreachable!("the schedule stores every buffer that a task touches"),
            Storage::Input(position) => self
                .inputs
                .at_byte(position * size_of::<Tensor>() + offset_of!(Tensor, data))
                .read(Ty::POINTER),
            Storage::Constant(id) => {
                let define = || {
                    self.b.library.constant(&storage::bytes_of(&self.shared.program.buffers[id]))
                };
                self.b.address_of(self.shared.constants.entry(id).or_insert_with(define))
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

    /// The address of an array of them.
    fn words(&mut self, indices: &[Index]) -> Val<'b> {
        if let Some(fixed) = indices.iter().map(Index::fixed).collect::<Option<Vec<_>>>() {
            return self.b.data(bytemuck::cast_slice(&fixed));
        }
        let array = self.b.local(Ty::I64, indices.len());
        indices
            .iter()
            .enumerate()
            .for_each(|(at, index)| array.at_byte(at * WORD).write(self.word(index)));
        array
    }

    fn word(&mut self, index: &Index) -> Val<'b> {
        let (b, mut terms) = (self.b, Vec::new());
        for (symbols, factor) in index.terms() {
            let factors = symbols.iter().map(|&symbol| self.symbol(symbol));
            terms.extend(
                factors
                    .chain((*factor != 1).then(|| b.index(*factor)))
                    .reduce(|all, next| all * next),
            );
        }
        terms.extend((index.constant != 0).then(|| b.index(index.constant)));
        terms.into_iter().reduce(|sum, term| sum + term).unwrap_or_else(|| b.index(0))
    }

    fn symbol(&mut self, symbol: Symbol) -> Val<'b> {
        let (b, context) = (self.b, self.context);
        let count = |value: ValueId| {
            let shapes = context.at_byte(offset_of!(Frame, shapes)).read(Ty::POINTER);
            shapes
                .at_byte(value * size_of::<ShapeEntry>() + offset_of!(ShapeEntry, count))
                .read(Ty::I64)
        };
        *self.symbols.entry(symbol).or_insert_with(|| match symbol {
            Symbol::Extent { value, start: 0, end: i32::MAX } => count(value),
            Symbol::Extent { value, start, end } => {
                let [start, end] = [start, end].map(|axis| b.constant(Ty::I32, axis.into()));
                let extent = b.serve(
                    Service::Extent,
                    &[context, b.index(value as i64), start, end],
                    Some(Ty::I64),
                );
                extent.expect("it has a result")
            }
            Symbol::Exceeds { value, count: least } => {
                count(value).gt(i64::from(least)).to_unsigned(64)
            }
            Symbol::Counter(_) => unreachable!("a word depends on no loop"),
        })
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
