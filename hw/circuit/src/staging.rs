//! Puts a flow's primitives in the form that both styles build from.

use mnc_graph::{Failure, ValueId};
use mnc_ops::{Family, Overflow};
use mnc_primitives::{
    self as primitives, Body, Bounds, Builder, Index, Nest, Node, Program, Scalar, Step, Symbol,
};

use crate::Graph;
use crate::scalar::Finish;
use crate::stage::{
    Affine, DEPTHS, HALF, Loops, Map, Operand, Product, Stage, Stages, Tensor, Work,
};

const NO_CIRCUIT: &str = "no circuit is generated for this op";

/// The program is the graph's, [expanded](crate::expansion::expanded).
pub fn stages(graph: &Graph, program: &Program) -> Result<Stages, Failure> {
    for value in &graph.values {
        return Err(value.unsupported(match value.count() {
            _ if value.kind.is_some_and(|it| matches!(it.family(), Family::Factorization(_))) => NO_CIRCUIT,
            Some(1..) => continue,
            Some(_) => "it is an empty tensor, which no wire can carry",
            None if value.kind.is_some_and(|kind| kind.size_operands() > 0) => {
                "its size depends on data, and a circuit's is fixed; use a literal, or --freeze the input"
            }
            None => NO_CIRCUIT,
        }));
    }
    let tensors = program.buffers.iter().map(|buffer| {
        let value = &graph.values[buffer.value];
        let suffix = buffer
            .source
            .role()
            .or(value.kind.filter(|_| !value.origin.is_bound).map(|kind| kind.name()));
        let name = [&*value.origin.binding].into_iter().chain(suffix).collect::<Vec<_>>().join("_");
        let length = buffer.length.fixed().unwrap_or(0) as usize;
        Tensor { name, length, bounds: buffer.bounds.clone(), constant: buffer.known() }
    });
    let mut all = Stages {
        tensors: tensors.collect(),
        stages: Vec::new(),
        repeats: Vec::new(),
        inputs: Vec::new(),
        outputs: program.returns.clone(),
    };
    for (id, value) in graph.values[..graph.inputs].iter().enumerate() {
        // One that nothing reads has no buffer, and still has a port.
        let buffer = program.buffers.iter().position(|buffer| buffer.value == id);
        all.inputs.push(buffer.unwrap_or(all.tensors.len()));
        let (name, length) = (value.origin.binding.clone(), value.count().unwrap_or(0) as usize);
        all.tensors.extend(buffer.is_none().then(|| Tensor {
            name,
            length,
            bounds: value.bounds.clone(),
            constant: None,
        }));
    }
    let mut within = Vec::new();
    for step in &program.steps {
        let lacks = |value: ValueId| graph.values[value].unsupported(NO_CIRCUIT);
        match *step {
            Step::Shape { .. } => {}
            Step::Check { value, buffer, ref bounds } => {
                let [least, most] = bounds.each_ref().map(|end| end.fixed().unwrap_or(0));
                all.check(value, buffer, Bounds::new(least, most), &within);
            }
            Step::Nest(ref nest) => all.nest(nest, &within).ok_or_else(|| {
                graph.values[nest.site()]
                    .unsupported(&format!("it needs more than {HALF} nested loops over its result"))
            })?,
            Step::Repeat { value, .. } if within.len() == DEPTHS => {
                return Err(
                    graph.values[value].unsupported(&format!("loops nest more than {DEPTHS} deep"))
                );
            }
            Step::Repeat { value, ref count, .. } => {
                within.push(all.repeats.len());
                all.repeats.push(count.fixed().ok_or_else(|| lacks(value))? as u64);
            }
            Step::End => _ = within.pop(),
            Step::Call { value, .. } | Step::Sort { value, .. } | Step::Scatter { value, .. } => {
                return Err(lacks(value));
            }
        }
    }
    all.remove_dead_stages(program.buffers.iter().map(|buffer| buffer.is_variable()).collect());
    Ok(all)
}

impl Stages {
    /// A copy that goes nowhere, and refuses what it cannot hold.
    fn check(&mut self, site: ValueId, tensor: usize, bounds: Bounds, within: &[usize]) {
        let checked = &self.tensors[tensor];
        let work = Work::Map(Map::copy(tensor, checked.length));
        self.tensors.push(Tensor {
            name: format!("{}_checked", checked.name),
            constant: None,
            ..checked.clone()
        });
        self.push(work, self.tensors.len() - 1, Finish::Within(bounds), site, within);
    }

    fn nest(&mut self, nest: &Nest, within: &[usize]) -> Option<()> {
        let mut nodes = nest.body.0.clone();
        let finish = match nodes.last()?.scalar {
            Scalar::Narrow(overflow) => nodes.pop().map(|_| Finish::of(overflow))?,
            _ => Finish::Exact,
        };
        let rounds = Vec::from_iter(within.iter().map(|&repeat| self.repeats[repeat] as i64));
        let work = match primitives::Product::of(nest).filter(|(product, _)| product.is_single()) {
            Some((product, _)) => Work::Product(self::product(nest, &product)?),
            None => Work::Map(map(nest, nodes, rounds)?),
        };
        self.push(work, nest.result, finish, nest.site(), within);
        Some(())
    }

    fn push(&mut self, work: Work, result: usize, finish: Finish, site: ValueId, within: &[usize]) {
        let may_refuse =
            matches!(&finish, Finish::Within(bounds) if !bounds.contains(&self.probe(&work).exact));
        self.stages.push(Stage { work, result, finish, site, may_refuse, within: within.into() });
    }

    /// A stage that can refuse the run stays, even if its result is known.
    fn remove_dead_stages(&mut self, mut is_read: Vec<bool>) {
        is_read.resize(self.tensors.len(), false);
        self.outputs.iter().for_each(|&output| is_read[output] = true);
        self.stages.reverse();
        self.stages.retain(|stage| {
            let is_needed = is_read[stage.result] && !self.tensors[stage.result].is_known();
            let is_live = is_needed || stage.may_refuse;
            stage.reads().into_iter().for_each(|read| is_read[read] |= is_live);
            is_live
        });
        self.stages.reverse();
    }
}

impl Finish {
    pub fn of(overflow: Overflow) -> Finish {
        if overflow == Overflow::Trap {
            Finish::Within(Bounds::int32())
        } else {
            Finish::Narrow(overflow)
        }
    }
}

/// Some of a nest's loops, which a circuit counts at fixed levels, and the rounds of each repeat around it.
struct Levels<'n>(&'n Nest, [Vec<usize>; 2], Vec<i64>);

impl<'n> Levels<'n> {
    fn without(nest: &'n Nest, skipped: &[usize], rounds: Vec<i64>) -> Option<Self> {
        let outer = Vec::from_iter((0..nest.outer.len()).filter(|level| !skipped.contains(level)));
        let inner = Vec::from_iter(nest.outer.len()..nest.lengths().count());
        (outer.len().max(inner.len()) <= HALF).then_some(Levels(nest, [outer, inner], rounds))
    }

    fn each(&self, number: impl Fn(usize, i64) -> Option<i64>) -> Option<[Vec<i64>; 2]> {
        let of = |&level: &usize| number(level, self.0.lengths().nth(level)?.fixed()?);
        let [outer, inner] =
            self.1.each_ref().map(|levels| levels.iter().map(of).collect::<Option<_>>());
        Some([outer?, inner?])
    }

    fn loops(&self) -> Option<Loops> {
        self.each(|_, length| Some(length)).map(|[outer, inner]| Loops::new(&outer, &inner))
    }

    fn affine(&self, position: &Index) -> Option<Affine> {
        // A stride that is never taken may be too long to multiply.
        let [outer, inner] = self
            .each(|level, length| Some(position.stride(level).fixed()? * i64::from(length > 1)))?;
        let (base, mut affine) = (position.base(), Affine::new(position.constant, &outer, &inner));
        for (symbols, stride) in base.terms() {
            let [Symbol::Round(depth)] = symbols[..] else { return None };
            affine.rounds[depth] = [*stride, self.2.get(depth)? - 1];
        }
        Some(affine)
    }
}

fn map(nest: &Nest, mut nodes: Vec<Node>, rounds: Vec<i64>) -> Option<Map> {
    let (levels, reduction) = (Levels::without(nest, &[], rounds)?, nest.body.reduction());
    let operand = |operand: &primitives::Operand| match operand {
        primitives::Operand::Position(at) => {
            at.fixed().map(Operand::Number).or_else(|| levels.affine(at).map(Operand::Index))
        }
        primitives::Operand::Element(access) if access.is_indexed => {
            Some(Operand::Indirect(access.buffer))
        }
        primitives::Operand::Element(access) => {
            levels.affine(&access.at).map(|at| Operand::Element(access.buffer, at))
        }
    };
    for node in &mut nodes {
        if let Scalar::Lookup(at) = node.scalar {
            *node = Node { scalar: Scalar::Operand(at), inputs: Vec::new(), fact: None };
        }
    }
    let operands: Vec<_> = nest.operands.iter().map(operand).collect::<Option<_>>()?;
    // What follows the reduction becomes a function of the total alone.
    let reduced = |(total, reducer): (usize, _)| {
        let (after, _) = Builder::build(|b| {
            // The total is the one operand, and any position can stand for it.
            b.read(Index::counter(0));
            let own = b.node(Scalar::Operand(0), &[], nodes[total].fact);
            let mut terms = vec![own; total + 1];
            for Node { scalar, inputs, fact } in &nodes[total + 1..] {
                let number =
                    if let Scalar::Operand(at) = *scalar { operands[at].number() } else { None };
                let inputs = Vec::from_iter(inputs.iter().map(|&input| terms[input]));
                terms.push(b.node(number.map_or(scalar.clone(), Scalar::Number), &inputs, *fact));
            }
            terms[terms.len() - 1]
        });
        (reducer, after)
    };
    let last = reduction.map_or(nodes.len() - 1, |(total, _)| nodes[total].inputs[0]);
    let (term, reducer) = (Body(nodes[..=last].into()), reduction.map(reduced));
    Some(Map {
        loops: levels.loops()?,
        term,
        reducer,
        place: levels.affine(&nest.place)?,
        operands,
    })
}

/// A matrix on the right is held. So are the filters on the left of an image, which streams.
fn product(nest: &Nest, product: &primitives::Product) -> Option<Product> {
    let is_matmul = product.window.is_none();
    let (held, columns) = if is_matmul { (1, &product.columns) } else { (0, &product.rows) };
    let (levels, streamed) = (
        Levels::without(nest, &[0, 1, primitives::Product::ROWS + held], Vec::new())?,
        nest.accesses().nth(1 - held)?,
    );
    let (loops, mut window) = (levels.loops()?, [None; 2]);
    for (side, [at, length]) in window.iter_mut().zip(&streamed.within) {
        let (at, length) = (levels.affine(at)?, length.fixed()?);
        *side = (!Bounds::new(0, length - 1).contains(&at.bounds(loops))).then_some((at, length));
    }
    Some(Product {
        loops,
        streamed: streamed.buffer,
        access: levels.affine(&streamed.at)?,
        window,
        held: product.factors[held].buffer,
        columns: columns.fixed()? as usize,
        is_by_column: !is_matmul,
        is_matmul,
    })
}
