//! Products with constants, as shifts and adds that the columns of a matrix share.
//!
//! Each constant is written in signed digits, and the pair of terms that saves the most adder
//! bits is made a node again and again, until no pair occurs twice.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap};

use mnc_netlist::{Bounds, Signal};

use crate::scalar::digits;

/// Pairs are sought within blocks of this many rows and columns, so that the time of the search
/// grows only as the matrix does.
const BLOCK: usize = 64;

/// `±(node << shift)`. The first nodes are the inputs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Term {
    shift: u32,
    node: usize,
    is_negative: bool,
}

/// `low ± (high << shift)`. Only the higher operand is ever subtracted, so that the bits below
/// it need no logic.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Pair {
    low: usize,
    high: usize,
    shift: u32,
    subtracts: bool,
}

struct Node {
    /// `None` for an input.
    pair: Option<Pair>,
    /// Its multiple of each input, from which its bounds are exact.
    weights: BTreeMap<usize, i128>,
    bounds: Bounds,
    bits: u32,
}

pub struct AdderGraph {
    input: Bounds,
    nodes: Vec<Node>,
    /// For each column, the total of its positive terms and that of its negative ones.
    columns: Vec<[Option<Term>; 2]>,
}

impl Pair {
    /// The pair, and the term of which it is a multiple.
    fn of(first: Term, second: Term) -> (Pair, Term) {
        let (low, high) = (first.min(second), first.max(second));
        let (shift, subtracts) = (high.shift - low.shift, low.is_negative != high.is_negative);
        (Pair { low: low.node, high: high.node, shift, subtracts }, low)
    }
}

impl AdderGraph {
    /// For a row of inputs within `input`, times the matrix of `weight(row, column)`.
    pub fn new(
        input: Bounds,
        [rows, columns]: [usize; 2],
        weight: impl Fn(usize, usize) -> i64,
    ) -> Self {
        let mut graph = AdderGraph { input, nodes: Vec::new(), columns: Vec::new() };
        for row in 0..rows {
            graph.push(None, BTreeMap::from([(row, 1)]));
        }
        let blocks = |length| (0..length).step_by(BLOCK).map(move |at| at..length.min(at + BLOCK));
        for columns in blocks(columns) {
            let mut sums = vec![Vec::new(); columns.len()];
            for rows in blocks(rows) {
                let terms = |column| {
                    let of_row = |node| {
                        let term = move |(shift, is_negative)| Term { shift, node, is_negative };
                        digits(weight(node, column)).into_iter().map(term)
                    };
                    rows.clone().flat_map(of_row).collect()
                };
                let shared = graph.share(columns.clone().map(terms).collect());
                sums.iter_mut().zip(shared).for_each(|(sum, terms)| sum.extend(terms));
            }
            for terms in sums {
                let total = graph.total(&terms);
                graph.columns.push(total);
            }
        }
        graph
    }

    /// One product for each column.
    pub fn build<'n>(&self, inputs: &[Signal<'n>]) -> Vec<Signal<'n>> {
        let mut signals = inputs.to_vec();
        for node in &self.nodes {
            let Some(pair) = node.pair else { continue };
            let (low, high) = (signals[pair.low], signals[pair.high] << pair.shift);
            signals.push(if pair.subtracts { low - high } else { low + high }.assume(&node.bounds));
        }
        let magnitude = |total: Option<Term>| {
            total.map_or_else(|| inputs[0].net.constant(0), |term| signals[term.node] << term.shift)
        };
        self.columns.iter().map(|&[added, taken]| magnitude(added) - magnitude(taken)).collect()
    }

    fn push(&mut self, pair: Option<Pair>, weights: BTreeMap<usize, i128>) -> usize {
        let part = |is_negative: bool| {
            let weights = weights.values().filter(|weight| weight.is_negative() == is_negative);
            self.input.clone() * Bounds::point(weights.sum::<i128>())
        };
        let bounds = part(false) + part(true);
        self.nodes.push(Node { pair, weights, bits: bounds.bits(), bounds });
        self.nodes.len() - 1
    }

    fn adder(&mut self, pair: Pair) -> usize {
        let mut weights = self.nodes[pair.low].weights.clone();
        for (&input, weight) in &self.nodes[pair.high].weights {
            let weight = if pair.subtracts { -weight } else { *weight };
            *weights.entry(input).or_default() += weight << pair.shift;
        }
        self.push(Some(pair), weights)
    }

    /// Terms that overlap in more bits save more by being added once.
    fn worth(&self, pair: Pair, count: u32) -> u32 {
        let [low, high] = [pair.low, pair.high].map(|node| self.nodes[node].bits);
        let overlap = low.saturating_sub(pair.shift).min(high);
        count.saturating_sub(1) * (overlap + 1)
    }

    /// Rewrites sums of terms in the nodes that they have in common.
    fn share(&mut self, mut sums: Vec<Vec<Term>>) -> Vec<Vec<Term>> {
        let mut counts: HashMap<Pair, u32> = HashMap::new();
        for terms in &sums {
            for (position, &term) in terms.iter().enumerate() {
                for &other in &terms[..position] {
                    *counts.entry(Pair::of(term, other).0).or_default() += 1;
                }
            }
        }
        let repeated = counts.iter().filter(|&(_, &count)| count > 1);
        let mut queue: BinaryHeap<_> =
            repeated.map(|(&pair, &count)| (self.worth(pair, count), Reverse(pair))).collect();
        while let Some((queued, Reverse(pair))) = queue.pop() {
            let worth = self.worth(pair, counts[&pair]);
            if worth < queued {
                queue.extend((worth > 0).then_some((worth, Reverse(pair))));
                continue;
            }
            let node = self.adder(pair);
            for terms in &mut sums {
                while let Some([low, high]) = find(terms, pair) {
                    let joined = Term { node, ..terms[low] };
                    for position in [low.max(high), low.min(high)] {
                        let gone = terms.swap_remove(position);
                        for &other in &*terms {
                            counts.entry(Pair::of(gone, other).0).and_modify(|count| *count -= 1);
                        }
                    }
                    for &other in &*terms {
                        let pair = Pair::of(joined, other).0;
                        let count = counts.entry(pair).and_modify(|count| *count += 1).or_insert(1);
                        queue.extend(
                            (*count > 1).then(|| (self.worth(pair, *count), Reverse(pair))),
                        );
                    }
                    terms.push(joined);
                }
            }
        }
        sums
    }

    /// Adds the smallest terms first, which keeps adders narrow. The signs are kept apart, since
    /// each subtraction can cost an inverter for each bit.
    fn total(&mut self, terms: &[Term]) -> [Option<Term>; 2] {
        [false, true].map(|is_negative| {
            let side = terms.iter().filter(|term| term.is_negative == is_negative);
            let mut queue: BinaryHeap<_> = side.map(|&term| self.ranked(term)).collect();
            loop {
                let Reverse((_, first)) = queue.pop()?;
                let Some(Reverse((_, second))) = queue.pop() else { return Some(first) };
                let (pair, low) = Pair::of(first, second);
                let sum = Term { node: self.adder(pair), ..low };
                queue.push(self.ranked(sum));
            }
        })
    }

    fn ranked(&self, term: Term) -> Reverse<(u32, Term)> {
        Reverse((term.shift + self.nodes[term.node].bits, term))
    }
}

/// The positions of two terms that make the pair, the lower first.
fn find(terms: &[Term], pair: Pair) -> Option<[usize; 2]> {
    let lows = (0..terms.len()).filter(|&low| terms[low].node == pair.low);
    lows.into_iter().find_map(|low| {
        let is_high =
            |&high: &usize| high != low && Pair::of(terms[low], terms[high]) == (pair, terms[low]);
        Some([low, (0..terms.len()).find(is_high)?])
    })
}
