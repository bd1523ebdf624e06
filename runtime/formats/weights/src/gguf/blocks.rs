//! gguf's quantized types. The order of the `f32` operations is part of each definition.

use half::f16;

use crate::element::BlockType;
use crate::fp8;

/// By their numbers in a file.
pub static TYPES: [(u32, BlockType); 16] = [
    (2, BlockType { name: "Q4_0", values: 32, bytes: 18, expand: q4_0 }),
    (3, BlockType { name: "Q4_1", values: 32, bytes: 20, expand: q4_1 }),
    (6, BlockType { name: "Q5_0", values: 32, bytes: 22, expand: q5_0 }),
    (7, BlockType { name: "Q5_1", values: 32, bytes: 24, expand: q5_1 }),
    (8, BlockType { name: "Q8_0", values: 32, bytes: 34, expand: q8_0 }),
    (10, BlockType { name: "Q2_K", values: 256, bytes: 84, expand: q2_k }),
    (11, BlockType { name: "Q3_K", values: 256, bytes: 110, expand: q3_k }),
    (12, BlockType { name: "Q4_K", values: 256, bytes: 144, expand: q4_k }),
    (13, BlockType { name: "Q5_K", values: 256, bytes: 176, expand: q5_k }),
    (14, BlockType { name: "Q6_K", values: 256, bytes: 210, expand: q6_k }),
    (15, BlockType { name: "Q8_K", values: 256, bytes: 292, expand: q8_k }),
    (20, BlockType { name: "IQ4_NL", values: 32, bytes: 18, expand: iq4_nl }),
    (23, BlockType { name: "IQ4_XS", values: 256, bytes: 136, expand: iq4_xs }),
    (34, BlockType { name: "TQ1_0", values: 256, bytes: 54, expand: tq1_0 }),
    (35, BlockType { name: "TQ2_0", values: 256, bytes: 66, expand: tq2_0 }),
    (39, BlockType { name: "MXFP4", values: 32, bytes: 17, expand: mxfp4 }),
];

/// What the four bits of the IQ4 types stand for.
const LEVELS: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];
/// The magnitudes of a float of four bits.
const E2M1: [f32; 8] = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0];

fn fill(to: &mut [f32], value: impl Fn(usize) -> f32) {
    to.iter_mut().enumerate().for_each(|(at, to)| *to = value(at));
}

fn half(block: &[u8], offset: usize) -> f32 {
    f16::from_le_bytes([block[offset], block[offset + 1]]).to_f32()
}

/// One of a series of integers of `BITS` bits. They fill the lowest bits of `RUN` bytes, then the
/// next bits of the same bytes, and when those are full go on to the next `RUN` bytes.
fn field<const BITS: usize, const RUN: usize>(bytes: &[u8], at: usize) -> u8 {
    let (layer, layers) = (at / RUN, 8 / BITS);
    bytes[layer / layers * RUN + at % RUN] >> (layer % layers * BITS) & ((1 << BITS) - 1)
}

fn q4_0(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 0);
    fill(to, |at| scale * (f32::from(field::<4, 16>(&block[2..], at)) - 8.0));
}

fn q4_1(block: &[u8], to: &mut [f32]) {
    let (scale, least) = (half(block, 0), half(block, 2));
    fill(to, |at| scale * f32::from(field::<4, 16>(&block[4..], at)) + least);
}

/// One of 32 integers, whose fifth bits come before their nibbles.
fn five_bits(bytes: &[u8], at: usize) -> f32 {
    f32::from(field::<4, 16>(&bytes[4..], at) | field::<1, 1>(bytes, at) << 4)
}

fn q5_0(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 0);
    fill(to, |at| scale * (five_bits(&block[2..], at) - 16.0));
}

fn q5_1(block: &[u8], to: &mut [f32]) {
    let (scale, least) = (half(block, 0), half(block, 2));
    fill(to, |at| scale * five_bits(&block[4..], at) + least);
}

fn q8_0(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 0);
    fill(to, |at| scale * f32::from(block[2 + at] as i8));
}

/// Groups of 16, each with a byte that holds a factor and an offset.
fn q2_k(block: &[u8], to: &mut [f32]) {
    let (scale, offset_scale) = (half(block, 80), half(block, 82));
    fill(to, |at| {
        let (factor, offset) = (f32::from(block[at / 16] & 0xF), f32::from(block[at / 16] >> 4));
        scale * factor * f32::from(field::<2, 32>(&block[16..], at)) - offset_scale * offset
    });
}

/// Groups of 16, each with a six-bit factor.
fn q3_k(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 108);
    fill(to, |at| {
        let group = at / 16;
        let factor = field::<4, 8>(&block[96..], group) | field::<2, 4>(&block[104..], group) << 4;
        let integer = field::<2, 32>(&block[32..], at) | field::<1, 32>(block, at) << 2;
        scale * (f32::from(factor) - 32.0) * (f32::from(integer) - 4.0)
    });
}

fn q4_k(block: &[u8], to: &mut [f32]) {
    offset_groups(block, to, |at| field::<4, 32>(&block[16..], at));
}

fn q5_k(block: &[u8], to: &mut [f32]) {
    let integer = |at| field::<4, 32>(&block[48..], at) | field::<1, 32>(&block[16..], at) << 4;
    offset_groups(block, to, integer);
}

/// Eight groups of 32, each with a six-bit factor and a six-bit offset.
fn offset_groups(block: &[u8], to: &mut [f32], integer: impl Fn(usize) -> u8) {
    let sixes = &block[4..16];
    for (group, to) in to.chunks_exact_mut(32).enumerate() {
        let [factor, offset] = [0, 1].map(|which| match group {
            0..4 => sixes[group + 4 * which] & 0x3F,
            _ => sixes[group + 4] >> (4 * which) & 0xF | sixes[group - 4 + 4 * which] >> 6 << 4,
        });
        let factor = half(block, 0) * f32::from(factor);
        let offset = half(block, 2) * f32::from(offset);
        fill(to, |at| factor * f32::from(integer(group * 32 + at)) - offset);
    }
}

/// Groups of 16, each with a signed byte as its factor.
fn q6_k(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 208);
    fill(to, |at| {
        let integer = field::<4, 64>(block, at) | field::<2, 32>(&block[128..], at) << 4;
        scale * f32::from(block[192 + at / 16] as i8) * (f32::from(integer) - 32.0)
    });
}

/// The block ends with sums of its integers, which only a dot product needs.
fn q8_k(block: &[u8], to: &mut [f32]) {
    let scale = f32::from_le_bytes([block[0], block[1], block[2], block[3]]);
    fill(to, |at| scale * f32::from(block[4 + at] as i8));
}

fn level(nibbles: &[u8], at: usize) -> f32 {
    LEVELS[usize::from(field::<4, 16>(nibbles, at))].into()
}

fn iq4_nl(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 0);
    fill(to, |at| scale * level(&block[2..], at));
}

/// Groups of 32, each with a six-bit factor.
fn iq4_xs(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 0);
    fill(to, |at| {
        let factor = field::<4, 1>(&block[4..], at / 32) | field::<2, 1>(&block[2..], at / 32) << 4;
        scale * (f32::from(factor) - 32.0) * level(&block[8..], at)
    });
}

/// A byte is a fraction of 256, and the values are its first digits in base 3: five from each of a
/// run of 32 bytes and one of 16, and four from each of the last 4.
fn tq1_0(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 52);
    fill(to, |at| {
        let (start, run, within) = match at {
            0..160 => (0, 32, at),
            160..240 => (32, 16, at - 160),
            _ => (48, 4, at - 240),
        };
        let fraction = block[start + within % run].wrapping_mul(3_u8.pow((within / run) as u32));
        scale * (f32::from(u16::from(fraction) * 3 / 256) - 1.0)
    });
}

fn tq2_0(block: &[u8], to: &mut [f32]) {
    let scale = half(block, 64);
    fill(to, |at| scale * (f32::from(field::<2, 32>(block, at)) - 1.0));
}

fn mxfp4(block: &[u8], to: &mut [f32]) {
    let scale = fp8::e8m0(block[0]);
    fill(to, |at| {
        let nibble = usize::from(field::<4, 16>(&block[1..], at));
        scale * if nibble < 8 { E2M1[nibble] } else { -E2M1[nibble - 8] }
    });
}
