use std::fs;
use std::io::Cursor;
use std::sync::Arc;

use bytes::Bytes;
use mnc_formats::Loaded;
use mnc_graph::Scale;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{ByteArray, ByteArrayType};
use parquet::file::properties::{WriterProperties, WriterPropertiesBuilder, WriterVersion};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

/// Two decimals, and a range of -1000..=1000.
const SCALE: Scale = Scale { places: 2, lowest: -100_000, highest: 100_000 };
const WRITERS: [&str; 7] =
    ["pyarrow", "polars", "duckdb", "v2_gzip", "v2_lz4", "brotli", "v2_brotli"];

/// `tests/oracles/parquet_files.py` writes these.
fn golden(name: &str) -> Vec<u8> {
    fs::read(format!("{}/golden/{name}.parquet", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn read(bytes: &[u8]) -> Result<Loaded, String> {
    crate::read(&mut Cursor::new(bytes), SCALE)
}

fn read_frame(bytes: &[u8]) -> Result<mnc_frames::Loaded, String> {
    crate::read_frame(&mut Cursor::new(bytes), SCALE)
}

/// The frame as CSV on one line.
fn shown(frame: &mnc_frames::Frame) -> String {
    let mut bytes = Vec::new();
    frame.write_csv(&mut bytes).unwrap();
    String::from_utf8(bytes).unwrap().trim_end().replace('\n', " | ")
}

fn written(documents: &str) -> Result<Vec<u8>, String> {
    let (mut builder, mut bytes) = (mnc_frames::Builder::new(SCALE), vec![]);
    builder.read(&mut documents.as_bytes())?;
    crate::write(&builder.finish()?.frame, &mut bytes)
        .map(|()| bytes)
        .map_err(|error| error.to_string())
}

#[test]
fn every_writers_file_gives_the_same_tensor() {
    let rows = [
        [100, -300, 100, -4000, 101, 268, 124, 100],
        [0, 0, 100_000, 5000, -13, -101, 0, 3100],
        [100, 700, 300, 100_000, 1270, 0, 10_000, -100],
    ];
    for writer in WRITERS {
        let Loaded { tensor, notes } = read(&golden(writer)).unwrap();
        assert_eq!((tensor.shape(), tensor.data()), (&[3, 8][..], rows.as_flattened()), "{writer}");
        let wanted = [
            "the dates or times of 'day' read as plain counts",
            "1 non-numeric column(s) skipped: 'name'",
            "8 value(s) rounded to 2 decimal place(s)",
            "2 value(s) clamped to the quant range [-100000, 100000]",
        ];
        assert_eq!(notes, wanted, "{writer}");
    }
}

#[test]
fn every_writers_file_gives_the_same_frame() {
    for writer in WRITERS {
        let loaded = read_frame(&golden(writer)).unwrap();
        assert!(
            shown(&loaded.frame).ends_with(
                ",name,unsigned,long,single,double,money,day \
             | true,-3,oak,1,-40,1.005,2.675,1.235,1970-01-02 \
             | false,0,,4294967295,50,-0.125,-1.005,-0.004,1970-02-01 \
             | true,7,elm,3,1099511627776,12.70,0.000000001,99.995,1969-12-31"
            ),
            "{writer}: {}",
            shown(&loaded.frame)
        );
        assert_eq!(loaded.notes, [""; 0], "{writer}");
    }
}

#[test]
fn a_frame_keeps_gaps_and_a_named_index_and_skips_what_it_cannot_hold() {
    for (file, table, note) in [
        ("index", "mass,id | 1.50,5 | 3.00,6", "1 index column(s) skipped: '__index_level_1__'"),
        ("nan", "mass | 1.50 | \"\"", "1 NaN or infinite value(s) read as absent"),
        (
            "mixed_pyarrow",
            "half,wait,nothing,id | 1.296875,3,,7 | -33.25,5,,8",
            "3 nested or binary column(s) skipped: 'tags', 'point', 'counts'",
        ),
    ] {
        let loaded = read_frame(&golden(file)).unwrap();
        assert_eq!((&*shown(&loaded.frame), &**loaded.notes.last().unwrap()), (table, note));
    }
}

#[test]
fn a_written_frame_reads_back_as_a_frame() {
    let text = "id,s,x,ok,none,day,time,zoned \
        | 12345678901234567890123456789012345678,007,1.50,true,,1969-12-31,2024-01-02 03:04:05.123456789, \
        | ,,,,,,,2024-01-02 03:04:05Z";
    let original =
        mnc_frames::read_csv(&mut Cursor::new(text.replace(" | ", "\n")), SCALE).unwrap();
    let mut bytes = Vec::new();
    crate::write(&original.frame, &mut bytes).unwrap();
    let again = read_frame(&bytes).unwrap().frame;
    assert_eq!(shown(&again), text);
    let kinds =
        |frame: &mnc_frames::Frame| Vec::from_iter(frame.columns().iter().map(|it| it.kind()));
    assert_eq!(kinds(&again), kinds(&original.frame));
}

#[test]
fn nested_columns_are_skipped_and_half_floats_and_durations_read() {
    for writer in ["mixed_pyarrow", "mixed_polars"] {
        let scale = Scale { places: 5, lowest: i64::MIN, highest: i64::MAX };
        let Loaded { tensor, notes } =
            crate::read(&mut Cursor::new(golden(writer)), scale).unwrap();
        let rows = [[129_688, 300_000, 700_000], [-3_325_000, 500_000, 800_000]];
        assert_eq!((tensor.shape(), tensor.data()), (&[2, 3][..], rows.as_flattened()), "{writer}");
        let wanted = [
            "the dates or times of 'wait' read as plain counts",
            "4 non-numeric column(s) skipped: 'tags', 'point', 'counts', 'nothing'",
        ];
        assert_eq!(notes[..2], wanted, "{writer}");
    }
}

#[test]
fn an_index_is_left_out_whether_or_not_it_has_a_name() {
    let Loaded { tensor, notes } = read(&golden("index")).unwrap();
    assert_eq!((tensor.shape(), tensor.data()), (&[2, 1][..], &[150, 300][..]));
    assert_eq!(notes, ["2 index column(s) skipped: 'id', '__index_level_1__'"]);
}

#[test]
fn a_named_index_that_pandas_only_describes_counts_like_a_stored_one() {
    assert_eq!(shown(&read_frame(&golden("range")).unwrap().frame), "mass,id | 1.50,7 | 3.00,4");
    let Loaded { tensor, notes } = read(&golden("range")).unwrap();
    assert_eq!((tensor.data(), &*notes[0]), (&[150, 300][..], "the index 'id' skipped"));
    assert_eq!(shown(&read_frame(&golden("range_cut")).unwrap().frame), "mass | 3.00");
    assert_eq!(shown(&read_frame(&golden("range_0")).unwrap().frame), "1,0 | 1.50,10 | 3.00,20");
    let twice = read_frame(&golden("range_twice")).unwrap();
    assert_eq!((&*shown(&twice.frame), &*twice.notes[0]), ("v | 9", "the index 'v' skipped"));
}

#[test]
fn a_cell_that_is_no_number_is_refused_with_its_place() {
    assert_eq!(read(&golden("null")).unwrap_err(), "row 2 of the column 'mass' is null");
    assert_eq!(read(&golden("nan")).unwrap_err(), "row 2 of the column 'mass' is NaN or infinite");
}

/// Parquet's checksums are optional, so a changed byte may also read as another number.
#[test]
fn a_cut_file_is_refused_and_a_changed_one_never_panics() {
    for bytes in WRITERS.map(golden) {
        for position in 0..bytes.len() {
            assert!(read(&bytes[..position]).is_err(), "{position} bytes");
            let mut changed = bytes.clone();
            changed[position] ^= [0x7E, 0x01, 0xFF][position % 3];
            let cells = read(&changed).map_or(0, |loaded| loaded.tensor.data().len());
            assert!(cells <= 3 * 9, "byte {position}");
            if position % 3 == 0 {
                let rows = read_frame(&changed).map_or(0, |loaded| loaded.frame.rows());
                assert!(rows <= 3, "byte {position}");
            }
        }
    }
}

#[test]
fn a_frame_has_typed_columns_each_with_its_mask() {
    let bytes = written(r#"{"n": 3, "x": 2.5, "s": "oak", "ok": true} {"x": -0.07}"#).unwrap();
    let file = SerializedFileReader::new(Bytes::from(bytes)).unwrap();
    let rows = Vec::from_iter(file.get_row_iter(None).unwrap().map(|row| row.unwrap().to_string()));
    let wanted = [
        "{n: 3, n.present: true, x: 2.5, x.present: true, s: \"oak\", s.present: true, \
         ok: true, ok.present: true}",
        "{n: null, n.present: false, x: -7E-2, x.present: true, s: null, s.present: false, \
         ok: null, ok.present: false}",
    ];
    assert_eq!(rows, wanted);
}

#[test]
fn a_frame_keeps_its_real_values() {
    let documents = r#"{"id": 9007199254740993, "long": -18446744073709551617, "x": 123456.789,
        "mixed": 9007199254740993} {"mixed": 0.5, "x": 1e300}"#;
    let file = SerializedFileReader::new(Bytes::from(written(documents).unwrap())).unwrap();
    let row = file.get_row_iter(None).unwrap().next().unwrap().unwrap();
    let cells = row.get_column_iter().step_by(2).map(|(_, cell)| cell.to_string());
    let wanted = ["9007199254740993", "-18446744073709551617", "123456.789", "9007199254740993.0"];
    assert_eq!(Vec::from_iter(cells.map(|cell| cell.trim_end_matches('.').to_owned())), wanted);
    for number in ["1e400", "1e-400"] {
        let refusal = written(&format!(r#"{{"x": {number}}}"#)).unwrap_err();
        assert!(
            refusal.starts_with("no Parquet type holds the numbers of column 'x'"),
            "{refusal}"
        );
    }
}

#[test]
fn a_frame_of_several_row_groups_reads_back() {
    let stored = Vec::from_iter((0..140_000).map(|row| row - 70_000));
    let documents = String::from_iter(stored.iter().map(|cell| format!("{{\"x\": {cell}e-2}}")));
    let tensor = read(&written(&documents).unwrap()).unwrap().tensor;
    assert!(tensor.data().iter().copied().eq(stored.iter().flat_map(|&cell| [cell, 100])));
}

#[test]
fn long_strings_shorten_a_row_group() {
    let bytes = written(&format!(r#"{{"s": "{}"}}"#, "x".repeat(1 << 14)).repeat(1025)).unwrap();
    let file = SerializedFileReader::new(Bytes::from(bytes)).unwrap();
    let heights = Vec::from_iter(file.metadata().row_groups().iter().map(|it| it.num_rows()));
    assert_eq!(heights, [1024, 1]);
}

#[test]
fn a_dictionary_that_claims_more_than_it_holds_is_refused() {
    let mut bytes = written(r#"{"x": 1}"#).unwrap();
    // The first page's header: 1 value in plain encoding, then whether they are sorted.
    let count = bytes.windows(6).position(|it| it == b"\x4c\x15\x02\x15\x00\x12").unwrap() + 2;
    bytes[count] = 2 * 63;
    let refusal = read(&bytes).unwrap_err();
    assert!(refusal.ends_with("a dictionary of 8 bytes claims 63 values"), "{refusal}");
}

/// A file of one column of texts, with no dictionary.
fn texts(repetition: &str, texts: &[String], properties: WriterPropertiesBuilder) -> Vec<u8> {
    let schema = parse_message_type(&format!("message m {{ {repetition} binary s (UTF8); }}"));
    let properties = Arc::new(properties.set_dictionary_enabled(false).build());
    let mut file =
        SerializedFileWriter::new(vec![], Arc::new(schema.unwrap()), properties).unwrap();
    let mut group = file.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let values = Vec::from_iter(texts.iter().map(|text| ByteArray::from(&**text)));
    let levels = vec![1; texts.len()];
    column.typed::<ByteArrayType>().write_batch(&values, Some(&levels), None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    file.into_inner().unwrap()
}

#[test]
fn a_page_may_expand_as_far_as_its_codec_can_and_no_further() {
    use Compression::{GZIP, LZ4, LZ4_RAW, SNAPPY, ZSTD};
    for codec in [SNAPPY, LZ4, LZ4_RAW, GZIP(Default::default()), ZSTD(Default::default())] {
        let properties = WriterProperties::builder().set_compression(codec);
        let mut bytes = texts("required", &["x".repeat(1 << 21)], properties);
        assert_eq!(shown(&read_frame(&bytes).unwrap().frame).len(), 4 + (1 << 21), "{codec}");
        // The top digit of the page's size, which is the second field of its header.
        assert_eq!(bytes[6..11], [0x15, 0x88, 0x80, 0x80, 0x02]);
        bytes[10] = 0x7F;
        let refusal = read_frame(&bytes).err().unwrap();
        assert!(refusal.ends_with("claims to expand to 133169156"), "{codec}: {refusal}");
    }
}

#[test]
fn a_list_of_lengths_may_not_outnumber_the_rows() {
    use Encoding::{DELTA_BYTE_ARRAY, DELTA_LENGTH_BYTE_ARRAY};
    // Blocks of 128 in 4 parts, and 300 values.
    const LIST_HEADER: &[u8] = b"\x80\x01\x04\xAC\x02";
    let cells = Vec::from_iter((0..300).map(|row| format!("{}{row}", "x".repeat(1 + row % 7))));
    for (encoding, lists) in [(DELTA_LENGTH_BYTE_ARRAY, 1), (DELTA_BYTE_ARRAY, 2)] {
        for version in [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0] {
            for repetition in ["required", "optional"] {
                let properties = WriterProperties::builder().set_writer_version(version);
                let bytes = texts(repetition, &cells, properties.set_encoding(encoding));
                let table = shown(&read_frame(&bytes).unwrap().frame);
                assert_eq!(table, format!("s | {}", cells.join(" | ")));
                let starts = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(LIST_HEADER));
                assert_eq!(starts.clone().count(), lists);
                for start in starts {
                    let mut changed = bytes.clone();
                    changed[start + 3] += 1;
                    let refusal = read_frame(&changed).err().unwrap();
                    assert!(refusal.ends_with("301 values in a group of 300 rows"), "{refusal}");
                }
            }
        }
    }
}

#[test]
fn a_schema_is_refused_before_its_depth_overflows_the_stack() {
    // A root, so many groups of one child, and a column of int32, with no rows.
    let nested = |groups: usize| {
        let count = [0, 7, 14].map(|shift| ((groups + 2) >> shift) as u8);
        let footer = [
            &[0x15, 2, 0x19, 0xFC, count[0] | 0x80, count[1] | 0x80, count[2]][..],
            b"\x48\x01r\x15\x02\0",
            &b"\x35\0\x18\x01g\x15\x02\0".repeat(groups),
            b"\x15\x02\x25\0\x18\x01x\0\x16\0\x19\x0c\0",
        ]
        .concat();
        read(&[&b"PAR1"[..], &footer, &(footer.len() as u32).to_le_bytes(), b"PAR1"].concat())
    };
    assert!(nested(62).unwrap_err().ends_with("1 non-numeric column(s) skipped: 'g'"));
    for groups in [63, 200_000] {
        assert!(nested(groups).unwrap_err().contains("deeper than 64 levels"));
    }
    let wide = read(&written(&format!(r#"{{"v": {:?}}}"#, [0; 100])).unwrap()).unwrap();
    assert_eq!(wide.tensor.shape(), [1, 200]);
}

#[test]
fn a_mask_never_takes_the_name_of_a_column() {
    let refusal = written(r#"{"a": 1, "a.present": 2}"#).unwrap_err();
    assert_eq!(refusal, "two columns would be named 'a.present'");
}
