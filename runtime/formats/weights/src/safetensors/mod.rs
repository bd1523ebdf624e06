//! `safetensors()` and `packed()`.

pub(crate) mod header;

use std::collections::BTreeMap;

use ::safetensors::Dtype;
use mnc_descriptors::packed::{BLOCK, Layout, MAX_EXPONENT};
use mnc_formats::{Loaded, Rewindable};
use mnc_graph::Scale;
use mnc_packed::Decimal;

use crate::load::{Elements, Reals, load};
use crate::stored::{Meaning, Stored};
use crate::{listed, read_at, zeros};
use header::{Header, companion_name, companion_of, width_of};

/// Floats cross the decimal boundary, and integers are stored values. What `tensor::ingestion` or
/// `tensor::pack` made of a float tensor reads as that tensor's numbers, in its shape.
pub fn read(source: &mut dyn Rewindable, name: &str, scale: Scale) -> Result<Loaded, String> {
    let header = Header::read(source)?;
    let stored = header.find(name)?;
    let original = match stored.meaning {
        Meaning::Packed { is_transposed: true } => &stored.transposed(),
        _ => stored,
    };
    let elements = match stored.meaning {
        Meaning::Packed { .. } => exponents(&header, stored, source)
            .and_then(|exponents| unpack(stored, original, &exponents, source, scale)),
        _ => load(stored, source, scale),
    };
    let (data, notes) = elements.map_err(|reason| stored.about(&reason))?;
    Loaded::new(&original.shape, data, notes)
}

/// The slots of a tensor that `tensor::pack` wrote.
pub fn read_packed(source: &mut dyn Rewindable, name: &str) -> Result<Loaded, String> {
    let header = Header::read(source)?;
    let stored = header.find(name)?;
    let slots = slots(&header, stored, source).map_err(|reason| stored.about(&reason))?;
    Loaded::new(&[slots.len() as i64], slots, Vec::new())
}

fn slots(
    header: &Header,
    stored: &Stored,
    source: &mut dyn Rewindable,
) -> Result<Vec<i32>, String> {
    let (Meaning::Packed { is_transposed }, Some(width)) =
        (stored.meaning, width_of(stored.element))
    else {
        let packed =
            header.tensors.iter().filter(|it| matches!(it.meaning, Meaning::Packed { .. }));
        let names: Vec<_> = packed.map(|tensor| tensor.name.as_str()).collect();
        return Err(format!(
            "tensor::pack has not packed it; pack the file, or read the tensor with \
             safetensors(). Packed tensors in this file: {}",
            listed(names.into_iter())
        ));
    };
    let rows = match stored.shape[..] {
        [] | [_] => 1,
        [rows, _] => rows as usize,
        _ => return Err("packed() takes rank 2 at most; read it with safetensors()".to_owned()),
    };
    let layout = Layout::new(width, is_transposed, rows, stored.depth())
        .map_err(|refusal| refusal.to_string())?;
    let exponents = exponents(header, stored, source)?;
    let mut slots = zeros(layout.slots())?;
    for (row, (to, mantissas)) in layout.start(&mut slots).enumerate() {
        let from = &exponents[row * layout.blocks()..];
        to.iter_mut().zip(from).for_each(|(to, &from)| *to = from.into());
        read_at(source, stored.offset + (row * mantissas.len()) as u64, mantissas)?;
    }
    Ok(slots)
}

/// Checks the exponents of every packed tensor.
pub(crate) fn check_exponents(header: &Header, source: &mut dyn Rewindable) -> Result<(), String> {
    // A search of the header for each companion would take quadratic time.
    let by_name = BTreeMap::from_iter(header.tensors.iter().map(|tensor| (&tensor.name, tensor)));
    for packed in header.tensors.iter().filter(|it| matches!(it.meaning, Meaning::Packed { .. })) {
        let checked = match by_name.get(&companion_name(packed)) {
            Some(companion) => exponents_in(companion, packed, source),
            None => exponents(header, packed, source),
        };
        checked.map_err(|reason| packed.about(&reason))?;
    }
    Ok(())
}

/// The exponent of each block of a packed tensor.
fn exponents(
    header: &Header,
    packed: &Stored,
    source: &mut dyn Rewindable,
) -> Result<Vec<i8>, String> {
    exponents_in(header.find(&companion_name(packed))?, packed, source)
}

fn exponents_in(
    companion: &Stored,
    packed: &Stored,
    source: &mut dyn Rewindable,
) -> Result<Vec<i8>, String> {
    let wanted = companion_of(packed);
    let damaged = || format!("its exponents, in '{}', are damaged", wanted.name.escape_debug());
    if companion.shape != wanted.shape || !companion.element.is(Dtype::I8) {
        return Err(damaged());
    }
    let mut exponents = zeros::<i8>(companion.count())?;
    read_at(source, companion.offset, bytemuck::cast_slice_mut(&mut exponents))?;
    let is_valid = exponents.iter().all(|&exponent| i32::from(exponent).abs() <= MAX_EXPONENT);
    is_valid.then_some(exponents).ok_or_else(damaged)
}

fn unpack(
    stored: &Stored,
    original: &Stored,
    exponents: &[i8],
    source: &mut dyn Rewindable,
    scale: Scale,
) -> Result<Elements, String> {
    let (depth, across) = (stored.depth(), original.depth());
    let mut reals = Reals::new(stored, scale)?;
    original.for_each_integer(source, |index, mantissa| {
        let (row, along) = match stored.meaning {
            Meaning::Packed { is_transposed: true } => {
                (index / (across * depth) * across + index % across, index / across % depth)
            }
            _ => (index / depth, index % depth),
        };
        let exponent = exponents[row * depth.div_ceil(BLOCK) + along / BLOCK];
        reals.push(Decimal::scaled(mantissa as i64, exponent.into()))
    })?;
    Ok(reals.finish())
}
