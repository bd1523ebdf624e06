//! Baum-Welch for a hidden Markov model, over all sequences at once and unrolled over their steps.
//!
//! A belief is a matrix with a row for each state and a column for each sequence. Probabilities
//! have one place more than the program's numbers.

use mnc_ops::{Key, Op, OpKind};

use crate::builder::{ANY, Builder, Port, Value};
use crate::chain::Parts;
use crate::outcome::{Finding, Header, Outcome};
use crate::supervised::row_check;
use crate::{Algorithm, Settings};

/// The largest count that is multiplied by a probability.
const LARGEST_COUNT: i32 = 100_000;

/// The stored probability that stands for 1.
fn certainty(unit: i32) -> i32 {
    10 * unit
}

/// What a product of two probabilities is divided by, so that it can be multiplied by a third.
fn headroom(unit: i32) -> i32 {
    (certainty(unit) / 1000).pow(3)
}

/// How many sequences it takes to fill int32 with the expected visits to one state.
pub fn most_sequences(steps: i32, unit: i32) -> i32 {
    i32::MAX / (steps * certainty(unit))
}

fn too_many_sequences(steps: i32, unit: i32) -> String {
    let most = most_sequences(steps, unit);
    format!("has counts that wrap around int32; use at most {most} sequences, or shorter ones")
}

/// What all configurations share.
struct Markov {
    states: i32,
    symbols: i32,
    steps: i32,
    /// A row for each step, and a column for each sequence.
    observed: Port,
    /// A row of the steps' numbers.
    times: Port,
    /// A column of the symbols as they are stored.
    alphabet: Port,
    /// For each pair of states, a row that marks its first; and one that marks its second.
    sources: Port,
    targets: Port,
    /// What a sequence's expected transitions are divided by, so that all add up within int32.
    share: Port,
}

#[derive(Clone, Copy)]
struct Model<'b> {
    start: Value<'b>,
    transitions: Value<'b>,
    emissions: Value<'b>,
}

pub fn expand(parts: &mut Parts, configurations: &[Settings]) {
    let markov = parts
        .set_up(|flow, inputs, faults| Markov::new(flow, inputs[0], faults, &configurations[0]));
    parts.chains(configurations, |mut chain, settings| {
        let iters = settings.number("iters");
        let state =
            chain.local("start", |flow| markov.first_state(flow, iters, settings.0["seed"]));
        // A pass scores the model that it is given, so one more scores the last and keeps it.
        let state = chain.repeat(
            state,
            iters + 1,
            |_, [start, transitions, emissions, scores, turns, visits]| {
                let (next, score, counted) =
                    markov.improve(Model { start, transitions, emissions });
                let is_last = turns.max().is_zero();
                let chosen = |old, new| new + is_last.times(old - new);
                [
                    chosen(start, next.start),
                    chosen(transitions, next.transitions),
                    chosen(emissions, next.emissions),
                    scores + score.times(turns.is_zero()),
                    turns - turns.ones(),
                    chosen(visits, counted.below(visits).choose(counted, visits)),
                ]
            },
        );
        chain.pack(|flow| markov.outcome(flow, state));
    });
}

impl Markov {
    fn new<'b>(
        flow: &'b Builder,
        sequences: Value<'b>,
        faults: &mut Vec<Finding<'b>>,
        settings: &Settings,
    ) -> Self {
        let [states, symbols, steps] =
            ["states", "symbols", "steps"].map(|key| settings.number(key));
        let unit = flow.unit();
        let zeros = row_check(sequences, "steps", steps);
        let count = zeros.ones().sum();
        // Unlike a transposition, this refuses a stack of matrices.
        let turn = Op::from(OpKind::Permute).with_list(Key::Axes, &[1, 0]);
        let observed = flow.apply(turn, &[sequences]).reshaped([steps, ANY]);
        let symbol = observed / unit;
        let is_stray =
            (symbol * unit).differs(observed).or(symbol.below(0)).or(symbol.at_least(symbols));
        let words = format!(
            "met values that are none of the symbols 0 to {} (stored as multiples of {unit}); \
             recode them, or raise symbols",
            symbols - 1
        );
        faults.push((is_stray.max(), words));
        // More would wrap even if the states shared the visits evenly.
        let most = i32::MAX / (steps * certainty(unit) / states).max(certainty(unit));
        faults.push((count.above(most), too_many_sequences(steps, unit)));
        let most_for_one = certainty(unit).pow(2) / headroom(unit) * steps;
        let share = count / (i32::MAX / 2 / most_for_one) + 1;
        let pairs = [states * states, states];
        Markov {
            states,
            symbols,
            steps,
            observed: flow.give("observed", observed, [steps, ANY]),
            times: flow.give_matrix("times", [1, steps], |_, step| step),
            alphabet: flow.give_matrix("alphabet", [symbols, 1], |symbol, _| symbol * unit),
            sources: flow
                .give_matrix("sources", pairs, |pair, state| (pair / states == state).into()),
            targets: flow
                .give_matrix("targets", pairs, |pair, state| (pair % states == state).into()),
            share: flow.give("share", share.reshaped([1, 1]), [1, 1]),
        }
    }

    /// The model to start from; the first and the last score; the passes until each is taken; and
    /// the least count of visits.
    fn first_state(&self, flow: &Builder, iters: i32, seed: i64) -> [Port; 6] {
        let (states, symbols, certainty) = (self.states, self.symbols, certainty(flow.unit()));
        let transition = |from, to| match from == to {
            true => certainty * 4 / 5,
            false => certainty / 5 / (states - 1),
        };
        // Each state leans toward its own place along the alphabet, so that no two are alike.
        let weight = |state: i32, symbol: i32| {
            let distance = (state * (symbols - 1) - symbol * (states - 1)).abs();
            let leaning = 10_000 * (states - 1 - distance).max(0) / (states - 1);
            let draw = splitmix64(seed.cast_unsigned(), (state * symbols + symbol) as u64);
            let permille = if seed == 0 { 1000 } else { 950 + (draw % 101) as i32 };
            i64::from((90_000 / symbols + leaning) * permille)
        };
        let emission = |state, symbol| {
            let total: i64 = (0..symbols).map(|symbol| weight(state, symbol)).sum();
            (weight(state, symbol) * i64::from(certainty) / total) as i32
        };
        [
            flow.give_matrix("start", [1, states], |_, _| certainty / states),
            flow.give_matrix("transitions", [states, states], transition),
            flow.give_matrix("emissions", [states, symbols], emission),
            flow.give_matrix("scores", [1, 2], |_, _| 0),
            flow.give_matrix("turns", [1, 2], |_, is_last| is_last * iters),
            flow.give_matrix("visits", [1, 1], |_, _| i32::MAX),
        ]
    }

    /// For each step, a row for each symbol that marks the sequences that show it.
    fn sightings<'b>(&self, flow: &'b Builder) -> Vec<Value<'b>> {
        let (observed, alphabet) = (flow.take(self.observed), flow.take(self.alphabet));
        let times = flow.take(self.times);
        let row = |waits: Value<'b>| waits.is_zero().dot(observed);
        let expected = alphabet.dot(row(times).ones());
        std::iter::successors(Some(times), |&waits| Some(waits - times.ones()))
            .take(self.steps as usize)
            .map(|waits| alphabet.ones().dot(row(waits)).equals(expected))
            .collect()
    }

    /// One round of expectation and maximisation. Also gives the mean over the sequences of the
    /// sum of the scale factors under the old model, and the mean over the states of their expected
    /// visits, which are the only sums that can wrap.
    fn improve<'b>(&self, model: Model<'b>) -> (Model<'b>, Value<'b>, Value<'b>) {
        let Model { start, transitions, emissions } = model;
        let flow = start.builder;
        let (certainty, headroom) = (certainty(flow.unit()), headroom(flow.unit()));
        let narrowed =
            |product: Value<'b>| if headroom == 1 { product } else { product / headroom };
        // The added 1 keeps a sequence alive through a step that the model thinks impossible.
        let weights = |product| narrowed(product) + 1;
        let total = |product| transitions.ones().dot(weights(product));
        let belief = |product| weights(product) * certainty / total(product);

        let sightings = self.sightings(flow);
        let likelihoods: Vec<_> = sightings.iter().map(|&seen| emissions.dot(seen)).collect();
        let sequences = flow.take(self.times).is_zero().dot(flow.take(self.observed)).ones();
        let mut prior = start.transposed().dot(sequences);
        let (mut forward, mut factors) = (Vec::new(), None);
        for &likelihood in &likelihoods {
            let joint = prior * likelihood;
            forward.push(belief(joint));
            factors = plus(factors, total(joint));
            prior = transitions.transposed().dot(belief(joint)) / certainty;
        }

        let (sources, targets) = (flow.take(self.sources), flow.take(self.targets));
        let pair_transitions = sources.dot(transitions) * targets;
        let last = forward.len() - 1;
        let mut posterior = forward[last];
        let mut ahead = belief(likelihoods[last] * certainty);
        let mut emitted = posterior.dot(sightings[last].transposed());
        let mut moved = None;
        for step in (0..last).rev() {
            let backward = transitions.dot(ahead) / certainty;
            posterior = belief(forward[step] * backward);
            emitted = emitted + posterior.dot(sightings[step].transposed());
            let onward = pair_transitions.dot(ahead) / (sources.dot(backward) + 1);
            moved = plus(moved, narrowed(onward * sources.dot(posterior)));
            ahead = belief(likelihoods[step] * backward);
        }
        let (moved, factors) = moved.zip(factors).expect("there are at least two steps");

        let moved = (moved / flow.take(self.share).times(moved.ones())).dot(sequences.transposed());
        let moved = sources.transposed().dot(moved.dot(start.ones()) * targets);
        let states = start.ones().transposed();
        let next = Model {
            start: distributions(sequences.dot(posterior.transposed()), states),
            transitions: distributions(moved, states),
            emissions: distributions(emitted, flow.take(self.alphabet).ones()),
        };
        let visits = emitted.dot(flow.take(self.alphabet).ones()).relu().mean();
        (next, factors.mean(), visits.times(flow.take(self.share).ones()))
    }

    fn outcome<'b>(&self, flow: &'b Builder, state: [Port; 6]) -> Outcome<'b> {
        let Markov { states, symbols, steps, .. } = *self;
        let mut payload = vec![(flow.vector(&[states, symbols]), 2)];
        payload
            .extend(state[..3].iter().map(|&port| (flow.take(port), port.shape.iter().product())));
        let (unit, observed, scores) = (flow.unit(), flow.take(self.observed), flow.take(state[3]));
        let [before, after] = [0, 1].map(|position| scores.sliced(1, position));
        let [loss_before, loss] = [before, after].map(|sum| {
            (sum / steps * headroom(unit) / (certainty(unit) / unit).pow(2)).reshaped([1, 1])
        });

        // Each step of each sequence is one visit. Rounding loses less than 2^30 of their sum, and
        // a wrap at least 2^31.
        let due = observed.sliced(0, 0).ones().sum() * (steps * certainty(unit) / states);
        let has_wrapped = flow.take(state[5]).max().below(due - (1 << 30) / states);
        let header =
            Header { algorithm: Algorithm::Hmm, features: steps, outputs: states, flags: 0 };
        Outcome {
            model: header.model(flow, &payload),
            loss,
            loss_before,
            losing_loss: loss.zeros(),
            faults: vec![(has_wrapped, too_many_sequences(steps, unit))],
            stall: (
                before.equals(after),
                "stalled: its score did not move; raise iters, or try another seed".to_owned(),
            ),
        }
    }
}

fn plus<'b>(sum: Option<Value<'b>>, term: Value<'b>) -> Option<Value<'b>> {
    Some(sum.map_or(term, |sum| sum + term))
}

/// Scales each row of counts to probabilities, none of them 0. `ones` is a column as long as a row.
fn distributions<'b>(counts: Value<'b>, ones: Value<'b>) -> Value<'b> {
    let totals = |rows: Value<'b>| rows.dot(ones).dot(ones.transposed());
    let counts = counts / (totals(counts) / LARGEST_COUNT + 1) + 1;
    let shares = counts * certainty(ones.builder.unit()) / totals(counts);
    shares + shares.is_zero()
}

/// The draw at this position in the seed's stream.
fn splitmix64(seed: u64, position: u64) -> u64 {
    let mut state = seed.wrapping_add((position + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15));
    for (shift, factor) in [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB)] {
        state = (state ^ state >> shift).wrapping_mul(factor);
    }
    state ^ state >> 31
}
