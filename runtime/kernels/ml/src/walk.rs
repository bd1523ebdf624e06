//! Prediction for a decision tree and an isolation forest.

use mnc_descriptors::model::{Algorithm, Model, Node, PATH_BITS, Trees};

use crate::Rows;
use crate::machine::OutOfMemory;
use crate::question::Question;

/// Rows that descend together, so that one's loads hide another's.
const ABREAST: usize = 8;

pub fn predict(model: &Model, trees: Trees, question: Question) -> Result<(), OutOfMemory> {
    let whole = (trees.roots.len() as i128) << PATH_BITS;
    question.answer(40 * trees.roots.len(), 0, &|rows, answers, _| {
        for rows in rows.runs(ABREAST) {
            let totals = leaf_totals(trees, rows);
            for &total in &totals[..rows.count()] {
                match model.algorithm {
                    Algorithm::DecisionTree => answers.push(total),
                    _ => answers.push(i128::from(total) * i128::from(model.unit()) / whole),
                }
            }
        }
    })
}

fn leaf_totals(Trees { roots, nodes }: Trees, rows: Rows) -> [i64; ABREAST] {
    let last = rows.count() - 1;
    let rows: [_; ABREAST] = core::array::from_fn(|index| rows.row(index.min(last)));
    let mut totals = [0; ABREAST];
    for &root in roots {
        let (mut places, mut has_moved) = ([root; ABREAST], true);
        while has_moved {
            has_moved = false;
            for (place, row) in places.iter_mut().zip(rows) {
                let Node { feature, threshold, left, right, .. } = nodes[*place as usize];
                let goes_left = row[feature as usize] <= threshold;
                let next = core::hint::select_unpredictable(goes_left, left, right);
                has_moved |= next != *place;
                *place = next;
            }
        }
        for (total, place) in totals.iter_mut().zip(places) {
            *total += i64::from(nodes[place as usize].answer);
        }
    }
    totals
}
