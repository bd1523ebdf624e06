//! What the compiler has proved of a value, in words for `mnc explain` and for editors.

use mnc_codegen::Build;
use mnc_dialect::FlowView;
use mnc_graph::{Decimals, Failure, Flow, Node, NodeKind, Program};
use mnc_host::InputFlags;
use mnc_language::PROBED;
use mnc_lowering::{Decomposition, Options, Stage, Trust, shown};

use crate::hints::{self, HintFlags};
use crate::printing::shape_text;

/// A helper that is called in many ways shows this many.
const MOST_SHOWN: usize = 4;

pub fn scale_text(decimals: Decimals) -> String {
    match decimals {
        Decimals::Unknown => "?".to_owned(),
        Decimals::Any => "any".to_owned(),
        Decimals::Known(0) => "1".to_owned(),
        Decimals::Known(places) => format!("10^{}", -places),
    }
}

/// Markdown with a line for each different value that the probed name has.
pub fn of_probed(mut program: Program) -> Result<String, Failure> {
    // Looking at a program writes no file, and reaches no worker.
    program.plan.actions.clear();
    let hints = HintFlags::default();
    let mut inputs =
        mnc_host::gather(&program.plan, &InputFlags::default(), |input| hints.freezes(input))?;
    hints.freeze(&mut program, &mut inputs, hints::construct_natively)?;
    program.flows.retain(|flow| flow.nodes.iter().any(|node| node.origin.binding == PROBED));
    // The dialect carries a value's binding and not its scale.
    for Flow { nodes, parameters, .. } in &mut program.flows {
        for Node { kind, origin } in nodes.iter_mut().filter(|node| node.origin.binding == PROBED) {
            origin.binding += &scale_text(origin.decimals);
            if let NodeKind::Parameter(position) = kind {
                parameters[*position].name.clone_from(&origin.binding);
            }
        }
    }

    let (context, options) = (mnc_dialect::new_context(), Options::default());
    let build = Build { flows: &program.flows, overflow: program.plan.overflow, options: &options };
    let (module, mut lines) = (build.lower(&context, Stage::Checked)?, Vec::new());
    for flow in FlowView::all(&context, &module) {
        let ranges = Decomposition::of(&flow, Trust::Promises);
        for (id, node) in flow.nodes.iter().enumerate() {
            if let Some(scale) = node.origin().binding.strip_prefix(PROBED) {
                let (shape, range) = (shape_text(node), shown(ranges.range(id)));
                let line = format!("shape `{shape}`, range `{range}`, scale `{scale}`");
                if lines.len() <= MOST_SHOWN && !lines.contains(&line) {
                    lines.push(line);
                }
            }
        }
    }
    lines.iter_mut().skip(MOST_SHOWN).for_each(|line| *line = "and others".into());
    Ok(lines.join("\n\n"))
}
