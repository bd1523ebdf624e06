use mnc_graph::{Operand, Scale, Verb};

use super::{assert_refused, frame, kinds, read_jsonl, shown};
use crate::Frame;

const FRUIT: &str = r#"
    {"k":"fig","n":5,"w":1.5,"ok":true,"none":null}
    {"k":"pear","n":-2,"w":0.25,"ok":false}
    {"k":"fig","n":2,"w":1.005,"ok":true}
    {"n":9}
    {"k":"lime"}
    {"k":"pear","n":-5,"w":0.5,"ok":true}"#;

fn filter(column: &str, comparison: &str, operand: Operand) -> Result<Frame, String> {
    let verb = Verb::Filter { column: column.into(), comparison: comparison.into(), operand };
    frame(FRUIT).apply(&verb, None)
}

fn group(frame: &Frame, key: &str, aggregate: &str, column: &str) -> Result<Frame, String> {
    let verb = Verb::Group { key: key.into(), aggregate: aggregate.into(), column: column.into() };
    frame.apply(&verb, None)
}

fn merge(left: &str, right: &str) -> Result<Frame, String> {
    frame(left).apply(&Verb::Merge { key: "id".into() }, Some(&frame(right)))
}

fn onehot(text: &str) -> Result<Frame, String> {
    frame(text).apply(&Verb::OneHot { column: "s".into() }, None)
}

#[test]
fn filter_keeps_present_cells_that_pass() {
    let real = |text: &str| Operand::Real(text.into());
    let rows: [(_, _, _, &[i32]); 14] = [
        ("n", "ne", Operand::Stored(5), &[-2, 2, 9, -5]),
        ("n", "le", Operand::Stored(-2), &[-2, -5]),
        ("n", "lt", Operand::Stored(i64::MIN), &[]),
        ("n", "ge", real("2.0"), &[5, 2, 9]),
        ("n", "ge", real("2.000000000001"), &[5, 9]),
        ("n", "gt", real("-2.4"), &[5, -2, 2, 9]),
        ("n", "eq", real("1.6"), &[]),
        ("w", "eq", Operand::Stored(150), &[5]),
        ("w", "eq", real("1.005"), &[2]),
        ("w", "lt", Operand::Boolean(true), &[-2, -5]),
        ("ok", "eq", Operand::Boolean(false), &[-2]),
        ("k", "eq", Operand::Text("fig".into()), &[5, 2]),
        ("k", "ne", Operand::Text("".into()), &[5, -2, 2, 0, -5]),
        ("none", "ne", Operand::Text("fig".into()), &[]),
    ];
    for (column, comparison, operand, expected) in rows {
        let kept = filter(column, comparison, operand.clone()).unwrap();
        assert_eq!(kept.columns()[1].values(), expected, "{column} {comparison} {operand:?}");
        assert_eq!(kept.columns()[0].text(3), "lime");
    }
}

#[test]
fn filter_refuses_what_it_cannot_compare() {
    assert_refused(filter("k", "eq", Operand::Stored(1)), "a quoted string");
    assert_refused(filter("k", "lt", Operand::Text("a".into())), "only eq and ne");
    assert_refused(filter("n", "eq", Operand::Text("5".into())), "'5' is a string");
    assert_refused(filter("n", "==", Operand::Stored(1)), "use one of eq, ne, lt, le, gt, ge");
    assert_refused(
        filter("N", "eq", Operand::Stored(1)),
        "no column 'N'; the columns are 'k', 'n'",
    );
}

#[test]
fn cols_reorders_and_repeats() {
    let cols = |names: &[&str]| {
        let verb = Verb::Columns(names.iter().map(|&name| name.into()).collect());
        frame(r#"{"a":1,"b":"x"}"#).apply(&verb, None)
    };
    assert_eq!(shown(&cols(&["b", "a", "b"]).unwrap()), "b,a,b | x,1,x");
    assert_refused(cols(&["a", "c"]), "cols: no column 'c'");
}

#[test]
fn group_aggregates_the_present_cells() {
    for (aggregate, column, kind, results) in [
        ("sum", "n", "int", ["7", "-7"]),
        ("mean", "n", "int", ["3", "-3"]),
        ("min", "n", "int", ["2", "-5"]),
        ("max", "n", "int", ["5", "-2"]),
        ("mean", "w", "double", ["1.25", "0.37"]),
        ("count", "w", "int", ["2", "2"]),
        ("sum", "ok", "int", ["2", "1"]),
        ("min", "ok", "bool", ["true", "false"]),
        ("max", "none", "absent", ["", ""]),
    ] {
        let grouped = group(&frame(FRUIT), "k", aggregate, column).unwrap();
        let [fig, pear] = results;
        let expected = format!("k,{column}.{aggregate} | fig,{fig} | pear,{pear} | lime,");
        assert_eq!((shown(&grouped), kinds(&grouped)), (expected, vec!["string", kind]));
    }
    let by_truth = group(&frame(FRUIT), "ok", "count", "k").unwrap();
    assert_eq!(shown(&by_truth), "ok,k.count | true,3 | false,1");
    assert_refused(group(&frame(FRUIT), "n", "max", "k"), "take only count");
    assert_refused(group(&frame(FRUIT), "k", "median", "n"), "unknown aggregate 'median'");
}

#[test]
fn only_a_sum_can_leave_int32() {
    let scale = Scale { places: 0, lowest: 0, highest: i64::MAX };
    let text = r#"{"k":1,"v":2000000000}"#.repeat(2);
    let frame = read_jsonl(&mut text.as_bytes(), scale).unwrap().frame;
    assert_refused(group(&frame, "k", "sum", "v"), "is 4000000000, outside int32");
    assert_eq!(shown(&group(&frame, "k", "mean", "v").unwrap()), "k,v.mean | 1,2000000000");
}

#[test]
fn merge_pairs_rows_in_the_order_of_both_frames() {
    let left = r#"{"a":1,"id":"y"} {"a":2} {"a":3,"id":"x"} {"a":4,"id":"y"} {"a":5,"id":"q"}"#;
    let right = r#"{"id":"x","b":6} {"id":"y","b":7} {"b":8} {"id":"z"} {"id":"y"}"#;
    let merged = merge(left, right).unwrap();
    assert_eq!(shown(&merged), "a,id,b | 1,y,7 | 1,y, | 3,x,6 | 4,y,7 | 4,y,");
    assert_eq!(merged.columns()[1].values(), [1, 1, 2, 1, 1]);
}

#[test]
fn merge_matches_numbers_by_their_real_value() {
    let (whole, real) = (r#"{"id":2,"a":1}"#, r#"{"id":0.02,"b":1} {"id":2.0,"b":2} {"id":2.5}"#);
    assert_eq!(shown(&merge(whole, real).unwrap()), "id,a,b | 2,1,2");
    assert_eq!(shown(&merge(real, whole).unwrap()), "id,b,a | 2.00,2,1");
}

#[test]
fn merge_refuses_frames_that_do_not_fit_together() {
    assert_refused(merge(r#"{"id":1}"#, r#"{"id":"1"}"#), "int in the first frame and string in");
    assert_refused(merge(r#"{"id":1}"#, r#"{"b":1}"#), "the second frame has no column 'id'");
    assert_refused(merge(r#"{"id":1,"a":1}"#, r#"{"id":1,"a":1}"#), "have the column 'a'");
    let same = r#"{"id":1}"#.repeat(20_000);
    assert_refused(merge(&same, &same), "400000000 rows of 1 columns pass the limit");
}

#[test]
fn onehot_replaces_its_column_in_place() {
    let wide = onehot(r#"{"a":1,"s":"tin","c":2} {"a":3} {"s":"zinc"}"#).unwrap();
    assert_eq!(shown(&wide), "a,s.tin,s.zinc,c | 1,1,0,2 | 3,,, | ,0,1,");
    let distinct = |count| String::from_iter((0..count).map(|text| format!(r#"{{"s":"{text}"}}"#)));
    assert_eq!(onehot(&distinct(256)).unwrap().columns().len(), 256);
    assert_refused(onehot(&distinct(257)), "257 distinct strings");
    assert_refused(onehot(r#"{"s":1}"#), "has type int");
    assert_refused(onehot(r#"{"s":"x","s.x":1}"#), "already has a column 's.x'");
}
