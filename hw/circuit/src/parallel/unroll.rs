//! Builds logic for every step of a nest.

use std::collections::HashMap;

use mnc_netlist::{Netlist, Signal, balanced};

use super::adders::AdderGraph;
use crate::scalar::{apply, combine, times};
use crate::stage::{Map, Operand, Product, Stage, Stages, TensorId, Work};

pub struct Unroller<'n> {
    net: &'n Netlist,
    staged: &'n Stages,
    /// The elements of each tensor that is not known.
    computed: HashMap<TensorId, Vec<Signal<'n>>>,
}

impl<'n> Unroller<'n> {
    pub fn new(net: &'n Netlist, staged: &'n Stages) -> Self {
        Unroller { net, staged, computed: HashMap::new() }
    }

    pub fn supply(&mut self, input: TensorId, elements: Vec<Signal<'n>>) {
        self.computed.insert(input, elements);
    }

    pub fn elements(&self, tensor: TensorId) -> Vec<Signal<'n>> {
        (0..self.staged.tensors[tensor].length).map(|index| self.element(tensor, index)).collect()
    }

    /// Gives a flag that is set if the stage refuses the run.
    pub fn unroll(&mut self, stage: &Stage) -> Signal<'n> {
        let results = match &stage.work {
            Work::Map(map) => self.map(map),
            Work::Product(product) => self.product(product),
        };
        let tensor = &self.staged.tensors[stage.result];
        let blank = || vec![self.net.constant(0); tensor.length];
        let elements = self.computed.entry(stage.result).or_insert_with(blank);
        let mut refusals = Vec::new();
        for (index, exact) in results {
            let (value, refuses) = stage.finish.apply(exact, &tensor.bounds);
            elements[index] = value.named(&format!("{}_{index}", tensor.name));
            refusals.push(refuses);
        }
        self.net.any(refusals)
    }

    fn element(&self, tensor: TensorId, index: usize) -> Signal<'n> {
        // A guard drops whatever is read outside a tensor.
        if index >= self.staged.tensors[tensor].length {
            return self.net.constant(self.staged.tensors[tensor].bounds.low.clone());
        }
        let known = self.staged.tensors[tensor].known(index);
        known.map_or_else(|| self.computed[&tensor][index], |value| self.net.constant(value))
    }

    /// Each exact result, with its place.
    fn map(&self, map: &Map) -> Vec<(usize, Signal<'n>)> {
        let results_of = |result| {
            let term = |term| {
                let (counters, mut operands) = (map.loops.counters(result, term), Vec::new());
                for operand in &map.operands {
                    operands.push(match *operand {
                        Operand::Element(tensor, at) => {
                            self.element(tensor, at.at(counters) as usize)
                        }
                        Operand::Index(at) => self.net.constant(at.at(counters)),
                        Operand::Number(number) => self.net.constant(number),
                        Operand::Indirect(tensor) => self.chosen(tensor, operands[0]),
                    });
                }
                apply(&map.term, &operands)
            };
            let mut terms = Vec::from_iter((0..map.loops.terms()).map(term));
            if let Some((reducer, after)) = &map.reducer {
                let join = |a, b| combine(*reducer, a, b);
                match map.is_running() {
                    true => {
                        (1..terms.len()).for_each(|at| terms[at] = join(terms[at - 1], terms[at]))
                    }
                    false => terms = Vec::from_iter(balanced(terms, join)),
                }
                terms.iter_mut().for_each(|total| *total = apply(after, &[*total]));
            }
            (0..)
                .map(move |term| map.place.at(map.loops.counters(result, term)) as usize)
                .zip(terms)
        };
        (0..map.loops.results()).flat_map(results_of).collect()
    }

    /// A tree of multiplexers over the elements that the position can reach.
    fn chosen(&self, tensor: TensorId, position: Signal<'n>) -> Signal<'n> {
        let (first, last) = position.bounds().ends::<usize>().unwrap_or_default();
        let (mut choices, mut bit) =
            (Vec::from_iter((first..=last).map(|at| self.element(tensor, at))), 0);
        while choices.len() > 1 {
            let is_odd = (position - first).bits(bit, 1);
            choices = choices
                .chunks(2)
                .map(|pair| is_odd.select(pair[pair.len() - 1], pair[0]))
                .collect();
            bit += 1;
        }
        choices[0]
    }

    fn product(&self, product: &Product) -> Vec<(usize, Signal<'n>)> {
        let tensors = &self.staged.tensors;
        let swapped = product.swapped().filter(|_| !tensors[product.held].is_known());
        let product = &swapped.filter(|other| tensors[other.held].is_known()).unwrap_or(*product);
        let (held, depth) = (&tensors[product.held], product.loops.terms());
        let graph = (held.is_known() && !tensors[product.streamed].is_known()).then(|| {
            let weight = |term, column| held.known(product.held_index(term, column)).unwrap_or(0);
            AdderGraph::new(self.staged.streamed_bounds(product), [depth, product.columns], weight)
        });
        let [row_stride, column_stride] = product.result_strides();
        let mut results = Vec::new();
        for row in 0..product.loops.results() {
            let inputs = Vec::from_iter((0..depth).map(|term| self.streamed(product, row, term)));
            let column = |column| {
                let weight = |term| self.element(product.held, product.held_index(term, column));
                let terms = inputs.iter().enumerate().map(|(term, &x)| times(x, weight(term)));
                balanced(terms, |a, b| a + b).expect("no tensor is empty")
            };
            let sums = match &graph {
                Some(graph) => graph.build(&inputs),
                None => (0..product.columns).map(column).collect(),
            };
            results.extend((row * row_stride..).step_by(column_stride).zip(sums));
        }
        results
    }

    fn streamed(&self, product: &Product, row: usize, term: usize) -> Signal<'n> {
        let counters = product.loops.counters(row, term);
        let mut sides = product.window.iter().flatten();
        if sides.all(|(at, length)| (0..*length).contains(&at.at(counters))) {
            self.element(product.streamed, product.access.at(counters) as usize)
        } else {
            self.net.constant(0)
        }
    }
}
