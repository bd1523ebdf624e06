//! Files the leaves of documents under their paths.

use std::ops::Range;

use mnc_graph::Scale;

use super::draft::Draft;
use super::scanner::as_text;
use crate::limits::{self, MOST_BYTES_OF_ALL_NAMES};
use crate::strings::Strings;
use crate::{Decimal, Frame, Kind, memory, quoted};

const SPARSE_HINT: &str = "each distinct key and array position is a column";

pub enum Cell {
    Absent,
    Number(Kind, Decimal),
    /// A part of [`Table::row_text`].
    Text(Range<usize>),
}

#[derive(Default)]
struct Slot {
    draft: Draft,
    /// The column that came after this one last time. Most documents repeat their order of keys.
    successor: usize,
    /// Where in [`Table::row`] this column's cell is, if it is there at all.
    place: usize,
}

#[derive(Default)]
pub struct Table {
    rows: usize,
    names: Strings,
    slots: Vec<Slot>,
    latest: usize,
    /// The current document's cells, each after its column. They wait for its end, so that a value
    /// that a later one replaces leaves no trace in a type or a dictionary.
    row: Vec<(usize, Cell)>,
    pub row_text: Vec<u8>,
    /// How many values gave way to a later one of the same name in their document.
    pub replaced: u64,
}

impl Table {
    pub fn rows(&self) -> usize {
        self.rows
    }

    #[inline]
    pub fn set(&mut self, path: &[u8], cell: Cell) -> Result<(), String> {
        self.latest = match self.slots.get(self.latest).map(|slot| slot.successor) {
            Some(guess) if self.names.get(guess).as_bytes() == path => guess,
            _ => self.look_up(path)?,
        };
        let slot = &mut self.slots[self.latest];
        match self.row.get_mut(slot.place) {
            Some((column, earlier)) if *column == self.latest => {
                *earlier = cell;
                self.replaced += 1;
            }
            _ => {
                slot.place = self.row.len();
                memory::push(&mut self.row, (self.latest, cell))?;
            }
        }
        Ok(())
    }

    fn look_up(&mut self, path: &[u8]) -> Result<usize, String> {
        let column = match self.names.position(path) {
            Some(column) => column,
            None => {
                self.check_size(self.slots.len() + 1)?;
                if self.names.total_bytes() + path.len() > MOST_BYTES_OF_ALL_NAMES {
                    return Err(format!(
                        "the columns' names pass the limit of {MOST_BYTES_OF_ALL_NAMES} bytes; \
                         {SPARSE_HINT}"
                    ));
                }
                let name = as_text(path)?;
                memory::push(&mut self.slots, Slot::default())?;
                self.names.push(name)?
            }
        };
        self.slots[self.latest].successor = column;
        Ok(column)
    }

    fn check_size(&self, columns: usize) -> Result<(), String> {
        limits::check_size(self.rows + 1, columns)
            .map_err(|excess| format!("{excess}; {SPARSE_HINT}"))
    }

    pub fn end_row(&mut self) -> Result<(), String> {
        self.check_size(self.slots.len())?;
        for (column, cell) in self.row.drain(..) {
            let draft = &mut self.slots[column].draft;
            let added = match cell {
                Cell::Absent => continue,
                Cell::Number(kind, value) => draft.add_number(self.rows, kind, value),
                Cell::Text(range) => draft.add_text(self.rows, &self.row_text[range]),
            };
            added.map_err(|cause| format!("column {}: {cause}", quoted(self.names.get(column))))?;
        }
        self.row_text.clear();
        self.rows += 1;
        Ok(())
    }

    pub fn into_frame(self, scale: Scale) -> Result<Frame, String> {
        let named = self.slots.into_iter().zip(self.names.iter());
        let columns = named.map(|(slot, name)| slot.draft.into_column(name, self.rows));
        let columns = memory::try_collected(self.names.len(), columns)?;
        Ok(Frame { rows: self.rows, columns, scale })
    }
}
