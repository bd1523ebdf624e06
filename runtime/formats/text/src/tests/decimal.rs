use num_bigint::BigInt;

use super::*;
use crate::decimal::{self, Encoder, Real};

fn encode(text: &str, scale: Scale) -> Option<i32> {
    Encoder::new(scale).encode(Real::parse(text.as_bytes()).unwrap()).ok()
}

#[test]
fn halves_round_away_from_zero_by_their_digits() {
    for (text, stored) in [
        ("1.005", 101),
        ("-1.005", -101),
        ("2.675", 268),
        ("0.00499999999999999999999999999", 0),
        ("5e-3", 1),
        ("+.5", 50),
        ("5.", 500),
        ("007", 700),
        ("\u{2212}4", -400),
        ("-21474836.48", i32::MIN),
    ] {
        assert_eq!(encode(text, unbounded(2)), Some(stored), "{text}");
    }
    assert_eq!(encode("21474836.475", unbounded(2)), None);
}

#[test]
fn any_length_and_any_exponent_is_read() {
    let (zeros, scale) = ("0".repeat(100_000), Scale { places: 1, lowest: -50, highest: 70 });
    for (text, stored) in [
        (format!("1{zeros}e-100000"), 10),
        (format!("0.{zeros}25e100001"), 25),
        (format!("1e9{zeros}"), 70),
        (format!("-1e9{zeros}"), -50),
        (format!("1e-9{zeros}"), 0),
        (format!("0e9{zeros}"), 0),
    ] {
        assert_eq!(encode(&text, scale), Some(stored));
    }
}

#[test]
fn other_text_is_not_a_number() {
    for text in ["", "-", ".", "e5", "1e", "1e+", "--1", "0x10", "1.2.3", "1.234.567", "1,5", "inf"]
    {
        assert!(Real::parse(text.as_bytes()).is_none(), "{text}");
    }
}

#[test]
fn roundings_and_clamps_are_counted_and_the_lower_bound_wins() {
    let mut encoder = Encoder::new(Scale { places: 0, lowest: -5, highest: 5 });
    let stored =
        ["5.4", "5.5", "-9"].map(|text| encoder.encode(Real::parse(text.as_bytes()).unwrap()));
    assert_eq!(stored, [Ok(5), Ok(5), Ok(-5)]);
    let notes = [
        "2 value(s) rounded to 0 decimal place(s)",
        "2 value(s) clamped to the quant range [-5, 5]",
    ];
    assert_eq!(Vec::from_iter(encoder.notes()), notes);
    assert_eq!(encode("0", Scale { places: 0, lowest: 3, highest: -3 }), Some(3));
}

#[test]
fn encoding_agrees_with_big_integers() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        // These digits make ties and near ties common.
        let length = random.usize(1..30);
        let digits: String = (0..length)
            .map(|_| random.choice(['0', '0', '1', '4', '5', '9', '9']).unwrap())
            .collect();
        let (whole, fraction) = digits.split_at(random.usize(..=length));
        let (exponent, places) = (random.i32(-25..10), random.u32(..10));
        let (sign, factor) = if random.bool() { ("-", -1) } else { ("", 1) };
        let text = format!("{sign}{whole}.{fraction}e{exponent}");

        let power = exponent + places as i32 - fraction.len() as i32;
        let ten_to = |power: i32| BigInt::from(10).pow(power.max(0) as u32);
        let numerator = digits.parse::<BigInt>().unwrap() * ten_to(power);
        let real = Real::parse(text.as_bytes()).unwrap().times_ten_to(places.into());
        let is_inexact = &numerator % ten_to(-power) != BigInt::ZERO;
        let exact: BigInt = (2 * numerator + ten_to(-power)) / (2 * ten_to(-power)) * factor;
        let stored = exact.try_into().ok();
        assert_eq!(encode(&text, unbounded(places)), stored, "{text} at {places}");
        assert!(stored.is_none() || real.round().1 == is_inexact, "{text} at {places}");
    }
}

#[test]
fn decoding_prints_every_place() {
    let printed = |values: &[i32], places| {
        let mut text = Vec::new();
        decimal::write_all(values, places, b" ", &mut text).unwrap();
        String::from_utf8(text).unwrap()
    };
    assert_eq!(printed(&[0, 7, i32::MIN], 0), "0 7 -2147483648");
    assert_eq!(printed(&[0, -5, 100], 2), "0.00 -0.05 1.00");
    assert_eq!(printed(&[-1, i32::MIN], 9), "-0.000000001 -2.147483648");
}

#[test]
fn a_binary_float_is_its_shortest_decimal() {
    assert_eq!(Real::from_f32(12.7).map(Real::reduced), Some((127, -1)));
    assert_eq!(Real::from_f64(-1.005).map(Real::reduced), Some((-1005, -3)));
    assert_eq!(Real::from_f64(1e300).map(Real::reduced), Some((1, 300)));
    assert_eq!(Real::from_f32(-0.0).map(Real::reduced), Some((0, 0)));
    assert!(Real::from_f32(f32::NAN).is_none() && Real::from_f64(f64::INFINITY).is_none());
    assert_eq!(Encoder::new(unbounded(2)).encode(Real::from_f64(1.005).unwrap()), Ok(101));
    assert_eq!(Real::new(i128::MIN, -38).rounded(), -2);
}
