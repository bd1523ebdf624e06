//! A matrix as lines of elements, and the scaling that gives each step all of its 60 bits.

use mnc_ops::shape::MAX_ELEMENTS;
use mnc_primitives::{Access, Bounds, INDEX_BITS, Index, Reducer, Scalar, Term};

use crate::decompose::site::Site;
use crate::decompose::tensor::{Tensor, counters};

/// The binary places of a number whose size is at most about 1.
pub const PLACES: i64 = 60;

#[derive(Clone)]
pub struct Lines {
    pub elements: Tensor,
    pub count: Index,
    pub length: Index,
    /// From line to line, and along one.
    pub strides: [Index; 2],
}

/// What rotations and reflections keep a scaled element within, with room for their rounding.
pub fn scaled_bounds() -> Bounds {
    Bounds::new(-2_i64 << PLACES, 2_i64 << PLACES)
}

/// Reduces to the index of the first of the greatest sizes, none of which is below -1.
pub fn first_largest<'b>(size: Term<'b>, index: Term<'b>) -> Term<'b> {
    let key = ((size << INDEX_BITS) + (index.between(0, MAX_ELEMENTS) ^ MAX_ELEMENTS))
        .reduce(Reducer::Max);
    (key & MAX_ELEMENTS) ^ MAX_ELEMENTS
}

impl Lines {
    pub fn dense(elements: &Tensor, count: &Index, length: &Index) -> Lines {
        Lines {
            elements: elements.clone(),
            count: count.clone(),
            length: length.clone(),
            strides: [length.clone(), 1.into()],
        }
    }

    pub fn turned(&self) -> Lines {
        let [apart, step] = self.strides.clone();
        Lines { strides: [step, apart], ..Lines::dense(&self.elements, &self.length, &self.count) }
    }

    pub fn loops(&self) -> [Index; 2] {
        [self.count.clone(), self.length.clone()]
    }

    pub fn at(&self, line: impl Into<Index>, place: impl Into<Index>) -> Access {
        self.elements.at(line.into() * &self.strides[0] + place.into() * &self.strides[1])
    }

    /// A variable with each line times `2^(60 - e)`, and each `e`: the bits of that line's length.
    pub fn scaled(&self, site: &mut Site) -> (Lines, Tensor) {
        let (loops, [line, place]) = (self.loops(), counters());
        let exponents = site.temporary("exponents", loops.split_at(1), |b| {
            let element = b.read(self.at(&line, &place));
            (element * element).reduce(Reducer::Sum).root().apply(Scalar::Bits)
        });
        let scaled = site.variable("scaled", &loops, scaled_bounds(), |b| {
            (b.read(self.at(&line, &place)) << PLACES) >> b.read(exponents.at(&line))
        });
        (Lines::dense(&scaled, &self.count, &self.length), exponents)
    }

    /// A variable with 1 on its diagonal.
    pub fn identity(site: &mut Site, count: &Index, length: &Index) -> Lines {
        let [line, place] = counters();
        let ones = site.variable("basis", &[count.clone(), length.clone()], scaled_bounds(), |b| {
            !b.read(line - place) << PLACES
        });
        Lines::dense(&ones, count, length)
    }
}
