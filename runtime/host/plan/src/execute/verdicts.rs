//! Keeps a fit that has failed from giving a model.

use mnc_graph::{Alert, Failure, Judgement, Plan, Tensor, Verdict, Wire};

/// Finds the value of a wire, if it exists yet.
pub trait Values<'a>: Fn(Wire) -> Option<&'a Tensor> + Copy {}
impl<'a, F: Fn(Wire) -> Option<&'a Tensor> + Copy> Values<'a> for F {}

pub fn is_set(flag: &Tensor) -> bool {
    flag.data().iter().any(|&element| element != 0)
}

fn first<'p, 'a>(alerts: &'p [Alert], values: impl Values<'a>) -> Option<&'p str> {
    let holds = |alert: &&Alert| values(alert.condition).is_some_and(is_set);
    alerts.iter().find(holds).map(|alert| alert.text.as_str())
}

/// The returns that hold the models of failed configurations. Refuses the run if all have failed.
pub fn failed_models<'a>(
    Judgement { verdicts, excerpt }: &Judgement,
    values: impl Values<'a>,
) -> Result<Vec<usize>, Failure> {
    let fault = |verdict| {
        let &Verdict { model, ref faults, .. } = verdict;
        Some((model, first(faults, values)?))
    };
    let (models, faults): (Vec<_>, Vec<_>) = verdicts.iter().filter_map(fault).unzip();
    if faults.len() == verdicts.len() {
        return Err(Failure::Refused(format!("{}\n{excerpt}", faults.join("\nerror: "))));
    }
    Ok(models.into_iter().flatten().collect())
}

/// Why the wire carries no model, if it is that of a configuration that has failed.
pub fn absence<'a>(plan: &Plan, wire: Wire, values: impl Values<'a>) -> Option<String> {
    let Wire::Return { step, position } = wire else { return None };
    let step = &plan.steps[step];
    let verdicts = &step.judgement.as_ref()?.verdicts;
    let verdict = verdicts.iter().find(|verdict| verdict.model == Some(position))?;
    Some(format!(
        "there is no model '{}': {}",
        step.returns[position],
        first(&verdict.faults, values)?
    ))
}

/// One for each configuration that has failed or stalled.
pub fn notes<'a>(plan: &Plan, values: impl Values<'a>) -> Vec<String> {
    let judgements = plan.steps.iter().filter_map(|step| step.judgement.as_ref());
    let note = |verdict: &Verdict| match first(&verdict.faults, values) {
        Some(fault) => Some(format!("{fault}. It gives no model")),
        None => first(&verdict.notes, values).map(str::to_owned),
    };
    judgements.flat_map(|judgement| &judgement.verdicts).filter_map(note).collect()
}
