//! Describes a product to the kernels, for the runtime and for the compiler when it packs a frozen
//! factor.

use mnc_product::{Layout, Operand, Patches, Product};

/// The extents are the rows, depth and columns. If the right factor is the windows of an image,
/// the fields of [`Patches`] follow in order.
pub fn product<'a>(extents: &[i64], [left, mut right]: [Operand<'a>; 2]) -> Product<'a> {
    let extent = |position: usize| extents[position] as usize;
    if let Some(&padding) = extents.get(14..).and_then(<[_]>::first_chunk::<2>) {
        right.layout = Layout::Patches(Patches {
            channels: extent(3),
            height: extent(4),
            width: extent(5),
            kernel_height: extent(6),
            kernel_width: extent(7),
            output_height: extent(8),
            output_width: extent(9),
            stride: [10, 11].map(extent),
            dilation: [12, 13].map(extent),
            padding: padding.map(|it| it as isize),
        });
    }
    // Builds that forbid exact algebra use generated loops, and never come here.
    let (rows, depth, columns, may_use_strassen) = (extent(0), extent(1), extent(2), true);
    Product { rows, depth, columns, left, right, may_use_strassen }
}
