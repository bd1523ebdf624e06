//! Finds the loops in a flow, and the order in which every target computes its values.
//!
//! A flow stays one line of values, as in gated SSA form. A value belongs to a loop if it depends
//! on that loop's states or slices, so what does not is computed once, before it. No shape changes
//! from step to step, so each is worked out once too, in the order of the values.

use std::collections::HashMap;

use mnc_ops::family::Loop as Part;
use mnc_ops::{Family, OpKind};

use crate::{Flow, NodeKind, ValueId};

#[derive(Clone, Debug, PartialEq)]
pub enum Item {
    Value(ValueId),
    Loop(Loop),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Loop {
    /// The `scan`, whose one length is the number of steps.
    pub head: ValueId,
    pub states: Vec<ValueId>,
    /// What each step computes, slices included.
    pub body: Vec<Item>,
    /// Each state that changes, with its value for the next step.
    pub updates: Vec<(ValueId, ValueId)>,
    /// Each result that stacks a value of every step, with that value.
    pub stacks: Vec<(ValueId, ValueId)>,
    /// Each result that is a state after the last step, with that state.
    pub lasts: Vec<(ValueId, ValueId)>,
}

/// The value at fault, and words that follow its op's name.
pub type Misplaced = (ValueId, &'static str);

impl Item {
    /// The shapes up to this value's are due before an outermost item is computed.
    pub fn end(&self) -> ValueId {
        match self {
            Item::Value(id) => *id,
            Item::Loop(it) => it.results().max().unwrap_or(it.head),
        }
    }
}

impl Loop {
    pub fn results(&self) -> impl Iterator<Item = ValueId> {
        self.stacks.iter().chain(&self.lasts).map(|&(result, _)| result)
    }
}

impl Flow {
    pub fn order(&self) -> Result<Vec<Item>, Misplaced> {
        let nodes = self.nodes.iter().map(|node| match &node.kind {
            NodeKind::Apply { op, operands } => (Some(op.kind), &operands[..]),
            NodeKind::Parameter(_) | NodeKind::Literal(_) => (None, &[][..]),
        });
        order(&Vec::from_iter(nodes), self.returns.iter().map(|result| result.value))
    }
}

/// Each node is its op, if it has one, and its operands.
pub fn order(
    nodes: &[(Option<OpKind>, &[ValueId])],
    mut returns: impl Iterator<Item = ValueId>,
) -> Result<Vec<Item>, Misplaced> {
    const STRAY: &str = "reads a value of a loop outside that loop's steps";
    let part = |id: ValueId| match nodes[id].0.map(OpKind::family) {
        Some(Family::Loop(part)) => Some(part),
        _ => None,
    };
    let is_token = |id| matches!(part(id), Some(Part::Scan | Part::ScanNext));
    // The loop that each part is of, and the last result of each loop.
    let (mut heads, mut ends) = (Vec::from_iter(0..nodes.len()), HashMap::new());
    for (id, &(_, operands)) in nodes.iter().enumerate() {
        let takes_loop = part(id).is_some_and(|part| part != Part::Scan);
        if operands.iter().enumerate().any(|(at, &it)| is_token(it) != (takes_loop && at == 0)) {
            return Err((id, "takes a loop for a tensor, or a tensor for a loop"));
        }
        heads[id] = if takes_loop { heads[operands[0]] } else { id };
        if matches!(part(id), Some(Part::ScanLast | Part::ScanStack)) {
            ends.insert(heads[id], id);
        }
    }
    let (mut top, mut open) = (Vec::new(), HashMap::<ValueId, Loop>::new());
    // The loops that each value depends on, the innermost last. `None` until its loop ends.
    let mut within: Vec<Option<Vec<ValueId>>> = Vec::new();
    let mut around: HashMap<ValueId, Vec<ValueId>> = HashMap::new();
    for (id, &(kind, operands)) in nodes.iter().enumerate() {
        let loops_of = |ids: &[ValueId]| {
            let each = ids.iter().map(|&it| within[it].as_deref().ok_or((id, STRAY)));
            Ok(sorted(each.collect::<Result<Vec<_>, _>>()?.concat()))
        };
        let reads_shape = kind == Some(OpKind::Dim) || part(id) == Some(Part::Scan);
        let mut loops = loops_of(if reads_shape { &[] } else { operands })?;
        if !loops_of(&operands[..kind.map_or(0, OpKind::size_operands)])?.is_empty() {
            return Err((id, "has a size that could change from step to step of a scan"));
        }
        if !loops.is_empty() && matches!(kind.map(OpKind::family), Some(Family::Service(_))) {
            return Err((id, "has a shape that depends on data, which no step of a scan may have"));
        }
        let (head, mut item) = (heads[id], Some(Item::Value(id)));
        if let Some(part) = part(id) {
            if part == Part::Scan {
                open.insert(id, Loop { head, ..Loop::default() });
            }
            let own = open.get_mut(&head).ok_or((id, STRAY))?;
            let state =
                || own.states.contains(&operands[1]).then_some(operands[1]).ok_or((id, STRAY));
            match part {
                Part::Scan | Part::ScanSlice => {}
                Part::ScanState => own.states.push(id),
                Part::ScanNext => own.updates.push((state()?, operands[2])),
                Part::ScanLast => own.lasts.push((id, state()?)),
                Part::ScanStack => own.stacks.push((id, operands[1])),
            }
            if loops.last() > Some(&head) {
                return Err((id, STRAY));
            }
            let outer = around.entry(head).or_default();
            *outer = sorted(outer.iter().chain(&loops).copied().filter(|&it| it != head).collect());
            item.take_if(|_| part != Part::ScanSlice);
            loops = sorted([loops, vec![head]].concat());
        }
        let is_result = matches!(part(id), Some(Part::ScanLast | Part::ScanStack));
        within.push((!is_result).then(|| loops.clone()));
        if let Some(ended) =
            ends.get(&head).filter(|&&end| end == id).and_then(|_| open.remove(&head))
        {
            loops = around.remove(&head).unwrap_or_default();
            ended.results().for_each(|result| within[result] = Some(loops.clone()));
            item = Some(Item::Loop(ended));
        }
        match loops.last() {
            None => top.extend(item),
            Some(innermost) => open.get_mut(innermost).ok_or((id, STRAY))?.body.extend(item),
        }
    }
    returns.find(|&id| within[id] != Some(Vec::new())).map_or(Ok(top), |id| Err((id, STRAY)))
}

fn sorted(mut loops: Vec<ValueId>) -> Vec<ValueId> {
    loops.sort_unstable();
    loops.dedup();
    loops
}
