//! Sends a question to the model's algorithm, and shares its rows among threads.

use crate::machine::{Machine, OutOfMemory};
use crate::{Algorithm, Model, Payload, Rows, bayes, boosted, hmm, kmeans, knn, linear, pca, walk};

/// The rows that a thread answers at a time.
const RUN_ROWS: usize = 64;

/// Turns the exact value of the result's element at an index into the one to store.
pub type Narrow<'a> = &'a (dyn Fn(usize, i128) -> i32 + Sync);

/// A set of algorithms, for [`predict`].
pub const fn only(algorithms: &[Algorithm]) -> u32 {
    match algorithms {
        [] => 0,
        [first, rest @ ..] => 1 << *first as u32 | only(rest),
    }
}

/// Fills `answers` for rows that the model has admitted.
///
/// The model's algorithm is one of the set `LINKED`, and no other's code is linked.
pub fn predict<const LINKED: u32>(
    model: &Model,
    rows: Rows,
    answers: &mut [i32],
    narrow: Narrow,
    machine: Machine,
) -> Result<(), OutOfMemory> {
    if answers.is_empty() {
        return Ok(());
    }
    let rows = match (model.statistics, model.payload) {
        // A linear model keeps its scores wide.
        (None, _) | (_, Payload::Linear(_)) => rows,
        (Some(statistics), _) => statistics.standardize(rows, model.unit(), machine)?,
    };
    let question = Question { rows, answers, narrow, machine };
    macro_rules! is_linked {
        ($($algorithm:ident)|*) => { const { LINKED & only(&[$(Algorithm::$algorithm),*]) != 0 } };
    }
    match model.payload {
        Payload::Linear(line) if is_linked!(LinearRegression | LogisticRegression | Svm) => {
            linear::predict(model, line, question)
        }
        Payload::Kmeans(centroids) if is_linked!(Kmeans) => kmeans::predict(centroids, question),
        Payload::Knn(known) if is_linked!(Knn) => knn::predict(known, question),
        Payload::NaiveBayes(classes) if is_linked!(NaiveBayes) => bayes::predict(classes, question),
        Payload::Trees(trees) if is_linked!(DecisionTree | IsolationForest) => {
            walk::predict(model, trees, question)
        }
        Payload::Pca(axes) if is_linked!(Pca) => pca::predict(axes, question),
        Payload::Boosted(trees) if is_linked!(Xgboost) => boosted::predict(model, trees, question),
        Payload::Hmm(chain) if is_linked!(Hmm) => hmm::predict(model, chain, question),
        _ => unreachable!("the caller links the model's algorithm"),
    }
}

/// At least one row, and room for the answers.
pub(crate) struct Question<'a> {
    pub rows: Rows<'a>,
    pub answers: &'a mut [i32],
    pub narrow: Narrow<'a>,
    pub machine: Machine<'a>,
}

/// Takes the exact answers for a run of rows, in order.
pub(crate) struct Answers<'a> {
    to: &'a mut [i32],
    first: usize,
    given: usize,
    narrow: Narrow<'a>,
}

impl Answers<'_> {
    #[inline]
    pub fn push(&mut self, exact: impl Into<i128>) {
        self.to[self.given] = (self.narrow)(self.first + self.given, exact.into());
        self.given += 1;
    }
}

impl Question<'_> {
    /// A row takes about `cost` cycles, and each thread has `room` words to work in.
    pub fn answer(
        self,
        cost: usize,
        room: usize,
        run: &(dyn Fn(Rows, &mut Answers, &mut [i32]) + Sync),
    ) -> Result<(), OutOfMemory> {
        let Question { rows, answers, narrow, machine } = self;
        let work = cost.saturating_mul(rows.count());
        let length = RUN_ROWS * (answers.len() / rows.count());
        let runs = rows.runs(RUN_ROWS).zip(answers.chunks_mut(length)).enumerate();
        machine.crew(work, room)?.share(work, runs, |(index, (rows, to)), room| {
            run(rows, &mut Answers { to, first: index * length, given: 0, narrow }, room);
        });
        Ok(())
    }

    /// For answers that were written directly, since they always fit int32.
    pub fn narrow_in_place(self) {
        for (element, answer) in self.answers.iter_mut().enumerate() {
            *answer = (self.narrow)(element, (*answer).into());
        }
    }
}
