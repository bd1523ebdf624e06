//! Arithmetic modulo large primes. An integer that is known modulo enough of them is known exactly,
//! so minors of thousands of bits need no big integers.

/// Every prime is above 2 to this power.
pub const PRIME_BITS: u32 = 61;

/// The integers modulo a prime. Elements are in Montgomery form, in which zero is still 0.
#[derive(Clone, Copy, Debug, Default)]
pub struct Field {
    prime: u64,
    one: u64,
    one_squared: u64,
}

/// Always the same sequence: primes of the form k × 2^32 + 1, downward from 2^62.
pub fn fields() -> impl Iterator<Item = Field> {
    let candidates = (1_u64 << 29..1 << 30).rev().map(|k| Field::new(k << 32 | 1));
    // By Proth's theorem, this one test proves such a number prime.
    candidates.filter(|field| field.power(field.element(3), field.prime / 2) == field.element(-1))
}

impl Field {
    fn new(prime: u64) -> Field {
        let one = prime.wrapping_neg() % prime;
        Field { prime, one, one_squared: (u128::from(one).pow(2) % u128::from(prime)) as u64 }
    }

    pub fn prime(self) -> u64 {
        self.prime
    }

    pub fn one(self) -> u64 {
        self.one
    }

    #[inline]
    pub fn element(self, integer: i64) -> u64 {
        let magnitude = self.multiply(integer.unsigned_abs(), self.one_squared);
        if integer < 0 { self.subtract(0, magnitude) } else { magnitude }
    }

    /// The integer nearest to zero that the element stands for.
    pub fn integer(self, element: u64) -> i64 {
        let residue = self.multiply(element, 1);
        residue as i64 - if residue > self.prime / 2 { self.prime as i64 } else { 0 }
    }

    #[inline]
    pub fn add(self, a: u64, b: u64) -> u64 {
        (a + b).min((a + b).wrapping_sub(self.prime))
    }

    #[inline]
    pub fn subtract(self, a: u64, b: u64) -> u64 {
        let difference = a.wrapping_sub(b);
        difference.min(difference.wrapping_add(self.prime))
    }

    #[inline]
    pub fn multiply(self, a: u64, b: u64) -> u64 {
        let product = u128::from(a) * u128::from(b);
        // Modulo 2^64, the inverse of a prime of this form is 2 minus the prime.
        let multiple = (product as u64).wrapping_mul(2_u64.wrapping_sub(self.prime));
        let correction = u128::from(multiple) * u128::from(self.prime);
        self.subtract((product >> 64) as u64, (correction >> 64) as u64)
    }

    pub fn inverse(self, element: u64) -> u64 {
        self.power(element, self.prime - 2)
    }

    fn power(self, base: u64, exponent: u64) -> u64 {
        (0..=exponent.ilog2()).rev().fold(self.one, |result, bit| {
            let square = self.multiply(result, result);
            if exponent >> bit & 1 == 1 { self.multiply(square, base) } else { square }
        })
    }

    /// `target -= factor * source`, as far as both reach.
    pub fn subtract_multiple(self, target: &mut [u64], factor: u64, source: &[u64]) {
        if factor != 0 {
            for (cell, &term) in target.iter_mut().zip(source) {
                *cell = self.subtract(*cell, self.multiply(factor, term));
            }
        }
    }

    /// Fills the start of `cells` with the integers' elements, and gives that part.
    pub fn elements<'a>(self, integers: &[i32], cells: &'a mut [u64]) -> &'a mut [u64] {
        let cells = &mut cells[..integers.len()];
        cells
            .iter_mut()
            .zip(integers)
            .for_each(|(cell, &value)| *cell = self.element(value.into()));
        cells
    }
}
