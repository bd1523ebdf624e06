//! Compares what a target gives with what the interpreter gives, exactly.

pub(crate) mod artifact;
pub(crate) mod samples;

use mnc_graph::{Counted, Failure, Overflow, Plan, Program, Tensor};
use mnc_host::{Inputs, Results};
use mnc_ops::shape::Shown;
use mnc_oracle::{Interpreter, Options};

pub struct Verifier<'a> {
    pub program: &'a Program,
    pub overflow: Overflow,
    /// What is being checked, such as "native code".
    pub subject: &'a str,
}

impl Verifier<'_> {
    /// Gives back the target's outcome, a refusal included, if the interpreter's is the same.
    pub fn check(
        &self,
        inputs: &Inputs,
        outcome: Result<Results, Failure>,
    ) -> Result<Results, Failure> {
        let Verifier { program: Program { plan, flows }, subject, .. } = self;
        let interpreter = Interpreter {
            flows,
            options: Options { overflow: self.overflow, ..Options::default() },
        };
        let difference = match (&outcome, mnc_host::execute(plan, &interpreter, inputs, 1)) {
            (Ok(found), Ok(expected)) => first_difference(plan, found, &expected, subject),
            (Ok(_), Err(Failure::Refused(reason))) => {
                Some(format!("only the interpreter refuses the run: {reason}"))
            }
            (Err(Failure::Refused(reason)), Ok(_)) => {
                Some(format!("only {subject} refuses the run: {reason}"))
            }
            (Ok(_), Err(failure)) => return Err(failure),
            (Err(_), _) => None,
        };
        match difference {
            None => outcome,
            Some(difference) => Err(Failure::Mismatch(format!(
                "verify: FAIL: {subject} differs from the interpreter: {difference}"
            ))),
        }
    }

    /// `scope` says on what, and starts with a blank if it is not empty.
    pub fn verdict(&self, scope: &str) -> String {
        let steps = self.program.plan.steps.iter().filter(|step| step.is_listed());
        let outputs = Counted(steps.map(|step| step.returns.len()).sum(), "output");
        format!(
            "verify: PASS: {} and the interpreter agree exactly on {outputs}{scope}\n",
            self.subject
        )
    }
}

fn first_difference(
    plan: &Plan,
    found: &Results,
    expected: &Results,
    subject: &str,
) -> Option<String> {
    let steps = plan.steps.iter().zip(found.steps.iter().zip(&expected.steps));
    let difference = steps.into_iter().find_map(|(step, (found, expected))| {
        let mut returns = step.returns.iter().zip(found.as_ref()?.iter().zip(expected.as_ref()?));
        returns.find_map(|(name, (found, expected))| {
            let (place, [found, expected]) = differ(found, expected)?;
            Some(format!("output '{name}' of '{}' {place} {found} in {subject}, and {expected} in the interpreter", step.name))
        })
    });
    difference.or_else(|| {
        (found != expected).then(|| "they do not return the same number of values".into())
    })
}

fn differ(found: &Tensor, expected: &Tensor) -> Option<(String, [String; 2])> {
    if found.shape() != expected.shape() {
        return Some((
            "has the shape".into(),
            [found, expected].map(|tensor| Shown(tensor.shape()).to_string()),
        ));
    }
    let index =
        found.data().iter().zip(expected.data()).position(|(found, expected)| found != expected)?;
    Some((
        format!("at index {index} is"),
        [found, expected].map(|tensor| tensor.data()[index].to_string()),
    ))
}
