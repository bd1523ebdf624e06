//! The sampled functions: a ROM of samples and a ROM of slopes, or one of results where the
//! argument has few values.

use mnc_netlist::{Bounds, Netlist, Signal};

use super::division::rounded_quotient;
use super::times;
use crate::Table;

const STEP_BITS: u32 = 6;
const THOUSAND: i64 = 1000;
const MILLION: i64 = 1_000_000;
/// About as many as a table has samples.
const MOST_TABULATED: i64 = 512;

/// The function of a stored argument, in stored units.
pub fn stored<'n>(table: &Table, x: Signal<'n>, unit: i64) -> Signal<'n> {
    evaluate(table, x, unit, unit)
}

pub fn millionths<'n>(table: &Table, x: Signal<'n>, unit: i64) -> Signal<'n> {
    evaluate(table, x, unit, MILLION)
}

fn evaluate<'n>(table: &Table, x: Signal<'n>, unit: i64, result_unit: i64) -> Signal<'n> {
    let [first, last] = ends(table).map(|end| end * unit / THOUSAND);
    // The function is flat beyond its samples, so nothing wider needs computing.
    let x = x.clamp(&Bounds::new(first - 1, last + 1));
    let Bounds { low, high } = x.bounds();
    let [low, high] = [low, high].map(|end| i64::try_from(end).expect("it was clamped"));
    if !(1..MOST_TABULATED).contains(&(high - low)) {
        return interpolate(table, x, unit, result_unit);
    }
    let name = format!("{}_times_{result_unit}_from_{low}_to_{high}", table.name);
    let results = x.net.rom(&name.replace('-', "m"), || {
        let scratch = Netlist::default();
        let result = |x| interpolate(table, scratch.constant(x), unit, result_unit).constant();
        (low..=high).map(|x| result(x).and_then(|y| y.try_into().ok()).expect("it folds")).collect()
    });
    results.lookup(x - low)
}

/// The first and last arguments that are sampled, in thousandths.
fn ends(table: &Table) -> [i64; 2] {
    [table.first, table.first + ((table.samples.len() as i64 - 2) << STEP_BITS)]
}

fn interpolate<'n>(table: &Table, x: Signal<'n>, unit: i64, result_unit: i64) -> Signal<'n> {
    let [first, last] = ends(table);
    let offset = rescale(x, unit, THOUSAND).clamp(&Bounds::new(first, last)) - first;
    let step = offset >> STEP_BITS;
    // Only the samples that the argument can reach are kept, which also narrows them.
    let Bounds { low, high } = step.bounds();
    let [low, high] = [low, high].map(|end| usize::try_from(end).expect("it was clamped"));
    let look_up = |what: &str, word: fn(&[i32]) -> i32| {
        let words = || table.samples[low..=high + 1].windows(2).map(|pair| word(pair).into());
        if low == high {
            return x.net.constant(word(&table.samples[low..]));
        }
        let name = format!("{}_{what}_{low}_to_{high}", table.name);
        x.net.rom(&name, || words().collect()).lookup(step - low)
    };
    let rise = times(look_up("slopes", |pair| pair[1] - pair[0]), offset.bits(0, STEP_BITS));
    let value = look_up("samples", |pair| pair[0]) + ((rise + (1 << (STEP_BITS - 1))) >> STEP_BITS);
    let between = Bounds::new(table.samples[low], table.samples[high + 1]);
    rescale(value.assume(&between), MILLION, result_unit)
}

/// Both units are powers of ten.
fn rescale(x: Signal<'_>, from: i64, to: i64) -> Signal<'_> {
    if to >= from {
        times(x, x.net.constant(to / from))
    } else {
        rounded_quotient(x, x.net.constant(from / to), None)
    }
}
