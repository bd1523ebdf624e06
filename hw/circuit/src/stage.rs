//! Nests with their loops at fixed levels. The parallel style unrolls them, and the folded style
//! steps through them.

use mnc_graph::ValueId;
use mnc_netlist::{Bounds, Netlist};
use mnc_primitives::{Body, Builder, Reducer};

use crate::scalar::{self, Finish};

/// A position in [`Stages::tensors`].
pub type TensorId = usize;

/// A nest has this many outer loops, which give one result each, around as many inner ones.
pub const HALF: usize = 6;
pub const LEVELS: usize = 2 * HALF;
/// How deep repeats may nest.
pub const DEPTHS: usize = 4;

pub struct Stages {
    pub tensors: Vec<Tensor>,
    pub stages: Vec<Stage>,
    /// The rounds of each repeat.
    pub repeats: Vec<u64>,
    pub inputs: Vec<TensorId>,
    pub outputs: Vec<TensorId>,
}

#[derive(Clone)]
pub struct Tensor {
    pub name: String,
    pub length: usize,
    pub bounds: Bounds,
    pub constant: Option<Vec<i64>>,
}

impl Tensor {
    /// The value of every element, if there is only one. Such a tensor needs no wire or memory.
    pub fn uniform(&self) -> Option<i64> {
        self.bounds.constant()?.try_into().ok()
    }

    pub fn is_known(&self) -> bool {
        self.constant.is_some() || self.uniform().is_some()
    }

    pub fn known(&self, index: usize) -> Option<i64> {
        self.uniform().or_else(|| Some(self.constant.as_ref()?[index]))
    }
}

/// The length of each loop, the outermost first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Loops(pub [usize; LEVELS]);

/// A base plus a multiple of each loop's counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Affine {
    pub base: i64,
    pub strides: [i64; LEVELS],
    /// For each repeat around it, what a round adds and the last round.
    pub rounds: [[i64; 2]; DEPTHS],
}

/// Puts the items at the inner end of each half.
fn aligned(outer: &[i64], inner: &[i64], rest: i64) -> [i64; LEVELS] {
    let mut levels = [rest; LEVELS];
    levels[HALF - outer.len()..HALF].copy_from_slice(outer);
    levels[LEVELS - inner.len()..].copy_from_slice(inner);
    levels
}

impl Loops {
    pub fn new(outer: &[i64], inner: &[i64]) -> Self {
        Loops(aligned(outer, inner, 1).map(|length| length as usize))
    }

    pub fn results(self) -> usize {
        self.0[..HALF].iter().product()
    }

    /// How many terms go into each result.
    pub fn terms(self) -> usize {
        self.0[HALF..].iter().product()
    }

    pub fn steps(self) -> u64 {
        (self.results() as u64).saturating_mul(self.terms() as u64)
    }

    pub fn outer(self) -> Self {
        Loops(std::array::from_fn(|level| if level < HALF { self.0[level] } else { 1 }))
    }

    /// The counters at a term of a result.
    pub fn counters(self, result: usize, term: usize) -> [usize; LEVELS] {
        let (mut counters, mut step) = ([0; LEVELS], result * self.terms() + term);
        for (counter, length) in counters.iter_mut().zip(self.0).rev() {
            (*counter, step) = (step % length, step / length);
        }
        counters
    }
}

impl Affine {
    pub fn new(base: i64, outer: &[i64], inner: &[i64]) -> Self {
        Affine { base, strides: aligned(outer, inner, 0), rounds: [[0; 2]; DEPTHS] }
    }

    #[must_use]
    pub fn plus(self, offset: i64) -> Self {
        Affine { base: self.base + offset, ..self }
    }

    pub fn at(&self, counters: [usize; LEVELS]) -> i64 {
        let moves = self.strides.iter().zip(counters).map(|(stride, at)| stride * at as i64);
        self.base + moves.sum::<i64>()
    }

    pub fn bounds(&self, loops: Loops) -> Bounds {
        let reach =
            |(&stride, length): (&i64, usize)| Bounds::point(stride) * Bounds::new(0, length - 1);
        let rounds = self.rounds.map(|[stride, last]| Bounds::point(stride) * Bounds::new(0, last));
        self.strides
            .iter()
            .zip(loops.0)
            .map(reach)
            .chain(rounds)
            .fold(Bounds::point(self.base), |a, b| a + b)
    }

    /// The change when the loop at `level` counts up and those within it start again.
    pub fn jump(&self, loops: Loops, level: usize) -> Option<i64> {
        let undone = (level + 1..LEVELS).map(|at| self.strides[at] * (loops.0[at] as i64 - 1));
        (loops.0[level] > 1).then(|| self.strides[level] - undone.sum::<i64>())
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Operand {
    Element(TensorId, Affine),
    /// The position itself.
    Index(Affine),
    Number(i64),
    /// The element whose position is the first operand.
    Indirect(TensorId),
}

#[derive(Clone)]
pub struct Stage {
    pub work: Work,
    pub result: TensorId,
    pub finish: Finish,
    /// The op that it is part of.
    pub site: ValueId,
    pub may_refuse: bool,
    /// Positions in [`Stages::repeats`], the outermost first.
    pub within: Vec<usize>,
}

#[derive(Clone)]
#[expect(clippy::large_enum_variant, reason = "a circuit has few stages")]
pub enum Work {
    Map(Map),
    Product(Product),
}

#[derive(Clone)]
pub struct Map {
    pub loops: Loops,
    pub term: Body,
    pub operands: Vec<Operand>,
    /// Joins the terms of the inner loops, and gives the result from their total.
    pub reducer: Option<(Reducer, Body)>,
    /// Where each result goes.
    pub place: Affine,
}

/// Each row of one operand times a matrix. The outer loops are the rows, and leave one
/// more level free; the inner ones are the depth.
#[derive(Clone, Copy)]
pub struct Product {
    pub loops: Loops,
    pub streamed: TensorId,
    pub access: Affine,
    /// For each side of an image, a coordinate and the length outside which `streamed` is zero.
    pub window: [Option<(Affine, i64)>; 2],
    pub held: TensorId,
    pub columns: usize,
    /// Whether `held` is stored a column at a time, as is the result then.
    pub is_by_column: bool,
    pub is_matmul: bool,
}

impl Map {
    /// Whether each term gives a result, from the terms so far.
    pub fn is_running(&self) -> bool {
        self.place.strides[HALF..] != [0; HALF]
    }

    pub fn copy(tensor: TensorId, length: usize) -> Map {
        let (loops, place) = (Loops::new(&[length as i64], &[]), Affine::new(0, &[1], &[]));
        let (term, _) = Builder::build(|b| b.read(0));
        Map { loops, term, operands: vec![Operand::Element(tensor, place)], reducer: None, place }
    }
}

impl Product {
    /// The same `matmul`, with its left operand held.
    pub fn swapped(&self) -> Option<Self> {
        let (columns, depth) = (self.columns as i64, self.loops.terms() as i64);
        self.is_matmul.then(|| Product {
            loops: Loops::new(&[columns], &[depth]),
            streamed: self.held,
            access: Affine::new(0, &[1], &[columns]),
            held: self.streamed,
            columns: self.loops.results(),
            is_by_column: true,
            is_matmul: false,
            ..*self
        })
    }

    pub fn held_index(&self, term: usize, column: usize) -> usize {
        let depth = self.loops.terms();
        if self.is_by_column { column * depth + term } else { term * self.columns + column }
    }

    /// How far apart the result's rows lie, and its columns.
    pub fn result_strides(&self) -> [usize; 2] {
        if self.is_by_column { [1, self.loops.results()] } else { [self.columns, 1] }
    }

    pub fn multiplications(&self) -> u64 {
        self.loops.steps().saturating_mul(self.columns as u64)
    }
}

impl Stage {
    pub fn reads(&self) -> Vec<TensorId> {
        match &self.work {
            Work::Map(map) => map.operands.iter().filter_map(Operand::tensor).collect(),
            Work::Product(product) => vec![product.streamed, product.held],
        }
    }

    fn steps(&self) -> u64 {
        match &self.work {
            Work::Map(map) => map.loops.steps(),
            Work::Product(product) => product.multiplications(),
        }
    }
}

impl Operand {
    pub fn number(&self) -> Option<i64> {
        if let Operand::Number(number) = *self { Some(number) } else { None }
    }

    pub fn tensor(&self) -> Option<TensorId> {
        if let Operand::Element(tensor, _) | Operand::Indirect(tensor) = *self {
            Some(tensor)
        } else {
            None
        }
    }
}

/// What one step of a nest would be, built for any operands.
pub struct Probe {
    /// Of a result, before it is finished.
    pub exact: Bounds,
    /// Of the total of its terms.
    pub total: Bounds,
    /// Roughly, in lookup tables.
    pub area: u64,
}

impl Stages {
    /// How often something within these repeats runs.
    pub fn rounds(&self, within: &[usize]) -> u64 {
        within.iter().map(|&repeat| self.repeats[repeat]).fold(1, u64::saturating_mul)
    }

    /// Those of all its rounds.
    pub fn steps(&self, stage: &Stage) -> u64 {
        stage.steps().saturating_mul(self.rounds(&stage.within))
    }

    pub fn bounds_of(&self, operand: &Operand, loops: Loops) -> Bounds {
        match operand {
            Operand::Element(tensor, _) | Operand::Indirect(tensor) => {
                self.tensors[*tensor].bounds.clone()
            }
            Operand::Index(index) => index.bounds(loops),
            Operand::Number(number) => Bounds::point(*number),
        }
    }

    /// Of the streamed elements of a product, with the zeros around an image.
    pub fn streamed_bounds(&self, product: &Product) -> Bounds {
        let zero = product.window.iter().flatten().map(|_| Bounds::point(0));
        Bounds::covering(zero.chain([self.tensors[product.streamed].bounds.clone()]))
    }

    pub fn probe(&self, work: &Work) -> Probe {
        let net = Netlist::default();
        match work {
            Work::Map(map @ Map { loops, term, operands, reducer, .. }) => {
                let unknown = |operand| net.unknown(&self.bounds_of(operand, *loops));
                let term = scalar::apply(term, &Vec::from_iter(operands.iter().map(unknown)));
                let is_sum = matches!(reducer, Some((Reducer::Sum, _)));
                let terms = if is_sum { loops.terms() } else { 1 };
                let total =
                    term.bounds() * Bounds::new(if map.is_running() { 1 } else { terms }, terms);
                let result =
                    reducer.as_ref().map(|(_, after)| scalar::apply(after, &[net.unknown(&total)]));
                // Even a plain copy takes a register for each bit.
                let after = result.map_or(0, |result| net.area(&[result])) / loops.terms() as u64;
                let choices = operands.iter().map(|it| {
                    if let Operand::Indirect(table) = *it {
                        self.tensors[table].length as u64
                    } else {
                        0
                    }
                });
                let area = net.area(&[term])
                    + after
                    + u64::from(total.bits()) * (1 + choices.sum::<u64>() / 3);
                Probe { exact: result.unwrap_or(term).bounds(), total, area }
            }
            Work::Product(product) => {
                let (streamed, held) = (self.streamed_bounds(product), &self.tensors[product.held]);
                let widths = [streamed.bits(), held.bounds.bits()].map(u64::from);
                // Shared shifts and adds take about a quarter of what a multiplier does.
                let is_constant = held.is_known() || self.tensors[product.streamed].is_known();
                let area = widths[0] * widths[1] / if is_constant { 4 } else { 1 } + widths[0];
                let exact = streamed * held.bounds.clone() * Bounds::point(product.loops.terms());
                Probe { total: exact.clone(), exact, area }
            }
        }
    }
}
