use std::sync::{Barrier, Mutex};

use mnc_graph::Promise;

use super::*;
use crate::{Executor, Inputs, Results, execute};

/// An executor whose flows return one scalar, computed from the step, arguments and threads.
struct Mock<F>(F);

impl<F: Fn(usize, &[&Tensor], usize) -> Result<i32, Failure> + Sync> Executor for Mock<F> {
    fn run(&self, step: usize, values: &[&Tensor], threads: usize) -> Result<Vec<Tensor>, Failure> {
        Ok(vec![Tensor::scalar(self.0(step, values, threads)?)])
    }
}

fn run(
    plan: &Plan,
    value: Option<Tensor>,
    threads: usize,
    flow: impl Fn(usize, &[&Tensor], usize) -> Result<i32, Failure> + Sync,
) -> Result<Vec<Option<i32>>, Failure> {
    let inputs = Inputs::of(vec![value]);
    let Results { steps, .. } = execute(plan, &Mock(flow), &inputs, threads)?;
    Ok(steps.into_iter().map(|returns| Some(returns?[0].data()[0])).collect())
}

fn successor(_: usize, arguments: &[&Tensor], _: usize) -> Result<i32, Failure> {
    Ok(arguments.first().map_or(0, |argument| argument.data()[0]) + 1)
}

/// An initializer, a flow, and the later flow that it depends on.
fn chain() -> Plan {
    let steps = vec![
        step("in::x", &[], &["x"]),
        step("second", &[Wire::Return { step: 2, position: 0 }], &["z"]),
        step("first", &[Wire::Input(0)], &["y"]),
    ];
    plan(vec![input("x", Some(Source::Initializer(0)))], steps)
}

fn independent_flows(count: usize) -> Plan {
    plan(vec![input("x", None)], vec![step("f", &[Wire::Input(0)], &["y"]); count])
}

fn large() -> Option<Tensor> {
    Some(tensor(&[100_000], &vec![0; 100_000]))
}

#[test]
fn steps_run_in_dependency_order_and_an_initializer_only_if_needed() {
    assert_eq!(run(&chain(), None, 0, successor), Ok(vec![Some(1), Some(3), Some(2)]));
    let supplied = Some(Tensor::scalar(10));
    assert_eq!(run(&chain(), supplied, 0, successor), Ok(vec![None, Some(12), Some(11)]));
}

#[test]
fn printed_values_are_computed_last_and_their_refusal_spares_the_results() {
    let mut plan = chain();
    plan.steps.push(step("return::top", &[Wire::Input(0)], &["print1"]));
    let value = Wire::Return { step: 3, position: 0 };
    plan.prints.push(Print::Value { label: "x".to_owned(), value });
    assert_eq!(run(&plan, None, 1, successor), Ok(vec![Some(1), Some(3), Some(2), Some(2)]));

    let inputs = Inputs::of(vec![None]);
    let failing = |failure: fn(String) -> Failure| {
        let flow =
            |step, _: &[&Tensor], _| if step == 3 { Err(failure("no".into())) } else { Ok(0) };
        execute(&plan, &Mock(flow), &inputs, 1)
    };
    let results = failing(Failure::Refused).unwrap();
    assert_eq!(
        Vec::from_iter(results.steps.iter().map(Option::is_some)),
        [true, true, true, false]
    );
    assert_eq!(results.unprinted.as_deref(), Some("no"));
    assert_fails(failing(Failure::Internal), 4, "no");
}

#[test]
fn a_broken_promise_is_refused_wherever_the_value_comes_from() {
    let mut plan = chain();
    plan.inputs[0].promise = Promise { range: Some((5, 9)), ..Promise::default() };
    assert_fails(run(&plan, None, 1, successor), 1, "the input 'x' holds 1");
    assert_fails(run(&plan, Some(Tensor::scalar(10)), 1, successor), 1, "the input 'x' holds 10");
}

#[test]
fn small_flows_take_turns_on_the_calling_thread() {
    let (caller, order) = (std::thread::current().id(), Mutex::new(Vec::new()));
    let shares = run(&independent_flows(3), Some(Tensor::scalar(0)), 4, |step, _, threads| {
        order.lock().unwrap().push((step, std::thread::current().id()));
        Ok(threads as i32)
    });
    assert_eq!(shares, Ok(vec![Some(4); 3]));
    assert_eq!(order.into_inner().unwrap(), [0, 1, 2].map(|step| (step, caller)));
}

#[test]
fn large_flows_run_at_once_and_divide_the_threads() {
    let both_running = Barrier::new(2);
    let shares = run(&independent_flows(2), large(), 5, |_, _, threads| {
        both_running.wait();
        Ok(threads as i32)
    });
    let mut shares = shares.unwrap();
    shares.sort();
    assert_eq!(shares, [Some(2), Some(3)]);
}

#[test]
fn the_failure_reported_does_not_depend_on_the_threads() {
    for threads in (0..6).cycle().take(60) {
        let outcome = run(&independent_flows(6), large(), threads, |step, _, _| match step {
            0 | 1 => Ok(0),
            _ => Err(Failure::Refused(format!("step {step}"))),
        });
        assert_fails(outcome, 1, "step 2");
    }
}
