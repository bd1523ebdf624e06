//! Draws flows for Graphviz, with each fused group in a box.

use melior::Context;
use melior::ir::Module;
use mnc_dialect::{FlowView, Kind, Node};
use mnc_graph::Failure;
use mnc_lowering::native::Summary;
use mnc_lowering::{Decomposition, Options, Trust, shown};

use crate::printing::shape_text;

pub fn draw<'c>(
    context: &'c Context,
    module: &'c Module<'c>,
    options: &Options,
) -> Result<String, Failure> {
    let mut lines =
        vec!["digraph maned {".to_owned(), "  node [shape=box, fontname=monospace];".into()];
    for (number, flow) in FlowView::all(context, module).iter().enumerate() {
        let (ranges, summary) =
            (Decomposition::of(flow, Trust::Promises), Summary::of(flow, options)?);
        let name = |id: usize| format!("f{number}_{id}");
        lines.push(format!("  subgraph cluster_{number} {{\n    label={:?};", flow.name));
        for (id, node) in flow.nodes.iter().enumerate() {
            let label =
                format!("{}\n{} {}", title(node), shape_text(node), shown(ranges.range(id)));
            let style = if node.op().is_some() { "rounded" } else { "filled" };
            let statement = format!("{} [label={label:?}, style={style}];", name(id));
            lines.push(match summary.fused_into[id] {
                Some(last) => format!(
                    "    subgraph cluster_{} {{ label=fused; style=dashed; {statement} }}",
                    name(last)
                ),
                None => format!("    {statement}"),
            });
            for (position, &operand) in node.operands.iter().enumerate() {
                let order = if node.operands.len() > 1 {
                    format!(" [label={}]", position + 1)
                } else {
                    String::new()
                };
                lines.push(format!("    {} -> {}{order};", name(operand), name(id)));
            }
        }
        for (position, &(label, id)) in flow.returns.iter().enumerate() {
            lines.push(format!("    r{number}_{position} [label={label:?}, shape=ellipse];"));
            lines.push(format!("    {} -> r{number}_{position};", name(id)));
        }
        lines.push("  }".into());
    }
    Ok(lines.join("\n") + "\n}\n")
}

fn title(node: &Node) -> String {
    let origin = node.origin();
    let what = match node.kind {
        Kind::Parameter { .. } => return origin.binding,
        Kind::Constant(_) => {
            node.only_element().map_or("constant".into(), |value| value.to_string())
        }
        Kind::Apply(op) => op.kind.name().into(),
    };
    if origin.is_bound { format!("{} = {what}", origin.binding) } else { what }
}
