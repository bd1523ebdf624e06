//! Reads the numeric columns in schema order, a batch of rows at a time.

use std::io::Read;

use bytes::Bytes;
use mnc_formats::decimal::{Encoder, Real};
use mnc_formats::{Loaded, Rewindable, quoted, read_all, reserve};
use mnc_graph::Scale;
use mnc_ops::shape::MAX_ELEMENTS;
use parquet::column::reader::get_column_reader;
use parquet::errors::ParquetError;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};

use crate::pages::Pages;
use crate::schema::{self, Column, Role};
use crate::{MAGIC, column, guard, nesting};

/// Memory grows by a batch, so a row count that the pages do not bear out costs nothing.
pub const BATCH_ROWS: usize = 1024;
const MOST_LISTED: usize = 8;

pub fn read(source: &mut dyn Rewindable, scale: Scale) -> Result<Loaded, String> {
    with_file(source, |file, metadata| read_table(file, metadata, scale))
}

/// Hands over the file and its footer, once that has passed its checks.
pub fn with_file<T>(
    source: &mut dyn Rewindable,
    read: impl FnOnce(&Bytes, &ParquetMetaData) -> Result<T, String>,
) -> Result<T, String> {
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
        let file = Bytes::from(bytes);
        let metadata = ParquetMetaDataReader::new().parse_and_finish(&file).map_err(unreadable)?;
        let mut heights = metadata.row_groups().iter().map(|group| u64::try_from(group.num_rows()));
        let total = heights.try_fold(0_i64, |total, rows| total.checked_add_unsigned(rows.ok()?));
        if total != Some(metadata.file_metadata().num_rows()) {
            return Err("the Parquet file is damaged: its row counts disagree".to_owned());
        }
        read(&file, &metadata)
    })
}

pub fn unreadable(error: ParquetError) -> String {
    format!("the Parquet file is damaged, or uses what mnc does not read: {error}")
}

pub fn ends_early(column: &Column) -> String {
    format!("the Parquet file is damaged: the column {} ends early", name(column))
}

fn read_table(file: &Bytes, metadata: &ParquetMetaData, scale: Scale) -> Result<Loaded, String> {
    let schema = metadata.file_metadata().schema_descr();
    let (numeric, mut notes) = numeric_columns(schema::columns(metadata.file_metadata()))?;
    let unstored = schema::range_index(metadata.file_metadata());
    notes.extend(unstored.map(|index| index.skipped_note()));
    let (width, height) = (numeric.len(), metadata.file_metadata().num_rows());
    if height.saturating_mul(width as i64) > MAX_ELEMENTS {
        return Err(format!("{height} rows of {width} pass the limit of {MAX_ELEMENTS} elements"));
    }
    let (mut data, mut encoder) = (Vec::new(), Encoder::new(scale));
    for group in metadata.row_groups() {
        let rows = group.num_rows() as usize;
        let readers = numeric.iter().map(|&Column { leaf, .. }| {
            let pages = Pages::of(file, group.column(leaf), rows);
            pages.map(|pages| get_column_reader(schema.column(leaf), Box::new(pages)))
        });
        let mut readers = readers.collect::<Result<Vec<_>, _>>().map_err(unreadable)?;
        for done in (0..rows).step_by(BATCH_ROWS) {
            let (start, count) = (data.len(), BATCH_ROWS.min(rows - done));
            reserve(&mut data, count * width)?;
            data.resize(start + count * width, 0);
            for (offset, reader) in readers.iter_mut().enumerate() {
                let column = &numeric[offset];
                let cells = column::cells(
                    reader,
                    &schema.columns()[column.leaf],
                    count,
                    Real::new,
                    |real| real,
                );
                let cells = cells.map_err(unreadable)?;
                if cells.len() != count {
                    return Err(ends_early(column));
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

fn name(column: &Column) -> String {
    quoted(column.name.as_bytes())
}

pub fn skipped_note(columns: &[&Column], what: &str) -> Option<String> {
    let (count, mut names) = (columns.len(), Vec::from_iter(columns.iter().copied().map(name)));
    if count > MOST_LISTED {
        names.splice(MOST_LISTED.., ["...".to_owned()]);
    }
    (count > 0).then(|| format!("{count} {what} column(s) skipped: {}", names.join(", ")))
}

pub fn counts_note(column: &Column) -> String {
    format!("the dates or times of {} read as plain counts", name(column))
}

/// The columns that make the tensor, and notes on them and on the others.
fn numeric_columns(mut columns: Vec<Column>) -> Result<(Vec<Column>, Vec<String>), String> {
    let with = |role| columns.iter().filter(move |column| column.role == role);
    let skipped = |role, what: &str| skipped_note(&Vec::from_iter(with(role)), what);
    let mut notes = Vec::from_iter(with(Role::Times).map(counts_note));
    notes.extend(
        skipped(Role::Index, "index").into_iter().chain(skipped(Role::Other, "non-numeric")),
    );
    columns.retain(|column| matches!(column.role, Role::Numbers | Role::Times));
    if columns.is_empty() {
        notes.insert(0, "it has no column of numbers".to_owned());
        return Err(notes.join("; "));
    }
    Ok((columns, notes))
}
