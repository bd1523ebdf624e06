//! Constant operands that are packed at compile time.
//!
//! A header is followed by a section for each narrow width that the values fit, or else by a 32-bit
//! section. The bytes are the same for every instruction set.

use crate::block::LINE;
use crate::kernels::Kernels;
use crate::machine::Tuning;
use crate::method::{Bounds, Encoding, Width};
use crate::packing::{Packed, Packing};
use crate::plan::{Path, path};
use crate::product::{Layout, Product, Side};
use crate::scratch::whole_lines;
use crate::simd::PORTABLE;
use crate::source::{STAGE_WORDS, Source};

const MAGIC: i32 = i32::from_le_bytes(*b"MNP1");
/// Stands in for an extent that is unknown at compile time.
const LIKELY_EXTENT: usize = 256;

/// What the sections of an operand look like.
#[derive(Clone, Copy)]
struct Contents {
    side: Side,
    extent: usize,
    depth: usize,
    /// The channels of a convolution's filters, or zero for a matrix.
    channels: usize,
    bounds: Bounds,
    /// A bit for each width that has a section.
    widths: i32,
}

impl Contents {
    fn new(product: &Product, side: Side, bounds: Bounds, widths: i32) -> Contents {
        let channels = match product.right.layout {
            Layout::Patches(patches) => patches.channels,
            _ => 0,
        };
        Contents {
            side,
            extent: product.extent(side),
            depth: product.depth,
            channels,
            bounds,
            widths,
        }
    }

    fn header(&self) -> [i32; 8] {
        let [extent, depth, channels] =
            [self.extent, self.depth, self.channels].map(|size| size as i32);
        [
            self.bounds.min,
            self.bounds.max,
            self.widths,
            MAGIC,
            self.side as i32,
            extent,
            depth,
            channels,
        ]
    }

    fn packing(&self, width: Width) -> Packing {
        let words = match self.channels {
            0 => width.words(self.depth),
            channels => self.depth / channels * width.words(channels),
        };
        // The corrections of wider words are for pairs of them.
        let words = if width == Width::Bits8 { words } else { words.next_multiple_of(2) };
        let encoding = Encoding::new(width, self.side, self.bounds);
        Packing { side: self.side, encoding, words, has_corrections: true }
    }

    /// Each section's packing and offset.
    fn sections(self) -> impl Iterator<Item = (Packing, usize)> {
        let widths = [Width::Bits8, Width::Bits16, Width::Bits32].into_iter();
        widths.filter(move |width| self.widths & bit(*width) != 0).scan(LINE, move |end, width| {
            let (packing, offset) = (self.packing(width), *end);
            *end += packing.size(self.extent);
            Some((packing, offset))
        })
    }

    fn size(self) -> usize {
        self.sections().last().map_or(0, |(packing, offset)| offset + packing.size(self.extent))
    }
}

fn bit(width: Width) -> i32 {
    1 << width as i32
}

#[derive(Clone, Copy)]
pub struct Prepacked<'a> {
    contents: Contents,
    words: &'a [i32],
}

impl<'a> Prepacked<'a> {
    /// The operand's packed form, if it has one that was made for this shape.
    pub fn of(product: &Product<'a>, side: Side) -> Option<Prepacked<'a>> {
        let words: &[i32] = bytemuck::try_cast_slice(product.operand(side).packed?).ok()?;
        let header @ &[min, max, widths, ..] = words.first_chunk::<8>()?;
        let contents = Contents::new(product, side, Bounds { min, max }, widths);
        (contents.header() == *header && contents.size() <= words.len())
            .then_some(Prepacked { contents, words })
    }

    pub fn bounds(&self) -> Bounds {
        self.contents.bounds
    }

    pub fn has(&self, width: Width) -> bool {
        self.contents.widths & bit(width) != 0
    }

    /// The section that can stand in for the result of `wanted`.
    pub fn section(&self, wanted: &Packing) -> Option<Packed<'a>> {
        let (packing, offset) = self
            .contents
            .sections()
            .find(|(packing, _)| packing.encoding.width == wanted.encoding.width)?;
        let packing = Packing { has_corrections: wanted.has_corrections, ..packing };
        Some(packing.view(&self.words[offset..], self.contents.extent))
    }
}

/// What to pack for one side of a product, if anything.
fn contents(product: &Product, side: Side, tuning: &Tuning) -> Option<Contents> {
    let mut likely = product.normalised();
    let other = match side {
        Side::Left => &mut likely.columns,
        Side::Right => &mut likely.rows,
    };
    if *other == 0 {
        *other = LIKELY_EXTENT;
    }
    let operand = likely.operand(side);
    let bounds = operand
        .data
        .iter()
        .fold(Bounds::ZERO, |bounds, &value| bounds.union(Bounds::around((value, value))));
    let narrow = match bounds.width() {
        Width::Bits8 => bit(Width::Bits8) | bit(Width::Bits16),
        Width::Bits16 => bit(Width::Bits16),
        Width::Bits32 => 0,
    };
    let narrowest = if narrow == 0 { bit(Width::Bits32) } else { narrow };
    let widths = match (path(&likely, tuning), side) {
        (Path::Blocked, Side::Left) if matches!(operand.layout, Layout::Rows) => narrow,
        (Path::Blocked, _) | (Path::Convolution(_), Side::Left) => narrowest,
        (Path::DotRows(Side::Left), Side::Left) => narrow & bit(Width::Bits16),
        (Path::DotRows(Side::Right) | Path::AddRows(Side::Right), Side::Right) => narrowest,
        _ => 0,
    };
    (widths != 0).then(|| Contents::new(&likely, side, bounds, widths))
}

pub fn bytes(product: &Product, side: Side, tuning: &Tuning) -> usize {
    // The spare line lets `write` work in a buffer that is not aligned.
    contents(product, side, tuning)
        .map_or(0, |contents| size_of::<i32>() * (contents.size() + LINE))
}

pub fn write(product: &Product, side: Side, tuning: &Tuning, into: &mut [u8]) {
    let product = &product.normalised();
    into.fill(0);
    let Some(contents) = contents(product, side, tuning) else { return };
    let (skipped, words, _) = bytemuck::pod_align_to_mut::<u8, i32>(into);
    let skipped = skipped.len();
    words[..8].copy_from_slice(&contents.header());
    let kernels: &dyn Kernels = &PORTABLE;
    let mut stage = [0; STAGE_WORDS];
    for (packing, offset) in contents.sections() {
        let source = match contents.channels {
            0 => Source::of(product, side),
            channels => Source::of(product, side).filters(channels, packing.encoding.width),
        };
        let section = &mut words[offset..][..packing.size(contents.extent)];
        let buffers = section.split_at_mut(section.len() - whole_lines(contents.extent));
        packing.fill(kernels, &source, (0, contents.extent), buffers, &mut stage);
    }
    into.copy_within(skipped.., 0);
}
