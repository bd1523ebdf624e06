//! The loops of any nest. The lanes run along the last outer loop, or along the terms where those
//! lie side by side.

use mnc_primitives::Reducer;

use super::header;
use super::loops::{Input, Loops, Walk, Word};
use super::scalar::{evaluate, resized};
use super::scope::{Scope, Span};
use crate::native::emit::{Ty, Val};

/// The elements in a cache line.
const LINE: i64 = 16;
/// How far ahead of a long run its lines are asked for, in elements.
const LOOK_AHEAD: i64 = 384;

pub fn emit<'b>(scope: &Scope<'b>, loops: &Loops) {
    let mut nest = Nest { scope, loops, invariants: Vec::new() };
    // These are loaded ahead, because LLVM cannot tell that the stores leave them alone.
    let lengths = loops.lengths.iter().skip(1).map(|&length| nest.word(length));
    let has_steps = lengths.fold(scope.range[1] - scope.range[0], Val::min).gt(0);
    let invariant = |input: &Input| {
        let is_still = input.at.1.iter().all(|&stride| stride == Word::Zero);
        (input.is_plain() && is_still).then(|| {
            let ty = Ty::int(input.buffer.map_or(32, |buffer| scope.bits[buffer]));
            let load = || nest.input(input, &nest.point(&[], None), 0, None);
            scope.b.either(has_steps, load, || scope.b.constant(ty, 0))
        })
    };
    nest.invariants = loops.inputs.iter().map(invariant).collect();
    match (loops.body.reduction(), loops.count.map(|count| nest.word(count))) {
        (None, count) => nest.map(count),
        (Some(reduction), Some(count)) => nest.reduce_all(reduction, count),
        (Some(reduction), None) => nest.reduce_each(reduction),
    }
}

struct Nest<'a, 'b> {
    scope: &'a Scope<'b>,
    loops: &'a Loops,
    invariants: Vec<Option<Val<'b>>>,
}

/// The steps that are in the lanes at one time.
#[derive(Clone)]
struct Point<'b> {
    /// Those of the first lane, as far as their loops have begun.
    counters: Vec<Val<'b>>,
    /// The loop that the lanes run along.
    level: usize,
    span: Span<'b>,
    /// Whether that loop's strides were found to be 1, where they are not known.
    is_contiguous: bool,
    /// For the spreads.
    row: Val<'b>,
}

/// The position of the `Reduce` in the body, and its kind.
type Reduction = (usize, Reducer);

/// Takes a point, and gives the next of the values that the loop carries.
type Visit<'v, 'b> = &'v dyn Fn(&Point<'b>, &[Val<'b>]) -> Vec<Val<'b>>;

impl<'b> Point<'b> {
    /// Begins the next loop, with the lanes along it.
    fn along(&self, span: Span<'b>) -> Self {
        Point { level: self.counters.len(), span, ..self.within(span.start) }
    }

    fn within(&self, counter: Val<'b>) -> Self {
        Point { counters: [&self.counters[..], &[counter]].concat(), ..self.clone() }
    }
}

impl<'b> Nest<'_, 'b> {
    /// The same nest, with the elements that stay the same along this row loaded ahead.
    fn in_row(&self, row: &Point<'b>) -> Self {
        let invariant = |(input, &known): (&Input, &Option<Val<'b>>)| {
            let is_still = input.is_plain() && matches!(input.at.1[..], [_, .., Word::Zero]);
            known.or_else(|| is_still.then(|| self.input(input, row, 0, None)))
        };
        let invariants = self.loops.inputs.iter().zip(&self.invariants).map(invariant).collect();
        Nest { invariants, ..*self }
    }

    fn map(&self, count: Option<Val<'b>>) {
        let (scope, b) = (self.scope, self.scope.b);
        self.rows(self.loops.outer, &[], |row, [mut begin, end], _| {
            let nest = self.in_row(row);
            if let Some(count) = count.filter(|_| scope.lanes >= 8) {
                // Writing past the caches saves reading each line of the result first.
                let is_long = (end - begin).ge(64 * LINE) & (begin & (LINE - 1)).eq(0);
                let streamed = || {
                    let lines_end = begin + ((end - begin) & -LINE);
                    b.each([begin, lines_end], LINE, |line| {
                        self.line(row, line, &[], &|point, _| {
                            scope.buffers[0].at(point.span.start).stream(nest.result(point, None));
                            Vec::new()
                        });
                    });
                    b.fence();
                    lines_end
                };
                begin = b.either(
                    count.ge(self.loops.least_uncached_count()) & is_long,
                    streamed,
                    || begin,
                );
            }
            scope.sweep(scope.lanes, [begin, end], |span| nest.store(&row.along(span), None));
            Vec::new()
        });
    }

    /// The threads share the terms of one result.
    fn reduce_all(&self, reduction: Reduction, count: Val<'b>) {
        /// A core keeps more requests to memory in flight when it reads at several places.
        const RUNS: i64 = 4;
        let (scope, b) = (self.scope, self.scope.b);
        let add: Visit = &|point, gathered| vec![self.add(reduction, point, gathered[0])];
        let initial = [self.neutral(reduction).splat(scope.lanes)];
        let gathered =
            self.rows(self.loops.lengths.len(), &initial, |row, [mut begin, end], gathered| {
                let mut gathered = gathered.to_vec();
                if scope.lanes > 1 && self.loops.is_bound_by_memory() {
                    let run = ((end - begin) / RUNS) & -LINE;
                    gathered = b.fold([begin, begin + run], LINE, &gathered, |line, gathered| {
                        b.fold([b.index(0), b.index(RUNS)], 1, gathered, |which, gathered| {
                            self.line(row, line + which * run, gathered, add)
                        })
                    });
                    begin = begin + run * RUNS;
                }
                scope.sweep_with(scope.lanes, [begin, end], &gathered, |span, so_far| {
                    add(&row.along(span), so_far)
                })
            });
        // Whichever thread finishes last stores the result. The order cannot matter, since sums and
        // extremes of integers commute exactly.
        let (total, part) =
            (scope.argument(header::TOTAL), gathered[0].reduce(reduction.1).to_int(64));
        // The total starts as zero, which this makes the worst of all keys.
        let bias = match reduction.1 {
            Reducer::Sum => 0,
            Reducer::Max => i64::MIN,
            Reducer::Min => i64::MAX,
        };
        if bias == 0 {
            total.fetch_add(part)
        } else {
            total.fetch_unsigned_max(part ^ bias)
        };
        let items = scope.range[1] - scope.range[0];
        b.when((scope.argument(header::DONE).fetch_add(items) + items).eq(count), || {
            self.store(&self.point(&[], None), Some(total.read(Ty::I64) ^ bias));
        });
    }

    fn reduce_each(&self, reduction: Reduction) {
        let (scope, b, Loops { lengths, outer, .. }) = (self.scope, self.scope.b, self.loops);
        let strides = |level: usize| {
            self.loops
                .inputs
                .iter()
                .filter(|input| input.buffer.is_some())
                .map(move |it| self.word(it.at.1[level]))
        };
        let is_close = |stride: Val| matches!(stride.known, Some(0 | 1));
        let along = || {
            b.each(scope.range, 1, |item| {
                let result = self.point(&self.counters(item, *outer), None);
                let terms = Point { is_contiguous: true, ..result.clone() };
                let total =
                    self.terms(reduction, &terms, self.neutral(reduction).splat(scope.lanes), true);
                self.store(&result, Some(total.reduce(reduction.1)));
            })
        };
        let across = || {
            // They take a whole cache line from each row that they pass.
            let is_wide = self
                .word(lengths[outer - 1])
                .known
                .is_none_or(|it| *outer == 1 || it > scope.lanes.into());
            let lanes =
                scope.registers(if is_wide && strides(outer - 1).all(is_close) { 2 } else { 1 });
            self.rows(*outer, &[], |row, columns, _| {
                scope.sweep(lanes, columns, |span| {
                    let (point, initial) = (row.along(span), self.neutral(reduction).splat(lanes));
                    let total = self.terms(reduction, &point, initial, false);
                    if !self.loops.is_running() {
                        self.store(&point, Some(total));
                    }
                });
                Vec::new()
            });
        };
        let last = lengths.len() - 1;
        let is_window = last > *outer && self.word(lengths[last]).known.is_some_and(|it| it <= 8);
        let never = b.constant(Ty::int(1), 0);
        let tests = strides(last).filter(|&stride| !is_close(stride));
        let tests = tests.map(|stride| if stride.known.is_some() { never } else { stride.eq(1) });
        match tests
            .reduce(|all, next| if all.known.or(next.known).is_some() { never } else { all & next })
        {
            _ if scope.lanes == 1 || is_window || self.loops.is_running() => across(),
            Some(is_contiguous) => b.branch(is_contiguous, along, across),
            None => along(),
        }
    }

    /// Gathers the terms of the inner loops that have yet to begin.
    fn terms(
        &self,
        reduction: Reduction,
        point: &Point<'b>,
        gathered: Val<'b>,
        is_along: bool,
    ) -> Val<'b> {
        let (b, level, lengths) = (self.scope.b, point.counters.len(), &self.loops.lengths);
        let Some(&length) = lengths.get(level) else {
            let total = self.add(reduction, point, gathered);
            if self.loops.is_running() {
                self.store(point, Some(total));
            }
            return total;
        };
        let range = [b.index(0), self.word(length)];
        if is_along && level + 1 == lengths.len() {
            let add =
                |span, so_far: &[Val<'b>]| vec![self.add(reduction, &point.along(span), so_far[0])];
            return self.scope.sweep_with(self.scope.lanes, range, &[gathered], add)[0];
        }
        b.accumulate(range, gathered, |at, so_far| {
            self.terms(reduction, &point.within(at), so_far, is_along)
        })
    }

    fn neutral(&self, (total, reducer): Reduction) -> Val<'b> {
        let bits = self.loops.widths[total].working;
        let constant = |value| self.scope.b.constant(Ty::int(bits), value);
        match reducer {
            Reducer::Sum => constant(0),
            Reducer::Max => constant(1) << i64::from(bits - 1),
            Reducer::Min => constant(-1).unsigned_shr(1),
        }
    }

    fn add(&self, reduction: Reduction, point: &Point<'b>, gathered: Val<'b>) -> Val<'b> {
        let mut values = Vec::new();
        self.evaluate(0..reduction.0, &mut values, point);
        let term = resized(values[self.loops.body.0[reduction.0].inputs[0]], gathered.ty.bits());
        gathered.combine(reduction.1, point.span.or_else(term, self.neutral(reduction)))
    }

    /// What is stored at a point, given its total if the body reduces.
    fn result(&self, point: &Point<'b>, total: Option<Val<'b>>) -> Val<'b> {
        let reduced = total.zip(self.loops.body.reduction());
        let mut values = reduced.map_or(Vec::new(), |(total, (at, _))| {
            vec![total.to_int(self.loops.widths[at].bits); at + 1]
        });
        self.evaluate(values.len()..self.loops.body.0.len(), &mut values, point);
        resized(values[values.len() - 1], self.scope.bits[0]).splat(point.span.lanes)
    }

    fn store(&self, point: &Point<'b>, total: Option<Val<'b>>) {
        let result = self.result(point, total);
        let place = self.position(&self.loops.place, point);
        self.scope.buffers[0]
            .offset(result.ty.with_lanes(1), place)
            .store(result, point.span.mask());
    }

    fn evaluate(
        &self,
        nodes: std::ops::Range<usize>,
        values: &mut Vec<Val<'b>>,
        point: &Point<'b>,
    ) {
        let Loops { body, widths, inputs, place, .. } = self.loops;
        let start = if body.may_trap() { self.position(place, point) } else { point.span.start };
        evaluate(
            self.scope,
            (body, widths),
            nodes,
            values,
            Span { start, ..point.span },
            |at, bits, offset| {
                self.invariants[at]
                    .unwrap_or_else(|| self.input(&inputs[at], point, bits, offset))
                    .to_int(bits)
            },
        );
    }

    /// An element in its stored width, or a position in `bits`. It has one lane if all are equal.
    fn input(
        &self,
        input: &Input,
        point: &Point<'b>,
        bits: u32,
        offset: Option<Val<'b>>,
    ) -> Val<'b> {
        let (scope, b, span) = (self.scope, self.scope.b, point.span);
        let Some(buffer) = input.buffer else { return self.positions(&input.at, point, bits) };
        let (ty, start) = (Ty::int(scope.bits[buffer]), scope.buffers[buffer]);
        let sides = input
            .within
            .iter()
            .map(|(at, length)| self.positions(at, point, 64).unsigned_lt(self.word(*length)));
        let mask = sides
            .map(|is_inside| is_inside.splat(span.lanes))
            .chain(span.mask())
            .reduce(|all, next| all & next);
        let load = |start: Val<'b>| {
            let (first, stride) =
                (start.offset(ty, self.position(&input.at, point)), self.stride(&input.at, point));
            let stride =
                if point.is_contiguous && stride.known.is_none() { b.index(1) } else { stride };
            match stride.known {
                Some(0) if input.within.is_empty() => first.read(ty),
                _ => scope.load_spaced(first, stride, ty.with_lanes(span.lanes), mask),
            }
        };
        match offset {
            Some(offset) if offset.ty.lanes == 1 => return load(start.offset(ty, offset)),
            Some(offsets) => {
                let addresses = start.offset(ty, offsets + self.positions(&input.at, point, 64));
                return addresses.load(ty.with_lanes(span.lanes), mask);
            }
            None => {}
        }
        let Some(shift) = input.shift else { return load(start) };
        let row = start.offset(ty, point.row * scope.words[shift]);
        b.either(
            scope.words[shift + 1].eq(0),
            || row.read(ty).splat(span.lanes),
            || load(row).splat(span.lanes),
        )
    }

    fn positions(&self, walk: &Walk, point: &Point<'b>, bits: u32) -> Val<'b> {
        let (first, stride) = (self.position(walk, point).to_int(bits), self.stride(walk, point));
        let lanes =
            || self.scope.b.iota(point.span.lanes).to_int(bits) * stride.to_int(bits) + first;
        if stride.known == Some(0) { first } else { lanes() }
    }

    /// That of the first lane.
    fn position(&self, Walk(base, strides): &Walk, point: &Point<'b>) -> Val<'b> {
        let moves =
            point.counters.iter().zip(strides).filter_map(|(&counter, &stride)| match stride {
                Word::Zero => None,
                Word::One => Some(counter),
                Word::At(_) => Some(counter * self.word(stride)),
            });
        let base = (*base != Word::Zero).then(|| self.word(*base));
        base.into_iter()
            .chain(moves)
            .reduce(|sum, next| sum + next)
            .unwrap_or(self.word(Word::Zero))
    }

    /// From one lane to the next.
    fn stride(&self, walk: &Walk, point: &Point<'b>) -> Val<'b> {
        self.word(if point.span.lanes == 1 { Word::Zero } else { walk.1[point.level] })
    }

    fn word(&self, word: Word) -> Val<'b> {
        match word {
            Word::Zero => self.scope.b.index(0),
            Word::One => self.scope.b.index(1),
            Word::At(position) => self.scope.words[position],
        }
    }

    fn point(&self, counters: &[Val<'b>], row: Option<Val<'b>>) -> Point<'b> {
        let zero = self.word(Word::Zero);
        let (span, row) = (Span::whole(zero, 1), row.unwrap_or(zero));
        Point { counters: counters.into(), level: 0, span, is_contiguous: false, row }
    }

    /// The counters of that many outermost loops, at one of their steps.
    fn counters(&self, mut step: Val<'b>, levels: usize) -> Vec<Val<'b>> {
        let mut counters = vec![step; levels];
        for (level, &length) in self.loops.lengths[..levels].iter().enumerate().skip(1).rev() {
            let outside = step.unsigned_div(self.word(length));
            (counters[level], counters[0], step) =
                (step - outside * self.word(length), outside, outside);
        }
        counters
    }

    /// Takes the items as the steps of that many loops, and visits each run of the last one.
    fn rows(
        &self,
        levels: usize,
        initial: &[Val<'b>],
        visit: impl FnOnce(&Point<'b>, [Val<'b>; 2], &[Val<'b>]) -> Vec<Val<'b>>,
    ) -> Vec<Val<'b>> {
        let scope = self.scope;
        if self.loops.has_rows {
            let width = scope.words[0];
            scope.rows_with(width, initial, |row, columns, carried| {
                visit(
                    &self.point(&[], Some(row)),
                    columns.map(|column| row * width + column),
                    carried,
                )
            })
        } else if levels == 1 {
            visit(&self.point(&[], None), scope.range, initial)
        } else {
            scope.rows_with(
                self.word(self.loops.lengths[levels - 1]),
                initial,
                |row, columns, carried| {
                    visit(&self.point(&self.counters(row, levels - 1), None), columns, carried)
                },
            )
        }
    }

    /// Visits the elements of one cache line of a long run.
    fn line(
        &self,
        row: &Point<'b>,
        start: Val<'b>,
        initial: &[Val<'b>],
        visit: Visit<'_, 'b>,
    ) -> Vec<Val<'b>> {
        let (scope, b) = (self.scope, self.scope.b);
        for input in self.loops.dense_inputs() {
            let ahead = self.position(&input.at, &row.within(start + LOOK_AHEAD));
            input
                .buffer
                .inspect(|&it| scope.buffers[it].offset(Ty::int(scope.bits[it]), ahead).prefetch());
        }
        b.fold([b.index(0), b.index(LINE)], scope.lanes.into(), initial, |offset, carried| {
            visit(&row.along(Span::whole(start + offset, scope.lanes)), carried)
        })
    }
}
