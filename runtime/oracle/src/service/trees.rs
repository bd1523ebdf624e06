//! The payloads of a decision tree and of an isolation forest.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use mnc_descriptors::model::PATH_BITS;
use mnc_ops::{Key, Op};

use super::Row;

const SAMPLE: usize = 256;

/// Feature, threshold, left, right and answer.
type Node = [i128; 5];
type Tally = BTreeMap<i128, i128>;

fn tally(labels: impl IntoIterator<Item = i128>) -> Tally {
    let mut tally = Tally::new();
    labels.into_iter().for_each(|label| *tally.entry(label).or_default() += 1);
    tally
}

/// The smallest of the most frequent labels.
pub fn majority(labels: impl IntoIterator<Item = i128>) -> i128 {
    let ranked = tally(labels).into_iter().map(|(label, count)| (Reverse(count), label));
    ranked.min().expect("there is a label").1
}

/// Nodes are numbered level by level.
pub fn decision_tree(op: &Op, rows: &[Row], labels: &[i128]) -> Row {
    let mut nodes: Vec<Node> = Vec::new();
    let mut waiting = VecDeque::from([(Vec::from_iter(0..rows.len()), 0)]);
    while let Some((members, depth)) = waiting.pop_front() {
        let (own, label) = (nodes.len() as i128, majority(members.iter().map(|&i| labels[i])));
        let may_split = depth < op.get(Key::MaxDepth)
            && members.len() as i64 >= op.get(Key::MinSamples)
            && members.iter().any(|&i| labels[i] != label);
        let split = if may_split { best_split(rows, labels, &members) } else { None };
        let Some((feature, threshold)) = split else {
            nodes.push([0, 0, own, own, label]);
            continue;
        };
        let left = own + 1 + waiting.len() as i128;
        nodes.push([feature as i128, threshold, left, left + 1, label]);
        let (lefts, rights) = members.iter().partition(|&&i| rows[i][feature] <= threshold);
        waiting.extend([(lefts, depth + 1), (rights, depth + 1)]);
    }
    [vec![1, 0], nodes.concat()].concat()
}

fn best_split(rows: &[Row], labels: &[i128], members: &[usize]) -> Option<(usize, i128)> {
    let purity = |side: &Tally| {
        (side.values().map(|count| count * count).sum::<i128>() << 20) / side.values().sum::<i128>()
    };
    let (mut best, mut best_purity) = (None, -1);
    let column = |j: usize| Vec::from_iter(members.iter().map(|&i| (rows[i][j], labels[i])));
    for (feature, mut samples) in (0..rows[0].len()).map(column).enumerate() {
        samples.sort();
        let (mut left, mut right) = (Tally::new(), tally(members.iter().map(|&i| labels[i])));
        for (&(value, label), &(next, _)) in samples.iter().zip(&samples[1..]) {
            *left.entry(label).or_default() += 1;
            *right.entry(label).or_default() -= 1;
            if value != next && purity(&left) + purity(&right) > best_purity {
                best_purity = purity(&left) + purity(&right);
                best = Some((feature, (value + next).div_euclid(2)));
            }
        }
    }
    best
}

struct Draws {
    seed: u64,
    drawn: u64,
}

impl Draws {
    /// The next output of SplitMix64, modulo `end`.
    fn below(&mut self, end: usize) -> usize {
        self.drawn += 1;
        let mut z = self.seed.wrapping_add(self.drawn.wrapping_mul(0x9E3779B97F4A7C15));
        for (shift, factor) in [(30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)] {
            z = (z ^ (z >> shift)).wrapping_mul(factor);
        }
        (z % end as u64) as usize
    }
}

/// Nodes are numbered depth first, one tree after another.
pub fn isolation_forest(op: &Op, rows: &[Row]) -> Row {
    let mut draws = Draws { seed: op.get(Key::Seed) as u64, drawn: 0 };
    let (mut deck, mut nodes) = (Vec::from_iter(rows), Vec::new());
    let mut payload = vec![op.get(Key::Trees).into()];
    for _ in 0..op.get(Key::Trees) {
        if rows.len() > SAMPLE {
            (0..SAMPLE).for_each(|i| deck.swap(i, i + draws.below(rows.len() - i)));
        }
        let sample = deck.iter().copied().take(SAMPLE).collect();
        payload.push(isolate(sample, 0, op.get(Key::MaxDepth), &mut draws, &mut nodes));
    }
    [payload, nodes.concat()].concat()
}

fn isolate(
    members: Vec<&Row>,
    depth: i64,
    most: i64,
    draws: &mut Draws,
    nodes: &mut Vec<Node>,
) -> i128 {
    let own = nodes.len();
    let rest: i128 = (2..=members.len() as i128).map(|i| (2 << 32) / i).sum();
    let length = ((i128::from(depth) << 32) + rest) >> (32 - PATH_BITS);
    nodes.push([0, 0, own as i128, own as i128, length]);
    if depth < most && members.len() > 1 {
        let features = members[0].len();
        let varies = |&j: &usize| members.iter().any(|row| row[j] != members[0][j]);
        let varying: Vec<_> = (0..features).filter(varies).collect();
        let mut feature = draws.below(features);
        if varying.is_empty() {
            return own as i128;
        }
        if !varying.contains(&feature) {
            feature = varying[draws.below(varying.len())];
        }
        let mut values: Row = members.iter().map(|row| row[feature]).collect();
        values.sort();
        let threshold =
            values[0] + draws.below((values[values.len() - 1] - values[0]) as usize) as i128;
        let (lefts, rights) = members.iter().partition(|row| row[feature] <= threshold);
        let [left, right] =
            [lefts, rights].map(|side| isolate(side, depth + 1, most, draws, nodes));
        nodes[own] = [feature as i128, threshold, left, right, length];
    }
    own as i128
}
