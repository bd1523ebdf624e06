//! Decimal numbers, against exact arithmetic on big integers.

use std::io::Cursor;

use mnc_formats::csv;
use mnc_formats::decimal::{self, Encoder, Real};
use num_bigint::BigInt;

use crate::unbounded;

pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = "0 -1.005 +.5 5. \u{2212}4e-3 21474836.475 -2147483648.4999999999999999999 \
        1e9223372036854775807 0.00000000000000000000000000025E+27 1.234.567 1,234.5";
    seeds.split(' ').map(Vec::from).collect()
}

pub fn run(bytes: &[u8]) -> bool {
    let (real, exact) = (Real::parse(bytes), str::from_utf8(bytes).ok().and_then(Exact::parse));
    assert_eq!(real.is_some(), exact.is_some());
    let (Some(real), Some(exact)) = (real, exact) else { return false };
    for places in [0, 2, 9] {
        let (mut encoder, (rounded, is_inexact)) =
            (Encoder::new(unbounded(places)), exact.at(places));
        let stored = encoder.encode(real).ok();
        assert_eq!(stored, i32::try_from(rounded).ok());
        let Some(stored) = stored else { continue };
        assert_eq!(encoder.notes().count(), usize::from(is_inexact));
        let mut text = Vec::new();
        decimal::write(stored, places, &mut text).unwrap();
        let printed = Exact::parse(str::from_utf8(&text).unwrap()).unwrap();
        assert_eq!(printed.at(places), (stored.into(), false));
    }
    // CSV has a scanner of its own for the rows after the first, and takes the comma as a mark.
    let text = String::from_utf8_lossy(bytes);
    let is_point_bare =
        text.split_once('.').is_some_and(|(_, rest)| !rest.starts_with(char::is_numeric));
    let mark = if is_point_bare || text.len().is_multiple_of(2) { "." } else { "," };
    let table = format!("sep=;\n0.5\n{text}\n").replace('.', mark);
    let cell = csv::read(&mut Cursor::new(table), "", unbounded(2)).map(|it| it.tensor.data()[1]);
    assert_eq!(cell.ok(), exact.at(2).0.try_into().ok());
    let float = text.parse().unwrap_or(f64::NAN);
    if let Some((digits, exponent)) = Real::from_f64(float).map(Real::reduced) {
        assert_eq!(format!("{digits}e{exponent}").parse(), Ok(float));
    }
    true
}

/// `digits` × 10^`exponent`.
struct Exact {
    digits: BigInt,
    exponent: BigInt,
}

impl Exact {
    fn parse(text: &str) -> Option<Exact> {
        let text = text.replace('\u{2212}', "-");
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((&text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        if fraction.contains(['+', '-']) {
            return None;
        }
        let digits = integer(&format!("{whole}{fraction}"))?;
        Some(Exact { digits, exponent: integer(exponent)? - fraction.len() })
    }

    /// The nearest integer at these places, with halves away from zero, and whether it differs.
    fn at(&self, places: u32) -> (BigInt, bool) {
        // Past these bounds, a number is far beyond int32 or far below a half.
        let lowest = -BigInt::from(self.digits.bits() + 1);
        let power = i32::try_from((&self.exponent + places).clamp(lowest, 20.into())).unwrap();
        let [factor, unit] = [power, -power].map(|it| BigInt::from(10).pow(it.max(0) as u32));
        let scaled = &self.digits * factor;
        let rest = &scaled % &unit;
        ((scaled + &rest) / unit, rest != BigInt::ZERO)
    }
}

fn integer(text: &str) -> Option<BigInt> {
    let digits = text.strip_prefix(['+', '-']).unwrap_or(text);
    digits.bytes().all(|byte| byte.is_ascii_digit()).then(|| text.parse().ok())?
}
