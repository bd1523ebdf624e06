//! CSV, whose separator, header and decimal mark are all inferred.

use std::io::Cursor;

use mnc_formats::csv::{self, Table};

use crate::unbounded;

pub fn seeds() -> Vec<Vec<u8>> {
    let seeds = [
        "1,2\n3.5,-4\n5,6e1\n",
        "\u{feff}Title\r\nid;\"a\";\r\n1;1.234,5;\r\n2;0,125;\r\n",
        "# id a\n1  2.500\n\n3  4.125\n",
        "sep=|\nid|a\n1|\"1,234,567\"\n2|7\n",
    ];
    seeds.map(Vec::from).into()
}

pub fn run(bytes: &[u8]) -> bool {
    let read = |bytes: &[u8], selector| csv::read(&mut Cursor::new(bytes), selector, unbounded(2));
    _ = read(bytes, "a,1");
    let Ok(loaded) = read(bytes, "") else { return false };
    let mut written = Vec::new();
    Table::of(&loaded.tensor).unwrap().write(2, &mut written).unwrap();
    assert_eq!(read(&written, "").unwrap().tensor, loaded.tensor);
    true
}
