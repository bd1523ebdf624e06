mod images;
mod memory;
mod read;
mod verbs;
mod write;

use std::io;

use mnc_graph::Scale;

use crate::{Builder, Frame, Loaded};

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

#[track_caller]
fn assert_refused<T>(result: Result<T, String>, words: &str) {
    let message = result.err().expect("a refusal");
    assert!(message.contains(words), "{message}");
}
