//! The sampled functions: a ROM of samples and a ROM of slopes, or one of results where the
//! argument has few values.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use mnc_netlist::{Bounds, Signal};
use mnc_primitives::{Body, Builder, Node, Scalar, Table};

use super::times;

/// About as many as a table has samples.
const MOST_TABULATED: i64 = 512;
/// The nodes of a series, which has several multipliers.
const LONG_BODY: usize = 60;

/// The body's result from one ROM, if what is left of it has a table or is long, and depends only on the last
/// of the signals so far, which has few values.
pub fn tabulated<'n>(body: &Body, signals: &[Signal<'n>]) -> Option<Signal<'n>> {
    let (argument, rest) = (*signals.last()?, &body.0[signals.len()..]);
    let table = rest.iter().find_map(|it| {
        if let Scalar::Table(table) = &it.scalar { Some(&*table.name) } else { None }
    });
    let name = table.or((rest.len() >= LONG_BODY).then_some("function"))?;
    let (low, high) = argument
        .bounds()
        .ends::<i64>()
        .filter(|(low, high)| (1..MOST_TABULATED).contains(&high.saturating_sub(*low)))?;
    let is_number = |&input: &usize| matches!(body.0[input].scalar, Scalar::Number(_));
    let is_closed = |node: &Node| {
        !matches!(node.scalar, Scalar::Operand(_))
            && node.inputs.iter().all(|it| it + 1 >= signals.len() || is_number(it))
    };
    rest.iter().all(is_closed).then_some(())?;
    let mut function = body.clone();
    function.0[signals.len() - 1] =
        Node { scalar: Scalar::Operand(0), inputs: Vec::new(), fact: None };
    let (function, _) = Builder::build(|b| b.inline(&function, |_, _| b.read(0)));
    let results = function.tabulated(low..=high)?;
    // A ROM is known by its name.
    let digest = BuildHasherDefault::<DefaultHasher>::default().hash_one(&results);
    let rom = argument
        .net
        .rom(&format!("{name}_{digest:016x}"), || results.into_iter().map(i64::from).collect());
    Some(rom.lookup(argument - low))
}

pub fn interpolated<'n>(table: &Table, position: Signal<'n>) -> Signal<'n> {
    // Only the samples that the position can reach are kept, which also narrows them.
    let ((low, high), bits) = (table.steps(&position.bounds()).into_inner(), table.step_bits);
    let samples = &table.samples[low..=high + 1];
    let look_up = |what: &str, word: fn(&[i32]) -> i32| {
        if low == high {
            return position.net.constant(word(samples));
        }
        let (name, words) = (format!("{}_{what}_{low}_to_{high}", table.name), samples.windows(2));
        let rom = position.net.rom(&name, || words.map(|pair| word(pair).into()).collect());
        rom.lookup((position >> bits).assume(&Bounds::new(low, high)) - low)
    };
    let rise = times(look_up("slopes", |pair| pair[1] - pair[0]), position.bits(0, bits));
    let value = look_up("samples", |pair| pair[0]) + ((rise + (1 << bits) / 2) >> bits);
    value.assume(&Bounds::around(samples.iter().copied().map(i64::from)))
}
