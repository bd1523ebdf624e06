//! Emits a repeat as a loop. Small steps stand in line, with their elements in registers.

use std::collections::BTreeSet;

use mnc_primitives::{BufferId, Index, Symbol};

use super::{Driver, TASKS_IN_A_FUNCTION, WORD};
use crate::native::emit::Ty;
use crate::native::schedule::{INLINE_STEPS, Task};

/// A microcontroller's stack is small.
const MOST_KEPT_ELEMENTS: i64 = 256;

impl Driver<'_, '_, '_, '_> {
    pub(super) fn outermost_repeat(&mut self, task: &Task) {
        let Task::Repeat { count, flag, body, .. } = task else { return };
        let (b, leaves, program, memory) =
            (self.b, task.leaves(), self.shared.program, self.shared.memory);
        self.rounds =
            b.local(Ty::I64, leaves.iter().filter(|it| matches!(it, Task::Repeat { .. })).count());
        let launches = || leaves.iter().filter_map(|task| task.launch());
        launches()
            .flat_map(|it| it.words.iter().flatten().chain([&it.items]))
            .for_each(|it| self.hoist(it));

        let is_called = |task: &&&Task| {
            !matches!(task, Task::Repeat { .. }) && task.launch().is_none_or(|it| !it.is_inline)
        };
        let seen =
            BTreeSet::from_iter(leaves.iter().filter(is_called).flat_map(|task| task.buffers()));
        let mut room = if leaves.len() > TASKS_IN_A_FUNCTION { 0 } else { MOST_KEPT_ELEMENTS };
        let mut homes = Vec::new();
        for id in BTreeSet::from_iter(task.buffers()).difference(&seen).copied() {
            let buffer = &program.buffers[id];
            let fits =
                |length: &i64| (1..=INLINE_STEPS.min(room)).contains(length) && !buffer.is_known();
            let Some(length) = buffer.length.fixed().filter(fits) else { continue };
            let (home, own) = (self.elements(id), b.local(Ty::int(buffer.bits), length as usize));
            if !memory.is_private[id] {
                self.copy(id, home, own);
                homes.extend(
                    leaves.iter().any(|task| task.result() == Some(id)).then_some((id, own, home)),
                );
            }
            self.kept.insert(id, own);
            room -= length;
        }
        self.repeat(count, *flag, body);
        homes.into_iter().for_each(|(id, own, home)| self.copy(id, own, home));
    }

    pub(super) fn repeat(&mut self, count: &Index, flag: Option<BufferId>, body: &[Task]) {
        let (b, count, flag) = (self.b, self.word(count), flag.map(|flag| self.elements(flag)));
        let round = self.rounds.at_byte(self.depth * WORD);
        let before = (self.symbols.clone(), self.tables.clone());
        round.write(b.index(0));
        self.depth += 1;
        let is_done = || {
            let is_last = round.read(Ty::I64).ge(count);
            flag.map_or(is_last, |flag| is_last | flag.read(Ty::I32).eq(0))
        };
        b.until(is_done, || {
            self.run(body);
            round.write(round.read(Ty::I64) + 1);
        });
        // What was worked out in a round is not there if none ran.
        (self.depth, (self.symbols, self.tables)) = (self.depth - 1, before);
    }

    /// Asks the runtime for the extents in it once, before the loop.
    fn hoist(&mut self, index: &Index) {
        for symbol in index.terms().iter().flat_map(|(symbols, _)| symbols) {
            match symbol {
                Symbol::Extent { .. } | Symbol::Rank(_) => _ = self.symbol(symbol),
                Symbol::Derived(_, arguments) => arguments.iter().for_each(|it| self.hoist(it)),
                Symbol::Round(_) | Symbol::Counter(_) => {}
            }
        }
    }
}
