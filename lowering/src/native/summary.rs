//! What native code would do for a flow, in words, for `mnc explain`.

use std::collections::BTreeSet;

use mnc_dialect::{FlowView, Kind};
use mnc_graph::{Failure, ValueId};
use mnc_ops::OpKind;

use super::launch::{Instruction, Kernel};
use super::schedule::{Step, Work, schedule};
use super::storage::{self, Storage};
use super::tuned::Tuned;
use crate::Options;

const UNSTORED: &str = "folded into its users";

pub struct Summary {
    /// How each value is computed.
    kernels: Vec<String>,
    /// Where each value's elements live.
    pub places: Vec<String>,
    /// The peak of the values whose sizes are known.
    pub arena_bytes: usize,
    /// How many buffers hold the others.
    pub slots: usize,
    /// The most that a product of known shape packs into, on one thread.
    pub scratch_bytes: usize,
}

impl Summary {
    pub fn of(flow: &FlowView, options: &Options) -> Result<Summary, Failure> {
        let steps = schedule(flow, options)?;
        let memory = storage::plan(flow, &steps, options);
        let (mut kernels, mut scratch_bytes) = (Vec::new(), 0);
        for step in &steps {
            let last = flow.nodes[step.last].origin().binding;
            kernels.extend((step.first..step.last).map(|_| format!("fused into '{last}'")));
            kernels.push(describe(flow, step, options));
            if let Work::Tuned { product, factors, .. } = step.work
                && let Some(product) = (Tuned { flow, product, factors }).fixed(&Default::default())
            {
                scratch_bytes = scratch_bytes.max(mnc_product::scratch_bytes(&product, 1));
            }
        }
        let place = |storage: &Storage| match storage {
            Storage::None => "not stored".into(),
            Storage::Input(_) => "input".into(),
            Storage::Constant(_) => "constant".into(),
            Storage::Arena(offset) => format!("arena+{offset}"),
            Storage::Slot(slot) => format!("slot {slot}"),
        };
        let places = memory.values.iter().map(place).collect();
        Ok(Summary {
            kernels,
            places,
            arena_bytes: memory.arena_bytes,
            slots: memory.slots,
            scratch_bytes,
        })
    }

    /// How a value is computed, after the kernels of its statement's unnamed results.
    pub fn kernel_with_operands(&self, flow: &FlowView, id: ValueId) -> String {
        let (mut statement, mut pending) = (BTreeSet::from([id]), vec![id]);
        while let Some(user) = pending.pop() {
            let is_unnamed = |&&operand: &&ValueId| {
                flow.nodes[operand].op().is_some() && !flow.nodes[operand].origin().is_bound
            };
            pending.extend(
                flow.nodes[user]
                    .operands
                    .iter()
                    .filter(is_unnamed)
                    .filter(|&&operand| statement.insert(operand)),
            );
        }
        let has_kernel = |other: ValueId| {
            flow.nodes[other].fused_into.is_none_or(|last| last == other)
                && self.kernels[other] != UNSTORED
        };
        statement.retain(|&other| other == id || has_kernel(other));
        let kernels = Vec::from_iter(statement.iter().map(|&other| self.kernels[other].as_str()));
        let runs = kernels.chunk_by(|one, next| one == next);
        let runs = runs.map(|run| {
            if run.len() == 1 { run[0].into() } else { format!("{} times {}", run.len(), run[0]) }
        });
        runs.collect::<Vec<String>>().join(", then ")
    }
}

fn describe(flow: &FlowView, step: &Step, options: &Options) -> String {
    let mut parts: Vec<String> = match &step.work {
        Work::None => vec![match flow.nodes[step.last].kind {
            Kind::Parameter { .. } => "parameter".into(),
            Kind::Constant(_) => "constant".into(),
            Kind::Apply(_) => UNSTORED.into(),
        }],
        Work::Alias(_) => vec!["the same elements, no copy".into()],
        Work::Launches(_) => Vec::new(),
        Work::Service { service, .. } => vec![format!("runtime kernel {}", service.symbol())],
        &Work::Tuned { product, factors, .. } => {
            let (tuned, isa) = (Tuned { flow, product, factors }, options.target.isa);
            let name = if flow.nodes[product].is(OpKind::Conv2d) {
                "product over patches"
            } else {
                "product"
            };
            let packed = [0, 1].map(|side| tuned.packed(side));
            let mut parts = vec![match tuned.fixed(&packed) {
                Some(product) => format!("{name}: {}", mnc_product::describe(&product, isa)),
                None => format!("{name}: kernel chosen at run time"),
            }];
            parts.extend(
                packed.iter().any(|bytes| !bytes.is_empty()).then(|| "weights packed".into()),
            );
            parts
        }
    };
    parts.extend(step.launches().map(|launch| match &launch.kernel {
        Kernel::Map(program) => {
            let ops = program
                .instructions
                .iter()
                .filter(|item| matches!(item, Instruction::Apply(..)))
                .count();
            match (program.reduction, ops) {
                (Some(kind), 0) => format!("one pass of {}", kind.name()),
                (Some(kind), ops) => format!("one pass of {ops} elementwise and {}", kind.name()),
                (None, 0) => "fill".into(),
                (None, ops) => format!("one pass of {ops} elementwise"),
            }
        }
        Kernel::Matmul { .. } | Kernel::Conv2d { .. } => {
            format!("generated {} loops", launch.kernel.name())
        }
        Kernel::Check => "check of the domain".into(),
        kernel => format!("{} loops", kernel.name()),
    }));
    parts.dedup();
    parts.join("; ")
}
