//! The one step that turns exact values into the stored integers of a result.

use mnc_graph::{Overflow, Tensor};
use mnc_ops::shape;
use num_bigint::{BigInt, Sign};
use num_traits::ToPrimitive;

/// Why an op has no result.
pub enum Fault {
    Shape(shape::ShapeError),
    Model(mnc_descriptors::model::Fault),
    Packing(mnc_descriptors::packed::Refusal),
    /// The domain ends at `most`, where that is part of the message.
    Domain {
        element: usize,
        value: i32,
        most: i32,
    },
    Overflow {
        element: usize,
        exact: BigInt,
    },
    TooLarge {
        element: usize,
        exact: i128,
    },
    Memory {
        elements: usize,
    },
}

impl Fault {
    /// The operand as a whole is outside the op's domain.
    pub const WHOLE: Fault = Fault::Domain { element: 0, value: 0, most: 0 };
}

/// Refuses the first element outside the bounds.
pub fn require(operand: &Tensor, least: i32, most: i32) -> Result<(), Fault> {
    let mut elements = operand.data().iter().copied().enumerate();
    let outside = elements.find(|(_, value)| !(least..=most).contains(value));
    outside.map_or(Ok(()), |(element, value)| Err(Fault::Domain { element, value, most }))
}

/// A result that grows in row-major order, so that a trap names its first bad element.
pub struct Elements {
    shape: Vec<i64>,
    data: Vec<i32>,
    overflow: Overflow,
    /// If not, an element outside int32 is refused, unless the run saturates.
    pub may_wrap: bool,
}

impl Elements {
    pub fn new(shape: Vec<i64>, overflow: Overflow) -> Result<Self, Fault> {
        let data = try_reserve(shape::count(&shape).max(0) as usize)?;
        Ok(Elements { shape, data, overflow, may_wrap: true })
    }

    /// The length of an axis counted from the end, where 0 is the last.
    pub fn length_from_end(&self, axis: usize) -> usize {
        self.shape[self.shape.len() - 1 - axis] as usize
    }

    pub fn shape(&self) -> Vec<i64> {
        self.shape.clone()
    }

    /// Computes the whole result from each element's row-major index.
    pub fn fill(&mut self, exact: impl Fn(usize) -> i128) -> Result<(), Fault> {
        self.try_fill(|element| Ok(exact(element)))
    }

    pub fn fill_big(&mut self, exact: impl Fn(usize) -> BigInt) -> Result<(), Fault> {
        (0..shape::count(&self.shape) as usize)
            .try_for_each(|element| self.push_big(exact(element)))
    }

    /// Like [`fill_big`](Self::fill_big), from each element's row and column.
    pub fn fill_matrix(&mut self, exact: impl Fn(usize, usize) -> BigInt) -> Result<(), Fault> {
        let width = self.length_from_end(0);
        self.fill_big(|element| exact(element / width, element % width))
    }

    pub fn try_fill(&mut self, exact: impl Fn(usize) -> Result<i128, Fault>) -> Result<(), Fault> {
        (0..shape::count(&self.shape) as usize).try_for_each(|element| self.push(exact(element)?))
    }

    pub fn push(&mut self, exact: i128) -> Result<(), Fault> {
        let stored = match self.overflow {
            Overflow::Wrap | Overflow::Trap if !self.may_wrap => i32::try_from(exact)
                .map_err(|_| Fault::TooLarge { element: self.data.len(), exact })?,
            Overflow::Wrap => exact as i32,
            Overflow::Trap => i32::try_from(exact).map_err(|_| self.trap(exact.into()))?,
            Overflow::Saturate(low, high) => exact.clamp(low.into(), high.into()) as i32,
        };
        self.data.push(stored);
        Ok(())
    }

    pub fn push_big(&mut self, exact: BigInt) -> Result<(), Fault> {
        let narrowed = match (exact.to_i128(), self.overflow) {
            (Some(exact), _) => exact,
            (None, Overflow::Trap) => return Err(self.trap(exact)),
            (None, Overflow::Saturate(..)) if exact.sign() == Sign::Minus => i128::MIN,
            (None, Overflow::Saturate(..)) => i128::MAX,
            (None, Overflow::Wrap) => return self.push_big(exact % (1_i64 << 32)),
        };
        self.push(narrowed)
    }

    pub fn into_tensor(self) -> Tensor {
        Tensor::new(self.shape, self.data).expect("every op fills its result")
    }

    fn trap(&self, exact: BigInt) -> Fault {
        Fault::Overflow { element: self.data.len(), exact }
    }
}

/// Collects working values without aborting when memory runs out.
pub fn try_collect<T>(items: impl ExactSizeIterator<Item = T>) -> Result<Vec<T>, Fault> {
    let mut collected = try_reserve(items.len())?;
    collected.extend(items);
    Ok(collected)
}

pub fn try_reserve<T>(elements: usize) -> Result<Vec<T>, Fault> {
    let mut empty = Vec::new();
    empty.try_reserve_exact(elements).map_err(|_| Fault::Memory { elements })?;
    Ok(empty)
}
