//! Matrices that have given eigenvalues and reach both edges of a band. Each is diagonal but for a
//! block on the lines 0, `lower` and `upper`, whose eigenvalues are those placed on it.

use super::band::Band;

/// The sides of the right triangles that turn a symmetric block go up to this.
const LONGEST_SIDE: i64 = 16;

type Cells = Vec<Vec<i64>>;

/// One that is diagonalizable, one that is defective and one that is symmetric, as far as the values
/// allow them within int32. The band is wider than the diagonal.
pub fn candidates(values: &[i32], band: Band, link: i32) -> Vec<Vec<i32>> {
    let values = Vec::from_iter(values.iter().copied().map(i64::from));
    let built = [sheared(&values, band), linked(&values, band, link.into()), turned(&values, band)];
    let narrow =
        |cells: Cells| cells.concat().into_iter().map(|cell| cell.try_into().ok()).collect();
    built.into_iter().flatten().filter_map(narrow).collect()
}

/// The diagonal matrix with the value of each index on its line, and the others in their order.
fn diagonal(values: &[i64], placed: &[(usize, usize)]) -> Cells {
    let mut others = (0..values.len()).filter(|&index| placed.iter().all(|&(at, _)| at != index));
    let row = |line| {
        let own = placed.iter().find(|&&(_, at)| at == line).map(|&(index, _)| index);
        let mut row = vec![0; values.len()];
        row[line] = values[own.or_else(|| others.next()).expect("each line has a value")];
        row
    };
    (0..values.len()).map(row).collect()
}

fn pairs(count: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..count).flat_map(|second| (0..second).map(move |first| (first, second)))
}

/// Adding one row to another and taking the columns apart again is a similarity. It leaves the
/// difference of their values between them.
fn sheared(values: &[i64], band: Band) -> Option<Cells> {
    let count = |index: &usize| values.iter().filter(|&&value| value == values[*index]).count();
    let rarest = (0..values.len()).min_by_key(count)?;
    let mut others = (0..values.len()).filter(|&index| values[index] != values[rarest]);
    let mut placed = vec![(rarest, 0)];
    for line in [band.upper, band.lower] {
        if placed.iter().all(|&(_, taken)| taken != line) {
            placed.push((others.next()?, line));
        }
    }
    let mut cells = diagonal(values, &placed);
    for (to, from) in [(0, band.upper), (band.lower, 0)].into_iter().filter(|(to, from)| to != from)
    {
        let added = cells[from].clone();
        cells[to].iter_mut().zip(added).for_each(|(cell, added)| *cell += added);
        cells.iter_mut().for_each(|row| row[from] -= row[to]);
    }
    Some(cells)
}

/// Links two equal values along the wider edge. Where the edges mirror each other, the diagonal
/// makes up for them.
fn linked(values: &[i64], Band { lower, upper, .. }: Band, link: i64) -> Option<Cells> {
    let (first, second) = pairs(values.len()).find(|&(a, b)| values[a] == values[b])?;
    let mut cells = diagonal(values, &[(first, 0), (second, lower.max(upper))]);
    if upper > 0 {
        cells[0][upper] = link;
    }
    if lower == upper {
        cells[0][0] += link;
        cells[lower][lower] -= link;
        cells[lower][0] = -link;
    } else if lower > 0 {
        cells[lower][0] = link;
    }
    Some(cells)
}

/// Adds a multiple of `(p, q)ᵀ (p, q)` to two lines that hold one value, which moves one of their
/// eigenvalues by that multiple of `p² + q²`.
fn turned(values: &[i64], Band { lower, upper, .. }: Band) -> Option<Cells> {
    let mut sides = (1..=LONGEST_SIDE).flat_map(|p| (1..=p).map(move |q| (p, q)));
    let (p, q, (first, second)) = sides.find_map(|(p, q)| {
        let suits = |&(a, b): &(usize, usize)| {
            values[a] != values[b] && (values[a] - values[b]) % (p * p + q * q) == 0
        };
        Some((p, q, pairs(values.len()).find(suits)?))
    })?;
    let (edge, kept) = (lower.max(upper), values[second]);
    let multiple = (values[first] - kept) / (p * p + q * q);
    let mut cells = diagonal(values, &[(first, 0), (second, edge)]);
    (cells[0][0], cells[edge][edge]) = (kept + multiple * p * p, kept + multiple * q * q);
    (cells[0][edge], cells[edge][0]) = (multiple * p * q, multiple * p * q);
    Some(cells)
}
