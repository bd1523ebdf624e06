//! What the characteristic polynomial says about the eigenvalues without any rounding.

use mnc_linalg::characteristic::{self, Coefficients};
use mnc_linalg::matrix::Matrix;
use mnc_linalg::modular::fields;
use mnc_linalg::scratch_words;
use num_bigint::BigInt;

use super::polynomial::Polynomial;
use super::radius_bound;

pub struct Roots {
    /// Each with its multiplicity.
    pub integers: Vec<(i64, usize)>,
    /// How many distinct roots are not integers.
    pub distinct_others: usize,
}

impl Roots {
    pub fn of_triangular(matrix: Matrix) -> Roots {
        let mut diagonal = Vec::from_iter(matrix.diagonal());
        diagonal.sort_unstable();
        let integers = diagonal.chunk_by(i32::eq).map(|run| (run[0].into(), run.len())).collect();
        Roots { integers, distinct_others: 0 }
    }

    pub fn of(matrix: Matrix, nullity: usize) -> Roots {
        let scratch = &mut vec![0; scratch_words(matrix.rows, matrix.cols)];
        let (mut candidates, mut distinct, mut zeros) = (Vec::new(), 0, 0);
        // A prime can make two roots equal, but never part them, so a second one checks a repeat.
        for field in fields().take(2) {
            let terms = characteristic::modulo(field, matrix, scratch).to_vec();
            zeros = terms.iter().take_while(|&&term| term == 0).count();
            let polynomial = Polynomial::new(field, terms);
            let count = polynomial.distinct_root_count();
            if count > distinct {
                candidates =
                    polynomial.roots().into_iter().map(|root| field.integer(root)).collect();
                distinct = count;
            }
            if distinct == matrix.rows {
                break;
            }
        }
        // The prime is far above the bound, so every integer root is among these, and little else.
        let bound = radius_bound(matrix);
        candidates.retain(|root| root.abs() <= bound);
        // Zero is a root at least as often as the nullity, and at most as often as modulo a prime.
        if zeros == nullity && candidates.iter().all(|&root| root == 0) {
            let integers = Vec::from_iter((nullity > 0).then_some((0, nullity)));
            return Roots { distinct_others: distinct - integers.len(), integers };
        }

        let coefficients = Coefficients::of(matrix, scratch);
        let exact = |power| {
            coefficients.digits(power).fold(BigInt::ZERO, |sum, (digit, prime)| sum * prime + digit)
        };
        let mut terms = Vec::from_iter((0..=matrix.rows).rev().map(exact));
        let counted = candidates.into_iter().map(|root| (root, divide_out(&mut terms, root)));
        let integers = Vec::from_iter(counted.filter(|&(_, count)| count > 0));
        let distinct_others = (distinct - integers.len()).max((terms.len() > 1).into());
        Roots { integers, distinct_others }
    }
}

/// Divides by `x - root` as often as that leaves no remainder. The leading term comes first.
fn divide_out(terms: &mut Vec<BigInt>, root: i64) -> usize {
    let mut count = 0;
    loop {
        let horner = terms.iter().scan(BigInt::ZERO, |sum, term| {
            *sum = &*sum * root + term;
            Some(sum.clone())
        });
        let mut quotient = Vec::from_iter(horner);
        if quotient.pop() != Some(BigInt::ZERO) {
            return count;
        }
        (*terms, count) = (quotient, count + 1);
    }
}
