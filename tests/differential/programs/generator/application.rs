//! Gives an op parameters and operands that fit each other.

use mnc_descriptors::packed::Width;
use mnc_ops::{Family, Key, Op, OpKind};

use super::Generator;
use super::operand::{apply, clipped};
use crate::programs::sample::Term;
use crate::values::{Draw, packed_weights, pick};

impl Generator<'_> {
    pub fn application(&mut self, kind: OpKind) -> Option<Term> {
        let mut op = Op::from(kind);
        for key in kind.keys() {
            if key == Key::Axes {
                let rank = self.rng.i32(0..5);
                let mut axes =
                    Vec::from_iter((0..rank).map(|axis| axis - rank * self.rng.i32(0..2)));
                self.rng.shuffle(&mut axes);
                op = op.with_list(key, &axes);
                continue;
            }
            op = self.parameter(key, &op).map_or(op, |value| op.with(key, value));
        }
        self.nesting += 1;
        let operands = self.operands(&op);
        self.nesting -= 1;
        Some(apply(op, operands?))
    }

    fn parameter(&mut self, key: Key, op: &Op) -> Option<i64> {
        let value = match key {
            Key::Axis if matches!(op.kind.family(), Family::Normalization(_)) => {
                self.rng.i64(-1..3)
            }
            Key::Axis => self.rng.i64(0..3),
            Key::Index | Key::Sections | Key::KernelSize | Key::Stride => self.rng.i64(0..4),
            Key::Padding => self.rng.i64(-1..4),
            Key::Lo => self.element(),
            Key::Hi => self.element().max(op.get(Key::Lo)),
            Key::Stream => return None,
            Key::Round => self.rng.i64(0..5),
            Key::Output => return self.rng.bool().then_some(1),
            Key::Bits => pick(self.rng, &[8, 16, 16, 9]),
            Key::Standardize => self.rng.i64(0..2),
            Key::Rows | Key::Cols | Key::Dim0 | Key::Dim1 | Key::Dim2 | Key::Dim3 => {
                let is_matrix = op.given(Key::Rows).or(op.given(Key::Cols)).is_some();
                let may_follow = match key {
                    Key::Dim0 => !is_matrix,
                    Key::Dim1 => op.given(Key::Dim0).is_some(),
                    Key::Dim2 => op.given(Key::Dim1).is_some(),
                    Key::Dim3 => op.given(Key::Dim2).is_some(),
                    _ => true,
                };
                let length = pick(self.rng, &[-1, -1, 1, self.lengths[0], self.lengths[1]]);
                let is_left_out =
                    self.one_in(if matches!(key, Key::Rows | Key::Cols) { 2 } else { 4 });
                return (may_follow && !is_left_out).then_some(length);
            }
            _ => self.rng.i64(0..6),
        };
        (!self.one_in(4)).then_some(value)
    }

    fn operands(&mut self, op: &Op) -> Option<Vec<Term>> {
        use OpKind::*;
        let kind = op.kind;
        Some(match (kind.family(), kind) {
            (_, Diag) => vec![self.of_rank(1)?.0],
            (Family::Constructor(_), _) => (0..kind.arity())
                .map(|at| if at < kind.size_operands() { self.size() } else { self.scalar() })
                .collect(),
            (_, Sqrt | Isqrt) if !self.one_in(4) => vec![apply(Relu, [self.any()])],
            (_, Exp) if !self.one_in(4) => {
                let top = 7616 * 10_i64.pow(self.sample.places) / 1000;
                vec![clipped(self.any(), i32::MIN.into(), top.min(i32::MAX.into()))]
            }
            (Family::Elementwise(_), _) if kind.arity() > 1 => self.alike(kind)?,
            (_, Permute) => vec![self.of_rank(op.list(Key::Axes)?.len())?.0],
            (_, Matmul) => self.factors()?,
            (_, Determinant | Adjugate) => {
                let side = self.rng.i64(1..=8);
                vec![self.of_shape(&[side; 2])?]
            }
            (_, Transpose | PackRows | ProfileVector) => vec![self.matrix_for(kind)?.0],
            (_, Batchnorm) => {
                let first = self.any();
                let channels = *self.shape_of(&first)?.last()?;
                let statistic = |_| {
                    if self.one_in(3) { Some(self.scalar()) } else { self.of_shape(&[channels]) }
                };
                let [mean, variance, gain, shift] = std::array::from_fn(statistic);
                vec![first, mean?, apply(Relu, [variance?]), gain?, shift?]
            }
            (Family::Spatial(_), _) => {
                let rank = self.rng.usize(2..=3);
                let (image, shape) = self.of_rank(rank)?;
                let [filters, height, width] = [7, 4, 4].map(|end| self.rng.i64(1..end));
                let kernel = [filters, if rank == 3 { shape[0] } else { 1 }, height, width];
                if kind == Conv2d { vec![image, self.of_shape(&kernel)?] } else { vec![image] }
            }
            (_, Concat) => {
                let first = self.any();
                let mut shape = self.shape_of(&first)?;
                *shape.get_mut(op.get(Key::Axis) as usize)? = self.length();
                vec![first, self.of_shape(&shape)?]
            }
            (_, PackedMatmul) => {
                let (rows, shape) = self.matrix_for(kind)?;
                let (width, columns) = (pick(self.rng, &Width::ALL), self.length());
                let weights =
                    packed_weights(self.rng, width, [shape[1], columns], Draw::Within(-1, 9));
                vec![
                    if self.one_in(3) { apply(PackRows, [rows]) } else { rows },
                    self.input(weights)?,
                ]
            }
            (_, MlPredict) => {
                let fit = OpKind::fit(self.rng.i64(4..=9))?;
                let model = self.application(fit)?;
                let Term::Apply(_, training) = &model else { return None };
                let shape = [self.length(), self.shape_of(&training[0])?[1]];
                vec![model, self.of_shape(&shape)?]
            }
            (Family::Service(_), _) => {
                let (rows, shape) = self.matrix_for(kind)?;
                vec![rows, self.of_shape(&shape[..1])?]
            }
            _ => vec![self.any()],
        })
    }

    fn alike(&mut self, kind: OpKind) -> Option<Vec<Term>> {
        let (first, mut operands) = (self.any(), Vec::new());
        for _ in 1..kind.arity() {
            operands.push(match self.rng.u8(..8) {
                0..=2 => self.scalar(),
                choice if kind == OpKind::ScalarMul => {
                    self.of_shape(&[1; 2][..usize::from(choice % 3)])?
                }
                3 => first.clone(),
                _ => {
                    let shape = self.shape_of(&first)?;
                    self.of_shape(&shape)?
                }
            });
        }
        operands.insert(if self.one_in(3) { self.rng.usize(1..kind.arity()) } else { 0 }, first);
        Some(operands)
    }

    /// Outer products, square factors and transposed ones each have a path of their own.
    fn factors(&mut self) -> Option<Vec<Term>> {
        let (left, depth) = if self.one_in(6) {
            let shape = [self.length(), 1];
            (self.of_shape(&shape)?, 1)
        } else {
            self.of_rank(2).map(|(left, shape)| (left, shape[1]))?
        };
        let columns = if self.one_in(3) { depth } else { self.length() };
        let right = if self.one_in(5) {
            apply(OpKind::Transpose, [self.of_shape(&[columns, depth])?])
        } else {
            self.of_shape(&[depth, columns])?
        };
        Some(vec![left, right])
    }

    /// The plain versions of the services are slow on a large one.
    fn matrix_for(&mut self, kind: OpKind) -> Option<(Term, Vec<i64>)> {
        let is_quick = |shape: &[i64]| shape.iter().all(|&length| length <= 40);
        self.of_rank(2)
            .filter(|(_, shape)| !matches!(kind.family(), Family::Service(_)) || is_quick(shape))
    }
}
