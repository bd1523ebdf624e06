//! Reorders chains of matrix products, and raises repeated factors by squaring.
//!
//! Wrapping int32 is a ring, so every bracketing of a chain gives the same bits. Only chains
//! whose shapes are all known are touched: those cannot refuse, and their cost is known.

use std::collections::BTreeMap;

use melior::Context;
use melior::ir::Module;
use mnc_dialect::FlowView;
use mnc_graph::{Failure, Origin, ValueId};
use mnc_ops::{OpKind, Overflow};

use crate::decompose::{Decomposition, Trust};

/// The search for the best bracketing is cubic, so a longer chain is taken in pieces.
const LONGEST_SEARCH: usize = 128;
/// What any product costs beyond its multiplications, in multiplications.
const OVERHEAD: f64 = 1000.0;

pub fn run<'c>(context: &'c Context, module: &mut Module<'c>) -> Result<(), Failure> {
    let mut has_changed = false;
    for mut flow in FlowView::all(context, module) {
        let ids = 0..flow.nodes.len();
        let has_chain = ids.clone().any(|id| is_inner_link(&flow, id));
        if flow.overflow != Overflow::Wrap || flow.is_decomposed || !has_chain {
            continue;
        }
        let ranges = Decomposition::of(&flow, Trust::Promises);
        let roots = ids.filter(|&id| is_link(&flow, id) && !is_inner_link(&flow, id));
        let plans: Vec<_> =
            roots.filter_map(|root| Some((root, improved(&flow, &ranges, root)?))).collect();
        // Later chains go first, so that replacing a root also redirects the chains rebuilt on it.
        for (root, plan) in plans.into_iter().rev() {
            plan.rebuild(&mut flow, root);
            has_changed = true;
        }
    }
    if has_changed { crate::upstream::dce(context, module) } else { Ok(()) }
}

fn is_link(flow: &FlowView, id: ValueId) -> bool {
    flow.nodes[id].is(OpKind::Matmul)
        && flow.fixed_operand_shapes(id).is_some_and(|shapes| shapes.iter().all(|it| it.len() == 2))
}

/// Whether the product serves only to feed the next one.
fn is_inner_link(flow: &FlowView, id: ValueId) -> bool {
    let feeds_one = matches!(flow.nodes[id].users[..], [user] if is_link(flow, user));
    is_link(flow, id) && feeds_one && !flow.is_returned(id)
}

#[derive(Clone, Copy)]
struct Matrix {
    rows: i64,
    columns: i64,
    /// Products of 16-bit factors run about twice as fast.
    is_narrow: bool,
}

impl Matrix {
    fn of(flow: &FlowView, ranges: &Decomposition, id: ValueId) -> Self {
        let length = |axis| flow.nodes[id].length(axis).unwrap_or(0);
        Matrix {
            rows: length(0),
            columns: length(1),
            is_narrow: ranges.range(id).signed_bits() <= 16,
        }
    }

    fn times(self, right: Matrix) -> (Matrix, f64) {
        let result = Matrix { rows: self.rows, columns: right.columns, is_narrow: false };
        if !mnc_ops::shape::within_limit(&[result.rows, result.columns]) {
            return (result, f64::INFINITY);
        }
        let work = self.rows as f64 * self.columns as f64 * right.columns as f64;
        (result, OVERHEAD + if self.is_narrow && right.is_narrow { work / 2.0 } else { work })
    }
}

#[derive(Clone, Copy)]
enum Term {
    Factor(ValueId),
    /// Positions of earlier terms.
    Product(usize, usize),
}

/// A way to compute a chain, whose result is the last term.
#[derive(Clone, Default)]
struct Plan {
    terms: Vec<(Term, Matrix)>,
    cost: f64,
}

/// A plan for the chain that ends at `root`, if one is clearly cheaper than the source's.
fn improved(flow: &FlowView, ranges: &Decomposition, root: ValueId) -> Option<Plan> {
    let (mut shared, mut chain, mut written_cost) = (Plan::default(), Vec::new(), 0.0);
    let mut terms = BTreeMap::new();
    let mut pending = vec![root];
    while let Some(id) = pending.pop() {
        if id == root || is_inner_link(flow, id) {
            let [left, right] = [0, 1].map(|position| flow.nodes[id].operands[position]);
            written_cost += Matrix::of(flow, ranges, left).times(Matrix::of(flow, ranges, right)).1;
            pending.extend([right, left]);
        } else {
            chain.push(*terms.entry(id).or_insert_with(|| {
                shared.terms.push((Term::Factor(id), Matrix::of(flow, ranges, id)));
                shared.terms.len() - 1
            }));
        }
    }
    // Naming the commonest pair again and again squares a repeated factor, or a repeated run of
    // them. Bracketing every stage would be cubic in a long chain, so only the short ones are.
    let mut best = shared.clone().bracketed(&chain);
    while let Some(pair) = commonest_pair(&chain) {
        chain = replacing(&chain, pair, shared.multiply(pair.0, pair.1));
        if chain.len() <= LONGEST_SEARCH / 4 || commonest_pair(&chain).is_none() {
            let candidate = shared.clone().bracketed(&chain);
            best = if candidate.cost < best.cost { candidate } else { best };
        }
    }
    (best.cost < 0.9 * written_cost).then_some(best)
}

/// The neighbours that occur together most often without overlap, if any do twice.
fn commonest_pair(chain: &[usize]) -> Option<(usize, usize)> {
    let mut tallies = BTreeMap::new();
    for (position, pair) in chain.windows(2).enumerate() {
        let (count, free_from) = tallies.entry((pair[0], pair[1])).or_insert((0, 0));
        if position >= *free_from {
            (*count, *free_from) = (*count + 1, position + 2);
        }
    }
    let (pair, (count, _)) = tallies.into_iter().max_by_key(|&(_, (count, _))| count)?;
    (count > 1).then_some(pair)
}

fn replacing(chain: &[usize], pair: (usize, usize), product: usize) -> Vec<usize> {
    let mut shorter = Vec::with_capacity(chain.len());
    for &term in chain {
        match shorter.last_mut() {
            Some(last) if (*last, term) == pair => *last = product,
            _ => shorter.push(term),
        }
    }
    shorter
}

impl Plan {
    fn multiply(&mut self, left: usize, right: usize) -> usize {
        let (result, cost) = self.terms[left].1.times(self.terms[right].1);
        self.cost += cost;
        self.terms.push((Term::Product(left, right), result));
        self.terms.len() - 1
    }

    fn bracketed(mut self, chain: &[usize]) -> Plan {
        let mut chain = chain.to_vec();
        while chain.len() > 1 {
            chain = chain.chunks(LONGEST_SEARCH).map(|piece| self.multiply_all(piece)).collect();
        }
        self
    }

    /// The classic dynamic programme over every span of the chain.
    fn multiply_all(&mut self, chain: &[usize]) -> usize {
        let length = chain.len();
        let mut spans: Vec<Vec<(Matrix, f64, usize)>> =
            chain.iter().map(|&term| vec![(self.terms[term].1, 0.0, 0); length]).collect();
        for first in (0..length).rev() {
            for last in first + 1..length {
                let cuts = (first..last).map(|cut| {
                    let (left, right) = (spans[first][cut], spans[cut + 1][last]);
                    let (result, cost) = left.0.times(right.0);
                    (result, left.1 + right.1 + cost, cut)
                });
                let cheapest = cuts.min_by(|one, other| one.1.total_cmp(&other.1));
                spans[first][last] = cheapest.expect("a span of two has a cut");
            }
        }
        self.follow_cuts(chain, &|first, last| spans[first][last].2, 0, length - 1)
    }

    fn follow_cuts(
        &mut self,
        chain: &[usize],
        cut: &dyn Fn(usize, usize) -> usize,
        first: usize,
        last: usize,
    ) -> usize {
        if first == last {
            return chain[first];
        }
        let left = self.follow_cuts(chain, cut, first, cut(first, last));
        let right = self.follow_cuts(chain, cut, cut(first, last) + 1, last);
        self.multiply(left, right)
    }

    fn rebuild(self, flow: &mut FlowView, root: ValueId) {
        let result = flow.nodes[root].origin();
        let step = Origin { is_bound: false, ..result.clone() };
        let mut values: Vec<ValueId> = Vec::new();
        for (position, &(term, matrix)) in self.terms.iter().enumerate() {
            values.push(match term {
                Term::Factor(id) => id,
                Term::Product(left, right) => {
                    let origin = if position + 1 == self.terms.len() { &result } else { &step };
                    let (operands, shape) =
                        (vec![values[left], values[right]], [matrix.rows, matrix.columns]);
                    flow.insert_op(root, &OpKind::Matmul.into(), operands, &shape, origin)
                }
            });
        }
        flow.replace(root, values[values.len() - 1]);
    }
}
