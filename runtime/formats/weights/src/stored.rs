//! A tensor that lies in a file, and its elements as a stream.

use mnc_formats::{BUFFER_BYTES, Rewindable, reserve};
use mnc_ops::shape;
use mnc_packed::Decimal;

use crate::element::Element;
use crate::{about_tensor, read_at};

/// Transposing holds this much of a matrix at a time.
const BAND_BYTES: usize = if cfg!(test) { 1 << 10 } else { 64 << 20 };
/// But no fewer columns than this, so that a read is worth its system call.
const BAND_COLUMNS: usize = 16;

pub const ALREADY_PACKED: &str = "it is already packed; start from the original file";

/// What the elements stand for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Meaning {
    Themselves,
    /// Real numbers, as integers with this many decimal places.
    Scaled(u16),
    /// Mantissas, whose exponents are in another tensor.
    Packed {
        is_transposed: bool,
    },
}

/// The order of the file's elements.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Order {
    RowMajor,
    /// The first index changes fastest, as in Fortran.
    ColumnMajor,
    /// Row-major, with the last two dimensions exchanged.
    Transposed,
}

#[derive(Clone)]
pub struct Stored {
    pub name: String,
    /// From `checked_shape`.
    pub shape: Vec<i64>,
    pub element: Element,
    pub meaning: Meaning,
    /// Blocks are always row-major and little-endian.
    pub order: Order,
    pub is_big_endian: bool,
    pub offset: u64,
}

impl Stored {
    pub fn new(name: String, shape: Vec<i64>, element: Element, offset: u64) -> Stored {
        let (meaning, order) = (Meaning::Themselves, Order::RowMajor);
        Stored { name, shape, element, meaning, order, is_big_endian: false, offset }
    }

    pub fn count(&self) -> usize {
        shape::count(&self.shape) as usize
    }

    /// The length of a row.
    pub fn depth(&self) -> usize {
        self.shape.last().map_or(1, |&length| length as usize)
    }

    pub fn bytes(&self) -> u64 {
        self.element.bytes_of(self.count())
    }

    pub fn holds_reals(&self) -> bool {
        !self.element.is_integer() || self.meaning != Meaning::Themselves
    }

    pub fn about(&self, text: &str) -> String {
        about_tensor(&self.name, text)
    }

    pub fn check_within(&self, file_length: u64) -> Result<(), String> {
        let end = self.offset.saturating_add(self.bytes());
        if end > file_length {
            return Err(format!("the file is cut short: it has {file_length} bytes of {end}"));
        }
        Ok(())
    }

    /// The same bytes, read with the last two dimensions exchanged. Needs plain elements and rank 2
    /// or more.
    pub fn transposed(&self) -> Stored {
        let mut shape = self.shape.clone();
        shape.swap(self.shape.len() - 2, self.shape.len() - 1);
        Stored { shape, order: Order::Transposed, ..self.clone() }
    }

    /// Names the element at a row-major index by where it was before [`Stored::transposed`].
    pub fn element_at(&self, index: usize) -> String {
        let original = match (self.order, &self.shape[..]) {
            (Order::Transposed, [.., rows, columns]) => {
                let within = index % (rows * columns) as usize;
                index - within + column_major(&[*rows, *columns], within)
            }
            _ => index,
        };
        format!("element {original}")
    }

    /// Passes the bytes of whole elements, little-endian and in row-major order.
    pub fn for_each_chunk<E: From<String>>(
        &self,
        source: &mut dyn Rewindable,
        each: &mut dyn FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        match (self.order, &self.shape[..]) {
            (Order::ColumnMajor, shape @ [_, _, ..]) if self.count() > 0 => {
                return self.for_each_reordered_chunk(shape, source, each);
            }
            (Order::Transposed, &[.., rows, columns]) if self.count() > 0 => {
                return self.for_each_reordered_chunk(&[rows, columns], source, each);
            }
            _ => {}
        }
        let (unit, total) = (self.element.unit_bytes(), self.bytes());
        let step = BUFFER_BYTES / unit * unit;
        let mut buffer = Vec::new();
        for start in (0..total).step_by(step) {
            buffer.resize(step.min((total - start) as usize), 0);
            self.read(source, start, &mut buffer)?;
            each(&buffer)?;
        }
        Ok(())
    }

    fn read(&self, source: &mut dyn Rewindable, start: u64, to: &mut [u8]) -> Result<(), String> {
        read_at(source, self.offset + start, to)?;
        if self.is_big_endian {
            to.chunks_exact_mut(self.element.unit_bytes()).for_each(<[u8]>::reverse);
        }
        Ok(())
    }

    /// The file holds column-major arrays of this shape. Each is a matrix with a column for each
    /// first index, and is read a band of columns at a time, so that memory does not grow with
    /// their number.
    fn for_each_reordered_chunk<E: From<String>>(
        &self,
        shape: &[i64],
        source: &mut dyn Rewindable,
        each: &mut dyn FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<(), E> {
        let unit = self.element.unit_bytes();
        let (rows, columns) = (shape::count(&shape[1..]) as usize, shape[0] as usize);
        let most_columns = (BAND_BYTES / (rows * unit)).max(BAND_COLUMNS).min(columns);
        let (mut band, mut chunk) = (Vec::new(), Vec::new());
        reserve(&mut band, rows * most_columns * unit)?;
        for matrix in (0..self.count()).step_by(rows * columns) {
            for first in (0..columns).step_by(most_columns) {
                let width = most_columns.min(columns - first);
                band.resize(rows * width * unit, 0);
                let piece = if width == columns { band.len() } else { width * unit };
                for (row, bytes) in band.chunks_exact_mut(piece).enumerate() {
                    let start = (matrix + row * columns + first) * unit;
                    self.read(source, start as u64, bytes)?;
                }
                for column in 0..width {
                    for row in (0..rows).map(|index| column_major(&shape[1..], index)) {
                        chunk.extend_from_slice(&band[(row * width + column) * unit..][..unit]);
                        if chunk.len() >= BUFFER_BYTES {
                            each(&chunk)?;
                            chunk.clear();
                        }
                    }
                }
            }
        }
        each(&chunk)
    }

    /// Passes each element of an integer type, and its row-major index.
    pub fn for_each_integer<E: From<String>>(
        &self,
        source: &mut dyn Rewindable,
        each: impl FnMut(usize, i128) -> Result<(), E>,
    ) -> Result<(), E> {
        self.for_each(source, Element::append_integers, each)
    }

    /// Passes each float or scaled integer, and its index. Refuses one that is not finite.
    pub fn for_each_real<E: From<String>>(
        &self,
        source: &mut dyn Rewindable,
        mut each: impl FnMut(usize, Decimal) -> Result<(), E>,
    ) -> Result<(), E> {
        match self.meaning {
            Meaning::Themselves => self.for_each(source, Element::append_floats, |index, real| {
                each(index, real.ok_or_else(|| self.not_finite(index))?)
            }),
            Meaning::Scaled(places) => self.for_each_integer(source, |index, stored| {
                each(index, Decimal::scaled(stored as i64, places.into()))
            }),
            Meaning::Packed { .. } => Err(ALREADY_PACKED.to_owned().into()),
        }
    }

    #[cold]
    pub fn not_finite(&self, index: usize) -> String {
        format!("{} is NaN or infinite, and no integer stands for that", self.element_at(index))
    }

    fn for_each<T, E: From<String>>(
        &self,
        source: &mut dyn Rewindable,
        append: impl Fn(Element, &[u8], &mut Vec<T>) -> Result<(), String>,
        mut each: impl FnMut(usize, T) -> Result<(), E>,
    ) -> Result<(), E> {
        let (mut values, mut index) = (Vec::new(), 0);
        self.for_each_chunk(source, &mut |bytes| {
            append(self.element, bytes, &mut values)?;
            for value in values.drain(..) {
                each(index, value)?;
                index += 1;
            }
            Ok(())
        })
    }
}

/// Where the element with a row-major index lies in a column-major array.
#[inline]
fn column_major(shape: &[i64], index: usize) -> usize {
    let [first, others @ ..] = shape else { return index };
    let step = |(rest, position): (usize, usize), &length: &i64| {
        (rest / length as usize, position * length as usize + rest % length as usize)
    };
    let (rest, position) = others.iter().rfold((index, 0), step);
    position * *first as usize + rest
}
