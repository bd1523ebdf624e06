//! The files that hold binary floats: `.npy`, gguf and safetensors.

use std::fs::{self, File};
use std::io::Cursor;

use mnc_weights::actions::{Container, ingest};
use mnc_weights::{dqt, inspect, npy, safetensors};

use crate::{repository, unbounded};

pub fn npy_seeds() -> Vec<Vec<u8>> {
    let array = |dtype: &str, rest: &str| {
        let header = format!("{{'descr': '{dtype}', 'fortran_order': {rest}, }}\n");
        let mut element = vec![0; dtype[2..].parse().unwrap()];
        element[0] = 1;
        let start = [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes()];
        [start.concat(), element.repeat(6)].concat()
    };
    let dtypes = "|b1 |i1 <i2 >i2 <i4 <i8 |u1 <u2 <u4 <u8 <f2 <f4 >f4 <f8".split(' ');
    let layouts = ["False, 'shape': (6,)", "True, 'shape': (2, 1, 3)"];
    dtypes.flat_map(|dtype| layouts.map(|layout| array(dtype, layout))).collect()
}

pub fn run_npy(bytes: &[u8]) -> bool {
    let is_listed = inspect(&mut Cursor::new(bytes)).is_ok_and(|listing| listing.is_some());
    let read = |bytes: &[u8], places| npy::read(&mut Cursor::new(bytes), unbounded(places));
    let tensors = Vec::from_iter([0, 9].into_iter().filter_map(|places| read(bytes, places).ok()));
    for loaded in &tensors {
        let mut written = Vec::new();
        npy::write(&loaded.tensor, &mut written).unwrap();
        assert_eq!(read(&written, 0).unwrap().tensor, loaded.tensor);
        assert!(is_listed);
    }
    if is_listed {
        ingest_both_ways(bytes);
    }
    !tensors.is_empty()
}

pub fn gguf_seeds() -> Vec<Vec<u8>> {
    // One tensor of 32 zeros, behind an alignment and an array of strings.
    let small = |kind: u32| {
        let (one, text) = (1_u64.to_le_bytes(), |text: &str| {
            [&(text.len() as u64).to_le_bytes(), text.as_bytes()].concat()
        });
        let counts = [&b"GGUF\x03\0\0\0"[..], &one, &2_u64.to_le_bytes()].concat();
        let alignment = [text("general.alignment"), vec![4, 0, 0, 0, 8, 0, 0, 0]].concat();
        let strings = [&text("k")[..], &[9, 0, 0, 0, 8, 0, 0, 0], &one, &text("v")].concat();
        let tensor = [&text("t")[..], &one[..4], &32_u64.to_le_bytes(), &kind.to_le_bytes()];
        [counts, alignment, strings, tensor.concat(), vec![0; 16 + 32 * 8]].concat()
    };
    let built = [0, 1, 2, 8, 24, 27, 28, 30].map(small);
    [repository::files("runtime/formats/weights/golden/*.gguf"), built.into()].concat()
}

pub fn run_gguf(bytes: &[u8]) -> bool {
    let listing = inspect(&mut Cursor::new(bytes));
    matches!(listing, Ok(Some(listing)) if listing.starts_with("gguf")) && ingest_both_ways(bytes)
}

pub fn safetensors_seeds() -> Vec<Vec<u8>> {
    let small = |(dtype, bytes): (&str, usize)| {
        let header =
            format!(r#"{{"t":{{"dtype":"{dtype}","shape":[2,2],"data_offsets":[0,{bytes}]}}}}"#);
        [&header.len().to_le_bytes(), header.as_bytes(), &vec![0; bytes]].concat()
    };
    let built = [("F32", 16), ("BF16", 8), ("F8_E4M3", 4), ("I64", 32), ("BOOL", 4)].map(small);
    [repository::files("runtime/formats/weights/golden/*.safetensors"), built.into()].concat()
}

pub fn run_safetensors(bytes: &[u8]) -> bool {
    let Ok(Some(listing)) = inspect(&mut Cursor::new(bytes)) else { return false };
    for (name, _) in listing.lines().filter_map(|line| line.split_once(" : ")) {
        _ = safetensors::read(&mut Cursor::new(bytes), name.trim(), unbounded(4));
        _ = safetensors::read_packed(&mut Cursor::new(bytes), name.trim());
    }
    ingest_both_ways(bytes);
    true
}

/// Decodes every element, and compares the two files that can be made of them.
fn ingest_both_ways(bytes: &[u8]) -> bool {
    let folder = tempfile::tempdir().unwrap();
    let [source, tiled, plain] = ["in", "tiled", "plain"].map(|name| folder.path().join(name));
    fs::write(&source, bytes).unwrap();
    if ingest(&source, &plain, 0, Container::Safetensors).is_err() {
        return false;
    }
    let mut plain = File::open(plain).unwrap();
    inspect(&mut plain).unwrap().unwrap();
    // A `.dqt` takes fewer names, and no integer beyond int64.
    if ingest(&source, &tiled, 0, Container::Dqt).is_ok() {
        let mut tiled = dqt::Reader::open(Box::new(File::open(tiled).unwrap())).unwrap();
        let listing = tiled.inspect().unwrap();
        for (name, _) in listing.lines().filter_map(|line| line.split_once(" : ")) {
            let both = (tiled.read(name, 0), safetensors::read(&mut plain, name, unbounded(0)));
            let (Ok(to_even), Ok(away)) = both else { continue };
            assert_eq!(to_even.tensor.shape(), away.tensor.shape());
            // The two differ only in how they round halves.
            let mut pairs = to_even.tensor.data().iter().zip(away.tensor.data());
            assert!(pairs.all(|(&a, &b)| a == b || (a % 2 == 0 && a.abs_diff(b) == 1)));
        }
    }
    true
}
