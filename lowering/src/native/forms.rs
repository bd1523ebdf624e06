//! The choices of form that fusion and scheduling have to agree on.

use mnc_dialect::{FlowView, Kind, Mode};
use mnc_graph::ValueId;
use mnc_ops::shape::reduced_axis;
use mnc_ops::view::{self, MAX_EXTENTS};
use mnc_ops::{Family, OpKind};

use crate::Target;
use crate::ranges::{Range, Ranges, Trust};
use crate::tables::Table;

/// Up to this many vector multiplications, loops built for the shape beat packing.
const SMALL_PRODUCT: i64 = 4096;
/// With fewer filters, a packed patch is not used often enough to repay its packing.
const FEW_FILTERS: i64 = 4;

/// How a `matmul` or a `conv2d` is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProductForm {
    /// Each element is one multiplication, so it is elementwise work. Maned programs broadcast so.
    Outer,
    Generated,
    /// By the runtime's packed kernels.
    Tuned,
}

pub struct Forms<'f, 'c> {
    pub flow: &'f FlowView<'c>,
    /// Present where shortcuts are allowed, which is in optimised code that wraps.
    proved: Option<Ranges>,
    is_freestanding: bool,
}

impl<'f, 'c> Forms<'f, 'c> {
    pub fn new(flow: &'f FlowView<'c>, optimise: bool, target: &Target) -> Self {
        let is_free = optimise && flow.mode == Mode::Wrap;
        let proved = is_free.then(|| Ranges::of(flow, Trust::Nothing));
        Forms { flow, proved, is_freestanding: target.is_freestanding() }
    }

    pub fn allows_shortcuts(&self) -> bool {
        self.proved.is_some()
    }

    /// What every element of the value is, whatever the inputs.
    pub fn constant(&self, id: ValueId) -> Option<i32> {
        self.proved.as_ref()?[id].constant()
    }

    /// The width in which a generated product reads this factor. Freestanding weights fill a
    /// small flash memory, so they are stored no wider than they need.
    pub fn factor_bits(&self, id: ValueId) -> u32 {
        let is_weights =
            self.is_freestanding && matches!(self.flow.nodes[id].kind, Kind::Constant(_));
        let range =
            self.proved.as_ref().filter(|_| is_weights).map_or(Range::ANY, |ranges| ranges[id]);
        let holds = |bits: &u32| {
            Range { low: -1 << (bits - 1), high: (1 << (bits - 1)) - 1 }.contains(range)
        };
        [8, 16].into_iter().find(holds).unwrap_or(32)
    }

    pub fn fixed_extents(&self, id: ValueId) -> Option<[i64; MAX_EXTENTS]> {
        let node = &self.flow.nodes[id];
        Some(view::extents(node.op()?, &self.flow.fixed_operand_shapes(id)?, node.fixed_shape()?))
    }

    pub fn product(&self, id: ValueId) -> Option<ProductForm> {
        let is_small = |[rows, depth, columns, ..]: [i64; MAX_EXTENTS]| {
            // With few rows the time goes to loading the right factor, which packing narrows.
            (rows.max(8) * depth.max(1)).saturating_mul((columns + 7) / 8) <= SMALL_PRODUCT
        };
        let length = |position, axis| self.flow.operand(id, position).length(axis);
        Some(match self.flow.nodes[id].op()?.kind {
            OpKind::Matmul | OpKind::Conv2d if !self.allows_shortcuts() => ProductForm::Generated,
            OpKind::Matmul if length(0, 1).or(length(1, 0)) == Some(1) => ProductForm::Outer,
            OpKind::Matmul | OpKind::Conv2d if self.is_freestanding => ProductForm::Generated,
            OpKind::Matmul if self.fixed_extents(id).is_some_and(is_small) => {
                ProductForm::Generated
            }
            OpKind::Conv2d if length(1, 0).is_some_and(|filters| filters < FEW_FILTERS) => {
                ProductForm::Generated
            }
            OpKind::Matmul | OpKind::Conv2d => ProductForm::Tuned,
            _ => return None,
        })
    }

    /// Whether the op is sure to reduce all of its operand to one element.
    pub fn reduces_whole(&self, id: ValueId) -> bool {
        let node = &self.flow.nodes[id];
        node.op()
            .filter(|op| op.kind.family() == Family::Reduction)
            .is_some_and(|op| reduced_axis(op).is_none() || node.fixed_count() == Some(1))
    }

    /// The operand whose elements have to be checked before the op runs, and their bounds.
    pub fn domain(&self, id: ValueId) -> Option<(ValueId, Range)> {
        let node = &self.flow.nodes[id];
        let (position, domain) = match node.op()?.kind {
            OpKind::Sqrt | OpKind::Isqrt => (0, Range { low: 0, ..Range::ANY }),
            OpKind::Batchnorm => (2, Range { low: 0, ..Range::ANY }),
            OpKind::Exp => {
                let greatest = Table::of(OpKind::Exp).greatest_argument(self.flow.unit);
                (0, Range { high: greatest.try_into().ok()?, ..Range::ANY })
            }
            _ => return None,
        };
        let operand = node.operands[position];
        let is_proved = self.proved.as_ref().is_some_and(|ranges| domain.contains(ranges[operand]));
        (!is_proved).then_some((operand, domain))
    }
}

/// What a fused group holds so far, while it grows from its last op toward its first.
#[derive(Default)]
pub struct Group {
    /// The last op first.
    pub members: Vec<ValueId>,
    has_product: bool,
    has_outer_product: bool,
    /// Whether a member may have fewer elements than the group, or another shape.
    has_loose_shapes: bool,
    /// Whether the elements are not visited by the rows of the members' shape.
    ignores_rows: bool,
    is_reduction: bool,
}

impl Group {
    /// Adds an op whose users are all members, if one pass over the elements can compute it.
    pub fn admit(&mut self, forms: &Forms, id: ValueId) -> bool {
        let node = &forms.flow.nodes[id];
        let Some(op) =
            node.op().filter(|_| forms.allows_shortcuts() && forms.constant(id).is_none())
        else {
            return false;
        };
        // A product is computed in the result's buffer, and an outer one by the result's rows.
        let spans_result = !self.has_loose_shapes
            || (node.fixed_count().is_some() && node.fixed_count() == self.count(forms));
        let must_be_stored = |&user: &ValueId| {
            forms.product(user).is_some()
                || forms.domain(user).is_some_and(|(operand, _)| operand == id)
        };
        if !self.members.is_empty() && node.users.iter().any(must_be_stored) {
            return false;
        }
        match (op.kind, forms.product(id)) {
            (_, Some(ProductForm::Outer)) if spans_result && !self.ignores_rows => {
                self.has_outer_product = true
            }
            (_, Some(ProductForm::Outer)) => return false,
            // Its loops need its view, and the runtime keeps only that of a step's last op.
            (_, Some(ProductForm::Generated)) if forms.fixed_extents(id).is_none() => return false,
            (_, Some(_)) if spans_result && !self.has_product && !self.is_reduction => {
                self.has_product = true
            }
            (OpKind::Reshape, _) if !self.has_outer_product => self.ignores_rows = true,
            (OpKind::ScalarMul, _) => {
                let is_rank_0 =
                    |&operand: &ValueId| forms.flow.nodes[operand].fixed_shape() == Some(&[]);
                self.has_loose_shapes |= !node.operands.iter().any(is_rank_0);
            }
            _ if op.kind.family() == Family::Elementwise => {}
            _ if self.members.is_empty() && op.kind.family() == Family::Reduction => {
                self.is_reduction = true;
                self.ignores_rows = !forms.reduces_whole(id);
            }
            _ => return false,
        }
        self.members.push(id);
        true
    }

    fn count(&self, forms: &Forms) -> Option<i64> {
        let last = *self.members.first()?;
        if self.is_reduction { forms.flow.operand(last, 0) } else { &forms.flow.nodes[last] }
            .fixed_count()
    }
}
