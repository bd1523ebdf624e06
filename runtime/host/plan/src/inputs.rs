//! What comes before the flows: the `tensor::` actions, the frames, and then each input's value,
//! from `--in`, else from `--inputs`, else from its `in::` line.

use std::collections::BTreeMap;
use std::sync::Arc;

use mnc_formats::Loaded;
use mnc_graph::{Action, Failure, Format, Heading, Input, Legend, Plan, Source, Tensor};
use serde::{Deserialize, Serialize};

use crate::frames::{self, Tables};
use crate::hooks::{ACTIONS, MODEL_WORKERS, PROFILES, Shelf, TEXTS};
use crate::reading::{Place, about, in_promised_rank, read_file, read_upload};
use crate::supplied::{self, Given, InputFlags, Supplied};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Inputs {
    /// By position in [`Plan::inputs`]. `None` is left to its initializer, not needed, or absent.
    pub values: Vec<Option<Tensor>>,
    /// What the actions did, and what reading skipped, inferred or clamped.
    pub notes: Vec<String>,
    /// By position, the columns of the projections that fits take.
    pub legends: BTreeMap<usize, Legend>,
    #[serde(skip)]
    pub tables: Tables,
    /// See [`Shelf::vocabulary`].
    #[serde(skip)]
    pub vocabulary: Option<Vec<u8>>,
    /// In a server, what stands in for the values that a request leaves out.
    #[serde(skip)]
    pub defaults: Option<Arc<Inputs>>,
}

impl Inputs {
    pub fn of(values: Vec<Option<Tensor>>) -> Self {
        Inputs { values, ..Inputs::default() }
    }

    pub fn get(&self, position: usize) -> Option<&Tensor> {
        self.values[position].as_ref().or_else(|| self.defaults.as_ref()?.values[position].as_ref())
    }

    /// The needed inputs that have no value, and no way to compute one.
    pub fn missing<'a>(&self, plan: &'a Plan) -> impl Iterator<Item = &'a Input> {
        plan.inputs.iter().enumerate().filter_map(|(position, input)| {
            let is_computed =
                matches!(input.default, Some(Source::Initializer(_) | Source::Field { .. }));
            (input.is_needed && self.get(position).is_none() && !is_computed).then_some(input)
        })
    }

    /// Refuses all the missing inputs at once.
    pub fn check_complete(&self, plan: &Plan) -> Result<(), Failure> {
        refuse_missing(self.missing(plan))
    }
}

fn refuse_missing<'a>(missing: impl Iterator<Item = &'a Input>) -> Result<(), Failure> {
    let names: Vec<_> = missing.map(|input| input.name.as_str()).collect();
    let Some(first) = names.first() else { return Ok(()) };
    Err(Failure::Refused(format!(
        "no value for the input{} '{}'\n  supply one with --in {first}=3, \
         --in {first}=2x2:1,2,3,4, --in {first}=@FILE or --inputs FILE",
        if names.len() == 1 { "" } else { "s" },
        names.join("', '"),
    )))
}

/// Refuses what is wrong whatever the values are: an unknown name, a missing file or input.
pub fn check_supply(plan: &Plan, flags: &InputFlags) -> Result<(), Failure> {
    let request = flags.json_file.as_deref().map(supplied::read_request).transpose()?;
    let supplied = Supplied::new(plan, flags, request.as_deref())?;
    for path in flags.files() {
        let absent = |error| Failure::Refused(format!("cannot read {}: {error}", path.display()));
        path.metadata().map_err(absent)?;
    }
    let unsupplied = plan.inputs.iter().zip(&supplied.inputs).filter(|it| it.1.is_none());
    refuse_missing(unsupplied.map(|it| it.0).filter(|it| it.is_needed && it.default.is_none()))
}

/// Does all that a run does before its flows, and refuses if an input is missing.
pub fn load(plan: &Plan, flags: &InputFlags) -> Result<Inputs, Failure> {
    let inputs = prepare(plan, flags, |input| input.is_needed)?;
    inputs.check_complete(plan)?;
    Ok(inputs)
}

/// Like [`gather`], but for a run: it also performs every action, and builds the frames that no
/// input reads.
pub fn prepare(
    plan: &Plan,
    flags: &InputFlags,
    wanted: impl Fn(&Input) -> bool,
) -> Result<Inputs, Failure> {
    collect(plan, flags, plan.inputs.iter().map(wanted).collect(), true)
}

/// Loads the wanted inputs that have a supplied value or a source, and leaves the others. Performs
/// the actions only if one of them writes a file that is read.
pub fn gather(
    plan: &Plan,
    flags: &InputFlags,
    wanted: impl Fn(&Input) -> bool,
) -> Result<Inputs, Failure> {
    collect(plan, flags, plan.inputs.iter().map(wanted).collect(), false)
}

fn collect(
    plan: &Plan,
    flags: &InputFlags,
    mut wanted: Vec<bool>,
    is_run: bool,
) -> Result<Inputs, Failure> {
    let request = flags.json_file.as_deref().map(supplied::read_request).transpose()?;
    let supplied = Supplied::new(plan, flags, request.as_deref())?;
    let mut performs = is_run;
    let guided = (0..wanted.len()).filter(|&at| wanted[at]);
    for guide in Vec::from_iter(guided.flat_map(|at| plan.lineage.guides(at))) {
        wanted[guide] |= plan.inputs[guide].is_needed;
    }
    for (position, input) in plan.inputs.iter().enumerate() {
        match &input.default {
            _ if !wanted[position] || supplied.inputs[position].is_some() => {}
            Some(Source::Field { input: base, .. }) => wanted[*base] = true,
            Some(Source::File(path)) => performs |= plan.makes(path),
            _ => {}
        }
    }

    crate::guard::check_actions(plan)?;
    let mut inputs = Inputs::default();
    for action in plan.actions.iter().filter(|_| performs) {
        match action {
            // It makes no file, so a build has no use for it.
            Action::Provision(_) if !is_run => {}
            Action::Provision(provision) => {
                MODEL_WORKERS.get()?.provision(plan, provision).map_err(Failure::Refused)?;
            }
            _ => inputs.notes.extend(ACTIONS.get()?(action).map_err(Failure::Refused)?),
        }
    }
    read_all(plan, inputs, supplied, &wanted, &frames::needed(plan, &wanted, is_run))
}

/// Adds the `wanted` inputs and frames to `inputs`, which has no values yet.
pub(crate) fn read_all(
    plan: &Plan,
    mut inputs: Inputs,
    supplied: Supplied,
    wanted: &[bool],
    wanted_frames: &[bool],
) -> Result<Inputs, Failure> {
    for (position, given) in supplied.frames.into_iter().enumerate() {
        if wanted_frames[position] && !plan.frames[position].is_late {
            inputs.tables.build(plan, position, given, None, &mut inputs.notes)?;
        }
    }
    let mut shelf = Shelf::default();
    inputs.values.resize(plan.inputs.len(), None);
    // Rows are laid out for their model, so they wait for it and for what it is fitted on.
    let is_taught = |at: usize| plan.lineage.taught.contains(&at);
    let is_guided = |at: usize| !is_taught(at) && plan.lineage.guides(at).next().is_some();
    let mut order =
        Vec::from_iter(supplied.inputs.into_iter().enumerate().filter(|it| wanted[it.0]));
    order.sort_by_key(|&(position, _)| is_guided(position));
    for (position, given) in order {
        let input = &plan.inputs[position];
        if given.is_none() && is_taught(position) {
            let legend = inputs.projected(plan, position);
            inputs.legends.extend(legend.map(|legend| (position, legend)));
        }
        let is_arranged = given.is_none() && is_guided(position);
        let headings = if is_arranged { inputs.headings(plan, position) } else { Ok(None) };
        let loaded = headings.and_then(|headings| {
            read_input(plan, input, given, headings.as_deref(), &inputs.tables, &mut shelf)
        });
        let loaded = loaded.map_err(|failure| explained(input, failure))?;
        let notes = loaded.iter().flat_map(|loaded| &loaded.notes);
        inputs.notes.extend(notes.map(|note| format!("{}: {note}", subject(input))));
        inputs.values[position] = loaded.map(|loaded| loaded.tensor);
    }
    // The rows of a fit cannot be laid out for another model, so they have to suit it as they are.
    for &position in inputs.legends.keys() {
        let agreed = inputs.headings(plan, position);
        agreed.map_err(|failure| explained(&plan.inputs[position], failure))?;
    }
    inputs.check_regressions(plan)?;
    inputs.vocabulary = shelf.vocabulary;
    // A dotted path may be declared above its matrix.
    for (position, input) in plan.inputs.iter().enumerate() {
        if let Some(Source::Field { input: base, path }) = &input.default
            && let (None, Some(matrix)) = (&inputs.values[position], &inputs.values[*base])
            && wanted[position]
        {
            inputs.values[position] = Some(field(input, &plan.inputs[*base], Some(matrix), path)?);
        }
    }
    Ok(inputs)
}

fn subject(input: &Input) -> String {
    format!("{} '{}'", if input.constant.is_some() { "const" } else { "in" }, input.name)
}

fn explained(input: &Input, failure: Failure) -> Failure {
    let mut failure = about(&subject(input), failure);
    input.constant.iter().for_each(|it| failure.append(&format!("\n{}", it.excerpt)));
    failure
}

fn read_input(
    plan: &Plan,
    input: &Input,
    given: Option<Given>,
    headings: Option<&[Heading]>,
    tables: &Tables,
    shelf: &mut Shelf,
) -> Result<Option<Loaded>, Failure> {
    let as_promised = |loaded, format: &Format| match format {
        Format::Csv { .. } | Format::Integers | Format::Parquet => {
            in_promised_rank(loaded, &input.promise)
        }
        _ => Ok(loaded),
    };
    let mut file = |path, is_given| {
        let place = Place { path, is_given };
        let loaded = read_file(place, &input.format, plan.scale, shelf)?;
        as_promised(loaded, place.format(&input.format))
    };
    Ok(Some(match (given, &input.default) {
        (Some(Given::Value(tensor)), _) => tensor.into(),
        (Some(Given::File(path)), _) => file(path, true)?,
        (Some(Given::Upload(source)), _) => {
            as_promised(read_upload(source, &input.format, plan.scale, shelf)?, &input.format)?
        }
        (Some(Given::Json(value)), _) if let Format::Tokenizer(tokenizer) = &input.format => {
            let encode = TEXTS.get()?;
            value.strings().and_then(|texts| encode(tokenizer, &texts)).map_err(Failure::Refused)?
        }
        (Some(Given::Json(value)), _) => {
            value.read(input.format.scale(plan.scale)).map_err(Failure::Refused)?
        }
        (None, Some(Source::Literal(tensor))) => tensor.clone().into(),
        (None, Some(Source::File(path))) => file(path, false)?,
        (None, Some(Source::Projection { frame, projection })) => {
            let table = tables.project(plan, *frame, projection, headings)?;
            return table.map(|table| in_promised_rank(table, &input.promise)).transpose();
        }
        (None, Some(Source::Synth(requirements))) => {
            PROFILES.get()?.synth(requirements).map_err(Failure::Refused)?.into()
        }
        (None, Some(Source::Embedding(embedding))) => {
            MODEL_WORKERS.get()?.embed(plan, embedding).map_err(Failure::Refused)?
        }
        (None, Some(Source::Initializer(_) | Source::Field { .. }) | None) => return Ok(None),
    }))
}

pub fn field(
    input: &Input,
    base: &Input,
    matrix: Option<&Tensor>,
    path: &[String],
) -> Result<Tensor, Failure> {
    let value = match matrix {
        Some(matrix) => PROFILES.get()?.field(matrix, path),
        None => Err("it is a field of a profile itself, not a matrix".to_owned()),
    };
    value.map_err(|reason| {
        Failure::Refused(format!("in '{}': the profile of '{}': {reason}", input.name, base.name))
    })
}
