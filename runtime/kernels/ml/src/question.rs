//! The rows that a model is asked about, and how they are shared among threads.

use crate::Rows;
use crate::machine::{Machine, OutOfMemory};

/// The rows that a thread answers at a time.
const RUN_ROWS: usize = 64;

/// Turns the exact value of the result's element at an index into the one to store.
pub type Narrow<'a> = &'a (dyn Fn(usize, i128) -> i32 + Sync);

/// At least one row, and room for the answers.
pub(crate) struct Question<'a> {
    pub rows: Rows<'a>,
    pub answers: &'a mut [i32],
    pub narrow: Narrow<'a>,
    pub machine: Machine<'a>,
}

/// Takes the exact answers for a run of rows, in order.
pub(crate) struct Answers<'a> {
    to: &'a mut [i32],
    first: usize,
    given: usize,
    narrow: Narrow<'a>,
}

impl Answers<'_> {
    #[inline]
    pub fn push(&mut self, exact: impl Into<i128>) {
        self.to[self.given] = (self.narrow)(self.first + self.given, exact.into());
        self.given += 1;
    }
}

impl Question<'_> {
    /// A row takes about `cost` cycles, and each thread has `room` words to work in.
    pub fn answer(
        self,
        cost: usize,
        room: usize,
        run: &(dyn Fn(Rows, &mut Answers, &mut [i32]) + Sync),
    ) -> Result<(), OutOfMemory> {
        let Question { rows, answers, narrow, machine } = self;
        let work = cost.saturating_mul(rows.count());
        let length = RUN_ROWS * (answers.len() / rows.count());
        let runs = rows.runs(RUN_ROWS).zip(answers.chunks_mut(length)).enumerate();
        machine.crew(work, room)?.share(work, runs, |(index, (rows, to)), room| {
            run(rows, &mut Answers { to, first: index * length, given: 0, narrow }, room);
        });
        Ok(())
    }

    /// For answers that were written directly, since they always fit int32.
    pub fn narrow_in_place(self) {
        for (element, answer) in self.answers.iter_mut().enumerate() {
            *answer = (self.narrow)(element, (*answer).into());
        }
    }
}
