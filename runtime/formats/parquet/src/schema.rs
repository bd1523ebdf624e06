//! What each of a file's columns is for, by its type and by what its writer says of it.

use std::collections::HashSet;

use mnc_formats::index::{is_index_name, unnamed_at_start};
use mnc_formats::quoted;
use parquet::basic::{ConvertedType, LogicalType, Type};
use parquet::file::metadata::FileMetaData;
use parquet::schema::types::ColumnDescriptor;
use serde_json::Value;

use crate::arrow;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Numbers,
    /// Dates, times or durations, stored as counts.
    Times,
    /// The labels of the rows.
    Index,
    /// Strings, bytes, lists, structs or maps.
    Other,
}

/// A column as its writer's user sees it, which may be several in the file.
pub struct Column<'a> {
    pub name: &'a str,
    /// The position of the first of those.
    pub leaf: usize,
    pub role: Role,
}

/// A named index of evenly spaced whole numbers, which pandas describes instead of storing it.
pub struct RangeIndex {
    pub name: String,
    pub start: i128,
    pub step: i128,
}

impl RangeIndex {
    pub fn skipped_note(&self) -> String {
        format!("the index {} skipped", quoted(self.name.as_bytes()))
    }
}

fn noted<'a>(file: &'a FileMetaData, key: &str) -> Option<&'a str> {
    file.key_value_metadata()?.iter().find(|it| it.key == key)?.value.as_deref()
}

fn pandas_notes(file: &FileMetaData) -> Value {
    noted(file, "pandas").and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
}

/// A range of another length is left over from before the rows were filtered, and labels nothing.
pub fn range_index(file: &FileMetaData) -> Option<RangeIndex> {
    let range = &pandas_notes(file)["index_columns"][0];
    let number = |key: &str| range[key].as_i64().map(i128::from);
    let (start, stop, step) = (number("start")?, number("stop")?, number("step")?);
    let length = (stop - start + step - step.signum()).checked_div(step)?.max(0);
    let name = match &range["name"] {
        Value::Null => return None,
        Value::String(name) => name.clone(),
        number => number.to_string(),
    };
    (length == file.num_rows().into()).then_some(RangeIndex { name, start, step })
}

pub fn columns(file: &FileMetaData) -> Vec<Column<'_>> {
    let (schema, pandas) = (file.schema_descr(), pandas_notes(file));
    let listed = |key: &str| pandas[key].as_array().into_iter().flatten();
    let index: HashSet<_> = listed("index_columns").filter_map(Value::as_str).collect();
    let is_period = |column: &&Value| {
        let kind = column["numpy_type"].as_str().unwrap_or_default();
        kind.starts_with("period") || kind.starts_with("timedelta")
    };
    let periods: HashSet<_> =
        listed("columns").filter(is_period).filter_map(|it| it["field_name"].as_str()).collect();
    let temporal = noted(file, arrow::KEY).and_then(arrow::temporal_columns).unwrap_or_default();
    let fields = schema.root_schema().get_fields();
    let unnamed = unnamed_at_start(fields.iter().map(|field| field.name().as_bytes()));

    let root = |leaf| schema.get_column_root_idx(leaf);
    let firsts =
        (0..schema.num_columns()).filter(|&leaf| leaf == 0 || root(leaf) != root(leaf - 1));
    let column = |leaf: usize| {
        let (stored, name) = (&schema.columns()[leaf], fields[root(leaf)].name());
        let role = if root(leaf) < unnamed || index.contains(name) || is_index_name(name.as_bytes())
        {
            Role::Index
        } else if !is_numeric(stored) {
            Role::Other
        } else if is_temporal(stored)
            || temporal.get(root(leaf)) == Some(&true)
            || periods.contains(name)
        {
            Role::Times
        } else {
            Role::Numbers
        };
        Column { name, leaf, role }
    };
    firsts.map(column).collect()
}

pub fn is_flat(column: &ColumnDescriptor) -> bool {
    column.path().parts().len() == 1 && column.max_rep_level() == 0
}

pub fn is_numeric(column: &ColumnDescriptor) -> bool {
    let is_bytes = matches!(
        column.physical_type(),
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY | Type::INT96
    );
    is_flat(column)
        && match column.logical_type_ref() {
            Some(LogicalType::Float16) => true,
            // A column of nulls alone, whose writer knew no type for it.
            Some(LogicalType::Unknown) => false,
            _ => !is_bytes || column.converted_type() == ConvertedType::DECIMAL,
        }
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
