//! Says how a run's outputs differ from those that a test expects.

use mnc_host::unknown_name;
use serde_json::{Map, Value};

use crate::printing::table;

const MOST_SHOWN: usize = 8;

/// `None` if each expected output is there, in its shape and within the tolerance.
pub fn between(expected: &Map<String, Value>, outputs: &Value, tolerance: f64) -> Option<String> {
    let fault = |(name, expected): (&String, &Value)| match outputs.get(name) {
        Some(found) => of_output(name, expected, found, tolerance),
        None => {
            let names = outputs.as_object().into_iter().flat_map(Map::keys).map(String::as_str);
            Some(unknown_name("output", name, names) + "\n")
        }
    };
    Some(String::from_iter(expected.iter().filter_map(fault))).filter(|faults| !faults.is_empty())
}

fn of_output(name: &str, expected: &Value, found: &Value, tolerance: f64) -> Option<String> {
    if shape(expected) != shape(found) {
        let [wanted, given] =
            [expected, found].map(|value| mnc_ops::shape::Shown(&shape(value)).to_string());
        return Some(format!("{name}: expected the shape {wanted}, found {given}\n"));
    }
    let mut comparison =
        Comparison { tolerance, index: Vec::new(), elements: 0, differing: 0, rows: Vec::new() };
    comparison.visit(name, expected, found);
    let Comparison { elements, differing, mut rows, .. } = comparison;
    let margin = if tolerance > 0.0 { format!(" by more than {tolerance}") } else { String::new() };
    let verb = if differing == 1 { "differs" } else { "differ" };
    let more = if differing > MOST_SHOWN { "  ...\n" } else { "" };
    rows.insert(0, ["", "expected", "found"].map(String::from));
    (differing > 0).then(|| {
        format!("{name}: {differing} of {elements} {verb}{margin}\n{}{more}", table("  ", &rows))
    })
}

fn shape(value: &Value) -> Vec<i64> {
    let lists = std::iter::successors(value.as_array(), |list| list.first()?.as_array());
    lists.map(|list| list.len() as i64).collect()
}

struct Comparison {
    tolerance: f64,
    index: Vec<String>,
    elements: usize,
    differing: usize,
    rows: Vec<[String; 3]>,
}

impl Comparison {
    fn visit(&mut self, name: &str, expected: &Value, found: &Value) {
        let parts: Vec<(String, &Value, &Value)> = match (expected, found) {
            (Value::Array(wanted), Value::Array(given)) if wanted.len() == given.len() => wanted
                .iter()
                .zip(given)
                .enumerate()
                .map(|(at, (it, other))| (at.to_string(), it, other))
                .collect(),
            // A frame's row, of which a test may name only some columns.
            (Value::Object(wanted), Value::Object(_)) => {
                wanted.iter().map(|(key, it)| (key.clone(), it, &found[key])).collect()
            }
            _ => return self.element(name, expected, found),
        };
        for (step, expected, found) in parts {
            self.index.push(step);
            self.visit(name, expected, found);
            self.index.pop();
        }
    }

    fn element(&mut self, name: &str, expected: &Value, found: &Value) {
        let agrees = match expected.as_f64().zip(found.as_f64()) {
            // A stored integer has ten digits at most, so this slack covers only the rounding of
            // the decimals to binary.
            Some((wanted, given)) => {
                (wanted - given).abs() <= self.tolerance + given.abs().max(self.tolerance) * 1e-14
            }
            None => expected == found,
        };
        self.elements += 1;
        self.differing += usize::from(!agrees);
        if !agrees && self.rows.len() < MOST_SHOWN {
            let place = if self.index.is_empty() {
                name.into()
            } else {
                format!("{name}[{}]", self.index.join(", "))
            };
            let shown = |value: &Value| {
                value.as_f64().map_or_else(|| value.to_string(), |it| it.to_string())
            };
            self.rows.push([place, shown(expected), shown(found)]);
        }
    }
}
