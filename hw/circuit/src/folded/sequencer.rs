//! Steps through the instructions. Each of their fields is a small ROM, or a constant where they
//! all agree.

use mnc_netlist::{Bounds, Netlist, Register, Signal};

use super::program::Instruction;
use super::walker::Walker;
use crate::stage::{Affine, LEVELS, Loops};

/// An instruction's cycles beside its steps and its unit's latency: the fetch, the setup, the
/// read, the operand register and the write.
pub const OVERHEAD: u64 = 5;

pub struct Sequencer<'n> {
    pub net: &'n Netlist,
    instructions: &'n [Instruction],
    counter: Register<'n>,
    fetch: Register<'n>,
    /// Set in the first cycle in which the fields are those of the new instruction.
    pub setup: Signal<'n>,
}

/// One flag for each value that a field takes.
pub struct Choice<'n, Key>(Vec<(Key, Signal<'n>)>);

impl<'n> Sequencer<'n> {
    pub fn new(net: &'n Netlist, instructions: &'n [Instruction]) -> Self {
        let counter = net.register("instruction", &Bounds::new(0, instructions.len().max(1) - 1));
        let fetch = net.flag("fetching", false);
        let setup = fetch.followed(1, 1).named("setting_up");
        Sequencer { net, instructions, counter, fetch, setup }
    }

    /// Goes on when an instruction `is_done`. Gives a flag for the end of the last one.
    pub fn connect(&self, starts: Signal<'n>, is_done: Signal<'n>) -> Signal<'n> {
        let Some(last) = self.instructions.len().checked_sub(1) else { return starts };
        let is_last = self.counter.equals(last).sampled(self.setup).named("last_instruction");
        let goes_on = starts | (is_done & !is_last);
        self.fetch.set(goes_on);
        self.counter.set_when(goes_on, starts.select(0, *self.counter + 1));
        is_done & is_last
    }

    /// `None` leaves an instruction's value open.
    pub fn field(&self, name: &str, value: impl Fn(&Instruction) -> Option<i64>) -> Signal<'n> {
        let Some(usual) = self.instructions.iter().find_map(&value) else {
            return self.net.constant(0);
        };
        let words = || self.instructions.iter().map(|at| value(at).unwrap_or(usual)).collect();
        let rom = self.net.rom(&format!("schedule_{name}"), words);
        rom.read(*self.counter, *self.fetch).named(name).steady()
    }

    /// The flags hold from the first step of an instruction to that of the next.
    pub fn choice<Key: Copy + PartialEq>(
        &self,
        name: &str,
        key: impl Fn(&Instruction) -> Option<Key>,
    ) -> Choice<'n, Key> {
        let mut keys = Vec::new();
        for found in self.instructions.iter().filter_map(&key) {
            if !keys.contains(&found) {
                keys.push(found);
            }
        }
        let position = |found| keys.iter().position(|&known| known == found);
        let field = self.field(name, |instruction| Some(position(key(instruction)?)? as i64));
        let flag =
            |at| field.equals(at).sampled(self.setup).named(&format!("{name}_is{at}")).steady();
        Choice(keys.iter().enumerate().map(|(at, &key)| (key, flag(at))).collect())
    }

    pub fn walker(
        &self,
        name: &str,
        loops: fn(&Instruction) -> Loops,
        step: Signal<'n>,
    ) -> Walker<'n> {
        let limit = |level: usize| {
            self.field(&format!("{name}_limit{level}"), |at| Some(loops(at).0[level] as i64 - 1))
        };
        Walker::new(name, &Vec::from_iter((0..LEVELS).map(limit)), self.setup, step)
    }

    /// The value of each instruction's own affine form, at each step of the walker.
    pub fn stream(
        &self,
        name: &str,
        walker: &Walker<'n>,
        form: impl Fn(&Instruction) -> Option<(Affine, Loops)>,
    ) -> Signal<'n> {
        let forms = self.instructions.iter().filter_map(&form);
        let bounds = Bounds::covering(forms.map(|(affine, loops)| affine.bounds(loops)));
        let base = self.field(&format!("{name}_base"), |at| Some(form(at)?.0.base));
        let jump = |level| {
            let jump =
                |at: &Instruction| form(at).and_then(|(affine, loops)| affine.jump(loops, level));
            self.field(&format!("{name}_jump{level}"), jump)
        };
        walker.follow(name, &bounds, base, &Vec::from_iter((0..LEVELS).map(jump)))
    }
}

impl<'n, Key: Copy + PartialEq> Choice<'n, Key> {
    /// `None` if no instruction has the key.
    pub fn is(&self, key: Key) -> Option<Signal<'n>> {
        self.0.iter().find(|(known, _)| *known == key).map(|&(_, flag)| flag)
    }

    /// The signal that belongs to the current key.
    pub fn pick(&self, net: &'n Netlist, signal: impl Fn(Key) -> Signal<'n>) -> Signal<'n> {
        net.first(self.0.iter().map(|&(key, flag)| (flag, signal(key))))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
