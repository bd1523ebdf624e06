//! Projects rows on the components.

use mnc_descriptors::model::{LOADING_BITS, Pca};
use mnc_product::simd::{Job, Simd, run_on};

use super::nearest;
use crate::Rows;
use crate::machine::OutOfMemory;
use crate::question::{Answers, Question};

/// The components whose sums share a pass over a row, one in each lane.
const ABREAST: usize = 8;

pub fn predict(pca: Pca, question: Question) -> Result<(), OutOfMemory> {
    let (loadings, isa) = (Rows { elements: pca.loadings, ..question.rows }, question.machine.isa);
    let offsets = question.machine.zeros::<i128>(loadings.count())?;
    for (offset, loadings) in offsets.iter_mut().zip(loadings.iter()) {
        let pairs = pca.centre.iter().zip(loadings);
        let products = pairs.map(|(mean, &loading)| i128::from(mean.get()) * i128::from(loading));
        *offset = products.sum::<i128>() >> LOADING_BITS;
    }
    let groups = loadings.count().div_ceil(ABREAST);
    let panels = question.machine.zeros::<[i64; ABREAST]>(groups * loadings.features)?;
    for (component, loadings) in loadings.iter().enumerate() {
        for (lanes, &loading) in
            panels[component / ABREAST * loadings.len()..].iter_mut().zip(loadings)
        {
            lanes[component % ABREAST] = loading.into();
        }
    }
    let (panels, offsets) = (&*panels, &*offsets);
    question.answer(pca.loadings.len(), 0, &|rows, answers, _| {
        run_on(isa, Project { rows, panels, offsets, answers });
    })
}

struct Project<'a, 'b> {
    rows: Rows<'a>,
    /// For each group of components, the loadings of each feature.
    panels: &'a [[i64; ABREAST]],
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
            for (panel, offsets) in self.panels.chunks(row.len()).zip(self.offsets.chunks(ABREAST))
            {
                let mut sums = [0_i128; ABREAST];
                for (values, loadings) in row.chunks(stretch).zip(panel.chunks(stretch)) {
                    let parts = dots(values, loadings);
                    sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += i128::from(part));
                }
                for (sum, offset) in sums.iter().zip(offsets) {
                    self.answers.push(nearest(sum - offset, 1 << LOADING_BITS));
                }
            }
        }
    }
}

/// A loading is stored wide and used narrow, because a vector product takes it so.
#[inline(always)]
fn dots(values: &[i32], loadings: &[[i64; ABREAST]]) -> [i64; ABREAST] {
    let mut sums = [0; ABREAST];
    let mut add = |values: &[i32], loadings: &[[i64; ABREAST]]| {
        for (&value, loadings) in values.iter().zip(loadings) {
            // This keeps the compiler from vectorising along the row, which takes a transpose.
            core::hint::black_box(());
            for (sum, &loading) in sums.iter_mut().zip(loadings) {
                *sum += i64::from(value) * i64::from(loading as i32);
            }
        }
    };
    let (values, loadings) = (values.as_chunks::<8>(), loadings.as_chunks::<8>());
    values.0.iter().zip(loadings.0).for_each(|(values, loadings)| add(values, loadings));
    add(values.1, loadings.1);
    sums
}
