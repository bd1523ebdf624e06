//! The systolic array: a chain of lanes, each with a memory of weights, a multiplier and an
//! accumulator.
//!
//! An element of a row enters at lane 0 with the address of its weights, and moves on a lane in
//! each cycle. So the lanes finish one after another, and one result leaves in a cycle. New
//! weights travel down the same chain, and so stay ahead of the elements that need them.

use mnc_netlist::{Bounds, Netlist, Signal};

use super::placement::Placement;
use super::program::{Instruction, Matrix, Program};
use super::sequencer::Sequencer;
use super::streams::Write;
use super::unit::{Outlet, Step};
use super::walker::Walker;
use crate::design::Design;
use crate::scalar::Finish;
use crate::stage::Work;

/// From an address to its weight: the memory, a register beside it and one beside the multiplier.
/// A block RAM is slow to show its word, and may lie far from any DSP block.
const WEIGHT_LATENCY: u32 = 3;
/// From the operand registers to lane 0's accumulator: the head of the chain, the weight, the
/// product and the sum.
const LANE_LATENCY: u32 = WEIGHT_LATENCY + 3;
/// The tree that gathers the results spans the whole array, so its stages are kept short.
const GATHERING_DEPTH: u32 = 3;

pub struct Array<'n> {
    pub design: &'n Design<'n>,
    pub program: &'n Program,
    pub placement: &'n Placement,
    pub sequencer: &'n Sequencer<'n>,
}

/// What moves from lane to lane.
struct Link<'n> {
    write: Write<'n>,
    /// The one that `write` is for.
    lane: Signal<'n>,
    is_first: Signal<'n>,
}

impl<'n> Array<'n> {
    pub fn lanes(&self) -> usize {
        self.program.matrices.iter().map(|matrix| matrix.lanes).max().unwrap_or(0)
    }

    /// The words that any lane's RAM needs, and at least one.
    pub fn ram_words(&self) -> usize {
        self.words(self.matrices(0, false)).max(1)
    }

    /// `reader` counts the steps, two cycles ahead of `step`. Each fill is a write and its lane.
    pub fn build(
        &self,
        reader: &Walker<'n>,
        step: &Step<'n>,
        fills: &[(Write<'n>, Signal<'n>)],
        is_chosen: Signal<'n>,
    ) -> Outlet<'n> {
        let (net, sequencer) = (self.sequencer.net, self.sequencer);
        let (factor, exact, result) = self.bounds();
        let finish = Finish::of(self.design.graph.overflow);
        let sum_bounds = finish.accumulator(&exact, &result);
        let width = sequencer.field("array_lanes", |at| Some(at.pass()?.lanes as i64));
        let reads_rom = sequencer.field("array_reads_rom", |instruction| {
            Some(self.is_rom(&self.program.matrices[instruction.pass()?.matrix]).into())
        });
        let mut link = self.head(reader, step, fills);
        let ends_row = (step.is_valid & step.is_last & is_chosen).named("row_ends");
        let first_is_done = ends_row.followed(LANE_LATENCY, 1);
        let (mut is_done, mut sums) = (first_is_done, Vec::new());
        for lane in 0..self.lanes() {
            let name = format!("lane{lane}");
            net.section(&name, &format!("Lane {lane} of the array."));
            link = link.passed_on(lane);
            if lane > 0 {
                let may_end_here = self.program.passes().any(|(_, pass)| pass.lanes == lane);
                let goes_on = if may_end_here { is_done & !width.equals(lane) } else { is_done };
                is_done = goes_on.followed(1, 1).named(&format!("{name}_done"));
            }
            let weight = self.weight(net, lane, &link, reads_rom).named(&format!("{name}_weight"));
            let product = link.write.data.delayed(WEIGHT_LATENCY).assume(&factor) * weight;
            let product = product.named(&format!("{name}_product")).delayed(1);
            let sum = net.register(&format!("{name}_sum"), &sum_bounds);
            sum.set(link.is_first.delayed(WEIGHT_LATENCY + 1).select(0, *sum) + product);
            sums.push(is_done.select(*sum, 0));
        }

        net.section("gather", "The array's results, one in a cycle.");
        let (value, refuses) = finish.apply(net.any(sums), &result);
        let depth = self.design.settings.depth.min(GATHERING_DEPTH);
        let (results, latency) = net.pipeline(&[value, refuses], depth, net.constant(1));
        let has_more = net.flag("gathering", false);
        let is_valid = first_is_done | *has_more;
        let lanes = Walker::new("gather", &[width - 1], sequencer.setup, is_valid);
        has_more.set(is_valid & !lanes.ends());
        let is_valid = is_valid.followed(latency, 1);
        Outlet { is_valid, value: results[0], refuses: results[1], latency: LANE_LATENCY + latency }
    }

    /// Those of the streamed elements, of the exact sums and of the results, over all products.
    fn bounds(&self) -> (Bounds, Bounds, Bounds) {
        let staged = &self.design.staged;
        let stages = || staged.stages.iter().filter(|stage| matches!(stage.work, Work::Product(_)));
        let factors = self.program.passes().map(|(instruction, pass)| {
            let zero = pass.window.iter().flatten().map(|_| Bounds::point(0));
            Bounds::covering(
                zero.chain([staged.bounds_of(&instruction.operands[0], instruction.loops)]),
            )
        });
        (
            Bounds::covering(factors),
            Bounds::covering(stages().map(|stage| staged.probe(&stage.work).exact)),
            Bounds::covering(stages().map(|stage| staged.tensors[stage.result].bounds.clone())),
        )
    }

    fn head(
        &self,
        reader: &Walker<'n>,
        step: &Step<'n>,
        fills: &[(Write<'n>, Signal<'n>)],
    ) -> Link<'n> {
        let (net, sequencer) = (self.sequencer.net, self.sequencer);
        let is_outside = |side: usize| {
            let window = |instruction: &Instruction| instruction.pass()?.window[side];
            let name = ["image_row", "image_column"][side];
            let at = sequencer.stream(name, reader, |at| Some((window(at)?.0, at.loops)));
            let length = sequencer.field(&format!("{name}s"), |at| Some(window(at)?.1));
            let is_padded = |at: &Instruction| at.pass().map(|_| window(at).is_some().into());
            (at.less(0) | !at.less(length)) & sequencer.field(&format!("{name}_padded"), is_padded)
        };
        let element = (is_outside(0) | is_outside(1)).delayed(2).select(0, step.operands[0]);
        let address = sequencer.stream("weight_address", reader, |instruction| {
            let pass = instruction.pass()?;
            Some((
                pass.address.plus(self.placement.matrices[pass.matrix] as i64),
                instruction.loops,
            ))
        });
        let fill = Write::merge(net, &Vec::from_iter(fills.iter().map(|&(write, _)| write)));
        let write = Write {
            address: fill.enable.select(fill.address, address.delayed(2)),
            data: fill.enable.select(fill.data, element).assume(&self.carried_bounds()),
            ..fill
        };
        let lane = net.first(fills.iter().map(|&(write, lane)| (write.enable, lane)));
        Link { write, lane, is_first: step.is_first }
    }

    fn carried_bounds(&self) -> Bounds {
        Bounds::covering(self.held_bounds(0).chain([self.bounds().0]))
    }

    fn held_bounds(&self, lane: usize) -> impl Iterator<Item = Bounds> {
        let held = self.matrices(lane, false).map(|(matrix, _)| matrix.product.held);
        held.map(|tensor| self.program.tensors[tensor].bounds.clone())
    }

    fn weight(
        &self,
        net: &'n Netlist,
        lane: usize,
        link: &Link<'n>,
        reads_rom: Signal<'n>,
    ) -> Signal<'n> {
        let Write { enable, address, data } = link.write;
        let [ram_words, rom_words] =
            [false, true].map(|is_rom| self.words(self.matrices(lane, is_rom)));
        let rom = (rom_words > 0).then(|| {
            (reads_rom, net.rom(&format!("lane{lane}_rom"), || self.rom(lane, rom_words)))
        });
        let ram = (ram_words > 0).then(|| {
            let bounds = Bounds::covering(self.held_bounds(lane));
            let ram = net.ram(&format!("lane{lane}_ram"), &bounds, ram_words);
            ram.write(enable & link.lane.equals(lane), address, data);
            (net.constant(1), ram)
        });
        let words =
            rom.into_iter().chain(ram).map(|(flag, memory)| (flag, memory.read(address, 1)));
        net.first(words).delayed(WEIGHT_LATENCY - 1)
    }

    fn rom(&self, lane: usize, words: usize) -> Vec<i64> {
        let mut rom = vec![0; words];
        for (matrix, offset) in self.matrices(lane, true) {
            let (product, [tile_stride, term_stride]) = (&matrix.product, matrix.strides());
            let held = &self.program.tensors[product.held];
            for (tile, column) in (lane..product.columns).step_by(matrix.lanes).enumerate() {
                for term in 0..product.loops.terms() {
                    let weight = held.known(product.held_index(term, column)).unwrap_or(0);
                    rom[offset + tile * tile_stride + term * term_stride] = weight;
                }
            }
        }
        rom
    }

    fn is_rom(&self, matrix: &Matrix) -> bool {
        self.program.tensors[matrix.product.held].is_known()
    }

    /// Those in one of a lane's two memories, with their offsets.
    fn matrices(&self, lane: usize, is_rom: bool) -> impl Iterator<Item = (&'n Matrix, usize)> {
        let all = self.program.matrices.iter().zip(self.placement.matrices.iter().copied());
        all.filter(move |(matrix, _)| lane < matrix.lanes && self.is_rom(matrix) == is_rom)
    }

    fn words(&self, matrices: impl Iterator<Item = (&'n Matrix, usize)>) -> usize {
        matrices.map(|(matrix, offset)| offset + matrix.words()).max().unwrap_or(0)
    }
}

impl Link<'_> {
    fn passed_on(&self, lane: usize) -> Self {
        let name = |what: &str| format!("lane{lane}_{what}");
        Link {
            write: Write {
                enable: self.write.enable.delayed(1).named(&name("fills")),
                address: self.write.address.delayed(1).named(&name("address")),
                data: self.write.data.delayed(1).named(&name("element")),
            },
            lane: self.lane.delayed(1).named(&name("filled_lane")),
            is_first: self.is_first.delayed(1).named(&name("first")),
        }
    }
}
