//! Carves the caller's scratch memory into buffers that start on cache lines.

use crate::block::LINE;

pub struct Scratch<'a>(&'a mut [i32]);

impl<'a> Scratch<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Scratch<'a> {
        Scratch(bytemuck::pod_align_to_mut(bytes).1)
    }

    pub fn take(&mut self, words: usize) -> &'a mut [i32] {
        let Some(taken) = self.0.split_off_mut(..whole_lines(words)) else {
            panic!("the scratch memory is smaller than scratch_bytes asked for");
        };
        taken
    }

    /// What is left, until the borrow ends.
    pub fn reborrow(&mut self) -> Scratch<'_> {
        Scratch(self.0)
    }
}

pub fn whole_lines(words: usize) -> usize {
    words.next_multiple_of(LINE)
}
