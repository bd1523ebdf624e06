//! One pass over the elements of a flat view, whose items are those elements.

use mnc_runtime::abi::Service;

use super::body::{Body, Span};
use super::elementwise;
use super::reduce::{Reducer, along_axis};
use crate::native::emit::{Ty, Val};
use crate::native::launch::{Access, Instruction, Program, header};

/// The elements in a cache line.
const LINE: i64 = 16;
/// How far ahead of a long run its lines are asked for, in elements.
const LOOK_AHEAD: i64 = 384;

/// Runs the program on each element, and stores or reduces what it gives.
pub fn map<'b>(body: &Body<'b>, program: &Program) {
    // These are loaded ahead, because LLVM cannot tell that the stores leave them alone.
    let invariant = |instruction: &Instruction| match *instruction {
        Instruction::Word(word) => Some(body.words[word].to_int(32)),
        Instruction::Load { buffer, access: Access::Only } => {
            Some(body.buffers[buffer].read(Ty::I32))
        }
        _ => None,
    };
    let map =
        Map { body, program, invariants: program.instructions.iter().map(invariant).collect() };
    let reducer = program.reduction.map(|kind| Reducer::new(body, kind));
    match (reducer, program.axis, program.count.map(|word| body.words[word])) {
        (Some(reducer), Some(axis), _) => {
            along_axis(body, &reducer, axis.map(|word| body.words[word]), |span| {
                map.element(span, None)
            })
        }
        (Some(reducer), _, Some(count)) => map.reduce(&reducer, count),
        (.., count) => map.store(count),
    }
}

struct Map<'a, 'b> {
    body: &'a Body<'b>,
    program: &'a Program,
    invariants: Vec<Option<Val<'b>>>,
}

impl<'b> Map<'_, 'b> {
    fn store(&self, count: Option<Val<'b>>) {
        let (body, [mut begin, end]) = (self.body, self.body.range);
        if let Some(count) = count.filter(|_| body.lanes >= 8) {
            // Writing past the caches saves reading each line of the result first.
            let is_uncached =
                count.ge(self.program.least_uncached_count()) & (begin & (LINE - 1)).eq(0);
            let streamed = || {
                let lines_end = begin + ((end - begin) & -LINE);
                body.b.each([begin, lines_end], LINE, |line| {
                    self.line(line, &[], |span, element, _| {
                        body.buffers[0].at(span.start).stream(element);
                        Vec::new()
                    });
                });
                body.b.fence();
                lines_end
            };
            begin = body.b.either(is_uncached, streamed, || begin);
        }
        self.elements(begin, &[], |span, element, _| {
            body.store(span, element);
            Vec::new()
        });
    }

    fn reduce(&self, reducer: &Reducer, count: Val<'b>) {
        /// A core keeps more requests to memory in flight when it reads at several places.
        const RUNS: i64 = 4;
        let (body, b, [mut begin, end]) = (self.body, self.body.b, self.body.range);
        let add = |span, element, gathered: &[Val<'b>]| {
            vec![reducer.add(gathered[0], element, body.positions(span), span)]
        };
        let mut gathered = vec![reducer.initial(body, body.lanes)];
        if body.lanes > 1 && self.program.is_bound_by_memory() {
            let run = ((end - begin) / RUNS) & -LINE;
            gathered = b.fold([begin, begin + run], LINE, &gathered, |line, gathered| {
                b.fold([b.index(0), b.index(RUNS)], 1, gathered, |which, gathered| {
                    self.line(line + which * run, gathered, add)
                })
            });
            begin = begin + run * RUNS;
        }
        merge(body, reducer, self.elements(begin, &gathered, add)[0], count);
    }

    /// Visits the elements of one cache line of a long run.
    fn line(&self, start: Val<'b>, initial: &[Val<'b>], visit: impl Visit<'b>) -> Vec<Val<'b>> {
        let (body, b) = (self.body, self.body.b);
        self.program
            .dense_buffers()
            .for_each(|buffer| body.buffers[buffer].at(start + LOOK_AHEAD).prefetch());
        b.fold([b.index(0), b.index(LINE)], body.lanes.into(), initial, |offset, carried| {
            let span = Span::whole(start + offset, body.lanes);
            visit(span, self.element(span, None), carried)
        })
    }

    /// Visits the elements from `begin` to the end of the kernel's range. A program that reads
    /// by rows has no long runs, so it begins where the range does.
    fn elements(&self, begin: Val<'b>, initial: &[Val<'b>], visit: impl Visit<'b>) -> Vec<Val<'b>> {
        let body = self.body;
        let Some(width) = self.program.row_length.map(|word| body.words[word]) else {
            let range = [begin, body.range[1]];
            return body.sweep_with(body.lanes, range, initial, |span, carried| {
                visit(span, self.element(span, None), carried)
            });
        };
        body.rows_with(width, initial, |row, columns, carried| {
            body.sweep_with(body.lanes, columns, carried, |columns, carried| {
                let span = columns.shifted(row * width);
                visit(span, self.element(span, Some((row, columns))), carried)
            })
        })
    }

    fn element(&self, span: Span<'b>, cell: Option<(Val<'b>, Span<'b>)>) -> Val<'b> {
        let body = self.body;
        let load = |buffer: Val<'b>, access| match (access, cell) {
            (Access::Either(count), _) => body.load_or_repeat(buffer, body.words[count], span),
            (Access::ByRow, Some((row, _))) => buffer.at(row).read(Ty::I32).splat(span.lanes),
            (Access::ByColumn, Some((_, columns))) => columns.load(buffer),
            _ => span.load(buffer),
        };
        let mut values: Vec<Val> = Vec::new();
        for (instruction, &invariant) in self.program.instructions.iter().zip(&self.invariants) {
            values.push(invariant.map(|scalar| scalar.splat(span.lanes)).unwrap_or_else(|| {
                match *instruction {
                    Instruction::Apply(kind, ref operands) => elementwise::apply(
                        body,
                        kind,
                        &Vec::from_iter(operands.iter().map(|&at| values[at])),
                    ),
                    Instruction::Load { buffer, access } => load(body.buffers[buffer], access),
                    Instruction::Word(_) => unreachable!("a word is invariant"),
                }
            }));
        }
        values[values.len() - 1]
    }
}

/// Takes a span with its elements, and gives the next of the values that the loop carries.
trait Visit<'b>: Fn(Span<'b>, Val<'b>, &[Val<'b>]) -> Vec<Val<'b>> {}

impl<'b, F: Fn(Span<'b>, Val<'b>, &[Val<'b>]) -> Vec<Val<'b>>> Visit<'b> for F {}

/// Adds this range's part to the shared total. Whichever thread finishes last stores the result,
/// and the order cannot matter, since sums and maxima of integers commute exactly.
fn merge<'b>(body: &Body<'b>, reducer: &Reducer, lanes: Val<'b>, count: Val<'b>) {
    let (total, part) = (body.argument(header::TOTAL), reducer.total(lanes).to_int(64));
    if body.is_freestanding {
        return body.store_one(body.b.index(0), reducer.finish(part, count));
    }
    // The total starts as zero, which flipping the sign bit makes the least of all keys.
    let bias = if reducer.is_sum() { 0 } else { i64::MIN };
    if reducer.is_sum() {
        total.fetch_add(part)
    } else {
        total.fetch_unsigned_max(part ^ bias)
    };
    let items = body.range[1] - body.range[0];
    body.b.when((body.argument(header::DONE).fetch_add(items) + items).eq(count), || {
        body.store_one(body.b.index(0), reducer.finish(total.read(Ty::I64) ^ bias, count));
    });
}

/// Refuses the first element of its one buffer that lies outside the bounds in its two words.
pub fn check<'b>(body: &Body<'b>) {
    let (b, [buffer], [low, high]) =
        (body.b, body.buffer_list(), body.word_list().map(|word| word.to_int(32)));
    let is_outside = |element: Val<'b>| element.lt(low) | element.gt(high);
    let none = b.constant(Ty::I32.with_lanes(body.lanes), 0);
    let faults = body.sweep_with(body.lanes, body.range, &[none], |span, faults| {
        vec![faults[0] | span.or_else(is_outside(span.load(buffer)).to_int(32), 0)]
    });
    b.when(faults[0].ne(0).any(), || {
        let first = b.accumulate(body.range, body.range[1], |index, first| {
            is_outside(buffer.at(index).read(Ty::I32)).select(index.min(first), first)
        });
        body.refuse(Service::RefuseElement, first, buffer.at(first).read(Ty::I32));
    });
}
