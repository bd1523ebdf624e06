use std::io::Cursor;

use super::*;
use crate::Loaded;
use crate::csv::{self, Table};

pub fn read(file: impl AsRef<[u8]>, selector: &str) -> Result<Loaded, String> {
    csv::read(&mut Cursor::new(file), selector, unbounded(2))
}

#[track_caller]
pub fn assert_reads(file: impl AsRef<[u8]>, selector: &str, width: usize, data: &[i32]) {
    let expected = tensor(&[(data.len() / width) as i64, width as i64], data);
    let shown = file.as_ref().escape_ascii().to_string();
    assert_eq!(read(file, selector).map(|loaded| loaded.tensor), Ok(expected), "{shown}");
}

fn written(tensor: &Tensor, places: u32) -> Result<String, String> {
    let mut text = Vec::new();
    Table::of(tensor)?.write(places, &mut text).unwrap();
    Ok(String::from_utf8(text).unwrap())
}

#[test]
fn untidy_forms_read_like_the_tidy_one_and_say_what_was_inferred() {
    for (file, note) in [
        ("1.5,2\n3.25,-4", None),
        ("1.5,2\r\r3.25,-4\r\r", Some("1 empty row(s)")),
        (" 1.5 , \"2\"\r\n\u{a0}3.25,\t\u{2212}4\r\n", None),
        ("\u{feff}1.5,2\n3.25,-4\n", Some("read as UTF-8")),
        ("1.5\t2\n3.25\t-4\n", Some("a tab")),
        ("  1.5e+00   2\n3.25 -4 \n", Some("spaces")),
        ("1,5;2\n3,25;-4\n", Some("the decimal mark is a comma")),
        ("\"1,5\",2\n\"3,25\",-4\n", Some("the decimal mark is a comma")),
        ("sep=|\r\n1.5|2\r\n3.25|-4\r\n", Some("as line 1 declares")),
        ("a,b\n1.5,2\n3.25,-4\n", Some("line 1 is non-numeric")),
        ("a,7\n1.5,2\n3.25,-4\n", Some("line 1 is non-numeric")),
        ("Report,\n,\n# by me, today\na,b\n1.5,2\n3.25,-4\n", Some("lines 1 to 3 are titles")),
        ("Report\n1.5,2\n3.25,-4\n", Some("line 1 is a title")),
        ("# a b\n1.5 2\n3.25 -4\n", Some("line 1 is non-numeric")),
        ("a,b\n1.5,2,,\n3.25,-4,,\n", Some("2 empty column(s)")),
        ("\n1.5,2\n,\n3.25,-4\n,\n", Some("3 empty row(s)")),
        ("1.499,2\n3.250,-4.001\n", Some("2 value(s) rounded to 2 decimal place(s)")),
    ] {
        assert_reads(file, "", 2, &[150, 200, 325, -400]);
        let notes = read(file, "").unwrap().notes.join("\n");
        assert!(note.map_or(notes.is_empty(), |note| notes.contains(note)), "{file:?}: {notes}");
    }
}

#[test]
fn encodings() {
    let units = "\u{feff}é\tb\r\n1.5\t2\r\n".encode_utf16();
    assert_reads(Vec::from_iter(units.clone().flat_map(u16::to_le_bytes)), "é", 1, &[150]);
    assert_reads(Vec::from_iter(units.flat_map(u16::to_be_bytes)), "É", 1, &[150]);
    assert_reads(b"pre\xe7o,b\n1,2\n", "1,b", 2, &[100, 200]);
    assert_refused(read(b"pre\xe7o,b\n1,2\n", "preço"), "the header is not UTF-8");
}

#[test]
fn a_single_column() {
    for file in [
        "1\n2.5\n",
        "unit price\n1\n2.5\n",
        "a,\n1,\n2.5,\n",
        "sep=;\na\n1\n2,5\n",
        "# x\na\n1\n2.5",
    ] {
        assert_reads(file, "", 1, &[100, 250]);
    }
}

#[test]
fn the_first_row_is_a_header_only_by_the_rules() {
    assert_reads("2019,2020\n5,6\n", "", 2, &[201_900, 202_000, 500, 600]);
    assert_reads("1,2,setosa\n3,4,virginica\n", "2", 1, &[200, 400]);
    assert_reads("land,2019,2020\nPeru,5,6\n", "2,3", 2, &[500, 600]);
    assert_reads(",0,1\n0,5,6\n", "", 2, &[500, 600]);
    assert_reads("0,1,\n5,6,\n", "", 2, &[0, 100, 500, 600]);
}

#[test]
fn selectors() {
    let file = "id,Who,mass,7\n1,\"Reis, \"\"Ana\"\"\nsenior\",2.5,0\n";
    assert_reads(file, " mass, ,1,MASS", 3, &[250, 100, 250]);
    assert_reads("# a,b\n1,2\n", "b,a", 2, &[200, 100]);
    assert_reads("a,A\n1,2\n", "A", 1, &[200]);
    assert_refused(read(file, "7"), "no column 7: the table has 4");
    assert_refused(read(file, "0"), "count from 1");
    assert_refused(read("a;b\n1;2\n", "c"), "no column 'c' among 'a', 'b'");
    assert_refused(read("ab,AB\n1,2\n", "Ab"), "heads both column 1 and column 2");
    assert_refused(read("1,2\n", "a"), "no header row");
}

#[test]
fn one_cell_anywhere_decides_the_decimal_mark() {
    assert_reads("1.234;2\n0.125;2\n", "", 2, &[123, 200, 13, 200]);
    assert_reads("\"0,125\",2\n", "", 2, &[13, 200]);
    assert_reads("1,234;2\n", "", 2, &[123, 200]);
    assert_reads("1,234;2.5\n", "", 2, &[123_400, 250]);
    assert_reads("1.234;1.000.000\n", "", 2, &[123_400, 100_000_000]);
    assert_reads("\"1,234.50\",\"-4,000\"\n", "", 2, &[123_450, -400_000]);
    assert_reads("1.234;2,5\n", "1", 1, &[123_400]);
    assert_reads("1.234,\"2,5\"\n", "1", 1, &[123]);
    let mut expected = [123_400, 100].repeat(500);
    expected.extend([250, 100]);
    assert_reads("1.234;1\n".repeat(500) + "2,5;1\n", "", 2, &expected);
}

#[test]
fn refusals_name_the_place_and_the_cause() {
    for (file, words) in [
        ("\n\n", "holds no rows"),
        ("a,b\n", "no rows of numbers follow 'a' on line 1"),
        ("1,2\r\n\r\n3\r\n", "line 3 has 1 column(s), but line 1 has 2"),
        ("1,2\r\r3,x", "'x' at line 3, column 2"),
        ("a;b\n1,5;2\n2,5;x\n", "'x' at line 3, column 2"),
        ("a b\n1 2\n3 nan\n", "'nan' at line 3, column 2"),
        ("1,\n3,4\n", "empty cell at line 1, column 2"),
        ("n/a,2\n3,4\n", "'n/a' at line 1, column 1"),
        ("#DIV/0!,2\n3,4\n", "'#DIV/0!' at line 1, column 1"),
        ("-inf,2\n3,4\n", "'-inf' at line 1, column 1"),
        ("a,b,c\n1,2\n", "the header on line 1 has 3 column(s), but line 2 has 2"),
        ("a,b\n1,2,3\n", "the header on line 1 has 2 column(s), but line 2 has 3"),
        ("a,b\nkg,m\n1,2\n", "there can be only one"),
        ("price\n1,5\n3,25\n", "'price' on line 1 may be a title"),
        ("1 234\n5 678\n", "may separate columns or group digits"),
        ("\"1,234\",2\n", "may be decimal or group thousands"),
        ("1.5;2,5\n", "'2,5' at line 1, column 2 has a decimal comma, but '1.5' at line 1"),
        ("0.125;2,5\n", "'0.125' at line 1, column 1 shows a decimal point"),
        ("1.234;2\n", "the point in '1.234' at line 1, column 1 may be decimal or group"),
        ("a,b\n1,2\n(3.5),4\n", "'(3.5)' at line 3, column 1; save plain numbers"),
        ("1.234;5,678\n", "do not tell which mark is decimal"),
        ("1;1\n12,34.5;1\n", "'12,34.5' at line 2"),
        ("a;b\n1,5;1 234,5\n2;7,5\n", "'1 234,5' at line 2, column 2; save the numbers without"),
        ("```\n1,2\n3,4\n```\n", "it holds only '```'"),
        ("30000000\n", "does not fit int32"),
    ] {
        assert_refused(read(file, ""), words);
    }
}

#[test]
fn faults_below_the_sampled_rows_are_found() {
    let below = |row: &str, last: &str, selector| read(row.repeat(200) + last, selector);
    assert_refused(below("1,2\n", "1,2,3\n", ""), "line 201 has 3 column(s)");
    assert_refused(below("1,2,\n", "1,2,3\n", ""), "'3' at line 201, column 3");
    assert_refused(
        below("1,a\n", "1,\"a\n2,b\n", "1"),
        "quote at line 201, column 2 is never closed",
    );
    assert_eq!(below("1,2,\n", "1,2,note\n", "1,2").unwrap().tensor.shape(), [201, 2]);
}

#[test]
fn a_line_end_may_straddle_two_buffers() {
    // Five bytes a row put a CR at the end of some buffer, whatever its size.
    assert_refused(read("1,2\r\n".repeat(100_000) + "x,2", ""), "line 100001,");
}

#[test]
fn writing() {
    assert_eq!(written(&Tensor::scalar(-5), 2).unwrap(), "-0.05\n");
    assert_eq!(written(&tensor(&[2], &[1, 2]), 0).unwrap(), "1,2\n");
    assert_eq!(written(&tensor(&[2, 1], &[1, 20]), 1).unwrap(), "0.1\n2.0\n");
    assert_refused(written(&tensor(&[1, 1, 1], &[1]), 0), "got rank 3");
}

#[test]
fn a_written_table_reads_back_in_any_convention() {
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..500 {
        let shape = [random.i64(1..6), random.i64(1..6)];
        let (original, places) = (random_tensor(&mut random, &shape), random.u32(..10));
        let tidy = written(&original, places).unwrap();
        let mut files = vec![tidy.replace(',', "\t").replace('\n', "\r\n")];
        if shape[1] > 1 {
            files.push(tidy.replace(',', ";").replace('.', ","));
        }
        for file in files.iter().chain([&tidy]) {
            let loaded = csv::read(&mut Cursor::new(file), "", unbounded(places));
            assert_eq!(loaded.as_ref().map(|loaded| &loaded.tensor), Ok(&original), "{file}");
        }
    }
}

/// Quotes keep a line from the short cut, and change nothing else.
#[test]
fn plain_lines_read_as_they_do_in_quotes() {
    let odd = ["", "x", "-", "5.", ".5", "1e2", "1.5", "1,5", "1.234", "1,234", "99999999", "--1"];
    let mut random = fastrand::Rng::with_seed(5);
    let mut answered = 0;
    for _ in 0..3000 {
        let separator = random.choice([";", "\t", ",", " "]).unwrap();
        let mark = if separator == "," || random.bool() { "." } else { "," };
        let places = random.choice([0..1, 3..4, 0..5, 12..22]).unwrap();
        let mut cell = || {
            let fraction =
                String::from_iter((0..random.usize(places.clone())).map(|_| random.digit(10)));
            match odd.get(random.usize(..200)) {
                Some(odd) if !(odd.contains(separator) || odd.is_empty() && separator == " ") => {
                    odd.to_string()
                }
                _ if fraction.is_empty() => random.i32(-2000..2000).to_string(),
                _ => format!("{}{mark}{fraction}", random.i32(-2000..2000)),
            }
        };
        let rows = [(); 6].map(|()| [(); 3].map(|()| cell()));
        let file = |quote: &str| {
            let line = |row: &[String; 3]| {
                format!("{quote}{}{quote}\n", row.join(&[quote, separator, quote].concat()))
            };
            format!("sep={separator}\n{}", String::from_iter(rows.iter().map(line)))
        };
        let selector = random.choice(["", "", "3,1,3", "2"]).unwrap();
        let plain = read(file(""), selector);
        assert_eq!(plain, read(file("\""), selector), "{}", file(""));
        answered += usize::from(plain.is_ok());
    }
    assert!((1000..2900).contains(&answered), "{answered}");
}

#[test]
fn any_text_gives_a_matrix_or_a_one_line_message() {
    let pieces: Vec<_> =
        "1|234|0|a|#|,|,|;|\t| |.|\n|\n|\r|\"|NA|True|Total|sep=;\n|\u{feff}".split('|').collect();
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..10_000 {
        let file: String =
            (0..random.usize(..16)).map(|_| *random.choice(&pieces).unwrap()).collect();
        match read(&file, random.choice(["", "", "2", "a"]).unwrap()) {
            Ok(loaded) => assert!(matches!(loaded.tensor.shape(), [(1..), (1..)]), "{file:?}"),
            Err(message) => assert_eq!(message.lines().count(), 1, "{file:?}"),
        }
    }
}
