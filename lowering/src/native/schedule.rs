//! Turns a flow's steps into what its driver does, and picks the kernel for each nest.

use std::ops::Range;

use mnc_core::abi::Service;
use mnc_dialect::FlowView;
use mnc_graph::{Failure, ValueId};
use mnc_ops::{Family, Overflow};
use mnc_primitives::{BufferId, Index, Nest, Product, Program, Step};

use super::kernels::{Kernel, Launch};
use super::kernels::{convolution, machine_bits, matrix, transpose};
use super::multiplication::Multiplication;
use super::{claim, services};
use crate::Options;

/// Up to this many vector multiplications, loops built for the shape beat packing.
const SMALL_PRODUCT: i64 = 4096;
/// With fewer filters, a packed patch is not used often enough to repay its packing.
const FEW_FILTERS: i64 = 4;

pub enum Task {
    /// The runtime applies these values' shape rules, with a constructor's sizes.
    Shapes {
        values: Range<ValueId>,
        sizes: Vec<BufferId>,
    },
    Launch(Launch),
    /// The runtime's packed kernels compute a product.
    Multiply(Box<Multiplication>),
    /// The runtime computes a whole op, shape and all.
    Serve {
        service: Service,
        value: ValueId,
        operands: Vec<BufferId>,
        result: BufferId,
    },
}

pub struct Schedule<'c> {
    pub program: Program<'c>,
    pub tasks: Vec<Task>,
}

impl Task {
    pub fn launch(&self) -> Option<&Launch> {
        match self {
            Task::Launch(launch) => Some(launch),
            Task::Multiply(multiplication) => {
                multiplication.epilogue.as_ref().map(|(launch, _)| launch)
            }
            Task::Shapes { .. } | Task::Serve { .. } => None,
        }
    }

    pub fn result(&self) -> Option<BufferId> {
        match self {
            Task::Shapes { .. } => None,
            Task::Launch(launch) => launch.result(),
            Task::Multiply(multiplication) => Some(multiplication.result),
            Task::Serve { result, .. } => Some(*result),
        }
    }

    /// The value whose line it is listed under.
    pub fn site(&self) -> ValueId {
        match self {
            Task::Shapes { values, .. } => values.start,
            Task::Launch(launch) => launch.site(),
            Task::Multiply(multiplication) => {
                self.launch().map_or(multiplication.site, Launch::site)
            }
            Task::Serve { value, .. } => *value,
        }
    }

    /// Every buffer that it touches.
    pub fn buffers(&self) -> impl Iterator<Item = BufferId> {
        let own = match self {
            Task::Shapes { sizes: reads, .. } | Task::Serve { operands: reads, .. } => &reads[..],
            Task::Multiply(multiplication) => &multiplication.product.factors,
            Task::Launch(_) => &[],
        };
        own.iter()
            .chain(self.launch().into_iter().flat_map(|it| &it.buffers))
            .copied()
            .chain(self.result())
    }
}

impl<'c> Schedule<'c> {
    pub fn of(flow: &FlowView<'c>, options: &Options) -> Result<Self, Failure> {
        let mut program = options.primitives(flow);
        for buffer in program.buffers.iter_mut().filter(|buffer| buffer.bits > 32) {
            buffer.bits = machine_bits(buffer.bits);
        }
        let (readers, writers) = (program.readers(), program.writers());
        let scheduler = Scheduler { flow, options, program: &program, readers, writers };
        let (mut tasks, mut is_read) = (Vec::new(), vec![false; program.buffers.len()]);
        program.returns.iter().for_each(|&buffer| is_read[buffer] = true);
        for step in program.steps.iter().rev() {
            // What a later task has taken over is read by nothing.
            if step.nest().is_some_and(|nest| !is_read[nest.result] && !nest.body.may_trap()) {
                continue;
            }
            for task in scheduler.tasks(step)?.into_iter().rev() {
                task.buffers().for_each(|buffer| is_read[buffer] = true);
                match (&task, tasks.last_mut()) {
                    (
                        Task::Shapes { values, sizes },
                        Some(Task::Shapes { values: later, sizes: others }),
                    ) if values.end == later.start && sizes.is_empty() && others.is_empty() => {
                        later.start = values.start
                    }
                    _ => tasks.push(task),
                }
            }
        }
        tasks.reverse();
        Ok(Schedule { program, tasks })
    }
}

struct Scheduler<'s> {
    flow: &'s FlowView<'s>,
    options: &'s Options,
    program: &'s Program<'s>,
    readers: Vec<usize>,
    writers: Vec<Option<usize>>,
}

impl Scheduler<'_> {
    fn tasks(&self, step: &Step) -> Result<Vec<Task>, Failure> {
        let Scheduler { flow, program, .. } = *self;
        let is_served = |value: ValueId| {
            flow.nodes[value].op().is_some_and(|op| matches!(op.kind.family(), Family::Service(_)))
        };
        Ok(vec![match *step {
            Step::Shape { value, .. } if !flow.is_late(value) || is_served(value) => {
                return Ok(Vec::new());
            }
            Step::Shape { value, ref sizes } => {
                Task::Shapes { values: value..value + 1, sizes: sizes.clone() }
            }
            Step::Check { value, buffer, bounds: (low, high) } => {
                let (words, items) = (
                    [low, high].map(|it| i64::from(it).into()),
                    program.buffers[buffer].length.clone(),
                );
                Task::Launch(Launch::new(
                    Kernel::Check,
                    value,
                    vec![buffer],
                    &words,
                    [items, 1.into()],
                ))
            }
            Step::Call { value, ref operands, result } => {
                let serve =
                    |service| Task::Serve { service, value, operands: operands.clone(), result };
                let tuned = || {
                    claim::launch(flow, value, operands, result, &self.options.target)
                        .map(Task::Launch)
                };
                services::of(flow, value).map(serve).or_else(tuned).ok_or_else(|| {
                    let place = flow.nodes[value].origin().place.excerpt;
                    Failure::Unsupported(format!("no routine computes this op whole\n{place}"))
                })?
            }
            Step::Nest(ref nest) => {
                return Ok(self.with_epilogue(nest).unwrap_or_else(|| vec![self.nest(nest)]));
            }
        }])
    }

    fn nest(&self, nest: &Nest) -> Task {
        let sides = transpose::sides(nest).filter(|_| self.options.optimise);
        self.product(nest, nest.result).unwrap_or_else(|| {
            Task::Launch(match sides {
                Some(sides) => transpose::launch(nest, sides),
                None => Launch::of_nest(nest, self.program, &self.options.target),
            })
        })
    }

    /// A product, and then a map that is its only reader, both in the place of the map's result.
    fn with_epilogue(&self, map: &Nest) -> Option<Vec<Task>> {
        let result = &self.program.buffers[map.result];
        (map.is_dense_map() && !map.body.may_trap() && result.bits == 32).then_some(())?;
        self.writers[map.result]?;
        map.accesses().enumerate().find_map(|(position, read)| {
            let is_only = self.readers[read.buffer] == 1
                && map.accesses().filter(|it| it.buffer == read.buffer).count() == 1;
            (is_only && read.at == map.place && read.within.is_empty()).then_some(())?;
            let mut product = self.product(self.writer(read.buffer)?, map.result)?;
            let mut epilogue = Launch::of_nest(map, self.program, &self.options.target);
            epilogue.buffers[1 + position] = map.result;
            if let Kernel::Loops(loops) = &mut epilogue.kernel {
                // It rewrites what the product has just left in the cache.
                loops.count = None;
            }
            let length = &self.program.buffers[read.buffer].length;
            let is_as_long = *length == result.length && read.spread.is_none();
            match &mut product {
                // The runtime looks again, and copes if the product turns out to broadcast.
                Task::Multiply(it)
                    if is_as_long || length.fixed().and(result.length.fixed()).is_none() =>
                {
                    it.epilogue = Some((epilogue, 1 + position));
                    Some(vec![product])
                }
                _ => is_as_long.then(|| vec![product, Task::Launch(epilogue)]),
            }
        })
    }

    /// The task of a tuned kernel, if the nest is a product that one takes.
    fn product(&self, nest: &Nest, result: BufferId) -> Option<Task> {
        let (mut product, overflow) = Product::of(nest)?;
        (self.options.optimise && overflow == Overflow::Wrap).then_some(())?;
        let is_small = match (
            &product.window,
            [&product.rows, &product.depth, &product.columns].map(Index::fixed),
        ) {
            (Some(_), [filters, ..]) => filters.is_some_and(|filters| filters < FEW_FILTERS),
            // With few rows the time goes to loading the right factor, which packing narrows.
            (None, [Some(rows), Some(depth), Some(columns)]) => {
                (rows.max(8) * depth.max(1)).saturating_mul((columns + 7) / 8) <= SMALL_PRODUCT
            }
            (None, _) => false,
        };
        if is_small || self.options.target.is_freestanding() {
            return Some(Task::Launch(match &product.window {
                Some(window) => convolution::launch(&product, window, nest.site(), result),
                None => matrix::launch_product(&product, nest.site(), result),
            }));
        }
        // Packing reads a transposed factor as well as any.
        let sides = [[&product.rows, &product.depth], [&product.depth, &product.columns]];
        let sources = [0, 1].map(|side| {
            let turned = self.writer(product.factors[side]).filter(|_| product.window.is_none())?;
            let pairs =
                Vec::from_iter(transpose::sides(turned)?.into_iter().rev().zip(sides[side]));
            // Either length settles the other, since a factor is a whole buffer.
            pairs.iter().any(|(own, wanted)| own == *wanted).then(|| turned.accesses().next())?
        });
        for (factor, source) in product.factors.iter_mut().zip(sources) {
            *factor = source.map_or(*factor, |source| source.buffer);
        }
        let ranges = product.factors.map(|factor| {
            let buffer = &self.program.buffers[factor];
            self.flow.nodes[buffer.value]
                .promised_range()
                .or(buffer.bounds.ends())
                .unwrap_or_default()
        });
        let (site, is_transposed) = (nest.site(), sources.map(|source| source.is_some()));
        Some(Task::Multiply(Box::new(Multiplication {
            site,
            product,
            is_transposed,
            ranges,
            result,
            epilogue: None,
        })))
    }

    fn writer(&self, buffer: BufferId) -> Option<&Nest> {
        self.program.steps[self.writers[buffer]?].nest()
    }
}
