//! Turns values of a flow into one module, making each legal for the encoding on the way.
//!
//! ABI v1 has no constant but 0 and no rank 0. So a constant becomes an input or is computed, a
//! scalar travels as `[1]`, and `x x ==` with `scalar_mul` spreads it over the shape of `x`.

use std::collections::HashMap;
use std::sync::Arc;

use mnc_bark_wire::{Abi, Action, Instruction, Module, Register};
use mnc_graph::{Failure, NodeKind, Tensor, ValueId};
use mnc_ops::{Family, Key, Op, OpKind, shape};

use crate::source::{Source, unsendable};

#[derive(Clone, Copy, Debug)]
pub struct Style {
    pub abi: Abi,
    /// Writes what Maned writes, even where the protocol leaves a worker's answer open: a `CONST`
    /// against a tensor, and an int8 job.
    pub is_literal: bool,
    /// Whether the worker has the two ops that spread a scalar.
    pub can_spread: bool,
    /// Whether it has the second version of the wide encoding, and with it the whole language.
    pub is_current: bool,
}

impl Style {
    pub fn new(abi: Abi, is_optimised: bool) -> Self {
        Style { abi, is_literal: !is_optimised, can_spread: true, is_current: abi == Abi::Wide }
    }
}

/// What a parameter of the module takes.
#[derive(Clone)]
pub enum Feed {
    Value(ValueId),
    Constant(Arc<Tensor>),
}

/// A position among the assembler's entries. Registers are numbered once all are known.
type Slot = usize;

struct Entry {
    /// Its sources are still to be filled in from `operands`.
    action: Action,
    operands: Vec<Slot>,
    clock: Option<i64>,
}

pub struct Assembler<'a> {
    source: &'a Source<'a>,
    style: Style,
    entries: Vec<Entry>,
    pub feeds: Vec<Feed>,
    /// An upper bound on the bytes of the instructions so far.
    pub bytes: usize,
    /// How many more scalar constants may become inputs. The others are computed.
    pub liftable: usize,
    held: HashMap<ValueId, Slot>,
    computed: HashMap<u32, Slot>,
    /// By the first value of each shape: its ones, and each scalar spread over it.
    ones: HashMap<ValueId, Slot>,
    spread: HashMap<(Slot, ValueId), Slot>,
}

impl<'a> Assembler<'a> {
    pub fn new(source: &'a Source<'a>, style: Style) -> Self {
        let (entries, feeds, held, computed, ones, spread) = Default::default();
        let (bytes, liftable) = (0, usize::MAX);
        Assembler { source, style, entries, feeds, bytes, liftable, held, computed, ones, spread }
    }

    pub fn values(&self) -> usize {
        self.entries.len()
    }

    pub fn actions_from(&self, first: usize) -> impl Iterator<Item = &Action> {
        self.entries[first..].iter().map(|entry| &entry.action)
    }

    pub fn holds(&self, id: ValueId) -> bool {
        self.held.contains_key(&id)
    }

    /// Adds the whole flow in source order. Every parameter keeps its place, used or not.
    pub fn add_all(&mut self) -> Result<(), Failure> {
        let nodes = self.source.flow.nodes.iter().enumerate();
        for (id, node) in nodes {
            match &node.kind {
                NodeKind::Apply { op, operands } => self.add(id, op, operands)?,
                NodeKind::Literal(value) if !self.is_inline(value) => {}
                _ => drop(self.value(id)?),
            }
        }
        Ok(())
    }

    /// Adds an op. An operand that is not yet held becomes an input.
    pub fn add(&mut self, id: ValueId, op: &Op, operands: &[ValueId]) -> Result<(), Failure> {
        self.source.check_op(id, op, operands, self.style.is_current)?;
        // The axis of a `layernorm` only asserts a rank, which a known shape has met already.
        let is_settled = op.kind == OpKind::Layernorm
            && op.has_early_form()
            && self.source.shape(operands[0]).is_some();
        let op = if is_settled { op.kind.into() } else { *op };
        let (op, operands) = match self.style.abi {
            Abi::V1 => self.legalise(id, op, operands)?,
            Abi::Wide => (op, self.all(operands)?),
        };
        let slot = self.apply(op, operands);
        let origin = &self.source.flow.nodes[id].origin;
        self.entries[slot].clock = origin.clock.filter(|_| origin.is_bound);
        self.held.insert(id, slot);
        Ok(())
    }

    fn legalise(
        &mut self,
        id: ValueId,
        op: Op,
        operands: &[ValueId],
    ) -> Result<(Op, Vec<Slot>), Failure> {
        let source = self.source;
        let refuse = |reason: String| Err(unsendable(source.flow, id, reason));
        let lacks =
            |what| format!("ABI v1 has no {what}; mnc's own workers do, in the wide encoding");
        if !Abi::V1.has(op.kind) {
            return refuse(lacks("such op"));
        }
        if matches!(op.kind.family(), Family::Reduction(_)) {
            return match (op.given(Key::Axis), source.shape(operands[0])) {
                (None, _) | (Some(0), Some([_])) => Ok((op.kind.into(), self.all(operands)?)),
                (Some(axis @ 0..2), Some(shape @ [_, _]))
                    if op.kind == OpKind::Sum && shape[axis as usize] > 0 =>
                {
                    self.sum_as_product(operands[0], axis, shape[axis as usize])
                }
                _ => refuse(lacks("reduction along an axis")),
            };
        }
        if let Some(misfit) = Abi::V1.misfit(&op) {
            return refuse(format!("in ABI v1, {misfit}"));
        }
        let (Family::Elementwise(_), &[left, right]) = (op.kind.family(), operands) else {
            return Ok((op, self.all(operands)?));
        };
        let needs_spreading = |scalar, tensor| {
            let is_const = self.literal(scalar).is_some_and(|value| self.is_inline(value));
            source.is_scalar(scalar) && !source.is_scalar(tensor) && !is_const
        };
        let (scalar, tensor) = match (needs_spreading(left, right), needs_spreading(right, left)) {
            (true, _) => (left, right),
            (_, true) => (right, left),
            _ => return Ok((op, self.all(operands)?)),
        };
        // Of two operands with one element each, the first is the factor.
        if op.kind == OpKind::ScalarMul || (op.kind == OpKind::Mul && self.style.can_spread) {
            return Ok((OpKind::ScalarMul.into(), self.all(&[scalar, tensor])?));
        }
        let mut slots = vec![self.value(tensor)?];
        slots.insert(usize::from(scalar == right), self.spread_over(scalar, tensor)?);
        Ok((op, slots))
    }

    fn sum_as_product(
        &mut self,
        matrix: ValueId,
        axis: i64,
        length: i64,
    ) -> Result<(Op, Vec<Slot>), Failure> {
        let shape = if axis == 0 { [1, length] } else { [length, 1] };
        let mut slots = vec![self.value(matrix)?];
        slots.insert(axis as usize, self.filled(&shape, 1)?);
        Ok((OpKind::Matmul.into(), slots))
    }

    fn spread_over(&mut self, scalar: ValueId, tensor: ValueId) -> Result<Slot, Failure> {
        match (self.source.fixed_shape(tensor), self.literal(scalar)) {
            (Some([1]), _) => return self.value(scalar),
            (Some(shape), Some(value)) if !self.style.can_spread => {
                return self.filled(shape, value.data()[0]);
            }
            _ => {}
        }
        let (template, alike) = (self.value(tensor)?, self.source.first_alike(tensor));
        let ones = match self.ones.get(&alike) {
            Some(&ones) => ones,
            None => self.apply(OpKind::Eq.into(), vec![template; 2]),
        };
        self.ones.insert(alike, ones);
        if self.literal(scalar).is_some_and(|value| value.data() == [1]) {
            return Ok(ones);
        }
        let factor = self.value(scalar)?;
        let spread = match self.spread.get(&(factor, alike)) {
            Some(&spread) => spread,
            None => self.apply(OpKind::ScalarMul.into(), vec![factor, ones]),
        };
        self.spread.insert((factor, alike), spread);
        Ok(spread)
    }

    fn filled(&mut self, shape: &[i64], element: i32) -> Result<Slot, Failure> {
        let tensor = Tensor::shaped(shape, vec![element; shape::count(shape) as usize])?;
        Ok(self.input(Feed::Constant(Arc::new(tensor)), false))
    }

    fn literal(&self, id: ValueId) -> Option<&'a Arc<Tensor>> {
        if let NodeKind::Literal(value) = &self.source.flow.nodes[id].kind {
            Some(value)
        } else {
            None
        }
    }

    /// Whether a constant stands in the module as it is.
    fn is_inline(&self, value: &Tensor) -> bool {
        let is_zero = value.shape().is_empty() && value.data() == [0];
        self.style.abi == Abi::Wide || (self.style.is_literal && is_zero)
    }

    fn all(&mut self, ids: &[ValueId]) -> Result<Vec<Slot>, Failure> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn value(&mut self, id: ValueId) -> Result<Slot, Failure> {
        if let Some(&slot) = self.held.get(&id) {
            return Ok(slot);
        }
        self.source.check_travels(id)?;
        let is_scalar = self.source.is_scalar(id);
        let slot = match self.literal(id) {
            None => self.input(Feed::Value(id), is_scalar),
            Some(value) if self.is_inline(value) => {
                self.push(Action::Constant(Arc::clone(value)), Vec::new())
            }
            Some(value) if is_scalar && self.liftable == 0 && !self.entries.is_empty() => {
                self.compute(value.data()[0])
            }
            Some(value) => {
                self.liftable = self.liftable.saturating_sub(is_scalar.into());
                self.input(Feed::Constant(Arc::clone(value)), is_scalar)
            }
        };
        self.held.insert(id, slot);
        Ok(slot)
    }

    /// Builds a `[1]` of any value out of the first register, whatever that holds.
    fn compute(&mut self, value: i32) -> Slot {
        let key = value.cast_unsigned();
        if let Some(&slot) = self.computed.get(&key) {
            return slot;
        }
        let (kind, operands) = match value {
            1 => (OpKind::Max, vec![self.apply(OpKind::Eq.into(), vec![0, 0])]),
            0 => (OpKind::Sub, vec![self.compute(1); 2]),
            _ if value == i32::MIN => (OpKind::Add, vec![self.compute(1 << 30); 2]),
            ..0 => (OpKind::Sub, vec![self.compute(0), self.compute(-value)]),
            _ if value.isqrt().pow(2) == value => {
                (OpKind::Mul, vec![self.compute(value.isqrt()); 2])
            }
            _ if value % 2 == 0 => (OpKind::Add, vec![self.compute(value / 2); 2]),
            _ => (OpKind::Add, vec![self.compute(value - 1), self.compute(1)]),
        };
        let slot = self.apply(kind.into(), operands);
        self.computed.insert(key, slot);
        slot
    }

    fn input(&mut self, feed: Feed, is_scalar: bool) -> Slot {
        self.feeds.push(feed);
        let is_scalar = is_scalar && self.style.abi == Abi::Wide;
        self.push(Action::Parameter { is_scalar }, Vec::new())
    }

    fn apply(&mut self, op: Op, operands: Vec<Slot>) -> Slot {
        self.push(Action::Apply { op, sources: vec![0; operands.len()] }, operands)
    }

    fn push(&mut self, action: Action, operands: Vec<Slot>) -> Slot {
        self.bytes += self.style.abi.action_bytes(&action);
        self.entries.push(Entry { action, operands, clock: None });
        self.entries.len() - 1
    }

    /// The slot of each register. Parameters come first.
    fn order(&self) -> Vec<Slot> {
        let mut order: Vec<Slot> = (0..self.entries.len()).collect();
        order.sort_by_key(|&slot| !matches!(self.entries[slot].action, Action::Parameter { .. }));
        order
    }

    /// The op of the flow that the instruction at this position in the module computes.
    pub fn op_at(&self, position: usize) -> Option<ValueId> {
        let module = self.finish(&[0]);
        let instruction =
            module.instructions.get(position).filter(|it| !it.action.sources().is_empty())?;
        let slot = self.order()[usize::from(instruction.target)];
        self.held.iter().find_map(|(&id, &held)| (held == slot).then_some(id))
    }

    /// The caller has checked that the values fit the registers.
    pub fn finish(&self, outputs: &[Slot]) -> Module {
        let order = self.order();
        let mut registers: Vec<Register> = vec![0; order.len()];
        order.iter().zip(0..).for_each(|(&slot, register)| registers[slot] = register);
        // Levels decide no result, so clocks that the field cannot hold give way to plain depths.
        let levels = self.levels(true).or_else(|| self.levels(false));
        let levels = levels.expect("a depth is less than the number of registers");

        let (mut instructions, mut highest) = (Vec::new(), 0);
        for slot in order {
            let (entry, level) = (&self.entries[slot], levels[slot]);
            if level > highest {
                highest = level;
                instructions.push(Instruction { action: Action::Sync, target: 0, level });
            }
            let mut action = entry.action.clone();
            if let Action::Apply { sources, .. } = &mut action {
                *sources = entry.operands.iter().map(|&operand| registers[operand]).collect();
            }
            instructions.push(Instruction { action, target: registers[slot], level });
        }
        let outputs: Vec<_> = outputs.iter().map(|&slot| registers[slot]).collect();
        instructions.push(Instruction { action: Action::Return, target: outputs[0], level: 0 });
        Module { abi: self.style.abi, instructions, outputs }
    }

    fn levels(&self, follows_clocks: bool) -> Option<Vec<u16>> {
        let mut levels: Vec<u16> = Vec::new();
        for Entry { operands, clock, .. } in &self.entries {
            let depth = operands.iter().map(|&operand| i64::from(levels[operand]) + 1).max();
            let level = clock.filter(|_| follows_clocks).or(depth).unwrap_or(0);
            levels.push(level.try_into().ok().filter(|&at| at <= self.style.abi.highest_level())?);
        }
        Some(levels)
    }
}
