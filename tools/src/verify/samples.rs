//! The seeded inputs on which `mnc build --verify` compares an artifact with the interpreter.

use std::collections::BTreeSet;

use fastrand::Rng;
use mnc_graph::{Failure, Input, NodeKind, Plan, Program, Tensor};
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
    let shapeless = given.missing(plan).filter(|input| input.promise.shape.is_none());
    shapeless.map(|input| input.name.as_str()).collect()
}

/// The program's own inputs, if it has them all.
pub fn own(plan: &Plan, given: &Inputs) -> Option<Inputs> {
    given.missing(plan).next().is_none().then(|| given.clone())
}

/// Samples of every input with a promised shape, beside the given values of the others.
pub fn drawn(
    plan: &Plan,
    given: &Inputs,
    free_length: Option<i64>,
) -> impl Iterator<Item = Result<Inputs, Failure>> {
    let has_shapes = plan.inputs.iter().any(|input| sampled_shape(input).is_some());
    let mut rng = Rng::with_seed(0);
    SAMPLES.into_iter().filter(move |_| has_shapes).map(move |(draw, length)| {
        let values =
            plan.inputs.iter().zip(&given.values).map(|(input, value)| {
                match sampled_shape(input) {
                    Some(shape) => {
                        sample(input, shape, draw, free_length.unwrap_or(length), &mut rng)
                    }
                    None => Ok(value.clone()),
                }
            });
        Ok(Inputs::of(values.collect::<Result<_, _>>()?))
    })
}

/// The lengths that a `?` may have to match: those of the promises, values and constants.
pub fn known_lengths(program: &Program, given: &Inputs) -> BTreeSet<i64> {
    let promised = program.plan.inputs.iter().filter_map(sampled_shape);
    if !promised.clone().flatten().any(|&length| length == UNKNOWN) {
        return BTreeSet::new();
    }
    let constants =
        program.flows.iter().flat_map(|flow| &flow.nodes).filter_map(|node| match &node.kind {
            NodeKind::Literal(tensor) => Some(tensor.shape()),
            _ => None,
        });
    let shapes = promised.chain(constants).chain(given.values.iter().flatten().map(Tensor::shape));
    shapes.flatten().copied().filter(|&length| length > 1).collect()
}

fn sampled_shape(input: &Input) -> Option<&[i64]> {
    input.promise.shape.as_deref().filter(|_| input.is_needed && !input.is_frozen)
}

fn sample(
    input: &Input,
    promised: &[i64],
    draw: Draw,
    free_length: i64,
    rng: &mut Rng,
) -> Result<Option<Tensor>, Failure> {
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
    let (mut data, count) = (Vec::new(), shape::count(&shape));
    data.try_reserve_exact(count as usize).map_err(|_| {
        Failure::Usage(format!(
            "--verify: out of memory for a sample of '{}', which has {count} elements",
            input.name
        ))
    })?;
    data.extend((0..count).map(element));
    Ok(Tensor::new(shape, data))
}
