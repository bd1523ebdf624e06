//! Turns a fused group, or one elementwise op, into the launch of a map kernel.

use std::collections::HashMap;

use mnc_graph::ValueId;
use mnc_ops::{Family, Key, OpKind};

use super::forms::{Forms, ProductForm};
use super::launch::{Access, Instruction, Kernel, Launch, Program, Word};
use super::launches::count;

struct Writer<'a> {
    forms: &'a Forms<'a, 'a>,
    first: ValueId,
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
        program: Program::default(),
        buffers: vec![last],
        words: Vec::new(),
        written: HashMap::new(),
    };
    let node = &forms.flow.nodes[last];
    let is_reduction = forms.constant(last).is_none() && forms.reduces_whole(last);
    let mapped = if is_reduction { node.operands[0] } else { last };
    writer.program.reduction = node.op().filter(|_| is_reduction).map(|op| op.kind);
    writer.element(mapped, Access::Each);
    let items = count(forms.flow, mapped);
    let program = &writer.program;
    // An epilogue rewrites what the product has just left in the cache.
    let may_stream = program.is_bound_by_memory()
        && program.dense_buffers().all(|buffer| buffer != 0)
        && items.fixed().is_none_or(|count| count >= program.least_uncached_count());
    writer.program.count = (is_reduction || may_stream).then(|| writer.word(items.clone()));
    let cost = Word::Fixed(1 + writer.program.cost() as i64);
    let Writer { program, buffers, words, .. } = writer;
    Launch { kernel: Kernel::Map(program), value: last, buffers, words, items, cost }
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
            (Access::Each, count @ Word::Count(_)) => Access::Either(self.word(count)),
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
