//! The modules that sentence-transformers puts after an encoder.

use std::collections::BTreeMap;
use std::path::Path;

use mnc_graph::Failure;
use mnc_listing::shown;
use mnc_network::Binary::{Add, Div, Mul, Sub};
use mnc_network::{Graph, Id, Kind, Op, Outcome, Reducer, Unary};
use serde::Deserialize;
use serde_json::Value;

use crate::bert::Builder;
use crate::checkpoint::Checkpoint;
use crate::{inside, settings};

pub const OUTPUT: &str = "sentence_embedding";

/// In the order in which their vectors are joined, each by its old and its new name.
const MODES: [(&str, &str); 4] = [
    ("cls_token", "cls"),
    ("max_tokens", "max"),
    ("mean_tokens", "mean"),
    ("mean_sqrt_len_tokens", "mean_sqrt_len_tokens"),
];

#[derive(Deserialize)]
struct Module {
    path: String,
    r#type: String,
}

type Settings = BTreeMap<String, Value>;

/// Adds the sentence's vector as a further output, if the folder says how it is made.
pub fn add(builder: &mut Builder, folder: &Path, hidden: Id, mask: Id) -> Result<(), Failure> {
    let mut vector = None;
    for Module { path, r#type } in
        settings::<Vec<Module>>(folder, "modules.json")?.unwrap_or_default()
    {
        let own = || -> Result<Settings, Failure> {
            let name = settings_name(&path)?;
            settings(folder, &name)?
                .ok_or_else(|| Failure::Refused(format!("modules.json needs {}", shown(&name))))
        };
        let lacks = |what: &str| {
            Failure::Unsupported(format!("modules.json: mnc cannot import {}", shown(what)))
        };
        let made = match (r#type.rsplit('.').next(), vector) {
            (Some("Transformer"), None) => continue,
            (Some("Pooling"), None) => {
                let modes =
                    modes(&own()?).map_err(|mode| lacks(&format!("the pooling '{mode}'")))?;
                let graph = &mut builder.graph;
                let parts = modes
                    .into_iter()
                    .map(|mode| pooled(graph, mode, hidden, mask))
                    .collect::<Outcome<Vec<_>>>();
                parts.and_then(|parts| graph.apply(Op::Concat(1), &parts))
            }
            (Some("Normalize"), Some(x)) => {
                let graph = &mut builder.graph;
                graph
                    .apply(Op::Reduce(Reducer::Norm, vec![1]), &[x])
                    .and_then(|size| graph.binary(Div, x, size))
            }
            (Some("Dense"), Some(x)) => {
                let own = own()?;
                let activation =
                    own.get("activation_function").and_then(Value::as_str).unwrap_or("Tanh");
                (builder.checkpoint, builder.prefix) =
                    (Checkpoint::open(&folder.join(&path))?, String::new());
                match (activation.rsplit('.').next(), builder.dense(x, "linear")) {
                    (Some("Identity"), sums) => sums,
                    (Some("Tanh"), sums) => {
                        sums.and_then(|sums| builder.graph.unary(Unary::Tanh, sums))
                    }
                    _ => return Err(lacks(activation)),
                }
            }
            _ => return Err(lacks(&r#type)),
        };
        vector = Some(made.map_err(|fault| builder.refusal(fault))?);
    }
    builder.graph.outputs.extend(vector.map(|vector| (OUTPUT.to_owned(), vector)));
    Ok(())
}

/// An empty path is the model's own folder.
fn settings_name(path: &str) -> Result<String, Failure> {
    Ok(Path::new(inside(path)?).join("config.json").display().to_string())
}

/// The error is a mode that mnc lacks.
fn modes(settings: &Settings) -> Result<Vec<&'static str>, String> {
    let flagged = settings
        .iter()
        .filter(|(_, it)| **it == true)
        .filter_map(|(key, _)| key.strip_prefix("pooling_mode_"));
    let named = settings.get("pooling_mode").into_iter();
    let named = named
        .flat_map(|it| it.as_array().map_or(std::slice::from_ref(it), |all| all))
        .filter_map(Value::as_str);
    let known = |mode: &str| {
        MODES.iter().position(|&(old, new)| mode == old || mode == new).ok_or(mode.to_owned())
    };
    let mut modes = flagged.map(known).collect::<Result<Vec<_>, _>>()?;
    modes.sort_unstable();
    modes.extend(named.map(known).collect::<Result<Vec<_>, _>>()?);
    if modes.is_empty() {
        Err("none".into())
    } else {
        Ok(modes.into_iter().map(|at| MODES[at].1).collect())
    }
}

fn pooled(graph: &mut Graph, mode: &str, hidden: Id, mask: Id) -> Outcome {
    let (shape, chosen) = (graph[hidden].shape.clone(), graph.cast(mask, Kind::Real)?);
    match mode {
        "cls" => {
            let first = graph.number(Kind::Integer, 0.0);
            graph.apply(Op::Gather(1), &[hidden, first])
        }
        "max" => {
            let penalty = graph
                .with_number(Sub, chosen, 1.0)
                .and_then(|it| graph.with_number(Mul, it, f32::MAX))?;
            let penalty =
                graph.reshape(penalty, &[shape[0].clone(), shape[1].clone(), 1.into()])?;
            let greatest = graph
                .binary(Add, hidden, penalty)
                .and_then(|it| graph.apply(Op::Reduce(Reducer::Max, vec![1]), &[it]))?;
            graph.reshape(greatest, &[shape[0].clone(), shape[2].clone()])
        }
        "mean" => graph.apply(Op::MaskedMean, &[hidden, mask]),
        _ => {
            let root = graph
                .apply(Op::Reduce(Reducer::Sum, vec![1]), &[chosen])
                .and_then(|it| graph.unary(Unary::Sqrt, it))?;
            graph
                .apply(Op::MaskedMean, &[hidden, mask])
                .and_then(|mean| graph.binary(Mul, mean, root))
        }
    }
}

#[test]
fn a_modules_settings_lie_within_the_folder() {
    assert_eq!(settings_name("").unwrap(), "config.json");
    assert_eq!(settings_name("1_Pooling").unwrap(), "1_Pooling/config.json");
    assert!(["/", "..", "a/../.."].iter().all(|path| settings_name(path).is_err()));
}
