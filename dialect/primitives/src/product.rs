//! The nests that are matrix products, which every target has its own machinery for.

use mnc_ops::Overflow;

use crate::{Access, BufferId, Index, Nest, Reducer, Scalar};

/// `left[rows, depth] × right[depth, columns]`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub factors: [BufferId; 2],
    pub rows: Index,
    pub depth: Index,
    pub columns: Index,
    /// With it, the right factor is an image, and each of its windows is a column.
    pub window: Option<Window>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub channels: Index,
    /// These are each a height and a width.
    pub image: [Index; 2],
    pub kernel: [Index; 2],
    pub result: [Index; 2],
    pub stride: i64,
    pub padding: i64,
}

impl Product {
    pub fn over_windows(factors: [BufferId; 2], rows: Index, window: Window) -> Product {
        let depth = &window.channels * &window.kernel[0] * &window.kernel[1];
        Product {
            factors,
            rows,
            depth,
            columns: window.result.iter().product(),
            window: Some(window),
        }
    }

    /// The outer loops, the inner loops and the two factors of its nest.
    pub fn layout(&self) -> (Vec<Index>, Vec<Index>, [Access; 2]) {
        let Product { factors: [left, right], rows, depth, columns, .. } = self.clone();
        let counter = Index::counter;
        let (outer, inner, right) = match self.window.clone() {
            None => {
                let right = Access::new(right, counter(2) * &columns + counter(1));
                (vec![rows, columns], vec![depth.clone()], right)
            }
            Some(Window { channels, image: [height, width], kernel, result, stride, padding }) => {
                let [y, x] = [1, 2].map(|at| counter(at) * stride + counter(at + 3) - padding);
                let right = Access::new(right, (counter(3) * &height + &y) * &width + &x);
                let right = Access { within: vec![[y, height], [x, width]], ..right };
                ([&[rows][..], &result].concat(), [&[channels][..], &kernel].concat(), right)
            }
        };
        let left = Access::new(left, counter(0) * depth + Index::dense(outer.len(), &inner));
        (outer, inner, [left, right])
    }

    /// The product that a nest computes, and how it narrows each sum.
    pub fn of(nest: &Nest) -> Option<(Product, Overflow)> {
        let [_, _, term, total, last] = &nest.body.0[..] else { return None };
        let (&Scalar::Narrow(overflow), [left, right]) = (&last.scalar, &nest.operands[..]) else {
            return None;
        };
        let (left, right) = (left.access()?, right.access()?);
        let factors = [left.buffer, right.buffer];
        let product = match (&nest.outer[..], &nest.inner[..], &right.within[..]) {
            ([rows, columns], [depth], []) => {
                let [rows, depth, columns] = [rows, depth, columns].map(Index::from);
                Product { factors, rows, depth, columns, window: None }
            }
            ([rows, down, across], [channels, tall, wide], [[y, height], [_, width]]) => {
                let pair = |sides: [&Index; 2]| sides.map(Index::from);
                let window = Window {
                    channels: channels.into(),
                    image: pair([height, width]),
                    kernel: pair([tall, wide]),
                    result: pair([down, across]),
                    stride: y.stride(1).fixed()?,
                    padding: -y.constant,
                };
                Product::over_windows(factors, rows.into(), window)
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
