//! Converts the rows of data to stored integers, holding one row of text at a time.

use mnc_graph::Scale;

use super::layout::Layout;
use super::marks::Marks;
use super::rows::{Row, Rows};
use crate::decimal::Encoder;
use crate::{Rewindable, reserve};

pub fn read(
    source: &mut dyn Rewindable,
    layout: &Layout,
    scale: Scale,
    notes: &mut Vec<String>,
) -> Result<Vec<i32>, String> {
    let (mut marks, mut data) = (Marks::default(), Vec::new());
    let mut pass_notes = convert(source, layout, scale, &mut marks, &mut data)?;
    if !marks.settle(layout)? {
        data.clear();
        pass_notes = convert(source, layout, scale, &mut marks, &mut data)?;
    }
    notes.extend(marks.note().into_iter().chain(pass_notes));
    Ok(data)
}

/// Makes one pass over the file, and gives its notes.
fn convert(
    source: &mut dyn Rewindable,
    layout: &Layout,
    scale: Scale,
    marks: &mut Marks,
    data: &mut Vec<i32>,
) -> Result<Vec<String>, String> {
    let mut rows = Rows::from_start(source, layout.separator)?;
    let (mut row, mut encoder) = (Row::default(), Encoder::new(scale));
    let drops_columns = layout.cells > layout.width && !layout.has_selector;
    while rows.next(&mut row)? {
        if data.is_empty() && row.line() < layout.first_line {
            continue;
        }
        layout.check_width(&row)?;
        if drops_columns && row.filled_len() > layout.width {
            let (cell, first) = (row.cite(row.filled_len() - 1), layout.first_line);
            return Err(format!("{cell} is in a column whose cell on line {first} is empty"));
        }
        reserve(data, layout.columns.len())?;
        for &column in &layout.columns {
            let cite = || row.cite(column);
            let real = marks.value(layout.number(&row, column)?, cite)?;
            data.push(encoder.encode(real).map_err(|fault| format!("{} {fault}", cite()))?);
        }
    }
    if data.is_empty() {
        return Err("the file changed while it was read".to_owned());
    }
    let (empty_rows, empty_columns) = (rows.empty_rows, layout.cells - layout.width);
    let notes = [
        (empty_rows > 0).then(|| format!("{empty_rows} row(s) of empty cells skipped")),
        drops_columns.then(|| format!("{empty_columns} empty column(s) at the end dropped")),
        encoder.note(),
    ];
    Ok(notes.into_iter().flatten().collect())
}
