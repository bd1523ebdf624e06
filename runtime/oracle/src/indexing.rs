//! Ops that pick, add up or order the elements along one axis.

use std::cmp::Reverse;

use mnc_graph::Tensor;
use mnc_ops::family::Indexing;
use mnc_ops::{Key, Op, shape};

use crate::elements::{Elements, Fault, require, try_collect};
use crate::lanes::Lanes;

pub fn compute(
    kind: Indexing,
    op: &Op,
    operands: &[&Tensor],
    result: &mut Elements,
) -> Result<(), Fault> {
    let (x, axis) = (operands[0], shape::axis(op, operands[0].shape().len()));
    let lanes = Lanes::along(x, axis);
    let length = lanes.length();
    if let Some(indices) = operands.get(1) {
        require(indices, 0, length as i32 - 1)?;
    }
    // The operand's elements, one lane after another.
    let by_lane = || try_collect((0..x.data().len()).map(|at| lanes.at(at / length, at % length)));
    let (kept, all) = match kind {
        Indexing::Gather | Indexing::EmbeddingLookup => {
            let indices = operands[1].data();
            return result.fill(|element| {
                let (lane, position) = lanes.locate(element, indices.len());
                lanes.at(lane, indices[position] as usize)
            });
        }
        Indexing::ScatterAdd => {
            let (mut sums, added) = (by_lane()?, operands[2]);
            let slices = (!added.shape().is_empty()).then(|| Lanes::along(added, axis));
            for (lane, sums) in sums.chunks_mut(length.max(1)).enumerate() {
                for (position, &index) in operands[1].data().iter().enumerate() {
                    sums[index as usize] += slices
                        .as_ref()
                        .map_or_else(|| added.data()[0].into(), |it| it.at(lane, position));
                }
            }
            (length, sums)
        }
        Indexing::Cumsum => {
            let mut sums = by_lane()?;
            (0..sums.len()).filter(|at| at % length > 0).for_each(|at| sums[at] += sums[at - 1]);
            (length, sums)
        }
        Indexing::Sort | Indexing::Argsort | Indexing::Topk => {
            let gives_indices = kind == Indexing::Argsort || op.get(Key::Output) == 1;
            let mut all = by_lane()?;
            for lane in all.chunks_mut(length.max(1)) {
                let mut pairs = try_collect(lane.iter().copied().enumerate())?;
                match kind == Indexing::Topk {
                    true => pairs.sort_by_key(|&(_, value)| Reverse(value)),
                    false => pairs.sort_by_key(|&(_, value)| value),
                }
                for (slot, (index, value)) in lane.iter_mut().zip(pairs) {
                    *slot = if gives_indices { index as i128 } else { value };
                }
            }
            (op.given(Key::K).map_or(length, |k| k as usize), all)
        }
    };
    result.fill(|element| {
        let (lane, position) = lanes.locate(element, kept);
        all[lane * length + position]
    })
}
