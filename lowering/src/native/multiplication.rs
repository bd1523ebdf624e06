//! A product that the runtime's packed kernels compute.

use mnc_graph::ValueId;
use mnc_primitives::{BufferId, Factor, Index, Product, Program};
use mnc_product::{Layout, Operand, Side};

use super::kernels::Launch;

pub struct Multiplication {
    pub site: ValueId,
    pub product: Product,
    pub is_transposed: [bool; 2],
    /// They rest on promises, so the kernels take them as guesses.
    pub ranges: [(i32, i32); 2],
    pub result: BufferId,
    /// With the position of the product among its buffers.
    pub epilogue: Option<(Launch, usize)>,
}

/// Equal for products that pack a factor alike.
pub type PackingKey = (Factor, usize, bool, [(i32, i32); 2], Vec<i64>);

impl Multiplication {
    /// As the runtime takes them.
    pub fn extents(&self) -> Vec<Index> {
        let Product { rows, depth, columns, window, .. } = self.product.clone();
        let patches = window.into_iter().flat_map(|it| {
            let steps = [it.stride, it.dilation, it.padding].map(|pair| pair.map(Index::from));
            [&[it.channels][..], &it.image, &it.kernel, &it.result, steps.as_flattened()].concat()
        });
        [rows, depth, columns].into_iter().chain(patches).collect()
    }

    /// The packed form of a constant factor, or nothing if packing it ahead does not pay.
    pub fn packed(&self, program: &Program, side: usize) -> Vec<u8> {
        let factor = &self.product.factors[side];
        let Some(elements) =
            program.buffers[factor.buffer].elements().filter(|_| factor.is_shared())
        else {
            return Vec::new();
        };
        let mut data: [&[i32]; 2] = [&[]; 2];
        data[side] = &elements;
        let (product, side) = (self.described(data), [Side::Left, Side::Right][side]);
        let mut packed = vec![0; mnc_product::prepacked_bytes(&product, side)];
        if !packed.is_empty() {
            mnc_product::prepack(&product, side, &mut packed);
        }
        packed
    }

    pub fn packing_key(&self, side: usize) -> PackingKey {
        (
            self.product.factors[side].clone(),
            side,
            self.is_transposed[side],
            self.ranges,
            self.known_extents(),
        )
    }

    /// The product without its data, if every extent is known.
    pub fn fixed<'d>(&self, packed: &'d [Vec<u8>; 2]) -> Option<mnc_product::Product<'d>> {
        self.extents().iter().try_for_each(|extent| extent.fixed().map(drop))?;
        let mut product = self.described([&[]; 2]);
        [product.left.packed, product.right.packed] =
            packed.each_ref().map(|bytes| (!bytes.is_empty()).then_some(&bytes[..]));
        Some(product)
    }

    fn described<'d>(&self, data: [&'d [i32]; 2]) -> mnc_product::Product<'d> {
        let operands = [0, 1].map(|side| {
            let layout = if self.is_transposed[side] { Layout::Transposed } else { Layout::Rows };
            Operand { data: data[side], layout, range: self.ranges[side], packed: None }
        });
        mnc_core::product::product(&self.known_extents(), operands)
    }

    /// With 0 for what is not known.
    fn known_extents(&self) -> Vec<i64> {
        self.extents().iter().map(|extent| extent.fixed().unwrap_or(0)).collect()
    }
}
