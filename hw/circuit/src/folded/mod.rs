//! The folded style: tensors lie in memories, and a sequencer takes shared units through a fixed
//! schedule. A run loads its inputs, computes, and sends its results.
//!
//! An instruction walks its loops twice: once to read a step's operands in each cycle, and once
//! to place each result as it comes. It ends with its last result, so no two overlap.

mod array;
mod placement;
mod program;
mod sequencer;
mod streams;
mod unit;
mod walker;

use mnc_graph::Failure;
use mnc_netlist::{Bounds, Memory, Netlist, Signal};

use crate::ArrayUse;
use crate::design::{Design, Timing};
use crate::port::{self, Port};
use crate::stage::{HALF, Operand, Work};
use array::Array;
use placement::Placement;
use program::{Instruction, Matrix, Program, Target};
use sequencer::{OVERHEAD, Sequencer};
use streams::{Receiver, Sender, Write};
use unit::{Outlet, Step};
use walker::{Deal, Walker};

/// Far more than any FPGA holds.
const MOST_WORDS: usize = 1 << 26;
const MOST_STEPS: u64 = 1 << 48;

/// Where an instruction takes an operand from.
#[derive(Clone, Copy, PartialEq)]
enum Source {
    Bank(usize),
    Index,
    Number,
}

#[derive(Clone, Copy, PartialEq)]
enum Destination {
    Bank(usize),
    Lanes,
    /// The instruction runs only because it may refuse.
    Nowhere,
}

struct Machine<'n> {
    net: &'n Netlist,
    design: &'n Design<'n>,
    program: &'n Program,
    placement: &'n Placement,
    sequencer: &'n Sequencer<'n>,
    array: Array<'n>,
    /// What is written to each bank, and to the lanes.
    writes: Vec<Vec<Write<'n>>>,
    fills: Vec<(Write<'n>, Signal<'n>)>,
}

pub fn build(net: &Netlist, design: &Design) -> Result<Timing, Failure> {
    if design.staged.stages.iter().map(|it| design.staged.steps(it)).fold(0, u64::saturating_add)
        > MOST_STEPS
    {
        return Err(design.too_large(&format!("a run takes more than {MOST_STEPS} steps")));
    }
    let program = &Program::of(design);
    let placement = &Placement::of(design, program);
    let in_lanes = program.matrices.iter().zip(&placement.matrices);
    let in_lanes = in_lanes.map(|(matrix, offset)| (offset + matrix.words()) * matrix.lanes).max();
    let ports = design.inputs.iter().chain(&design.outputs).map(|port| port.length).max();
    let words = placement.banks.iter().map(|bank| bank.words()).chain(in_lanes).sum::<usize>();
    let words = words.max(ports.unwrap_or(0));
    if words > MOST_WORDS {
        let excess =
            format!("the circuit needs {words} words of memory, and the limit is {MOST_WORDS}");
        return Err(design.too_large(&excess));
    }
    net.section("sequencer", "The sequencer.");
    let sequencer = &Sequencer::new(net, program);
    let array = Array { design, program, placement, sequencer };
    let (writes, fills) = (vec![Vec::new(); placement.banks.len()], Vec::new());
    Ok(Machine { net, design, program, placement, sequencer, array, writes, fills }.build())
}

impl<'n> Machine<'n> {
    fn build(mut self) -> Timing {
        let Machine { net, design, program, placement, sequencer, .. } = self;
        let is_loading = net.flag("loading", true);
        let [is_issuing, is_writing, is_sending] =
            ["issuing", "writing", "sending"].map(|name| net.flag(name, false));
        let receivers = self.receivers(*is_loading);

        net.section("sequencer", "The loops of the current instruction, and the phases of a run.");
        let is_complete = net.all(receivers.iter().map(|receiver| receiver.is_complete));
        let starts = (*is_loading & is_complete).named("starting");
        receivers.iter().for_each(|receiver| receiver.connect(starts));
        let reader = sequencer.walker("read", |instruction| instruction.loops, *is_issuing);
        let writer = sequencer.walker("write", |instruction| instruction.writes, *is_writing);
        is_issuing.latch(sequencer.setup, *is_issuing & reader.ends());
        let is_computed = sequencer
            .connect(starts, *is_writing & writer.ends(), &design.staged.repeats)
            .named("computed");

        let homes = Vec::from_iter(program.outputs.iter().map(|&output| placement.homes[output]));
        let sender = |(port, home): (&'n Port, &Option<placement::Home>)| {
            net.section(&port.name, &format!("The output {}.", port.name));
            Sender::new(port, home.map_or(0, |home| home.offset), is_computed)
        };
        let senders = Vec::from_iter(design.outputs.iter().zip(&homes).map(sender));

        net.section("operand", "The operands of a step.");
        let memories = Vec::from_iter((0..placement.banks.len()).map(|bank| self.memory(bank)));
        let addresses = self.addresses(&reader);
        let words = placement.banks.iter().map(|bank| bank.words()).max().unwrap_or(1);
        let pointer = net.register("pointer", &Bounds::new(0, words.max(1) - 1).filled());
        let word = |(bank, &memory): (usize, &Memory<'n>)| {
            let sender = homes.iter().position(|home| home.is_some_and(|home| home.bank == bank));
            self.read(
                bank,
                memory,
                (&addresses, *pointer),
                sender.map(|position| &senders[position]),
            )
        };
        let words = Vec::from_iter(memories.iter().enumerate().map(word));
        let step = self.step(&reader, *is_issuing, &addresses, &words);
        let table =
            sequencer.field("table_at", |instruction| match instruction.operands.get(1)? {
                Operand::Indirect(table) => Some(placement.homes[*table]?.offset as i64),
                _ => None,
            });
        pointer.set(
            step.operands
                .first()
                .map_or(table, |&position| position + table)
                .wrap(&pointer.bounds()),
        );

        let written = net.register("result", &self.result_bounds());
        self.write_results(&writer, *is_writing, *written);
        let engine = sequencer.choice("unit", |instruction| Some(instruction.unit()));
        let outlets = self.outlets(&reader, &step, |unit| engine.is(unit));

        net.section("result", "The result of a step, and the end of a run.");
        let outlet = |unit: Option<usize>| &outlets[unit.unwrap_or(program.units.len())];
        is_writing.set(net.any(outlets.iter().map(|outlet| outlet.is_valid)));
        written.set(engine.pick(net, |unit| outlet(unit).value));
        for (memory, writes) in memories.iter().zip(&self.writes).filter(|(_, all)| !all.is_empty())
        {
            let Write { enable, address, data } = Write::merge(net, writes);
            memory.write(enable, address, data);
        }
        let releases = net.all(senders.iter().map(|sender| *sender.is_finished)).named("releasing");
        for ((sender, home), &output) in senders.iter().zip(&homes).zip(&program.outputs) {
            let uniform = || net.constant(program.tensors[output].bounds.low.clone());
            sender.connect(home.map_or_else(uniform, |home| words[home.bank]), releases);
        }
        is_loading.latch(releases, starts);
        is_sending.latch(is_computed, releases);
        let code = self.error_code(&receivers, &outlets, starts);
        port::report_error(*is_sending, code, design.code_bits());
        self.timing(|instruction| outlet(instruction.unit()).latency)
    }

    fn receivers(&mut self, is_loading: Signal<'n>) -> Vec<Receiver<'n>> {
        let Machine { net, design, program, placement, .. } = *self;
        let mut receivers = Vec::new();
        // The lanes take one weight in a cycle, so their ports give way to each other.
        let mut are_lanes_free = net.constant(1);
        for (position, port) in design.inputs.iter().enumerate() {
            net.section(&port.name, &format!("The input {}.", port.name));
            let dealt = program.matrices.iter().position(|matrix| matrix.port == Some(position));
            let receiver =
                Receiver::new(port, dealt.map_or(is_loading, |_| is_loading & are_lanes_free));
            if let Some(matrix) = dealt {
                let deal = self.deal(|_, count| net.constant(count(matrix)));
                let (load, step) = (receiver.restarts, receiver.takes_beat);
                let [lane, address] =
                    deal.places(&port.local("deal"), self.array.ram_words(), load, step);
                self.fills.push((receiver.write_to(address), lane.delayed(1)));
                are_lanes_free = are_lanes_free & !step;
            } else if let Some(home) = placement.homes[design.staged.inputs[position]] {
                self.writes[home.bank].push(receiver.write_from(home.offset));
            }
            receivers.push(receiver);
        }
        receivers
    }

    /// `signal` makes a signal of a number that each matrix has.
    fn deal(&self, signal: impl Fn(&str, &dyn Fn(usize) -> i64) -> Signal<'n>) -> Deal<'n> {
        let limit = |name, count: fn(&Matrix) -> usize| {
            signal(name, &|matrix| count(&self.program.matrices[matrix]) as i64 - 1)
        };
        Deal {
            offset: signal("deal_offset", &|matrix| self.placement.matrices[matrix] as i64),
            run: limit("deal_run", Matrix::run),
            columns: limit("deal_columns", |matrix| matrix.product.columns),
            lanes: limit("deal_lanes", |matrix| matrix.lanes),
        }
    }

    fn memory(&self, position: usize) -> Memory<'n> {
        let (bank, tensors) = (&self.placement.banks[position], &self.program.tensors);
        let first = &tensors[bank.tensors[0]].name;
        if !bank.is_rom {
            return self.net.ram(&format!("ram{position}_{first}"), &bank.bounds, bank.words());
        }
        // Constants never die, so they lie end to end.
        let words =
            bank.tensors.iter().flat_map(|&tensor| tensors[tensor].constant.iter().flatten());
        self.net.rom(&format!("rom{position}_{first}"), || words.copied().collect())
    }

    fn source(&self, instruction: &Instruction, position: usize) -> Option<Source> {
        Some(match instruction.operands.get(position)? {
            Operand::Element(tensor, _) | Operand::Indirect(tensor) => {
                Source::Bank(self.placement.homes[*tensor]?.bank)
            }
            Operand::Index(_) => Source::Index,
            Operand::Number(_) => Source::Number,
        })
    }

    /// The address or index of each operand.
    fn addresses(&self, reader: &Walker<'n>) -> Vec<Signal<'n>> {
        let counts = self.program.instructions.iter().map(|instruction| instruction.operands.len());
        let address = |position: usize| {
            self.sequencer.stream(&format!("operand{position}_at"), reader, |instruction| {
                let affine = match *instruction.operands.get(position)? {
                    Operand::Element(tensor, at) => {
                        at.plus(self.placement.homes[tensor]?.offset as i64)
                    }
                    Operand::Index(at) => at,
                    Operand::Number(_) | Operand::Indirect(_) => return None,
                };
                Some((affine, instruction.loops))
            })
        };
        (0..counts.max().unwrap_or(0)).map(address).collect()
    }

    fn read(
        &self,
        bank: usize,
        memory: Memory<'n>,
        (addresses, pointer): (&[Signal<'n>], Signal<'n>),
        sender: Option<&Sender<'n>>,
    ) -> Signal<'n> {
        let reader = self.sequencer.choice(&format!("bank{bank}_reader"), |instruction| {
            let at = (0..addresses.len())
                .find(|&at| self.source(instruction, at) == Some(Source::Bank(bank)))?;
            Some((!matches!(instruction.operands[at], Operand::Indirect(_))).then_some(at))
        });
        let computing =
            reader.pick(self.net, |position| position.map_or(pointer, |at| addresses[at]));
        let word = match sender {
            None => memory.read(computing, 1),
            Some(sender) if reader.is_empty() => memory.read(sender.address, sender.advance),
            Some(sender) => {
                memory.read(sender.is_reading.select(sender.address, computing), sender.advance)
            }
        };
        word.named(&format!("bank{bank}_word"))
    }

    fn step(
        &self,
        reader: &Walker<'n>,
        is_issuing: Signal<'n>,
        addresses: &[Signal<'n>],
        words: &[Signal<'n>],
    ) -> Step<'n> {
        let sequencer = self.sequencer;
        let operand = |(position, address): (usize, &Signal<'n>)| {
            let name = format!("operand{position}");
            let number = |instruction: &Instruction| match instruction.operands.get(position) {
                Some(&Operand::Number(number)) => Some(number),
                _ => None,
            };
            let source =
                sequencer.choice(&format!("{name}_source"), |at| self.source(at, position));
            let value = source.pick(self.net, |source| match source {
                Source::Bank(bank) => words[bank],
                Source::Index => address.delayed(1),
                Source::Number => sequencer.field(&format!("{name}_number"), number),
            });
            value.delayed(1).named(&name)
        };
        let is_last = reader.ends_from(HALF).named("last_term");
        let is_first = (is_last | !is_issuing).delayed(1).named("first_term");
        Step {
            is_valid: is_issuing.followed(2, 1),
            is_first: is_first.delayed(2),
            is_last: is_last.delayed(2),
            operands: addresses.iter().enumerate().map(operand).collect(),
        }
    }

    fn result_bounds(&self) -> Bounds {
        let Program { instructions, tensors, matrices, .. } = self.program;
        Bounds::covering(instructions.iter().map(|instruction| match instruction.target {
            Target::Tensor(tensor, _) => tensors[tensor].bounds.clone(),
            Target::Matrix(matrix) => tensors[matrices[matrix].product.held].bounds.clone(),
        }))
    }

    fn write_results(&mut self, writer: &Walker<'n>, is_writing: Signal<'n>, data: Signal<'n>) {
        let Machine { placement, sequencer, .. } = *self;
        let destination = sequencer.choice("destination", |instruction| {
            let bank =
                |tensor: usize| placement.homes[tensor].map(|home| Destination::Bank(home.bank));
            Some(
                instruction
                    .result()
                    .map_or(Destination::Lanes, |at| bank(at).unwrap_or(Destination::Nowhere)),
            )
        });
        let address =
            sequencer.stream("result_at", writer, |instruction| match instruction.target {
                Target::Tensor(tensor, at) => {
                    Some((at.plus(placement.homes[tensor]?.offset as i64), instruction.writes))
                }
                Target::Matrix(_) => None,
            });
        for (bank, writes) in self.writes.iter_mut().enumerate() {
            let is_here = destination.is(Destination::Bank(bank));
            writes.extend(is_here.map(|is_here| Write {
                enable: is_writing & is_here,
                address,
                data,
            }));
        }
        if let Some(is_dealing) = destination.is(Destination::Lanes) {
            let deal =
                self.deal(|name, count| sequencer.field(name, |at| at.filled_matrix().map(count)));
            let [lane, address] =
                deal.places("deal", self.array.ram_words(), sequencer.setup, is_writing);
            self.fills.push((Write { enable: is_writing & is_dealing, address, data }, lane));
        }
    }

    /// Those of the units, then that of the array, for which `is_chosen` is given `None`.
    fn outlets(
        &self,
        reader: &Walker<'n>,
        step: &Step<'n>,
        is_chosen: impl Fn(Option<usize>) -> Option<Signal<'n>>,
    ) -> Vec<Outlet<'n>> {
        let units = self.program.units.iter().enumerate().map(|(position, unit)| {
            self.net.section(&unit.name, &format!("The {}.", unit.name.replace('_', " ")));
            unit.build(self.design, step, is_chosen(Some(position)).expect("each unit has a use"))
        });
        let mut outlets = Vec::from_iter(units);
        self.net.section("array", "The head of the array.");
        outlets
            .extend(is_chosen(None).map(|flag| self.array.build(reader, step, &self.fills, flag)));
        outlets
    }

    /// The first fault of a run is the one that is kept.
    fn error_code(
        &self,
        receivers: &[Receiver<'n>],
        outlets: &[Outlet<'n>],
        starts: Signal<'n>,
    ) -> Signal<'n> {
        let net = self.net;
        let of_inputs =
            port::first_code(net, receivers.iter().flat_map(|at| at.refusals).collect());
        let own = self.sequencer.field("refusal_code", |at| Some(at.code.unwrap_or(0) as i64));
        let refuses = net.any(outlets.iter().map(|outlet| outlet.is_valid & outlet.refuses));
        let code = net.register("refusal", &of_inputs.bounds().union(&own.bounds()));
        let is_first = refuses.followed(1, 1) & code.equals(0);
        code.set_when(starts | is_first, starts.select(of_inputs, own));
        *code
    }

    fn timing(&self, latency: impl Fn(&Instruction) -> u32) -> Timing {
        let Machine { design, program, .. } = self;
        let cycles = |instruction: &Instruction| {
            let draining = instruction.pass().map_or(0, |pass| pass.lanes as u64 - 1);
            let once =
                instruction.loops.steps() + u64::from(latency(instruction)) + draining + OVERHEAD;
            once * design.staged.rounds(&instruction.within)
        };
        let computing_cycles: u64 = program.instructions.iter().map(cycles).sum();
        let is_dealt =
            |position| program.matrices.iter().any(|matrix| matrix.port == Some(position));
        let sent = design.inputs.iter().enumerate().filter(|(_, port)| !port.is_kept);
        let (dealt, banked): (Vec<_>, Vec<_>) = sent.partition(|&(position, _)| is_dealt(position));
        let dealing = dealt.iter().map(|(_, port)| port.beats()).sum();
        let loading = banked.iter().map(|(_, port)| port.beats()).fold(dealing, u64::max);
        let sending = design.outputs.iter().map(Port::beats).max().unwrap_or(0);
        let latency = loading + computing_cycles + Sender::DELAY + sending - 1;
        let products = design.staged.stages.iter().filter(|at| matches!(at.work, Work::Product(_)));
        let (lanes, multiplications) =
            (self.array.lanes(), products.map(|it| design.staged.steps(it)).sum());
        Timing {
            latency,
            // One cycle notes that every output is sent, and the next opens the inputs.
            interval: latency + 2,
            reload: design.inputs.iter().filter(|port| port.is_kept).map(Port::beats).sum(),
            array: (lanes > 0).then_some(ArrayUse { lanes, multiplications, computing_cycles }),
        }
    }
}
