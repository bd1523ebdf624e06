use fastrand::Rng;
use mnc_graph::Tensor;
use mnc_linalg::modular::fields;
use mnc_linalg::{SLOTS, profile_vector, scratch_words};

use super::matrices::{at, disguised, from_fn, jordan_form, outer, random};
use super::{oracle, square};

const DETERMINANT_IS_EXACT: usize = 21;
const DETERMINANT: usize = 22;
const RANK: usize = 24;
const DEFINITE: usize = 28;
const SEMIDEFINITE: usize = 29;

/// The kernel's slots, which have to be the interpreter's too.
#[track_caller]
fn agreed(matrix: &Tensor) -> [i128; SLOTS] {
    let (rows, cols) = (matrix.shape()[0] as usize, matrix.shape()[1] as usize);
    let scratch = &mut vec![u64::MAX; scratch_words(rows, cols)];
    let slots = profile_vector(matrix.data(), rows, cols, scratch);
    assert_eq!(slots, oracle::profile_vector(matrix), "{matrix:?}");
    slots
}

fn varied(rng: &mut Rng) -> Tensor {
    let (side, other) = (rng.usize(1..9), rng.usize(0..9));
    let most = *rng.choice(&[1, 3, 1000, 10_000]).unwrap();
    let extremes = [0, 0, 1, -1, i32::MIN, i32::MAX];
    match rng.u8(..8) {
        0 => random(side, other, most, rng),
        1 => {
            let (lower, upper) = (rng.usize(..side), rng.usize(..side));
            let is_inside = |i, j| i <= j + lower && j <= i + upper;
            from_fn(side, side, |i, j| i32::from(is_inside(i, j)) * rng.i32(-most..=most))
        }
        2 => from_fn(side, side, |_, _| *rng.choice(&extremes).unwrap()),
        3 => outer(
            &random(side, other, most, rng),
            &random(rng.usize(side..side + 2), other, most, rng),
        ),
        4 => {
            let (factor, nudge) = (random(side, other, most, rng), rng.i32(-1..=1));
            let gram = outer(&factor, &factor);
            from_fn(side, side, |i, j| at(&gram, i, j) + nudge * i32::from(i + j == 0))
        }
        5 => {
            let (values, longest) =
                (*rng.choice(&[[0, 0], [0, 1], [1, -1]]).unwrap(), rng.usize(1..4));
            let block = |_| (values[rng.usize(..2)], rng.usize(1..=longest));
            disguised(&jordan_form(&Vec::from_iter((0..side.min(4)).map(block))), rng)
        }
        6 => {
            let (line, sign) = (random(1, side, 1, rng), rng.i32(-1..=1));
            let circulant = |i: usize, j: usize| at(&line, 0, (side + j - i) % side);
            from_fn(side, side, |i, j| circulant(i, j) + sign * circulant(j, i))
        }
        _ => {
            let mut order = Vec::from_iter(0..side);
            rng.shuffle(&mut order);
            from_fn(side, side, |i, j| i32::from(order[i] == j) * *rng.choice(&[1, -1]).unwrap())
        }
    }
}

#[test]
fn the_kernel_agrees_with_the_interpreter() {
    let mut rng = Rng::with_seed(7);
    let vectors = Vec::from_iter((0..4000).map(|_| agreed(&varied(&mut rng))));
    // Only a matrix past tier 2 changes slot 23.
    for slot in (0..SLOTS).filter(|&slot| slot != 23) {
        assert!(vectors.iter().any(|vector| vector[slot] != vectors[0][slot]), "slot {slot}");
    }
    for (rows, cols) in [(0, 0), (0, 3), (300, 0), (257, 2), (256, 2)] {
        agreed(&random(rows, cols, 5, &mut rng));
    }
}

#[test]
fn the_slots_are_in_their_published_order() {
    let wide = Tensor::new(vec![2, 3], vec![1, 2, 3, 4, 5, 6]).unwrap();
    let expected = [
        2, 3, 0, 0, 0, 0, 0, 0, 0, 0, 2, 1, 3, 0, 6, 0, 0, 0, 0, 0, 0, 0, 0, 1, 2, 1, 0, 0, 0, 0,
        0, 0, 0,
    ];
    assert_eq!(agreed(&wide), expected);
}

#[test]
fn the_determinant_is_exact_while_no_operand_passes_the_bound() {
    let billion = 1_000_000_000;
    let slots = |second| agreed(&square(&[billion, 0, 0, 0, second, 0, 0, 0, 7]));
    assert_eq!(slots(billion)[DETERMINANT], 7 * 10_i128.pow(18));
    assert_eq!(slots(billion + 1)[DETERMINANT_IS_EXACT..=DETERMINANT], [0, 0]);
}

#[test]
fn an_eigenvalue_far_below_rounding_still_has_its_sign() {
    // Consecutive Fibonacci numbers have determinants of -1 and 1.
    let [a, b, c, d] = [433_494_437, 701_408_733, 1_134_903_170, 1_836_311_903];
    assert_eq!(agreed(&square(&[a, b, b, c]))[DEFINITE..=SEMIDEFINITE], [1, 1]);
    assert_eq!(agreed(&square(&[b, c, c, d]))[DEFINITE..=SEMIDEFINITE], [0, 0]);
}

#[test]
fn a_minor_that_the_first_prime_divides_still_counts() {
    let (prime, base) = (fields().next().unwrap().prime(), 1 << 21);
    let [low, middle, high] = [0, 21, 42].map(|shift| ((prime >> shift) % base as u64) as i32);
    let data = vec![base, 0, low, 0, -1, base, middle, 0, 0, -1, high, 0];
    assert_eq!(agreed(&Tensor::new(vec![3, 4], data).unwrap())[RANK], 3);
}

#[test]
fn minors_of_a_thousand_bits_are_decided() {
    let mut rng = Rng::with_seed(8);
    let factor = random(40, 37, 5000, &mut rng);
    let slots = agreed(&outer(&factor, &factor));
    assert_eq!([slots[RANK], slots[DEFINITE], slots[SEMIDEFINITE]], [37, 0, 1]);
}
