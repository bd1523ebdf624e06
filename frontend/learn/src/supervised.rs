//! What gradient descent and boosting share: reading labelled rows, and the squared error.

use crate::builder::ANY;
use crate::range::LARGEST_ROOT;
use crate::value::Value;

pub const WRAPPED: &str = "wrapped around int32; lower quantres, or scale the data down";

/// A column of zeros, one for each row. It refuses rows of another width than the `key` states.
pub fn row_check<'b>(rows: Value<'b>, key: &str, width: i32) -> Value<'b> {
    let stated = rows.builder.full([width, 1], 0).named(&format!("{key}: {width}"));
    rows.dot(stated).named(&format!("the rows of {}", rows.name()))
}

/// Gives the features `[features, n]` and the labels `[1, n]`, and refuses any other shapes. Each
/// check is an op whose refusal reads well with the names given here.
pub fn examples<'b>(inputs: &[Value<'b>], features: i32) -> (Value<'b>, Value<'b>) {
    let (rows, labels) = (inputs[0], inputs[1]);
    let zeros = row_check(rows, "features", features);
    let first = labels.sliced(0, 0).named(&format!("a row of {}", labels.name()));
    let single = first.flattened(1).named("one label a row");
    let column = labels.reshaped([ANY, 1]).named(&labels.name());
    let paired = (column + zeros).named("a label for each row") + single.element().zeros();
    (rows.transposed(), paired.reshaped([1, ANY]))
}

/// The flag that some label is neither of the two classes, and the words for it.
pub fn stray_labels<'b>(labels: Value<'b>, negative: i32) -> (Value<'b>, String) {
    let flow = labels.builder;
    let is_stray = labels.differs(negative * flow.unit()).and(labels.differs(flow.unit()));
    let words = format!(
        "has labels other than {negative} and 1 (stored as {} and {}); recode them",
        negative * flow.unit(),
        flow.unit()
    );
    (is_stray.max(), words)
}

/// An error too large to square counts as the largest that is not.
pub fn mean_square(errors: Value) -> Value {
    let errors = errors.clipped(LARGEST_ROOT);
    (errors * errors).mean()
}
