//! Grows random programs over every op, keeping the statements that the interpreter accepts.

use fastrand::Rng;
use mnc_graph::Tensor;
use mnc_language::Script;
use mnc_ops::{Family, Key, OpKind};
use mnc_packed::Width;

use crate::forms::source;
use crate::services::packed_weights;
use crate::values::{Draw, pick};

/// Around the widths of vectors, so that whole and partial ones both occur.
const LENGTHS: [i64; 14] = [1, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 40];
const MOST_ELEMENTS: usize = 20_000;

pub struct Generated {
    pub source: String,
    pub inputs: Vec<Tensor>,
    pub kinds: Vec<OpKind>,
}

struct Generator<'r> {
    rng: &'r mut Rng,
    places: u32,
    /// Few enough that operands often fit each other.
    lengths: [i64; 3],
    inputs: Vec<Tensor>,
    /// The shape of `v0`, `v1` and so on, of which the inputs are the first.
    shapes: Vec<Vec<i64>>,
    statements: Vec<String>,
    kinds: Vec<OpKind>,
}

pub fn generate(rng: &mut Rng) -> Generated {
    generate_with_lengths(rng, &LENGTHS)
}

pub fn generate_with_lengths(rng: &mut Rng, choices: &[i64]) -> Generated {
    let mut lengths = [(); 3].map(|()| pick(rng, choices));
    if rng.u8(..16) == 0 {
        lengths[2] = 0;
    }
    let places = pick(rng, &[0, 0, 0, 1, 2, 3, 4, 6, 7, 9]);
    let (inputs, shapes, statements, kinds) = Default::default();
    let mut generator = Generator { rng, places, lengths, inputs, shapes, statements, kinds };
    [2, 2, 2, 0, 1, 3, 4].into_iter().for_each(|rank| generator.input(rank));
    generator.weights();
    for _ in 0..generator.rng.usize(2..12) {
        generator.statement();
    }
    // Now and then the last statement is one that may be refused.
    if generator.rng.u8(..8) == 0 {
        let kind = pick(generator.rng, OpKind::ALL);
        generator.attempt(kind, true);
    }
    let values = generator.inputs.len()..generator.shapes.len();
    let is_unread = |value: usize| {
        !generator.statements.iter().any(|text| {
            text.matches(&format!("v{value} ")).count()
                > usize::from(text.ends_with(&format!("v{value} =")))
        })
    };
    let mut returns: Vec<_> = values.filter(|&value| is_unread(value)).collect();
    returns.push(generator.rng.usize(..generator.shapes.len()));
    returns.sort();
    returns.dedup();
    Generated {
        source: generator.source(&returns),
        inputs: generator.inputs,
        kinds: generator.kinds,
    }
}

impl Generator<'_> {
    fn input(&mut self, rank: usize) {
        let mut shape: Vec<_> = (0..rank).map(|_| pick(self.rng, &self.lengths)).collect();
        if rank == 4 {
            shape =
                vec![self.rng.i64(1..7), self.shapes[5][0], self.rng.i64(1..4), self.rng.i64(1..4)];
        }
        let draw = pick(self.rng, &Draw::ALL);
        self.inputs.push(draw.tensor(self.rng, &shape));
        self.shapes.push(shape);
    }

    /// An input that the first can be multiplied by.
    fn weights(&mut self) {
        let (width, shape) = (pick(self.rng, &Width::ALL), [self.shapes[0][1], self.lengths[0]]);
        let weights = packed_weights(self.rng, width, shape, Draw::Within(-1, 9));
        self.shapes.push(weights.shape().to_vec());
        self.inputs.push(weights);
    }

    fn statement(&mut self) {
        // Half are elementwise or products, since fusion is about those.
        let kind = match self.rng.u8(..8) {
            0 => OpKind::Matmul,
            1..=3 => pick(self.rng, &OpKind::ALL[..=OpKind::Exp as usize]),
            _ => pick(self.rng, OpKind::ALL),
        };
        (0..24).any(|_| self.attempt(kind, false));
    }

    fn attempt(&mut self, kind: OpKind, keeps_refusal: bool) -> bool {
        if kind == OpKind::PcaPart {
            return false;
        }
        let is_fit = kind.fitted_algorithm().is_some();
        let arity = if is_fit { 2 } else { kind.arity() };
        let operands: Vec<_> = (0..arity).map(|position| self.operand(kind, position)).collect();
        let mut fields: Vec<_> = kind
            .keys()
            .iter()
            .filter_map(|&key| Some(format!("{}: {}", key.name(), self.parameter(key)?)))
            .collect();
        fields.extend(is_fit.then(|| format!("algorithm: {}", kind.name())));
        let target = self.shapes.len();
        self.statements.push(format!(
            "{} {{{}}} {} v{target} =",
            operands.join(" "),
            fields.join(", "),
            if is_fit { "ml_fit" } else { kind.name() }
        ));
        let program = Script::check("p.mnd", &self.source(&[target])).compile(None);
        let arguments: Vec<_> = self.inputs.iter().collect();
        let shape = program.ok().and_then(|program| {
            match mnc_oracle::evaluate(&program.flows[0], &arguments, Default::default()) {
                Ok(results) => {
                    (results[0].data().len() <= MOST_ELEMENTS).then(|| results[0].shape().to_vec())
                }
                Err(_) => keeps_refusal.then(Vec::new),
            }
        });
        match shape {
            Some(shape) => {
                self.shapes.push(shape);
                self.kinds.push(kind);
            }
            None => _ = self.statements.pop(),
        }
        self.shapes.len() > target
    }

    fn operand(&mut self, kind: OpKind, position: usize) -> String {
        let [length, other] = [(); 2].map(|()| pick(self.rng, &self.lengths));
        let count = self.shapes.len();
        let value = if self.rng.bool() { count - 1 } else { self.rng.usize(..count) };
        let choice = self.rng.u8(..12);
        if position < kind.size_operands() {
            return if choice < 9 {
                length.to_string()
            } else {
                format!("v{value} tensor_max {{lo: -1, hi: 20}} clip")
            };
        }
        let is_scalar = kind.family() == Family::Constructor && kind != OpKind::Diag
            || (kind == OpKind::Batchnorm && position > 0);
        match (choice, kind) {
            (..6, _) if is_scalar => pick(self.rng, &Draw::ALL).element(self.rng).to_string(),
            (..9, _) if is_scalar => format!("v{value} tensor_min"),
            (..4, OpKind::Determinant | OpKind::Adjugate) => {
                format!("v{value} v{value} transpose matmul")
            }
            (..4, OpKind::Matmul) if position == 0 => format!("{length} 1 ones"),
            (..4, OpKind::Matmul) => format!("v{value} {{axis: 0}} tensor_max"),
            (..8, OpKind::Conv2d) => format!("v{}", 5 + position),
            (_, OpKind::PackedMatmul) if position == 1 => "v7".into(),
            (..4, OpKind::PackedMatmul) => "v0 pack_rows".into(),
            (..9, OpKind::MlPredict) if position == 0 => {
                let fit = OpKind::fit(self.rng.i64(4..=9)).unwrap().name();
                format!("v0 v0 {{axis: 1}} argmax {{algorithm: {fit}}} ml_fit")
            }
            (..6, _) if kind.fitted_algorithm().is_some() && position == 1 => {
                "v0 {axis: 1} argmin".into()
            }
            (..8, _) if kind.family() == Family::Service => "v0".into(),
            (0 | 1, _) => pick(self.rng, &Draw::ALL).element(self.rng).to_string(),
            (2, _) => format!("v{value} v{value} =="),
            (3, _) => format!("{length} {other} -3 full"),
            (4, _) => format!("v{value} transpose"),
            (5, _) => format!("v{value} relu"),
            (6, _) => format!("v{value} {{lo: -20000, hi: 7}} clip"),
            _ => format!("v{value}"),
        }
    }

    fn parameter(&mut self, key: Key) -> Option<i64> {
        let value = match key {
            Key::Axis => self.rng.i64(-1..4),
            Key::Index | Key::Sections | Key::KernelSize | Key::Stride => self.rng.i64(0..4),
            Key::Padding => self.rng.i64(-1..4),
            Key::Lo | Key::Hi => Draw::AnySize.element(self.rng).into(),
            Key::Stream => return None,
            Key::Bits => pick(self.rng, &[8, 16, 16, 9]),
            Key::Standardize => self.rng.i64(0..2),
            Key::K
            | Key::Iters
            | Key::MaxDepth
            | Key::MinSamples
            | Key::Trees
            | Key::Seed
            | Key::Components => self.rng.i64(0..6),
            _ if self.rng.bool() => return None,
            _ => pick(self.rng, &[-1, -1, 1, self.lengths[0], self.lengths[1]]),
        };
        (self.rng.u8(..4) > 0).then_some(value)
    }

    fn source(&self, returns: &[usize]) -> String {
        let names = |values: &mut dyn Iterator<Item = usize>| {
            values.map(|value| format!("v{value}")).collect::<Vec<_>>().join(", ")
        };
        source(
            self.places,
            &names(&mut (0..self.inputs.len())),
            &self.statements.join("\n"),
            &names(&mut returns.iter().copied()),
        )
    }
}
