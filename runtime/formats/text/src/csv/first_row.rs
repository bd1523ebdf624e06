//! Decides whether a table's first row is a header or data.

use std::ops::RangeInclusive;

use super::Fault;
use super::cell::{self, Kind};
use super::rows::Row;
use super::truth::Spelling;
use crate::number::{Mark, Number};

const YEARS: RangeInclusive<usize> = 1900..=2100;
/// What is left of pandas' numbering, once columns are dropped, starts below this.
const SMALL_LABEL: usize = 10;
/// Only a program writes so many decimals.
const LONG_FRACTION: usize = 6;
/// Among so many rows of data, the first is seldom the only one with a whole number.
const MANY_ROWS: usize = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Header,
    Data,
    /// It counts 0, 1, 2 as pandas' header does, but the rows below are no different.
    CountingData,
    /// Its whole numbers rise, as in pandas' header of some columns, above a few short decimals.
    RisingData,
}

/// The first row's columns, by what it holds in them, and the rows below.
struct FirstRow<'a> {
    row: &'a Row,
    below: &'a [Row],
    numbers: Vec<usize>,
    words: Vec<usize>,
    /// The words that stand above numbers or booleans.
    names: Vec<usize>,
    /// It has a boolean above booleans, or a mark such as `NA` above numbers.
    has_other_values: bool,
}

/// `rows` is not empty.
pub fn judge(rows: &[Row], width: usize) -> Result<Verdict, Fault> {
    let (first, width) = (FirstRow::new(rows, width), width.min(rows[0].len()));
    let FirstRow { row, numbers, words, names, .. } = &first;
    let header_if = |is_header| if is_header { Verdict::Header } else { Verdict::Data };
    let mistyped = names.iter().find(|&&column| is_mistyped(row.cell(column)));
    if let Some(&column) = mistyped.filter(|_| width == 1 || !numbers.is_empty()) {
        return Err(first.neither(column));
    }
    Ok(if numbers.is_empty() {
        header_if(!names.is_empty() || !(words.is_empty() || first.has_other_values))
    } else if let Some(&column) = names.first() {
        first
            .has_labels_among_names()
            .then_some(Verdict::Header)
            .ok_or_else(|| first.neither(column))?
    } else if first.has_other_values {
        Verdict::Data
    } else if numbers.len() == width {
        first.judge_numbers()?
    } else if row.cell(0).is_empty() && first.heads_index() {
        Verdict::Header
    } else if words.is_empty() || words.iter().any(|&column| first.recurs(column)) {
        Verdict::Data
    } else if numbers.len() == 2 && first.counts_from(0) {
        first.judge_counting()
    } else {
        let counts = first.counts_from(0) || (first.counts_from(1) && first.is_above_other_kind());
        header_if((numbers.len() > 2 && counts) || first.counts_years())
    })
}

impl<'a> FirstRow<'a> {
    fn new(rows: &'a [Row], width: usize) -> Self {
        let (row, below) = (&rows[0], &rows[1..]);
        let [numbers, words, names] = Default::default();
        let mut first = FirstRow { row, below, numbers, words, names, has_other_values: false };
        for (column, cell) in row.cells().take(width).enumerate() {
            let is_above_number = first.under(column).next().and_then(Number::scan).is_some();
            match cell::kind(cell) {
                Kind::Number => first.numbers.push(column),
                Kind::Gap => first.has_other_values |= is_above_number && !cell.is_empty(),
                Kind::Word if !is_above_number && Spelling::of_column(rows, column).is_some() => {
                    first.has_other_values = true;
                }
                Kind::Word => {
                    first.words.push(column);
                    if is_above_number || Spelling::of_column(below, column).is_some() {
                        first.names.push(column);
                    }
                }
            }
        }
        first
    }

    /// The cells below, gaps aside.
    fn under(&self, column: usize) -> impl Iterator<Item = &'a [u8]> + Clone + use<'a> {
        let cells = self.below.iter().map(move |row| row.cell(column));
        cells.filter(|cell| cell::kind(cell) != Kind::Gap)
    }

    fn recurs(&self, column: usize) -> bool {
        self.under(column).any(|cell| cell == self.row.cell(column))
    }

    fn counts_from(&self, start: usize) -> bool {
        counts_from(start, self.numbers.iter().map(|&column| self.row.cell(column)))
    }

    /// Years above years are data.
    fn counts_years(&self) -> bool {
        let year = |cell| label(cell).filter(|year| YEARS.contains(year));
        let holds_years = |&column: &usize| self.under(column).all(|cell| year(cell).is_some());
        self.numbers.len() > 1
            && year(self.row.cell(self.numbers[0])).is_some_and(|start| self.counts_from(start))
            && !self.numbers.iter().all(holds_years)
    }

    /// Whether two or more numbers rise or fall throughout, as doses or wavelengths do.
    fn is_ordered(&self) -> bool {
        let values = Vec::from_iter(self.numbers.iter().map(|&at| value(self.row.cell(at))));
        values.len() > 1 && is_monotonic(&values)
    }

    /// Whether some number stands above a column in which nothing is written as a whole number.
    fn is_above_other_kind(&self) -> bool {
        self.numbers.iter().any(|&column| {
            self.under(column).next().is_some() && !self.under(column).any(cell::is_whole)
        })
    }

    /// A row of numbers alone may be pandas' header, whole or with columns dropped.
    fn judge_numbers(&self) -> Result<Verdict, Fault> {
        let counted = if self.counts_from(0) { self.judge_counting() } else { Verdict::Data };
        if counted == Verdict::Header || !self.rises_above_decimals() {
            return Ok(counted);
        }
        let is_several = self.numbers.len() > 1;
        let cells = || self.numbers.iter().flat_map(|&column| self.under(column));
        let are_long = 2 * cells().filter(|cell| has_long_fraction(cell)).count() > cells().count();
        let may_name = is_several || self.counts_from(0);
        if are_long && may_name && !self.starts_series() {
            Ok(Verdict::Header)
        } else if (are_long && may_name) || (is_several && self.below.len() >= MANY_ROWS) {
            Err(self.row.fault(format!(
                "line {} has whole numbers above decimals, so it may number the columns or be \
                 data; give the columns names, or write its numbers as decimals",
                self.row.line()
            )))
        } else if counted == Verdict::Data && (is_several || are_long) {
            Ok(Verdict::RisingData)
        } else {
            Ok(counted)
        }
    }

    /// Whether whole numbers rise from a small start, and none is written in the rows below.
    fn rises_above_decimals(&self) -> bool {
        let labels = Option::<Vec<_>>::from_iter(
            self.numbers.iter().map(|&column| label(self.row.cell(column))),
        );
        let is_decimal = |cell: &[u8]| cell::kind(cell) == Kind::Number && !cell::is_whole(cell);
        let holds_decimals = |&column: &usize| {
            self.under(column).next().is_some() && self.under(column).all(is_decimal)
        };
        labels.is_some_and(|labels| labels[0] < SMALL_LABEL && labels.is_sorted_by(|a, b| a < b))
            && self.numbers.iter().all(holds_decimals)
    }

    /// Whether every column rises or falls from this row on, as the times of a measurement do.
    fn starts_series(&self) -> bool {
        let is_series = |&column: &usize| {
            let cells = std::iter::once(self.row.cell(column)).chain(self.under(column));
            is_monotonic(&Vec::from_iter(cells.map(value)))
        };
        self.below.len() > 3 && self.numbers.iter().all(is_series)
    }

    /// A program that writes `1.0` would write a first row of data as `0.0,1.0`. The longer the
    /// count, the less it takes to believe that it is a header.
    fn judge_counting(&self) -> Verdict {
        let mut cells = self.numbers.iter().flat_map(|&column| self.under(column));
        let is_header = match self.numbers.len() {
            1 => self.is_above_other_kind() && cells.any(|cell| cell.ends_with(b".0")),
            2 => self.is_above_other_kind(),
            _ => !cells.all(cell::is_whole),
        };
        match (is_header, self.below) {
            (true, _) => Verdict::Header,
            (false, []) => Verdict::Data,
            (false, _) => Verdict::CountingData,
        }
    }

    /// Whether the empty first cell is the corner of a table with labels down its side.
    fn heads_index(&self) -> bool {
        let is_counted = self.below.len() > 1 && counts_from(0, self.under(0));
        let is_worded = self.under(0).next().is_some_and(|cell| cell::kind(cell) == Kind::Word);
        self.counts_from(0) || self.counts_years() || is_counted || (is_worded && self.is_ordered())
    }

    /// Whether the numbers can be the names of columns. If not, the names may be bad cells.
    fn has_labels_among_names(&self) -> bool {
        let FirstRow { row, numbers, words, names, .. } = self;
        let has_digit = |&column: &usize| row.cell(column).iter().any(u8::is_ascii_digit);
        let are_plain = !names.iter().any(has_digit);
        let are_whole = numbers.iter().all(|&column| cell::is_whole(row.cell(column)));
        let are_few = names.len() > numbers.len() || (names.len() == numbers.len() && are_plain);
        let follow_the_words = words.last() < numbers.first();
        ((numbers.len() > 1 || are_plain) && self.counts_from(0))
            || self.counts_years()
            || (names[0] < numbers[0] && are_whole && are_few)
            || (are_plain && self.is_ordered() && (follow_the_words || self.is_above_other_kind()))
    }

    fn neither(&self, column: usize) -> Fault {
        self.row.fault(format!(
            "non-numeric cell {}: the line may be a header, or data with a mistake in it; \
             correct the cell, or start every column's name with a letter",
            self.row.cite(column)
        ))
    }
}

/// In millionths.
fn value(cell: &[u8]) -> Option<i64> {
    let number = Number::scan(cell)?;
    Some(number.value(Mark::Point).or(number.value(Mark::Comma))?.times_ten_to(6).rounded())
}

fn is_monotonic(values: &[Option<i64>]) -> bool {
    values.is_sorted_by(|a, b| a < b) || values.is_sorted_by(|a, b| a > b)
}

fn has_long_fraction(cell: &[u8]) -> bool {
    let Some(mark) = cell.iter().rposition(|byte| b".,".contains(byte)) else { return false };
    cell[mark + 1..].iter().take_while(|byte| byte.is_ascii_digit()).count() >= LONG_FRACTION
}

fn label(cell: &[u8]) -> Option<usize> {
    str::from_utf8(cell).ok()?.parse().ok()
}

pub fn counts_from<'a>(start: usize, cells: impl Iterator<Item = &'a [u8]>) -> bool {
    cells.zip(start..).all(|(cell, expected)| label(cell) == Some(expected))
}

/// Whether a word is nearly a number: `1O`, `1..5`, `$5`.
fn is_mistyped(word: &[u8]) -> bool {
    let word = String::from_utf8_lossy(word);
    word.contains(char::is_numeric)
        && !word.starts_with(char::is_alphabetic)
        && word.matches(char::is_alphabetic).count() < 2
}
