//! The slots of a packed value. This file does no arithmetic on values.
//!
//! | Slots | Hold |
//! |---|---|
//! | 6 | `MAGIC`, `VERSION`, bits, 1 if transposed or else 0, rows, depth |
//! | For each row, one a block | The block's exponent |
//! | And then `depth * bits / 32`, rounded up | Two's-complement mantissas, from the lowest bits up |

mod refusal;

pub use refusal::{Refusal, SATURATED};

/// The values that share an exponent.
pub const BLOCK: usize = 64;
/// Exponents lie in `-MAX_EXPONENT..=MAX_EXPONENT`.
pub const MAX_EXPONENT: i32 = 18;

const MAGIC: i32 = i32::from_le_bytes(*b"MNCP");
const VERSION: i32 = 1;
const HEADER_SLOTS: usize = 6;

const _: () = assert!(cfg!(target_endian = "little"), "slots are viewed as narrower integers");

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Width {
    Bits8,
    Bits16,
    Bits32,
    Bits64,
}

impl Width {
    pub const ALL: [Width; 4] = [Width::Bits8, Width::Bits16, Width::Bits32, Width::Bits64];

    pub fn from_bits(bits: i64) -> Option<Width> {
        Width::ALL.into_iter().find(|width| i64::from(width.bits()) == bits)
    }

    pub const fn bits(self) -> u32 {
        8 << self as u32
    }

    #[inline]
    pub const fn bytes(self) -> usize {
        1 << self as usize
    }

    /// The greatest magnitude that the packer gives a mantissa.
    pub const fn limit(self) -> u64 {
        match self {
            Width::Bits64 => 10_u64.pow(18) - 1,
            _ => (1 << (self.bits() - 1)) - 1,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    pub width: Width,
    /// Whether the rows are the columns of the matrix that was packed.
    pub is_transposed: bool,
    pub rows: usize,
    /// The length of a row.
    pub depth: usize,
}

impl Layout {
    /// Refuses a value whose slots would not fit a tensor.
    pub fn new(
        width: Width,
        is_transposed: bool,
        rows: usize,
        depth: usize,
    ) -> Result<Layout, Refusal> {
        let layout = Layout { width, is_transposed, rows, depth };
        let fits = |count: usize| i32::try_from(count).is_ok();
        if fits(rows) && fits(depth) && fits(layout.slots()) {
            Ok(layout)
        } else {
            Err(Refusal::TooLarge)
        }
    }

    /// The layout of `pack_rows`' result.
    pub fn of_rows(shape: &[i64], bits: i64) -> Result<Layout, Refusal> {
        let width = Width::from_bits(bits).filter(|_| bits <= 16).ok_or(Refusal::RowBits(bits))?;
        let &[rows, depth] = shape else { return Err(Refusal::NotAMatrix { rank: shape.len() }) };
        Layout::new(width, false, rows as usize, depth as usize)
    }

    /// The blocks of one row.
    #[inline]
    pub fn blocks(&self) -> usize {
        self.depth.div_ceil(BLOCK)
    }

    pub fn slots(&self) -> usize {
        self.rows.saturating_mul(self.row_slots()).saturating_add(HEADER_SLOTS)
    }

    fn row_slots(&self) -> usize {
        self.blocks() + (self.depth * self.width.bytes()).div_ceil(size_of::<i32>())
    }

    /// Writes the header and the padding, and gives each row's exponents and mantissa bytes to be
    /// filled. Panics if `to` is shorter than [`Layout::slots`].
    pub fn start(self, to: &mut [i32]) -> impl Iterator<Item = (&mut [i32], &mut [u8])> {
        let (header, rows) = to[..self.slots()].split_at_mut(HEADER_SLOTS);
        let (bits, is_transposed) = (self.width.bits() as i32, self.is_transposed.into());
        let (count, depth) = (self.rows as i32, self.depth as i32);
        header.copy_from_slice(&[MAGIC, VERSION, bits, is_transposed, count, depth]);
        rows.chunks_exact_mut(self.row_slots().max(1)).map(move |row| {
            let (exponents, mantissas) = row.split_at_mut(self.blocks());
            let bytes = bytemuck::cast_slice_mut(mantissas);
            let (bytes, padding) = bytes.split_at_mut(self.depth * self.width.bytes());
            padding.fill(0);
            (exponents, bytes)
        })
    }
}

/// Slots whose header, length and exponents are valid. A mantissa may be any integer of its width.
#[derive(Clone, Copy, Debug)]
pub struct Packed<'a> {
    pub layout: Layout,
    rows: &'a [i32],
    row_slots: usize,
}

impl<'a> Packed<'a> {
    pub fn parse(slots: &'a [i32]) -> Result<Packed<'a>, Refusal> {
        let Some((&[MAGIC, version, bits, transposed, count, depth], rows)) =
            slots.split_first_chunk::<HEADER_SLOTS>()
        else {
            return Err(Refusal::NotPacked);
        };
        if version != VERSION {
            return Err(Refusal::Version(version));
        }
        let width = Width::from_bits(bits.into()).ok_or(Refusal::Damaged("width"))?;
        if !matches!(transposed, 0 | 1) {
            return Err(Refusal::Damaged("orientation"));
        }
        let layout = Layout::new(width, transposed == 1, count as usize, depth as usize)
            .ok()
            .filter(|layout| layout.slots() == slots.len())
            .ok_or(Refusal::Damaged("shape"))?;
        let packed = Packed { layout, rows, row_slots: layout.row_slots() };
        if packed.exponents().any(|exponent| !(-MAX_EXPONENT..=MAX_EXPONENT).contains(&exponent)) {
            return Err(Refusal::Damaged("exponent"));
        }
        Ok(packed)
    }

    #[inline]
    pub fn exponent(&self, row: usize, block: usize) -> i32 {
        self.rows[row * self.row_slots + block]
    }

    pub fn mantissa(&self, row: usize, index: usize) -> i64 {
        let slots = self.mantissa_slots(row);
        match self.layout.width {
            Width::Bits8 => bytemuck::cast_slice::<_, i8>(slots)[index].into(),
            Width::Bits16 => bytemuck::cast_slice::<_, i16>(slots)[index].into(),
            Width::Bits32 => slots[index].into(),
            Width::Bits64 => join([slots[2 * index], slots[2 * index + 1]]),
        }
    }

    /// A block's mantissas, and zeros past the end of the row.
    #[inline]
    pub fn block(&self, row: usize, block: usize) -> [i64; BLOCK] {
        #[inline]
        fn widen<T: Copy>(from: &[T], to: &mut [i64], convert: impl Fn(T) -> i64) {
            to.iter_mut().zip(from).for_each(|(to, &from)| *to = convert(from));
        }
        let slots = &self.mantissa_slots(row)[block * BLOCK * self.layout.width.bytes() / 4..];
        let mut mantissas = [0; BLOCK];
        let to = &mut mantissas[..BLOCK.min(self.layout.depth - block * BLOCK)];
        match self.layout.width {
            Width::Bits8 => widen::<i8>(bytemuck::cast_slice(slots), to, i64::from),
            Width::Bits16 => widen::<i16>(bytemuck::cast_slice(slots), to, i64::from),
            Width::Bits32 => widen(slots, to, i64::from),
            Width::Bits64 => widen(slots.as_chunks().0, to, join),
        }
        mantissas
    }

    pub fn exponents(&self) -> impl Iterator<Item = i32> {
        let rows = self.rows.chunks_exact(self.row_slots.max(1));
        rows.flat_map(|row| &row[..self.layout.blocks()]).copied()
    }

    #[inline]
    pub fn mantissa_slots(&self, row: usize) -> &'a [i32] {
        &self.rows[row * self.row_slots..][self.layout.blocks()..self.row_slots]
    }
}

#[inline]
fn join([low, high]: [i32; 2]) -> i64 {
    i64::from(high) << 32 | i64::from(low as u32)
}
