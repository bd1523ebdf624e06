//! The logic of one element of every op, in exact integers.

mod division;
mod product;
mod table;

use std::sync::Arc;

use mnc_netlist::{BigInt, Bounds, Signal};
use mnc_ops::OpKind;

use crate::{Finish, Table};
use division::{quotient, root, rounded_quotient};
pub use product::{digits, times};

/// The norms take their roots to this many binary places.
const ROOT_PLACES: u32 = 10;

/// Each variant lists its operands.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Function {
    Copy,
    /// An elementwise op with no table. `clip` takes its bounds as two more operands.
    Plain(OpKind),
    Square,
    Curve(Arc<Table>),
    /// `x`, `peak`: the millionths of softmax's exponential.
    Weight(Arc<Table>),
    /// `weight`, `total`.
    Share,
    /// `x`, `total`, `length`: layernorm's distance from the mean, times the length.
    Centre,
    /// `x`, `factor`: the root of their product, to [`ROOT_PLACES`].
    Deviation,
    /// `centred`, `deviation`, in a row of this length.
    Standardise(i64),
    /// `x`, `mean`, `deviation`, `gamma`, `beta`.
    Normalise,
    /// `x`, `index`: a key that is least for the first extreme, with the index in its low bits.
    Rank {
        seeks_greatest: bool,
        index_bits: u32,
    },
    /// `column - row`, `lower`, `upper`, `value`.
    Band,
    /// `column - row`, `below`, `middle`, `above`.
    Tridiag,
    /// `index`, `stream`.
    Random,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reducer {
    Sum,
    Max,
    Min,
    /// The index, of this many bits, in the least [`Function::Rank`].
    Position(u32),
}

impl Function {
    /// The result, and a flag that is set if the operands refuse the run.
    pub fn apply<'n>(&self, operands: &[Signal<'n>], unit: i64) -> (Signal<'n>, Signal<'n>) {
        let x = operands[0];
        let refuses = match self {
            Function::Plain(OpKind::Sqrt | OpKind::Isqrt) | Function::Deviation => Some(x.less(0)),
            Function::Curve(table) => table.greatest_argument.map(|greatest| x.greater(greatest)),
            _ => None,
        };
        (self.value(operands, unit), refuses.unwrap_or_else(|| x.net.constant(0)))
    }

    fn value<'n>(&self, operands: &[Signal<'n>], unit: i64) -> Signal<'n> {
        let (x, last) = (operands[0], operands[operands.len() - 1]);
        let number = |value: i64| x.net.constant(value);
        match self {
            Function::Copy => x,
            Function::Plain(kind) => plain(*kind, operands, unit),
            Function::Square => x.square(),
            Function::Curve(table) => table::stored(table, x, unit),
            Function::Weight(table) => {
                let below_peak = (x - last).assume(&Bounds::new(i64::MIN, 0));
                table::millionths(table, below_peak, unit)
            }
            Function::Share => rounded_quotient(times(x, number(unit)), last, Some(unit)),
            Function::Centre => times(x, last) - operands[1],
            Function::Deviation => root(times(natural(x), last) << (2 * ROOT_PLACES)).0,
            Function::Standardise(length) => {
                // No element is more than √N deviations out, and flooring the root adds under 1/1024.
                let most = unit * (length.isqrt() + 1) * 1025 / 1024 + 1;
                let scaled = times(x, number(unit * length)) << ROOT_PLACES;
                last.equals(0).select(0, rounded_quotient(scaled, last, Some(most)))
            }
            Function::Normalise => {
                let (scaled, deviation) = (times(x - operands[1], operands[3]), operands[2]);
                let normal = rounded_quotient(scaled << ROOT_PLACES, deviation, None);
                deviation.equals(0).select(0, normal) + last
            }
            Function::Rank { seeks_greatest, index_bits } => {
                (if *seeks_greatest { x.complement() } else { x }).above(last, *index_bits)
            }
            Function::Band => ((-x).greater(operands[1]) | x.greater(operands[2])).select(0, last),
            Function::Tridiag => {
                let on = (-1..=1).zip(&operands[1..]).map(|(at, &value)| (x.equals(at), value));
                x.net.first(on.chain([(number(1), number(0))]))
            }
            Function::Random => draw(x, last),
        }
    }

    /// What a unit that computes it is called.
    pub fn name(&self) -> String {
        match self {
            Function::Plain(kind) => kind.name().into(),
            Function::Curve(table) => table.name.into(),
            Function::Weight(_) => "weight".into(),
            _ => format!("{self:?}").split(['(', ' ']).next().unwrap_or_default().to_lowercase(),
        }
    }
}

fn plain<'n>(kind: OpKind, operands: &[Signal<'n>], unit: i64) -> Signal<'n> {
    let (x, y) = (operands[0], operands[operands.len() - 1]);
    match kind {
        OpKind::Add => x + y,
        OpKind::Sub => x - y,
        OpKind::Mul => times(x, y),
        OpKind::Div => quotient(x, y),
        OpKind::Gt => x.greater(y),
        OpKind::Lt => x.less(y),
        OpKind::Eq => x.equals(y),
        OpKind::Ge => !x.less(y),
        OpKind::Le => !x.greater(y),
        OpKind::Ne => !x.equals(y),
        OpKind::And => x.is_nonzero() & y.is_nonzero(),
        OpKind::Or => x.is_nonzero() | y.is_nonzero(),
        OpKind::Xor => x.is_nonzero() ^ y.is_nonzero(),
        OpKind::Not => x.equals(0),
        OpKind::Relu => x.max(0),
        OpKind::Abs => x.abs(),
        OpKind::Clip => x.max(operands[1]).min(y),
        OpKind::Isqrt => root(natural(x)).0,
        OpKind::Sqrt => {
            let (root, rest) = root(times(natural(x), x.net.constant(unit)));
            root + rest.greater(root)
        }
        _ => unreachable!("{} is not a plain function", kind.name()),
    }
}

/// For an operand that refuses the run if it is negative.
fn natural(x: Signal<'_>) -> Signal<'_> {
    x.assume(&Bounds::new(0, x.bounds().magnitude()))
}

/// SplitMix64 at this index, modulo 100.
fn draw<'n>(index: Signal<'n>, stream: Signal<'n>) -> Signal<'n> {
    let mixed = |state: Signal<'n>, shift: u32| state.bits(0, 64) ^ state.bits(shift, 64 - shift);
    let state = (index + 1) * 0x9E37_79B9_7F4A_7C15_u64 + stream;
    let state = mixed(state, 30) * 0xBF58_476D_1CE4_E5B9_u64;
    let state = mixed(mixed(state, 27) * 0x94D0_49BB_1331_11EB_u64, 31);
    let hundred = index.net.constant(100);
    (state - times(quotient(state, hundred), hundred)).assume(&Bounds::new(0, 99))
}

impl Reducer {
    pub fn combine<'n>(self, left: Signal<'n>, right: Signal<'n>) -> Signal<'n> {
        match self {
            Reducer::Sum => left + right,
            Reducer::Max => left.max(right),
            Reducer::Min | Reducer::Position(_) => left.min(right),
        }
    }

    pub fn result(self, combined: Signal<'_>) -> Signal<'_> {
        if let Reducer::Position(bits) = self { combined.bits(0, bits) } else { combined }
    }

    pub fn bounds(self, term: Bounds, terms: usize) -> Bounds {
        match self {
            Reducer::Sum => term * Bounds::point(terms),
            Reducer::Max | Reducer::Min => term,
            Reducer::Position(_) => Bounds::new(0, terms - 1),
        }
    }
}

pub fn int32() -> Bounds {
    Bounds::new(i32::MIN, i32::MAX)
}

impl Finish {
    /// The result within its proved bounds, and a flag that is set if it refuses the run.
    pub(crate) fn apply<'n>(self, exact: Signal<'n>, proved: &Bounds) -> (Signal<'n>, Signal<'n>) {
        let never = exact.net.constant(0);
        match self {
            Finish::Wrap if !int32().contains(&exact.bounds()) => (exact.wrap(proved), never),
            Finish::Wrap | Finish::Exact => (exact.assume(proved), never),
            Finish::Trap => (exact.assume(proved), exact.is_outside(&int32())),
            Finish::Clamp(low, high) => {
                (exact.clamp(&Bounds::new(low, high)).assume(proved), never)
            }
        }
    }

    /// The bounds of a register that gathers a sum. Where only the total's low bits matter, the
    /// partial sums may wrap.
    pub(crate) fn accumulator(self, exact: &Bounds, proved: &Bounds) -> Bounds {
        let needed = if matches!(self, Finish::Wrap | Finish::Exact) { proved } else { exact };
        needed.union(&Bounds::point(BigInt::ZERO)).filled()
    }
}
