//! Random programs, in every form of code and under every kind of hint.

use std::collections::HashSet;
use std::{env, thread};

use fastrand::Rng;
use mnc_codegen::Build;
use mnc_dialect::FlowView;
use mnc_graph::{NodeKind, Overflow, Tensor};
use mnc_lowering::ranges::{Ranges, Trust};
use mnc_lowering::{Options, Stage};
use mnc_ops::OpKind;

use crate::forms::{Code, Hints, agree, compile};
use crate::generator::{Generated, generate};
use crate::values::{Draw, pick};

pub fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Each program has a seed of its own, which the thread's name reports if it fails.
fn for_each_program<T: Send>(
    count: u64,
    check: impl Fn(u64, &mut Rng, Generated) -> T + Sync,
) -> Vec<T> {
    let first = setting("MNC_TEST_SEED", 0) << 32;
    let check = |seed| {
        let mut rng = Rng::with_seed(seed);
        let generated = generate(&mut rng);
        check(seed, &mut rng, generated)
    };
    let in_thread = |seed: u64| {
        thread::scope(|scope| {
            thread::Builder::new()
                .name(format!("seed {seed}"))
                .spawn_scoped(scope, || check(seed))
                .unwrap()
                .join()
                .unwrap()
        })
    };
    (first..first + setting("MNC_TEST_PROGRAMS", count)).map(in_thread).collect()
}

#[test]
fn random_programs_equal_the_interpreter() {
    let outcomes = for_each_program(336, |seed, rng, Generated { source, inputs, kinds }| {
        let (code, hints) = (Code::ALL[seed as usize % 7], Hints::ALL[seed as usize % 6]);
        let mut sets = vec![inputs.clone()];
        // Without a hint the same code has to take other ranks too.
        for _ in (0..4).filter(|_| matches!(hints, Hints::None | Hints::Ranks | Hints::Shapes)) {
            let redraw = |input: &Tensor| {
                let shape =
                    if hints == Hints::None && rng.u8(..8) == 0 { &[] } else { input.shape() };
                pick(rng, &Draw::ALL).tensor(rng, shape)
            };
            sets.push(inputs.iter().map(redraw).collect());
        }
        (agree(&source, code, hints, &sets) > 0).then_some(kinds)
    });
    let answered: Vec<_> = outcomes.iter().flatten().collect();
    assert!(
        3 * answered.len() > 2 * outcomes.len(),
        "only {} programs got an answer",
        answered.len()
    );
    let covered: HashSet<_> = answered.into_iter().flatten().collect();
    // Only a definition has that op, and `services` covers it.
    let is_missed = |kind: &&OpKind| !covered.contains(kind) && **kind != OpKind::PcaPart;
    let missed: Vec<_> = OpKind::ALL.iter().filter(is_missed).collect();
    assert!(missed.is_empty(), "no program that got an answer has {missed:?}");
}

#[test]
fn every_computed_value_lies_in_its_proved_range() {
    let bounded = for_each_program(600, |seed, _, Generated { source, inputs, .. }| {
        let overflow = [Overflow::Wrap, Overflow::Wrap, Overflow::Saturate][seed as usize % 3];
        let hints = [Hints::Ranges, Hints::Frozen, Hints::Ranks, Hints::None][seed as usize % 4];
        assert_ranges_hold(&source, &inputs, hints, overflow)
    });
    assert!(bounded.iter().sum::<usize>() > 2 * bounded.len(), "the analysis proves too little");
}

/// Gives how many ops are proved narrower than int32.
pub fn assert_ranges_hold(
    source: &str,
    inputs: &[Tensor],
    hints: Hints,
    overflow: Overflow,
) -> usize {
    let mut program = compile(source);
    hints.apply(&mut program, inputs);
    let flow = &program.flows[0];
    let arguments: Vec<_> = inputs.iter().take(flow.parameters.len()).collect();
    let trace = |overflow| {
        mnc_oracle::trace(flow, &arguments, mnc_oracle::Options { overflow, reuse_buffers: false })
    };
    let Ok(values) = trace(overflow) else { return 0 };
    assert!(
        flow.nodes
            .iter()
            .take(arguments.len())
            .all(|node| matches!(node.kind, NodeKind::Parameter(_)))
    );

    let context = mnc_dialect::new_context();
    let module = Build { flows: &program.flows, overflow, options: &Options::default() }
        .lower(&context, Stage::Checked)
        .unwrap();
    let view = &FlowView::all(&context, &module)[0];
    let ranges = Ranges::of(view, Trust::Promises);
    for (id, value) in values.iter().enumerate() {
        let (range, name) = (ranges[id], &flow.nodes[id].origin.binding);
        let stray = value.data().iter().find(|element| !(range.low..=range.high).contains(element));
        assert_eq!(stray, None, "value {id} of {name} is proved to be in {range}\n{source}");
        let shape = view.nodes[id].shape.as_deref();
        assert!(
            shape.is_none_or(|shape| mnc_ops::shape::admits(shape, value.shape())),
            "{name} is not {shape:?}\n{source}"
        );
    }
    if overflow == Overflow::Wrap && !(0..values.len()).any(|id| ranges.may_overflow(id)) {
        assert!(trace(Overflow::Trap).is_ok(), "it is proved free of wrapping\n{source}");
    }
    (0..values.len()).filter(|&id| view.nodes[id].op().is_some() && ranges[id].bits() < 32).count()
}
