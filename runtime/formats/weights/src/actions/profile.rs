//! `tensor::profile`: what the values need, and what each packed width would lose.

use std::path::Path;

use mnc_descriptors::packed::{BLOCK, Width};
use mnc_formats::Rewindable;
use mnc_ops::shape::Shown;
use mnc_packed::{Decimal, Losses, pack_block};

use super::pack::describe_losses;
use super::progress::Progress;
use super::sources::{SAFETENSORS, Sources};
use super::survey::{Extent, for_each_block};
use crate::stored::Stored;

/// Writes nothing. Returns the lines of its report.
pub fn profile(source: &Path) -> Result<Vec<String>, String> {
    let lines = report(source).map_err(|reason| format!("tensor::profile: {reason}"))?;
    Ok(lines.into_iter().map(|line| format!("profile {line}")).collect())
}

fn report(source: &Path) -> Result<Vec<String>, String> {
    let sources = Sources::find(source, None, &SAFETENSORS)?;
    let progress = Progress::new("tensor::profile", sources.bytes());
    let (mut lines, mut all) = (sources.notes.clone(), Findings::default());
    for source in &sources.files {
        let tensors = &source.header.tensors;
        lines.push(format!("of '{}': {} tensor(s)", source.path.display(), tensors.len()));
        let described = source.map_tensors(&progress, |tensor, file| {
            let values =
                if tensor.holds_reals() { all.survey(tensor, file)? } else { "integers".into() };
            let (name, shape) = (tensor.name.escape_debug(), Shown(&tensor.shape));
            Ok(format!("  {name} : {shape} {}, {values}", tensor.element))
        });
        let mut described = described?;
        described.sort();
        lines.extend(described);
    }
    lines.extend(all.verdict());
    Ok(lines)
}

/// The least and the greatest of some numbers, and the places that they need.
#[derive(Default)]
struct Range {
    ends: Option<[Decimal; 2]>,
    extent: Extent,
}

impl Range {
    fn add(&mut self, value: Decimal) {
        let is_below = |left: Decimal, right: Decimal| match (left.is_negative, right.is_negative) {
            (false, false) => left.compare_magnitude(right).is_lt(),
            (true, true) => left.compare_magnitude(right).is_gt(),
            (is_negative, _) => is_negative,
        };
        let [least, greatest] = self.ends.get_or_insert([value; 2]);
        if is_below(value, *least) {
            *least = value;
        } else if is_below(*greatest, value) {
            *greatest = value;
        }
        self.extent.add(value);
    }

    fn describe(&self) -> String {
        let Some([least, greatest]) = self.ends else { return "no values".to_owned() };
        format!("{least} to {greatest}, {} decimal place(s)", self.extent.places)
    }
}

#[derive(Default)]
struct Findings {
    range: Range,
    values: usize,
    /// Of the tensors that `tensor::pack` packs by default: their values, and the losses by width.
    packed_values: usize,
    losses: [Losses; 4],
}

impl Findings {
    /// Returns the tensor's own range.
    fn survey(&mut self, tensor: &Stored, file: &mut dyn Rewindable) -> Result<String, String> {
        let (mut range, is_packed) = (Range::default(), tensor.shape.len() >= 2);
        for_each_block(tensor, file, |_, block| {
            block.iter().for_each(|&value| range.add(value));
            for (width, losses) in
                Width::ALL.into_iter().zip(&mut self.losses).filter(|_| is_packed)
            {
                pack_block(block, width, &mut [0; BLOCK], losses);
            }
            Ok::<_, String>(())
        })?;
        self.values += tensor.count();
        self.packed_values += if is_packed { tensor.count() } else { 0 };
        range.ends.into_iter().flatten().for_each(|end| self.range.add(end));
        self.range.extent.places = self.range.extent.places.max(range.extent.places);
        Ok(range.describe())
    }

    fn verdict(&self) -> Vec<String> {
        let Findings { values, packed_values, .. } = self;
        let range = self.range.describe();
        let mut lines = vec![format!("in all: {values} float(s), {range}")];
        if *packed_values == 0 {
            lines.push("found no float matrix to pack".to_owned());
            return lines;
        }
        let trials = || Width::ALL.into_iter().zip(&self.losses);
        lines.extend(trials().map(|(width, losses)| {
            let mark = if losses.is_lossless() { " (lossless)" } else { "" };
            let (bits, bytes) = (width.bits(), packed_values * width.bytes());
            format!("bits={bits}: {bytes} B, {}{mark}", describe_losses(losses))
        }));
        // A trained F32 has more digits than matter, and a lossless 64 bits would double the file.
        let is_enough = |(width, losses): &(Width, &Losses)| match width {
            Width::Bits8 => losses.is_lossless(),
            _ => losses.clamped == 0 && losses.collapsed * 1000 <= *packed_values as u64,
        };
        let lossless = trials().take(3).find(|(_, losses)| losses.is_lossless());
        let (width, reason) = match (lossless, trials().find(is_enough)) {
            (Some((width, _)), _) => (width, "the narrowest that loses nothing"),
            (_, Some((width, _))) => (width, "which collapses at most 0.1% of the values"),
            _ if self.losses[Width::Bits64 as usize].clamped > 0 => {
                lines.push("recommends no width, since none holds every value".to_owned());
                return lines;
            }
            _ => (Width::Bits64, "which loses the least"),
        };
        lines.push(format!("recommends bits={}, {reason}", width.bits()));
        lines
    }
}
