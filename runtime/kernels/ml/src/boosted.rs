//! Prediction for xgboost.

use mnc_descriptors::model::{Boosted, Model};

use crate::machine::OutOfMemory;
use crate::question::Question;
use crate::sigmoid::sigmoid;

pub fn predict(model: &Model, boosted: Boosted, question: Question) -> Result<(), OutOfMemory> {
    let (unit, splits) = (model.unit(), (1 << boosted.depth) - 1);
    let trees = boosted.trees.chunks_exact(3 * splits + 1);
    question.answer(4 * trees.len() * boosted.depth, 0, &|rows, answers, _| {
        for row in rows.iter() {
            let leaves = trees.clone().map(|tree| {
                let place = (0..boosted.depth).fold(0, |place, level| {
                    let split = (1 << level) - 1 + place;
                    place + (usize::from(row[tree[split] as usize] > tree[splits + split]) << level)
                });
                tree[2 * splits + place]
            });
            // The sum wraps as it did in the flows of the fit.
            answers.push(sigmoid(leaves.fold(0, i32::wrapping_add).into(), unit));
        }
    })
}
