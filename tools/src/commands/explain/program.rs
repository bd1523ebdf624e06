//! `mnc explain FILE`.

use std::collections::HashMap;

use mnc_codegen::Build;
use mnc_dialect::FlowView;
use mnc_graph::{Counted, Decimals, Failure, Flow, Origin, Place};
use mnc_lowering::native::Summary;
use mnc_lowering::{Decomposition, Options, Stage, Trust, shown};

use super::Arguments;
use crate::facts::scale_text;
use crate::printing::{shape_text, table};
use crate::{hints, source};

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    // A build for any CPU has no one kernel to name, so this shows what it picks here.
    let options = arguments.code.options(Some("native"))?;
    let hints = &arguments.program.hints;
    let mut program = source::program(&arguments.program, true)?;
    mnc_bark_client::models::install(&Default::default(), false);
    let mut inputs =
        mnc_host::gather(&program.plan, &arguments.inputs, |input| hints.freezes(input))?;
    hints.freeze(&mut program, &mut inputs, hints::construct_natively)?;

    let (build, context) = (
        Build { flows: &program.flows, overflow: program.plan.overflow, options: &options },
        mnc_dialect::new_context(),
    );
    let (written, compiled) =
        (build.lower(&context, Stage::Checked)?, build.lower(&context, Stage::Fused)?);
    let flows =
        FlowView::all(&context, &written).into_iter().zip(FlowView::all(&context, &compiled));
    let flows = program.flows.iter().zip(flows).filter(|(flow, _)| !flow.is_internal);
    let texts =
        flows.map(|(flow, (written, compiled))| explain(flow, &written, &compiled, &options));
    crate::print(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

/// The facts come from the flow as written, so that a binding which was optimised away has them too.
fn explain(
    flow: &Flow,
    written: &FlowView,
    compiled: &FlowView,
    options: &Options,
) -> Result<String, Failure> {
    let (ranges, summary) =
        (Decomposition::of(written, Trust::Promises), Summary::of(compiled, options)?);
    // The passes of a `repeat` share an origin, and what survives of them is matched from the last.
    let mut survivors: HashMap<Origin, Vec<usize>> = HashMap::new();
    compiled
        .nodes
        .iter()
        .enumerate()
        .for_each(|(id, node)| survivors.entry(node.origin()).or_default().push(id));
    // The dialect carries only what a refusal shows of an origin.
    let mut decimals: HashMap<Origin, Vec<Decimals>> = HashMap::new();
    for origin in flow.nodes.iter().map(|node| &node.origin).filter(|origin| origin.is_bound) {
        let carried = Origin { device: None, decimals: Decimals::Unknown, ..origin.clone() };
        decimals.entry(carried).or_default().push(origin.decimals);
    }
    let mut may_wrap = Vec::new();
    for (id, node) in written.nodes.iter().enumerate() {
        let within_statement =
            |&operand: &usize| may_wrap[operand] && !written.nodes[operand].origin().is_bound;
        may_wrap.push(ranges.may_overflow(id) || node.operands.iter().any(within_statement));
    }
    let (mut rows, own_file) = (Vec::new(), written.place().file);
    for (id, node) in
        written.nodes.iter().enumerate().rev().filter(|(_, node)| node.origin().is_bound)
    {
        let origin = node.origin();
        let survivor = survivors.get_mut(&origin).and_then(Vec::pop);
        let scale = scale_text(decimals.get_mut(&origin).and_then(Vec::pop).unwrap_or_default());
        let Place { file, line, .. } = origin.place;
        rows.push([
            origin.binding,
            if file == own_file { line.to_string() } else { format!("{file}:{line}") },
            shape_text(node),
            scale,
            shown(ranges.range(id)),
            ranges.range(id).bits().to_string(),
            if may_wrap[id] { "may" } else { "no" }.into(),
            survivor.map_or("not stored".into(), |id| summary.places[id].clone()),
            survivor
                .map_or("optimised away".into(), |id| summary.kernel_with_operands(compiled, id)),
        ]);
    }
    rows.push(
        ["binding", "line", "shape", "scale", "range", "bits", "wraps", "memory", "kernel"]
            .map(String::from),
    );
    rows.reverse();

    let Summary { arena_bytes, slots, scratch_bytes, .. } = summary;
    let grown = if slots == 0 { "" } else { ", and what the slots grow to" };
    Ok(format!(
        "flow '{}', for {}:\n{}slots: {}, for values whose size only a run can tell\n\
         peak memory: {} bytes (arena {arena_bytes}, packing {scratch_bytes}){grown}\n",
        written.name,
        options.target.isa.name(),
        table("  ", &rows),
        Counted(slots, "buffer"),
        arena_bytes + scratch_bytes,
    ))
}
