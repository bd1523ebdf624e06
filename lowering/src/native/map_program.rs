//! Turns a fused group, or one elementwise op or reduction, into the launch of a map kernel.

use std::collections::HashMap;

use mnc_graph::ValueId;
use mnc_ops::{Family, Key, OpKind};

use super::forms::{Forms, ProductForm};
use super::launch::{Access, Instruction, Kernel, Launch, Program, Word};
use super::launches::{count, extent};

struct Writer<'a> {
    forms: &'a Forms<'a, 'a>,
    first: ValueId,
    /// The value whose elements the program gives.
    mapped: ValueId,
    program: Program,
    buffers: Vec<ValueId>,
    words: Vec<Word>,
    written: HashMap<(ValueId, Access), usize>,
}

/// The launch for the ops `first..=last`. A product among them is already in the result's buffer.
pub fn launch(forms: &Forms, first: ValueId, last: ValueId) -> Launch {
    let mut writer = Writer {
        forms,
        first,
        mapped: last,
        program: Program::default(),
        buffers: vec![last],
        words: Vec::new(),
        written: HashMap::new(),
    };
    let node = &forms.flow.nodes[last];
    let reduction = node
        .op()
        .map(|op| op.kind)
        .filter(|kind| kind.family() == Family::Reduction && forms.constant(last).is_none());
    writer.mapped = if reduction.is_some() { node.operands[0] } else { last };
    writer.program.reduction = reduction;
    writer.element(writer.mapped, Access::Each);
    let (mut items, mut cost) =
        (count(forms.flow, writer.mapped), Word::Fixed(1 + writer.program.cost() as i64));
    if reduction.is_some() && !forms.reduces_whole(last) {
        let [outer, length, inner] = [0, 1, 2].map(|position| extent(forms, last, position));
        (items, cost) = (outer * inner.clone(), cost * length.clone());
        writer.program.axis = Some([length, inner].map(|word| writer.word(word)));
    } else if reduction.is_some() || may_stream(&writer.program, &items) {
        writer.program.count = Some(writer.word(items.clone()));
    }
    let Writer { program, buffers, words, .. } = writer;
    Launch { kernel: Kernel::Map(program), value: last, buffers, words, items, cost }
}

/// An epilogue never does, since it rewrites what the product has just left in the cache.
fn may_stream(program: &Program, count: &Word) -> bool {
    program.is_bound_by_memory()
        && program.dense_buffers().all(|buffer| buffer != 0)
        && count.fixed().is_none_or(|count| count >= program.least_uncached_count())
}

impl Writer<'_> {
    /// Gives the position of the instruction that has the value's element.
    fn element(&mut self, id: ValueId, access: Access) -> usize {
        if let Some(&position) = self.written.get(&(id, access)) {
            return position;
        }
        let position = match (self.forms.constant(id), self.forms.flow.nodes[id].op()) {
            (Some(value), _) => self.number(value.into()),
            (None, Some(op)) if id >= self.first => self.member(id, op),
            (None, _) => self.load(id, access),
        };
        self.written.insert((id, access), position);
        position
    }

    fn member(&mut self, id: ValueId, op: &mnc_ops::Op) -> usize {
        let operands = &self.forms.flow.nodes[id].operands;
        match self.forms.product(id) {
            Some(ProductForm::Outer) => {
                let length = self.word(count(self.forms.flow, operands[1]));
                self.program.row_length = Some(length);
                let factors = vec![
                    self.element(operands[0], Access::ByRow),
                    self.element(operands[1], Access::ByColumn),
                ];
                self.push(Instruction::Apply(OpKind::Mul, factors))
            }
            Some(_) => self.push(Instruction::Load { buffer: 0, access: Access::Each }),
            None if op.kind.family() == Family::Layout => self.element(operands[0], Access::Each),
            None => {
                let mut inputs: Vec<_> =
                    operands.iter().map(|&operand| self.element(operand, Access::Each)).collect();
                if op.kind == OpKind::Clip {
                    inputs.extend([Key::Lo, Key::Hi].map(|key| self.number(op.get(key))));
                }
                self.push(Instruction::Apply(op.kind, inputs))
            }
        }
    }

    fn load(&mut self, id: ValueId, access: Access) -> usize {
        let access = match (access, count(self.forms.flow, id)) {
            (_, Word::Fixed(1)) => Access::Only,
            (Access::Each, count @ Word::Count(_)) if id != self.mapped => {
                Access::Either(self.word(count))
            }
            _ => access,
        };
        self.buffers.push(id);
        self.push(Instruction::Load { buffer: self.buffers.len() - 1, access })
    }

    fn number(&mut self, value: i64) -> usize {
        let word = self.word(Word::Fixed(value));
        self.push(Instruction::Word(word))
    }

    fn word(&mut self, word: Word) -> usize {
        self.words.push(word);
        self.words.len() - 1
    }

    fn push(&mut self, instruction: Instruction) -> usize {
        self.program.instructions.push(instruction);
        self.program.instructions.len() - 1
    }
}
