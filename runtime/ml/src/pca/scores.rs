//! Projects rows on the components.

use mnc_product::simd::{Job, Simd, run_on};

use super::nearest;
use crate::machine::OutOfMemory;
use crate::predict::{Answers, Question};
use crate::{LOADING_BITS, Pca, Rows};

pub fn predict(pca: Pca, question: Question) -> Result<(), OutOfMemory> {
    let (loadings, isa) = (Rows { elements: pca.loadings, ..question.rows }, question.machine.isa);
    let offsets = question.machine.zeros::<i128>(loadings.count())?;
    for (offset, loadings) in offsets.iter_mut().zip(loadings.iter()) {
        let pairs = pca.centre.iter().zip(loadings);
        let products = pairs.map(|(mean, &loading)| i128::from(mean.get()) * i128::from(loading));
        *offset = products.sum::<i128>() >> LOADING_BITS;
    }
    let offsets = &*offsets;
    question.answer(pca.loadings.len(), 0, &|rows, answers, _| {
        run_on(isa, Project { rows, loadings, offsets, answers });
    })
}

struct Project<'a, 'b> {
    rows: Rows<'a>,
    loadings: Rows<'a>,
    offsets: &'a [i128],
    answers: &'a mut Answers<'b>,
}

impl Job for Project<'_, '_> {
    fn run<S: Simd>(self, simd: S) {
        simd.base().enable(
            #[inline(always)]
            || self.project(),
        );
    }
}

impl Project<'_, '_> {
    #[inline(always)]
    fn project(self) {
        let largest = self.rows.elements.iter().fold(0, |bits, value| bits | value.unsigned_abs());
        // So many products sum within int64, where the loop is vectorised.
        let stretch = (u32::MAX / largest.max(1)) as usize;
        for row in self.rows.iter() {
            for (loadings, offset) in self.loadings.iter().zip(self.offsets) {
                let mut sum = -offset;
                for (values, loadings) in row.chunks(stretch).zip(loadings.chunks(stretch)) {
                    sum += i128::from(dot(values, loadings));
                }
                self.answers.push(nearest(sum, 1 << LOADING_BITS));
            }
        }
    }
}

/// Reads two values as one word, because a vector product takes them from there as they lie.
#[inline(always)]
fn dot(left: &[i32], right: &[i32]) -> i64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<2>(), right.as_chunks::<2>());
    let mut sum = match (left_rest, right_rest) {
        (&[left], &[right]) => i64::from(left) * i64::from(right),
        _ => 0,
    };
    for (&left, &right) in left.iter().zip(right) {
        let [left, right]: [i64; 2] = bytemuck::cast([left, right]);
        sum += i64::from(left as i32) * i64::from(right as i32) + (left >> 32) * (right >> 32);
    }
    sum
}
