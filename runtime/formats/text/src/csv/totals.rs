//! Finds the row of totals that a spreadsheet often has below its data.

use super::cell::{self, Kind};
use super::layout::{Layout, Role};
use super::rows::{Row, Rows};
use crate::Rewindable;
use crate::decimal::Real;
use crate::number::Mark;

/// In lower case.
const LABELS: [&str; 18] = [
    "total",
    "totals",
    "grand total",
    "sum",
    "summe",
    "gesamt",
    "gesamtergebnis",
    "somme",
    "total général",
    "totale",
    "totaal",
    "suma",
    "summa",
    "razem",
    "итого",
    "合計",
    "合计",
    "总计",
];
/// What pandas calls a table's margins. It is as often an ordinary label.
const MARGIN: &str = "all";
/// Sums are kept to so many decimals.
const PLACES: i64 = 6;
/// With fewer numbers above it, one is too often their sum by chance.
const FEWEST_TERMS: u64 = 3;
/// So many digits do not agree with their sums by chance.
const TELLING_DIGITS: u32 = 4;

pub enum LastRow {
    Data,
    /// It holds the sums, but of numbers so few and round that this may be chance.
    Doubtful,
    Total {
        line: u64,
    },
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Label {
    None,
    /// As in `Total assets`.
    Partly,
    Wholly,
}

fn label(row: &Row) -> Label {
    let of_cell = |cell: &[u8]| {
        let text = String::from_utf8_lossy(cell).to_lowercase();
        let text = text.trim_matches(|it: char| !it.is_alphanumeric());
        if LABELS.contains(&text) {
            Label::Wholly
        } else if text == MARGIN || text.split(' ').any(|word| LABELS.contains(&word)) {
            Label::Partly
        } else {
            Label::None
        }
    };
    let words = row.cells().filter(|cell| cell::kind(cell) == Kind::Word);
    words.map(of_cell).max().unwrap_or(Label::None)
}

/// Whether a last row is worth [judging](judge) for its looks alone.
pub fn may_be_total(row: &Row, layout: &Layout) -> bool {
    let is_hole = |at: usize| layout.roles[at] != Role::Blank && row.cell(at).is_empty();
    label(row) != Label::None || (0..layout.width).any(is_hole)
}

#[derive(Clone, Default)]
struct Column {
    sum: i128,
    magnitudes: i128,
    /// The numbers that are not 0.
    terms: u64,
    has_empty_cell: bool,
}

/// Reads the whole table, and refuses a last row that may as well be data as a total.
pub fn judge(source: &mut dyn Rewindable, layout: &Layout) -> Result<LastRow, String> {
    let usual = if layout.separator == b';' { Mark::Comma } else { Mark::Point };
    let mark = layout.shown_mark.unwrap_or(usual);
    let value = |cell: &[u8]| {
        let number = cell::number(cell)?;
        number.value(mark).or(number.value(mark.other()))
    };
    let mut rows = Rows::from_start(source, layout.separator)?;
    let (mut last, mut next) = (Row::default(), Row::default());
    let (mut columns, mut is_label_usual) = (vec![Column::default(); layout.width], false);
    while rows.next(&mut next)? {
        if last.line() >= layout.first_line {
            is_label_usual |= label(&last) == Label::Wholly;
            for (column, cell) in columns.iter_mut().zip(last.cells()) {
                let term = value(cell).map_or(0, fixed);
                column.sum += term;
                column.magnitudes += term.abs();
                column.terms += u64::from(term != 0);
                column.has_empty_cell |= cell.is_empty();
            }
        }
        std::mem::swap(&mut last, &mut next);
    }
    let cells = || columns.iter().zip(last.cells());
    let numbers = || cells().filter_map(|(column, cell)| Some((column, value(cell)?)));
    let error = |(column, real): (&Column, Real)| (column.sum - fixed(real)).abs();
    // A spreadsheet adds up its numbers before it rounds them for show.
    let is_near =
        |cell: (&Column, Real)| cell.0.terms > 0 && 200 * error(cell) <= cell.0.magnitudes;
    let is_exact = numbers().all(|cell| error(cell) <= cell.0.terms.into());
    let telling = numbers().filter(|(column, _)| is_exact && column.terms >= FEWEST_TERMS);
    let digits: u32 = telling.map(|(_, real)| significant_digits(real)).sum();
    let has_hole = cells().any(|(column, cell)| cell.is_empty() && !column.has_empty_cell);
    let line = last.line();
    let unclear = |fact: &str, remedy: &str| {
        Err(format!("line {line} {fact}; remove it if it is a total, or {remedy} if it is data"))
    };
    match label(&last) {
        _ if is_label_usual || line == layout.first_line => Ok(LastRow::Data),
        Label::Partly | Label::Wholly if numbers().any(is_near) => Ok(LastRow::Total { line }),
        Label::Wholly => unclear("is labelled as a total but holds no column's sum", "rename it"),
        _ if digits == 0 => Ok(LastRow::Data),
        _ if has_hole => Ok(LastRow::Total { line }),
        _ if digits < TELLING_DIGITS => Ok(LastRow::Doubtful),
        _ => unclear("is the sum of the rows above it", "move it up"),
    }
}

fn fixed(real: Real) -> i128 {
    real.times_ten_to(PLACES).rounded().into()
}

fn significant_digits(real: Real) -> u32 {
    real.reduced().0.unsigned_abs().checked_ilog10().map_or(0, |log| log + 1)
}
