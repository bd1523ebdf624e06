//! The importers: TFLite, ONNX and Hugging Face folders.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use mnc_encoder::Embedder;
use mnc_graph::Failure;
use mnc_language::Script;
use mnc_listing::{Imported, PROGRAM_FILE};
use mnc_network::{Graph, Id, Length, Options, Samples, array};
use serde_json::{Map, json};

use crate::repository;

/// Of a tensor that the target makes, or lets a model compute from samples.
const MOST_ELEMENTS: usize = 1 << 12;

pub fn tflite_seeds() -> Vec<Vec<u8>> {
    repository::files("frontend/importers/tflite/golden/*.tflite")
}

pub fn run_tflite(bytes: &[u8]) -> bool {
    judge(mnc_tflite::import("A model", bytes)).is_some()
}

pub fn onnx_seeds() -> Vec<Vec<u8>> {
    repository::files("examples/**/*.onnx")
}

pub fn run_onnx(bytes: &[u8]) -> bool {
    // The model is not there, so no external data is found.
    let graph = mnc_onnx::read(bytes.into(), Path::new("absent/model.onnx"));
    judge(graph.and_then(|graph| quantize(graph, bytes.len()))).is_some()
}

/// Each has five parts, with a zero byte between them: `config.json`, `modules.json`, a module's
/// `config.json`, a line with each tensor's name and lengths, and floats that fill the tensors.
pub fn encoder_seeds() -> Vec<Vec<u8>> {
    let mut tensors = "linear.weight 3 4\n".to_owned();
    for table in ["word", "position", "token_type"] {
        tensors += &format!("embeddings.{table}_embeddings.weight 8 4\n");
    }
    let mut add = |layer: &str, lengths: &str| {
        tensors += &format!("{layer}.weight {lengths}\n{layer}.bias 4\n");
    };
    add("embeddings.LayerNorm", "4");
    for layer in ["query", "key", "value"] {
        add(&format!("encoder.layer.0.attention.self.{layer}"), "4 4");
    }
    for layer in ["attention.output", "intermediate", "output"] {
        add(&format!("encoder.layer.0.{layer}.dense"), "4 4");
        add(&format!("encoder.layer.0.{layer}.LayerNorm"), "4");
    }
    let floats = [0.5_f32, -0.25, 1.0, 0.1, -0.7].map(f32::to_le_bytes);
    let seed = |(family, activation, mode)| {
        let config = json!({
            "model_type": family, "hidden_act": activation, "num_hidden_layers": 1, "num_attention_heads": 2,
            "layer_norm_eps": 1e-5, "pad_token_id": 1, "max_position_embeddings": 8,
        });
        let modules = ["Transformer", "Pooling", "Dense", "Normalize"];
        let modules = json!(modules.map(|kind| json!({ "path": "module", "type": kind })));
        let module = json!({ "pooling_mode": mode, "activation_function": "Tanh" });
        [format!("{config}\0{modules}\0{module}\0{tensors}\0").as_bytes(), floats.as_flattened()]
            .concat()
    };
    [("bert", "gelu", "mean"), ("roberta", "relu", "max"), ("bert", "silu", "cls")].map(seed).into()
}

pub fn run_encoder(bytes: &[u8]) -> bool {
    let parts = Vec::from_iter(bytes.splitn(5, |&byte| byte == 0));
    let [config, modules, module, tensors, floats @ [_, ..]] = parts[..] else { return false };
    let (folder, weights) = (tempfile::tempdir().unwrap(), checkpoint(tensors, floats));
    let folder = folder.path();
    fs::create_dir(folder.join("module")).unwrap();
    for (name, content) in [
        ("config.json", config),
        ("modules.json", modules),
        ("model.safetensors", &weights),
        ("module/config.json", module),
        ("module/model.safetensors", &weights),
    ] {
        if !content.is_empty() {
            fs::write(folder.join(name), content).unwrap();
        }
    }
    let imported = judge(mnc_encoder::read(folder).and_then(|graph| quantize(graph, bytes.len())));
    imported.is_some_and(|imported| Embedder::of(&imported, folder).is_some())
}

/// A changed header would seldom agree with its data, so the file is made from the list.
fn checkpoint(tensors: &[u8], floats: &[u8]) -> Vec<u8> {
    let (mut header, mut end) = (Map::new(), 0);
    for line in String::from_utf8_lossy(tensors).lines() {
        let Some((name, lengths)) = line.split_once(' ') else { continue };
        let shape = Vec::from_iter(lengths.split(' ').filter_map(|it| it.parse::<usize>().ok()));
        let count = shape.iter().fold(1_usize, |count, &length| count.saturating_mul(length));
        if count <= MOST_ELEMENTS && !header.contains_key(name) {
            let offsets = [end, end + 4 * count];
            header.insert(
                name.into(),
                json!({ "dtype": "F32", "shape": shape, "data_offsets": offsets }),
            );
            end = offsets[1];
        }
    }
    let (header, data) = (json!(header).to_string(), floats.iter().cycle().take(end));
    [&header.len().to_le_bytes(), header.as_bytes()]
        .into_iter()
        .flatten()
        .chain(data)
        .copied()
        .collect()
}

/// The bits of `choice` pick the flags.
fn quantize(graph: Graph, choice: usize) -> Result<Imported, Failure> {
    let options = Options {
        precision: [8, 16][choice % 2],
        places: [None, None, Some(0), Some(8)][choice / 2 % 4],
        samples: (choice & 8 == 0 && is_small(&graph)).then(|| samples(&graph)),
        progress: &|_, _, _| {},
    };
    mnc_network::quantize("A model", graph, options)
}

/// A sound model may well make a huge value of a small sample.
fn is_small(graph: &Graph) -> bool {
    let mut rest = Vec::from_iter(graph.outputs.iter().map(|(_, id)| id).chain(graph.inputs()));
    let mut seen = HashSet::new();
    while let Some(&id) = rest.pop() {
        if seen.insert(id) {
            rest.extend(&graph[id].operands);
        }
    }
    let bound =
        |length: &Length| length.terms().map(|(_, it)| (it as f64).abs()).sum::<f64>().max(1.0);
    seen.iter()
        .all(|&id| graph[id].shape.iter().map(bound).product::<f64>() <= MOST_ELEMENTS as f64)
}

fn samples(graph: &Graph) -> Samples {
    let sample = |&id: &Id| {
        let shape =
            Vec::from_iter(graph[id].shape.iter().map(|it| it.fixed().unwrap_or(2) as usize));
        let elements = [1.0, 0.25, 1.5].into_iter().cycle().take(shape.iter().product());
        (graph[id].name.path.clone(), array(&shape, elements.collect()))
    };
    Samples(graph.inputs().iter().map(sample).collect())
}

/// An import is refused, or gives a valid program and tensors that can be stored.
fn judge(outcome: Result<Imported, Failure>) -> Option<Imported> {
    let imported = match outcome {
        Err(Failure::Refused(_) | Failure::Unsupported(_)) => return None,
        outcome => outcome.unwrap(),
    };
    let script = Script::check(PROGRAM_FILE, &imported.source);
    assert!(!script.has_errors(), "{}{}", script.render(false), imported.source);
    let tensors =
        imported.tensors.iter().map(|(name, (shape, all))| (&**name, &shape[..], all.iter()));
    mnc_weights::dqt::write_sorted(tensors, imported.places, &mut Vec::new()).unwrap();
    Some(imported)
}
