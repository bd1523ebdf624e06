use std::collections::BTreeMap;
use std::io::Cursor;

use mnc_descriptors::packed::Width;
use mnc_formats::Loaded;
use mnc_graph::Tensor;
use sha2::{Digest, Sha256};

use super::{assert_refused, bytes_of, flips, golden};
use crate::dqt::{Description, Reader, Writer, write};

fn open(bytes: &[u8]) -> Result<Reader<'_>, String> {
    Reader::open(Box::new(Cursor::new(bytes)))
}

fn export(tensors: &[(&str, &Tensor)], places: u32) -> Vec<u8> {
    let mut bytes = Vec::new();
    let summary = write(tensors, places, &mut bytes).unwrap();
    assert!(summary.contains(&format!(" {} bytes", bytes.len())), "{summary}");
    bytes
}

fn file_of(shape: &[i64], values: &[i64], scale: u16) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = Writer::new(&mut bytes).unwrap();
    let description = Description { name: "w", shape, width: Width::Bits64, scale };
    writer.add(description, |tiles| values.iter().try_for_each(|&it| tiles.push(it))).unwrap();
    writer.finish(String::new(), BTreeMap::new()).unwrap();
    bytes
}

fn rescaled(values: &[i64], scale: u16, places: u32) -> Result<Loaded, String> {
    open(&file_of(&[values.len() as i64], values, scale))?.read("w", places)
}

#[test]
fn the_golden_file_reads_and_is_what_the_writer_makes() {
    let tensors = [
        ("demo.x", Tensor::new(vec![2, 2], vec![150, -275, 42, 8]).unwrap()),
        ("two_tiles", Tensor::new(vec![1030], (0..1030).map(|n| n % 3 * 100).collect()).unwrap()),
        ("Empty", Tensor::new(vec![3, 0], Vec::new()).unwrap()),
        ("scalar", Tensor::scalar(i32::MIN)),
    ];
    let mut named: Vec<_> = tensors.iter().map(|(name, tensor)| (*name, tensor)).collect();
    let bytes = golden("version1.dqt");
    let mut reader = open(&bytes).unwrap();
    for (name, tensor) in &tensors {
        assert_eq!(reader.read(name, 2), Ok(tensor.clone().into()));
        named.rotate_left(1);
        assert_eq!(export(&named, 2), bytes);
    }
    let digest = crate::hexadecimal(&Sha256::digest(bytes_of(&[150_i64, -275, 42, 8])));
    let line = format!("demo.x : [2x2] int64 at 10^-2, 19 bytes, sha256 {digest}\n");
    assert!(reader.inspect().unwrap().contains(&line));
    assert_refused(
        reader.read("x", 2),
        "E026: no tensor is named 'x'; the file holds 'demo.x', 'E",
    );
}

#[test]
fn every_truncation_flipped_byte_and_extension_is_refused() {
    let bytes = golden("version1.dqt");
    let cuts = (0..bytes.len()).map(|length| bytes[..length].to_vec());
    for damaged in cuts.chain(flips(&bytes)).chain([bytes.repeat(2), [&bytes[..], &[0]].concat()]) {
        assert_refused(open(&damaged), "E026");
    }
}

#[test]
fn a_foreign_file_is_called_so() {
    assert_refused(open(b"this is ordinary text"), "not a .dqt file that mnc wrote");
}

#[test]
fn tiles_that_changed_places_fail_the_digest() {
    let mut bytes = file_of(&[2048], &[[1; 1024], [2; 1024]].concat(), 0);
    bytes[12..40].rotate_left(14);
    assert_refused(open(&bytes).unwrap().read("w", 0), "SHA-256 (DQT_E06)");
    assert_refused(open(&bytes).unwrap().inspect(), "SHA-256 (DQT_E06)");
}

#[test]
fn a_shape_that_the_tiles_do_not_fill_is_refused_on_opening() {
    assert_refused(open(&file_of(&[i32::MAX.into()], &[7; 1024], 0)), "tile 1");
    assert_refused(open(&file_of(&[1024], &[7; 2048], 0)), "more tiles");
}

#[test]
fn values_of_every_width_survive() {
    let mut rng = fastrand::Rng::with_seed(1);
    for bits in 1..=64 {
        let unit = 10_i64.pow(rng.u32(..=(64 - bits) / 4));
        let values: Vec<_> =
            (0..rng.usize(..2500)).map(|_| (rng.i64(..) >> (64 - bits)) * unit).collect();
        let digests = open(&file_of(&[values.len() as i64], &values, 0)).unwrap().check_digests();
        assert_eq!(digests.unwrap(), [<[u8; 32]>::from(Sha256::digest(bytes_of(&values)))]);
    }
}

#[test]
fn shifting_down_rounds_halves_to_even_and_counts() {
    let loaded = rescaled(&[125, 375, -625, 2500, -5, 126], 3, 2).unwrap();
    assert_eq!(loaded.tensor.data(), [12, 38, -62, 250, 0, 13]);
    let notes = [
        "dqt 'w': rescaled from 10^-3 to the program 10^-2 (shift -1)",
        "dqt 'w': 5 value(s) rounded half-even in the down-rescale",
    ];
    assert_eq!(loaded.notes, notes);
    assert_eq!(rescaled(&[i64::MIN, i64::MAX], 18, 0).unwrap().tensor.data(), [-9, 9]);
}

#[test]
fn shifting_never_wraps() {
    assert_eq!(rescaled(&[-21, 0], 1, 9).unwrap().tensor.data(), [-2_100_000_000, 0]);
    assert_refused(rescaled(&[0, 22], 1, 9), "E027: tensor 'w': element 1 is 2.2,");
    assert_refused(rescaled(&[i64::MAX], 0, 9), "E027");
    assert_refused(rescaled(&[1 << 32], 0, 0), "E027");
    assert_refused(rescaled(&[0], 19, 0), "E027");
}

#[test]
fn bad_and_repeated_names_are_not_written() {
    let (one, long) = (Tensor::scalar(1), "a".repeat(257));
    for names in [["a", "a"], ["a", ""], ["a", "a/b"], ["a", &long]] {
        let written = write(&names.map(|name| (name, &one)), 0, &mut Vec::new());
        assert_refused(written.map_err(|error| error.to_string()), "E028");
    }
}

#[test]
fn files_are_no_larger_than_maneds_published_ones() {
    let mut rng = fastrand::Rng::with_seed(1);
    let values = (0..65_792).map(|_| rng.i32(-250_700..=250_700)).collect();
    assert!(export(&[("w", &Tensor::new(vec![65_792], values).unwrap())], 5).len() <= 193_446);
}
