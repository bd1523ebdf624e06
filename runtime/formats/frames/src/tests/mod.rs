mod decimal;
mod images;
mod memory;
mod project;
mod read;
mod verbs;
mod write;

use std::io;

use mnc_graph::{Projection, Scale};

use crate::{Builder, Frame, Loaded, Refusal};

/// Two decimals, and a range of -10000..=10000.
const SCALE: Scale = Scale { places: 2, lowest: -1_000_000, highest: 1_000_000 };

fn read_jsonl(source: &mut dyn io::Read, scale: Scale) -> Result<Loaded, String> {
    let mut builder = Builder::new(scale);
    builder.read(source)?;
    builder.finish()
}

fn frame(text: &str) -> Frame {
    read_jsonl(&mut text.as_bytes(), SCALE).unwrap().frame
}

fn written<T>(write: impl FnOnce(&mut dyn io::Write) -> io::Result<T>) -> String {
    let mut bytes = Vec::new();
    write(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap()
}

/// The frame as CSV on one line.
fn shown(frame: &Frame) -> String {
    written(|out| frame.write_csv(out)).trim_end().replace('\n', " | ")
}

fn kinds(frame: &Frame) -> Vec<&'static str> {
    frame.columns().iter().map(|column| column.kind().name()).collect()
}

/// What a flow reads, in a program that also reads the mask.
fn stored(frame: &Frame, projection: Projection) -> Vec<i32> {
    frame.project(&projection, &[frame]).unwrap().tensor.data().to_vec()
}

fn stored_column(frame: &Frame, name: &str) -> Vec<i32> {
    stored(frame, Projection::Columns(vec![name.into()]))
}

#[track_caller]
fn assert_refused<T>(result: Result<T, impl Into<Refusal>>, words: &str) {
    let message = result.err().expect("a refusal").into().in_full;
    assert!(message.contains(words), "{message}");
}
