//! `mnc import`.

mod folder;
mod report;
mod samples;

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use mnc_encoder::{Embedder, TOKENIZER_FILE};
use mnc_graph::{Counted, Failure};
use mnc_listing::{EMBEDDER_FILE, Imported, PROGRAM_FILE, TENSOR_FILE};
use mnc_network::Options;

use folder::Folder;
pub use folder::digest;

const EXAMPLES: &str = "\
Examples:
  mnc import model.onnx -o m && mnc build m/model.mnd --verify
  mnc import resnet.onnx -o resnet --calibrate photographs.npz
  mnc import all-MiniLM-L6-v2 -o minilm && mnc run minilm/embed.mnd --in lines=@lines.txt";

/// Both formats count their bytes in 31 bits, and ONNX keeps larger weights in other files.
const MOST_FILE_BYTES: u64 = 1 << 31;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// A .tflite file, an .onnx file, or a Hugging Face folder with config.json and safetensors
    model: PathBuf,
    /// The folder for the program, its tensors and the report
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Choose scales and measure errors on these samples: an array for each input
    #[arg(long, value_name = "SAMPLES.npz")]
    calibrate: Option<PathBuf>,
    /// The most bits in a factor of a product: 16 is closer to the float model, and slower
    #[arg(long, value_name = "BITS", value_parser = ["8", "16"])]
    precision: Option<String>,
    /// The decimal places of real numbers (default: as many as leave room for the model's values)
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(0..=8))]
    quantres: Option<u32>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { model, output, .. } = arguments;
    let mut folder = Folder::open(output)?;
    let home = match model.parent().filter(|_| !model.is_dir()) {
        Some(parent) => Path::new(".").join(parent),
        None => model.clone(),
    };
    let imported = convert(arguments)?;
    folder.add(PROGRAM_FILE, |out| out.write_all(imported.source.as_bytes()))?;
    folder.add(TENSOR_FILE, |out| {
        let tensors =
            imported.tensors.iter().map(|(name, (shape, all))| (&**name, &shape[..], all.iter()));
        mnc_weights::dqt::write_sorted(tensors, imported.places, out).map(drop)
    })?;
    folder.add(report::FILE, |out| out.write_all(report::of(&imported).as_bytes()))?;
    if let Some(Embedder { source, tokenizer }) = Embedder::of(&imported, &home) {
        folder.add(EMBEDDER_FILE, |out| out.write_all(source.as_bytes()))?;
        // The model's own file must never count as one that an import wrote.
        let own = output.join(TOKENIZER_FILE).canonicalize().ok();
        if let Some(path) = tokenizer.filter(|path| path.canonicalize().ok() != own) {
            folder
                .add(TOKENIZER_FILE, |out| io::copy(&mut fs::File::open(path)?, out).map(drop))?;
        }
    }
    // A tokenizer beside the model is the model's, whatever an earlier import listed.
    let is_home = home.canonicalize().ok() == output.canonicalize().ok();
    let optional = if is_home { &[EMBEDDER_FILE][..] } else { &[EMBEDDER_FILE, TOKENIZER_FILE] };
    let names = folder.commit(optional)?.join(", ");
    let notes = String::from_iter(imported.notes.iter().map(|note| format!("note: {note}\n")));
    let layers = Counted(imported.layers.len(), "layer");
    crate::print(format!("{notes}imported {layers} to {}: {names}\n", output.display()))
}

fn convert(arguments: &Arguments) -> Result<Imported, Failure> {
    let model = &arguments.model;
    let unreadable =
        |error: io::Error| Failure::Usage(format!("cannot read {}: {error}", model.display()));
    let about = |mut failure: Failure| {
        if let Failure::Refused(text) | Failure::Unsupported(text) = &mut failure {
            text.insert_str(0, &format!("{}: ", model.display()));
        }
        failure
    };
    let metadata = model.metadata().map_err(unreadable)?;
    // Nothing of the path, so that a copy under any name imports to the same bytes.
    let title = if metadata.is_dir() { "A Hugging Face encoder" } else { "An ONNX model" };
    let style = ProgressStyle::with_template("{msg} {wide_bar} {percent:>3}%")
        .unwrap_or_else(|_| ProgressStyle::default_bar());
    let bar = ProgressBar::new(1).with_style(style).with_finish(ProgressFinish::AndClear);
    let progress = |stage: &'static str, done: usize, all: usize| {
        bar.update(|state| {
            state.set_len(all as u64);
            state.set_pos(done as u64);
        });
        bar.set_message(stage);
    };
    progress("Reading", 0, 1);
    let graph = if metadata.is_dir() {
        mnc_encoder::read(model)
    } else if !metadata.is_file() || metadata.len() > MOST_FILE_BYTES {
        Err(Failure::Refused("it is no file of at most 2 GiB".into()))
    } else {
        let bytes = fs::read(model).map_err(unreadable)?;
        if bytes.starts_with(b"version https://git-lfs") {
            return Err(about(Failure::Refused(
                "it only points to the model; fetch that with `git lfs pull`".into(),
            )));
        }
        if mnc_tflite::is_tflite(&bytes) {
            return tflite(arguments, &bytes).map_err(about);
        }
        mnc_onnx::read(bytes, model)
    };
    let graph = graph.map_err(about)?;
    let samples = arguments.calibrate.as_deref().map(samples::read).transpose()?;
    let precision = if arguments.precision.as_deref() == Some("16") { 16 } else { 8 };
    let options = Options { precision, places: arguments.quantres, samples, progress: &progress };
    mnc_network::quantize(title, graph, options).map_err(about)
}

fn tflite(arguments: &Arguments, bytes: &[u8]) -> Result<Imported, Failure> {
    let mut imported = mnc_tflite::import("A TFLite model", bytes)?;
    let Arguments { calibrate, precision, quantres, .. } = arguments;
    if calibrate.is_some() || precision.is_some() || quantres.is_some() {
        let note = "The model is quantised already, so --calibrate, --precision and --quantres change nothing.";
        imported.notes.push(note.into());
    }
    Ok(imported)
}
