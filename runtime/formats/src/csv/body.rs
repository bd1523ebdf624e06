//! Converts the rows of data to stored integers, holding one row of text at a time.

use mnc_graph::Scale;

use super::layout::Layout;
use super::marks::Marks;
use super::plain::Plain;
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
    let mut plain = Plain::new(layout);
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
        if let Some(plain) = &mut plain {
            // A line has at least a byte for each cell.
            reserve(data, rows.buffered().len().div_ceil(layout.cells) * layout.columns.len())?;
            let mark = marks.settled();
            rows.take_lines(|text| plain.convert(text, mark, &mut encoder, data));
        }
    }
    if data.is_empty() {
        return Err("the file changed while it was read".to_owned());
    }
    let (empty_rows, empty_columns) = (rows.empty_rows, layout.cells - layout.width);
    let notes = [
        (empty_rows > 0).then(|| format!("{empty_rows} empty row(s) skipped")),
        drops_columns.then(|| format!("{empty_columns} empty column(s) at the end dropped")),
        (layout.has_selector && ends_with_total(data, layout.columns.len())).then(|| {
            "the last row is the sum of those above it; if it is a total, remove it".to_owned()
        }),
    ];
    Ok(notes.into_iter().flatten().chain(encoder.notes()).collect())
}

/// A spreadsheet's last row is often a total, whose label a selector leaves out.
fn ends_with_total(data: &[i32], width: usize) -> bool {
    let (above, last) = data.split_at(data.len() - width);
    let sum = |column: usize| above.chunks(width).map(|row| i64::from(row[column])).sum::<i64>();
    above.len() >= 3 * width
        && last.iter().any(|&cell| cell != 0)
        && last.iter().enumerate().all(|(column, &cell)| sum(column) == i64::from(cell))
}
