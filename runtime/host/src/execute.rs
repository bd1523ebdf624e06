//! Runs a plan's steps in waves, each made of the steps whose arguments exist.
//!
//! The waves depend on the plan alone, and the failure reported is that of a wave's first failing
//! step. So the number of threads changes nothing but the time taken.

use std::num::NonZero;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use mnc_graph::{Alert, Failure, Plan, Print, Source, Tensor, Wire};

use crate::{Inputs, Results};

/// A flow with fewer argument elements than this is likely done before a thread has started.
const ELEMENTS_WORTH_A_THREAD: usize = 1 << 15;
/// A flow this many times smaller than another is not worth taking threads away from it.
const LARGEST_IMBALANCE: usize = 4;

/// Whatever can run a plan's flows: the interpreter, native code, a worker or a circuit.
pub trait Executor: Sync {
    /// Runs `plan.steps[step]` on at most `threads` threads (0: every core).
    fn run(
        &self,
        step: usize,
        arguments: &[&Tensor],
        threads: usize,
    ) -> Result<Vec<Tensor>, Failure>;
}

struct Call<'a> {
    step: usize,
    passes: u32,
    arguments: Vec<&'a Tensor>,
}

impl Call<'_> {
    fn make(&self, executor: &dyn Executor, threads: usize) -> Result<Vec<Tensor>, Failure> {
        (0..self.passes).try_fold(Vec::new(), |carried, _| {
            let rest = self.arguments.iter().copied().skip(carried.len());
            executor.run(self.step, &Vec::from_iter(carried.iter().chain(rest)), threads)
        })
    }
}

/// Runs every step that the results need, on at most `threads` threads (0: every core).
pub fn execute(
    plan: &Plan,
    executor: &dyn Executor,
    inputs: &Inputs,
    threads: usize,
) -> Result<Results, Failure> {
    inputs.check_complete(plan)?;
    let mut results = Results { steps: vec![None; plan.steps.len()], ..Results::default() };
    // Every input is known, and has kept its promise, before the first flow starts.
    run_steps(plan, executor, inputs, threads, needed_initializers(plan, inputs), &mut results)?;
    results.fields = inputs.late_fields(plan, &results)?;
    check_promises(plan, inputs, &results)?;
    let flows = (0..plan.steps.len()).filter(|&step| !plan.steps[step].is_internal);
    run_steps(plan, executor, inputs, threads, flows.collect(), &mut results)?;
    let holds = |alert: &&Alert| {
        let condition = results.value(plan, inputs, alert.condition);
        condition.is_some_and(|value| value.data().iter().any(|&element| element != 0))
    };
    results.notes = plan.alerts.iter().filter(holds).map(|alert| alert.text.clone()).collect();
    // Printing is an aside, so a value that cannot be computed does not cost the run its results.
    match run_steps(plan, executor, inputs, threads, printing_steps(plan), &mut results) {
        Err(Failure::Refused(reason)) => results.unprinted = Some(reason),
        outcome => outcome?,
    }
    Ok(results)
}

fn printing_steps(plan: &Plan) -> Vec<usize> {
    let step = plan.prints.iter().find_map(|print| match *print {
        Print::Value { value: Wire::Return { step, .. }, .. } => Some(step),
        _ => None,
    });
    Vec::from_iter(step)
}

fn needed_initializers(plan: &Plan, inputs: &Inputs) -> Vec<usize> {
    let inputs = plan.inputs.iter().zip(&inputs.values);
    let steps = inputs.filter_map(|(input, value)| match input.default {
        Some(Source::Initializer(step)) if input.is_needed && value.is_none() => Some(step),
        _ => None,
    });
    steps.collect()
}

fn check_promises(plan: &Plan, inputs: &Inputs, results: &Results) -> Result<(), Failure> {
    for (position, input) in plan.inputs.iter().enumerate() {
        let value = results.value(plan, inputs, Wire::Input(position));
        if let Some(breach) = value.and_then(|value| input.promise.broken_by(value)) {
            return Err(Failure::Refused(format!("the input '{}' {breach}", input.name)));
        }
    }
    Ok(())
}

fn run_steps(
    plan: &Plan,
    executor: &dyn Executor,
    inputs: &Inputs,
    threads: usize,
    mut waiting: Vec<usize>,
    results: &mut Results,
) -> Result<(), Failure> {
    while let Some(&first) = waiting.first() {
        let ready = |&step: &usize| {
            let wires = plan.steps[step].arguments.iter();
            let arguments = wires.map(|&wire| results.value(plan, inputs, wire));
            Some(Call {
                step,
                passes: plan.steps[step].passes,
                arguments: arguments.collect::<Option<_>>()?,
            })
        };
        let wave: Vec<_> = waiting.iter().filter_map(ready).collect();
        if wave.is_empty() {
            let name = &plan.steps[first].name;
            return Err(Failure::Internal(format!("'{name}' waits for a value that never comes")));
        }
        let steps: Vec<_> = wave.iter().map(|call| call.step).collect();
        for (step, returns) in steps.into_iter().zip(run_wave(&wave, executor, threads)?) {
            results.steps[step] = Some(returns);
        }
        waiting.retain(|&step| results.steps[step].is_none());
    }
    Ok(())
}

fn run_wave(
    wave: &[Call],
    executor: &dyn Executor,
    threads: usize,
) -> Result<Vec<Vec<Tensor>>, Failure> {
    let shares = share_threads(wave, threads);
    let outcomes: Vec<_> = wave.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let work = |threads: usize| {
        loop {
            let position = next.fetch_add(1, Ordering::Relaxed);
            let Some(call) = wave.get(position) else { break };
            let run = || call.make(executor, threads);
            if outcomes[position].get_or_init(run).is_err() {
                // Every earlier call has been claimed, so only later ones are abandoned.
                next.store(wave.len(), Ordering::Relaxed);
            }
        }
    };
    thread::scope(|scope| {
        for &share in &shares[1..] {
            // If the system has no thread to give, the other workers take over its calls.
            let _ = thread::Builder::new().spawn_scoped(scope, move || work(share));
        }
        work(shares[0]);
    });
    outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// How many threads each worker may use. The first worker is the calling thread.
fn share_threads(wave: &[Call], threads: usize) -> Vec<usize> {
    let size = |call: &Call| call.arguments.iter().map(|tensor| tensor.data().len()).sum::<usize>();
    let largest = wave.iter().map(size).max().unwrap_or(0);
    let worthwhile = ELEMENTS_WORTH_A_THREAD.max(largest / LARGEST_IMBALANCE);
    let large_calls = wave.iter().filter(|call| size(call) >= worthwhile).count();
    if large_calls < 2 {
        return vec![threads];
    }
    let threads = match threads {
        0 => thread::available_parallelism().map_or(1, NonZero::get),
        limit => limit,
    };
    let workers = large_calls.min(threads);
    (0..workers).map(|worker| threads / workers + usize::from(worker < threads % workers)).collect()
}
