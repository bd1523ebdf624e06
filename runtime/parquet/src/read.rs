//! Reads the numeric columns in schema order, a batch of rows at a time.

use std::io::Read;

use bytes::Bytes;
use mnc_formats::decimal::Encoder;
use mnc_formats::{Loaded, Rewindable, quoted, read_all, reserve};
use mnc_graph::Scale;
use mnc_ops::shape::MAX_ELEMENTS;
use parquet::basic::{ConvertedType, LogicalType};
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::schema::types::{ColumnDescriptor, SchemaDescriptor};

use crate::pages::CheckedPages;
use crate::{MAGIC, column, guard, nesting};

/// Memory grows by a batch, so a row count that the pages do not bear out costs nothing.
const BATCH_ROWS: usize = 1024;
const MOST_LISTED: usize = 8;

pub fn read(source: &mut dyn Rewindable, scale: Scale) -> Result<Loaded, String> {
    let mut bytes = read_all(&mut source.take(MAGIC.len() as u64))?;
    if bytes != MAGIC {
        return Err("it is not a Parquet file, or is an encrypted one".to_owned());
    }
    source.read_to_end(&mut bytes).map_err(mnc_formats::unreadable)?;
    if nesting::is_too_deep(&bytes) {
        let most = nesting::MOST_LEVELS;
        return Err(format!("its columns nest deeper than {most} levels; flatten them"));
    }
    guard::refusing_panics(|| {
        read_table(&SerializedFileReader::new(Bytes::from(bytes)).map_err(unreadable)?, scale)
    })
}

fn unreadable(error: ParquetError) -> String {
    format!("the Parquet file is damaged, or uses what mnc does not read: {error}")
}

fn read_table(file: &dyn FileReader, scale: Scale) -> Result<Loaded, String> {
    let (metadata, mut notes) = (file.metadata(), Vec::new());
    let schema = metadata.file_metadata().schema_descr();
    let numeric = numeric_columns(schema, &mut notes)?;
    let (width, height) = (numeric.len(), metadata.file_metadata().num_rows());
    let mut heights = metadata.row_groups().iter().map(|group| u64::try_from(group.num_rows()));
    let total = heights.try_fold(0_i64, |total, rows| total.checked_add_unsigned(rows.ok()?));
    if total != Some(height) {
        return Err("the Parquet file is damaged: its row counts disagree".to_owned());
    }
    if height.saturating_mul(width as i64) > MAX_ELEMENTS {
        return Err(format!("{height} rows of {width} pass the limit of {MAX_ELEMENTS} elements"));
    }
    let (mut data, mut encoder) = (Vec::new(), Encoder::new(scale));
    for position in 0..file.num_row_groups() {
        let group = file.get_row_group(position).map_err(unreadable)?;
        let readers = numeric.iter().map(|&column| {
            let pages = group.get_column_page_reader(column);
            pages.map(|pages| {
                get_column_reader(schema.column(column), Box::new(CheckedPages(pages)))
            })
        });
        let mut readers = readers.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
        let rows = group.metadata().num_rows() as usize;
        for done in (0..rows).step_by(BATCH_ROWS) {
            let (start, count) = (data.len(), BATCH_ROWS.min(rows - done));
            reserve(&mut data, count * width)?;
            data.resize(start + count * width, 0);
            for (offset, reader) in readers.iter_mut().enumerate() {
                let column = &schema.columns()[numeric[offset]];
                let cells = column::cells(reader, column, count).map_err(unreadable)?;
                if cells.len() != count {
                    let name = name(column);
                    return Err(format!(
                        "the Parquet file is damaged: the column {name} ends early"
                    ));
                }
                for (row, cell) in cells.into_iter().enumerate() {
                    let place = || {
                        format!("row {} of the column {}", start / width + row + 1, name(column))
                    };
                    let real = cell.map_err(|what| format!("{} is {what}", place()))?;
                    data[start + row * width + offset] =
                        encoder.encode(real).map_err(|fault| format!("{} {fault}", place()))?;
                }
            }
        }
    }
    notes.extend(encoder.notes());
    Loaded::new(&[height, width as i64], data, notes)
}

fn name(column: &ColumnDescriptor) -> String {
    quoted(column.path().parts()[0].as_bytes())
}

/// Some writers, DuckDB among them, give only the older annotation.
fn is_temporal(column: &ColumnDescriptor) -> bool {
    use ConvertedType::{DATE, TIME_MICROS, TIME_MILLIS, TIMESTAMP_MICROS, TIMESTAMP_MILLIS};
    [DATE, TIME_MILLIS, TIME_MICROS, TIMESTAMP_MILLIS, TIMESTAMP_MICROS]
        .contains(&column.converted_type())
        || matches!(
            column.logical_type_ref(),
            Some(LogicalType::Time(_) | LogicalType::Timestamp(_))
        )
}

fn numeric_columns(
    schema: &SchemaDescriptor,
    notes: &mut Vec<String>,
) -> Result<Vec<usize>, String> {
    let (mut numeric, mut skipped) = (Vec::new(), Vec::new());
    for (position, column) in schema.columns().iter().enumerate() {
        if column.path().parts().len() > 1 || column.max_rep_level() > 0 {
            return Err(format!("the column {} is nested or repeated; flatten it", name(column)));
        }
        if !column::is_numeric(column) {
            skipped.push(name(column));
            continue;
        }
        numeric.push(position);
        if is_temporal(column) {
            notes.push(format!("the dates or times of {} read as plain counts", name(column)));
        }
    }
    let count = skipped.len();
    if count > MOST_LISTED {
        skipped.splice(MOST_LISTED.., ["...".to_owned()]);
    }
    let skipped = skipped.join(", ");
    if numeric.is_empty() {
        return Err(format!("none of its {count} column(s) is numeric: {skipped}"));
    }
    notes.extend((count > 0).then(|| format!("{count} non-numeric column(s) skipped: {skipped}")));
    Ok(numeric)
}
