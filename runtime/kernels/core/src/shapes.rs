//! The shapes of one call's values.

use mnc_ops::shape::{self, ShapeError};
use mnc_ops::{MAX_OPERANDS, Op};

use crate::abi::ShapeEntry;
use crate::buffer::{List, OutOfMemory};
use crate::description::Description;

pub struct Shapes {
    pub description: Description,
    pub entries: List<ShapeEntry>,
    pub dimensions: List<i64>,
    used: usize,
}

/// Looks shapes up while the end of the list of dimensions is being written.
#[derive(Clone, Copy)]
struct Known<'a> {
    description: Description,
    entries: &'a [ShapeEntry],
    dimensions: &'a [i64],
}

impl<'a> Known<'a> {
    fn of(self, value: usize) -> &'a [i64] {
        self.description.fixed_shape(value).unwrap_or_else(|| {
            let ShapeEntry { start, rank, .. } = self.entries[value];
            &self.dimensions[start..][..rank]
        })
    }

    fn operands(self, value: usize) -> Operands<'a> {
        let record = self.description.record(value);
        let mut operands = Operands { op: &record.op, shapes: [&[]; MAX_OPERANDS] };
        for position in 0..record.op.kind.arity() {
            operands.shapes[position] = self.of(record.operands[position] as usize);
        }
        operands
    }
}

pub struct Operands<'a> {
    pub op: &'a Op,
    shapes: [&'a [i64]; MAX_OPERANDS],
}

impl<'a> Operands<'a> {
    pub fn shapes(&self) -> &[&'a [i64]] {
        &self.shapes[..self.op.kind.arity()]
    }
}

impl Shapes {
    pub const EMPTY: Shapes = Shapes {
        description: Description(&[]),
        entries: List::EMPTY,
        dimensions: List::EMPTY,
        used: 0,
    };

    pub fn begin(&mut self, description: Description) -> Result<(), OutOfMemory> {
        (self.description, self.used) = (description, 0);
        self.entries.grow_to(description.header().values as usize)
    }

    pub fn of(&self, value: usize) -> &[i64] {
        self.known().of(value)
    }

    pub fn operands(&self, value: usize) -> Operands<'_> {
        self.known().operands(value)
    }

    pub fn record_parameter(&mut self, value: usize, shape: &[i64]) -> Result<(), OutOfMemory> {
        self.dimensions.grow_to(self.used + shape.len())?;
        self.dimensions[self.used..][..shape.len()].copy_from_slice(shape);
        self.keep(value, shape.len());
        Ok(())
    }

    /// Applies the op's shape rule to its operands' shapes.
    pub fn infer(
        &mut self,
        value: usize,
        sizes: [i32; 2],
    ) -> Result<Result<(), ShapeError>, OutOfMemory> {
        self.dimensions.grow_to(self.used + shape::rank_bound(self.operands(value).shapes()))?;
        let (dimensions, free) = self.dimensions.split_at_mut(self.used);
        let known = Known { description: self.description, entries: &self.entries, dimensions };
        let operands = known.operands(value);
        let rank =
            shape::infer(operands.op, operands.shapes(), sizes.map(Some), free).map(<[_]>::len);
        Ok(rank.map(|rank| self.keep(value, rank)))
    }

    fn keep(&mut self, value: usize, rank: usize) {
        let count = shape::count(&self.dimensions[self.used..][..rank]);
        self.entries[value] = ShapeEntry { count, start: self.used, rank };
        self.used += rank;
    }

    fn known(&self) -> Known<'_> {
        Known {
            description: self.description,
            entries: &self.entries,
            dimensions: &self.dimensions,
        }
    }
}
