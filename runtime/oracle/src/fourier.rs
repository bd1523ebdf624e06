//! The Fourier transforms, by halving the length while it is even.

use mnc_graph::Tensor;
use mnc_ops::family::Transform;
use mnc_ops::{Key, Op};
use num_bigint::BigInt;

use crate::elements::{Elements, Fault, try_collect};
use crate::fixed::Fixed;
use crate::matrix::sides;
use crate::rounding::{nearest, rounded_quotient};

type Complex = [i128; 2];

pub fn compute(kind: Transform, op: &Op, x: &Tensor, result: &mut Elements) -> Result<(), Fault> {
    let [rows, columns] = sides(x.shape());
    if kind == Transform::Fft2d {
        return plane(op, x, [rows, columns], result);
    }
    let bits = rows.next_power_of_two().ilog2();
    let (guard, is_inverse) = ((30 - bits).min(6 + bits / 2), kind == Transform::Ifft);
    let circle = Circle::new(rows, 30, is_inverse)?;
    for line in x.data().as_chunks::<2>().0.chunks(rows) {
        let numbers =
            try_collect(line.iter().map(|parts| parts.map(|it| i128::from(it) << guard)))?;
        for part in circle.transform(&numbers, 1)?.into_iter().flatten() {
            result
                .push(rounded_quotient(part, if is_inverse { rows as i128 } else { 1 } << guard))?;
        }
    }
    Ok(())
}

fn plane(
    op: &Op,
    x: &Tensor,
    [rows, columns]: [usize; 2],
    result: &mut Elements,
) -> Result<(), Fault> {
    const GUARD: u64 = 16;
    let factor = i128::from(op.get(Key::Scale)) << GUARD;
    let mut all = try_collect(x.data().iter().map(|&it| [i128::from(it) * factor, 0]))?;
    let (across, down) = (Circle::new(columns, 58, false)?, Circle::new(rows, 58, false)?);
    for row in all.chunks_mut(columns) {
        let spectrum = across.transform(row, 1)?;
        row.copy_from_slice(&spectrum);
    }
    for column in 0..columns {
        let numbers = Vec::from_iter(all[column..].iter().step_by(columns).copied());
        let slots = all[column..].iter_mut().step_by(columns);
        slots.zip(down.transform(&numbers, 1)?).for_each(|(slot, number)| *slot = number);
    }
    result.fill_big(|element| match all[element].get(op.get(Key::Part) as usize) {
        Some(&part) => rounded_quotient(part, 1 << GUARD).into(),
        None => nearest(
            all[element].iter().map(|&it| BigInt::from(it).pow(2)).sum::<BigInt>().sqrt(),
            GUARD,
        ),
    })
}

/// The roots of unity for one length, in fixed point.
struct Circle {
    places: u32,
    roots: Vec<Complex>,
}

impl Circle {
    fn new(length: usize, places: u32, is_inverse: bool) -> Result<Circle, Fault> {
        let (fixed, step) =
            (Fixed::new(places), (1_u128 << (places + 32)).div_ceil(length as u128) as i128);
        let root = |index: usize| {
            let quarters = (index as i128 * step) >> 30;
            [
                fixed.sine(quarters + fixed.one),
                fixed.sine(quarters) * if is_inverse { 1 } else { -1 },
            ]
        };
        Ok(Circle { places, roots: try_collect((0..length).map(root))? })
    }

    /// The product with a root, rounded once in each part.
    fn turned(&self, [re, im]: Complex, root: usize) -> Complex {
        let ([cos, sin], one) = (self.roots[root], 1_i128 << self.places);
        // The whole multiples of `one` need no rounding, and apart the products fit 128 bits.
        let part = |a: i128, b: i128, sin: i128| {
            a / one * cos
                + b / one * sin
                + nearest(a % one * cos + b % one * sin, self.places.into())
        };
        [part(re, im, -sin), part(im, re, sin)]
    }

    /// That of every `stride`th number.
    fn transform(&self, numbers: &[Complex], stride: usize) -> Result<Vec<Complex>, Fault> {
        let (length, plus) =
            (self.roots.len() / stride, |a: Complex, b: Complex| [a[0] + b[0], a[1] + b[1]]);
        if length % 2 == 1 {
            let term =
                |k: usize, at: usize| self.turned(numbers[at * stride], at * k % length * stride);
            return try_collect(
                (0..length).map(|k| (1..length).map(|at| term(k, at)).fold(numbers[0], plus)),
            );
        }
        let (even, odd) =
            (self.transform(numbers, 2 * stride)?, self.transform(&numbers[stride..], 2 * stride)?);
        try_collect((0..length).map(|k| {
            let (at, sign) = if k < even.len() { (k, 1) } else { (k - even.len(), -1) };
            plus(even[at], self.turned(odd[at], at * stride).map(|part| sign * part))
        }))
    }
}
