//! Chooses a path from a product's shape, and a method from its values.

use crate::block::LINE;
use crate::kernels::{Kernels, PAIRED_ROWS};
use crate::machine::Tuning;
use crate::method::{Bounds, Method, Width};
use crate::packing::{Packed, Packing, TooWide};
use crate::prepacked::Prepacked;
use crate::product::{Layout, Patches, Product, Shape, Side};
use crate::simd::Abilities;

/// Up to this many rows or columns, reading the large operand in place beats packing it.
pub const FEW: usize = 4;

#[derive(Clone, Copy)]
pub enum Path {
    /// There is nothing to sum.
    Zeros,
    /// Tiles read both small operands in place.
    Direct,
    /// Each stored row of this side is dotted with the few vectors of the other.
    DotRows(Side),
    /// The stored rows of this side are scaled by the few vectors of the other, and added up.
    AddRows(Side),
    Convolution(Patches),
    Blocked,
}

/// The path for a normalised product, from its shape and layouts alone.
#[inline]
pub fn path(product: &Product, tuning: &Tuning) -> Path {
    let shape @ Shape { rows, depth, columns } = product.shape();
    // Every dot product ends with a sum across lanes, which only a long one repays.
    let suits_dots = |vectors: usize| vectors <= FEW && depth >= LINE * vectors;
    match (product.left.layout, product.right.layout) {
        _ if shape.least_extent() == 0 => Path::Zeros,
        (_, Layout::Patches(patches)) => Path::Convolution(patches),
        (Layout::Rows, _) if suits_dots(columns) => Path::DotRows(Side::Left),
        (Layout::Transposed, _) if columns == 1 => Path::AddRows(Side::Left),
        (_, Layout::Transposed) if suits_dots(rows) => Path::DotRows(Side::Right),
        (_, Layout::Rows) if rows <= FEW => Path::AddRows(Side::Right),
        _ if suits_direct(product, tuning.direct_work) => Path::Direct,
        _ => Path::Blocked,
    }
}

/// Tiles read whole panels, so only those can be read in place.
fn suits_direct(product: &Product, most_work: usize) -> bool {
    matches!((product.left.layout, product.right.layout), (Layout::Rows, Layout::Rows))
        && product.shape().work() <= most_work
        && product.columns.is_multiple_of(LINE)
}

/// What is known or guessed about both operands, indexed by side.
#[derive(Clone, Copy)]
pub struct Knowledge<'a> {
    /// Packing checks these, and widens them when they are wrong.
    pub bounds: [Bounds; 2],
    pub prepacked: [Option<Prepacked<'a>>; 2],
}

impl<'a> Knowledge<'a> {
    pub fn guessed(product: &Product<'a>) -> Knowledge<'a> {
        let prepacked = [Prepacked::of(product, Side::Left), Prepacked::of(product, Side::Right)];
        let bounds = |side: Side| match &prepacked[side as usize] {
            Some(prepacked) => prepacked.bounds(),
            None => Bounds::around(product.operand(side).range),
        };
        Knowledge { bounds: [bounds(Side::Left), bounds(Side::Right)], prepacked }
    }

    /// Replaces each guess that leaves room to be narrower with the bounds of a sample.
    pub fn sampled(product: &Product<'a>, kernels: &dyn Kernels) -> Knowledge<'a> {
        let mut knowledge = Knowledge::guessed(product);
        for side in [Side::Left, Side::Right] {
            let bounds = &mut knowledge.bounds[side as usize];
            if knowledge.prepacked[side as usize].is_none() && bounds.width() != Width::Bits8 {
                *bounds = kernels.sample(product.operand(side).data);
            }
        }
        knowledge
    }

    pub fn widen(&mut self, TooWide { side, seen }: TooWide) {
        self.bounds[side as usize] = self.bounds[side as usize].union(seen);
    }

    /// The prepacked operand, if it was packed that way.
    pub fn section(&self, packing: &Packing) -> Option<Packed<'a>> {
        self.prepacked[packing.side as usize].as_ref()?.section(packing)
    }

    fn has_section(&self, side: Side, width: Width) -> bool {
        self.prepacked[side as usize].as_ref().is_some_and(|prepacked| prepacked.has(width))
    }

    pub fn width(&self, shape: Shape, abilities: Abilities) -> Width {
        let widens_bytes = abilities.widens_bytes()
            && shape.rows == 1
            && self.has_section(Side::Right, Width::Bits8);
        let has_bytes = abilities.has_vnni || widens_bytes;
        let narrowest = if has_bytes { Width::Bits8 } else { Width::Bits16 };
        narrowest.max(self.bounds[0].width()).max(self.bounds[1].width())
    }

    pub fn method(&self, shape: Shape, abilities: Abilities, tuning: &Tuning) -> Method {
        let width = self.width(shape, abilities);
        Method::new(width, self.bounds, self.pairing_pays(shape, width, abilities, tuning))
    }

    /// Pairing keeps the count of instructions, so it gains where multipliers are the scarcer pipes.
    pub fn pairing_pays(
        &self,
        shape: Shape,
        width: Width,
        abilities: Abilities,
        tuning: &Tuning,
    ) -> bool {
        const GAIN: usize = 1 << 10;
        let has_spare_adders = width == Width::Bits32 || abilities.pairs_halves();
        // A side's corrections are shared by the other's extent, and adding them in by the depth.
        let shared_by = |extent: usize| GAIN * tuning.paired_extent / extent;
        let making = |side: Side| {
            if self.has_section(side, width) { 0 } else { shared_by(shape.extent(side.other())) }
        };
        has_spare_adders
            && shape.rows >= PAIRED_ROWS
            && shape.columns >= abilities.tile_columns()
            && making(Side::Left) + making(Side::Right) + shared_by(shape.depth) < GAIN
    }

    /// The path to take instead of the one that the shape suggests. It needs no more scratch.
    pub fn revise(
        &self,
        path: Path,
        product: &Product,
        abilities: Abilities,
        tuning: &Tuning,
    ) -> Path {
        let width = self.width(product.shape(), abilities);
        match path {
            Path::DotRows(Side::Right) | Path::AddRows(Side::Right)
                if self.has_section(Side::Right, width) =>
            {
                Path::Blocked
            }
            // Packing that narrows nothing is repaid later.
            Path::Blocked
                if width == Width::Bits32 && suits_direct(product, 8 * tuning.direct_work) =>
            {
                Path::Direct
            }
            path => path,
        }
    }
}
