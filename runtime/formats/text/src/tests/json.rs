use super::*;
use crate::json::{Request, read_text, write_object, write_tensor};

fn read(value: &str, places: u32) -> Result<Tensor, String> {
    let text = format!(r#"{{"x": {value}}}"#);
    Ok(Request::parse(&text)?.members().next().unwrap().1.read(unbounded(places))?.tensor)
}

fn written(members: &[(&str, &Tensor)], places: u32) -> String {
    let (members, mut text) = (members.iter().copied(), Vec::new());
    write_object(members, &mut text, |tensor, out| write_tensor(tensor, places, out)).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_value_keeps_its_shape() {
    assert_eq!(read("1.005", 2), Ok(Tensor::scalar(101)));
    assert_eq!(read("[ [1e2] , [-0.5] ]", 0), Ok(tensor(&[2, 1], &[100, -1])));
    assert_eq!(read("[[], []]", 0), Ok(tensor(&[2, 0], &[])));
}

#[test]
fn a_byte_order_mark_is_skipped() {
    let text = read_text(&mut "\u{feff}{\"x\": 2}".as_bytes()).unwrap();
    let value = Request::parse(&text).unwrap().members().next().unwrap().1;
    assert_eq!(value.read(unbounded(0)).unwrap().tensor, Tensor::scalar(2));
}

#[test]
fn refusals_say_where() {
    assert_refused(read("[[1, 2], [3]]", 0), "[1] has 1 item(s), not 2");
    assert_refused(read("[[], [1]]", 0), "[1] has 1 item(s), not 0");
    assert_refused(read("[1, [2]]", 0), "[1] is an array");
    assert_refused(read("[[], 2]", 0), "[1] is a number");
    assert_refused(read("[[1, null]]", 0), "'null' at [0][1]");
    assert_refused(read("[3e9]", 0), "'3e9' at [0] does not fit int32");
    assert_refused(read("[1,]", 0), "line 1 column");
    assert_refused(read(r#"1, "x": 2"#, 0), "'x' is given twice at line 1");
    assert_refused(read("[1, NaN]", 0), "found 'NaN]}'");
    assert_refused(Request::parse("[1]").map(drop), "expected a JSON object");
}

#[test]
fn nesting_ends_at_64_levels() {
    let nested = |rank: usize| read(&format!("{}1{}", "[".repeat(rank), "]".repeat(rank)), 0);
    assert_eq!(nested(63), Ok(tensor(&[1; 63], &[1])));
    assert_refused(nested(64), "64 levels");
    assert_refused(nested(100_000), "64 levels");
}

#[test]
fn the_reply_has_no_whitespace() {
    let outputs = [
        ("a", &Tensor::scalar(-5)),
        ("b", &tensor(&[2, 1, 2], &[1, 2, 3, 400])),
        ("c", &tensor(&[2, 0, 3], &[])),
    ];
    assert_eq!(
        written(&outputs, 2),
        r#"{"a":-0.05,"b":[[[0.01,0.02]],[[0.03,4.00]]],"c":[[],[]]}"#
    );
}

#[test]
fn a_reply_reads_back() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..500 {
        let shape: Vec<_> = (0..random.usize(..6)).map(|_| random.i64(1..4)).collect();
        let (original, places) = (random_tensor(&mut random, &shape), random.u32(..10));
        let text = written(&[("x", &original)], places);
        let value = &text[r#"{"x":"#.len()..text.find('}').unwrap()];
        assert_eq!(read(value, places), Ok(original));
    }
}
