use mnc_graph::{Operand, Projection, Verb};

use super::{frame, written};
use crate::Dictionary;

const TREES: &str = r#"{"id":1,"kind":"oak","size":{"h":2.5},"ok":null}
    {"id":2000000,"kind":"a,\"b\"\n","ok":true}"#;

#[test]
fn the_schema_counts_what_is_missing_and_clamped() {
    let expected = concat!(
        r#"{"rows":2,"cols":4,"clamped":1,"columns":["#,
        r#"{"name":"id","type":"int","missing":0,"clamped":1},"#,
        r#"{"name":"kind","type":"string","missing":0,"distinct":2,"#,
        r#""dictionary":["","oak","a,\"b\"\n"]},"#,
        r#"{"name":"size.h","type":"double","missing":1},{"name":"ok","type":"bool","missing":1}]}"#
    );
    let schema = |projection| {
        written(|out| frame(TREES).write_schema(&[&projection], Dictionary::Whole, out))
    };
    assert_eq!(schema(Projection::Values), expected);
    assert_eq!(schema(Projection::Columns(vec!["id".into()])), expected);
    assert_eq!(schema(Projection::Present), expected.replace(r#","clamped":1"#, ""));
}

#[test]
fn a_schema_can_leave_out_the_strings_of_dropped_rows() {
    let operand = Operand::Text("b".into());
    let verb = Verb::Filter { column: "s".into(), comparison: "eq".into(), operand };
    let kept = frame(r#"{"s":"a"} {"s":"b"} {"s":"c"}"#).apply(&verb, None).unwrap();
    let schema = written(|out| kept.write_schema(&[], Dictionary::InUse, out));
    assert!(schema.ends_with(r#""distinct":1,"dictionary":["",null,"b"]}]}"#), "{schema}");
}

#[test]
fn each_writer_decodes_the_cells() {
    let trees = frame(TREES);
    let records = concat!(
        r#"[{"id":1,"kind":"oak","size.h":2.50,"ok":null},"#,
        r#"{"id":2000000,"kind":"a,\"b\"\n","size.h":null,"ok":true}]"#
    );
    assert_eq!(written(|out| trees.write_records(out)), records);
    let csv = "id,kind,size.h,ok\n1,oak,2.50,\n2000000,\"a,\"\"b\"\"\n\",,true\n";
    assert_eq!(written(|out| trees.write_csv(out)), csv);
    let lines = written(|out| trees.write_jsonl(out));
    assert_eq!(lines.lines().next(), Some(r#"{"id":1,"kind":"oak","size.h":2.50}"#));
    assert_eq!(written(|out| frame(&lines).write_records(out)), records);
}

#[test]
fn csv_keeps_text_from_running_as_a_formula() {
    let cells = frame(r#"{"=a":"@SUM(1)","b":"-5","c":"-","d":"\t+A1","e":-7}"#);
    let mut bytes = Vec::new();
    let note = cells.write_csv(&mut bytes).unwrap().unwrap();
    assert_eq!(bytes, b"'=a,b,c,d,e\n'@SUM(1),-5,-,'\t+A1,-7\n");
    assert!(note.starts_with("3 text cell(s)"), "{note}");
}
