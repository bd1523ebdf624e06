//! The elements of a synthesised matrix. The first key that applies chooses the construction.

use mnc_linalg::TIER_2_SIDE;

use super::band::Band;
use super::request::Request;
use super::spectral;

/// There is at least one, and only `eigenvalues` bring more.
pub fn candidates(request: &Request, band: Band) -> Vec<Vec<i32>> {
    let (rows, cols) = (request.rows, request.cols);
    let is_tridiagonal = (band.lower, band.upper) == (1, 1);
    let off = request.off_diagonal_value.unwrap_or(if is_tridiagonal { -1 } else { 1 });
    let filled =
        |element: Element| (0..rows * cols).map(|at| element(at / cols, at % cols)).collect();
    let Some(values) = &request.eigenvalues else {
        return vec![filled(without_eigenvalues(request, band, off))];
    };
    let mut candidates = Vec::new();
    if request.wants_defective() {
        candidates.push(filled(on_diagonal(values, off, move |row, col| {
            let (first, second) = (row.min(col), row.max(col));
            let is_equal = |at| values.get(at) == values.get(first);
            let is_on_side = if row > col { band.lower > 0 } else { band.upper > 0 };
            is_on_side && is_equal(second) && !(first + 1..second).any(is_equal)
        })));
    }
    let may_link = !request.wants_diagonalizable();
    candidates.push(filled(on_diagonal(values, off, move |row, col| {
        band.holds(row, col) && (may_link || values.get(row) != values.get(col))
    })));
    if band.lower.max(band.upper) > 0 && [rows, cols] == [values.len(); 2] && rows <= TIER_2_SIDE {
        candidates.extend(spectral::candidates(values, band, off));
    }
    candidates
}

fn without_eigenvalues(request: &Request, band: Band, off: i32) -> Element<'static> {
    let (rows, cols, rank) = (request.rows, request.cols, request.count("rank"));
    if request.wants("is_zero") {
        Box::new(|_, _| 0)
    } else if request.wants_any(&["is_orthogonal", "is_involutory"]) && !band.is_triangular() {
        exchange(request, band)
    } else if request.wants_any(&["is_identity", "is_orthogonal", "is_idempotent", "is_involutory"])
    {
        two_valued(request, band, off)
    } else if request.wants_defective() && !band.is_triangular() {
        two_links(request, band)
    } else {
        let (full, rank) = (banded(request, band, off), rank.unwrap_or(usize::MAX));
        // What is left is a block of full rank, or that many independent lines of a triangle.
        let is_kept = move |row: usize, col| match (band.lower, band.upper) {
            (0, _) => row < rank,
            (_, 0) => col < rank,
            _ => row.max(col) < rank || rank >= rows.min(cols),
        };
        Box::new(move |row, col| if is_kept(row, col) { full(row, col) } else { 0 })
    }
}

type Element<'a> = Box<dyn Fn(usize, usize) -> i32 + 'a>;

/// A triangular matrix has its diagonal as its spectrum. An element that links two equal values
/// makes it defective.
fn on_diagonal<'a>(
    values: &'a [i32],
    off: i32,
    is_set: impl Fn(usize, usize) -> bool + 'a,
) -> Element<'a> {
    Box::new(move |row, col| match row == col {
        true => values.get(row).copied().unwrap_or(0),
        false => off * i32::from(is_set(row, col)),
    })
}

/// The identity with two lines exchanged, and turned into a rotation if it may not be symmetric.
fn exchange(request: &Request, band: Band) -> Element<'static> {
    let is_rotation = request.forbids("is_symmetric") || request.forbids("is_involutory");
    Box::new(move |row, col| match (row, col) {
        (0, _) if col == band.upper => {
            if is_rotation {
                -1
            } else {
                1
            }
        }
        (_, 0) if row == band.upper => 1,
        _ => i32::from(row == col && row != 0 && row != band.upper),
    })
}

/// One value on the diagonal, and a 1 on each edge of the band. Where those two mirror each other,
/// the diagonal makes up for them, so that there is still only one eigenvalue.
fn two_links(request: &Request, band: Band) -> Element<'static> {
    let value = request.diagonal_value.unwrap_or(if request.wants("is_nilpotent") { 0 } else { 2 });
    let last = request.rows - 1;
    let link = request.off_diagonal_value.unwrap_or(1);
    let mirrored = link * i32::from(band.lower == last && band.upper == last);
    Box::new(move |row, col| match (row, col) {
        (0, 0) => value.saturating_add(mirrored),
        _ if row == col => value.saturating_sub(mirrored * i32::from(row == last)),
        (0, _) if col == band.upper => {
            if mirrored == 0 {
                link
            } else {
                link.saturating_neg()
            }
        }
        _ => link * i32::from(row == last && col == last - band.lower),
    })
}

/// Ones and then another value on the diagonal, with the band filled only between the two parts.
/// With 0 as the other value the matrix is idempotent, and with -1 it is involutory.
fn two_valued(request: &Request, band: Band, off: i32) -> Element<'static> {
    let is_identity = band.lower.max(band.upper) == 0
        && !["is_identity", "is_scalar_matrix", "is_positive_definite"]
            .iter()
            .any(|key| request.forbids(key));
    let other = if request.wants("is_idempotent") { 0 } else { -1 };
    let by_rank = request.count("rank").filter(|_| other == 0);
    let ones = by_rank.unwrap_or(if is_identity { request.rows } else { request.rows / 2 });
    let given = request.diagonal_value;
    Box::new(move |row, col| match (row < ones, col < ones) {
        (is_one, _) if row == col => given.unwrap_or(if is_one { 1 } else { other }),
        (a, b) => off * i32::from(a != b && band.holds(row, col)),
    })
}

/// One value throughout the band. Beside a two-sided band the diagonal outweighs the rest of its
/// row, which gives full rank, and a positive definite matrix if it is symmetric.
fn banded(request: &Request, band: Band, off: i32) -> Element<'static> {
    let neighbours = (band.lower + band.upper).min(request.cols) as i32;
    let constant = match request.diagonal_value {
        Some(given) => Some(given),
        None if request.wants("is_nilpotent") => Some(0),
        None if request.wants("is_scalar_matrix") || request.wants_defective() => Some(2),
        None if band.is_triangular() => None,
        None => Some(off.saturating_abs().saturating_mul(neighbours).max(2)),
    };
    let sign = if request.forbids("is_positive_definite") && request.diagonal_value.is_none() {
        -1
    } else {
        1
    };
    let is_lopsided = request.forbids("is_symmetric") && !band.is_triangular();
    Box::new(move |row, col| match (row, col) {
        _ if row == col => sign * constant.unwrap_or(row as i32 + 1),
        (1, 0) if is_lopsided => off.saturating_mul(2),
        _ => off * i32::from(band.holds(row, col)),
    })
}
