//! Fuzz targets: each feeds bytes to one parser, uses what it accepts, and panics if a property
//! fails. Holds no fuzzing engine and no corpus; `tests/fuzz/run` supplies both.

mod decimal;
mod dqt;
mod editing;
mod files;
mod floats;
mod frames;
mod mnm;
mod mnv;
mod models;
mod repository;
mod source;
mod table;
mod wire;

use std::hash::Hasher;

pub struct Target {
    pub name: &'static str,
    /// Sound inputs for the fuzzer to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    /// Tells whether the input got through the parser, so that its content was used.
    pub run: fn(&[u8]) -> bool,
}

pub static TARGETS: [Target; 23] = [
    Target { name: "source", seeds: source::seeds, run: source::run },
    Target { name: "format", seeds: source::seeds, run: editing::run_format },
    Target { name: "lsp", seeds: editing::session_seeds, run: editing::run_session },
    Target { name: "ir", seeds: wire::module_seeds, run: wire::run_module },
    Target { name: "envelope", seeds: wire::envelope_seeds, run: wire::run_envelope },
    Target { name: "dqt", seeds: dqt::seeds, run: dqt::run },
    Target { name: "mnm", seeds: mnm::seeds, run: mnm::run },
    Target { name: "mnv", seeds: mnv::seeds, run: mnv::run },
    Target { name: "gguf", seeds: floats::gguf_seeds, run: floats::run_gguf },
    Target { name: "npy", seeds: floats::npy_seeds, run: floats::run_npy },
    Target { name: "decimal", seeds: decimal::seeds, run: decimal::run },
    Target { name: "csv", seeds: table::seeds, run: table::run },
    Target { name: "safetensors", seeds: floats::safetensors_seeds, run: floats::run_safetensors },
    Target { name: "sheet", seeds: frames::sheet_seeds, run: frames::run_sheet },
    Target { name: "jsonl", seeds: frames::document_seeds, run: frames::run_documents },
    Target { name: "json", seeds: frames::request_seeds, run: frames::run_request },
    Target { name: "bundle", seeds: files::bundle_seeds, run: files::run_bundle },
    Target { name: "spm", seeds: files::piece_seeds, run: files::run_pieces },
    Target { name: "jpeg", seeds: files::jpeg_seeds, run: files::run_jpeg },
    Target { name: "parquet", seeds: files::parquet_seeds, run: files::run_parquet },
    Target { name: "tflite", seeds: models::tflite_seeds, run: models::run_tflite },
    Target { name: "onnx", seeds: models::onnx_seeds, run: models::run_onnx },
    Target { name: "encoder", seeds: models::encoder_seeds, run: models::run_encoder },
];

fn unbounded(places: u32) -> mnc_graph::Scale {
    mnc_graph::Scale { places, lowest: i64::MIN, highest: i64::MAX }
}

/// The checksum of `.mnm` and `.mnv`.
fn fnv1a(bytes: &[u8]) -> [u8; 8] {
    let mut hash = fnv::FnvHasher::default();
    hash.write(bytes);
    hash.finish().to_le_bytes()
}

#[test]
fn most_seeds_of_each_target_get_through_its_parser() {
    for Target { name, seeds, run } in &TARGETS {
        let seeds = seeds();
        // Some of the cases are programs that must be refused.
        let accepted = seeds.iter().filter(|seed| run(seed)).count();
        assert!(4 * accepted > 3 * seeds.len(), "{name} accepts {accepted} of {}", seeds.len());
        assert!(!run(b"\xff\0 rubbish"), "{name} accepts rubbish");
    }
}
