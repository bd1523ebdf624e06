mod execute;
mod guard;
mod inputs;
mod report;

use std::fmt::Debug;

use mnc_graph::{Failure, Format, Input, Plan, Print, Scale, Source, Step, Tensor, Wire};

fn plan(inputs: Vec<Input>, steps: Vec<Step>) -> Plan {
    let scale = Scale { places: 2, lowest: -10_000, highest: 10_000 };
    Plan { inputs, steps, ..Plan::new(scale) }
}

fn csv() -> Format {
    Format::Csv { selector: String::new() }
}

fn input(name: &str, default: Option<Source>) -> Input {
    let (name, promise) = (name.to_owned(), Default::default());
    Input {
        name,
        format: csv(),
        default,
        is_needed: true,
        is_frozen: false,
        constant: None,
        promise,
    }
}

fn step(name: &str, arguments: &[Wire], returns: &[&str]) -> Step {
    let step = Step::new(name.to_owned(), arguments.to_vec(), strings(returns));
    Step { is_internal: name.contains("::"), ..step }
}

fn strings(texts: &[&str]) -> Vec<String> {
    texts.iter().copied().map(str::to_owned).collect()
}

fn tensor(shape: &[i64], data: &[i32]) -> Tensor {
    Tensor::new(shape.to_vec(), data.to_vec()).unwrap()
}

#[track_caller]
fn assert_fails<T: Debug>(outcome: Result<T, Failure>, status: u8, words: &str) {
    let failure = outcome.expect_err(words);
    assert!(failure.to_string().contains(words), "wanted \"{words}\" in: {failure}");
    assert_eq!(failure.exit_status(), status, "{failure}");
}
