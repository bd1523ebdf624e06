//! The ops, keys and shapes that mnc adds. What Maned has is listed, so a new row needs no mark.

use std::collections::{BTreeMap, HashMap};

use mnc_graph::{Promise, Source};
use mnc_ops::shape::{self, Shown, UNKNOWN};
use mnc_ops::{Family, Holds, Op, OpKind};

use super::lacks;
use crate::diagnostic::Report;
use crate::expand::{Expansion, Value};
use crate::promises::Subject;
use crate::routine::{Initial, Instruction, Module};
use crate::source::{Sources, bytes};
use crate::wiring::{Supply, Wiring};

/// The spellings of the ops that Maned runs, and their keys, each of which holds one number.
const MANED: &[(&str, &[&str])] = &[
    ("add sub mul div elemwise_add elemwise_sub elemwise_mul elemwise_div scalar_mul", &[]),
    ("> < == >= <= != and or xor not relu abs isqrt sqrt sigmoid tanh exp", &[]),
    (
        "matmul transpose determinant adjugate batchnorm packed_matmul profile_vector ml_predict",
        &[],
    ),
    ("zeros ones full eye diag from_spectrum range band tridiag random", &[]),
    (
        "tensor_sum tensor_mean tensor_max tensor_min argmax argmin softmax layernorm concat",
        &["axis"],
    ),
    ("clip", &["lo", "hi"]),
    ("conv2d", &["stride", "padding"]),
    ("maxpool2d avgpool2d", &["kernel_size", "stride"]),
    ("reshape", &["rows", "cols", "dim0", "dim1", "dim2", "dim3"]),
    ("split", &["sections", "axis", "index"]),
    ("slice", &["axis", "index"]),
    ("pack_rows", &["bits"]),
    ("log eigendecomp", &["scale"]),
    ("fft2d", &["part", "scale"]),
];

/// The highest rank of an operand, other than weights, of these ops in Maned.
const RANKS: [(OpKind, usize); 5] = [
    (OpKind::Matmul, 2),
    (OpKind::Transpose, 2),
    (OpKind::Conv2d, 3),
    (OpKind::Maxpool2d, 3),
    (OpKind::Avgpool2d, 3),
];

/// Maned refuses a name that it does not know even in dropped code, so this reads all of it.
pub fn check_ops(module: &Module, source: &Sources, report: &mut Report) {
    let spellings = |&(all, keys): &(&'static str, _)| all.split(' ').map(move |one| (one, keys));
    let maned: HashMap<_, _> = MANED.iter().flat_map(spellings).collect();
    let initializers = module.inputs.iter().filter_map(|input| match &input.value {
        Initial::Constructor(routine) => Some(&**routine),
        Initial::Loaded(..) => None,
    });
    let routines = module.own_flows().iter().chain(initializers).chain([&module.top_level.routine]);
    for instruction in routines.flat_map(|routine| &routine.instructions) {
        let Instruction::Apply { operation, site, .. } = instruction else { continue };
        let spelling = &source.text[bytes(site.span)];
        if operation.kind() == Some(OpKind::Scan) {
            lacks(report, site.span, "loops with scan");
        }
        // The ops behind a `calc::ml::` definition are not written.
        let is_written = |op: &&Op| op.kind.spellings().contains(&spelling);
        let Some(op) = operation.op().filter(|it| is_written(it) && source.file(site.span) == 0)
        else {
            continue;
        };
        let Some(known) = maned.get(spelling) else {
            lacks(report, site.span, format!("the op '{spelling}'"));
            continue;
        };
        for (key, _) in op.parameters().filter(|(key, _)| key.holds() != Holds::Internal) {
            let name = key.name();
            if !known.contains(&name) {
                lacks(report, site.span, format!("the key '{name}' of {spelling}"));
            } else if op.given(key).is_none() {
                lacks(report, site.span, format!("a list in the key '{name}' of {spelling}"));
            }
        }
    }
}

/// Follows the shapes that the source gives: those of literals, and declared ones.
pub fn check_shapes(
    module: &Module,
    wiring: &Wiring,
    expansions: &[Expansion],
    promises: &[(Subject, Promise)],
    report: &mut Report,
) {
    let declared: BTreeMap<_, _> =
        promises.iter().filter_map(|(subject, it)| Some((*subject, it.shape.as_ref()?))).collect();
    let mut returns: Vec<Vec<Option<Vec<i64>>>> = Vec::new();
    for (flow, expansion) in expansions.iter().enumerate() {
        let supplied = |name: &str, supply| {
            let of_value = || match supply {
                Supply::Return { flow, position } => returns.get(flow)?[position].clone(),
                Supply::Declared(input) => match &module.inputs[input].value {
                    Initial::Loaded(_, Some(Source::Literal(tensor))) => {
                        Some(tensor.shape().to_vec())
                    }
                    _ => None,
                },
                Supply::Undeclared => None,
            };
            declared.get(&(name, supply)).map(|&shape| shape.clone()).or_else(of_value)
        };
        let mut shapes: Vec<Option<Vec<i64>>> = Vec::new();
        for value in &expansion.values {
            shapes.push(match value {
                Value::Parameter(position) => {
                    let name = &wiring.flows[flow].parameters[*position].text;
                    supplied(name, wiring.supply(name, Some(flow)))
                }
                Value::Input(input, _) => {
                    supplied(&module.inputs[*input].name.text, Supply::Declared(*input))
                }
                Value::Literal(literal, _) => {
                    Some(module.literals[*literal].tensor.shape().to_vec())
                }
                Value::Apply(applied) => applied.operation.op().and_then(|op| {
                    let operands =
                        Vec::from_iter(applied.operands.iter().map(|&it| shapes[it].as_deref()));
                    if let Some(feature) = new_shapes(op.kind, &operands)
                        .filter(|_| applied.trail.calls().next().is_none())
                    {
                        lacks(report, applied.site.span, feature);
                    }
                    let size = |position: usize| match expansion.values
                        [*applied.operands.get(position)?]
                    {
                        Value::Literal(literal, _) => {
                            module.literals[literal].tensor.data().first().copied()
                        }
                        _ => None,
                    };
                    let operands: Vec<_> = operands.into_iter().collect::<Option<_>>()?;
                    let mut buffer = vec![0; shape::rank_bound(&operands)];
                    Some(shape::infer(op, &operands, [0, 1].map(size), &mut buffer).ok()?.to_vec())
                }),
            });
        }
        returns.push(expansion.returns.iter().map(|&value| shapes[value].clone()).collect());
    }
}

fn new_shapes(kind: OpKind, operands: &[Option<&[i64]>]) -> Option<String> {
    let name = kind.name();
    if let Some(&(_, most)) = RANKS.iter().find(|&&(known, _)| known == kind) {
        let data = operands.iter().take(if kind == OpKind::Conv2d { 1 } else { 2 });
        let shape = data.flatten().find(|shape| shape.len() > most)?;
        return Some(format!("{name} of a tensor of rank {}, as {} is", shape.len(), Shown(shape)));
    }
    let &[Some(left), Some(right)] = operands else { return None };
    let stretches = |(&left, &right): (&i64, &i64)| {
        left == right || [left, right].iter().any(|it| [1, UNKNOWN].contains(it))
    };
    let broadcasts = matches!(kind.family(), Family::Elementwise(_))
        && kind != OpKind::ScalarMul
        && !(left.is_empty() || right.is_empty() || shape::admits(left, right))
        && left.iter().rev().zip(right.iter().rev()).all(stretches);
    broadcasts.then(|| {
        format!("broadcasting, which {name} needs for {} and {}", Shown(left), Shown(right))
    })
}
