//! gguf's quantized types. The order of the `f32` operations is part of each definition.

use half::f16;

use crate::element::BlockType;

pub const Q4_0: BlockType = BlockType {
    name: "Q4_0",
    values: 32,
    bytes: 18,
    expand: |block, to| fill(to, |at| (small(&block[2..], &[0; 4], at) - 8.0) * half(block)),
};

pub const Q4_1: BlockType = BlockType {
    name: "Q4_1",
    values: 32,
    bytes: 20,
    expand: |block, to| {
        fill(to, |at| small(&block[4..], &[0; 4], at) * half(block) + half(&block[2..]));
    },
};

pub const Q5_0: BlockType = BlockType {
    name: "Q5_0",
    values: 32,
    bytes: 22,
    expand: |block, to| fill(to, |at| (small(&block[6..], &block[2..], at) - 16.0) * half(block)),
};

pub const Q5_1: BlockType = BlockType {
    name: "Q5_1",
    values: 32,
    bytes: 24,
    expand: |block, to| {
        fill(to, |at| small(&block[8..], &block[4..], at) * half(block) + half(&block[2..]));
    },
};

pub const Q8_0: BlockType = BlockType {
    name: "Q8_0",
    values: 32,
    bytes: 34,
    expand: |block, to| fill(to, |at| f32::from(block[2 + at] as i8) * half(block)),
};

pub const Q4_K: BlockType = BlockType { name: "Q4_K", values: 256, bytes: 144, expand: q4_k };
pub const Q6_K: BlockType = BlockType { name: "Q6_K", values: 256, bytes: 210, expand: q6_k };

fn fill(to: &mut [f32], value: impl Fn(usize) -> f32) {
    to.iter_mut().enumerate().for_each(|(at, to)| *to = value(at));
}

fn half(bytes: &[u8]) -> f32 {
    f16::from_le_bytes([bytes[0], bytes[1]]).to_f32()
}

/// One of `2 * run` values that share `run` bytes: the low nibbles come first.
fn nibble(bytes: &[u8], run: usize, at: usize) -> u8 {
    bytes[at % run] >> (at / run * 4) & 0xF
}

/// One of 32 integers of four bits, or five.
fn small(nibbles: &[u8], fifth_bits: &[u8], at: usize) -> f32 {
    f32::from(nibble(nibbles, 16, at) | (fifth_bits[at / 8] >> (at % 8) & 1) << 4)
}

/// Eight groups of 32, each with a six-bit factor and a six-bit offset.
fn q4_k(block: &[u8], to: &mut [f32]) {
    let (sixes, nibbles) = (&block[4..16], &block[16..]);
    for (group, to) in to.chunks_exact_mut(32).enumerate() {
        let [factor, offset] = [0, 1].map(|which| match group {
            0..4 => sixes[group + 4 * which] & 0x3F,
            _ => sixes[group + 4] >> (4 * which) & 0xF | sixes[group - 4 + 4 * which] >> 6 << 4,
        });
        let factor = half(block) * f32::from(factor);
        let offset = half(&block[2..]) * f32::from(offset);
        let nibbles = &nibbles[group / 2 * 32..];
        fill(to, |at| factor * f32::from(nibble(nibbles, 32, group % 2 * 32 + at)) - offset);
    }
}

/// Two halves of 128 six-bit integers, with a signed factor for every 16.
fn q6_k(block: &[u8], to: &mut [f32]) {
    let (nibbles, pairs, factors) = (&block[..128], &block[128..192], &block[192..208]);
    let scale = half(&block[208..]);
    fill(to, |at| {
        let (part, within) = (at / 128, at % 128);
        let low = nibble(&nibbles[part * 64..], 64, within);
        let high = pairs[part * 32 + within % 32] >> (within / 32 * 2) & 3;
        scale * f32::from(factors[at / 16] as i8) * (f32::from(low | high << 4) - 32.0)
    });
}
