use std::hash::{BuildHasher, RandomState};

use super::written;
use crate::Decimal;
use crate::cells::Cells;
use crate::spelling::Spelling;

/// The reference counts in units of 10^-PLACES.
const PLACES: u32 = 12;

fn parsed(text: &str) -> Decimal {
    Spelling::of(text.as_bytes()).unwrap().number().unwrap().value
}

/// A number in one of its spellings, and its count of units.
fn draw(random: &mut fastrand::Rng, most_digits: u32) -> (Decimal, i128) {
    let bound = 10_i128.pow(random.u32(..=most_digits));
    let (digits, zeros, padding) = (random.i128(-bound..=bound), random.u32(..16), random.u32(..4));
    let exponent = zeros as i32 - (PLACES + padding) as i32;
    (parsed(&format!("{}e{exponent}", digits * 10_i128.pow(padding))), digits * 10_i128.pow(zeros))
}

#[test]
fn arithmetic_agrees_with_fixed_point() {
    let (mut random, hasher) = (fastrand::Rng::with_seed(1), RandomState::new());
    for _ in 0..20_000 {
        let [(a, a_units), (b, b_units)] = [(); 2].map(|()| draw(&mut random, 20));
        assert_eq!(a.cmp(&b), a_units.cmp(&b_units));
        assert_eq!(a.plus(b).unwrap().scaled(PLACES), Some(a_units + b_units));
        let (count, places) = (random.u32(1..1000), random.u32(..=9));
        let mean = a_units / i128::from(count) / 10_i128.pow(PLACES - places);
        assert_eq!(a.divided(count, places).scaled(places), Some(mean));
        let text = written(|mut out| a.write(places, &mut out));
        assert_eq!((parsed(&text), hasher.hash_one(parsed(&text))), (a, hasher.hash_one(a)));
        assert_eq!(Ok(a.to_f64()), text.parse());
    }
}

#[test]
fn cells_give_back_what_they_took_in_either_form() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5000 {
        let values = [(); 4].map(|()| draw(&mut random, 3).0);
        let cells = Cells::of(values.len(), values.into_iter()).unwrap();
        assert_eq!([0, 1, 2, 3].map(|row| cells.get(row)), values);
    }
    let prices = Cells::of(3, ["3", "1.25", "0.500000000000"].into_iter().map(parsed));
    assert!(matches!(prices, Ok(Cells::Narrow { places: 2, .. })));
}

#[test]
fn a_sum_loses_only_digits_that_no_program_sees() {
    let sum = |a: &str, b: &str| parsed(a).plus(parsed(b));
    assert_eq!(sum("0.5", "1e-300"), Some(parsed("0.5")));
    assert_eq!(sum("1e300", "2e300"), Some(parsed("3e300")));
    assert_eq!(sum("1e300", "1"), None);
    let nines = "9".repeat(38);
    assert_eq!(sum(&nines, "1"), Some(parsed("1e38")));
    assert_eq!(sum(&nines, &nines), None);
}
