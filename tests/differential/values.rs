//! Seeded tensors that favour the values at which arithmetic goes wrong.

use fastrand::Rng;
use mnc_descriptors::packed::{Layout, Width};
use mnc_graph::Tensor;

const EDGES: [i32; 18] = [
    i32::MIN,
    i32::MIN + 1,
    -65536,
    -46341,
    -32769,
    -32768,
    -129,
    -128,
    -1,
    0,
    1,
    127,
    128,
    255,
    32767,
    32768,
    46341,
    i32::MAX,
];

#[derive(Clone, Copy, Debug)]
pub enum Draw {
    Within(i32, i32),
    /// These two alone.
    Ends(i32, i32),
    /// A magnitude of any number of bits.
    AnySize,
    Edges,
}

impl Draw {
    pub const ALL: [Draw; 8] = [
        Draw::Within(0, 3),
        Draw::Within(-9, 9),
        Draw::Within(-128, 127),
        Draw::Within(0, 255),
        Draw::Within(-32768, 32767),
        Draw::Within(i32::MIN, i32::MAX),
        Draw::AnySize,
        Draw::Edges,
    ];

    /// One of the usual, or a range that ends at or just past a width, or one that is narrow and far from zero.
    pub fn any(rng: &mut Rng) -> Draw {
        let (low, high) = if rng.bool() {
            let reach = 1 << pick(rng, &[7, 8, 14, 15, 15, 16]);
            (pick(rng, &[0, -reach, -reach - 1]), pick(rng, &[reach - 1, reach]))
        } else {
            let low = pick(rng, &[Draw::Edges, Draw::AnySize]).element(rng);
            (low, low.saturating_add(rng.i32(0..=i32::MAX) >> rng.u32(..32)))
        };
        let usual = pick(rng, &Draw::ALL);
        pick(rng, &[usual, usual, Draw::Within(low, high), Draw::Ends(low, high)])
    }

    pub fn element(self, rng: &mut Rng) -> i32 {
        match self {
            Draw::Within(low, high) => rng.i32(low..=high),
            Draw::Ends(low, high) => pick(rng, &[low, high]),
            Draw::AnySize => rng.i32(..) >> rng.u32(..32),
            Draw::Edges => pick(rng, &EDGES),
        }
    }

    pub fn tensor(self, rng: &mut Rng, shape: &[i64]) -> Tensor {
        let data = (0..shape.iter().product()).map(|_| self.element(rng)).collect();
        Tensor::new(shape.to_vec(), data).unwrap()
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Weights of any mantissas, with exponents in a range.
pub fn packed_weights(
    rng: &mut Rng,
    width: Width,
    [depth, columns]: [i64; 2],
    exponents: Draw,
) -> Tensor {
    let layout = Layout::new(width, true, columns as usize, depth as usize).unwrap();
    let mut slots = vec![0; layout.slots()];
    for (blocks, mantissas) in layout.start(&mut slots) {
        blocks.fill_with(|| exponents.element(rng));
        rng.fill(mantissas);
    }
    Tensor::new(vec![slots.len() as i64], slots).unwrap()
}
