//! The launches that compute each op which is neither elementwise nor a reduction.

use mnc_dialect::FlowView;
use mnc_graph::ValueId;
use mnc_ops::{Family, Key, Op, OpKind};

use super::forms::Forms;
use super::launch::Word::{self, Fixed};
use super::launch::{Kernel, Launch};
use crate::ranges::Range;

pub fn count(flow: &FlowView, id: ValueId) -> Word {
    flow.nodes[id].fixed_count().map_or(Word::Count(id), Fixed)
}

/// An extent of the view of an op, which has to be the last of its step unless its shapes are known.
pub fn extent(forms: &Forms, id: ValueId, position: usize) -> Word {
    forms.fixed_extents(id).map_or(Word::Extent(position), |extents| Fixed(extents[position]))
}

/// Refuses the run, on behalf of `value`, if an element of `checked` is out of bounds.
pub fn check(flow: &FlowView, value: ValueId, checked: ValueId, bounds: Range) -> Launch {
    let words = vec![Fixed(bounds.low.into()), Fixed(bounds.high.into())];
    Launch {
        kernel: Kernel::Check,
        value,
        buffers: vec![checked],
        words,
        items: count(flow, checked),
        cost: Fixed(1),
    }
}

/// Computes the op `id` into the buffer of `result`.
pub fn of(forms: &Forms, id: ValueId, op: &Op, result: ValueId) -> Vec<Launch> {
    let flow = forms.flow;
    let operands = &flow.nodes[id].operands;
    let extent = |position| extent(forms, id, position);
    let extents = |length: usize| Vec::from_iter((0..length).map(extent));
    let parameter = |key| Fixed(op.get(key));
    let launch = |kernel, reads: &[ValueId], words, items, cost| Launch {
        kernel,
        value: id,
        buffers: [&[result], reads].concat(),
        words,
        items,
        cost,
    };
    let one = |kernel, words, items, cost| vec![launch(kernel, operands, words, items, cost)];
    // A run of each of the operand's outer rows goes to a place in each of the result's.
    let copy = |operand, run: Word, source: [Word; 2], target: [Word; 2]| {
        let words = [vec![run.clone()], source.into(), target.into()].concat();
        launch(Kernel::Copy, &[operand], words, extent(0) * run, Fixed(2))
    };
    let window = || extent(6) * extent(7);
    match (op.kind.family(), op.kind) {
        (_, OpKind::Matmul) => one(
            Kernel::Matmul { factor_bits: [0, 1].map(|side| forms.factor_bits(operands[side])) },
            vec![extent(1), extent(2), extent(0)],
            extent(0),
            extent(1) * extent(2),
        ),
        (_, OpKind::Transpose) => {
            one(Kernel::Transpose, extents(2), extent(0), extent(1) * Fixed(4))
        }
        (Family::Matrix, _) => one(Kernel::Minors(op.kind), extents(1), count(flow, id), Fixed(1)),
        (_, OpKind::Softmax) => one(
            Kernel::Softmax,
            vec![extent(1), extent(2)],
            extent(0) * extent(2),
            extent(1) * Fixed(12),
        ),
        (_, OpKind::Layernorm) => {
            one(Kernel::Layernorm, vec![extent(1)], extent(0), extent(1) * Fixed(8))
        }
        (_, OpKind::Batchnorm) => {
            let counts = operands[1..].iter().map(|&statistic| count(flow, statistic));
            one(
                Kernel::Batchnorm,
                [extent(1)].into_iter().chain(counts).collect(),
                extent(0),
                extent(1) * Fixed(8),
            )
        }
        (Family::Spatial, _) => {
            let words =
                [extents(8), vec![parameter(Key::Stride), parameter(Key::Padding)]].concat();
            let (kernel, depth) = match op.kind {
                OpKind::Conv2d => {
                    (Kernel::Conv2d { weight_bits: forms.factor_bits(operands[1]) }, extent(0))
                }
                _ => (Kernel::Pool(op.kind), Fixed(2)),
            };
            one(kernel, words, extent(3) * extent(4), extent(5) * window() * depth)
        }
        (_, OpKind::Concat) => {
            let [left, right] = [1, 3].map(|axis| extent(axis) * extent(2));
            let row = left.clone() + right.clone();
            vec![
                copy(operands[0], left.clone(), [left.clone(), Fixed(0)], [row.clone(), Fixed(0)]),
                copy(operands[1], right.clone(), [right, Fixed(0)], [row, left]),
            ]
        }
        (Family::Layout, _) => {
            let run = if op.kind == OpKind::Split { extent(3) * extent(2) } else { extent(2) };
            let source = [extent(1) * extent(2), parameter(Key::Index) * run.clone()];
            vec![copy(operands[0], run.clone(), source, [run, Fixed(0)])]
        }
        _ => {
            let (reads, words) =
                (&operands[op.kind.size_operands()..], vec![extent(1), parameter(Key::Stream)]);
            let cost = Fixed(if op.kind == OpKind::Random { 16 } else { 2 });
            vec![launch(Kernel::Construct(op.kind), reads, words, count(flow, id), cost)]
        }
    }
}
