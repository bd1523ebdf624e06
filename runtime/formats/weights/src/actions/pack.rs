//! `tensor::pack`: float matrices as blocks of narrow integers, each with a decimal exponent.

use std::cmp::Reverse;
use std::io::Write;
use std::path::Path;

use ::safetensors::Dtype;
use mnc_descriptors::packed::{BLOCK, MAX_EXPONENT, Width};
use mnc_formats::{Rewindable, reserve};
use mnc_packed::{Decimal, Losses, pack_block};

use super::progress::Progress;
use super::results::Results;
use super::sources::{SAFETENSORS, Source, Sources};
use super::survey::{Extent, copy, for_each_block, write_scaled};
use super::{Fault, buffered};
use crate::element::Element;
use crate::safetensors::header::{Header, companion_of, dtype_of, width_of};
use crate::stored::{ALREADY_PACKED, Meaning, Order, Stored};

#[derive(Clone, Copy, Debug)]
pub struct PackOptions {
    /// `None` gives each tensor the narrowest width that loses nothing.
    pub bits: Option<u32>,
    pub transpose: bool,
    /// Whether scalars and vectors are packed too.
    pub pack_all: bool,
}

pub fn pack(source: &Path, target: &Path, options: PackOptions) -> Result<Vec<String>, String> {
    run(source, target, options).map_err(|reason| format!("tensor::pack: {reason}"))
}

fn run(source: &Path, target: &Path, options: PackOptions) -> Result<Vec<String>, String> {
    let unknown = |bits| format!("bits must be 8, 16, 32, 64 or auto, not {bits}");
    let width = options.bits.map(|bits| Width::from_bits(bits.into()).ok_or_else(|| unknown(bits)));
    let width = width.transpose()?;
    let mut sources = Sources::find(source, Some(target), &SAFETENSORS)?;
    let targets = sources.targets(target, "safetensors")?;

    let progress =
        Progress::new("tensor::pack", sources.bytes() * if width.is_some() { 1 } else { 2 });
    let plans = sources.files.iter_mut().map(|source| plan(source, width, options, &progress));
    let plans: Vec<_> = plans.collect::<Result<_, _>>()?;
    let mut notes: Vec<_> = sources.notes.iter().map(|note| format!("pack {note}")).collect();
    let (mut totals, mut results) = (Totals::default(), Results::default());
    for ((source, plan), target) in sources.files.iter().zip(&plans).zip(&targets) {
        results.add(target, |file| {
            buffered(file, |out| write(source, plan, &progress, &mut totals, out))
        })?;
        let written = plan.start.len() as u64 + plan.tensors.iter().map(Stored::bytes).sum::<u64>();
        let (target, before) = (target.display(), source.bytes());
        notes.push(format!("pack wrote '{target}': {written} B, from {before} B of tensors"));
    }
    results.commit()?;
    notes.extend(totals.notes(width));
    Ok(notes)
}

/// One file of the result.
struct Plan {
    /// What becomes of each tensor of the source, and then the companions.
    tensors: Vec<Stored>,
    start: Vec<u8>,
}

/// Also transposes the source's tensors, and puts them in the order of the result.
fn plan(
    source: &mut Source,
    width: Option<Width>,
    options: PackOptions,
    progress: &Progress,
) -> Result<Plan, String> {
    for tensor in &mut source.header.tensors {
        if options.transpose && tensor.holds_reals() && tensor.shape.len() >= 2 {
            *tensor = tensor.transposed();
        }
    }
    let results =
        source.map_tensors(progress, |it, file| treat(it, file, width, options.pack_all))?;
    let mut pairs: Vec<_> = source.header.tensors.drain(..).zip(results).collect();
    // The widest come first, so that every tensor is aligned.
    pairs.sort_by_cached_key(|(_, it)| (Reverse(it.element.unit_bytes()), it.name.clone()));
    let mut tensors: Vec<_>;
    (source.header.tensors, tensors) = pairs.into_iter().unzip();
    let packed = tensors.iter().filter(|tensor| matches!(tensor.meaning, Meaning::Packed { .. }));
    tensors.extend(Vec::from_iter(packed.map(companion_of)));
    let header = Header { tensors, metadata: source.header.metadata.clone(), is_result: true };
    let start = header.encode().map_err(|reason| source.about(&reason))?;
    Ok(Plan { tensors: header.tensors, start })
}

/// What a tensor becomes.
fn treat(
    tensor: &Stored,
    file: &mut dyn Rewindable,
    width: Option<Width>,
    pack_all: bool,
) -> Result<Stored, String> {
    let result =
        |dtype, meaning| Stored { element: Element::Plain(dtype), meaning, ..tensor.clone() };
    if !tensor.holds_reals() {
        return Ok(tensor.clone());
    }
    if let Meaning::Packed { .. } = tensor.meaning {
        return Err(ALREADY_PACKED.to_owned());
    }
    if tensor.shape.len() < 2 && !pack_all {
        let extent = Extent::of(tensor, file)?;
        // Floats that no scale can hold are still exact as they are.
        let scale = extent.scale(extent.places);
        return Ok(scale.map_or(tensor.clone(), |scale| result(Dtype::I64, Meaning::Scaled(scale))));
    }
    let mut exact = ExactWidths::starting_at(Width::Bits8);
    if width.is_none() {
        for_each_block(tensor, file, |_, block| {
            exact.add(block);
            Ok::<_, String>(())
        })?;
    }
    let width = width.or(exact.0.first().copied()).unwrap_or(Width::Bits64);
    let is_transposed = tensor.order == Order::Transposed;
    Ok(result(dtype_of(width), Meaning::Packed { is_transposed }))
}

/// The widths, from the narrowest, at which no block has lost anything so far.
struct ExactWidths(Vec<Width>);

impl ExactWidths {
    fn starting_at(narrowest: Width) -> ExactWidths {
        ExactWidths(Width::ALL[narrowest as usize..].to_vec())
    }

    /// What one width keeps exactly, every wider one does.
    fn add(&mut self, block: &[Decimal]) {
        while let Some(&width) = self.0.first() {
            let mut losses = Losses::default();
            pack_block(block, width, &mut [0; BLOCK], &mut losses);
            if losses.is_lossless() {
                return;
            }
            self.0.remove(0);
        }
    }
}

fn write(
    source: &Source,
    plan: &Plan,
    progress: &Progress,
    totals: &mut Totals,
    out: &mut dyn Write,
) -> Result<(), Fault> {
    out.write_all(&plan.start)?;
    let mut exponents = Vec::new();
    source.for_each_tensor(progress, |position, tensor, file| {
        let result = &plan.tensors[position];
        match (result.meaning, width_of(result.element)) {
            (Meaning::Packed { .. }, Some(width)) => {
                write_packed(tensor, file, width, &mut exponents, totals, out)
            }
            (Meaning::Scaled(scale), _) => {
                totals.exempt += 1;
                write_scaled(tensor, file, scale, out)
            }
            _ => {
                *if tensor.holds_reals() { &mut totals.kept_floats } else { &mut totals.copied } +=
                    1;
                copy(tensor, file, out)
            }
        }
    })?;
    Ok(out.write_all(&exponents)?)
}

fn write_packed(
    tensor: &Stored,
    file: &mut dyn Rewindable,
    width: Width,
    exponents: &mut Vec<u8>,
    totals: &mut Totals,
    out: &mut dyn Write,
) -> Result<(), Fault> {
    reserve(exponents, companion_of(tensor).count())?;
    let (mut losses, mut exact) = (Losses::default(), ExactWidths::starting_at(width));
    let (mut mantissas, mut bytes) = ([0; BLOCK], Vec::new());
    for_each_block(tensor, file, |first, block| {
        exponents.push(pack_block(block, width, &mut mantissas, &mut losses) as u8);
        if losses.clamped > 0 {
            return Err(too_large(tensor, first, block, width).into());
        }
        if !losses.is_lossless() {
            exact.add(block);
        }
        bytes.clear();
        for mantissa in &mantissas[..block.len()] {
            bytes.extend_from_slice(&mantissa.to_le_bytes()[..width.bytes()]);
        }
        out.write_all(&bytes).map_err(Fault::Write)
    })?;
    totals.losses.add(&losses);
    totals.packed[width as usize] += 1;
    if !losses.is_lossless() {
        totals.lossy += 1;
        exact.0.iter().for_each(|&wider| totals.mended[wider as usize] += 1);
    }
    Ok(())
}

/// Names the greatest value of a block that no exponent can hold.
fn too_large(tensor: &Stored, first: usize, block: &[Decimal], width: Width) -> String {
    let greatest = (first..).zip(block).max_by(|(_, a), (_, b)| a.compare_magnitude(**b));
    let (index, value) = greatest.unwrap_or((first, &Decimal::ZERO));
    let limit = Decimal::scaled(width.limit() as i64, -MAX_EXPONENT);
    let (element, bits) = (tensor.element_at(index), width.bits());
    format!("{element} is {value}, and {bits} bits pack no magnitude above {limit}")
}

/// Counts of tensors, some by width, and of what their values lost.
#[derive(Default)]
struct Totals {
    packed: [usize; 4],
    copied: usize,
    exempt: usize,
    kept_floats: usize,
    lossy: usize,
    /// The lossy tensors that each width would keep exactly.
    mended: [usize; 4],
    losses: Losses,
}

impl Totals {
    fn notes(&self, width: Option<Width>) -> impl Iterator<Item = String> {
        let Totals { copied, exempt, kept_floats, lossy, .. } = self;
        let by_width = |counts: &[usize; 4]| {
            let used = Width::ALL.iter().zip(counts).filter(|(_, count)| **count > 0);
            let parts = used.map(|(width, count)| format!("{count} at {} bits", width.bits()));
            Some(Vec::from_iter(parts).join(", ")).filter(|text| !text.is_empty())
        };
        let packed = by_width(&self.packed).unwrap_or_else(|| "0".to_owned());
        let losses = describe_losses(&self.losses);
        let mended = by_width(&self.mended).unwrap_or_else(|| "none".to_owned());
        let notes = [
            Some(format!(
                "tensors: packed {packed}; copied {copied}; exempt {}",
                exempt + kept_floats
            )),
            (*kept_floats > 0).then(|| {
                format!(
                    "kept {kept_floats} exempt tensor(s) as floats, since no int64 scale holds them"
                )
            }),
            Some(format!("losses: {losses}")),
            (*lossy > 0 && width.is_some_and(|width| width != Width::Bits64)).then(|| {
                format!("lost digits in {lossy} tensor(s); a wider width keeps exactly: {mended}")
            }),
        ];
        notes.into_iter().flatten().map(|note| format!("pack {note}"))
    }
}

pub fn describe_losses(losses: &Losses) -> String {
    match losses.clamped {
        0 => format!("{} collapsed, greatest error {}", losses.collapsed, losses.greatest_error),
        count => format!("{count} value(s) too large to pack"),
    }
}
