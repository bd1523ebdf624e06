//! The loops of every op. Each kernel is written once, for any number of lanes.
//!
//! With one lane a kernel is plain integer code. That form serves `-O0`, and the trap and
//! saturation, which need each element's exact value.

mod body;
mod construct;
mod elementwise;
mod layout;
mod line;
mod map;
mod matrix;
mod normalization;
mod reduce;
mod spatial;
mod wide;

use std::collections::HashMap;

use melior::ir::operation::OperationLike;
use mnc_dialect::{FlowView, Mode};

use super::emit::{Function, Library, Ty, Val};
use super::launch::{Kernel, Launch, Word, header};
use crate::{Options, Variant};
use body::Body;

/// Bounds compile time. Once this much has been built for particular numbers, a launch uses
/// the general form of its kernel, of which there are few.
const SPECIALISATION_BUDGET: usize = 1000;
/// What one kernel costs to compile, in elementwise instructions.
const KERNEL_COST: usize = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    kernel: Kernel,
    buffers: usize,
    /// The words that are built in as constants.
    built_in: Vec<Option<i64>>,
    /// The number of items, if that is built in too, since one call does them all.
    items: Option<i64>,
    mode: Mode,
    unit: i64,
    is_freestanding: bool,
}

pub struct Kernels<'o> {
    options: &'o Options,
    names: HashMap<Key, String>,
    spent: usize,
}

impl<'o> Kernels<'o> {
    pub fn new(options: &'o Options) -> Self {
        Kernels { options, names: HashMap::new(), spent: 0 }
    }

    /// The name of a function for the launch, and the words that it has built in.
    pub(super) fn get(
        &mut self,
        library: &Library,
        flow: &FlowView,
        launch: &Launch,
    ) -> (String, Vec<Option<i64>>) {
        let is_freestanding = self.options.target.is_freestanding();
        let mut key = Key {
            kernel: launch.kernel.clone(),
            buffers: launch.buffers.len(),
            built_in: launch.words.iter().map(Word::fixed).collect(),
            items: launch.items.fixed().filter(|_| is_freestanding),
            mode: flow.mode,
            unit: flow.unit,
            is_freestanding,
        };
        if !self.names.contains_key(&key) {
            if self.options.optimise && self.spent < SPECIALISATION_BUDGET {
                let size = if let Kernel::Map(program) = &key.kernel {
                    program.cost()
                } else {
                    KERNEL_COST
                };
                self.spent += KERNEL_COST + size;
            } else {
                key.built_in.fill(None);
                key.items = None;
            }
        }
        if !self.names.contains_key(&key) {
            let name = format!("{}_{}", key.kernel.name(), self.names.len());
            self.define(library, &name, &key, flow.nodes[launch.value].operation.location());
            self.names.insert(key.clone(), name);
        }
        (self.names[&key].clone(), key.built_in)
    }

    fn define(&self, library: &Library, name: &str, key: &Key, location: melior::ir::Location) {
        let signature =
            Function { name, parameters: &[Ty::POINTER, Ty::I64, Ty::I64], ..Function::default() };
        let define = |name: &str, variant: Option<&Variant>| {
            library.define(Function { name, variant, ..signature }, location, |b, parameters| {
                let lanes = variant.map_or(1, |variant| variant.lanes);
                emit(&key.kernel, &Body::new(b, parameters, key, lanes));
                None
            });
        };
        let is_vectorised = self.options.optimise
            && key.mode == Mode::Wrap
            && !matches!(key.kernel, Kernel::Minors(_))
            && !(key.is_freestanding && key.kernel.has_float_vectors());
        let variants = if is_vectorised { &self.options.target.variants[..] } else { &[] };
        if variants.len() < 2 {
            return define(name, variants.first());
        }
        let versions: Vec<_> = variants
            .iter()
            .map(|variant| (variant, format!("{name}_{:?}", variant.level).to_lowercase()))
            .collect();
        versions.iter().for_each(|(variant, name)| define(name, Some(variant)));
        library.define(signature, location, |b, parameters| {
            let level = parameters[0].offset(Ty::I64, b.index(header::LEVEL as i64)).read(Ty::I64);
            dispatch(b, level, &versions, parameters);
            None
        });
    }
}

/// Calls the highest version that the level allows.
fn dispatch<'b>(
    b: &'b super::emit::Builder<'b>,
    level: Val<'b>,
    versions: &[(&Variant, String)],
    arguments: &[Val<'b>],
) {
    let Some(((variant, name), lower)) = versions.split_last() else { return };
    let call = || _ = b.call(name, arguments, None);
    if lower.is_empty() {
        return call();
    }
    b.branch(level.ge(variant.level as i64), call, || dispatch(b, level, lower, arguments));
}

fn emit(kernel: &Kernel, body: &Body) {
    match *kernel {
        Kernel::Map(ref program) => map::map(body, program),
        Kernel::Check => map::check(body),
        Kernel::Softmax => normalization::softmax(body),
        Kernel::Layernorm => normalization::layernorm(body),
        Kernel::Batchnorm => normalization::batchnorm(body),
        Kernel::Matmul { factor_bits } => matrix::matmul(body, factor_bits),
        Kernel::Minors(kind) => matrix::minors(body, kind),
        Kernel::Transpose => layout::transpose(body),
        Kernel::Copy => layout::copy(body),
        Kernel::Conv2d { weight_bits } => spatial::conv2d(body, weight_bits),
        Kernel::Pool(kind) => spatial::pool(body, kind),
        Kernel::Construct(kind) => construct::construct(body, kind),
    }
}
