//! What a decomposition writes its steps with.

use mnc_dialect::FlowView;
use mnc_graph::ValueId;
use mnc_ops::Overflow;
use mnc_primitives::{
    Access, Bounds, Buffer, BufferId, Builder, Index, Nest, Product, Reducer, Scalar, Source, Step,
    Term,
};

use super::Decomposition;
use super::tensor::Tensor;

/// The op that is being decomposed.
pub struct Site<'d, 'c> {
    pub all: &'d mut Decomposition<'c>,
    /// The stored integer that stands for 1.
    pub unit: i64,
    pub overflow: Overflow,
    /// Its shape is there from the start, and its buffer once something is stored.
    pub result: Tensor,
    id: ValueId,
}

/// The outer loops of a nest, and the inner ones.
pub type Loops<'a> = (&'a [Index], &'a [Index]);

impl<'d, 'c> Site<'d, 'c> {
    pub fn new(all: &'d mut Decomposition<'c>, flow: &FlowView, id: ValueId) -> Self {
        let result = Tensor::shaped_as(flow, id);
        let overflow = flow.nodes[id].op().map_or(flow.overflow, |op| flow.overflow.of(op.kind));
        Site { all, unit: flow.unit, overflow, result, id }
    }

    pub fn bounds(&self, tensor: &Tensor) -> Bounds {
        self.all.program.buffers[tensor.buffer].bounds.clone()
    }

    /// Refuses the run unless every element lies within the bounds.
    pub fn require(&mut self, tensor: &Tensor, bounds: (i32, i32)) {
        if !Bounds::new(bounds.0, bounds.1).contains(&self.bounds(tensor)) {
            let check = Step::Check { value: self.id, buffer: tensor.buffer, bounds };
            self.all.program.steps.push(check);
        }
    }

    /// Computes the result in order. Each exact element is narrowed as the flow asks.
    pub fn compute(&mut self, (outer, inner): Loops, write: impl FnOnce(&Builder) -> Term) {
        self.result.count = outer.iter().product();
        self.compute_part((outer, inner), Index::dense(0, outer), write);
    }

    /// Computes those elements of the result that `place` reaches.
    pub fn compute_part(
        &mut self,
        loops: Loops,
        place: Index,
        write: impl FnOnce(&Builder) -> Term,
    ) {
        let overflow = self.overflow;
        let mut nest = self.nest(loops, place, |b| write(b).apply(Scalar::Narrow(overflow)));
        let [.., exact, narrowed] = &nest.bounds(&self.all.program.buffers)[..] else { return };
        if self.note_fit(exact) {
            // Wrapping changes nothing then, and is the cheapest to compute.
            nest.body
                .0
                .last_mut()
                .into_iter()
                .for_each(|it| it.scalar = Scalar::Narrow(Overflow::Wrap));
        }
        match self.all.program.buffers.get_mut(self.result.buffer) {
            Some(buffer) => buffer.bounds = buffer.bounds.union(narrowed),
            None => self.given(Source::Result, narrowed.clone()),
        }
        self.push(nest, self.result.buffer);
    }

    /// A step toward the result, whose elements are as wide as they need to be.
    pub fn temporary(
        &mut self,
        name: &'static str,
        loops: Loops,
        write: impl FnOnce(&Builder) -> Term,
    ) -> Tensor {
        let nest = self.nest(loops, Index::dense(0, loops.0), write);
        let bounds = nest.bounds(&self.all.program.buffers).pop().expect("a body has a result");
        let count: Index = loops.0.iter().product();
        let buffer = self.buffer(Source::Temporary(name), count.clone(), bounds);
        self.push(nest, buffer);
        Tensor { buffer, count, like: self.id, shape: None }
    }

    /// Computes each element from those at the same place, where shorter operands repeat.
    pub fn broadcast(
        &mut self,
        operands: &[Tensor],
        write: impl for<'b> FnOnce(&'b Builder, &[Term<'b>]) -> Term<'b>,
    ) {
        let mut shaped = operands.iter().filter(|operand| operand.fixed_shape() != Some(&[]));
        if let Some(first) = shaped.next().filter(|first| shaped.all(|it| it.like == first.like)) {
            self.result = Tensor { buffer: self.result.buffer, ..first.clone() };
        }
        let result = &self.result;
        let is_fixed = operands.iter().all(|operand| operand.fixed_shape().is_some());
        let axes = result.fixed_shape().filter(|_| is_fixed).map(|shape| {
            let from_end = shape.iter().zip(-(shape.len() as i32)..);
            Vec::from_iter(from_end.filter(|&(&length, _)| length != 1).map(|(_, axis)| axis))
        });
        let access = |operand: &Tensor| match &axes {
            _ if operand.count.is(1) => operand.at(0),
            Some(axes) => operand.at(axes
                .iter()
                .enumerate()
                .map(|(level, &axis)| {
                    let [_, length, stride] = operand.around(axis);
                    Index::counter(level) * if length.is(1) { 0.into() } else { stride }
                })
                .sum::<Index>()),
            None => {
                let spread = (operand.count != result.count).then_some([operand.like, result.like]);
                Access { spread, ..operand.at(Index::counter(0)) }
            }
        };
        let accesses = Vec::from_iter(operands.iter().map(access));
        let loops = match &axes {
            Some(axes) if !axes.is_empty() => {
                axes.iter().map(|&axis| result.length(axis)).collect()
            }
            _ => vec![result.count.clone()],
        };
        self.compute((&loops, &[]), |b| {
            write(b, &Vec::from_iter(accesses.into_iter().map(|access| b.read(access))))
        });
    }

    pub fn multiply(&mut self, product: &Product) {
        let (outer, inner, [left, right]) = product.layout();
        let fact = self.weighted(product, 1).or_else(|| self.weighted(product, 0));
        self.compute((&outer, &inner), |b| {
            let total = (b.read(left) * b.read(right)).reduce(Reducer::Sum);
            fact.map_or(total, |fact| total.within(&fact))
        });
    }

    /// Leaves the op to a routine, whose exact results lie within these bounds.
    pub fn call(&mut self, operands: &[Tensor], exact: Bounds, gives_descriptor: bool) {
        self.note_fit(&exact);
        let overflow = if gives_descriptor { Overflow::Wrap } else { self.overflow };
        let (narrowing, _) = Builder::build(|b| b.read(0).apply(Scalar::Narrow(overflow)));
        self.given(Source::Result, narrowing.bounds(&[exact], &Bounds::point(1)).swap_remove(1));
        let (value, result) = (self.id, self.result.buffer);
        let operands = operands.iter().map(|operand| operand.buffer).collect();
        self.all.program.steps.push(Step::Call { value, operands, result });
    }

    /// Gives the result its buffer.
    pub fn given(&mut self, source: Source<'c>, bounds: Bounds) {
        self.result.buffer = self.buffer(source, self.result.count.clone(), bounds);
    }

    /// Whether narrowing is sure to leave such results as they are.
    fn note_fit(&mut self, exact: &Bounds) -> bool {
        if let Overflow::Saturate(low, high) = self.overflow {
            return Bounds::new(low, high).contains(exact);
        }
        let fits = Bounds::int32().contains(exact);
        self.all.overflowing.extend((!fits).then_some(self.id));
        fits
    }

    /// The sums of a product with a constant factor, bounded for each of its lines alone.
    fn weighted(&mut self, product: &Product, side: usize) -> Option<Bounds> {
        let [own, other] = [side, 1 - side].map(|side| product.factors[side]);
        let buffers = &self.all.program.buffers;
        let is_image = side == 1 && product.window.is_some();
        (matches!(buffers[own].source, Source::Constant(_)) && !is_image).then_some(())?;
        let layout =
            if side == 0 { [&product.rows, &product.depth] } else { [&product.columns, &1.into()] };
        let [lines, run] = [layout[0].fixed()?.max(1) as usize, layout[1].fixed()?.max(1) as usize];
        let sums = self.all.weights.entry((own, [lines, run])).or_insert_with(|| {
            let elements = buffers[own].elements().unwrap_or_default();
            let mut sums = vec![[0; 2]; lines.min(elements.len().max(1))];
            for (run, line) in elements.chunks(run).zip((0..lines).cycle()) {
                run.iter()
                    .for_each(|&weight| sums[line][usize::from(weight > 0)] += i64::from(weight));
            }
            sums
        });
        let padding = product.window.as_ref().map(|_| Bounds::point(0));
        let other = Bounds::covering(padding.into_iter().chain([buffers[other].bounds.clone()]));
        let (low, high): (i128, i128) = other.ends()?;
        let totals = |low: i128, high: i128| {
            sums.iter().map(move |&[negative, positive]| {
                i128::from(negative) * high + i128::from(positive) * low
            })
        };
        Some(Bounds::new(totals(low, high).min()?, totals(high, low).max()?))
    }

    fn nest(
        &self,
        (outer, inner): Loops,
        place: Index,
        write: impl FnOnce(&Builder) -> Term,
    ) -> Nest {
        let ((body, operands), sites) = (Builder::build(write), vec![self.id]);
        Nest { sites, outer: outer.into(), inner: inner.into(), operands, body, result: 0, place }
    }

    fn buffer(&mut self, source: Source<'c>, length: Index, bounds: Bounds) -> BufferId {
        let (buffers, bits) = (&mut self.all.program.buffers, bounds.signed_bits().max(32));
        buffers.push(Buffer { value: self.id, source, length, bounds, bits });
        buffers.len() - 1
    }

    fn push(&mut self, mut nest: Nest, result: BufferId) {
        // Targets know a product by its loops.
        if Product::of(&nest).is_none() {
            nest.join_loops();
        }
        self.all.program.steps.push(Step::Nest(Nest { result, ..nest }));
    }
}
