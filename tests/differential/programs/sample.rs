//! A program as a tree with its inputs, and its meaning without the frontend.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mnc_graph::{Flow, Node, NodeKind, Return, Scale, Tensor};
use mnc_ops::{Family, Key, Op, OpKind, shape};

/// These keep the interpreter quick.
pub const MOST_ELEMENTS: i64 = 400_000;
const MOST_MULTIPLICATIONS: i64 = 8_000_000;

/// `v0`, `v1` and so on.
pub type Name = usize;
pub type Values = BTreeMap<Name, Tensor>;

#[derive(Clone, Debug, PartialEq)]
pub enum Term {
    Name(Name),
    /// One that is not a scalar has to be a whole statement, or it would read as an index.
    Literal(Tensor),
    Apply(Op, Vec<Term>),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    Plain,
    /// The term is the body of a helper.
    Call,
    /// Each pass puts the result of the last in place of `carried`. It is written as a `repeat`,
    /// or as a helper that calls itself.
    Loop {
        passes: u32,
        carried: Name,
        is_recursive: bool,
    },
    Scan(Scan),
}

/// The term is one step of a `scan`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Scan {
    pub steps: u32,
    /// Each step puts the result of the last in place of this name.
    pub carried: Option<Name>,
    /// In place of the first name, each step puts a slice of the second.
    pub sliced: Option<(Name, Name)>,
    /// Whether the value is the result of every step, and not of the last.
    pub stacks: bool,
    /// Whether the whole is the step of another scan, of two steps.
    pub is_nested: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub name: Name,
    pub term: Term,
    pub form: Form,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub places: u32,
    /// `quantmin` and `quantmax`.
    pub bounds: [i64; 2],
    pub inputs: Values,
    pub statements: Vec<Statement>,
    pub returns: Vec<Name>,
}

/// Why a term has no value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Refused,
    TooLarge,
}

impl Term {
    /// The term and all that are inside it.
    pub fn parts(&self) -> Vec<&Term> {
        let operands = if let Term::Apply(_, operands) = self { &operands[..] } else { &[] };
        operands.iter().flat_map(Term::parts).chain([self]).collect()
    }

    pub fn names(&self) -> BTreeSet<Name> {
        let name = |part: &Term| if let Term::Name(name) = *part { Some(name) } else { None };
        self.parts().into_iter().filter_map(name).collect()
    }

    /// Whether its shapes are sure to be the same in each step of a scan.
    pub fn may_be_a_step(&self) -> bool {
        self.parts().into_iter().all(|part| {
            let Term::Apply(op, operands) = part else { return true };
            let sizes = &operands[..op.kind.size_operands()];
            !matches!(op.kind.family(), Family::Service(_))
                && sizes.iter().all(|it| it.names().is_empty())
        })
    }

    pub fn replacing(&self, name: Name, by: &Term) -> Term {
        match self {
            Term::Name(found) if *found == name => by.clone(),
            Term::Apply(op, operands) => {
                Term::Apply(*op, operands.iter().map(|term| term.replacing(name, by)).collect())
            }
            _ => self.clone(),
        }
    }

    pub fn evaluate(&self, values: &Values, places: u32) -> Result<Tensor, Stop> {
        match self {
            Term::Name(name) => values.get(name).cloned().ok_or(Stop::Refused),
            Term::Literal(value) => Ok(value.clone()),
            // `ml_fit` is written with labels even if its algorithm takes none.
            Term::Apply(op, operands) => {
                let operands = operands.iter().take(op.kind.arity());
                let operands = operands.map(|term| term.evaluate(values, places));
                apply(op, operands.collect::<Result<_, _>>()?, places)
            }
        }
    }
}

fn apply(op: &Op, operands: Vec<Tensor>, places: u32) -> Result<Tensor, Stop> {
    let shapes = Vec::from_iter(operands.iter().map(Tensor::shape));
    let sizes =
        [0, 1].map(|at| operands[..op.kind.size_operands()].get(at)?.data().first().copied());
    let mut buffer = vec![0; shape::rank_bound(&shapes)];
    let count = shape::count(shape::infer(op, &shapes, sizes, &mut buffer).or(Err(Stop::Refused))?);
    let side = |operand: usize, from_end: usize| shapes[operand][shapes[operand].len() - from_end];
    let depth = match (op.kind.family(), op.kind) {
        (_, OpKind::Matmul | OpKind::Qmatmul) => side(0, 1),
        (_, OpKind::Attention | OpKind::MultiheadAttention) => side(1, 2) * 8,
        (Family::Spatial(_), _) if shapes.len() == 2 => shape::count(&shapes[1][1..]),
        (Family::Transform(_), _) => (side(0, 1) + side(0, 2)) * 8,
        (Family::Factorization(_), _) => side(0, 1) * side(0, 2) * 100,
        _ => 1,
    };
    if count > MOST_ELEMENTS || count * depth > MOST_MULTIPLICATIONS {
        return Err(Stop::TooLarge);
    }
    let value = operands.len();
    let kinds = operands.into_iter().map(|operand| NodeKind::Literal(Arc::new(operand)));
    let kinds = kinds.chain([NodeKind::Apply { op: *op, operands: (0..value).collect() }]);
    let flow = Flow {
        name: String::new(),
        is_internal: false,
        own_overflow: None,
        scale: Scale { places, lowest: 0, highest: 0 },
        place: Default::default(),
        parameters: Vec::new(),
        nodes: kinds.map(|kind| Node { kind, origin: Default::default() }).collect(),
        returns: vec![Return { name: String::new(), value }],
    };
    let results = mnc_oracle::evaluate(&flow, &[], Default::default());
    Ok(results.or(Err(Stop::Refused))?.remove(0))
}

impl Statement {
    pub fn reads(&self) -> BTreeSet<Name> {
        let mut names = self.term.names();
        match self.form {
            Form::Plain | Form::Call => {}
            Form::Loop { carried, .. } => names.extend([carried]),
            Form::Scan(Scan { carried, sliced, .. }) => {
                names.retain(|&name| sliced.is_none_or(|(slice, _)| name != slice));
                names.extend(carried.into_iter().chain(sliced.map(|(_, series)| series)));
            }
        }
        names
    }

    pub fn evaluate(&self, values: &Values, places: u32) -> Result<Tensor, Stop> {
        let (passes, carried) = match self.form {
            Form::Plain | Form::Call => return self.term.evaluate(values, places),
            Form::Scan(scan) => return scan.evaluate(&self.term, values, places),
            Form::Loop { passes, carried, .. } => (passes, carried),
        };
        (0..passes).try_fold(Term::Name(carried).evaluate(values, places)?, |last, _| {
            self.term.replacing(carried, &Term::Literal(last)).evaluate(values, places)
        })
    }
}

impl Scan {
    fn evaluate(self, term: &Term, values: &Values, places: u32) -> Result<Tensor, Stop> {
        let value = |name| Term::Name(name).evaluate(values, places);
        let (mut state, mut results) = (self.carried.map(value).transpose()?, Vec::new());
        for step in (0..=u32::from(self.is_nested)).flat_map(|_| 0..self.steps) {
            let mut term = term.clone();
            if let Some((slice, series)) = self.sliced {
                let (all, op) =
                    (value(series)?, Op::from(OpKind::Slice).with(Key::Index, step.into()));
                (all.shape().first() == Some(&self.steps.into()))
                    .then_some(())
                    .ok_or(Stop::Refused)?;
                term = term.replacing(slice, &Term::Literal(apply(&op, vec![all], places)?));
            }
            if let Some((name, state)) = self.carried.zip(state.clone()) {
                term = term.replacing(name, &Term::Literal(state));
            }
            let result = term.evaluate(values, places)?;
            if state
                .as_mut()
                .is_some_and(|it| std::mem::replace(it, result.clone()).shape() != result.shape())
            {
                return Err(Stop::Refused);
            }
            results.push(result);
        }
        let shape = [&[self.steps.into()], results[0].shape()].concat();
        match state {
            _ if shape::count(&shape) > MOST_ELEMENTS => Err(Stop::TooLarge),
            Some(last) if !self.stacks => Ok(last),
            _ => Ok(Tensor::new(shape, results.iter().flat_map(Tensor::data).copied().collect())
                .unwrap()),
        }
    }
}

impl Sample {
    pub fn arguments(&self) -> Vec<Tensor> {
        self.inputs.values().cloned().collect()
    }

    pub fn kinds(&self) -> Vec<OpKind> {
        let parts = self.statements.iter().flat_map(|statement| statement.term.parts());
        let kind = |part: &Term| if let Term::Apply(op, _) = part { Some(op.kind) } else { None };
        parts.filter_map(kind).collect()
    }

    /// The value of every name that has one. `None` if any is too large to be worth running.
    pub fn values(&self) -> Option<Values> {
        let mut values = self.inputs.clone();
        for statement in &self.statements {
            match statement.evaluate(&values, self.places) {
                Ok(value) => _ = values.insert(statement.name, value),
                Err(Stop::Refused) => {}
                Err(Stop::TooLarge) => return None,
            }
        }
        Some(values)
    }

    /// Without the statements and inputs that no return needs.
    pub fn pruned(mut self) -> Sample {
        let mut needed = BTreeSet::from_iter(self.returns.iter().copied());
        for statement in self.statements.iter().rev() {
            if needed.contains(&statement.name) {
                needed.extend(statement.reads());
            }
        }
        self.statements.retain(|statement| needed.contains(&statement.name));
        self.inputs.retain(|name, _| needed.contains(name));
        self
    }
}
