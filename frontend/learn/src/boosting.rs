//! Second-order gradient boosting on the logistic loss, one perfect tree a round.
//!
//! A worker cannot index, so every choice is a product with a mask. A level's nodes are the rows of
//! its matrices: first the left children of the level above, then the right ones.

use mnc_ops::OpKind;

use crate::builder::{ANY, Builder, Port, Value};
use crate::chain::Parts;
use crate::outcome::{Finding, Header, Outcome, shown};
use crate::supervised::{examples, mean_square, spans_too_much, stray_labels, worse_than};
use crate::{Algorithm, Settings};

/// Two squares of at most this add up within int32.
const LARGEST_SUM: i32 = 32767;

/// What all configurations share. The candidate splits run by feature, then by threshold. The
/// first of them, and those that pad their count to `side` squared, send every example left.
struct Boosting {
    features: i32,
    depth: i32,
    side: i32,
    labels: Port,
    start: Port,
    /// The features over a row of ones, with a column for each example.
    points: Port,
    /// A row for each candidate, whose product with a point is positive if that goes right.
    planes: Port,
    /// For each candidate and example, 1 if it goes left.
    lefts: Port,
    split_features: Port,
    thresholds: Port,
    /// A row that falls from the count of candidates to 1, and so breaks ties.
    precedence: Port,
    /// A column of `side` ones.
    block: Port,
}

pub fn expand(parts: &mut Parts, configurations: &[Settings]) {
    let boosting = parts
        .set_up(|flow, inputs, faults| Boosting::new(flow, inputs, faults, &configurations[0]));
    let tree_slots = (3 << boosting.depth) - 2;
    parts.chains(configurations, |mut chain, settings| {
        let rounds = settings.number("rounds");
        let state = chain.local("start", |flow| {
            let table = [rounds, tree_slots];
            let trees = flow.give("trees", flow.full(table, 0), table);
            let turns = flow.give_matrix("turns", [rounds, 1], |round, _| round);
            [boosting.start, trees, turns]
        });
        let [logits, trees, _] = chain.repeat(state, rounds, |_, [logits, trees, turns]| {
            let (tree, step) = boosting.grow(logits, settings);
            [logits + step, trees + turns.is_zero().dot(tree), turns - turns.ones()]
        });
        chain.pack(|flow| boosting.outcome(flow.take(logits), trees, settings));
    });
}

/// The constants that work on a level's nodes. Each level's come from those of the level above,
/// since a job has too few tensors to carry them all.
#[derive(Clone, Copy)]
struct Level<'b> {
    ones: Value<'b>,
    identity: Value<'b>,
    /// Repeats each row `side` times.
    repeater: Value<'b>,
}

/// The sums of the negated gradient and of the hessian, for each node and candidate.
#[derive(Clone, Copy)]
struct Sums<'b> {
    pull: Value<'b>,
    hessian: Value<'b>,
}

impl Boosting {
    fn new<'b>(
        flow: &'b Builder,
        inputs: &[Value<'b>],
        faults: &mut Vec<Finding<'b>>,
        settings: &Settings,
    ) -> Self {
        let (features, bins) = (settings.number("features"), settings.number("bins"));
        let (data, labels) = examples(inputs, features);
        let most_rows = i32::MAX / flow.unit();
        faults.extend([
            stray_labels(labels, 0),
            (
                spans_too_much(data),
                "would wrap around int32 on a feature that spans 2^31 stored units or more; scale \
                 it down, or lower quantres"
                    .to_owned(),
            ),
            (
                labels.ones().sum().above(most_rows),
                format!("could wrap around int32; use at most {most_rows} rows, or lower quantres"),
            ),
        ]);
        let side = (features * bins).isqrt() + 1;
        let count = side * side;
        let column = |of_split: &dyn Fn(i32) -> i32, otherwise| {
            let is_split = |candidate| (1..=features * bins).contains(&candidate);
            flow.matrix([count, 1], |at, _| if is_split(at) { of_split(at - 1) } else { otherwise })
        };
        let (feature, step) = (column(&|at| at / bins, -1), column(&|at| at % bins + 1, 0));
        let numbers = flow.matrix([1, features], |_, feature| feature);
        let picks = feature.dot(numbers.ones()).equals(feature.ones().dot(numbers));

        let least = data.reduced(OpKind::Min, 1);
        let range = picks.dot(data.reduced(OpKind::Max, 1) - least);
        // The range times the step may not fit, so it is divided in two pieces.
        let whole = range / (bins + 1);
        let rest = range - whole * (bins + 1);
        let thresholds = picks.dot(least) + whole * step + rest * step / (bins + 1);
        let planes = picks.beside(thresholds * -1);
        let points = data.over(labels.ones());
        let recorded = thresholds + step.is_zero() * i32::MAX;
        Boosting {
            features,
            depth: settings.number("depth"),
            side,
            labels: flow.give("labels", labels, [1, ANY]),
            start: flow.give("logits", labels.zeros(), [1, ANY]),
            points: flow.give("points", points, [features + 1, ANY]),
            planes: flow.give("planes", planes, [count, features + 1]),
            lefts: flow.give("lefts", goes_left(planes, points), [count, ANY]),
            split_features: flow.give("features", feature.relu(), [count, 1]),
            thresholds: flow.give("thresholds", recorded, [count, 1]),
            precedence: flow.give_matrix("precedence", [1, count], |_, at| count - at),
            block: flow.give_matrix("block", [side, 1], |_, _| 1),
        }
    }

    /// Gives the tree as a row of the model, and what it adds to each logit.
    fn grow<'b>(&self, logits: Value<'b>, settings: &Settings) -> (Value<'b>, Value<'b>) {
        let (flow, unit) = (logits.builder, logits.builder.unit());
        let odds = logits.sigmoid();
        let pull = flow.take(self.labels) - odds;
        let each = Sums { pull, hessian: odds * (flow.scalar(unit) - odds) / unit };
        // No sum of pulls passes that of their sizes. This is 1 until such a sum could not be squared.
        let shrinking = (pull.relu() + (pull.relu() - pull)).sum() / LARGEST_SUM;
        let shrinking = shrinking + shrinking.ones();

        let block = flow.take(self.block);
        let one = block.transposed().dot(block).ones();
        let mut level = Level { ones: one, identity: one, repeater: block };
        let mut members = logits.ones();
        let mut sums = self.left_sums(level, members, each);
        let mut choices = Vec::new();
        for _ in 0..self.depth {
            let choice = self.first_best(level, self.gains(sums, shrinking, settings));
            choices.push(choice);
            let planes = choice.dot(flow.take(self.planes));
            let left = members * goes_left(planes, flow.take(self.points));
            members = left.over(members - left);
            let Sums { pull, hessian } = self.left_sums(level, left, each);
            sums = Sums {
                pull: pull.over(sums.pull - pull),
                hessian: hessian.over(sums.hessian - hessian),
            };
            level = level.doubled();
        }

        let [pull, hessian] = [each.pull, each.hessian].map(|row| row.dot(members.transposed()));
        let (pull, weight) = Sums { pull, hessian }.shrunk(shrinking, settings);
        let leaves = (pull * settings.number("eta") / weight).named("leaves");
        let choices = choices[1..].iter().fold(choices[0], |above, &level| above.over(level));
        let [features, thresholds] =
            [self.split_features, self.thresholds].map(|table| choices.dot(flow.take(table)));
        (features.over(thresholds).transposed().beside(leaves), leaves.dot(members))
    }

    /// Sums over the members that each candidate sends left. This is the round's one large product.
    fn left_sums<'b>(&self, level: Level<'b>, members: Value<'b>, each: Sums<'b>) -> Sums<'b> {
        let [pull, hessian] = [each.pull, each.hessian].map(|row| members * level.ones.dot(row));
        let lefts = members.builder.take(self.lefts);
        let both = pull.over(hessian).dot(lefts.transposed()).named("sums");
        let [pull, hessian] = halves(level.identity).map(|half| half.dot(both));
        Sums { pull, hessian }
    }

    /// The first candidate's gain is the node's own, and an illegal split's is 0.
    fn gains<'b>(&self, left: Sums<'b>, shrinking: Value<'b>, settings: &Settings) -> Value<'b> {
        let precedence = shrinking.builder.take(self.precedence);
        let first = precedence.equals(precedence.max().times(precedence.ones()));
        let rest = |sums: Value<'b>| sums.dot(first.transposed()).dot(first.ones()) - sums;
        let right = Sums { pull: rest(left.pull), hessian: rest(left.hessian) };
        let score = |sums: Sums<'b>| {
            let (pull, weight) = sums.shrunk(shrinking, settings);
            pull * pull / weight
        };
        let least = settings.number("min_child_hess");
        let is_legal = left.hessian.at_least(least).and(right.hessian.at_least(least));
        let is_first = left.pull.dot(first.transposed()).ones().dot(first);
        (score(left) + score(right)) * is_legal.or(is_first)
    }

    /// Marks the first of each row's largest elements with 1.
    fn first_best<'b>(&self, level: Level<'b>, gains: Value<'b>) -> Value<'b> {
        let precedence = gains.builder.take(self.precedence);
        // Pooling takes squares, so each row is made as tall as one. Twice covers `side` squared.
        let narrowed = |rows| level.repeater.dot(rows).pooled(self.side);
        let is_best =
            |rows: Value<'b>| rows.equals(narrowed(narrowed(rows)).dot(precedence.ones()));
        is_best(is_best(gains) * level.ones.dot(precedence))
    }

    fn outcome<'b>(&self, logits: Value<'b>, trees: Port, settings: &Settings) -> Outcome<'b> {
        let (flow, labels) = (logits.builder, logits.builder.take(self.labels));
        let ([rounds, slots], trees) = (trees.shape, flow.take(trees));
        let [loss, loss_before] =
            [logits, logits.zeros()].map(|logits| mean_square(logits.sigmoid() - labels));
        // Once the data has passed, only a sum of leaves can wrap: in a round, or for a new row.
        let is_leaf = flow.matrix([1, slots], |_, slot| (slot >= slots - (1 << self.depth)).into());
        let leaves = trees * flow.full([rounds, 1], 1).dot(is_leaf);
        let may_wrap = leaves.abs().reduced(OpKind::Max, 1).mean().at_least(i32::MAX / rounds);
        let eta = shown(flow, settings.number("eta"));
        let payload = [(flow.vector(&[rounds, self.depth]), 2), (trees, rounds * slots)];
        let header =
            Header { algorithm: Algorithm::Xgboost, features: self.features, outputs: 1, flags: 0 };
        Outcome {
            model: header.model(flow, &payload),
            loss,
            loss_before,
            losing_loss: worse_than(loss_before, loss),
            faults: vec![
                (
                    may_wrap,
                    format!(
                        "has leaves whose sum wraps around int32; lower eta ({eta}), or raise l2"
                    ),
                ),
                (
                    loss.above(loss_before),
                    format!("diverged: its loss ended above its start; lower eta ({eta})"),
                ),
            ],
            stall: (
                loss.equals(loss_before),
                format!(
                    "stalled: its loss did not move; lower min_child_hess or l2, or raise eta \
                     ({eta}) or quantres"
                ),
            ),
        }
    }
}

impl Level<'_> {
    fn doubled(self) -> Self {
        let [identity, repeater] = [self.identity, self.repeater].map(|block| {
            let [upper, lower] = halves(block);
            upper.over(lower)
        });
        Level { ones: self.ones.over(self.ones), identity, repeater }
    }
}

impl<'b> Sums<'b> {
    /// The pull and the regularised hessian, both divided alike.
    fn shrunk(self, shrinking: Value<'b>, settings: &Settings) -> (Value<'b>, Value<'b>) {
        let divisor = shrinking.times(self.pull.ones());
        (self.pull / divisor, (self.hessian + settings.number("l2")) / divisor)
    }
}

/// The upper and the lower half of the matrix that has the block twice on its diagonal.
fn halves(block: Value) -> [Value; 2] {
    [block.beside(block.zeros()), block.zeros().beside(block)]
}

fn goes_left<'b>(planes: Value<'b>, points: Value<'b>) -> Value<'b> {
    planes.dot(points).relu().is_zero()
}
