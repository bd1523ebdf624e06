use mnc_graph::{Requirement, Tensor};

use super::assert_refused;
use super::matrices::{at, from_fn, random};

/// From words like `order=3`, `symmetric`, `!identity` and `eigenvalues=1,2`.
fn synth(request: &str) -> Result<Tensor, String> {
    let setting = |word: &str| match word.split_once('=') {
        Some((key, list)) if list.contains(',') => (
            key.into(),
            Requirement::List(list.split(',').map(|item| item.parse().unwrap()).collect()),
        ),
        Some((key, integer)) => (key.into(), Requirement::Integer(integer.parse().unwrap())),
        None => (word.replace('!', ""), Requirement::Boolean(!word.starts_with('!'))),
    };
    crate::synth(&Vec::from_iter(request.split(' ').map(setting)))
}

#[test]
fn the_published_requests_give_the_published_matrices() {
    let difference = synth("order=3 is_symmetric is_tridiagonal is_positive_definite").unwrap();
    assert_eq!(difference.data(), [2, -1, 0, -1, 2, -1, 0, -1, 2]);
    let defective = synth("eigenvalues=4,4,9 is_lower_triangular is_defective").unwrap();
    assert_eq!(defective.data(), [4, 0, 0, 1, 4, 0, 0, 0, 9]);
}

#[test]
fn size_and_fill_keys_are_obeyed() {
    let stack = synth("rows=2 cols=3 depth=2 diagonal_value=7 off_diagonal_value=-3").unwrap();
    assert_eq!(stack.shape(), [2, 2, 3]);
    assert_eq!(stack.data(), [7, -3, -3, -3, 7, -3].repeat(2));
}

/// `synth` checks its own result, so an answer is a right one.
#[test]
fn two_keys_that_some_matrix_meets_are_met() {
    let flags = "diagonal scalar_matrix identity zero upper_triangular lower_triangular bidiagonal \
        lower_bidiagonal upper_bidiagonal tridiagonal band_matrix symmetric orthogonal \
        diagonalizable defective positive_definite nilpotent idempotent involutory";
    let flags = Vec::from_iter(flags.split(' '));
    let mut rng = fastrand::Rng::with_seed(9);
    let mut possible = std::collections::BTreeSet::new();
    for _ in 0..3000 {
        let (lower, upper, is_mirrored) = (rng.usize(..3), rng.usize(..3), rng.bool());
        let (noise, fill) = (random(4, 4, 1, &mut rng), rng.i32(-1..=3));
        let matrix = from_fn(4, 4, |i, j| match (i.min(j), i.max(j)) {
            _ if i == j && fill >= 0 => fill,
            (i, j) if is_mirrored => at(&noise, i, j) * i32::from(j <= i + upper),
            _ => at(&noise, i, j) * i32::from(i <= j + lower && j <= i + upper),
        });
        let text = crate::Profile::of("a", &matrix).unwrap().descriptors().concat();
        let held = Vec::from_iter(
            flags.iter().filter(|flag| text.contains(&format!("\"is_{flag}\":true"))),
        );
        for (position, first) in held.iter().enumerate() {
            let pairs = held[position + 1..].iter().map(|second| format!("{first} {second}"));
            possible.extend(pairs.chain([first.to_string()]).map(|keys| format!("order=4 {keys}")));
        }
    }
    assert!(possible.len() > 100, "{}", possible.len());
    let unmet = Vec::from_iter(possible.iter().filter(|request| synth(request).is_err()));
    assert!(unmet.is_empty(), "{unmet:#?}");
    for flag in flags {
        synth(&format!("order=4 !{flag}")).unwrap();
    }
}

#[test]
fn ranks_bandwidths_and_eigenvalues_steer() {
    for request in [
        "rows=3 cols=5 rank=2",
        "rows=5 cols=3 rank=3",
        "order=5 rank=0",
        "order=5 rank=3 symmetric",
        "order=5 rank=2 nilpotent",
        "order=5 rank=2 idempotent !symmetric",
        "order=5 rank=4 lower_triangular",
        "order=5 rank=4 tridiagonal",
        "order=6 bandwidth_upper=2 bandwidth_lower=1",
        "order=6 bandwidth_upper=2 band_matrix",
        "order=6 bandwidth_lower=3 positive_definite",
        "order=2 tridiagonal nilpotent",
        "order=4 orthogonal !symmetric",
        "order=4 involutory !identity",
        "order=4 scalar_matrix diagonal_value=-5",
        "eigenvalues=9,-1,4 symmetric",
        "eigenvalues=4,9,4 defective",
        "eigenvalues=1,2,3 upper_bidiagonal",
        "eigenvalues=1,1,3 diagonalizable !diagonal",
    ] {
        synth(request).unwrap_or_else(|refusal| panic!("{request}: {refusal}"));
    }
}

#[test]
fn a_key_that_does_not_hold_is_named_with_the_value_found() {
    assert_refused(
        synth("order=3 identity trace=5"),
        "cannot meet trace: 5; the matrix built has 3",
    );
    assert_refused(synth("order=3 symmetric defective"), "cannot meet is_symmetric: true");
    assert_refused(synth("order=2 eigenvalues=1,2,3"), "cannot meet eigenvalues: [1, 2, 3]");
    assert_refused(synth("order=257 positive_definite"), "above 256 x 256");
    assert_refused(synth("order=3 is_symetric"), "did you mean 'is_symmetric'?");
    assert_refused(synth("order=3 rank"), "rank takes an integer");
    assert_refused(synth("symmetric"), "needs a size");
    assert_refused(synth("order=-1"), "at least 1");
    assert_refused(synth("order=9223372036854775807"), "passes the limit");
}

#[test]
fn only_equal_eigenvalues_are_linked_if_that_reaches_the_band() {
    for band in ["lower_triangular bandwidth_lower=1", "lower_bidiagonal"] {
        let matrix = synth(&format!("eigenvalues=2,2,5 defective {band}")).unwrap();
        assert_eq!(matrix.data(), [2, 0, 0, 1, 2, 0, 0, 0, 5]);
    }
}

/// The traces of the powers fix the eigenvalues, and owe nothing to the profile.
#[test]
fn any_eigenvalues_come_with_any_band_that_they_allow() {
    let mut rng = fastrand::Rng::with_seed(3);
    for _ in 0..600 {
        let order = rng.usize(2..6);
        let values = Vec::from_iter((0..order).map(|_| 2 * rng.i64(-2..=2)));
        let kind = ["", " defective", " diagonalizable", " symmetric"][rng.usize(..4)];
        let lower = rng.usize(..order);
        let upper = if kind == " symmetric" { lower } else { rng.usize(..order) };
        let distinct = std::collections::BTreeSet::from_iter(&values).len();
        let is_possible = match kind {
            "" => true,
            " defective" => distinct < order && lower + upper > 0,
            _ => distinct > 1 || lower + upper == 0,
        };
        let list = Vec::from_iter(values.iter().map(i64::to_string)).join(",");
        let request =
            format!("eigenvalues={list} bandwidth_lower={lower} bandwidth_upper={upper}{kind}");
        let outcome = synth(&request);
        assert_eq!(outcome.is_ok(), is_possible, "{request}: {outcome:?}");
        let Ok(matrix) = outcome else { continue };
        let cell = |row: usize, col: usize| i64::from(matrix.data()[row * order + col]);
        let cells = || (0..order * order).map(|at| (at / order, at % order));
        let set = || cells().filter(|&(row, col)| row == col || cell(row, col) != 0);
        assert_eq!(set().map(|(row, col)| row.saturating_sub(col)).max(), Some(lower), "{request}");
        assert_eq!(set().map(|(row, col)| col.saturating_sub(row)).max(), Some(upper), "{request}");
        let mut power = Vec::from_iter(cells().map(|(row, col)| cell(row, col)));
        for exponent in 1..=order as u32 {
            let expected: i64 = values.iter().map(|value| value.pow(exponent)).sum();
            assert_eq!(power.iter().step_by(order + 1).sum::<i64>(), expected, "{request}");
            let product =
                |(row, col)| (0..order).map(|at| power[row * order + at] * cell(at, col)).sum();
            power = cells().map(product).collect();
        }
    }
}

#[test]
fn a_request_that_cannot_be_had_says_why() {
    for (request, words) in [
        ("eigenvalues=1,2,3 defective", "has a repeated eigenvalue"),
        ("eigenvalues=3,3 diagonalizable tridiagonal", "with one eigenvalue is diagonal"),
        ("eigenvalues=1,2 symmetric tridiagonal", "differ by a multiple of 2"),
        // Ones beside these move them by less than binary64 shows.
        ("eigenvalues=1000000000,2000000007 symmetric tridiagonal", "is only about"),
        ("order=3 bandwidth_lower=3", "less than the matrix's size"),
        ("eigenvalues=1,2 diagonal_value=7", "cannot meet diagonal_value: 7"),
        ("order=2 zero diagonal_value=7", "cannot meet diagonal_value: 7"),
        ("order=3 diagonal off_diagonal_value=4", "cannot meet off_diagonal_value: 4"),
        ("order=257 identity !idempotent", "above 256 x 256"),
        ("order=2 symmetric is_symmetric", "is_symmetric is given twice"),
        ("order=2 diagonal_valeu=1", "did you mean 'diagonal_value'?"),
    ] {
        assert_refused(synth(request), words);
    }
}
