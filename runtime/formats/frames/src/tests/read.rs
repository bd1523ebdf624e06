use std::io::{self, Read};

use mnc_graph::Projection;

use super::{
    SCALE, assert_refused, frame, kinds, read_jsonl, shown, stored, stored_column, written,
};
use crate::limits::MOST_TOKEN_BYTES;
use crate::{Builder, Loaded};

fn read(bytes: impl AsRef<[u8]>) -> Result<Loaded, String> {
    read_jsonl(&mut bytes.as_ref(), SCALE)
}

/// Gives one byte a call, so that every token is cut at every place.
struct Trickle<'a>(&'a [u8]);

impl Read for Trickle<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        (&mut self.0).take(1).read(buffer)
    }
}

#[test]
fn leaves_become_columns_in_first_seen_order() {
    let text = r#"{"v":[1],"z":{"w":null,"e":{},"f":[]}} {"v":[2,[3,{"k":true}]]} {}"#;
    assert_eq!(shown(&frame(text)), "v.0,z.w,v.1.0,v.1.1.k | 1,,, | 2,,3,true | ,,,");
    let long = frame(&format!(r#"{{"v":{:?}}}"#, [0; 101]));
    assert_eq!(long.columns()[100].name(), "v.100");
}

#[test]
fn a_replaced_value_leaves_no_trace() {
    let text = r#"{"a":"x","a":1,"s":"old","s":"new","n":2.5,"n":null,"p.q":1,"p":{"q":2}}"#;
    let Loaded { frame, notes } = read(text).unwrap();
    assert_eq!(notes, ["4 value(s) replaced by a later one of the same name"]);
    assert_eq!(shown(&frame), "a,s,n,p.q | 1,new,,2");
    assert_eq!(kinds(&frame), ["int", "string", "absent", "int"]);
    assert_eq!(stored_column(&frame, "s"), [1]);
}

#[test]
fn a_column_takes_its_widest_type_and_keeps_every_digit() {
    let text = r#"{"a":true,"b":20000,"c":0.5,"d":18446744073709551615}
        {"a":2,"b":1.005,"c":true,"d":false} {"a":1e2,"b":-1e-300,"c":9223372036854775809}"#;
    let Loaded { frame, notes } = read(text).unwrap();
    assert_eq!(kinds(&frame), ["double", "double", "double", "int"]);
    let rows = "a,b,c,d | 1.00,20000.00,0.50,18446744073709551615 | 2.00,1.005,1.00,0 | \
        100.00,-1e-300,9223372036854775809.00,";
    assert_eq!((shown(&frame).as_str(), notes.len()), (rows, 0));
}

#[test]
fn past_38_digits_decimals_are_cut_and_whole_numbers_refused() {
    let (digits, zeros) = ("7".repeat(38), "0".repeat(30));
    let loaded =
        read(format!(r#"{{"a":0.00{digits}9,"b":{digits}.{zeros},"c":{digits}00}}"#)).unwrap();
    assert_eq!(shown(&loaded.frame), format!("a,b,c | 0.00{digits},{digits}.00,{digits}e2"));
    assert_eq!(loaded.notes, ["1 value(s) cut to 38 digits"]);
    assert_refused(read(format!(r#"{{"a":{digits}1}}"#)), "more than 38 digits");
    assert_refused(read(r#"{"a":1e-99999999999999999999}"#), "an exponent past");
}

#[test]
fn a_table_in_one_object_is_not_taken_for_a_row() {
    let table = r#"{"a":{"0":1,"1":2},"b":{"0":[3],"1":null}}"#;
    for text in [
        table,
        r#"{"a":{"x":1,"y":2},"b":{"x":3,"y":4},"c":{"x":5,"y":6}}"#,
        r#"{"0":1.5,"1":2.25}"#,
        r#"{"0":{"a":1},"1":{"a":2}}"#,
        r#"{"columns":["a"],"index":[0,1],"data":[[1],[2]]}"#,
        r#"{"columns":["a"],"data":[[1],[2]]}"#,
        r#"{"name":null,"index":[0,1],"data":[1,2]}"#,
        r#"{"schema":{"fields":[{"name":"a"}]},"data":[{"a":1},{"a":2}]}"#,
    ] {
        assert_refused(read(text), r#"to_json(orient="records")"#);
    }
    for (text, rows) in [
        (&*format!("[{table}]"), 1),
        (&table.repeat(2), 2),
        (r#"{"a":{"0":1,"1":2},"b":3}"#, 1),
        (r#"{"a":{"x":1,"1":2}}"#, 1),
        (r#"{"a":[1,2]}"#, 1),
        (r#"{"a":{"x":1,"y":2},"b":{"x":3,"z":4}}"#, 1),
        (r#"{"a":{"x":1,"y":2},"b":{"x":3,"z":4},"c":{"x":3,"z":4}}"#, 1),
        (r#"{"name":"a","data":[1,2]}"#, 1),
        (r#"{"schema":2,"data":[1,2]}"#, 1),
    ] {
        assert_eq!(frame(text).rows(), rows, "{text}");
    }
}

#[test]
fn no_documents_make_an_empty_frame() {
    for (text, shape) in [("", [0, 0]), (" \n", [0, 0]), ("[ ]", [0, 0]), ("{}{}", [2, 0])] {
        assert_eq!(stored(&frame(text), Projection::Shape), shape);
    }
}

#[test]
fn untidy_files_read_like_the_tidy_one() {
    let (first, second) = (r#"{"a":-1.5e0,"é":"😀\""}"#, r#"{"a":20,"\u00e9":"\ud83d\ude00\""}"#);
    let tidy = format!("{first}\n{second}\n");
    let utf16 = |order: fn(u16) -> [u8; 2]| {
        Vec::from_iter(format!("\u{feff}{tidy}").encode_utf16().flat_map(order))
    };
    let texts = [
        tidy.clone(),
        format!("\u{feff}{first}\r\n\r\n{second}"),
        format!("\u{feff}{first}\n\u{feff}{second}\n\u{feff}"),
        format!("{first}\r{second}\r"),
        format!("{first}{second}"),
        format!("[\n\t{first},\n\t{second}\n]\n"),
        tidy.replace(':', " :\n  "),
    ];
    let files = texts.map(String::into_bytes).into_iter();
    for bytes in files.chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]) {
        for loaded in [read(&bytes), read_jsonl(&mut Trickle(&bytes), SCALE)] {
            let frame = loaded.unwrap().frame;
            assert_eq!(shown(&frame), r#"a,é | -1.50,"😀""" | 20.00,"😀""""#);
            assert_eq!(stored_column(&frame, "é"), [1, 1]);
        }
    }
}

#[test]
fn pythons_non_finite_numbers_are_absent() {
    let loaded = read(r#"{"a":NaN,"b":1} {"a":Infinity,"b":-Infinity}"#).unwrap();
    assert_eq!(shown(&loaded.frame), "a,b | ,1 | ,");
    assert_eq!(loaded.notes, ["3 NaN or infinite value(s) read as absent"]);
}

#[test]
fn a_refusal_names_the_document_the_line_and_the_cause() {
    for (text, words) in [
        ("{}\r\n\r\n7\r\n", "document 1 (line 3): expected a JSON object, found '7'"),
        ("{}\r{\"a\":", "document 1 (line 2): expected a JSON value, but the text ends"),
        ("[{},{}", "expected ',' or ']', but the text ends"),
        ("[{}]\n{}", "nothing after the array"),
        ("[{},]", "no comma before ']'"),
        ("// exported\n{}", "no comments or code fences"),
        ("{'a':1}", "a key in double quotes"),
        ("{\"a\":\"x\n{}", "the line ends inside a string"),
        (r#"{"a":"\ud83d"}"#, "invalid escape"),
        (
            "{\"a\":1}\n{\"a\":\"1\"}",
            "document 1 (line 2): column 'a': a string follows the numbers",
        ),
        ("{\"a\":\"1\"}\n{\"a\":true}", "a boolean follows the strings"),
    ] {
        assert_refused(read(text), words);
    }
    for number in ["01", "+1", ".5", "5.", "1.234.567", "1e", "1e+", "-", "0x1", "1e\u{2212}2"] {
        assert_refused(read(format!(r#"{{"a":{number}}}"#)), "expected a JSON value");
    }
    for bytes in [&b"{\"caf\xe9\":1}"[..], b"\xef\xbb\xbf{\"a\":\"caf\xe9\"}"] {
        assert_refused(read(bytes), "is not UTF-8");
    }
}

#[test]
fn damaged_documents_are_refused_exactly_when_a_json_library_refuses_them() {
    let whole = br#"{"a":[1,-2.5e1,{"b":null}],"c\n":"x\u00e9\\","d":true,"e":{}}"#;
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut bytes = whole.to_vec();
        let place = random.usize(1..bytes.len());
        let byte = *random.choice(b"{}[]\",:\\.-+e01 \tu").unwrap();
        match random.u8(..4) {
            0 => bytes.truncate(place),
            1 => drop(bytes.remove(place)),
            2 => bytes.insert(place, byte),
            _ => bytes[place] = byte,
        }
        let is_json = serde_json::from_slice::<serde_json::Value>(&bytes).is_ok();
        assert_eq!(read(&bytes).is_ok(), is_json, "{}", String::from_utf8_lossy(&bytes));
    }
}

#[test]
fn a_builder_joins_sources() {
    let mut builder = Builder::new(SCALE);
    for text in [r#"{"a":1}"#, r#"[{"b":2},{"a":3}]"#] {
        builder.read(&mut text.as_bytes()).unwrap();
    }
    assert_eq!(shown(&builder.finish().unwrap().frame), "a,b | 1, | ,2 | 3,");
}

#[test]
fn a_token_may_be_longer_than_the_buffer() {
    let line = format!("{{\"a\":\"{}\"}}\n", r"ab\n".repeat(50_000));
    assert_eq!(written(|out| frame(&line).write_jsonl(out)), line);
}

#[test]
fn input_past_a_limit_is_refused() {
    let nested = |levels: usize| format!("{}1{}", r#"{"a":"#.repeat(levels), "}".repeat(levels));
    assert_eq!(frame(&nested(64)).columns().len(), 1);
    assert_refused(read(nested(65)), "deeper than 64 levels");

    let sparse = String::from_iter((0..20_000).map(|key| format!(r#"{{"{key}":1}}"#)));
    assert_refused(read(sparse), "16385 rows of 16385 columns pass the limit of 268435456 cells");
    let array = |key: &str, count| format!(r#"{{"{key}":[{}0]}}"#, "0,".repeat(count));
    assert_refused(read(array("a", 1 << 20)), "1048577 columns pass the limit");
    assert_refused(read(array(&"k".repeat(4000), 20_000)), "names pass the limit");
    assert_refused(read(array(&"k".repeat(5000), 1)), "passes the limit of 4096 bytes");

    let mut endless = br#"{"a":""#.chain(io::repeat(b'x'));
    assert_refused(read_jsonl(&mut endless, SCALE), &format!("limit of {MOST_TOKEN_BYTES} bytes"));
}
