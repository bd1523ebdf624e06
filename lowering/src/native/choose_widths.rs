//! Stores constants no wider than they need, where they fill a small flash memory.

use mnc_primitives::{Product, Program, Step};

use super::kernels::transpose;

pub fn run(program: &mut Program) {
    let mut is_free = vec![true; program.buffers.len()];
    let needs_int32 = |step: &Step| match step.nest() {
        Some(nest) if transpose::sides(nest).is_none() => {
            let over_windows = Product::of(nest).filter(|(product, _)| product.window.is_some());
            Vec::from_iter(over_windows.map(|(product, _)| product.factors[1].buffer))
        }
        _ => step.reads(),
    };
    let pinned = program.steps.iter().flat_map(needs_int32).chain(program.returns.iter().copied());
    pinned.for_each(|buffer| is_free[buffer] = false);
    for (buffer, is_free) in program.buffers.iter_mut().zip(is_free) {
        if is_free && buffer.is_known() {
            buffer.bits = buffer.bounds.signed_bits().next_power_of_two().max(8);
        }
    }
}
