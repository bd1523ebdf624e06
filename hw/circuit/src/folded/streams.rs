//! The ports of a folded circuit, which move one element in a beat. Each works on its own, so
//! tensors may come and go in any order or at once.

use mnc_netlist::{Bounds, Netlist, Register, Signal};

use super::walker::Walker;
use crate::port::Port;

/// One word on its way into a memory.
#[derive(Clone, Copy)]
pub struct Write<'n> {
    pub enable: Signal<'n>,
    pub address: Signal<'n>,
    pub data: Signal<'n>,
}

impl<'n> Write<'n> {
    /// At most one is enabled in a cycle.
    pub fn merge(net: &'n Netlist, writes: &[Write<'n>]) -> Write<'n> {
        Write {
            enable: net.any(writes.iter().map(|write| write.enable)),
            address: net.first(writes.iter().map(|write| (write.enable, write.address))),
            data: net.first(writes.iter().map(|write| (write.enable, write.data))),
        }
    }
}

pub struct Receiver<'n> {
    port: &'n Port,
    /// Whether a run may start, as far as this input goes.
    pub is_complete: Signal<'n>,
    pub takes_beat: Signal<'n>,
    /// Whether the next beat is the first of a tensor.
    pub restarts: Signal<'n>,
    pub refusals: [(Signal<'n>, Signal<'n>); 2],
    is_full: Register<'n>,
    ends_tensor: Signal<'n>,
    walker: Walker<'n>,
    stores: Signal<'n>,
    element: Signal<'n>,
}

impl<'n> Receiver<'n> {
    /// A tensor ends at `tlast`, so one of the wrong length spoils only its own run.
    pub fn new(port: &'n Port, may_load: Signal<'n>) -> Self {
        let net = may_load.net;
        let sink = port.sink(net);
        let flag = |what| net.flag(&port.local(what), false);
        let [is_full, is_partial, is_overlong] = ["full", "partial", "overlong"].map(flag);
        let is_ready = may_load & !*is_full;
        port.accept(is_ready);
        let takes_beat = (sink.valid & is_ready).named(&port.local("beat"));
        let ends_tensor = takes_beat & sink.last;
        let restarts = (net.is_resetting() | ends_tensor).named(&port.local("restarts"));
        let walker = Walker::flat(&port.local("in"), port.length, restarts, takes_beat);
        is_partial.set_when(takes_beat, !sink.last);
        is_overlong.latch(takes_beat & walker.ends(), ends_tensor);

        let element = port.element(sink.data, 0);
        let has_wrong_length = (*is_overlong | !walker.ends()).sampled(ends_tensor);
        let strays = element.is_outside(&port.bounds);
        let has_strayed =
            net.register(&port.local("outside"), &strays.bounds().union(&Bounds::point(0)));
        has_strayed.set_when(takes_beat, strays | (*has_strayed & *is_partial));
        let is_complete = if port.is_kept {
            let was_sent = flag("sent");
            was_sent.set(*was_sent | ends_tensor);
            *is_full | (*was_sent & !*is_partial & !sink.valid)
        } else {
            *is_full
        };
        Receiver {
            port,
            is_complete,
            takes_beat,
            restarts,
            refusals: port
                .refusals(has_wrong_length.named(&port.local("wrong_length")), *has_strayed),
            is_full,
            ends_tensor,
            walker,
            stores: (takes_beat & !*is_overlong).followed(1, 1).named(&port.local("stores")),
            element: element.assume(&port.bounds).delayed(1).named(&port.local("element")),
        }
    }

    pub fn connect(&self, starts: Signal<'n>) {
        self.is_full.latch(self.ends_tensor, starts);
    }

    /// `address` is that of the beat that is being taken.
    pub fn write_to(&self, address: Signal<'n>) -> Write<'n> {
        Write { enable: self.stores, address: address.delayed(1), data: self.element }
    }

    pub fn write_from(&self, offset: usize) -> Write<'n> {
        self.write_to(self.walker.count(&self.port.local("in_address"), offset, self.port.length))
    }
}

/// Reads a tensor out through two registers, the memory's and its own, which stall together.
pub struct Sender<'n> {
    port: &'n Port,
    pub is_reading: Signal<'n>,
    pub address: Signal<'n>,
    pub advance: Signal<'n>,
    pub is_finished: Register<'n>,
    is_offering: Signal<'n>,
    is_last: Signal<'n>,
    is_ready: Signal<'n>,
}

impl<'n> Sender<'n> {
    /// The first beat is offered this many cycles after `begins`.
    pub const DELAY: u64 = 3;

    pub fn new(port: &'n Port, offset: usize, begins: Signal<'n>) -> Self {
        let net = begins.net;
        let flag = |what| net.flag(&port.local(what), false);
        let [is_reading, is_offering, is_finished] = ["reading", "offering", "finished"].map(flag);
        let is_ready = port.ready(net);
        let advance = (!*is_offering | is_ready).named(&port.local("advance"));
        let steps = advance & *is_reading;
        let walker = Walker::flat(&port.local("out"), port.length, begins, steps);
        is_reading.latch(begins, steps & walker.ends());
        is_offering.set_when(advance, is_reading.followed(1, advance));
        Sender {
            port,
            is_reading: *is_reading,
            address: walker.count(&port.local("out_address"), offset, port.length),
            advance,
            is_finished,
            is_offering: *is_offering,
            is_last: walker.ends().sampled(advance).sampled(advance),
            is_ready,
        }
    }

    /// `word` is what the memory has read.
    pub fn connect(&self, word: Signal<'n>, releases: Signal<'n>) {
        let element = word.assume(&self.port.bounds).sampled(self.advance);
        self.port.offer(element.named(&self.port.local("out")), self.is_offering, self.is_last);
        self.is_finished.latch(self.is_offering & self.is_last & self.is_ready, releases);
    }
}
