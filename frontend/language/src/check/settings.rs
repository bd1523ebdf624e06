//! The keys of a `calc::ml::` definition, and the room that they leave in int32.

use mnc_graph::Scale;
use mnc_learn::{Algorithm, Excess, Fitting, Rule, Settings};

use super::Checker;
use super::objects::last_field;
use crate::diagnostic::{Nearest, Problem};
use crate::limits::MAX_CONFIGURATIONS;
use crate::syntax::{Field, Span, Spanned, Value, number};

impl Checker<'_> {
    /// One for each value of the sweep, or `None` after an error. `span` names the algorithm.
    pub(super) fn configurations(
        &mut self,
        algorithm: Algorithm,
        span: Span,
        fields: &[Field],
    ) -> Option<Vec<Settings>> {
        let errors = self.report.errors();
        let rules = algorithm.rules(self.scale.map_or(1, Scale::unit));
        let meant = self.unknown_keys(algorithm, &rules, fields);
        let mut shared = Settings::default();
        let mut sweep: Option<(&'static str, Vec<i64>)> = None;
        for rule @ &Rule { key, .. } in &rules {
            let Some(Field { value: given, .. }) = last_field(fields, key) else {
                if rule.is_required && !meant.iter().any(|nearest| nearest.name() == Some(key)) {
                    let algorithm = algorithm.name();
                    self.report.add(span, Problem::MissingHyperparameter { key, algorithm });
                }
                shared.0.extend(rule.default.map(|default| (key, default)));
                continue;
            };
            let Value::Sequence(list) = &given.value else {
                shared.0.insert(key, self.setting(rule, given));
                continue;
            };
            let problem = if !rule.sweeps {
                let knobs = rules.iter().filter(|rule| rule.sweeps).map(|rule| rule.key);
                let knobs = listed(knobs, "and").unwrap_or_else(|| "no key".to_owned());
                Problem::FixedHyperparameter { key, algorithm: algorithm.name(), knobs }
            } else if let Some((first, _)) = sweep {
                Problem::TwoSweeps { first }
            } else if list.len() > MAX_CONFIGURATIONS {
                Problem::SweepTooLong { values: list.len() }
            } else {
                sweep = Some((key, list.iter().map(|value| self.setting(rule, value)).collect()));
                continue;
            };
            self.report.add(given.span, problem);
        }
        if self.report.errors() > errors {
            return None;
        }
        self.room(algorithm, span, &shared);
        let Some((key, values)) = sweep else { return Some(vec![shared]) };
        let with = |value| Settings(shared.0.clone().into_iter().chain([(key, value)]).collect());
        Some(values.into_iter().map(with).collect())
    }

    /// Gives the keys that were likely meant.
    fn unknown_keys(
        &mut self,
        algorithm: Algorithm,
        rules: &[Rule],
        fields: &[Field],
    ) -> Vec<Nearest> {
        let keys = || rules.iter().map(|rule| rule.key);
        let unknown = fields.iter().filter(|field| keys().all(|key| key != field.key.text));
        let refuse = |Field { key, .. }: &Field| {
            let nearest = Nearest::among(&key.text, keys());
            let problem = Problem::UnknownHyperparameter {
                key: key.text.clone(),
                algorithm: algorithm.name(),
                nearest: nearest.clone(),
                known: listed(keys(), "and").unwrap_or_default(),
            };
            self.report.add(key.span, problem);
            nearest
        };
        unknown.map(refuse).collect()
    }

    fn setting(&mut self, rule: &Rule, given: &Spanned<Value>) -> i64 {
        let value = match &given.value {
            Value::Integer(digits) => Some(number::truncated(digits)),
            Value::Name(word) if rule.is_switch => word.parse::<bool>().ok().map(i64::from),
            _ => None,
        };
        value.filter(|value| rule.range.contains(value)).unwrap_or_else(|| {
            let expected = match (*rule.range.start(), *rule.range.end()) {
                _ if rule.is_switch => "true or false".to_owned(),
                (i64::MIN, _) => "an integer".to_owned(),
                (least, most) => format!("an integer from {least} to {most}"),
            };
            self.report.add(given.span, Problem::HyperparameterValue { key: rule.key, expected });
            *rule.range.start()
        })
    }

    fn room(&mut self, algorithm: Algorithm, span: Span, settings: &Settings) {
        let Some(scale) = self.scale else { return };
        let Some(excess) = Excess::of(algorithm, settings, scale) else { return };
        let algorithm = algorithm.name();
        let (cause, bound, places) = match excess {
            Excess::Places(allowed) => {
                let (least, most) = allowed.into_inner();
                return self.report.add(span, Problem::FitResolution { algorithm, least, most });
            }
            Excess::Magnitude { highest, places } => {
                let bound = highest.map(|most| format!("quantmax={}", bound(most, scale)));
                ("this quantmax".to_owned(), bound, places)
            }
            Excess::Rows { rows, places } => {
                (format!("{} rows", settings.0["rows"]), Some(format!("rows: {rows}")), places)
            }
        };
        let remedies = [bound, places.map(|places| format!("quantres={places}"))];
        let remedies = listed(remedies.iter().flatten().map(String::as_str), "or with");
        let remedies = remedies.unwrap_or_else(|| "a lower quantmax and quantres".to_owned());
        let cause = format!("{cause} at quantres={}", scale.places);
        self.report.add(span, Problem::FitRange { algorithm, cause, remedies });
    }
}

/// A `quantmax` that is at most this stored integer, and whole if it can be.
fn bound(stored: i64, scale: Scale) -> String {
    match stored / scale.unit() {
        0 => format!("0.{stored:0places$}", places = scale.places as usize),
        whole => whole.to_string(),
    }
}

/// `a, b and c`, or `None` for no words.
fn listed<'w>(words: impl Iterator<Item = &'w str>, joint: &str) -> Option<String> {
    let words: Vec<_> = words.collect();
    Some(match words.split_last()? {
        (last, []) => (*last).to_owned(),
        (last, others) => format!("{} {joint} {last}", others.join(", ")),
    })
}
