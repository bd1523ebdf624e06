use mnc_graph::{Flow, Node, NodeKind, Parameter, Return};
use mnc_ops::OpKind;

use super::*;
use crate::{Options, evaluate, trace};

/// `x 5000 add sum =`, `sum sum mul square =`, returning `square`, `sum`, `x` and `square` again.
fn flow() -> Flow {
    let apply = |kind: OpKind, operands: [usize; 2]| NodeKind::Apply {
        op: kind.into(),
        operands: operands.to_vec(),
    };
    let kinds = [
        NodeKind::Parameter(0),
        NodeKind::Literal(Tensor::scalar(5000).into()),
        apply(OpKind::Add, [0, 1]),
        apply(OpKind::Mul, [2, 2]),
    ];
    Flow {
        name: "f".to_owned(),
        is_internal: false,
        own_overflow: None,
        scale: scale(0),
        place: Default::default(),
        parameters: vec![Parameter { name: "x".to_owned(), promise: Default::default() }],
        nodes: kinds.map(|kind| Node { kind, origin: Default::default() }).to_vec(),
        returns: [3, 2, 0, 3].map(|value| Return { name: String::new(), value }).to_vec(),
    }
}

fn scalars(values: [i32; 4]) -> Result<Vec<Tensor>, Failure> {
    Ok(values.map(Tensor::scalar).to_vec())
}

#[test]
fn returned_values_outlive_their_last_use() {
    for reuse_buffers in [false, true] {
        let options = Options { overflow: Overflow::Wrap, reuse_buffers };
        let x = Tensor::scalar(-4997);
        assert_eq!(evaluate(&flow(), &[&x], options), scalars([9, 3, -4997, 9]));
        assert_eq!(trace(&flow(), &[&x], options), scalars([-4997, 5000, 3, 9]));
    }
}

#[test]
fn parameters_literals_and_initializers_do_not_saturate() {
    let options = Options { overflow: Overflow::Saturate(-1000, 1000), reuse_buffers: true };
    let x = Tensor::scalar(-4900);
    assert_eq!(trace(&flow(), &[&x], options), scalars([-4900, 5000, 100, 1000]));
    let initializer = Flow { is_internal: true, ..flow() };
    assert_eq!(trace(&initializer, &[&x], options), scalars([-4900, 5000, 100, 10_000]));
}
