use std::io::Cursor;

use half::{bf16, f16};
use mnc_formats::Loaded;
use mnc_graph::Scale;

use super::{assert_refused, bytes_of, edited, flips, floats, golden, scale, shard};
use crate::safetensors::{read, read_packed};

fn load(bytes: &[u8], name: &str, places: u32) -> Result<Loaded, String> {
    read(&mut Cursor::new(bytes), name, scale(places))
}

#[test]
fn floats_round_from_their_shortest_decimal_and_integers_stay() {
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
        ("f16", [100, -10]),
        ("bf16", [30, -9650]),
        ("i8", [-128, 7]),
        ("u16", [65_535, 0]),
        ("bool", [1, 0]),
    ] {
        assert_eq!(load(&bytes, name, 2).unwrap().tensor.data(), wanted, "{name}");
    }
}

#[test]
fn every_half_float_reads_as_the_f32_that_it_equals() {
    let widenings: [fn(u16) -> f32; 2] =
        [|bits| f16::from_bits(bits).to_f32(), |bits| bf16::from_bits(bits).to_f32()];
    for (dtype, widen) in ["F16", "BF16"].into_iter().zip(widenings) {
        let bits = Vec::from_iter((0..=u16::MAX).filter(|&bits| widen(bits).is_finite()));
        let (shape, wide) = ([bits.len()], Vec::from_iter(bits.iter().copied().map(widen)));
        let bytes =
            shard(&[("narrow", dtype, &shape, bytes_of(&bits)), floats("f32", &shape, &wide)]);
        for places in [0, 4, 9] {
            let scale = Scale { places, lowest: i32::MIN.into(), highest: i32::MAX.into() };
            let values = |name| read(&mut Cursor::new(&bytes), name, scale).unwrap();
            assert!(values("narrow") == values("f32"), "{dtype} at {places} places");
        }
    }
}

#[test]
fn floats_of_one_byte_have_their_formats_values() {
    // One, a fraction, a large number and a tiny one.
    for (dtype, bytes, wanted) in [
        ("F8_E4M3", [0x38, 0xC5, 0x7E, 0x01], [10_000, -32_500, 4_480_000, 20]),
        ("F8_E5M2", [0x3C, 0xC3, 0x7B, 0x04], [10_000, -35_000, 573_440_000, 1]),
        ("F8_E4M3FNUZ", [0x40, 0xCD, 0x7F, 0x01], [10_000, -32_500, 2_400_000, 10]),
        ("F8_E5M2FNUZ", [0x40, 0xC7, 0x7F, 0x08], [10_000, -35_000, 573_440_000, 1]),
        ("F8_E8M0", [127, 126, 140, 0], [10_000, 5000, 81_920_000, 0]),
    ] {
        let file = shard(&[("w", dtype, &[4], bytes.into())]);
        assert_eq!(load(&file, "w", 4).unwrap().tensor.data(), wanted, "{dtype}");
    }
}

#[test]
fn clamps_are_counted() {
    let bytes = shard(&[floats("w", &[3], &[0.5, 1e30, -3.0])]);
    let loaded = read(&mut Cursor::new(bytes), "w", Scale { places: 1, lowest: -20, highest: 20 });
    let Loaded { tensor, notes } = loaded.unwrap();
    assert_eq!(tensor.data(), [5, 20, -20]);
    assert_eq!(notes, ["2 value(s) clamped to the quant range [-20, 20]"]);
}

#[test]
fn a_nan_or_an_infinity_of_any_type_is_refused_with_its_place() {
    for (dtype, bytes) in [
        ("F64", bytes_of(&[f64::NAN, f64::INFINITY, f64::NEG_INFINITY])),
        ("F32", bytes_of(&[f32::NAN, f32::INFINITY, f32::NEG_INFINITY])),
        ("F16", bytes_of(&[0x7E00_u16, 0x7C00, 0xFC00])),
        ("BF16", bytes_of(&[0x7F81_u16, 0x7F80, 0xFF80])),
        ("F8_E4M3", vec![0x7F, 0xFF, 0x7F]),
        ("F8_E5M2", vec![0x7D, 0x7C, 0xFC]),
        ("F8_E4M3FNUZ", vec![0x80; 3]),
        ("F8_E5M2FNUZ", vec![0x80; 3]),
        ("F8_E8M0", vec![0xFF; 3]),
    ] {
        for bad in bytes.chunks(bytes.len() / 3) {
            let file = shard(&[("w", dtype, &[2], [&vec![0; bad.len()], bad].concat())]);
            assert_refused(load(&file, "w", 0), "'w': element 1 is NaN or infinite");
        }
    }
}

#[test]
fn refusals_name_the_tensor_and_the_cause() {
    let bytes = shard(&[
        ("wide", "I64", &[2], bytes_of(&[0, 1_i64 << 31])),
        ("tiny", "F4", &[2], vec![0]),
        floats("large", &[], &[3e9]),
    ]);
    assert_refused(load(&bytes, "wide", 0), "'wide': element 1 is 2147483648, which does not fit");
    assert_refused(load(&bytes, "tiny", 0), "'tiny': the type F4 is not supported");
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
