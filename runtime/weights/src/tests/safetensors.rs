use std::io::Cursor;

use half::{bf16, f16};
use mnc_formats::Loaded;
use mnc_graph::Scale;
use mnc_packed::Decimal;

use super::{assert_refused, bytes_of, edited, flips, floats, golden, scale, shard};
use crate::safetensors::{read, read_packed};
use crate::shortest;

fn load(bytes: &[u8], name: &str, places: u32) -> Result<Loaded, String> {
    read(&mut Cursor::new(bytes), name, scale(places))
}

#[test]
fn floats_round_from_their_own_shortest_decimal_and_integers_stay() {
    let bytes = shard(&[
        floats("f32", &[2], &[1.005, -2.675]),
        ("f64", "F64", &[2], bytes_of(&[1.005, -0.125_f64])),
        ("f16", "F16", &[2], bytes_of(&[1.005, -0.1].map(|it| f16::from_f32(it).to_bits()))),
        ("bf16", "BF16", &[2], bytes_of(&[0.305, -96.5].map(|it| bf16::from_f32(it).to_bits()))),
        ("i8", "I8", &[2], vec![0x80, 7]),
        ("u16", "U16", &[2], bytes_of(&[65_535_u16, 0])),
        ("bool", "BOOL", &[2], vec![1, 0]),
    ]);
    for (name, wanted) in [
        ("f32", [101, -268]),
        ("f64", [101, -13]),
        ("f16", [101, -10]),
        ("bf16", [31, -9650]),
        ("i8", [-128, 7]),
        ("u16", [65_535, 0]),
        ("bool", [1, 0]),
    ] {
        assert_eq!(load(&bytes, name, 2).unwrap().tensor.data(), wanted, "{name}");
    }
}

#[test]
fn every_half_float_has_a_short_decimal_that_is_nearer_to_it_than_to_its_neighbours() {
    type Half = (fn([u8; 2]) -> Option<Decimal>, fn(u16) -> f64, u64);
    let types: [Half; 2] = [
        (shortest::of_f16, |bits| f16::from_bits(bits).to_f64(), 100_000),
        (shortest::of_bf16, |bits| bf16::from_bits(bits).to_f64(), 10_000),
    ];
    for (shortest, widen, bound) in types {
        for bits in 1..0x7FFF_u16 {
            let Some(decimal) = shortest(bits.to_le_bytes()) else {
                assert!(!widen(bits).is_finite());
                continue;
            };
            let reads_back = |digits: u64, exponent: i32| {
                let value: f64 = format!("{digits}e{exponent}").parse().unwrap();
                let away = |bits| ((widen(bits) - value).abs(), bits % 2);
                let is_last = widen(bits + 1).is_infinite();
                let step = widen(bits) - widen(bits - 1);
                let above = if is_last { (step / 2.0, 0) } else { away(bits + 1) };
                away(bits) < away(bits - 1) && away(bits) < above
            };
            let Decimal { digits, exponent, .. } = decimal;
            assert!(digits < bound && reads_back(digits, exponent), "{bits:#x}");
            let shorter = [digits / 10, digits / 10 + 1].map(|it| reads_back(it, exponent + 1));
            assert!(digits < 10 || shorter == [false; 2], "{bits:#x}");
        }
    }
}

#[test]
fn clamps_and_non_finite_values_are_counted() {
    let bytes = shard(&[floats("w", &[4], &[f32::NAN, 1e30, -3.0, f32::NEG_INFINITY])]);
    let loaded = read(&mut Cursor::new(bytes), "w", Scale { places: 1, lowest: -20, highest: 20 });
    let Loaded { tensor, notes } = loaded.unwrap();
    assert_eq!(tensor.data(), [0, 20, -20, 0]);
    let wanted = [
        "2 value(s) that are NaN or infinite read as 0",
        "2 value(s) clamped to the quant range [-20, 20]",
    ];
    assert_eq!(notes, wanted);
}

#[test]
fn refusals_name_the_tensor_and_the_cause() {
    let bytes = shard(&[
        ("wide", "I64", &[2], bytes_of(&[0, 1_i64 << 31])),
        ("tiny", "F8_E4M3", &[1], vec![0]),
        floats("large", &[], &[3e9]),
    ]);
    assert_refused(load(&bytes, "wide", 0), "'wide': element 1 is 2147483648, which does not fit");
    assert_refused(load(&bytes, "tiny", 0), "'tiny': the type F8_E4M3 is not supported");
    assert_refused(
        load(&bytes, "large", 0),
        "'large': element 0 is 3000000000, which does not fit",
    );
    assert_refused(load(&bytes, "ny", 0), "the file holds 'tiny', 'large', 'wide'");
    assert_refused(read_packed(&mut Cursor::new(&bytes), "large"), "has not packed it");
    assert_refused(load(b"version https://git-lfs", "w", 0), "not a safetensors file");
}

#[test]
fn enormous_claims_are_refused() {
    assert_refused(load(b"\xff\xff\xff\x7f\0\0\0\0{}", "w", 0), "passes the limit");
    assert_refused(load(b"\xff\xff\xff\x04\0\0\0\0{}", "w", 0), "cut short");
    assert_refused(load(&shard(&[floats("w", &[1 << 40], &[1.0])]), "w", 0), "damaged");
    assert_refused(load(&shard(&[floats("w", &[1 << 40, 0], &[])]), "w", 0), "passes the limit");
}

#[test]
fn damage_to_a_packed_file_never_panics() {
    let bytes = golden("version1.packed.safetensors");
    for length in 0..bytes.len() {
        assert!(load(&bytes[..length], "w", 2).is_err());
    }
    let is_refused = |bytes: &Vec<u8>| {
        load(bytes, "w", 2).is_err() | read_packed(&mut Cursor::new(bytes), "w").is_err()
    };
    assert!(flips(&bytes).filter(is_refused).count() > bytes.len());
    assert_refused(load(&edited(&bytes, r#"version":"1"#, r#"version":"2"#), "w", 2), "newer mnc");
    assert_refused(load(&edited(&bytes, "bits=16", "bits=32"), "w", 2), "does not suit");
    let bad_exponent = [&bytes[..bytes.len() - 1], &[19]].concat();
    assert_refused(load(&bad_exponent, "w", 2), "exponents, in 'w.pack_scale', are damaged");
    let list = |bytes: &[u8]| crate::inspect(&mut Cursor::new(bytes));
    assert_refused(list(&bad_exponent), "exponents, in 'w.pack_scale', are damaged");
    assert_refused(list(&edited(&bytes, "w.pack", "v.pack")), "no tensor is named 'w.pack_scale'");
}
