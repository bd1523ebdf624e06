//! A program as a tree with its inputs, and its meaning without the frontend.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use mnc_graph::{Flow, Node, NodeKind, Return, Scale, Tensor};
use mnc_ops::{Op, OpKind, shape};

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
    let depth = match op.kind {
        OpKind::Matmul => shapes[1][0],
        OpKind::Conv2d => shape::count(&shapes[1][1..]),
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
        let carried = if let Form::Loop { carried, .. } = self.form { Some(carried) } else { None };
        self.term.names().into_iter().chain(carried).collect()
    }

    pub fn evaluate(&self, values: &Values, places: u32) -> Result<Tensor, Stop> {
        let Form::Loop { passes, carried, .. } = self.form else {
            return self.term.evaluate(values, places);
        };
        (0..passes).try_fold(Term::Name(carried).evaluate(values, places)?, |last, _| {
            self.term.replacing(carried, &Term::Literal(last)).evaluate(values, places)
        })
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
