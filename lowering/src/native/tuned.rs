//! What the compiler knows of a product that the runtime's packed kernels will compute.

use mnc_dialect::{FlowView, Node};
use mnc_graph::ValueId;
use mnc_ops::view::{self, MAX_EXTENTS};
use mnc_ops::{Op, OpKind};
use mnc_product::{Layout, Operand, Product, Side};

use super::schedule::Factor;
use crate::ranges::Range;

pub struct Tuned<'a> {
    pub flow: &'a FlowView<'a>,
    pub product: ValueId,
    pub factors: [Factor; 2],
}

/// Equal for products that pack a factor alike.
#[derive(PartialEq, Eq, Hash)]
pub struct PackingKey {
    factor: Factor,
    side: usize,
    other: Range,
    op: Option<Op>,
    extents: Option<[i64; MAX_EXTENTS]>,
}

impl Tuned<'_> {
    /// The packed form of a constant factor, or nothing if packing it ahead does not pay.
    pub fn packed(&self, side: usize) -> Vec<u8> {
        let Some(elements) = self.flow.nodes[self.factors[side].value].elements() else {
            return Vec::new();
        };
        let mut data: [&[i32]; 2] = [&[]; 2];
        data[side] = &elements;
        let Some(product) = self.as_product(data) else { return Vec::new() };
        let side = [Side::Left, Side::Right][side];
        let mut packed = vec![0; mnc_product::prepacked_bytes(&product, side)];
        if !packed.is_empty() {
            mnc_product::prepack(&product, side, &mut packed);
        }
        packed
    }

    pub fn packing_key(&self, side: usize) -> PackingKey {
        let (op, extents) = (self.flow.nodes[self.product].op().copied(), self.extents());
        PackingKey {
            factor: self.factors[side],
            side,
            other: self.factors[1 - side].range,
            op,
            extents,
        }
    }

    /// The product without its data, if every shape is known.
    pub fn fixed<'d>(&self, packed: &'d [Vec<u8>; 2]) -> Option<Product<'d>> {
        self.flow.fixed_operand_shapes(self.product)?;
        let mut product = self.as_product([&[]; 2])?;
        [product.left.packed, product.right.packed] =
            packed.each_ref().map(|bytes| (!bytes.is_empty()).then_some(&bytes[..]));
        Some(product)
    }

    fn as_product<'d>(&self, data: [&'d [i32]; 2]) -> Option<Product<'d>> {
        let operands = [0, 1].map(|side| {
            let Factor { is_transposed, range, .. } = self.factors[side];
            let layout = if is_transposed { Layout::Transposed } else { Layout::Rows };
            Operand { data: data[side], layout, range: (range.low, range.high), packed: None }
        });
        let op = self.flow.nodes[self.product].op()?;
        Some(mnc_runtime::product::product(op, self.extents()?, operands))
    }

    /// The view of the product, with 0 for what is not known.
    fn extents(&self) -> Option<[i64; MAX_EXTENTS]> {
        let (node, left, right) = (
            &self.flow.nodes[self.product],
            self.flow.operand(self.product, 0),
            self.flow.operand(self.product, 1),
        );
        let lengths = |node: &Node, rank| {
            Vec::from_iter((0..rank).map(|axis| node.length(axis).unwrap_or(0)))
        };
        let op = node.op()?;
        if op.kind == OpKind::Matmul {
            let depth = left.length(1).or(right.length(0))?;
            let result = lengths(node, 2);
            return Some(view::extents(op, &[&[result[0], depth]], &result));
        }
        let mut image = lengths(left, left.shape.as_ref().map_or(3, Vec::len));
        if let [channels, _, _] = &mut image[..] {
            *channels = right.length(1)?;
        }
        Some(view::extents(op, &[&image, &lengths(right, 4)], &lengths(node, 3)))
    }
}
