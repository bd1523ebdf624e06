use mnc_descriptors::packed::{BLOCK, Layout, Packed, Width};
use num_bigint::BigInt;

use super::shifted;
use crate::{Decimal, Losses, pack_block, pack_rows};

fn at(value: Decimal, places: i32) -> BigInt {
    let sign = if value.is_negative { -1 } else { 1 };
    shifted(BigInt::from(value.digits) * sign, value.exponent + places)
}

/// Finer than every value and exponent of these tests.
const EXACT: i32 = 80;

#[test]
fn blocks_follow_the_definition() {
    let mut rng = fastrand::Rng::with_seed(1);
    for round in 0..600 {
        let width = Width::ALL[round % 4];
        let limit = BigInt::from(width.limit());
        let around = rng.i32(-45..25);
        let values: Vec<_> = (0..rng.usize(1..8))
            .map(|_| {
                let digits = match rng.u8(..3) {
                    0 => width.limit() * 10 + rng.u64(..10),
                    1 => rng.u64(..50) * 5,
                    _ => rng.u64(..) >> rng.u32(..64),
                };
                Decimal { is_negative: rng.bool(), digits, exponent: around + rng.i32(0..3) }
            })
            .collect();
        let (mut mantissas, mut losses) = (vec![0; values.len()], Losses::default());
        let exponent = pack_block(&values, width, &mut mantissas, &mut losses);

        let fits = |value: &Decimal, places| at(*value, places).magnitude() <= limit.magnitude();
        let widest = (-18..=18).rfind(|&places| values.iter().all(|value| fits(value, places)));
        let is_zero = values.iter().all(|value| value.digits == 0);
        assert_eq!(exponent, if is_zero { 0 } else { widest.unwrap_or(-18) }, "{values:?}");
        let (mut collapsed, mut clamped, mut error) = (0, 0, BigInt::ZERO);
        for (value, &mantissa) in values.iter().zip(&mantissas) {
            assert_eq!(at(*value, exponent).clamp(-&limit, limit.clone()), mantissa.into());
            collapsed += u64::from(mantissa == 0 && value.digits != 0);
            clamped += u64::from(!fits(value, exponent));
            if fits(value, exponent) {
                let moved = at(*value, EXACT) - at(Decimal::scaled(mantissa, exponent), EXACT);
                error = error.max(moved.magnitude().clone().into());
            }
        }
        let found = (losses.collapsed, losses.clamped, at(losses.greatest_error, EXACT));
        assert_eq!(found, (collapsed, clamped, error), "{values:?}");
    }
}

#[test]
fn rows_pack_as_blocks_do() {
    let mut rng = fastrand::Rng::with_seed(2);
    for round in 0..200 {
        let (rows, depth, shift) = (rng.usize(..4), rng.usize(..150), rng.u32(..32));
        let mut value = || if rng.u8(..50) == 0 { i32::MIN >> shift } else { rng.i32(..) >> shift };
        let matrix: Vec<_> = (0..rows * depth).map(|_| value()).collect();
        let layout = Layout::of_rows(&[rows as i64, depth as i64], 8 << (round % 2)).unwrap();
        let mut slots = vec![-1; layout.slots()];
        pack_rows(layout, &matrix, &mut slots);
        let packed = Packed::parse(&slots).unwrap();
        for (row, values) in matrix.chunks(depth.max(1)).enumerate() {
            for (block, values) in values.chunks(BLOCK).enumerate() {
                let values: Vec<_> = values.iter().map(|&v| Decimal::scaled(v.into(), 0)).collect();
                let mut mantissas = [0; BLOCK];
                let exponent =
                    pack_block(&values, layout.width, &mut mantissas, &mut Losses::default());
                assert_eq!(packed.exponent(row, block), exponent);
                assert_eq!(packed.block(row, block), mantissas);
            }
        }
    }
}

#[test]
fn decimals_print_every_digit() {
    for (stored, places, text, needed) in [
        (0, 7, "0", 0),
        (-25070, 4, "-2.507", 3),
        (12, -3, "12000", 0),
        (5, 7, "0.0000005", 7),
        (125, 12, "1.25e-10", 12),
        (3, -38, "3e38", 0),
        (i64::MIN, 25, "-0.0000009223372036854775808", 25),
    ] {
        let value = Decimal::scaled(stored, places);
        assert_eq!((value.to_string().as_str(), value.places()), (text, needed));
    }
}
