//! Prediction for linear regression, logistic regression and svm.

use mnc_descriptors::model::{Algorithm, Linear, Model};

use crate::machine::OutOfMemory;
use crate::question::Question;
use crate::sigmoid::sigmoid;
use crate::statistics::scores;

pub fn predict(model: &Model, line: Linear, question: Question) -> Result<(), OutOfMemory> {
    let unit = model.unit();
    question.answer(5 * model.features, 0, &|rows, answers, _| {
        for row in rows.iter() {
            let sum = match model.statistics {
                Some(statistics) => dot(scores(statistics, row, unit), line.weights),
                None => dot(row.iter().map(|&value| value.into()), line.weights),
            };
            let margin = sum + i128::from(unit * i64::from(line.intercept));
            // A margin that is no result is not wrapped, which would turn a sure answer around.
            let near = margin.clamp(i64::MIN.into(), i64::MAX.into()) as i64;
            match model.algorithm {
                Algorithm::LogisticRegression => answers.push(sigmoid(near / unit, unit)),
                Algorithm::Svm => answers.push(if near >= unit { unit } else { -unit }),
                _ if margin == near.into() => answers.push(near / unit),
                _ => answers.push(margin / i128::from(unit)),
            }
        }
    })
}

fn dot(values: impl Iterator<Item = i64>, weights: &[i32]) -> i128 {
    values.zip(weights).map(|(value, &weight)| i128::from(value) * i128::from(weight)).sum()
}
