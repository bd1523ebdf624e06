//! What the generator may draw from, which depends on the target.

use mnc_ops::{Family, OpKind};

#[derive(Clone, Copy, Debug)]
pub struct Sizes {
    pub lengths: &'static [i64],
    pub passes: &'static [u32],
    pub most_statements: usize,
    pub has_empty_tensors: bool,
}

impl Sizes {
    /// Around the widths of vectors, so that whole and partial ones both occur.
    pub const RAGGED: Sizes = Sizes {
        lengths: &[1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 40],
        passes: &[1, 2, 3, 5, 12, 60],
        most_statements: 10,
        has_empty_tensors: true,
    };
    /// Enough work for the tuned products, and for more than one thread.
    pub const LARGE: Sizes = Sizes {
        lengths: &[1, 3, 67, 96, 131, 257, 520, 601],
        passes: &[2, 3],
        most_statements: 4,
        has_empty_tensors: false,
    };
}

#[derive(Clone, Copy)]
pub struct Palette {
    pub sizes: Sizes,
    /// The ops that may be applied to an input.
    pub has: fn(OpKind) -> bool,
}

impl Palette {
    /// Only a `calc::ml::` definition has `pca_part`, and `services` covers it.
    pub const ANY: Palette = Palette { sizes: Sizes::RAGGED, has: |kind| kind != OpKind::PcaPart };

    /// A loop is a form of a statement, and not among these.
    pub fn kinds(&self) -> Vec<OpKind> {
        let is_drawn =
            |&kind: &OpKind| (self.has)(kind) && !matches!(kind.family(), Family::Loop(_));
        OpKind::ALL.iter().copied().filter(is_drawn).collect()
    }
}
