//! The descriptors of one named value, as JSON and as the text report.

use std::fmt::Write;
use std::ops::Range;

use mnc_graph::Tensor;

use crate::analysis::{Analysis, planes};
use crate::groups::{CONFIDENCE, GROUPS};
use crate::value::{Fields, Style, Value, fields, present};

const RULE: &str = "------------------------------------------------";

#[derive(Clone, Debug)]
pub struct Profile {
    name: String,
    is_stack: bool,
    runs: Vec<Run>,
}

/// Neighbouring planes that are equal, and so are analysed once.
#[derive(Clone, Debug)]
struct Run {
    planes: Range<usize>,
    groups: Vec<(&'static str, Fields)>,
}

impl Profile {
    pub fn of(name: &str, value: &Tensor) -> Result<Profile, String> {
        let (mut runs, mut start) = (Vec::new(), 0);
        for equal in planes(value)?.chunk_by(|a, b| a.data == b.data) {
            let analysis = Analysis::of(equal[0])?;
            let groups = GROUPS.iter().map(|&(name, fields)| (name, fields(&analysis))).collect();
            runs.push(Run { planes: start..start + equal.len(), groups });
            start += equal.len();
        }
        Ok(Profile { name: name.into(), is_stack: value.shape().len() == 3, runs })
    }

    /// A JSON object for each plane.
    pub fn descriptors(&self) -> Vec<String> {
        let planes =
            self.runs.iter().flat_map(|run| run.planes.clone().map(move |plane| (run, plane)));
        let descriptors = planes.map(|(run, plane)| {
            let groups = run.named(self.title(plane..plane + 1));
            let mut members = fields! { ok: true };
            members.extend(groups.map(|(name, fields)| (name, Value::Object(fields))));
            Value::Object(members).shown(Style::Json).to_string()
        });
        descriptors.collect()
    }

    /// Ends with a line feed.
    pub fn report(&self) -> String {
        let mut text = String::new();
        self.write_report(&mut text).expect("a string takes any text");
        text
    }

    fn write_report(&self, out: &mut String) -> std::fmt::Result {
        for run in &self.runs {
            let title = self.title(run.planes.clone());
            writeln!(out, "Matrix Profile: {title}\n{RULE}")?;
            for (group, fields) in run.named(title) {
                write!(out, "[{group}]")?;
                for (name, value) in present(&fields) {
                    match (*name, value.shown(Style::Report).to_string()) {
                        (CONFIDENCE, confidence) => write!(out, " ({confidence})")?,
                        (_, value) if value.is_empty() => write!(out, "\n  {name}:")?,
                        (_, value) => write!(out, "\n  {name}: {value}")?,
                    }
                }
                writeln!(out)?;
            }
            writeln!(out, "{RULE}")?;
        }
        Ok(())
    }

    fn title(&self, planes: Range<usize>) -> String {
        let (name, first, last) = (&self.name, planes.start, planes.end - 1);
        match planes.len() {
            _ if !self.is_stack => name.clone(),
            1 => format!("{name}[{first}]"),
            _ => format!("{name}[{first}..{last}]"),
        }
    }
}

impl Run {
    /// Every group, from the one that holds the name on.
    fn named(&self, name: String) -> impl Iterator<Item = (&'static str, Fields)> {
        let identity = fields! { name: name, type: "matrix", field: "real", dtype: "int" };
        [("basic_id", identity)].into_iter().chain(self.groups.iter().cloned())
    }
}
