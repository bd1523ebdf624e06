//! The static schedule: one instruction for each nest, and more to fill the array's memories.

use std::collections::HashMap;

use mnc_netlist::Bounds;
use mnc_primitives::{Body, Reducer, Scalar};

use crate::design::Design;
use crate::scalar::Finish;
use crate::stage::{
    Affine, HALF, Loops, Map, Operand, Product, Stage, Stages, Tensor, TensorId, Work,
};

/// This many constant divisors get a unit each, and the rest share a divider.
const MOST_FIXED_DIVISORS: usize = 4;

pub struct Program {
    /// Those of the stages, then the copies that the schedule needs.
    pub tensors: Vec<Tensor>,
    pub outputs: Vec<TensorId>,
    pub instructions: Vec<Instruction>,
    pub units: Vec<Unit>,
    pub matrices: Vec<Matrix>,
}

pub struct Instruction {
    pub loops: Loops,
    pub operands: Vec<Operand>,
    pub action: Action,
    /// The loops over its results, in the order in which they come.
    pub writes: Loops,
    pub target: Target,
    pub code: Option<usize>,
    /// As for its stage.
    pub within: Vec<usize>,
}

#[derive(Clone, Copy)]
#[expect(
    clippy::large_enum_variant,
    reason = "a program has few instructions, and they are copied"
)]
pub enum Action {
    /// A position in [`Program::units`].
    Map(usize),
    Multiply(Pass),
}

/// Sends rows through the first `lanes` lanes of the array.
#[derive(Clone, Copy)]
pub struct Pass {
    pub matrix: usize,
    pub lanes: usize,
    /// Of the weights, within the matrix's words in each lane.
    pub address: Affine,
    pub window: [Option<(Affine, i64)>; 2],
}

#[derive(Clone, Copy)]
pub enum Target {
    Tensor(TensorId, Affine),
    /// A position in [`Program::matrices`].
    Matrix(usize),
}

/// A pipeline that every instruction of one function shares, as wide as the widest needs.
pub struct Unit {
    pub name: String,
    pub term: Body,
    pub reducer: Option<(Reducer, Body)>,
    pub finish: Finish,
    pub is_running: bool,
    pub is_lookup: bool,
    divisor: Option<i64>,
    pub operands: Vec<Bounds>,
    pub total: Bounds,
    pub result: Bounds,
}

/// An operand of a product, dealt out to the lanes: column `n` lies in lane `n % lanes`.
pub struct Matrix {
    pub product: Product,
    pub lanes: usize,
    /// The input whose port writes it directly.
    pub port: Option<usize>,
}

impl Matrix {
    fn new(product: Product, most_lanes: usize) -> Self {
        // One result leaves the array in a cycle, so more lanes than terms would only wait.
        let tiles = product.columns.div_ceil(most_lanes.min(product.loops.terms()));
        Matrix { product, lanes: product.columns.div_ceil(tiles), port: None }
    }

    pub fn tiles(&self) -> usize {
        self.product.columns.div_ceil(self.lanes)
    }

    /// In each lane.
    pub fn words(&self) -> usize {
        self.tiles() * self.product.loops.terms()
    }

    /// How many of its elements in a row go to one lane.
    pub fn run(&self) -> usize {
        if self.product.is_by_column { self.product.loops.terms() } else { 1 }
    }

    /// How far apart its tiles lie in a lane, and its terms. A lane's words are in the order of
    /// their arrival.
    pub fn strides(&self) -> [usize; 2] {
        if self.product.is_by_column { [self.run(), 1] } else { [1, self.tiles()] }
    }
}

struct Scheduler<'d> {
    design: &'d Design<'d>,
    staged: &'d Stages,
    program: Program,
    /// How often each tensor is read or returned.
    uses: Vec<usize>,
    /// The matrix of each tensor, by its number of columns and its order.
    dealt: HashMap<(TensorId, usize, bool), usize>,
    within: Vec<usize>,
}

impl Program {
    pub fn of(design: &Design) -> Program {
        let staged = &design.staged;
        let mut uses = vec![0; staged.tensors.len()];
        let reads = staged.stages.iter().flat_map(Stage::reads);
        reads.chain(staged.outputs.iter().copied()).for_each(|tensor| uses[tensor] += 1);
        let (outputs, instructions, units, matrices) = Default::default();
        let tensors = staged.tensors.clone();
        let program = Program { tensors, outputs, instructions, units, matrices };
        let mut scheduler =
            Scheduler { design, staged, program, uses, dealt: HashMap::new(), within: Vec::new() };
        for stage in &staged.stages {
            scheduler.within.clone_from(&stage.within);
            match &stage.work {
                Work::Map(map) => {
                    let target = Target::Tensor(stage.result, map.place);
                    let result = &staged.tensors[stage.result].bounds;
                    scheduler.map(map, result, target, Some(stage));
                }
                Work::Product(product) => scheduler.product(product, stage),
            }
        }
        scheduler.within.clear();
        staged.outputs.iter().for_each(|&output| scheduler.output(output));
        scheduler.program
    }

    /// The first and the last instruction of a repeat.
    pub fn span(&self, repeat: usize) -> [usize; 2] {
        let is_inside = |instruction: &Instruction| instruction.within.contains(&repeat);
        [
            self.instructions.iter().position(is_inside),
            self.instructions.iter().rposition(is_inside),
        ]
        .map(Option::unwrap_or_default)
    }

    pub fn passes(&self) -> impl Iterator<Item = (&Instruction, &Pass)> {
        self.instructions.iter().filter_map(|instruction| Some((instruction, instruction.pass()?)))
    }
}

impl Instruction {
    pub fn pass(&self) -> Option<&Pass> {
        if let Action::Multiply(pass) = &self.action { Some(pass) } else { None }
    }

    pub fn unit(&self) -> Option<usize> {
        if let Action::Map(unit) = self.action { Some(unit) } else { None }
    }

    pub fn result(&self) -> Option<TensorId> {
        if let Target::Tensor(tensor, _) = self.target { Some(tensor) } else { None }
    }

    pub fn filled_matrix(&self) -> Option<usize> {
        if let Target::Matrix(matrix) = self.target { Some(matrix) } else { None }
    }
}

impl Scheduler<'_> {
    /// A tensor of one value is read from the instruction, and not from a memory.
    fn operand(&self, operand: Operand) -> Operand {
        let uniform = operand.tensor().and_then(|tensor| self.staged.tensors[tensor].uniform());
        uniform.map_or(operand, Operand::Number)
    }

    fn map(&mut self, map: &Map, result: &Bounds, target: Target, stage: Option<&Stage>) {
        let finish = stage.map_or(Finish::Exact, |stage| stage.finish.clone());
        let code = stage.and_then(|stage| self.design.code(stage));
        let mut operands =
            Vec::from_iter(map.operands.iter().map(|&operand| self.operand(operand)));
        let bounds = Vec::from_iter(operands.iter().map(|at| self.staged.bounds_of(at, map.loops)));
        // A memory has one read port.
        for position in 0..operands.len() {
            let (earlier, own) = operands.split_at_mut(position);
            if let Operand::Element(tensor, _) | Operand::Indirect(tensor) = &mut own[0]
                && earlier.iter().any(|it| it.tensor() == Some(*tensor))
            {
                *tensor = self.twin(*tensor);
            }
        }
        let (is_running, is_lookup) =
            (map.is_running(), operands.iter().any(|it| matches!(it, Operand::Indirect(_))));
        let total = self.staged.probe(&Work::Map(map.clone())).total;
        let units = &mut self.program.units;
        let has_room = |number| {
            let others = units.iter().filter_map(|unit| unit.divisor).filter(|&at| at != number);
            others.count() < MOST_FIXED_DIVISORS
        };
        let Map { term, reducer, .. } = map.clone();
        let divisor =
            term.0.iter().filter(|node| node.scalar == Scalar::Quotient).find_map(|node| {
                if let Scalar::Operand(at) = term.0[node.inputs[1]].scalar {
                    operands[at].number()
                } else {
                    None
                }
            });
        let divisor = divisor.filter(|&by| has_room(by));
        let is_same = |unit: &Unit| {
            (&unit.term, &unit.reducer, &unit.finish, unit.divisor)
                == (&term, &reducer, &finish, divisor)
                && (unit.is_running, unit.is_lookup) == (is_running, is_lookup)
        };
        let position = units.iter().position(is_same).unwrap_or(units.len());
        if let Some(unit) = units.get_mut(position) {
            unit.operands.iter_mut().zip(&bounds).for_each(|(all, own)| *all = all.union(own));
            (unit.total, unit.result) = (unit.total.union(&total), unit.result.union(result));
        } else {
            let (operands, result) = (bounds, result.clone());
            let name =
                format!("{}_unit{position}", stage.map_or("copy", |it| self.design.op_name(it)));
            units.push(Unit {
                name,
                term,
                reducer,
                finish,
                is_running,
                is_lookup,
                divisor,
                operands,
                total,
                result,
            });
        }
        let (loops, writes, action) = (
            map.loops,
            if is_running { map.loops } else { map.loops.outer() },
            Action::Map(position),
        );
        self.program.instructions.push(Instruction {
            loops,
            operands,
            action,
            writes,
            target,
            code,
            within: self.within.clone(),
        });
    }

    fn copy(&mut self, tensor: TensorId, target: impl FnOnce(Affine) -> Target) {
        let Tensor { length, bounds, .. } = &self.staged.tensors[tensor];
        let copy = Map::copy(tensor, *length);
        self.map(&copy, bounds, target(copy.place), None);
    }

    /// Two ports cannot read one memory, so a tensor that is returned again is copied.
    fn output(&mut self, tensor: TensorId) {
        let is_again = self.program.outputs.contains(&tensor)
            && self.staged.tensors[tensor].uniform().is_none();
        let own = if is_again { self.twin(tensor) } else { tensor };
        self.program.outputs.push(own);
    }

    fn twin(&mut self, tensor: TensorId) -> TensorId {
        let (original, twin) = (&self.staged.tensors[tensor], self.program.tensors.len());
        self.program.tensors.push(original.clone());
        if !original.is_known() {
            self.copy(tensor, |place| Target::Tensor(twin, place));
        }
        twin
    }

    /// The input that nothing but this product reads.
    fn direct_port(&self, held: TensorId) -> Option<usize> {
        let is_alone = self.uses[held] == 1 && !self.staged.tensors[held].is_known();
        self.staged.inputs.iter().position(|&input| input == held).filter(|_| is_alone)
    }

    fn key(product: &Product) -> (TensorId, usize, bool) {
        (product.held, product.columns, product.is_by_column)
    }

    fn cycles(&self, product: &Product) -> u64 {
        let held = &self.staged.tensors[product.held];
        let is_in_place = held.is_known()
            || self.direct_port(product.held).is_some()
            || self.dealt.contains_key(&Self::key(product));
        let tiles = Matrix::new(*product, self.design.settings.lanes).tiles() as u64;
        let dealing = if is_in_place { 0 } else { held.length as u64 };
        tiles.saturating_mul(product.loops.steps()).saturating_add(dealing)
    }

    fn deal(&mut self, product: &Product) -> usize {
        if let Some(&position) = self.dealt.get(&Self::key(product)) {
            return position;
        }
        let (position, port) = (self.program.matrices.len(), self.direct_port(product.held));
        let matrix = Matrix { port, ..Matrix::new(*product, self.design.settings.lanes) };
        self.program.matrices.push(matrix);
        self.dealt.insert(Self::key(product), position);
        if port.is_none() && !self.staged.tensors[product.held].is_known() {
            self.copy(product.held, |_| Target::Matrix(position));
        }
        position
    }

    fn product(&mut self, product: &Product, stage: &Stage) {
        let quicker = product.swapped().filter(|other| self.cycles(other) < self.cycles(product));
        let product = &quicker.unwrap_or(*product);
        let matrix = self.deal(product);
        let dealt = &self.program.matrices[matrix];
        let (full, rest) = (product.columns / dealt.lanes, product.columns % dealt.lanes);
        let [tile_stride, term_stride] = dealt.strides().map(|stride| stride as i64);
        let [row_stride, column_stride] = product.result_strides().map(|stride| stride as i64);
        let [.., tall, wide] = product.loops.0.map(|length| length as i64);
        let terms = [tall * wide, wide, 1].map(|step| step * term_stride);
        let tile_width = dealt.lanes as i64 * column_stride;
        let groups = [(0, full, dealt.lanes), (full as i64, 1, rest)];
        for (first, tiles, lanes) in groups.into_iter().filter(|&(.., lanes)| lanes > 0) {
            let mut loops = product.loops;
            loops.0[HALF - 3] = tiles;
            let address = Affine::new(first * tile_stride, &[tile_stride, 0, 0], &terms);
            let lengths = [tiles, product.loops.results(), lanes];
            let place =
                Affine::new(first * tile_width, &[tile_width, row_stride, column_stride], &[]);
            self.program.instructions.push(Instruction {
                loops,
                operands: vec![self.operand(Operand::Element(product.streamed, product.access))],
                action: Action::Multiply(Pass { matrix, lanes, address, window: product.window }),
                writes: Loops::new(&lengths.map(|length| length as i64), &[]),
                target: Target::Tensor(stage.result, place),
                code: self.design.code(stage),
                within: self.within.clone(),
            });
        }
    }
}
