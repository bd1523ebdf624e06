//! The nests that are matrix products, which every target has its own machinery for.

use mnc_ops::Overflow;

use crate::{Access, BufferId, Index, Nest, Reducer, Scalar, Spread};

/// `left[rows, depth] × right[depth, columns]`, for each step of two loops around it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub factors: [Factor; 2],
    /// The matrices or the images, then the groups of an image's channels.
    pub batch: [Index; 2],
    pub rows: Index,
    pub depth: Index,
    pub columns: Index,
    /// With it, the right factor is an image, and each of its windows is a column.
    pub window: Option<Window>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Factor {
    pub buffer: BufferId,
    /// What a step of each of the batch's loops adds to its positions.
    pub strides: [Index; 2],
    pub spread: Option<Spread>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub channels: Index,
    /// These are each for the height and the width.
    pub image: [Index; 2],
    pub kernel: [Index; 2],
    pub result: [Index; 2],
    pub stride: [i64; 2],
    pub dilation: [i64; 2],
    pub padding: [i64; 2],
}

impl Factor {
    pub fn is_shared(&self) -> bool {
        self.strides.iter().all(|stride| stride.is(0))
    }

    /// `at` is within one matrix. The batch's loops are the outermost two.
    pub fn at(&self, at: Index) -> Access {
        let start = Index::counter(0) * &self.strides[0] + Index::counter(1) * &self.strides[1];
        Access { spread: self.spread, ..Access::new(self.buffer, start + at) }
    }
}

impl Product {
    /// The level of the loop over the rows in its nest.
    pub const ROWS: usize = 2;

    pub fn over_windows(
        factors: [Factor; 2],
        batch: [Index; 2],
        rows: Index,
        window: Window,
    ) -> Product {
        let depth = &window.channels * &window.kernel[0] * &window.kernel[1];
        Product {
            factors,
            batch,
            rows,
            depth,
            columns: window.result.iter().product(),
            window: Some(window),
        }
    }

    pub fn buffers(&self) -> [BufferId; 2] {
        self.factors.each_ref().map(|factor| factor.buffer)
    }

    pub fn is_single(&self) -> bool {
        self.batch.iter().all(|length| length.is(1))
    }

    /// The outer loops, the inner loops and the two factors of its nest.
    pub fn layout(&self) -> (Vec<Index>, Vec<Index>, [Access; 2]) {
        let Product { factors: [left, right], batch, rows, depth, columns, window } = self.clone();
        let counter = |level: usize| Index::counter(Product::ROWS + level);
        let (across, inner, right) = match window {
            None => (
                vec![columns.clone()],
                vec![depth.clone()],
                right.at(counter(2) * &columns + counter(1)),
            ),
            Some(Window {
                channels,
                image: [height, width],
                kernel,
                result,
                stride,
                dilation,
                padding,
            }) => {
                let [y, x] = [0, 1].map(|at| {
                    counter(at + 1) * stride[at] + counter(at + 4) * dilation[at] - padding[at]
                });
                let right = right.at((counter(3) * &height + &y) * &width + &x);
                let right = Access { within: vec![[y, height], [x, width]], ..right };
                (result.into(), [&[channels][..], &kernel].concat(), right)
            }
        };
        let outer = [&batch[..], &[rows], &across].concat();
        let left = left.at(counter(0) * depth + Index::dense(outer.len(), &inner));
        (outer, inner, [left, right])
    }

    /// The product that a nest computes, and how it narrows each sum.
    pub fn of(nest: &Nest) -> Option<(Product, Overflow)> {
        let [_, _, term, total, last] = &nest.body.0[..] else { return None };
        let (&Scalar::Narrow(overflow), [left, right]) = (&last.scalar, &nest.operands[..]) else {
            return None;
        };
        let (left, right) = (left.access()?, right.access()?);
        let factors = [left, right].map(|it| Factor {
            buffer: it.buffer,
            strides: [0, 1].map(|level| it.at.stride(level)),
            spread: it.spread,
        });
        let (batch, outer) =
            nest.outer.split_first_chunk().map(|(batch, outer)| (batch.clone(), outer))?;
        let product = match (outer, &nest.inner[..], &right.within[..]) {
            ([rows, columns], [depth], []) => {
                let [rows, depth, columns] = [rows, depth, columns].map(Index::from);
                Product { factors, batch, rows, depth, columns, window: None }
            }
            ([rows, down, across], [channels, tall, wide], [[y, height], [x, width]]) => {
                let pair = |sides: [&Index; 2]| sides.map(Index::from);
                let steps =
                    |level: usize| Some([y.stride(level).fixed()?, x.stride(level + 1).fixed()?]);
                let window = Window {
                    channels: channels.into(),
                    image: pair([height, width]),
                    kernel: pair([tall, wide]),
                    result: pair([down, across]),
                    stride: steps(Product::ROWS + 1)?,
                    dilation: steps(Product::ROWS + 4)?,
                    padding: [-y.constant, -x.constant],
                };
                Product::over_windows(factors, batch, rows.into(), window)
            }
            _ => return None,
        };
        let is_sum_of_products = (&term.scalar, &term.inputs[..]) == (&Scalar::Mul, &[0, 1])
            && total.scalar == Scalar::Reduce(Reducer::Sum);
        let is_laid_out = product.layout().2.each_ref() == [left, right]
            && nest.place == Index::dense(0, &nest.outer);
        (is_sum_of_products && is_laid_out).then_some((product, overflow))
    }
}
