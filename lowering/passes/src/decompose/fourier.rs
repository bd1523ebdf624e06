//! The Fourier transforms. The odd factor of the length is summed directly, and each factor of 2 is
//! a stage of Pease's form, in which every stage reads and writes in the same pattern.

use mnc_ops::family::Transform;
use mnc_ops::shape::{MAX_ELEMENTS, MAX_ODD_FACTOR};
use mnc_ops::{Key, Op, Rounding};
use mnc_primitives::{Access, BigInt, Bounds, Builder, Function, Index, Reducer, Scalar, Term};

use super::fixed::Fixed;
use super::products::for_terms;
use super::site::Site;
use super::tensor::{Tensor, counters};

/// `fft2d` works with this many binary places.
const GUARD: i64 = 16;

/// Lines of complex numbers, and how to transform them.
struct Signal<'a> {
    elements: &'a Tensor,
    lines: Index,
    length: Index,
    /// From line to line, from number to number and, unless they are real, from part to part.
    strides: (Index, Index, Option<Index>),
    /// That of the roots of unity.
    fixed: Fixed,
    is_inverse: bool,
    /// No part is ever larger.
    most: BigInt,
}

pub fn decompose(site: &mut Site, kind: Transform, op: &Op, x: &Tensor) {
    let ([rows, columns], [line, part, number]) = ([x.length(-2), x.length(-1)], counters());
    // A part grows by at most √2 and the number of terms, and by their rounding.
    let grown = |size: &BigInt, terms: &Index, longest: i64| {
        (size * 3 / 2 + 1) * terms.fixed().unwrap_or(longest)
    };
    let size = site.bounds(x).magnitude();
    if kind == Transform::Fft2d {
        let (factor, fixed) = (op.get(Key::Scale) << GUARD, Fixed::new(58));
        let [parts] = site.shared(op, |site| {
            let (most, strides) =
                (grown(&(size * factor), &columns, 4096), (columns.clone(), 1.into(), None));
            let signal = Signal {
                elements: x,
                lines: rows.clone(),
                length: columns.clone(),
                strides,
                fixed,
                is_inverse: false,
                most,
            };
            let elements = &signal.spectrum(site, |_, element| element * factor);
            let (most, strides) =
                (grown(&signal.most, &rows, 4096), (1.into(), &columns * 2, Some(columns.clone())));
            [Signal {
                elements,
                lines: columns.clone(),
                length: rows.clone(),
                strides,
                most,
                ..signal
            }
            .spectrum(site, |_, element| element)]
        });
        let [row, column] = counters();
        return site.compute((&[rows.clone(), columns], &[]), |b| {
            let [re, im] = [0, 1].map(|part| b.read(parts.at((&column * 2 + part) * &rows + &row)));
            [re, im, (re * re + im * im).root()][op.get(Key::Part) as usize]
                .shifted(GUARD, Rounding::HalfAway)
        });
    }
    // As many binary places as 64 bits have room for, but no more than the rounding needs.
    let guard = site.table("guard", (&[], &[]), |b| {
        let bits = (b.read(&rows) - 1).apply(Scalar::Bits);
        (-bits + 30).min((bits >> 1) + 6).max(0)
    });
    let most = grown(
        &(size << site.bounds(&guard).ends::<u32>().map_or(0, |(_, most)| most)),
        &rows,
        MAX_ELEMENTS,
    );
    let (lines, is_inverse, strides) =
        (x.span(0, -2), kind == Transform::Ifft, (&rows * 2, 2.into(), Some(1.into())));
    let signal = Signal {
        elements: x,
        lines: lines.clone(),
        length: rows.clone(),
        strides,
        fixed: Fixed::new(30),
        is_inverse,
        most: most.min((1_i64 << 62).into()),
    };
    let parts = signal.spectrum(site, |b, element| element << b.read(guard.at(0)));
    let (loops, place) = ([lines, 2.into(), rows.clone()], (line * &rows + number) * 2 + part);
    site.compute_part((&loops, &[]), place, |b| {
        let (exact, guard) = (b.read(parts.at(Index::dense(0, &loops))), b.read(guard.at(0)));
        let count = if is_inverse { b.read(&rows).between(1, MAX_ELEMENTS) } else { b.number(1) };
        let size = (exact.abs() + ((count << guard) >> 1)) >> guard;
        if is_inverse { size / count } else { size }.signed_as(exact)
    });
}

impl Signal<'_> {
    /// The transform of each line, as its real parts and then its imaginary ones.
    fn spectrum(
        &self,
        site: &mut Site,
        scaled: impl for<'b> Fn(&'b Builder, Term<'b>) -> Term<'b>,
    ) -> Tensor {
        let (n, bounds, [line, part, third, fourth, fifth]) =
            (&self.length, self.bounds(), counters());
        let stages = n.derived(Function::Twos, 0);
        let runs = Index::from(1).derived(Function::Shl, &stages);
        let (odd, roots) = (n.over(&runs), self.roots(site));
        let reversed = site.table("reversed", (&runs.alone(), &[stages.at_least(1)]), |b| {
            let [index, bit] = counters().map(|counter| b.read(counter));
            let moved =
                ((index >> bit.between(0, 30)) & 1) << (b.read(&stages) - 1 - bit).clamp(0, 30);
            moved.reduce(Reducer::Sum).between(0, MAX_ELEMENTS)
        });
        let loops = [self.lines.clone(), 2.into(), odd.clone(), runs.clone()];
        let (apart, step, across) = &self.strides;
        let mut state = site.temporary("shuffled", (&loops, &[]), |b| {
            let first =
                &line * apart + &part * across.clone().unwrap_or_default() + &third * &runs * step;
            let offset =
                (b.read(reversed.at(&fourth)) * b.read(step)).within(&self.elements.positions());
            let element = scaled(b, b.look_up(self.elements.at(first), offset)).within(&bounds);
            if across.is_some() { element } else { b.read(&part).select(0, element) }
        });
        if !odd.is(1) {
            state = site.temporary("direct", (&loops, &odd.alone()), |b| {
                let [k, term, odd] =
                    [&third, &fifth, &odd].map(|it| b.read(it).between(0, MAX_ODD_FACTOR));
                let root =
                    ((k * term - k * term / odd * odd) * b.read(&runs)).within(&roots.positions());
                let [cos, sin] =
                    [0.into(), n.clone()].map(|first: Index| b.look_up(roots.at(first), root));
                let own = self.parts(&state, &fifth * &runs + &fourth).map(|it| b.read(it));
                self.turned(own, cos, b.read(&part).select(sin, -sin))
                    .reduce(Reducer::Sum)
                    .within(&bounds)
            });
        }
        if let Some(stages) = stages.fixed() {
            return (0..stages).fold(state, |state, stage| {
                self.stage(site, &state, &roots, runs.over(2 << stage))
            });
        }
        let all =
            site.variable("spectrum", &state.count.alone(), bounds, |b| b.read(state.at(&line)));
        site.repeat(stages, None, |site, stage| {
            let next = self.stage(
                site,
                &all,
                &roots,
                runs.over(Index::from(2).derived(Function::Shl, stage)),
            );
            site.copy(&all, &next);
        });
        all
    }

    /// Joins the transforms of the even and the odd numbers, leaving `runs` of them to join.
    fn stage(&self, site: &mut Site, state: &Tensor, roots: &Tensor, runs: Index) -> Tensor {
        let (n, half, bounds, [line, part, third, fourth]) =
            (&self.length, self.length.over(2), self.bounds(), counters());
        // The sines as the real parts need them, then as the imaginary ones do, then the cosines.
        let factors = site.table("factors", (&[3.into(), half.clone()], &[]), |b| {
            let [row, pair] = counters().map(|counter| b.read(counter));
            let root = (pair & -b.read(&runs)) + row.less(2).select(b.read(n), 0);
            let factor = b.look_up(roots.at(0), root.within(&roots.positions()));
            row.select(factor, -factor)
        });
        let pairs = [self.lines.clone(), 2.into(), half.clone()];
        let turned = site.temporary("turned", (&pairs, &[]), |b| {
            let [cos, sin] =
                [&half * 2, &part * &half].map(|first| b.read(factors.at(first + &third)));
            self.turned(self.parts(state, &third * 2 + 1).map(|it| b.read(it)), cos, sin)
                .within(&bounds)
        });
        site.temporary(
            "joined",
            (&[self.lines.clone(), 2.into(), 2.into(), half.clone()], &[]),
            |b| {
                let turned = b.read(turned.at((&line * 2 + &part) * &half + &fourth));
                (b.read(state.at((&line * 2 + &part) * n + &fourth * 2))
                    + b.read(&third).select(-turned, turned))
                .within(&bounds)
            },
        )
    }

    /// The cosines, then the sines.
    fn roots(&self, site: &mut Site) -> Tensor {
        let Fixed { places, one } = self.fixed;
        let length = for_terms(|b| b.read(&self.length).between(1, MAX_ELEMENTS));
        let step = for_terms(|b| ((b.number(1) << (places + 32)) + length(b) - 1) / length(b));
        site.table("roots", (&[2.into(), self.length.clone()], &[]), |b| {
            let [is_sine, index] = counters().map(|counter| b.read(counter));
            let quarters =
                (index * step(b)).within(&Bounds::new(0, BigInt::from(5 * one) << 30)) >> 30;
            let size = self.fixed.sine(quarters + is_sine.select(0, one));
            if self.is_inverse { size } else { is_sine.select(-size, size) }
        })
    }

    /// The part of a number that the second loop is at, then its other part.
    fn parts(&self, state: &Tensor, number: Index) -> [Access; 2] {
        let [line, part] = counters();
        [part.clone(), Index::from(1) - part]
            .map(|part| state.at((&line * 2 + part) * &self.length + &number))
    }

    /// One part of the product with a root, rounded once.
    fn turned<'b>(&self, [own, other]: [Term<'b>; 2], cos: Term<'b>, sin: Term<'b>) -> Term<'b> {
        let (Fixed { places, one }, bits) =
            (self.fixed, self.most.bits() as i64 + self.fixed.places + 3);
        let sum = |of: &dyn Fn(Term<'b>) -> Term<'b>| of(own) * cos + of(other) * sin;
        if bits <= 64 {
            return sum(&|part| part).nearest(places);
        }
        // The whole multiples of `one` need no rounding, and apart the products are far narrower.
        sum(&|part| part >> places) + sum(&|part| part & (one - 1)).nearest(places)
    }

    fn bounds(&self) -> Bounds {
        Bounds::new(-&self.most, self.most.clone())
    }
}
