//! Writes a frame as typed nullable columns, each followed by a boolean `name.present`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;
use std::{iter, mem};

use mnc_formats::quoted;
use mnc_frames::{Column, Frame, Kind};
use parquet::basic::{Compression, LogicalType, Repetition, Type as Physical};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int64Type};
use parquet::errors::{ParquetError, Result};
use parquet::file::properties::WriterProperties;
use parquet::file::writer::{SerializedFileWriter, SerializedRowGroupWriter};
use parquet::schema::types::Type;

const GROUP_ROWS: usize = 1 << 17;
/// A frame holds a string once, and a row group once for each row that has it.
const GROUP_TEXT_BYTES: usize = 16 << 20;

pub fn write(frame: &Frame, out: &mut dyn Write) -> io::Result<()> {
    let schema = schema(frame)?;
    let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
    // The writer wants a sink that is `Send`, so each row group passes through memory.
    let mut file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
    for rows in row_groups(frame) {
        let mut group = file.next_row_group()?;
        for column in frame.columns() {
            write_column(&mut group, column, rows.clone(), frame.places())?;
        }
        group.close()?;
        out.write_all(&mem::take(file.inner_mut()))?;
    }
    out.write_all(&file.into_inner()?)
}

fn row_groups(frame: &Frame) -> impl Iterator<Item = Range<usize>> {
    let texts = Vec::from_iter(frame.columns().iter().filter(|it| it.kind() == Kind::String));
    let mut end = 0;
    iter::from_fn(move || {
        let (start, mut text_bytes) = (end, 0);
        while end < frame.rows().min(start + GROUP_ROWS) && text_bytes < GROUP_TEXT_BYTES {
            text_bytes += texts.iter().map(|it| it.text(it.values()[end]).len()).sum::<usize>();
            end += 1;
        }
        (start < end).then_some(start..end)
    })
}

fn schema(frame: &Frame) -> io::Result<Type> {
    let (mut fields, mut names) = (Vec::new(), HashSet::new());
    for column in frame.columns() {
        let (physical, logical) = match column.kind() {
            Kind::Bool => (Physical::BOOLEAN, None),
            Kind::Int | Kind::Absent => (Physical::INT64, None),
            Kind::Double => (Physical::DOUBLE, None),
            Kind::String => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
        };
        for (name, physical, logical, repetition) in [
            (column.name().to_owned(), physical, logical, Repetition::OPTIONAL),
            (format!("{}.present", column.name()), Physical::BOOLEAN, None, Repetition::REQUIRED),
        ] {
            let field = Type::primitive_type_builder(&name, physical).with_logical_type(logical);
            fields.push(Arc::new(field.with_repetition(repetition).build()?));
            if let Some(name) = names.replace(name) {
                let name = quoted(name.as_bytes());
                return Err(io::Error::other(format!("two columns would be named {name}")));
            }
        }
    }
    Ok(Type::group_type_builder("schema").with_fields(fields).build()?)
}

type Group<'a> = SerializedRowGroupWriter<'a, Vec<u8>>;

fn write_column(group: &mut Group, column: &Column, rows: Range<usize>, places: u32) -> Result<()> {
    let (stored, present) = (&column.values()[rows.clone()], &column.present()[rows]);
    let levels: Vec<i16> = present.iter().copied().map(i16::from).collect();
    let cells = stored.iter().zip(present).filter(|(_, present)| **present).map(|(&cell, _)| cell);
    let levels = Some(levels.as_slice());
    match column.kind() {
        Kind::Bool => chunk::<BoolType>(group, cells.map(|cell| cell != 0), levels),
        Kind::Int | Kind::Absent => chunk::<Int64Type>(group, cells.map(i64::from), levels),
        Kind::Double => {
            // Both operands are exact, so the quotient is the double nearest the decimal.
            let unit = f64::from(10_u32.pow(places));
            chunk::<DoubleType>(group, cells.map(|cell| f64::from(cell) / unit), levels)
        }
        Kind::String => {
            chunk::<ByteArrayType>(group, cells.map(|code| column.text(code).into()), levels)
        }
    }?;
    chunk::<BoolType>(group, present.iter().copied(), None)
}

fn chunk<T: DataType>(
    group: &mut Group,
    values: impl Iterator<Item = T::T>,
    levels: Option<&[i16]>,
) -> Result<()> {
    let past_the_end = || ParquetError::General("the schema has no more columns".to_owned());
    let mut writer = group.next_column()?.ok_or_else(past_the_end)?;
    writer.typed::<T>().write_batch(&Vec::from_iter(values), levels, None)?;
    writer.close()
}
