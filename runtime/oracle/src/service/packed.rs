//! `pack_rows` and `packed_matmul`.

use mnc_descriptors::packed::{BLOCK, Layout, MAX_EXPONENT, Packed};
use mnc_graph::Tensor;
use num_bigint::BigInt;

use super::{Row, dot, rows};
use crate::elements::{Elements, Fault, try_reserve};

/// An exponent and its mantissas.
type Block = (i32, Row);

pub fn pack_rows(matrix: &Tensor, bits: i64) -> Result<Vec<i32>, Fault> {
    let layout = Layout::of_rows(matrix.shape(), bits).map_err(Fault::Packing)?;
    let mut slots = try_reserve(layout.slots())?;
    slots.resize(layout.slots(), 0);
    for ((exponents, bytes), row) in layout.start(&mut slots).zip(rows(matrix.data(), layout.depth))
    {
        let mut cells = bytes.chunks_mut(layout.width.bytes());
        for (exponent, values) in exponents.iter_mut().zip(row.chunks(BLOCK)) {
            let greatest = values.iter().map(|value| value.abs()).max().unwrap_or(0);
            let fits = |&exponent: &i32| divided(greatest, -exponent) < 1 << (bits - 1);
            let largest =
                (-MAX_EXPONENT..=MAX_EXPONENT).rfind(fits).expect("an int32 is not that large");
            *exponent = if greatest == 0 { 0 } else { largest };
            for (&value, cell) in values.iter().zip(&mut cells) {
                cell.copy_from_slice(&divided(value, -*exponent).to_le_bytes()[..cell.len()]);
            }
        }
    }
    Ok(slots)
}

pub fn matmul(left: &Tensor, weights: &Tensor, result: &mut Elements) -> Result<(), Fault> {
    let (height, width) = (result.length_from_end(1), result.length_from_end(0));
    let weights = Packed::parse(weights.data()).map_err(Fault::Packing)?;
    let depth = weights.layout.depth;
    if depth == 0 {
        return result.fill(|_| 0);
    }
    let lines: Vec<Vec<Block>> = if left.shape().len() == 2 {
        let plain = |row: &Row| row.chunks(BLOCK).map(|values| (0, values.to_vec())).collect();
        rows(left.data(), depth).iter().map(plain).collect()
    } else {
        let packed = Packed::parse(left.data()).map_err(Fault::Packing)?;
        (0..height).map(|row| blocks(packed, row)).collect()
    };
    let columns: Vec<_> = (0..width).map(|column| blocks(weights, column)).collect();
    for line in &lines {
        for column in &columns {
            let terms = line.iter().zip(column).map(|((sx, x), (sw, w))| match sx + sw {
                exponent @ 0.. => BigInt::from(divided(dot(x, w), exponent)),
                exponent => BigInt::from(dot(x, w)) * 10_i128.pow(exponent.unsigned_abs()),
            });
            result.push_big(terms.sum())?;
        }
    }
    Ok(())
}

fn blocks(packed: Packed, row: usize) -> Vec<Block> {
    let mantissas: Row = (0..packed.layout.depth).map(|k| packed.mantissa(row, k).into()).collect();
    let block = |(index, values): (usize, &[i128])| (packed.exponent(row, index), values.to_vec());
    mantissas.chunks(BLOCK).enumerate().map(block).collect()
}

/// `value / 10^exponent`, with halves to even.
fn divided(value: i128, exponent: i32) -> i128 {
    let power = 10_i128.pow(exponent.unsigned_abs());
    if exponent <= 0 {
        return value * power;
    }
    let (below, twice_rest) = (value.div_euclid(power), 2 * value.rem_euclid(power));
    below + i128::from(twice_rest > power || (twice_rest == power && below % 2 != 0))
}
