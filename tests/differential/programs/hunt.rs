//! Compares a target with the interpreter on generated programs, and shrinks what it finds.

use std::env;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use mnc_graph::{Failure, Tensor};

use super::sample::Sample;
use super::shrink::shrink;
use super::{Palette, generate};
use crate::hints::Hints;

/// One fault usually shows in many programs.
const MOST_FINDINGS: usize = 4;
/// For each answer. ABI v1, the narrowest target, answers about one program in five.
const MOST_TRIES: usize = 6;

/// A target, with the settings that it builds under.
pub trait Subject: Debug {
    fn hints(&self) -> Hints;

    /// Builds once, with hints from the first set of inputs, and compares on every set.
    fn compare(&self, source: &str, sets: &[Vec<Tensor>]) -> Result<Vec<Outcome>, Finding>;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Answered,
    /// By the target and the interpreter alike.
    Refused,
    Unsupported,
}

pub struct Finding {
    /// Which set of inputs shows it.
    pub set: usize,
    pub fault: String,
}

impl Outcome {
    /// From what the verifier said of a set of inputs.
    pub fn of<T>(verified: Result<T, Failure>, set: usize) -> Result<Outcome, Finding> {
        match verified {
            Ok(_) => Ok(Outcome::Answered),
            Err(Failure::Refused(_)) => Ok(Outcome::Refused),
            Err(Failure::Unsupported(_)) => Ok(Outcome::Unsupported),
            Err(failure) => Err(Finding { set, fault: failure.to_string() }),
        }
    }
}

pub fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |text| text.parse().unwrap())
}

/// Each program has a seed of its own, so `MNC_TEST_SEED` can start a run at any of them.
pub fn seeds() -> impl Iterator<Item = (u64, Rng)> {
    (setting("MNC_TEST_SEED", 0)..).map(|seed| (seed, Rng::with_seed(seed)))
}

/// Goes on until `count` programs have had an answer, and then until every op has been in one.
pub fn hunt<S: Subject>(count: u64, draw: impl Fn(&mut Rng) -> (S, Palette)) {
    let count = setting("MNC_TEST_PROGRAMS", count);
    let mut missed = draw(&mut Rng::with_seed(0)).1.kinds();
    let (mut tally, mut reports) = ([0; 3], Vec::new());
    for (seed, mut rng) in seeds().take(MOST_TRIES * count as usize + 1000) {
        let is_enough = tally[Outcome::Answered as usize] >= count;
        if (is_enough && missed.is_empty()) || reports.len() == MOST_FINDINGS {
            break;
        }
        // Under `--nocapture`, this names the program that ends in a signal.
        eprint!("\rseed {seed}, after {tally:?} ");
        let (subject, palette) = draw(&mut rng);
        let sample = generate(&mut rng, palette, missed.first().copied().filter(|_| is_enough));
        let sets = subject.hints().sets_like(sample.arguments(), &mut rng);
        match compare(&subject, &sample, &sets) {
            Ok(outcomes) => {
                let best = outcomes.into_iter().min().unwrap();
                tally[best as usize] += 1;
                let kinds = sample.kinds();
                missed.retain(|kind| best != Outcome::Answered || !kinds.contains(kind));
            }
            Err(finding) => {
                let report = report(&subject, sample, &sets[finding.set], finding.fault);
                reports.push(format!("seed {seed}: {report}"));
            }
        }
    }
    let [answered, refused, unsupported] = tally;
    eprintln!(
        "\r{answered} programs answered alike, {refused} refused alike, {unsupported} unsupported"
    );
    assert!(reports.is_empty(), "{}", reports.join("\n\n"));
    assert!(answered >= count, "too few programs get an answer");
    assert!(missed.is_empty(), "no program that got an answer has {missed:?}");
}

fn compare(
    subject: &impl Subject,
    sample: &Sample,
    sets: &[Vec<Tensor>],
) -> Result<Vec<Outcome>, Finding> {
    let outcome = catch_unwind(AssertUnwindSafe(|| subject.compare(&sample.source(), sets)));
    outcome.unwrap_or_else(|_| Err(Finding { set: 0, fault: "a panic".into() }))
}

fn report(subject: &impl Subject, mut sample: Sample, values: &[Tensor], fault: String) -> String {
    sample.inputs.values_mut().zip(values).for_each(|(input, value)| input.clone_from(value));
    let check = |sample: &Sample| compare(subject, sample, &[sample.arguments()]).err();
    let shrunk = shrink(sample, |candidate| check(candidate).is_some());
    let fault = check(&shrunk).map_or(fault, |finding| finding.fault);
    format!("{subject:?}\n{fault}\n{}{:.2000}", shrunk.source(), shrunk.flags())
}
