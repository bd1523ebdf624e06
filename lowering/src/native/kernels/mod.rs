//! The kernels, each written once for any number of lanes: one for any nest, and a few that are
//! tuned for particular ones. With one lane a kernel is plain integer code.

mod check;
pub mod convolution;
pub mod header;
mod launch;
mod line;
mod loops;
pub mod matrix;
mod nest;
pub mod normalization;
mod scalar;
pub mod scatter;
mod scope;
pub mod sort;
pub mod transpose;
mod wide;

use std::collections::HashMap;

use melior::ir::operation::OperationLike;
use mnc_dialect::FlowView;
use mnc_primitives::Program;

use super::emit::{Function, Library, Ty, Val};
use crate::{Options, Variant};
pub use launch::{Kernel, Launch, Routine, spread_table};
pub use scalar::machine_bits;
use scope::{Form, Scope};

/// Bounds compile time. Once this much has been built for particular numbers, a launch uses
/// the general form of its kernel, of which there are few.
const SPECIALISATION_BUDGET: usize = 1200;
/// What one kernel costs to compile, in elementwise instructions.
const KERNEL_COST: usize = 16;

pub struct Kernels<'o> {
    options: &'o Options,
    names: HashMap<(Kernel, Form), String>,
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
        program: &Program,
        launch: &Launch,
    ) -> (String, Vec<Option<i64>>) {
        let is_freestanding = self.options.target.is_freestanding();
        let form = Form {
            bits: launch.buffers.iter().map(|&buffer| program.buffers[buffer].bits).collect(),
            built_in: launch.words.iter().map(|word| word.as_ref()?.fixed()).collect(),
            items: launch.items.fixed().filter(|_| is_freestanding || launch.is_inline),
            is_inline: launch.is_inline,
            is_optimised: self.options.optimise,
            unit: flow.nodes[launch.site()].op().map_or(flow.unit, |op| op.unit(flow.unit)),
            is_freestanding,
        };
        let mut key = (launch.kernel.clone(), form);
        if !self.names.contains_key(&key) {
            if self.options.optimise && self.spent < SPECIALISATION_BUDGET {
                let size = launch.loops().map_or(KERNEL_COST, |loops| loops.body.cost());
                // A reduction is emitted for both directions, each with a partial vector too.
                let reduces = launch.loops().is_some_and(|loops| loops.body.reduction().is_some());
                self.spent += (KERNEL_COST + size) * if reduces { 4 } else { 1 };
            } else if !launch.is_inline {
                key.1.built_in.fill(None);
                key.1.items = None;
            }
        }
        if !self.names.contains_key(&key) {
            let kind = match &launch.kernel {
                Kernel::Loops(_) => "nest",
                Kernel::Check => "check",
                Kernel::Tuned(routine) => routine.name,
            };
            let name = format!("{kind}_{}", self.names.len());
            self.define(library, &name, &key, flow.nodes[launch.site()].operation.location());
            self.names.insert(key.clone(), name);
        }
        (self.names[&key].clone(), key.1.built_in)
    }

    fn define(
        &self,
        library: &Library,
        name: &str,
        (kernel, form): &(Kernel, Form),
        location: melior::ir::Location,
    ) {
        let signature = Function {
            name,
            parameters: &[Ty::POINTER, Ty::I64, Ty::I64],
            is_inline: form.is_inline,
            ..Function::default()
        };
        let define = |name: &str, variant: Option<&Variant>| {
            library.define(Function { name, variant, ..signature }, location, |b, parameters| {
                let lanes = variant.map_or(1, |variant| variant.lanes);
                let scope = Scope::new(b, parameters, form, lanes);
                match kernel {
                    Kernel::Loops(loops) => nest::emit(&scope, loops),
                    Kernel::Check => check::emit(&scope),
                    Kernel::Tuned(routine) => (routine.emit)(&scope),
                }
                None
            });
        };
        let is_vectorised = self.options.optimise
            && !form.is_inline
            && match kernel {
                Kernel::Loops(loops) => !loops.is_scalar,
                Kernel::Check => true,
                Kernel::Tuned(routine) => routine.has_vectors,
            };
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
