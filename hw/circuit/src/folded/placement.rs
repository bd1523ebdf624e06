//! Gives each tensor a place in a memory, which others take once it is dead.

use std::ops::RangeInclusive;

use mnc_netlist::Bounds;

use super::program::Program;
use crate::design::Design;
use crate::stage::{Operand, TensorId};

/// What one more memory costs in bits, as its multiplexers and its part-filled block.
const BANK_OVERHEAD: usize = 2048;

/// Time 0 is the loading, time `i + 1` instruction `i`, and the time after those the sending.
type Life = RangeInclusive<usize>;

/// Words that are handed out first-fit, in the order in which their tenants come to life.
#[derive(Default)]
struct Space {
    words: usize,
    /// The offset, length and last time of each tenant, by offset.
    tenants: Vec<(usize, usize, usize)>,
}

impl Space {
    fn fit(&mut self, length: usize, life: &Life) -> usize {
        self.tenants.retain(|&(.., last)| last >= *life.start());
        let mut free = 0;
        for &(offset, taken, _) in &self.tenants {
            if free + length <= offset {
                break;
            }
            free = offset + taken;
        }
        free
    }

    fn take(&mut self, length: usize, life: &Life) -> usize {
        let offset = self.fit(length, life);
        let position = self.tenants.partition_point(|tenant| tenant.0 < offset);
        self.tenants.insert(position, (offset, length, *life.end()));
        self.words = self.words.max(offset + length);
        offset
    }
}

/// A memory with one read port and, unless it is a ROM, one write port.
pub struct Bank {
    pub is_rom: bool,
    pub bounds: Bounds,
    pub tensors: Vec<TensorId>,
    space: Space,
}

impl Bank {
    pub fn words(&self) -> usize {
        self.space.words
    }
}

#[derive(Clone, Copy)]
pub struct Home {
    pub bank: usize,
    pub offset: usize,
}

pub struct Placement {
    pub banks: Vec<Bank>,
    /// `None` for a tensor that nothing reads from a bank.
    pub homes: Vec<Option<Home>>,
    /// Where each matrix starts in the lanes' ROMs, if it is known, or else in their RAMs.
    pub matrices: Vec<usize>,
}

impl Placement {
    pub fn of(design: &Design, program: &Program) -> Placement {
        let sending = program.instructions.len() + 1;
        let mut lives: Vec<Option<Life>> = vec![None; program.tensors.len()];
        let mut births = vec![0; program.tensors.len()];
        // Tensors that are read or written in the same cycle need banks of their own.
        let mut rivals = vec![Vec::new(); program.tensors.len()];
        let mut meet = |group: &[TensorId]| group.iter().for_each(|&at| rivals[at].extend(group));
        meet(&design.staged.inputs);
        meet(&program.outputs);
        for (time, instruction) in (1..).zip(&program.instructions) {
            let reads = Vec::from_iter(instruction.operands.iter().filter_map(Operand::tensor));
            reads.iter().for_each(|&read| lives[read] = Some(births[read]..=time));
            meet(&reads);
            if let Some(result) = instruction.result().filter(|&result| births[result] == 0) {
                births[result] = time;
            }
        }
        let kept = design.inputs.iter().zip(&design.staged.inputs).filter(|(port, _)| port.is_kept);
        let kept = kept.map(|(_, &tensor)| tensor).filter(|&tensor| lives[tensor].is_some());
        for tensor in kept.chain(program.outputs.iter().copied()).collect::<Vec<_>>() {
            lives[tensor] = Some(births[tensor]..=sending);
        }

        let mut stored = Vec::new();
        for (id, (tensor, life)) in program.tensors.iter().zip(lives).enumerate() {
            let life = life
                .filter(|_| tensor.uniform().is_none())
                .map(|life| over_repeats(program, &life));
            stored
                .extend(life.map(|life| (id, if tensor.is_known() { 0..=sending } else { life })));
        }
        stored.sort_by_key(|(_, life)| *life.start());
        let (homes, matrices) =
            (vec![None; program.tensors.len()], place_matrices(design, program));
        let mut placement = Placement { banks: Vec::new(), homes, matrices };
        for (id, life) in stored {
            placement.place(program, id, &life, &rivals[id]);
        }
        placement
    }

    /// Takes the bank that grows by the fewest bits, or a new one if that is cheaper.
    fn place(&mut self, program: &Program, id: TensorId, life: &Life, rivals: &[TensorId]) {
        let tensor = &program.tensors[id];
        let is_rom = tensor.is_known();
        let barred =
            Vec::from_iter(rivals.iter().filter_map(|&rival| Some(self.homes[rival]?.bank)));
        let open = self.banks.iter_mut().enumerate();
        let open = open.filter(|(at, bank)| bank.is_rom == is_rom && !barred.contains(at));
        let growths = open.map(|(at, bank)| {
            let words = bank.words().max(bank.space.fit(tensor.length, life) + tensor.length);
            let bits = words * bank.bounds.union(&tensor.bounds).bits() as usize;
            (bits - bank.words() * bank.bounds.bits() as usize, at)
        });
        let alone = tensor.length * tensor.bounds.bits() as usize + BANK_OVERHEAD;
        let cheapest = growths.min().filter(|&(growth, _)| growth <= alone);
        let bank = cheapest.map_or(self.banks.len(), |(_, at)| at);
        if bank == self.banks.len() {
            let (bounds, tensors, space) = (tensor.bounds.clone(), Vec::new(), Space::default());
            self.banks.push(Bank { is_rom, bounds, tensors, space });
        }
        let chosen = &mut self.banks[bank];
        chosen.bounds = chosen.bounds.union(&tensor.bounds);
        chosen.tensors.push(id);
        self.homes[id] = Some(Home { bank, offset: chosen.space.take(tensor.length, life) });
    }
}

/// What lives in one round of a repeat keeps its place for all of them.
fn over_repeats(program: &Program, life: &Life) -> Life {
    let widened = |time: usize, side: usize| {
        let repeat =
            program.instructions.get(time.wrapping_sub(1)).and_then(|it| it.within.first());
        repeat.map_or(time, |&repeat| program.span(repeat)[side] + 1)
    };
    widened(*life.start(), 0)..=widened(*life.end(), 1)
}

fn place_matrices(design: &Design, program: &Program) -> Vec<usize> {
    let always = 0..=usize::MAX;
    let mut lives = vec![0..=0; program.matrices.len()];
    for (time, instruction) in (1..).zip(&program.instructions) {
        if let Some(matrix) = instruction.filled_matrix() {
            lives[matrix] = time..=time;
        } else if let Some(pass) = instruction.pass() {
            lives[pass.matrix] = *lives[pass.matrix].start()..=time;
        }
    }
    lives.iter_mut().for_each(|life| *life = over_repeats(program, life));
    let mut order = Vec::from_iter(0..lives.len());
    order.sort_by_key(|&position| *lives[position].start());
    let (mut rom, mut ram, mut offsets) =
        (Space::default(), Space::default(), vec![0; lives.len()]);
    for position in order {
        let matrix = &program.matrices[position];
        offsets[position] = match matrix.port {
            _ if program.tensors[matrix.product.held].is_known() => {
                rom.take(matrix.words(), &always)
            }
            Some(port) if design.inputs[port].is_kept => ram.take(matrix.words(), &always),
            _ => ram.take(matrix.words(), &lives[position]),
        };
    }
    offsets
}
