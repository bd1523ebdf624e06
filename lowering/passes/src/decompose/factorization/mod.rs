//! The factors of a matrix, by the fixed-point steps that `docs/functions.md` defines.

mod elimination;
mod lines;
mod reflections;
mod rotations;

use mnc_ops::family::Factorization;
use mnc_ops::{Key, Op};
use mnc_primitives::{Index, Reducer};

use super::products::for_terms;
use super::site::Site;
use super::tensor::{END, Tensor, counters};
use lines::{Lines, PLACES, first_largest};
use reflections::Triangle;
use rotations::Spectrum;

pub fn decompose(site: &mut Site, kind: Factorization, op: &Op, operands: &[Tensor]) {
    let (a, output, unit, [row, column]) =
        (&operands[0], op.get(Key::Output), site.unit, counters());
    let rows = Lines::dense(a, &a.length(0), &a.length(1));
    let result = [site.result.length(0), site.result.span(1, END)];
    match kind {
        Factorization::Cholesky => elimination::cholesky(site, &rows),
        Factorization::Lu => elimination::lu(site, op, &rows),
        Factorization::Qr => {
            let triangle = Triangle::shared(site, op, &rows.turned());
            if output == 1 {
                return site
                    .compute((&result, &[]), |b| triangle.at(b, &row, &column).nearest(PLACES));
            }
            let basis = triangle.basis(site);
            site.compute((&result, &[]), |b| {
                (b.read(basis.at(&column, &row)) * unit).nearest(PLACES).between(-unit, unit)
            });
        }
        Factorization::Solve => {
            let sides = Lines::dense(&operands[1], &rows.count, &operands[1].span(1, END)).turned();
            Triangle::shared(site, op, &rows.turned()).solve(site, &sides);
        }
        Factorization::Eigendecomp => eigendecomp(site, op, &rows),
        Factorization::Svd => svd(site, op, &rows),
    }
}

fn eigendecomp(site: &mut Site, op: &Op, a: &Lines) {
    let ([first, second], scale, square) = (counters(), op.get(Key::Scale), a.loops());
    let [values, vectors] = site.shared(op, |site| {
        let differs = site.temporary("differs", (&square, &[]), |b| {
            !b.read(a.at(&first, &second)).equals(b.read(a.at(&second, &first)))
        });
        site.require(&differs, 0, 0);
        let Spectrum { values, vectors } = Spectrum::of(site, a);
        [values, vectors.elements]
    });
    if op.get(Key::Output) == 0 {
        return site.compute((&square[..1], &[]), |b| b.read(values.at(&first)).nearest(PLACES));
    }
    let own = Index::dense(0, &square);
    let rounded = site.temporary("rounded", (&square, &[]), |b| {
        (b.read(vectors.at(&own)) * scale).nearest(PLACES).between(-scale, scale)
    });
    let largest = site.temporary("largest", square.split_at(1), |b| {
        first_largest(b.read(rounded.at(&own)).abs(), b.read(&second))
    });
    site.compute((&square, &[]), |b| {
        let vector = rounded.at(&second * &a.count);
        b.read(rounded.at(&vector.at + &first))
            .signed_as(b.look_up(vector, b.read(largest.at(&second))))
    });
}

/// The vectors along the shorter side are those of the Gram matrix, and the others follow.
fn svd(site: &mut Site, op: &Op, a: &Lines) {
    let ([first, second, third], unit, output) = (counters(), site.unit, op.get(Key::Output));
    let (is_wide, shorter) = (a.length.exceeds(&a.count), a.count.at_most(&a.length));
    let (is_tall, longer) = (Index::from(1) - &is_wide, &a.count + &a.length - &shorter);
    let strides = [&is_tall + &is_wide * &a.length, &is_wide + &is_tall * &a.length];
    let long = Lines {
        elements: a.elements.clone(),
        count: shorter.clone(),
        length: longer.clone(),
        strides,
    };
    let [short, columns, exponents, normals] = site.shared(op, |site| {
        let gram =
            site.temporary("gram", (&[shorter.clone(), shorter.clone()], &longer.alone()), |b| {
                (b.read(long.at(&first, &third)) * b.read(long.at(&second, &third)))
                    .reduce(Reducer::Sum)
            });
        let short = Spectrum::of(site, &Lines::dense(&gram, &shorter, &shorter)).vectors;
        let images = site.temporary("images", (&long.loops(), &shorter.alone()), |b| {
            (b.read(short.at(&first, &third)) * b.read(long.at(&third, &second)))
                .reduce(Reducer::Sum)
        });
        let [columns, exponents, normals] =
            Triangle::parts(site, &Lines::dense(&images, &shorter, &longer));
        [short.elements, columns, exponents, normals]
    });
    let triangle = Triangle::from_parts(&long, [columns, exponents, normals]);
    let diagonal = for_terms(|b| triangle.at(b, &first, &first));
    if output == 1 {
        // Rounding could put two that are nearly equal out of order.
        return site.compute_part((&[], &[shorter]), first.clone(), |b| {
            diagonal(b).abs().nearest(2 * PLACES).reduce(Reducer::Min)
        });
    }
    let (basis, result) = (triangle.basis(site), [0, 1].map(|axis| site.result.length(axis)));
    let (rank, at) = if output == 0 { (&second, &first) } else { (&first, &second) };
    let (is_long, is_short) = if output == 0 { (&is_tall, &is_wide) } else { (&is_wide, &is_tall) };
    site.compute((&result, &[]), |b| {
        let long =
            b.read(basis.at(rank, at * is_long)).signed_as(b.read(triangle.columns.at(rank, rank)));
        let fraction =
            b.read(is_long).select(long, b.read(short.at(rank * &shorter + at * is_short)));
        (fraction * unit).nearest(PLACES).between(-unit, unit)
    });
}
