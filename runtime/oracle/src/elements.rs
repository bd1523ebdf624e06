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
    Domain { element: usize, value: i32 },
    Overflow { element: usize, exact: BigInt },
    TooLarge { element: usize, exact: i128 },
    Memory { elements: usize },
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

    /// Computes the whole result from each element's row-major index.
    pub fn fill(&mut self, exact: impl Fn(usize) -> i128) -> Result<(), Fault> {
        self.try_fill(|element| Ok(exact(element)))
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
