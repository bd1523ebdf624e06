//! Groups elementwise ops with each other, with the product before them and with the reduction
//! after them, so that only the last result reaches memory.
//!
//! An op joins a group only if all its users are in it, so nothing is computed twice.

use std::collections::HashSet;

use melior::Context;
use melior::ir::Module;
use mnc_dialect::FlowView;
use mnc_graph::{Failure, ValueId};
use mnc_ops::{Family, Op};

use crate::Options;
use crate::native::forms::{Forms, Group, ProductForm};
use crate::native::launch::cost;

/// A longer group gains nothing more, and spills its constants from the registers.
const MOST_MEMBERS: usize = 32;
/// Bounds compile time. Past it, a group that needs a new kernel stays as separate ops, which
/// share the general kernels.
const BUDGET: usize = 1200;
/// What a kernel costs to compile beyond its ops, in additions.
const KERNEL_COST: usize = 12;

pub fn run<'c>(
    context: &'c Context,
    module: &mut Module<'c>,
    options: &Options,
) -> Result<(), Failure> {
    let (mut kernels, mut spent) = (HashSet::new(), 0);
    for flow in super::rewritable(context, module) {
        let forms = Forms::new(&flow, true, &options.target);
        let mut groups = groups(&forms);
        groups.retain(|group| {
            let signature = signature(&forms, group);
            if !kernels.contains(&signature) && spent < BUDGET {
                let ops = group.iter().filter_map(|&id| flow.nodes[id].op());
                spent += KERNEL_COST + ops.map(|op| cost(op.kind)).sum::<usize>();
                return kernels.insert(signature);
            }
            kernels.contains(&signature)
        });
        flow.fuse(&groups);
    }
    Ok(())
}

/// The groups of two or more ops, each in the order of the flow.
fn groups(forms: &Forms) -> Vec<Vec<ValueId>> {
    let flow = forms.flow;
    let mut groups: Vec<Group> = Vec::new();
    let mut group_of = vec![None; flow.nodes.len()];
    for id in (0..flow.nodes.len()).rev() {
        let mut of_users = flow.nodes[id].users.iter().map(|&user| group_of[user]);
        let first = of_users.next().flatten();
        let common =
            first.filter(|_| of_users.all(|group| group == first) && !flow.is_returned(id));
        group_of[id] = common
            .filter(|&group: &usize| {
                groups[group].members.len() < MOST_MEMBERS && groups[group].admit(forms, id)
            })
            .or_else(|| {
                let mut group = Group::default();
                (!would_store_a_broadcast(forms, id) && group.admit(forms, id)).then(|| {
                    groups.push(group);
                    groups.len() - 1
                })
            });
    }
    let members =
        groups.into_iter().rev().map(|group| Vec::from_iter(group.members.into_iter().rev()));
    members.filter(|members| members.len() > 1).collect()
}

/// A reduction along an axis cannot take in an outer product, so it must not take the ops that
/// could either.
fn would_store_a_broadcast(forms: &Forms, id: ValueId) -> bool {
    let nodes = &forms.flow.nodes;
    let is_in = |id: ValueId, family| nodes[id].op().is_some_and(|op| op.kind.family() == family);
    if !is_in(id, Family::Reduction) || forms.reduces_whole(id) {
        return false;
    }
    let mut reached = nodes[id].operands.clone();
    for next in 0..2 * MOST_MEMBERS {
        if let Some(&id) = reached.get(next).filter(|&&id| is_in(id, Family::Elementwise)) {
            reached.extend(&nodes[id].operands);
        }
    }
    reached.into_iter().any(|id| forms.product(id) == Some(ProductForm::Outer))
}

/// Each op, with each operand as a member's position or as a stored value.
type Signature = Vec<(Option<Op>, Vec<Result<usize, (usize, bool, Option<bool>)>>)>;

/// Groups with equal signatures can share a kernel that takes its constants as arguments.
fn signature(forms: &Forms, group: &[ValueId]) -> Signature {
    let flow: &FlowView = forms.flow;
    let mut stored = Vec::new();
    let mut describe = |operand: &ValueId| {
        group.binary_search(operand).map_err(|_| {
            if !stored.contains(operand) {
                stored.push(*operand);
            }
            let position = stored.iter().position(|id| id == operand).unwrap_or_default();
            let is_single = flow.nodes[*operand].fixed_count().map(|count| count == 1);
            (position, forms.constant(*operand).is_some(), is_single)
        })
    };
    let members = group.iter().map(|&id| &flow.nodes[id]);
    members
        .map(|node| (node.op().copied(), node.operands.iter().map(&mut describe).collect()))
        .collect()
}
