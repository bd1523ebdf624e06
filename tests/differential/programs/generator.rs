//! Grows a program op by op, with operands made to fit, and keeps each statement that has a value.

use std::collections::BTreeSet;

use fastrand::Rng;
use mnc_graph::Tensor;
use mnc_language::Script;
use mnc_ops::{Family, Key, Op, OpKind, shape};
use mnc_packed::Width;

use super::sample::{Form, Name, Sample, Statement, Stop, Term, Values};
use crate::values::{Draw, packed_weights, pick};

/// The language allows 16, and the shrinker needs some to spare.
const MOST_INPUTS: usize = 12;
const MOST_RETURNS: usize = 16;
const MOST_NESTING: u32 = 3;
const ATTEMPTS: usize = 24;

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub lengths: &'static [i64],
    pub passes: &'static [u32],
    pub most_statements: usize,
    pub has_empty_tensors: bool,
}

impl Sizes {
    /// Around the widths of vectors, so that whole and partial ones both occur.
    pub const RAGGED: Sizes = Sizes {
        lengths: &[1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 40],
        passes: &[1, 2, 3, 5, 12, 60],
        most_statements: 10,
        has_empty_tensors: true,
    };
    /// Enough work for the tuned products, and for more than one thread.
    pub const LARGE: Sizes = Sizes {
        lengths: &[1, 3, 67, 96, 131, 257, 520, 601],
        passes: &[2, 3],
        most_statements: 4,
        has_empty_tensors: false,
    };
}

#[derive(Clone, Copy)]
pub struct Palette {
    pub sizes: Sizes,
    /// The ops that may be applied to an input.
    pub has: fn(OpKind) -> bool,
}

impl Palette {
    /// Only a `calc::ml::` definition has `pca_part`, and `services` covers it.
    pub const ANY: Palette = Palette { sizes: Sizes::RAGGED, has: |kind| kind != OpKind::PcaPart };

    pub fn kinds(&self) -> Vec<OpKind> {
        OpKind::ALL.iter().copied().filter(|&kind| (self.has)(kind)).collect()
    }
}

struct Generator<'r> {
    rng: &'r mut Rng,
    palette: Palette,
    /// Few enough that values often fit each other.
    lengths: [i64; 3],
    /// In half the programs, a few ops that fuse make up nearly all, so that they meet in every order.
    favourites: Vec<OpKind>,
    sample: Sample,
    values: Values,
    nesting: u32,
}

/// With `wanted`, the first statement applies that op.
pub fn generate(rng: &mut Rng, palette: Palette, wanted: Option<OpKind>) -> Sample {
    loop {
        let sample = Generator::new(rng, palette).grow(wanted);
        let script = Script::check("p.mnd", &sample.source());
        if !script.has_errors() && !sample.returns.is_empty() {
            return sample;
        }
        // The frontend may refuse early what a run would, and only it knows the scale check.
        let (report, values) = (script.render(false), sample.values().unwrap());
        let is_valid = sample.returns.iter().all(|name| values.contains_key(name));
        let is_wrong = is_valid && !sample.returns.is_empty() && !report.contains("E025");
        assert!(!is_wrong, "{report}{}", sample.source());
    }
}

fn apply(op: impl Into<Op>, operands: impl Into<Vec<Term>>) -> Term {
    Term::Apply(op.into(), operands.into())
}

fn number(value: i64) -> Term {
    Term::Literal(Tensor::scalar(value as i32))
}

fn clipped(term: Term, low: i64, high: i64) -> Term {
    apply(Op::from(OpKind::Clip).with(Key::Lo, low).with(Key::Hi, high), [term])
}

impl<'r> Generator<'r> {
    fn new(rng: &'r mut Rng, palette: Palette) -> Self {
        let mut lengths = [(); 3].map(|()| pick(rng, palette.sizes.lengths));
        if palette.sizes.has_empty_tensors && rng.u8(..16) == 0 {
            lengths[2] = 0;
        }
        let places = pick(rng, &[0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
        let bounds = pick(rng, &[[-900, 1000], [-900, 1000], [-128, 127], [3, 70_000], [5, -5]]);
        let (inputs, statements, returns, values) = Default::default();
        let sample = Sample { places, bounds, inputs, statements, returns };
        let kinds = palette.kinds();
        let of = |family| Vec::from_iter(kinds.iter().copied().filter(|it| it.family() == family));
        let (products, shifts) = (
            [OpKind::Matmul, OpKind::Matmul, OpKind::Conv2d],
            [OpKind::Reshape, OpKind::Reshape, OpKind::ScalarMul, OpKind::Transpose],
        );
        let groups =
            [&products, &shifts[..], &of(Family::Elementwise), &of(Family::Reduction), &kinds];
        let mut favourites = Vec::from(groups.map(|group| pick(rng, group)));
        favourites.retain(|kind| kinds.contains(kind));
        favourites.truncate(if rng.bool() { groups.len() } else { 0 });
        Generator { rng, palette, lengths, favourites, sample, values, nesting: 0 }
    }

    fn grow(mut self, wanted: Option<OpKind>) -> Sample {
        for position in 0..self.rng.usize(1..=self.palette.sizes.most_statements) {
            let kind = wanted.filter(|_| position == 0).unwrap_or_else(|| self.kind());
            (0..ATTEMPTS).any(|_| self.attempt(kind, false));
        }
        if self.one_in(8) {
            let kind = pick(self.rng, &self.palette.kinds());
            self.attempt(kind, true);
        }
        let (mut sample, rng) = (self.sample, self.rng);
        let read = BTreeSet::from_iter(sample.statements.iter().flat_map(Statement::reads));
        let is_returned = |name: &Name| !read.contains(name) || rng.u8(..10) == 0;
        sample.returns = self.values.into_keys().filter(is_returned).collect();
        sample.returns.drain(..sample.returns.len().saturating_sub(MOST_RETURNS));
        sample.pruned()
    }

    fn one_in(&mut self, odds: u8) -> bool {
        self.rng.u8(..odds) == 0
    }

    fn length(&mut self) -> i64 {
        pick(self.rng, &self.lengths)
    }

    /// Half are elementwise or products, since fusion is about those.
    fn kind(&mut self) -> OpKind {
        if let Some(&kind) = self.rng.choice(&self.favourites) {
            return kind;
        }
        let mut kinds = self.palette.kinds();
        match self.rng.u8(..8) {
            0 => return OpKind::Matmul,
            1 => return pick(self.rng, &[OpKind::Add, OpKind::Sub, OpKind::Mul, OpKind::Div]),
            2 | 3 => kinds.retain(|kind| kind.family() == Family::Elementwise),
            _ => {}
        }
        pick(self.rng, &kinds)
    }

    fn next_name(&self) -> Name {
        self.values.keys().last().map_or(0, |last| last + 1)
    }

    /// Adds a statement, or else leaves all as it was. One that `may_refuse` has to be the last.
    fn attempt(&mut self, kind: OpKind, may_refuse: bool) -> bool {
        let first = self.next_name();
        let is_added = self.application(kind).is_some_and(|mut term| {
            if let (true, Term::Apply(_, operands)) = (may_refuse, &mut term) {
                let position =
                    self.rng.usize(kind.size_operands().min(operands.len() - 1)..operands.len());
                if position >= kind.size_operands() {
                    operands[position] = self.any();
                }
            }
            let form = self.form(&term);
            self.bind(term.clone(), form, may_refuse) || self.bind(term, Form::Plain, may_refuse)
        });
        if !is_added {
            self.values.split_off(&first);
            self.sample.inputs.split_off(&first);
            self.sample.statements.retain(|statement| statement.name < first);
        }
        is_added
    }

    fn bind(&mut self, term: Term, form: Form, may_refuse: bool) -> bool {
        let statement = Statement { name: self.next_name(), term, form };
        let value = match statement.evaluate(&self.values, self.sample.places) {
            Ok(value) => value,
            Err(Stop::Refused) if may_refuse => Tensor::scalar(0),
            Err(_) => return false,
        };
        self.values.insert(statement.name, value);
        self.sample.statements.push(statement);
        true
    }

    fn form(&mut self, term: &Term) -> Form {
        match (self.rng.u8(..8), self.rng.choice(term.names())) {
            (0, _) => Form::Call,
            (1 | 2, Some(carried)) => {
                let passes = pick(self.rng, self.palette.sizes.passes);
                Form::Loop { passes, carried, is_recursive: self.rng.bool() }
            }
            _ => Form::Plain,
        }
    }

    fn application(&mut self, kind: OpKind) -> Option<Term> {
        let mut op = Op::from(kind);
        for &key in kind.keys() {
            op = self.parameter(key, &op).map_or(op, |value| op.with(key, value));
        }
        self.nesting += 1;
        let operands = self.operands(&op);
        self.nesting -= 1;
        Some(apply(op, operands?))
    }

    fn parameter(&mut self, key: Key, op: &Op) -> Option<i64> {
        let value = match key {
            Key::Axis => self.rng.i64(-1..3),
            Key::Index | Key::Sections | Key::KernelSize | Key::Stride => self.rng.i64(0..4),
            Key::Padding => self.rng.i64(-1..4),
            Key::Lo => self.element(),
            Key::Hi => self.element().max(op.get(Key::Lo)),
            Key::Stream => return None,
            Key::Bits => pick(self.rng, &[8, 16, 16, 9]),
            Key::Standardize => self.rng.i64(0..2),
            Key::Rows | Key::Cols | Key::Dim0 | Key::Dim1 | Key::Dim2 | Key::Dim3 => {
                let length = pick(self.rng, &[-1, -1, 1, self.lengths[0], self.lengths[1]]);
                return self.rng.bool().then_some(length);
            }
            _ => self.rng.i64(0..6),
        };
        (!self.one_in(4)).then_some(value)
    }

    fn operands(&mut self, op: &Op) -> Option<Vec<Term>> {
        use OpKind::*;
        let kind = op.kind;
        Some(match (kind.family(), kind) {
            (_, Diag) => vec![self.of_rank(1)?.0],
            (Family::Constructor, _) => (0..kind.arity())
                .map(|at| if at < kind.size_operands() { self.size() } else { self.scalar() })
                .collect(),
            (_, Sqrt | Isqrt) if !self.one_in(4) => vec![apply(Relu, [self.any()])],
            (_, Exp) if !self.one_in(4) => {
                let top = 7616 * 10_i64.pow(self.sample.places) / 1000;
                vec![clipped(self.any(), i32::MIN.into(), top.min(i32::MAX.into()))]
            }
            (Family::Elementwise, _) if kind.arity() == 2 => self.pair(kind)?,
            (_, Matmul) => self.factors()?,
            (_, Determinant | Adjugate) => {
                let side = self.rng.i64(1..=8);
                vec![self.of_shape(&[side; 2])?]
            }
            (_, Transpose | PackRows | ProfileVector) => vec![self.matrix_for(kind)?.0],
            (_, Batchnorm) => {
                let first = self.any();
                let channels = *self.shape_of(&first)?.last()?;
                let statistic = |_| {
                    if self.one_in(3) { Some(self.scalar()) } else { self.of_shape(&[channels]) }
                };
                let [mean, variance, gain, shift] = std::array::from_fn(statistic);
                vec![first, mean?, apply(Relu, [variance?]), gain?, shift?]
            }
            (Family::Spatial, _) => {
                let rank = self.rng.usize(2..=3);
                let (image, shape) = self.of_rank(rank)?;
                let [filters, height, width] = [7, 4, 4].map(|end| self.rng.i64(1..end));
                let kernel = [filters, if rank == 3 { shape[0] } else { 1 }, height, width];
                if kind == Conv2d { vec![image, self.of_shape(&kernel)?] } else { vec![image] }
            }
            (_, Concat) => {
                let first = self.any();
                let mut shape = self.shape_of(&first)?;
                *shape.get_mut(op.get(Key::Axis) as usize)? = self.length();
                vec![first, self.of_shape(&shape)?]
            }
            (_, PackedMatmul) => {
                let (rows, shape) = self.matrix_for(kind)?;
                let (width, columns) = (pick(self.rng, &Width::ALL), self.length());
                let weights =
                    packed_weights(self.rng, width, [shape[1], columns], Draw::Within(-1, 9));
                vec![
                    if self.one_in(3) { apply(PackRows, [rows]) } else { rows },
                    self.input(weights)?,
                ]
            }
            (_, MlPredict) => {
                let fit = OpKind::fit(self.rng.i64(4..=9))?;
                let model = self.application(fit)?;
                let Term::Apply(_, training) = &model else { return None };
                let shape = [self.length(), self.shape_of(&training[0])?[1]];
                vec![model, self.of_shape(&shape)?]
            }
            (Family::Service, _) => {
                let (rows, shape) = self.matrix_for(kind)?;
                vec![rows, self.of_shape(&shape[..1])?]
            }
            _ => vec![self.any()],
        })
    }

    fn pair(&mut self, kind: OpKind) -> Option<Vec<Term>> {
        let first = self.any();
        let second = match self.rng.u8(..8) {
            0..=2 => self.scalar(),
            choice if kind == OpKind::ScalarMul => {
                self.of_shape(&[1; 2][..usize::from(choice % 3)])?
            }
            3 => first.clone(),
            _ => {
                let shape = self.shape_of(&first)?;
                self.of_shape(&shape)?
            }
        };
        Some(if self.one_in(3) { vec![second, first] } else { vec![first, second] })
    }

    /// Outer products, square factors and transposed ones each have a path of their own.
    fn factors(&mut self) -> Option<Vec<Term>> {
        let (left, depth) = if self.one_in(6) {
            let shape = [self.length(), 1];
            (self.of_shape(&shape)?, 1)
        } else {
            self.of_rank(2).map(|(left, shape)| (left, shape[1]))?
        };
        let columns = if self.one_in(3) { depth } else { self.length() };
        let right = if self.one_in(5) {
            apply(OpKind::Transpose, [self.of_shape(&[columns, depth])?])
        } else {
            self.of_shape(&[depth, columns])?
        };
        Some(vec![left, right])
    }

    /// The plain versions of the services are slow on a large one.
    fn matrix_for(&mut self, kind: OpKind) -> Option<(Term, Vec<i64>)> {
        let is_quick = |shape: &[i64]| shape.iter().all(|&length| length <= 40);
        self.of_rank(2).filter(|(_, shape)| kind.family() != Family::Service || is_quick(shape))
    }

    fn shape_of(&self, term: &Term) -> Option<Vec<i64>> {
        Some(term.evaluate(&self.values, self.sample.places).ok()?.shape().to_vec())
    }

    fn element(&mut self) -> i64 {
        let draw = pick(self.rng, &Draw::ALL);
        draw.element(self.rng).into()
    }

    fn size(&mut self) -> Term {
        if self.palette.sizes.has_empty_tensors && self.one_in(4) {
            return clipped(apply(OpKind::Max, [self.any()]), -1, 20);
        }
        number(self.length())
    }

    fn scalar(&mut self) -> Term {
        let computed = self.one_in(4).then(|| self.of_shape(&[])).flatten();
        computed.unwrap_or_else(|| number(self.element()))
    }

    /// Mostly the latest value, so that long chains form.
    fn any(&mut self) -> Term {
        let latest = self.values.keys().last().copied();
        let choice =
            if !self.favourites.is_empty() && self.rng.bool() { 0 } else { self.rng.u8(..8) };
        let term = match choice {
            0 | 1 if self.nesting < MOST_NESTING => {
                let kind = self.kind();
                self.application(kind).filter(|term| self.shape_of(term).is_some())
            }
            2 => None,
            3 | 4 => self.rng.choice(self.values.keys()).copied().map(Term::Name),
            _ => latest.map(Term::Name),
        };
        let rank = pick(self.rng, &[2, 2, 2, 2, 1, 1, 3, 3, 0, 4]);
        term.or_else(|| Some(self.new_of_rank(rank)?.0)).unwrap_or_else(|| number(self.element()))
    }

    fn of_rank(&mut self, rank: usize) -> Option<(Term, Vec<i64>)> {
        let term = (!self.values.is_empty()).then(|| self.any());
        let found = term.and_then(|term| self.shape_of(&term).map(|shape| (term, shape)));
        found.filter(|(_, shape)| shape.len() == rank).or_else(|| self.new_of_rank(rank))
    }

    fn new_of_rank(&mut self, rank: usize) -> Option<(Term, Vec<i64>)> {
        let mut shape = Vec::from_iter((0..rank).map(|_| self.length()));
        shape
            .iter_mut()
            .rev()
            .skip(2)
            .for_each(|length| *length = (*length).min(self.rng.i64(1..6)));
        Some((self.of_shape(&shape)?, shape))
    }

    /// An earlier value, a constant or a new input.
    fn of_shape(&mut self, shape: &[i64]) -> Option<Term> {
        let fitting = self.values.iter().filter(|(_, value)| value.shape() == shape);
        let earlier = self.rng.choice(Vec::from_iter(fitting.map(|(&name, _)| Term::Name(name))));
        let count = shape::count(shape);
        if count > 400_000 || (earlier.is_some() && self.rng.bool()) {
            return earlier;
        }
        let draw = Draw::any(self.rng);
        let value = draw.tensor(self.rng, shape);
        match (self.rng.u8(..8), shape) {
            (0, &[rows, columns]) => {
                let element = pick(self.rng, &[0, 1, 1, -3]);
                Some(apply(OpKind::Full, [rows, columns, element].map(number)))
            }
            (1, _) if (1..=64).contains(&count) => {
                let name = self.next_name();
                self.bind(Term::Literal(value), Form::Plain, false).then_some(Term::Name(name))
            }
            _ => self.input(value).or(earlier),
        }
    }

    fn input(&mut self, value: Tensor) -> Option<Term> {
        let name = self.next_name();
        (self.sample.inputs.len() < MOST_INPUTS).then(|| {
            self.sample.inputs.insert(name, value.clone());
            self.values.insert(name, value);
            Term::Name(name)
        })
    }
}
