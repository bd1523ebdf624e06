//! Finds each input's value: from `--in`, else from `--inputs`, else from its `in::` line.

use std::fs::File;
use std::io::{self};
use std::path::Path;

use mnc_formats::{Loaded, csv, json};
use mnc_graph::{Failure, Format, Input, Plan, Scale, Source, Tensor};
use serde::{Deserialize, Serialize};

use crate::InputFlags;
use crate::assignment::{self, Assigned};
use crate::names::unknown_name;

/// How much of a long `--in` a message repeats.
const MOST_ECHOED: usize = 60;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    /// By position in [`Plan::inputs`]. `None` is left to its initializer, not needed, or absent.
    pub values: Vec<Option<Tensor>>,
    /// What reading skipped, inferred or clamped.
    pub notes: Vec<String>,
}

impl Inputs {
    /// The needed inputs that have neither a value nor an initializer.
    pub fn missing<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = &'a Input> {
        plan.inputs.iter().zip(&self.values).filter_map(|(input, value)| {
            let is_computed = matches!(input.default, Some(Source::Initializer(_)));
            (input.is_needed && value.is_none() && !is_computed).then_some(input)
        })
    }

    /// Refuses all the missing inputs at once.
    pub fn check_complete(&self, plan: &Plan) -> Result<(), Failure> {
        let names: Vec<_> = self.missing(plan).map(|input| input.name.as_str()).collect();
        let Some(first) = names.first() else { return Ok(()) };
        Err(Failure::Refused(format!(
            "no value for the input{} '{}'\n  supply one with --in {first}=3, \
             --in {first}=2x2:1,2,3,4, --in {first}=@FILE or --inputs FILE",
            if names.len() == 1 { "" } else { "s" },
            names.join("', '"),
        )))
    }
}

/// Loads the inputs that a run needs, and refuses if any is missing.
pub fn load(plan: &Plan, flags: &InputFlags) -> Result<Inputs, Failure> {
    let inputs = gather(plan, flags, |input| input.is_needed)?;
    inputs.check_complete(plan)?;
    Ok(inputs)
}

/// Loads the wanted inputs that have a supplied value, a literal or a file, and leaves the others.
pub fn gather(
    plan: &Plan,
    flags: &InputFlags,
    wanted: impl Fn(&Input) -> bool,
) -> Result<Inputs, Failure> {
    let assignments = assignments(plan, flags)?;
    let request_text = flags.json_file.as_deref().map(read_request).transpose()?;
    let request = request_text.as_deref().map(|text| request(plan, text)).transpose()?;
    let mut inputs = Inputs::default();
    for (input, assigned) in plan.inputs.iter().zip(assignments) {
        if !wanted(input) {
            inputs.values.push(None);
            continue;
        }
        let requested = request.as_ref().and_then(|request| request.get(&input.name));
        let loaded = read_input(input, assigned, requested, plan.scale)?;
        let notes = loaded.iter().flat_map(|loaded| &loaded.notes);
        inputs.notes.extend(notes.map(|note| about(input, note)));
        inputs.values.push(loaded.map(|loaded| loaded.tensor));
    }
    Ok(inputs)
}

/// The last `--in` of each input, by position.
fn assignments<'a>(
    plan: &Plan,
    flags: &'a InputFlags,
) -> Result<Vec<Option<Assigned<'a>>>, Failure> {
    let mut assignments: Vec<_> = plan.inputs.iter().map(|_| None).collect();
    for text in &flags.assignments {
        let misuse = |reason: String| {
            let echoed = &text[..text.floor_char_boundary(MOST_ECHOED)];
            let ellipsis = if echoed.len() < text.len() { "..." } else { "" };
            Failure::Usage(format!("--in {echoed}{ellipsis}: {reason}"))
        };
        let (name, assigned) = assignment::parse(text).map_err(misuse)?;
        let position = position_of(plan, name).map_err(misuse)?;
        check_not_frozen(&plan.inputs[position])?;
        assignments[position] = Some(assigned);
    }
    Ok(assignments)
}

fn read_request(path: &Path) -> Result<String, Failure> {
    let text = match path.to_str() {
        Some("-") => json::read_text(&mut io::stdin().lock()),
        _ => File::open(path).and_then(|mut file| json::read_text(&mut file)),
    };
    text.map_err(|error| {
        Failure::Refused(format!("--inputs: cannot read {}: {error}", path.display()))
    })
}

fn request<'a>(plan: &Plan, text: &'a str) -> Result<json::Request<'a>, Failure> {
    let refuse = |reason: String| Failure::Refused(format!("--inputs: {reason}"));
    let request = json::Request::parse(text).map_err(refuse)?;
    for name in request.names() {
        check_not_frozen(&plan.inputs[position_of(plan, name).map_err(refuse)?])?;
    }
    Ok(request)
}

fn position_of(plan: &Plan, name: &str) -> Result<usize, String> {
    let names = || plan.inputs.iter().map(|input| input.name.as_str());
    names().position(|found| found == name).ok_or_else(|| unknown_name("input", name, names()))
}

fn check_not_frozen(input: &Input) -> Result<(), Failure> {
    if !input.is_frozen {
        return Ok(());
    }
    let name = &input.name;
    Err(Failure::Usage(format!(
        "the input '{name}' is frozen and cannot be supplied; build without --freeze {name}"
    )))
}

fn read_input(
    input: &Input,
    assigned: Option<Assigned>,
    requested: Option<json::Value>,
    scale: Scale,
) -> Result<Option<Loaded>, Failure> {
    Ok(Some(match (assigned, requested, &input.default) {
        (Some(Assigned::Value(tensor)), ..) => tensor.into(),
        (Some(Assigned::File(path)), ..) => read_file(path, input, scale)?,
        (None, Some(value), _) => {
            value.read(scale).map_err(|reason| Failure::Refused(about(input, &reason)))?
        }
        (None, None, Some(Source::Literal(tensor))) => tensor.clone().into(),
        (None, None, Some(Source::File(path))) => read_file(path, input, scale)?,
        (None, None, Some(Source::Initializer(_)) | None) => return Ok(None),
    }))
}

fn read_file(path: &str, input: &Input, scale: Scale) -> Result<Loaded, Failure> {
    if Path::new(path).extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy")) {
        let reason = format!("{path}: .npy files are not supported yet; use CSV or --inputs");
        return Err(Failure::Unsupported(about(input, &reason)));
    }
    let refuse = |reason: String| Failure::Refused(about(input, &reason));
    let mut source = mnc_formats::open(Path::new(path))
        .map_err(|error| refuse(format!("cannot read {path}: {error}")))?;
    let loaded = match &input.format {
        Format::Csv { selector } => csv::read(&mut *source, selector, scale),
    };
    loaded.map_err(|reason| refuse(format!("{path}: {reason}")))
}

fn about(input: &Input, text: &str) -> String {
    format!("in '{}': {text}", input.name)
}
