//! Exact wrapping int32 matrix products. Never allocates, starts a thread or rounds.
#![no_std]

mod isa;
mod product;

pub use isa::Isa;
pub use product::{Epilogue, Layout, Operand, Patches, Product, Side, Workers};

pub fn scratch_bytes(_: &Product, _: Isa, _threads: usize) -> usize {
    0
}

pub fn multiply(
    product: &Product,
    result: &mut [i32],
    _scratch: &mut [u8],
    _: Isa,
    _: &dyn Workers,
    epilogue: Option<Epilogue>,
) {
    let Product { rows, depth, columns, left, right, .. } = *product;
    for (index, cell) in result[..rows * columns].iter_mut().enumerate() {
        *cell = (0..depth).fold(0i32, |sum, k| {
            let a = element(&left, (rows, depth), index / columns, k);
            sum.wrapping_add(a.wrapping_mul(element(&right, (depth, columns), k, index % columns)))
        });
    }
    if let Some(epilogue) = epilogue {
        epilogue(result.as_mut_ptr(), 0, rows * columns);
    }
}

fn element(operand: &Operand, (rows, columns): (usize, usize), row: usize, column: usize) -> i32 {
    match operand.layout {
        Layout::Rows => operand.data[row * columns + column],
        Layout::Transposed => operand.data[column * rows + row],
        Layout::Patches(p) => {
            let at = |output: usize, tap: usize| {
                (output * p.stride + tap).wrapping_sub(p.padding as usize)
            };
            let y = at(column / p.output_width, row / p.kernel_width % p.kernel_height);
            let x = at(column % p.output_width, row % p.kernel_width);
            let channel = row / (p.kernel_width * p.kernel_height);
            if y < p.height && x < p.width {
                operand.data[(channel * p.height + y) * p.width + x]
            } else {
                0
            }
        }
    }
}

pub fn prepacked_bytes(_: &Product, _: Side, _: Isa) -> usize {
    0
}

pub fn prepack(_: &Product, _: Side, _: Isa, into: &mut [u8]) {
    into.fill(0)
}

pub struct Strategy;

impl core::fmt::Display for Strategy {
    fn fmt(&self, formatter: &mut core::fmt::Formatter) -> core::fmt::Result {
        formatter.write_str("plain loops")
    }
}

pub fn describe(_: &Product, _: Isa) -> Strategy {
    Strategy
}
