//! Grows a program op by op, with operands made to fit, and keeps each statement that has a value.

mod application;
mod operand;
mod parameter;

use std::collections::BTreeSet;

use fastrand::Rng;
use mnc_graph::Tensor;
use mnc_language::Script;
use mnc_ops::{Family, OpKind, shape};

use super::Palette;
use super::sample::{Form, MOST_ELEMENTS, Name, Sample, Scan, Statement, Stop, Term, Values};
use crate::values::{Draw, pick};

const MOST_RETURNS: usize = 16;
const ATTEMPTS: usize = 24;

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

impl<'r> Generator<'r> {
    fn new(rng: &'r mut Rng, palette: Palette) -> Self {
        let mut lengths = [(); 3].map(|()| pick(rng, palette.sizes.lengths));
        if palette.sizes.has_empty_tensors && rng.u8(..16) == 0 {
            lengths[2] = 0;
        }
        let places = pick(rng, &[0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
        let bounds = pick(rng, &[[-900, 1000], [-900, 1000], [-128, 127], [3, 70_000], [5, 5]]);
        let (inputs, statements, returns, values) = Default::default();
        let sample = Sample { places, bounds, inputs, statements, returns };
        let kinds = palette.kinds();
        let of = |is: fn(Family) -> bool| {
            Vec::from_iter(kinds.iter().copied().filter(|it| is(it.family())))
        };
        let (products, shifts) = (
            [OpKind::Matmul, OpKind::Matmul, OpKind::Conv2d],
            [OpKind::Reshape, OpKind::Reshape, OpKind::ScalarMul, OpKind::Transpose],
        );
        let groups = [
            &products,
            &shifts[..],
            &of(|it| matches!(it, Family::Elementwise(_))),
            &of(|it| matches!(it, Family::Reduction(_))),
            &kinds,
        ];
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
            2 | 3 => kinds.retain(|kind| matches!(kind.family(), Family::Elementwise(_))),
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
            (3 | 4, Some(name)) if term.may_be_a_step() => {
                self.scan(term, name).map_or(Form::Plain, Form::Scan)
            }
            _ => Form::Plain,
        }
    }

    /// The term as a step, in which `name` is the state if the result has its shape.
    fn scan(&mut self, term: &Term, name: Name) -> Option<Scan> {
        let steps = pick(self.rng, self.palette.sizes.passes).min(12);
        let carried = (self.shape_of(term)? == self.values[&name].shape()).then_some(name);
        let sliced = self
            .rng
            .choice(Vec::from_iter(term.names().into_iter().filter(|&it| Some(it) != carried)));
        let sliced = sliced.filter(|_| carried.is_none() || self.rng.bool()).and_then(|slice| {
            let one = &self.values[&slice];
            let shape = [&[steps.into()], one.shape()].concat();
            // Elements like the slice's own mostly keep within the op's domain.
            let [least, most] = [one.data().iter().min()?, one.data().iter().max()?];
            (shape::count(&shape) <= MOST_ELEMENTS).then_some(())?;
            let series = Draw::Within(*least, *most).tensor(self.rng, &shape);
            self.input(series)?.names().pop_first().map(|series| (slice, series))
        });
        let stacks = carried.is_none() || self.rng.bool();
        Some(Scan { steps, carried, sliced, stacks, is_nested: !stacks && self.one_in(3) })
    }
}
