//! Chooses a path from a product's shape.

use crate::block::LINE;
use crate::machine::Tuning;
use crate::product::{Layout, Patches, Product, Shape, Side};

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
pub fn suits_direct(product: &Product, most_work: usize) -> bool {
    matches!((product.left.layout, product.right.layout), (Layout::Rows, Layout::Rows))
        && product.shape().work() <= most_work
        && product.columns.is_multiple_of(LINE)
}
