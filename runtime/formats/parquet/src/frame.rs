//! Reads a file's flat columns as a frame, one column after another.

use bytes::Bytes;
use mnc_formats::index::is_index_name;
use mnc_formats::{Rewindable, quoted};
use mnc_frames::{Decimal, Draft, Frame, Kind, Loaded, check_size, day_text, time_text};
use mnc_graph::Scale;
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type};
use parquet::column::reader::get_column_reader;
use parquet::file::metadata::ParquetMetaData;
use parquet::schema::types::ColumnDescriptor;

use crate::column::{self, NOT_FINITE, NULL};
use crate::pages::Pages;
use crate::read::{BATCH_ROWS, counts_note, ends_early, skipped_note, unreadable, with_file};
use crate::schema::{self, Column, RangeIndex, Role};

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Numbers(Kind),
    Text,
    Days,
    /// A second has 10^`places` ticks.
    Ticks {
        places: u32,
        is_utc: bool,
    },
}

impl Content {
    fn of(column: &ColumnDescriptor) -> Option<Content> {
        use ConvertedType::{DATE, DECIMAL, ENUM, JSON, TIMESTAMP_MICROS, TIMESTAMP_MILLIS, UTF8};
        Some(match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            _ if !schema::is_flat(column) => return None,
            (_, UTF8 | ENUM | JSON, Type::BYTE_ARRAY) => Content::Text,
            (Some(LogicalType::Unknown), _, Type::INT32) => Content::Numbers(Kind::Int),
            _ if !schema::is_numeric(column) => return None,
            (Some(LogicalType::Timestamp(time)), ..) => {
                let places = match time.unit {
                    TimeUnit::MILLIS => 3,
                    TimeUnit::MICROS => 6,
                    TimeUnit::NANOS => 9,
                };
                Content::Ticks { places, is_utc: time.is_adjusted_to_u_t_c }
            }
            (_, TIMESTAMP_MILLIS, _) => Content::Ticks { places: 3, is_utc: true },
            (_, TIMESTAMP_MICROS, _) => Content::Ticks { places: 6, is_utc: true },
            (_, DATE, _) => Content::Days,
            (_, DECIMAL, _) if column.type_scale() > 0 => Content::Numbers(Kind::Double),
            (_, DECIMAL, _) | (.., Type::INT32 | Type::INT64) => Content::Numbers(Kind::Int),
            (.., Type::BOOLEAN) => Content::Numbers(Kind::Bool),
            _ => Content::Numbers(Kind::Double),
        })
    }
}

struct Reader<'a> {
    file: &'a Bytes,
    metadata: &'a ParquetMetaData,
    rows: usize,
    non_finite: u64,
}

pub fn read_frame(source: &mut dyn Rewindable, scale: Scale) -> Result<Loaded, String> {
    with_file(source, |file, metadata| {
        let (schema, rows) =
            (metadata.file_metadata().schema_descr(), metadata.file_metadata().num_rows());
        let (mut taken, mut index, mut others) = (Vec::new(), Vec::new(), Vec::new());
        let listed = schema::columns(metadata.file_metadata());
        for column in &listed {
            match Content::of(&schema.columns()[column.leaf]) {
                None => others.push(column),
                Some(Content::Numbers(Kind::Int)) if is_unnamed_index(column) => index.push(column),
                Some(content) => taken.push((column, content)),
            }
        }
        let is_count = |it: &&(&Column, Content)| {
            it.0.role == Role::Times && matches!(it.1, Content::Numbers(_))
        };
        let mut notes = Vec::from_iter(taken.iter().filter(is_count).map(|it| counts_note(it.0)));
        notes.extend(
            skipped_note(&index, "index")
                .into_iter()
                .chain(skipped_note(&others, "nested or binary")),
        );

        let mut reader = Reader { file, metadata, rows: rows as usize, non_finite: 0 };
        let (mut columns, mut taken) = (Vec::new(), taken.into_iter().peekable());
        while let Some((column, content)) = taken.next() {
            check_size(reader.rows, columns.len() + 1)?;
            let companion = taken.next_if(|(next, content)| {
                *content == Content::Numbers(Kind::Bool)
                    && next.name.strip_suffix(".present") == Some(column.name)
            });
            let values = reader.column(column, content)?;
            columns.push(match companion {
                Some((mask, content)) => values.masked_by(&reader.column(mask, content)?)?,
                None => values,
            });
        }
        match schema::range_index(metadata.file_metadata()) {
            Some(index) if listed.iter().any(|column| column.name == index.name) => {
                notes.push(index.skipped_note())
            }
            Some(index) => {
                check_size(reader.rows, columns.len() + 1)?;
                columns.push(reader.labels(&index)?);
            }
            None => {}
        }
        let count = reader.non_finite;
        notes.extend(
            (count > 0).then(|| format!("{count} NaN or infinite value(s) read as absent")),
        );
        Ok(Loaded { frame: Frame::new(reader.rows, columns, scale)?, notes })
    })
}

fn is_unnamed_index(Column { name, role, .. }: &Column) -> bool {
    *role == Role::Index
        && (name.is_empty() || name.starts_with("Unnamed: ") || is_index_name(name.as_bytes()))
}

impl Reader<'_> {
    fn column(&mut self, column: &Column, content: Content) -> Result<mnc_frames::Column, String> {
        let stored = self.metadata.file_metadata().schema_descr().column(column.leaf);
        let (mut draft, mut row) = (Draft::default(), 0);
        let at = |row: usize, fault: String| {
            format!("row {} of the column {}: {fault}", row + 1, quoted(column.name.as_bytes()))
        };
        for group in self.metadata.row_groups() {
            let rows = group.num_rows() as usize;
            let pages =
                Pages::of(self.file, group.column(column.leaf), rows).map_err(unreadable)?;
            let (mut reader, end) =
                (get_column_reader(stored.clone(), Box::new(pages)), row + rows);
            while row < end {
                let (start, count) = (row, BATCH_ROWS.min(end - row));
                if content == Content::Text {
                    for text in column::texts(&mut reader, count).map_err(unreadable)? {
                        if let Ok(text) = text {
                            draft.add_text(row, text.data()).map_err(|fault| at(row, fault))?;
                        }
                        row += 1;
                    }
                } else {
                    let exact = |digits, exponent| (digits, exponent);
                    let cells =
                        column::cells(&mut reader, &stored, count, exact, |real| real.reduced());
                    for cell in cells.map_err(unreadable)? {
                        self.add(&mut draft, row, content, cell).map_err(|fault| at(row, fault))?;
                        row += 1;
                    }
                }
                if row != start + count {
                    return Err(ends_early(column));
                }
            }
        }
        let read = draft
            .into_column(if is_unnamed_index(column) { "index" } else { column.name }, self.rows)?;
        if matches!(content, Content::Days | Content::Ticks { .. }) {
            read.into_dates()
        } else {
            Ok(read)
        }
    }

    fn labels(&mut self, index: &RangeIndex) -> Result<mnc_frames::Column, String> {
        let mut draft = Draft::default();
        for row in 0..self.rows {
            let label = index.start + row as i128 * index.step;
            self.add(&mut draft, row, Content::Numbers(Kind::Int), Ok((label, 0)))?;
        }
        draft.into_column(&index.name, self.rows)
    }

    fn add(
        &mut self,
        draft: &mut Draft,
        row: usize,
        content: Content,
        cell: column::Cell<(i128, i64)>,
    ) -> Result<(), String> {
        let (digits, exponent) = match cell {
            Ok(number) => number,
            Err(what @ (NULL | NOT_FINITE)) => {
                self.non_finite += u64::from(what == NOT_FINITE);
                return Ok(());
            }
            Err(what) => return Err(format!("it is {what}")),
        };
        let text = match content {
            Content::Numbers(kind) => {
                let number = Decimal::checked(digits, exponent).ok_or("the number is too long")?;
                return draft.add_number(row, kind, number);
            }
            Content::Ticks { places, is_utc } => time_text(digits, places, is_utc),
            Content::Days | Content::Text => day_text(digits),
        };
        draft.add_text(row, text.ok_or("the date lies beyond the calendar")?.as_bytes())
    }
}
