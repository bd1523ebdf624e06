//! States `matmul` and `conv2d` as matrix products, for the runtime and for the compiler when
//! it packs a frozen factor.

use mnc_ops::view::MAX_EXTENTS;
use mnc_ops::{Key, Op, OpKind};
use mnc_product::{Layout, Operand, Patches, Product};

/// The positions among the op's operands of the left and the right factor.
pub fn factor_positions(kind: OpKind) -> [usize; 2] {
    if kind == OpKind::Conv2d { [1, 0] } else { [0, 1] }
}

pub fn product<'a>(
    op: &Op,
    extents: [i64; MAX_EXTENTS],
    [left, right]: [Operand<'a>; 2],
) -> Product<'a> {
    // Builds that forbid exact algebra use generated loops, and never come here.
    let may_use_strassen = true;
    let extents = extents.map(|extent| extent as usize);
    if op.kind == OpKind::Matmul {
        let [rows, depth, columns, ..] = extents;
        return Product { rows, depth, columns, left, right, may_use_strassen };
    }
    let [channels, height, width, rows, output_height, output_width, kernel_height, kernel_width] =
        extents;
    let patches = Patches {
        channels,
        height,
        width,
        kernel_height,
        kernel_width,
        output_height,
        output_width,
        stride: op.get(Key::Stride) as usize,
        padding: op.get(Key::Padding) as isize,
    };
    Product {
        rows,
        depth: channels * kernel_height * kernel_width,
        columns: output_height * output_width,
        left,
        right: Operand { layout: Layout::Patches(patches), ..right },
        may_use_strassen,
    }
}
