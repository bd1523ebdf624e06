//! Counters that step through a loop nest, and the addresses that follow them without a multiplier.

use mnc_netlist::{Bounds, Register, Signal};

pub struct Walker<'n> {
    load: Signal<'n>,
    step: Signal<'n>,
    /// For each loop, the outermost first, whether it is in its last round.
    is_last: Vec<Signal<'n>>,
}

impl<'n> Walker<'n> {
    /// Starts again at `load`, and otherwise moves on at `step`. A limit is a length less one.
    pub fn new(name: &str, limits: &[Signal<'n>], load: Signal<'n>, step: Signal<'n>) -> Self {
        let net = load.net;
        let (mut is_last, mut carry) = (Vec::new(), step);
        for (level, &limit) in limits.iter().enumerate().rev() {
            if limit.is(0) {
                is_last.push(net.constant(1));
                continue;
            }
            let rounds = Bounds::new(0, limit.bounds().high).filled();
            let left = net.register(&format!("{name}_left{level}"), &rounds);
            let ends = net.register(&format!("{name}_last{level}"), &Bounds::flag());
            let (moves, restarts) = (load | carry, load | *ends);
            left.set_when(moves, restarts.select(limit, *left - 1));
            ends.set_when(moves, restarts.select(limit.equals(0), left.equals(1)));
            is_last.push(*ends);
            carry = carry & *ends;
        }
        is_last.reverse();
        Walker { load, step, is_last }
    }

    /// One loop of a fixed length.
    pub fn flat(name: &str, length: usize, load: Signal<'n>, step: Signal<'n>) -> Self {
        Walker::new(name, &[load.net.constant(length - 1)], load, step)
    }

    /// Whether the loops from `level` inward are all in their last round.
    pub fn ends_from(&self, level: usize) -> Signal<'n> {
        self.load.net.all(self.is_last[level..].iter().copied())
    }

    pub fn ends(&self) -> Signal<'n> {
        self.ends_from(0)
    }

    /// A number that starts at `base`, and changes by the jump of whichever loop counts up.
    pub fn follow(
        &self,
        name: &str,
        bounds: &Bounds,
        base: Signal<'n>,
        jumps: &[Signal<'n>],
    ) -> Signal<'n> {
        let net = base.net;
        let counts = self.is_last.iter().map(|&is_last| !is_last).zip(jumps.iter().copied());
        let position = net.register(name, bounds);
        self.advance(position, base, net.first(counts.rev()));
        *position
    }

    /// Counts the steps of a flat walker, from `first`.
    pub fn count(&self, name: &str, first: usize, length: usize) -> Signal<'n> {
        let (net, bounds) = (self.load.net, Bounds::new(first, first + length - 1));
        self.follow(name, &bounds, net.constant(first), &[net.constant(1)])
    }

    /// The sum is taken of the register's bits, which may stray outside its bounds between uses.
    fn advance(&self, position: Register<'n>, base: Signal<'n>, jump: Signal<'n>) {
        let bits = position.field(0, &position.bounds().filled());
        position.set_when(self.load | self.step, self.load.select(base, bits + jump));
    }
}

/// How a matrix is dealt out to the lanes; see [`Matrix`](super::program::Matrix).
pub struct Deal<'n> {
    pub offset: Signal<'n>,
    /// Each of these is a count less one.
    pub run: Signal<'n>,
    pub columns: Signal<'n>,
    pub lanes: Signal<'n>,
}

impl<'n> Deal<'n> {
    /// The lane and the address of each element, as the matrix arrives in row-major order.
    pub fn places(
        &self,
        name: &str,
        words: usize,
        load: Signal<'n>,
        step: Signal<'n>,
    ) -> [Signal<'n>; 2] {
        let net = load.net;
        let walker = Walker::new(name, &[self.columns, self.run], load, step);
        let lane = net.register(&format!("{name}_lane"), &Bounds::new(0, self.lanes.bounds().high));
        let wraps = lane.equals(self.lanes) | walker.is_last[0];
        let ends_run = walker.ends_from(1);
        lane.set_when(load | (step & ends_run), (load | wraps).select(0, *lane + 1));
        let address = net.register(&format!("{name}_address"), &Bounds::new(0, words - 1));
        walker.advance(address, self.offset, (ends_run & !wraps).select(-self.run, 1));
        [*lane, *address]
    }
}
