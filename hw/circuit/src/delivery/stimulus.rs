//! The runs that a testbench sends.

use fastrand::Rng;
use mnc_graph::{Failure, Tensor};

use crate::{Circuit, Port};

/// A circuit that takes longer than this for one run gets only the first few samples.
const LONG_RUN: u64 = 1 << 19;
/// A small circuit gets more samples, as many as keep its cells times its cycles within this.
const MODEST_EFFORT: u64 = 100_000;
const MOST_SAMPLES: u64 = 49;

pub struct Runs {
    pub(super) all: Vec<Run>,
    /// Whether the runs come with their outcomes.
    pub(super) are_checked: bool,
    /// Whether the first run's outputs are wanted back.
    pub(super) is_recorded: bool,
}

#[derive(Clone)]
pub(super) struct Run {
    pub inputs: Vec<Tensor>,
    /// How an input is sent wrongly, if one is.
    pub misframed: Option<(usize, Manner)>,
    /// `None` is a refusal.
    pub answer: Option<Vec<Tensor>>,
}

/// As `mnc_source.v` numbers them.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Manner {
    Whole,
    Kept,
    TooLong,
    TooShort,
}

#[derive(Clone, Copy)]
enum Draw {
    /// Uniform in these bounds, as far as the port's range allows.
    Within(i32, i32),
    /// The ends of the range, and the values around zero.
    Edges,
    Lowest,
    Highest,
}

/// The small ones come first, since many programs refuse large or negative values.
const DRAWS: [Draw; 7] = [
    Draw::Within(0, 7),
    Draw::Within(i32::MIN, i32::MAX),
    Draw::Within(-4000, 4000),
    Draw::Edges,
    Draw::Lowest,
    Draw::Highest,
    Draw::Within(0, i32::MAX),
];

impl Runs {
    /// One run, to see what it gives.
    pub fn single(inputs: Vec<Tensor>) -> Runs {
        let all = vec![Run { inputs, misframed: None, answer: None }];
        Runs { all, are_checked: false, is_recorded: true }
    }

    /// Asks for the first run's outputs.
    #[must_use]
    pub fn recorded(self) -> Runs {
        Runs { is_recorded: true, ..self }
    }

    /// How many are to be answered, and how many refused.
    pub fn counts(&self) -> [usize; 2] {
        let answered = self.all.iter().filter(|run| run.answer.is_some()).count();
        [answered, self.all.len() - answered]
    }
}

/// The `given` inputs, then seeded samples, among which are runs that break a port's promises.
/// An input that is not given is drawn.
pub fn draw_runs(
    circuit: &Circuit,
    given: &[Option<&Tensor>],
    interpret: impl Fn(&[&Tensor]) -> Result<Vec<Tensor>, Failure>,
) -> Result<Runs, Failure> {
    let ports = &circuit.inputs;
    let rng = &mut Rng::with_seed(0);
    let run = |inputs: Vec<Tensor>| {
        let answer = match interpret(&Vec::from_iter(&inputs)) {
            Err(Failure::Refused(_)) => None,
            outcome => Some(outcome?),
        };
        Ok(Run { inputs, misframed: None, answer })
    };
    let own = ports.iter().zip(given).map(|(port, given)| match given {
        Some(tensor) => (*tensor).clone(),
        None => sample(port, DRAWS[0], rng),
    });
    let own = run(own.collect())?;
    // The second run is timed, so it must not bring new weights.
    let mut all = vec![own.clone(), own.clone()];
    let is_long = circuit.interval > LONG_RUN;
    if !is_long {
        all.extend(breaches(ports, &own));
    }
    let effort = circuit.interval.saturating_mul(circuit.verilog.census.cells as u64);
    let samples = (MODEST_EFFORT / effort).clamp(DRAWS.len() as u64, MOST_SAMPLES) as usize;
    for (position, &draw) in
        DRAWS.iter().cycle().enumerate().take(if is_long { 2 } else { samples })
    {
        // Every other run uses the kept inputs again.
        let input = |(port, last): (&Port, &Tensor)| match port.is_kept && position % 2 == 1 {
            true => last.clone(),
            false => sample(port, draw, rng),
        };
        all.push(run(ports.iter().zip(&all[all.len() - 1].inputs).map(input).collect())?);
    }
    all.extend((!is_long).then_some(own));
    Ok(Runs { all, are_checked: true, is_recorded: false })
}

fn ends(port: &Port) -> (i32, i32) {
    let end = |end| i32::try_from(end).expect("a port's range is within int32");
    (end(&port.bounds.low), end(&port.bounds.high))
}

fn tensor(port: &Port, elements: Vec<i32>) -> Tensor {
    Tensor::new(port.shape.clone(), elements).expect("they are as many as the port's")
}

fn sample(port: &Port, draw: Draw, rng: &mut Rng) -> Tensor {
    let (low, high) = ends(port);
    let element = |_| match draw {
        Draw::Within(from, to) => rng.i32(from.clamp(low, high)..=to.clamp(low, high)),
        Draw::Edges => [low, -1, 0, 1, high][rng.usize(..5)].clamp(low, high),
        Draw::Lowest => low,
        Draw::Highest => high,
    };
    tensor(port, (0..port.length).map(element).collect())
}

/// Runs that the circuit must refuse, whatever the program does.
fn breaches(ports: &[Port], usual: &Run) -> Vec<Run> {
    let refused = Run { answer: None, ..usual.clone() };
    let mut runs = Vec::new();
    if let Some(position) = ports.iter().position(|port| !port.is_kept) {
        let shortens = (ports[position].beats() > 1).then_some(Manner::TooShort);
        let misframed = |manner| Run { misframed: Some((position, manner)), ..refused.clone() };
        runs.extend([Manner::TooLong].into_iter().chain(shortens).map(misframed));
    }
    let stray = ports.iter().enumerate().find_map(|(position, port)| {
        let (low, high) = ends(port);
        let mut outside = [high.checked_add(1), low.checked_sub(1)].into_iter().flatten();
        let fits =
            |&value: &i32| (port.capacity().low..=port.capacity().high).contains(&value.into());
        Some((position, port, outside.find(fits)?))
    });
    if let Some((position, port, value)) = stray {
        let (mut run, mut elements) = (refused, usual.inputs[position].data().to_vec());
        elements[port.length / 2] = value;
        run.inputs[position] = tensor(port, elements);
        runs.push(run);
    }
    runs
}
