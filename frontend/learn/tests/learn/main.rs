//! Runs the expanded fits on the interpreter, beside the same algorithms written as plain loops.

mod boosting;
mod descent;
mod faults;
mod markov;
mod plans;

use std::collections::HashMap;

use mnc_graph::{Failure, Overflow, Program, Tensor};
use mnc_host::InputFlags;
use mnc_language::Script;
use mnc_oracle::{Interpreter, Options};

const HEADER_SLOTS: usize = 8;

struct Run {
    results: HashMap<String, Tensor>,
    notes: Vec<String>,
}

impl Run {
    fn data(&self, name: &str) -> &[i32] {
        self.results[name].data()
    }

    fn payload(&self, name: &str) -> &[i32] {
        &self.data(name)[HEADER_SLOTS..]
    }

    #[track_caller]
    fn says(&self, words: &str) {
        assert!(matches!(&self.notes[..], [note] if note.contains(words)), "{:?}", self.notes);
    }
}

fn compile(places: u32, items: &str) -> Program {
    let header = format!("mnd::quantmax=2; mnd::quantmin=-2; mnd::quantres={places};\n");
    let script = Script::check("test.mnd", &(header + items));
    script.compile(None).unwrap_or_else(|failure| panic!("{}{failure}", script.render(false)))
}

fn run_with(overflow: Overflow, places: u32, items: &str) -> Result<Run, Failure> {
    execute(compile(places, items), overflow)
}

fn execute(Program { plan, flows }: Program, overflow: Overflow) -> Result<Run, Failure> {
    let interpreter =
        Interpreter { flows: &flows, options: Options { overflow, ..Options::default() } };
    let inputs = mnc_host::load(&plan, &InputFlags::default())?;
    let outcome = mnc_host::execute(&plan, &interpreter, &inputs, 1)?;
    let listed = plan.steps.iter().zip(outcome.steps).filter(|(step, _)| step.is_listed());
    let results =
        listed.flat_map(|(step, values)| step.returns.iter().cloned().zip(values.unwrap()));
    Ok(Run { results: results.collect(), notes: outcome.notes })
}

/// Fails if a round wraps.
fn run(places: u32, items: &str) -> Run {
    let mut program = compile(places, items);
    program.flows.iter_mut().for_each(|flow| flow.own_overflow = None);
    execute(program, Overflow::Trap).unwrap()
}

#[track_caller]
fn assert_refused(places: u32, items: &str, words: &str) {
    match run_with(Overflow::Wrap, places, items) {
        Err(Failure::Refused(reason)) => assert!(reason.contains(words), "{reason}"),
        outcome => panic!("{:?} for {items:.400}", outcome.map(|run| run.notes)),
    }
}

fn sigmoid(places: u32, logits: &[i32]) -> Vec<i32> {
    let items = format!("in::z = {logits:?}; calc::lambda_flow f(z) {{ z sigmoid p = }} return p;");
    run(places, &items).data("p").to_vec()
}

/// Rows of numbers within `-reach..=reach`, and whether a noisy plane has each on its upper side.
fn examples(seed: u64, rows: usize, features: usize, reach: i32) -> (Vec<Vec<i32>>, Vec<bool>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut draw = || random.i32(-reach..=reach);
    let data: Vec<Vec<i32>> = (0..rows).map(|_| (0..features).map(|_| draw()).collect()).collect();
    let classes = data.iter().map(|row| row[0] - row[features - 1] / 2 > draw() / 3).collect();
    (data, classes)
}
