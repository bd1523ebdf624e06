//! Frames from CSV and JSON documents, and tensors from a JSON request.

use std::io::Cursor;

use mnc_formats::json::{self, Request};
use mnc_frames::{Builder, Dictionary, Frame, Loaded, read_csv};
use mnc_graph::{Projection, Verb};
use serde_json::value::RawValue;

use crate::{table, unbounded};

pub fn sheet_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "Sales by day\n\nday,shop,sum,open\n2024-02-29,\"a, b\",1.5,true\n2024-03-01,c,NA,false\nTotal,,1.5,\n",
        "at;on;share\n2024-01-02T03:04:05.5+01:00;31.12.2023;5%\n2024-01-02 03:04Z;01.02.2024;-\n",
        "\tday\tnote\n0\t12/31/2023\t=1\n1\t1/2/2024\t\"x\ny\"\n",
    ];
    [table::seeds(), seeds.map(Vec::from).into()].concat()
}

pub fn run_sheet(bytes: &[u8]) -> bool {
    let loaded = read_csv(&mut Cursor::new(bytes), unbounded(2));
    loaded.map(|loaded| use_frame(&loaded.frame)).is_ok()
}

pub fn document_seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "{\"a\": 1.5, \"b\": {\"c\": [true, null]}}\n{\"a\": NaN, \"d\": \"\\u00e9\\ud83d\\ude00\\n\"}\n",
        r#"[{"day": "2024-02-29", "n": -1e-3}, {"day": "2024-03-01T10:00:00Z", "n": 12345678901234567890}]"#,
    ];
    seeds.map(Vec::from).into()
}

pub fn run_documents(bytes: &[u8]) -> bool {
    read_documents(bytes).map(|loaded| use_frame(&loaded.frame)).is_ok()
}

fn read_documents(mut bytes: &[u8]) -> Result<Loaded, String> {
    let mut builder = Builder::new(unbounded(2));
    builder.read(&mut bytes)?;
    builder.finish()
}

/// Casts its first columns, since that parses their strings, and writes it in each form.
pub fn use_frame(frame: &Frame) {
    for column in frame.columns().iter().take(3) {
        for target in ["date", "float", "int", "bool", "string"] {
            let cast =
                Verb::Cast { column: column.name().into(), target: target.into(), format: None };
            if let Ok(cast) = frame
                .apply(&cast, None)
                .and_then(|it| it.selected(&Projection::Columns(vec![column.name().into()])))
            {
                write(&cast);
            }
        }
    }
    write(frame);
}

fn write(frame: &Frame) {
    _ = frame.project(&Projection::Values, &[frame]);
    frame.write_csv(&mut Vec::new()).unwrap();
    let (mut schema, mut records) = (Vec::new(), Vec::new());
    frame.write_schema(&[&Projection::Values], Dictionary::InUse, &mut schema).unwrap();
    frame.write_records(&mut records).unwrap();
    for text in [schema, records] {
        serde_json::from_slice::<&RawValue>(&text).unwrap();
    }
}

pub fn request_seeds() -> Vec<Vec<u8>> {
    [r#"{"x": [[1.5, -2e1], [0.004, 3]], "y": 7, "z": [[], []], "lines": ["a"]}"#.into()].into()
}

pub fn run_request(mut bytes: &[u8]) -> bool {
    let Ok(text) = json::read_text(&mut bytes) else { return false };
    let Ok(request) = Request::parse(&text) else { return false };
    for (_, value) in request.members() {
        _ = value.strings();
        let Ok(loaded) = value.read(unbounded(2)) else { continue };
        let mut written = br#"{"x":"#.to_vec();
        json::write_tensor(&loaded.tensor, 2, &mut written).unwrap();
        let written = String::from_utf8(written).unwrap() + "}";
        let (_, again) = Request::parse(&written).unwrap().members().next().unwrap();
        assert_eq!(again.read(unbounded(2)).unwrap().tensor, loaded.tensor);
    }
    true
}
