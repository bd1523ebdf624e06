//! The eleven algorithms, by the ids that descriptors hold.

use super::{HAS_INTERCEPT, IS_STANDARDIZED};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Algorithm {
    LinearRegression = 1,
    LogisticRegression,
    Svm,
    Kmeans,
    Knn,
    NaiveBayes,
    DecisionTree,
    IsolationForest,
    Pca,
    Xgboost,
    Hmm,
}

use Algorithm::*;

impl Algorithm {
    pub const ALL: [Algorithm; 11] = [
        LinearRegression,
        LogisticRegression,
        Svm,
        Kmeans,
        Knn,
        NaiveBayes,
        DecisionTree,
        IsolationForest,
        Pca,
        Xgboost,
        Hmm,
    ];

    pub fn with_id(id: i64) -> Option<Algorithm> {
        Algorithm::ALL.into_iter().find(|&algorithm| algorithm as i64 == id)
    }

    pub fn name(self) -> &'static str {
        match self {
            LinearRegression => "linear_regression",
            LogisticRegression => "logistic_regression",
            Svm => "svm",
            Kmeans => "kmeans",
            Knn => "knn",
            NaiveBayes => "naive_bayes",
            DecisionTree => "decision_tree",
            IsolationForest => "isolation_forest",
            Pca => "pca",
            Xgboost => "xgboost",
            Hmm => "hmm",
        }
    }

    /// The flags that its models may have.
    pub(super) fn flags(self) -> i32 {
        match self {
            LinearRegression | LogisticRegression | Svm => HAS_INTERCEPT | IS_STANDARDIZED,
            Kmeans | Knn | NaiveBayes | Pca => IS_STANDARDIZED,
            DecisionTree | IsolationForest | Xgboost | Hmm => 0,
        }
    }
}
