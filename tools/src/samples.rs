//! The seeded inputs on which `mnc build --verify` compares an artifact with the interpreter.

use fastrand::Rng;
use mnc_graph::{Input, Plan, Source, Tensor};
use mnc_host::Inputs;
use mnc_ops::shape::{self, UNKNOWN};

#[derive(Clone, Copy)]
enum Draw {
    /// Uniform in these bounds, as far as the promised range allows.
    Within(i32, i32),
    Lowest,
    Highest,
    /// The ends of the promised range, their neighbours, and the values around zero.
    Edges,
}

/// Each draw with the length that it gives every `?`. The small ones come first, since many
/// programs refuse large or negative values.
const SAMPLES: [(Draw, i64); 7] = [
    (Draw::Within(0, 7), 1),
    (Draw::Within(-7, 7), 3),
    (Draw::Within(-128, 127), 17),
    (Draw::Within(i32::MIN, i32::MAX), 33),
    (Draw::Edges, 9),
    (Draw::Lowest, 2),
    (Draw::Highest, 2),
];

/// The needed inputs that have neither a value nor a promised shape.
pub fn lacking<'a>(plan: &'a Plan, given: &Inputs) -> Vec<&'a str> {
    let absent =
        plan.inputs.iter().zip(&given.values).filter(|&(input, value)| is_absent(input, value));
    absent
        .filter(|(input, _)| input.promise.shape.is_none())
        .map(|(input, _)| input.name.as_str())
        .collect()
}

fn is_absent(input: &Input, value: &Option<Tensor>) -> bool {
    input.is_needed && value.is_none() && !matches!(input.default, Some(Source::Initializer(_)))
}

/// The program's own inputs if it has them all, then samples of every input with a promised shape.
pub fn cases<'a>(plan: &'a Plan, given: &'a Inputs) -> impl Iterator<Item = Inputs> + 'a {
    let is_complete =
        !plan.inputs.iter().zip(&given.values).any(|(input, value)| is_absent(input, value));
    let has_shapes = plan.inputs.iter().any(|input| sampled_shape(input).is_some());
    let mut rng = Rng::with_seed(0);
    let samples = SAMPLES.into_iter().filter(move |_| has_shapes).map(move |(draw, length)| {
        let values = plan.inputs.iter().zip(&given.values);
        let values = values
            .map(|(input, value)| sample(input, draw, length, &mut rng).or_else(|| value.clone()));
        Inputs { values: values.collect(), notes: Vec::new() }
    });
    is_complete.then(|| given.clone()).into_iter().chain(samples)
}

fn sampled_shape(input: &Input) -> Option<&[i64]> {
    input.promise.shape.as_deref().filter(|_| input.is_needed && !input.is_frozen)
}

fn sample(input: &Input, draw: Draw, free_length: i64, rng: &mut Rng) -> Option<Tensor> {
    let promised = sampled_shape(input)?;
    let with = |free| {
        Vec::from_iter(promised.iter().map(|&length| if length == UNKNOWN { free } else { length }))
    };
    // Many free dimensions, or a few beside large ones, would multiply to an enormous sample.
    let shape = Some(with(free_length))
        .filter(|shape| shape::count(shape) <= 1 << 22)
        .unwrap_or_else(|| with(1));
    let (low, high) = input.promise.range.unwrap_or((i32::MIN, i32::MAX));
    let edges = [low, low.saturating_add(1), -1, 0, 1, high.saturating_sub(1), high];
    let element = |_| match draw {
        Draw::Within(from, to) => rng.i32(from.clamp(low, high)..=to.clamp(low, high)),
        Draw::Lowest => low,
        Draw::Highest => high,
        Draw::Edges => edges[rng.usize(..edges.len())].clamp(low, high),
    };
    let data = (0..shape::count(&shape)).map(element).collect();
    Tensor::new(shape, data)
}
