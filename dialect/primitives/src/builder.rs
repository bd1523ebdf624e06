//! Writes a body in ordinary notation. Equal terms become one node.

use std::cell::RefCell;
use std::collections::HashMap;
use std::ops;

use mnc_ops::Rounding;

use crate::{Body, Bounds, Node, Operand, Reducer, Scalar};

#[derive(Default)]
pub struct Builder {
    nodes: RefCell<Vec<Node>>,
    positions: RefCell<HashMap<Node, usize>>,
    operands: RefCell<Vec<Operand>>,
}

/// An exact integer in a body. A flag is 0 or 1.
#[derive(Clone, Copy)]
pub struct Term<'b> {
    builder: &'b Builder,
    node: usize,
}

pub trait IntoTerm<'b>: Copy {
    fn term(self, builder: &'b Builder) -> Term<'b>;
}

impl<'b> IntoTerm<'b> for Term<'b> {
    fn term(self, _: &'b Builder) -> Term<'b> {
        self
    }
}

impl<'b> IntoTerm<'b> for i64 {
    fn term(self, builder: &'b Builder) -> Term<'b> {
        builder.node(Scalar::Number(self), &[], None)
    }
}

impl Builder {
    pub fn node<'b>(
        &'b self,
        scalar: Scalar,
        inputs: &[Term],
        fact: Option<(i64, i64)>,
    ) -> Term<'b> {
        let (mut nodes, mut positions) = (self.nodes.borrow_mut(), self.positions.borrow_mut());
        if let Scalar::Reduce(_) = scalar {
            positions.clear();
        }
        let node = Node { scalar, inputs: inputs.iter().map(|input| input.node).collect(), fact };
        let node = *positions.entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            nodes.len() - 1
        });
        Term { builder: self, node }
    }

    pub fn read(&self, operand: impl Into<Operand>) -> Term<'_> {
        let (operand, mut operands) = (operand.into(), self.operands.borrow_mut());
        let position = operands.iter().position(|known| *known == operand).unwrap_or_else(|| {
            operands.push(operand);
            operands.len() - 1
        });
        self.node(Scalar::Operand(position), &[], None)
    }

    /// Copies a body, with a term in place of each of its operands.
    pub fn inline<'b>(&'b self, body: &Body, operand: impl Fn(usize) -> Term<'b>) -> Term<'b> {
        let mut terms: Vec<Term> = Vec::new();
        for Node { scalar, inputs, fact } in &body.0 {
            let inputs = Vec::from_iter(inputs.iter().map(|&input| terms[input]));
            terms.push(match *scalar {
                Scalar::Operand(position) => operand(position).knowing(*fact),
                _ => self.node(scalar.clone(), &inputs, *fact),
            });
        }
        terms[terms.len() - 1]
    }

    /// The body that `write` writes, without the nodes that its result does not need.
    pub fn build(write: impl FnOnce(&Builder) -> Term) -> (Body, Vec<Operand>) {
        let builder = Builder::default();
        let result = write(&builder).node;
        let mut nodes = builder.nodes.take();
        let mut is_needed = Vec::from_iter((0..nodes.len()).map(|node| node == result));
        for (position, node) in nodes.iter().enumerate().rev() {
            node.inputs.iter().for_each(|&input| is_needed[input] |= is_needed[position]);
        }
        let mut moved: Vec<usize> = Vec::new();
        let mut kept = 0;
        nodes.retain_mut(|node| {
            let is_needed = is_needed[moved.len()];
            node.inputs.iter_mut().for_each(|input| *input = moved[*input]);
            moved.push(kept);
            kept += usize::from(is_needed);
            is_needed
        });
        (Body(nodes), builder.operands.take())
    }
}

macro_rules! binary {
    ($($scalar:ident $method:ident)*; $($operator:ident $trait:ident $trait_method:ident)*) => {
        impl<'b> Term<'b> {$(
            pub fn $method(self, other: impl IntoTerm<'b>) -> Self {
                self.builder.node(Scalar::$scalar, &[self, other.term(self.builder)], None)
            }
        )*}

        $(impl<'b, Other: IntoTerm<'b>> ops::$trait<Other> for Term<'b> {
            type Output = Self;

            fn $trait_method(self, other: Other) -> Self {
                self.builder.node(Scalar::$operator, &[self, other.term(self.builder)], None)
            }
        })*
    };
}

// `/` rounds toward zero, and gives 0 for a zero divisor.
binary! {
    Min min  Max max  Less less  Equal equals;
    Add Add add  Sub Sub sub  Mul Mul mul  Quotient Div div  And BitAnd bitand  Or BitOr bitor
    Xor BitXor bitxor
}

impl ops::Neg for Term<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        0.term(self.builder) - self
    }
}

/// 1 for zero, else 0.
impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.equals(0)
    }
}

impl<'b> Term<'b> {
    pub fn apply(self, scalar: Scalar) -> Self {
        self.builder.node(scalar, &[self], None)
    }

    pub fn reduce(self, reducer: Reducer) -> Self {
        self.apply(Scalar::Reduce(reducer))
    }

    pub fn greater(self, other: impl IntoTerm<'b>) -> Self {
        other.term(self.builder).less(self)
    }

    /// `then` if this term is not zero.
    pub fn select(self, then: impl IntoTerm<'b>, otherwise: impl IntoTerm<'b>) -> Self {
        let inputs = [self, then.term(self.builder), otherwise.term(self.builder)];
        self.builder.node(Scalar::Select, &inputs, None)
    }

    /// The quotient by a divisor that is not negative, with halves rounded away from zero.
    pub fn rounded_over(self, divisor: impl IntoTerm<'b>) -> Self {
        let half = divisor.term(self.builder).apply(Scalar::Shr(1));
        (self + self.less(0).select(-half, half)) / divisor
    }

    /// The quotient by any divisor, or 0 for a zero one.
    pub fn over(self, divisor: Self, rounding: Rounding) -> Self {
        let (dividend, size) = (divisor.less(0).select(-self, self), divisor.apply(Scalar::Abs));
        let floor = |above: Self| (above - above.less(0).select(size - 1, 0)) / size;
        let half_up = || floor(dividend + size.apply(Scalar::Shr(1)));
        match rounding {
            Rounding::HalfAway => dividend.rounded_over(size),
            Rounding::HalfEven => {
                let is_tie = ((half_up() * size - dividend) * 2).equals(size);
                half_up() - (is_tie & half_up())
            }
            Rounding::HalfUp => half_up(),
            Rounding::Floor => floor(dividend),
            Rounding::Trunc => self / divisor,
        }
    }

    /// States a fact about the term, unless its bounds are too wide to be of use.
    pub fn within(self, bounds: &Bounds) -> Self {
        self.knowing(bounds.ends())
    }

    fn knowing(self, fact: Option<(i64, i64)>) -> Self {
        if fact.is_some() {
            self.builder.nodes.borrow_mut()[self.node].fact = fact;
        }
        self
    }
}
