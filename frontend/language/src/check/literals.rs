//! Gives each literal its stored integers.

use std::sync::Arc;

use mnc_graph::Tensor;

use super::Checker;
use crate::diagnostic::Problem;
use crate::routine::Stored;
use crate::source::bytes;
use crate::syntax::{Literal, Reals, Span, number};

impl Checker<'_> {
    /// A position in [`Module::literals`](crate::routine::Module::literals).
    pub(super) fn intern(&mut self, literal: &Literal) -> usize {
        let stored = Stored {
            tensor: self.tensor_of(literal),
            is_real: matches!(literal, Literal::Real(_)),
        };
        let next = self.literals.len();
        *self.literals.entry(stored).or_insert(next)
    }

    /// After an error, the elements from the refused one on are 0.
    pub(super) fn tensor_of(&mut self, literal: &Literal) -> Arc<Tensor> {
        let Reals { shape, numbers } = match literal {
            Literal::Whole(tensor) => return tensor.clone(),
            Literal::Real(reals) => &**reals,
        };
        let mut data = Vec::from_iter(numbers.iter().map_while(|&span| self.real(span)));
        data.resize(numbers.len(), 0);
        Arc::new(Tensor::new(shape.clone(), data).expect("the parser has checked the shape"))
    }

    /// The stored integer of the real number at `span`, or `None` after an error.
    pub(super) fn real(&mut self, span: Span) -> Option<i32> {
        let (digits, places) = (&self.source.text[bytes(span)], self.scale?.places);
        let number = || self.source.quote(span);
        let problem = match i32::try_from(number::shifted(digits, places)) {
            Ok(0) if !number::is_zero(digits) => {
                Problem::LiteralVanishes { number: number(), places }
            }
            Ok(stored) => return Some(stored),
            Err(_) => Problem::LiteralTooLarge { number: number(), places },
        };
        self.report.add(span, problem);
        None
    }
}
