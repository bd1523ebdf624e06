//! Polynomials modulo a prime.

use mnc_linalg::modular::Field;

/// Coefficients from the constant one up, with no leading zero.
#[derive(Clone)]
pub struct Polynomial {
    field: Field,
    terms: Vec<u64>,
}

impl Polynomial {
    pub fn new(field: Field, mut terms: Vec<u64>) -> Self {
        terms.truncate(terms.iter().rposition(|&term| term != 0).map_or(0, |last| last + 1));
        Polynomial { field, terms }
    }

    pub fn degree(&self) -> usize {
        self.terms.len().saturating_sub(1)
    }

    /// A root of multiplicity m has multiplicity m - 1 in the derivative.
    pub fn distinct_root_count(&self) -> usize {
        let field = self.field;
        let terms = self.terms.iter().zip(0..).skip(1);
        let derivative = terms.map(|(&term, power)| field.multiply(term, field.element(power)));
        self.degree() - self.gcd(Polynomial::new(field, derivative.collect())).degree()
    }

    /// The distinct roots that lie in the field, by the method of Cantor and Zassenhaus.
    pub fn roots(&self) -> Vec<u64> {
        let field = self.field;
        // Every element is a root of x^p - x.
        let mut pending = vec![self.gcd(self.linear_to(0, field.prime()).minus_power(1))];
        let (mut roots, mut offset) = (Vec::new(), 0);
        while let Some(product) = pending.pop() {
            match product.terms[..] {
                [] | [_] => {}
                [constant, slope] => {
                    roots.push(field.multiply(field.subtract(0, constant), field.inverse(slope)));
                }
                _ => {
                    // For about half of the roots r, r + offset is a square.
                    offset += 1;
                    let half =
                        product.gcd(product.linear_to(offset, field.prime() / 2).minus_power(0));
                    pending.extend([product.divide(&half).0, half]);
                }
            }
        }
        roots
    }

    /// `(x + offset)^exponent`, modulo this polynomial.
    fn linear_to(&self, offset: i64, exponent: u64) -> Polynomial {
        let field = self.field;
        let linear = Polynomial::new(field, vec![field.element(offset), field.one()]);
        (0..=exponent.ilog2()).rev().fold(
            Polynomial::new(field, vec![field.one()]),
            |power, bit| {
                let square = power.times(&power);
                let next = if exponent >> bit & 1 == 1 { square.times(&linear) } else { square };
                next.divide(self).1
            },
        )
    }

    fn minus_power(mut self, power: usize) -> Polynomial {
        self.terms.resize(self.terms.len().max(power + 1), 0);
        self.terms[power] = self.field.subtract(self.terms[power], self.field.one());
        Polynomial::new(self.field, self.terms)
    }

    fn times(&self, other: &Polynomial) -> Polynomial {
        let (field, mut terms) = (self.field, vec![0; self.terms.len() + other.terms.len()]);
        for (power, &term) in other.terms.iter().enumerate() {
            field.subtract_multiple(&mut terms[power..], field.subtract(0, term), &self.terms);
        }
        Polynomial::new(field, terms)
    }

    /// The quotient and the remainder. The divisor is not zero.
    fn divide(&self, divisor: &Polynomial) -> (Polynomial, Polynomial) {
        let (field, degree, mut rest) = (self.field, divisor.degree(), self.terms.clone());
        let inverse = field.inverse(divisor.terms[degree]);
        let mut quotient = vec![0; rest.len().saturating_sub(degree)];
        for (power, term) in quotient.iter_mut().enumerate().rev() {
            *term = field.multiply(rest[power + degree], inverse);
            field.subtract_multiple(&mut rest[power..], *term, &divisor.terms);
        }
        (Polynomial::new(field, quotient), Polynomial::new(field, rest))
    }

    fn gcd(&self, mut other: Polynomial) -> Polynomial {
        let mut common = self.clone();
        while !other.terms.is_empty() {
            (other, common) = (common.divide(&other).1, other);
        }
        common
    }
}
