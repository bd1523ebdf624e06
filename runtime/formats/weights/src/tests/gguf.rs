use std::io::Cursor;

use super::{Folder, assert_refused, flips, golden};
use crate::actions::{Container, ingest};
use crate::gguf::blocks::TYPES;
use crate::inspect;

fn list(bytes: &[u8]) -> Result<Option<String>, String> {
    inspect(&mut Cursor::new(bytes))
}

/// `tests/oracles` has the `gguf` package write both files: random blocks, and their F32 values.
#[test]
fn every_block_type_expands_as_the_gguf_package_does() {
    let (blocks, expanded) = (golden("blocks.gguf"), golden("expanded.gguf"));
    let listing = list(&blocks).unwrap().unwrap();
    for kind in TYPES.iter().map(|(_, blocks)| blocks.name) {
        assert!(listing.contains(&format!("] {kind},")), "{listing}");
    }
    let folder = Folder::with(&[("in/a.gguf", &blocks), ("in/b.gguf", &expanded)]);
    ingest(&folder.path("in"), &folder.path("out"), 0, Container::Safetensors).unwrap();
    assert_eq!(folder.bytes("out/a.safetensors"), folder.bytes("out/b.safetensors"));
}

#[test]
fn another_type_is_refused_by_name() {
    let mut bytes = golden("blocks.gguf");
    let name = bytes.windows(4).position(|window| window == b"Q4_K").unwrap();
    // The rank and two lengths stand between a tensor's name and its type.
    bytes[name + 4 + 4 + 16] = 16;
    assert_refused(
        list(&bytes),
        "'Q4_K': the gguf type IQ2_XXS is not supported; convert the file",
    );
}

#[test]
fn a_scale_that_is_not_finite_is_refused() {
    let mut bytes = golden("blocks.gguf");
    let tensors = crate::gguf::tensors(&mut Cursor::new(&bytes)).unwrap();
    let tensor = tensors.iter().find(|tensor| tensor.name == "Q5_K").unwrap();
    let second_block = tensor.offset as usize + tensor.element.unit_bytes();
    bytes[second_block..][..2].copy_from_slice(&half::f16::INFINITY.to_le_bytes());
    let folder = Folder::with(&[("in", &bytes)]);
    let ingested = ingest(&folder.path("in"), &folder.path("out"), 0, Container::Dqt);
    assert_refused(ingested, "'Q5_K': element 256 is NaN or infinite");
}

#[test]
fn damage_never_panics() {
    let bytes = golden("blocks.gguf");
    // The last tensor is padded to 32 bytes.
    assert!((4..bytes.len() - 32).all(|length| list(&bytes[..length]).is_err()));
    let (header, data) = bytes.split_at(600);
    let is_refused = |header: &Vec<u8>| list(&[header, data].concat()).is_err();
    assert!(flips(header).filter(is_refused).count() > header.len());
}

#[test]
fn deep_arrays_are_refused() {
    let (one, array) = (1_u64.to_le_bytes(), 9_u32.to_le_bytes());
    let start = [&b"GGUF\x03\0\0\0"[..], &[0; 8], &one, &one, b"k", &array].concat();
    assert_refused(list(&[start, [&array[..], &one].concat().repeat(100)].concat()), "nest");
}
