//! Reads a flow of the optimised `maned` dialect into the plain graph that circuits are made
//! from. Builds no logic itself, so the crates that do need not link MLIR.

use std::slice;
use std::sync::Arc;

pub use mnc_circuit::{Circuit, Folder, Runs, Settings, Simulator, Style, draw_runs};
use mnc_circuit::{Finish, Graph, Kind, Table, Value, unsupported};
use mnc_dialect::{Elements, FlowView, Mode, Node};
use mnc_graph::{Failure, Flow, Overflow};
use mnc_lowering::ranges::{Range, Ranges, Trust};
use mnc_lowering::{Options, Stage, tables};
use mnc_ops::{Family, OpKind};

/// Every parameter of the flow must be promised its whole shape.
pub fn generate(
    flow: &Flow,
    overflow: Overflow,
    options: &Options,
    settings: &Settings,
) -> Result<Circuit, Failure> {
    let context = mnc_dialect::new_context();
    let mut module = mnc_dialect::import(&context, slice::from_ref(flow), overflow);
    mnc_lowering::lower(&context, &mut module, options, Stage::Neutral)?;
    Circuit::generate(&graph(&FlowView::all(&context, &module)[0])?, settings)
}

fn graph(flow: &FlowView) -> Result<Graph, Failure> {
    // The circuit checks each promise at its port, so the widths may rest on them.
    let ranges = Ranges::of(flow, Trust::Promises);
    let values = flow.nodes.iter().enumerate().map(|(id, node)| value(node, ranges[id], flow.unit));
    Ok(Graph {
        name: flow.name.into(),
        place: flow.place(),
        unit: flow.unit,
        finish: match flow.mode {
            Mode::Wrap => Finish::Wrap,
            Mode::Trap => Finish::Trap,
            Mode::Saturate(low, high) => Finish::Clamp(low, high),
        },
        values: values.collect::<Result<_, _>>()?,
        returns: flow.returns.iter().map(|&(name, value)| (name.into(), value)).collect(),
    })
}

fn value(node: &Node, range: Range, unit: i64) -> Result<Value, Failure> {
    let (origin, op_kind) = (node.origin(), node.op().map(|op| op.kind));
    let lack = match node.fixed_count() {
        Some(1..) => None,
        Some(_) => Some("it is an empty tensor, which no wire can carry"),
        None if op_kind.is_some_and(|kind| kind.family() == Family::Constructor) => Some(
            "its size depends on data, and a circuit's is fixed; use a literal, or --freeze the input",
        ),
        None => Some(mnc_circuit::NO_CIRCUIT),
    };
    if let Some(lack) = lack {
        return Err(unsupported(op_kind, &origin, lack));
    }
    let kind = match node.kind {
        mnc_dialect::Kind::Parameter { .. } => Kind::Input,
        mnc_dialect::Kind::Constant(Elements::All(_)) => Kind::Constant(Vec::new()),
        mnc_dialect::Kind::Constant(Elements::Each(elements)) => Kind::Constant(elements.into()),
        mnc_dialect::Kind::Apply(op) => {
            Kind::Apply { op, operands: node.operands.clone(), table: table(op.kind, unit) }
        }
    };
    let shape = node.shape.clone().unwrap_or_default();
    Ok(Value { kind, shape, range: (range.low, range.high), origin })
}

fn table(kind: OpKind, unit: i64) -> Option<Arc<Table>> {
    let function = match kind {
        OpKind::Sigmoid | OpKind::Tanh | OpKind::Exp => kind,
        OpKind::Softmax => OpKind::Exp,
        _ => return None,
    };
    let table = tables::Table::of(function);
    Some(Arc::new(Table {
        name: function.name(),
        first: table.first,
        samples: table.samples(),
        greatest_argument: (kind == OpKind::Exp).then(|| table.greatest_argument(unit)),
    }))
}
