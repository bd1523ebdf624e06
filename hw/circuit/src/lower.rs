//! States each op as loop nests.

use std::sync::Arc;

use mnc_graph::{Failure, ValueId};
use mnc_netlist::{Bounds, Netlist};
use mnc_ops::{Family, Key, Op, OpKind, shape, view};

use crate::nest::Operand::{Element, Index, Number};
use crate::nest::{Affine, Loops, Map, Nests, Operand, Product, Stage, Tensor, TensorId, Work};
use crate::parallel::unroll::Unroller;
use crate::scalar::{Function, Reducer, int32};
use crate::{Finish, Graph, Kind, NO_CIRCUIT, Table, unsupported};

/// Ops on constants are computed during the build, up to this many steps for one and for all.
const MOST_FOLDED_STEPS: u64 = 1 << 14;
const FOLDING_ALLOWANCE: u64 = 1 << 18;

struct Lowering<'g> {
    graph: &'g Graph,
    nests: Nests,
    /// The tensor of each value so far.
    tensors: Vec<TensorId>,
    allowance: u64,
}

pub fn lower(graph: &Graph) -> Result<Nests, Failure> {
    let (tensors, stages, inputs, outputs) = Default::default();
    let nests = Nests { unit: graph.unit, tensors, stages, inputs, outputs };
    let mut lowering = Lowering { graph, nests, tensors: Vec::new(), allowance: FOLDING_ALLOWANCE };
    (0..graph.values.len()).try_for_each(|id| lowering.value(id))?;
    let Lowering { mut nests, tensors, .. } = lowering;
    nests.outputs = graph.returns.iter().map(|&(_, value)| tensors[value]).collect();
    remove_dead_stages(&mut nests);
    Ok(nests)
}

/// A stage that can refuse the run stays, even if its result is known.
fn remove_dead_stages(nests: &mut Nests) {
    let mut is_read = vec![false; nests.tensors.len()];
    nests.outputs.iter().for_each(|&output| is_read[output] = true);
    nests.stages.reverse();
    nests.stages.retain(|stage| {
        let is_needed = is_read[stage.result] && !nests.tensors[stage.result].is_known();
        let is_live = is_needed || stage.may_refuse;
        stage.reads().into_iter().for_each(|read| is_read[read] |= is_live);
        is_live
    });
    nests.stages.reverse();
}

fn map(loops: Loops, function: Function, operands: &[Operand]) -> Map {
    Map { loops, function, operands: operands.into(), reducer: None, place: Affine::dense(loops) }
}

fn reduce(loops: Loops, reducer: Reducer, operand: Operand) -> Map {
    Map { reducer: Some(reducer), ..map(loops, Function::Copy, &[operand]) }
}

impl Lowering<'_> {
    fn value(&mut self, id: ValueId) -> Result<(), Failure> {
        let value = &self.graph.values[id];
        let (origin, length) = (&value.origin, shape::count(&value.shape) as usize);
        let (name, bounds) = (origin.binding.clone(), Bounds::new(value.range.0, value.range.1));
        let mut tensor = Tensor { name, length, bounds, constant: None };
        let result = self.nests.tensors.len();
        match &value.kind {
            Kind::Input => self.nests.inputs.push(result),
            Kind::Constant(elements) => tensor.constant = Some(elements.clone()),
            // Under saturation even a reshape changes its elements.
            Kind::Apply { op, operands, .. }
                if op.kind == OpKind::Reshape
                    && !matches!(self.graph.finish, Finish::Clamp(..)) =>
            {
                self.tensors.push(self.tensors[operands[0]]);
                return Ok(());
            }
            Kind::Apply { op, .. } if !origin.is_bound => {
                tensor.name = format!("{}_{}", origin.binding, op.kind.name());
            }
            Kind::Apply { .. } => {}
        }
        self.nests.tensors.push(tensor);
        self.tensors.push(result);
        let Kind::Apply { op, operands, table } = &value.kind else { return Ok(()) };
        let shapes = Vec::from_iter(operands.iter().map(|&at| &self.graph.values[at].shape[..]));
        let operands = Vec::from_iter(operands.iter().map(|&at| self.tensors[at]));
        let first_stage = self.nests.stages.len();
        let extents = || view::extents(op, &shapes, &value.shape);
        let built = match op.kind.family() {
            Family::Elementwise => self.elementwise(op, &operands, table.as_ref(), length as i64),
            Family::Matrix | Family::Layout => self.rearrangement(op, &operands, extents()),
            Family::Reduction => self.reduction(op.kind, operands[0], extents()),
            Family::Normalization => self.norm(op.kind, &operands, table.as_ref(), extents()),
            Family::Spatial => self.spatial(op, &operands, extents()),
            Family::Constructor => self.constructor(op, &operands, extents()),
            _ => None,
        };
        let missing = || unsupported(Some(op.kind), origin, NO_CIRCUIT);
        for work in built.ok_or_else(missing)? {
            self.push(work, result, self.graph.finish);
        }
        if operands.iter().all(|&operand| self.nests.tensors[operand].is_known()) {
            self.fold(first_stage, result);
        }
        Ok(())
    }

    fn push(&mut self, work: Work, result: TensorId, finish: Finish) {
        let probe = self.nests.probe(&work);
        let may_refuse =
            probe.may_refuse || (finish == Finish::Trap && !int32().contains(&probe.exact));
        let site = self.tensors.len() - 1;
        self.nests.stages.push(Stage { work, result, finish, site, may_refuse });
    }

    /// A step within the current op, whose results are as wide as they need to be.
    fn temporary(&mut self, what: &str, map: Map) -> TensorId {
        let owner = &self.nests.tensors[self.tensors[self.tensors.len() - 1]];
        let (name, length) = (format!("{}_{what}", owner.name), map.loops.results());
        let work = Work::Map(map);
        let bounds = self.nests.probe(&work).exact;
        self.nests.tensors.push(Tensor { name, length, bounds, constant: None });
        self.push(work, self.nests.tensors.len() - 1, Finish::Exact);
        self.nests.tensors.len() - 1
    }

    /// Replaces the last stages, which read only constants, by their result.
    fn fold(&mut self, first_stage: usize, result: TensorId) {
        let stages = &self.nests.stages[first_stage..];
        let steps = stages.iter().map(Stage::steps).fold(0, u64::saturating_add);
        if steps > MOST_FOLDED_STEPS.min(self.allowance) || self.nests.tensors[result].is_known() {
            return;
        }
        self.allowance -= steps;
        let net = Netlist::default();
        let mut unroller = Unroller::new(&net, &self.nests);
        if !stages.iter().all(|stage| unroller.unroll(stage).is(0)) {
            return;
        }
        let elements = unroller.elements(result).into_iter();
        let elements: Option<Vec<i32>> = elements.map(|x| x.constant()?.try_into().ok()).collect();
        if let Some(elements) = elements {
            self.nests.stages.truncate(first_stage);
            let tensor = &mut self.nests.tensors[result];
            tensor.bounds = Bounds::around(elements.iter().copied().map(i64::from));
            tensor.constant = Some(elements);
        }
    }

    /// Reads along the last outer loop, or the one element that the tensor has.
    fn spread(&self, tensor: TensorId) -> Operand {
        let stride = (self.nests.tensors[tensor].length > 1).into();
        Element(tensor, Affine::new(0, &[stride], &[]))
    }

    fn elementwise(
        &self,
        op: &Op,
        tensors: &[TensorId],
        table: Option<&Arc<Table>>,
        length: i64,
    ) -> Option<Vec<Work>> {
        let mut operands = Vec::from_iter(tensors.iter().map(|&tensor| self.spread(tensor)));
        let function = match (op.kind, table) {
            (_, Some(table)) => Function::Curve(Arc::clone(table)),
            (OpKind::Mul | OpKind::ScalarMul, _) if tensors[0] == tensors[1] => {
                operands.pop();
                Function::Square
            }
            (OpKind::ScalarMul, _) => Function::Plain(OpKind::Mul),
            (OpKind::Clip, _) => {
                operands.extend([Key::Lo, Key::Hi].map(|key| Number(op.get(key))));
                Function::Plain(OpKind::Clip)
            }
            (kind, _) => Function::Plain(kind),
        };
        Some(vec![Work::Map(map(Loops::new(&[length], &[]), function, &operands))])
    }

    fn rearrangement(&self, op: &Op, tensors: &[TensorId], extents: [i64; 8]) -> Option<Vec<Work>> {
        let copy = |tensor, lengths: &[i64], base, strides: &[i64]| {
            let from = Element(tensor, Affine::new(base, strides, &[]));
            map(Loops::new(lengths, &[]), Function::Copy, &[from])
        };
        let ([outer, axis, inner, other, ..], x) = (extents, tensors[0]);
        let piece = |length: i64| {
            let run = length * inner;
            copy(x, &[outer, run], op.get(Key::Index) * run, &[axis * inner, 1])
        };
        let maps = match op.kind {
            OpKind::Matmul => {
                return Some(vec![Work::Product(Product::matmul(
                    x,
                    tensors[1],
                    [outer, axis, inner],
                ))]);
            }
            OpKind::Transpose => vec![copy(x, &[axis, outer], 0, &[1, axis])],
            OpKind::Reshape => vec![copy(x, &[outer], 0, &[1])],
            OpKind::Split => vec![piece(other)],
            OpKind::Slice => vec![piece(1)],
            OpKind::Concat => Vec::from([(x, 0, axis), (tensors[1], axis, other)].map(
                |(tensor, start, length)| Map {
                    place: Affine::new(start * inner, &[(axis + other) * inner, 1], &[]),
                    ..copy(tensor, &[outer, length * inner], 0, &[length * inner, 1])
                },
            )),
            _ => return None,
        };
        Some(maps.into_iter().map(Work::Map).collect())
    }

    fn reduction(&mut self, kind: OpKind, x: TensorId, extents: [i64; 8]) -> Option<Vec<Work>> {
        let [outer, axis, inner, ..] = extents;
        let loops = Loops::new(&[outer, inner], &[axis]);
        let element = Element(x, Affine::new(0, &[axis * inner, 1], &[inner]));
        Some(vec![Work::Map(match kind {
            OpKind::Sum => reduce(loops, Reducer::Sum, element),
            OpKind::Max => reduce(loops, Reducer::Max, element),
            OpKind::Min => reduce(loops, Reducer::Min, element),
            OpKind::Mean => self.mean(loops, element),
            OpKind::Argmax | OpKind::Argmin => {
                let index_bits = Bounds::new(0, axis - 1).bits();
                let rank = Function::Rank { seeks_greatest: kind == OpKind::Argmax, index_bits };
                let ranks = map(loops, rank, &[element, Index(Affine::new(0, &[], &[1]))]);
                Map { reducer: Some(Reducer::Position(index_bits)), ..ranks }
            }
            _ => return None,
        })])
    }

    fn mean(&mut self, loops: Loops, element: Operand) -> Map {
        let total = self.temporary("total", reduce(loops, Reducer::Sum, element));
        let operands = [self.spread(total), Number(loops.terms() as i64)];
        map(Loops::new(&[loops.results() as i64], &[]), Function::Plain(OpKind::Div), &operands)
    }

    fn norm(
        &mut self,
        kind: OpKind,
        tensors: &[TensorId],
        table: Option<&Arc<Table>>,
        [outer, axis, inner, ..]: [i64; 8],
    ) -> Option<Vec<Work>> {
        // Steps alternate between visiting each element, and gathering each line along the axis.
        let elements = Loops::new(&[outer, inner, axis], &[]);
        let lines = Loops::new(&[outer, inner], &[axis]);
        let place = Affine::new(0, &[axis * inner, 1, inner], &[]);
        let each =
            |function, operands: &[Operand]| Map { place, ..map(elements, function, operands) };
        let own = |tensor| Element(tensor, place);
        let of_line = |tensor| Element(tensor, Affine::new(0, &[inner, 1, 0], &[]));
        let along = |tensor| Element(tensor, Affine::new(0, &[axis * inner, 1], &[inner]));
        let x = tensors[0];
        Some(vec![Work::Map(match kind {
            OpKind::Softmax => {
                let peak = self.temporary("peak", reduce(lines, Reducer::Max, along(x)));
                let weights = each(Function::Weight(Arc::clone(table?)), &[own(x), of_line(peak)]);
                let weights = self.temporary("weight", weights);
                let total = self.temporary("total", reduce(lines, Reducer::Sum, along(weights)));
                each(Function::Share, &[own(weights), of_line(total)])
            }
            OpKind::Layernorm => {
                let total = self.temporary("total", reduce(lines, Reducer::Sum, along(x)));
                let centred = each(Function::Centre, &[own(x), of_line(total), Number(axis)]);
                let centred = self.temporary("centred", centred);
                let squares = reduce(lines, Reducer::Sum, along(centred));
                let squares =
                    self.temporary("squares", Map { function: Function::Square, ..squares });
                let deviation = self.deviation(squares, axis);
                each(Function::Standardise(axis), &[own(centred), of_line(deviation)])
            }
            OpKind::Batchnorm => {
                let deviation = self.deviation(tensors[2], self.graph.unit);
                let [mean, deviation, gamma, beta] =
                    [tensors[1], deviation, tensors[3], tensors[4]].map(|at| self.spread(at));
                each(Function::Normalise, &[own(x), mean, deviation, gamma, beta])
            }
            _ => return None,
        })])
    }

    fn deviation(&mut self, squares: TensorId, factor: i64) -> TensorId {
        let loops = Loops::new(&[self.nests.tensors[squares].length as i64], &[]);
        let roots = map(loops, Function::Deviation, &[self.spread(squares), Number(factor)]);
        self.temporary("deviation", roots)
    }

    fn spatial(&mut self, op: &Op, tensors: &[TensorId], extents: [i64; 8]) -> Option<Vec<Work>> {
        let [channels, height, width, planes, rows, columns, tall, wide] = extents;
        let (padding, plane) = (op.get(Key::Padding), height * width);
        // A stride that is never taken may be too long to multiply.
        let [down, across] =
            [rows, columns].map(|steps| op.get(Key::Stride) * i64::from(steps > 1));
        let windows = Loops::new(&[planes, rows, columns], &[tall, wide]);
        let element =
            Element(tensors[0], Affine::new(0, &[plane, down * width, across], &[width, 1]));
        Some(vec![match op.kind {
            OpKind::Maxpool2d => Work::Map(reduce(windows, Reducer::Max, element)),
            OpKind::Avgpool2d => Work::Map(self.mean(windows, element)),
            OpKind::Conv2d => {
                let loops = Loops::new(&[rows, columns], &[channels, tall, wide]);
                let sides = [
                    (Affine::new(-padding, &[down, 0], &[1, 0]), height),
                    (Affine::new(-padding, &[across], &[1]), width),
                ];
                let leaves = |(at, length): &(Affine, i64)| {
                    !Bounds::new(0, length - 1).contains(&at.bounds(loops))
                };
                let corner = -padding * (width + 1);
                Work::Product(Product {
                    loops,
                    streamed: tensors[0],
                    access: Affine::new(corner, &[down * width, across], &[plane, width, 1]),
                    window: sides.map(|side| Some(side).filter(leaves)),
                    held: tensors[1],
                    columns: planes as usize,
                    is_by_column: true,
                    is_matmul: false,
                })
            }
            _ => return None,
        }])
    }

    fn constructor(&self, op: &Op, tensors: &[TensorId], extents: [i64; 8]) -> Option<Vec<Work>> {
        let loops = Loops::new(&extents[..2], &[]);
        let (index, diagonal) = (Index(Affine::dense(loops)), Index(Affine::new(0, &[-1, 1], &[])));
        let given = |position: usize| self.spread(tensors[position]);
        let on_diagonal = |value| (Function::Band, vec![diagonal, Number(0), Number(0), value]);
        let (function, operands) = match op.kind {
            OpKind::Zeros => (Function::Copy, vec![Number(0)]),
            OpKind::Ones => (Function::Copy, vec![Number(1)]),
            OpKind::Full => (Function::Copy, vec![given(2)]),
            OpKind::Range => (Function::Copy, vec![index]),
            OpKind::Eye => on_diagonal(Number(1)),
            OpKind::Diag => on_diagonal(Element(tensors[0], Affine::new(0, &[1, 0], &[]))),
            OpKind::Band => (Function::Band, vec![diagonal, given(1), given(2), given(3)]),
            OpKind::Tridiag => (Function::Tridiag, vec![diagonal, given(1), given(2), given(3)]),
            OpKind::Random => (Function::Random, vec![index, Number(op.get(Key::Stream))]),
            _ => return None,
        };
        Some(vec![Work::Map(map(loops, function, &operands))])
    }
}
