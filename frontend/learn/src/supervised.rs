//! What gradient descent and boosting share: reading labelled rows, and the squared error.

use mnc_ops::OpKind;

use crate::builder::{ANY, Value};
use crate::outcome::Finding;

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
    // A sum would broadcast a single label, but columns side by side have to be as long.
    let both = column.beside(zeros).named("a label for each row");
    let paired = both.sliced(1, 0) + single.element().zeros();
    (rows.transposed(), paired.reshaped([1, ANY]))
}

/// That some label is neither of the two classes.
pub fn stray_labels(labels: Value, negative: i32) -> Finding {
    let flow = labels.builder;
    let is_stray = labels.differs(negative * flow.unit()).and(labels.differs(flow.unit()));
    let words = format!(
        "has labels other than {negative} and 1 (stored as {} and {}); recode them",
        negative * flow.unit(),
        flow.unit()
    );
    (is_stray.max(), words)
}

/// That a feature, which is a row of `data`, has two values whose difference is no int32.
pub fn spans_too_much(data: Value) -> Value {
    (data.reduced(OpKind::Max, 1) - data.reduced(OpKind::Min, 1)).below(0).max()
}

/// For errors whose squares fit int32.
pub fn mean_square(errors: Value) -> Value {
    (errors * errors).mean()
}

/// The loss if it ended above its start, and otherwise the greatest that there is.
pub fn worse_than<'b>(start: Value<'b>, loss: Value<'b>) -> Value<'b> {
    loss.above(start).choose(loss, loss.builder.vector(&[i32::MAX]))
}
