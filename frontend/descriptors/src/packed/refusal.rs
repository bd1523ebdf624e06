//! Why an operand of a packed op is refused.

use core::fmt;

/// Prints as a sentence that follows the op's name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    NotAMatrix { rank: usize },
    RowBits(i64),
    TooLarge,
    NotPacked,
    Version(i32),
    Damaged(&'static str),
    PlainWeight,
    WeightNotTransposed,
    Activations,
    Depths { left: usize, right: usize },
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Refusal::NotAMatrix { rank } => write!(f, "needs a matrix, and was given rank {rank}"),
            Refusal::RowBits(bits) => write!(f, "bits must be 8 or 16, not {bits}"),
            Refusal::TooLarge => {
                write!(f, "the result would pass the limit of {} elements", i32::MAX)
            }
            Refusal::NotPacked => f.write_str("the operand is not a packed value"),
            Refusal::Version(version) => {
                write!(f, "the packed value has version {version}, which needs a newer mnc")
            }
            Refusal::Damaged(part) => write!(f, "the packed value has a damaged {part}"),
            Refusal::PlainWeight => f.write_str(
                "the right operand is not a packed weight; load one with packed(), or use matmul",
            ),
            Refusal::WeightNotTransposed => {
                f.write_str("the right operand must come from tensor::pack with transpose=1")
            }
            Refusal::Activations => {
                f.write_str("the left operand must be a matrix or come from pack_rows")
            }
            Refusal::Depths { left, right } => {
                write!(f, "the left operand has {left} columns, and the weight has {right} rows")
            }
        }
    }
}

/// What the overflow trap calls an element that `packed_matmul` cannot hold exactly.
pub const SATURATED: &str = "wider than 128 bits";
