//! The elements of a value, or of a step toward them.

use mnc_graph::ValueId;

use crate::{Bounds, Index};

/// A position in [`Program::buffers`](crate::Program::buffers).
pub type BufferId = usize;

/// All of it is written before any of it is read.
#[derive(Clone)]
pub struct Buffer<'c> {
    pub value: ValueId,
    pub source: Source<'c>,
    pub length: Index,
    /// They hold in every run that is not refused. Any bounds hold for no elements.
    pub bounds: Bounds,
    /// The width in which an element is stored, which holds the bounds.
    pub bits: u32,
}

#[derive(Clone, PartialEq)]
pub enum Source<'c> {
    Parameter,
    Constant(Elements<'c>),
    /// The elements of its value.
    Result,
    /// A named step toward them.
    Temporary(&'c str),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Elements<'c> {
    All(i32),
    Each(&'c [i32]),
}

impl Buffer<'_> {
    pub fn elements(&self) -> Option<Vec<i32>> {
        let Source::Constant(elements) = self.source else { return None };
        Some((0..self.length.fixed()? as usize).map(|index| elements.get(index)).collect())
    }

    /// The value of every element, if there is only one.
    pub fn uniform(&self) -> Option<i64> {
        self.bounds.constant()?.try_into().ok()
    }
}

impl Elements<'_> {
    pub fn get(self, index: usize) -> i32 {
        match self {
            Elements::All(element) => element,
            Elements::Each(elements) => elements[index],
        }
    }
}
