//! The scale check.

use mnc_graph::Decimals::{Any, Known, Unknown};

use crate::{check, codes, compile, flow};

#[test]
fn each_value_has_its_places() {
    for (terms, decimals) in [
        ("a", Known(2)),
        ("0.5", Known(2)),
        ("2 2 ones 3 mul", Any),
        ("2 2 0.5 full", Known(2)),
        ("a 2 mul 1 add", Known(2)),
        ("a 100 mul", Unknown),
        ("a a matmul relu tensor_mean", Known(4)),
        ("a a mul a mul", Known(6)),
        ("a a mul a mul 100 div", Known(4)),
        ("a a mul 100 div", Known(2)),
        ("a a mul 8000 div", Known(2)),
        ("a a mul 2 div", Known(4)),
        ("a a mul 256 div", Unknown),
        ("a 10 div", Known(2)),
        ("a 100 div", Unknown),
        ("a a div", Known(0)),
        ("a a 100 muldiv", Known(2)),
        ("a a 1.0 muldiv", Known(2)),
        ("a 0 > a mul", Known(2)),
        ("a argmax", Known(0)),
        ("a a conv2d layernorm", Known(2)),
        ("a a mul a concat", Unknown),
        ("a determinant a add", Unknown),
    ] {
        let items = flow(&format!("a drop {terms} y ="));
        assert!(codes(&check(&items)).is_empty(), "{terms}");
        let flow = &compile(&items).flows[0];
        assert_eq!(flow.nodes[flow.returns[0].value].origin.decimals, decimals, "{terms}");
    }
}

#[test]
fn only_what_maned_refuses_is_an_error() {
    for (terms, expected) in [
        ("a a mul", "E025"),
        ("a a mul dup add", "E025"),
        ("a 2 mul", ""),
        ("a a mul 100 div", ""),
        ("a a mul a 100 mul add", ""),
        ("a a mul a add", "W106"),
        ("a a mul 1 add", "W107"),
        ("a a mul a mul", "W107"),
        ("a 2 mul a mul", "W107"),
        ("a a scalar_mul", "W107"),
        ("a a mul tensor_mean", "W107"),
        ("a tanh a mul", "W107"),
    ] {
        let items = flow(&format!("{terms} sigmoid y ="));
        assert_eq!(codes(&check(&items)).join(" "), expected, "{terms}");
        assert!(codes(&check(&format!("mnd::quantres=0;\n{items}"))).is_empty(), "{terms}");
    }
}

#[test]
fn places_come_from_the_format_or_the_flow_that_gives_a_value() {
    let raw = "in::pixels = image();".to_owned() + &flow("pixels a matmul sigmoid y =");
    assert!(codes(&check(&raw)).is_empty());
    let product = "calc::lambda_flow g(x) { x x mul a = } return a;\n";
    assert!(codes(&check(&(product.to_owned() + &flow("a 100 div tanh y =")))).is_empty());
    assert_eq!(codes(&check(&(product.to_owned() + &flow("a tanh y =")))), ["W107"]);
}

#[test]
fn endless_squaring_loses_track() {
    assert!(codes(&check(&flow("repeat(200):\n    a a mul a =\nend\na tanh y ="))).is_empty());
}
