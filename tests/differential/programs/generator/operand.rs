//! Finds or makes one operand: an earlier value, a nested op, a constant or a new input.

use mnc_graph::Tensor;
use mnc_ops::{Key, Op, OpKind, shape};

use super::Generator;
use crate::programs::sample::{Form, MOST_ELEMENTS, Term};
use crate::values::{Draw, pick};

/// The language allows 16, and the shrinker needs some to spare.
const MOST_INPUTS: usize = 12;
const MOST_NESTING: u32 = 3;
const MOST_COMPUTED_SIZE: i64 = 20;

pub fn apply(op: impl Into<Op>, operands: impl Into<Vec<Term>>) -> Term {
    Term::Apply(op.into(), operands.into())
}

pub fn number(value: i64) -> Term {
    Term::Literal(Tensor::scalar(value as i32))
}

pub fn clipped(term: Term, low: i64, high: i64) -> Term {
    apply(Op::from(OpKind::Clip).with(Key::Lo, low).with(Key::Hi, high), [term])
}

impl Generator<'_> {
    pub fn shape_of(&self, term: &Term) -> Option<Vec<i64>> {
        Some(term.evaluate(&self.values, self.sample.places).ok()?.shape().to_vec())
    }

    pub fn element(&mut self) -> i64 {
        let draw = pick(self.rng, &Draw::ALL);
        draw.element(self.rng).into()
    }

    pub fn size(&mut self) -> Term {
        // Saturation lifts even a clipped value to `quantmin`, which could ask for gigabytes.
        let quantmin = self.sample.bounds[0] * 10_i64.pow(self.sample.places);
        if self.palette.sizes.has_empty_tensors && quantmin <= MOST_COMPUTED_SIZE && self.one_in(4)
        {
            return clipped(apply(OpKind::Max, [self.any()]), -1, MOST_COMPUTED_SIZE);
        }
        number(self.length())
    }

    pub fn scalar(&mut self) -> Term {
        let computed = self.one_in(4).then(|| self.of_shape(&[])).flatten();
        computed.unwrap_or_else(|| number(self.element()))
    }

    /// Mostly the latest value, so that long chains form.
    pub fn any(&mut self) -> Term {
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

    pub fn of_rank(&mut self, rank: usize) -> Option<(Term, Vec<i64>)> {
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
    pub fn of_shape(&mut self, shape: &[i64]) -> Option<Term> {
        let fitting = self.values.iter().filter(|(_, value)| value.shape() == shape);
        let earlier = self.rng.choice(Vec::from_iter(fitting.map(|(&name, _)| Term::Name(name))));
        let count = shape::count(shape);
        if count > MOST_ELEMENTS || (earlier.is_some() && self.rng.bool()) {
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

    pub fn input(&mut self, value: Tensor) -> Option<Term> {
        let name = self.next_name();
        (self.sample.inputs.len() < MOST_INPUTS).then(|| {
            self.sample.inputs.insert(name, value.clone());
            self.values.insert(name, value);
            Term::Name(name)
        })
    }
}
