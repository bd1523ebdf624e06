//! What the compiler can tell of an op that the runtime computes whole. A model or a packed value
//! is open to it when it is a constant, or comes straight from the op that makes it.

use mnc_dialect::{Elements, FlowView, Kind, Node};
use mnc_graph::ValueId;
use mnc_ml::{Algorithm, Fault, Model};
use mnc_ops::{Key, Op, OpKind};
use mnc_packed::{Layout, Packed};
use mnc_runtime::abi::Service;

/// The service that computes the value, if one does.
pub fn of(flow: &FlowView, id: ValueId) -> Option<Service> {
    Some(match flow.nodes[id].op()?.kind {
        OpKind::PackRows => Service::PackRows,
        OpKind::PackedMatmul => Service::PackedMatmul,
        OpKind::ProfileVector => Service::ProfileVector,
        OpKind::Kmeans => Service::FitKmeans,
        OpKind::Knn => Service::FitKnn,
        OpKind::NaiveBayes => Service::FitBayes,
        OpKind::DecisionTree => Service::FitTree,
        OpKind::IsolationForest => Service::FitForest,
        OpKind::Pca => Service::FitPca,
        OpKind::PcaPart => Service::PcaPart,
        OpKind::MlPredict => algorithm(flow.operand(id, 0)).map_or(Service::PredictAny, predictor),
        _ => return None,
    })
}

fn predictor(algorithm: Algorithm) -> Service {
    match algorithm {
        Algorithm::LinearRegression | Algorithm::LogisticRegression | Algorithm::Svm => {
            Service::PredictLinear
        }
        Algorithm::Kmeans => Service::PredictKmeans,
        Algorithm::Knn => Service::PredictKnn,
        Algorithm::NaiveBayes => Service::PredictBayes,
        Algorithm::DecisionTree | Algorithm::IsolationForest => Service::PredictTrees,
        Algorithm::Pca => Service::PredictPca,
        Algorithm::Xgboost => Service::PredictBoosted,
        Algorithm::Hmm => Service::PredictHmm,
    }
}

fn algorithm(model: &Node) -> Option<Algorithm> {
    match model.op() {
        Some(fit) => Algorithm::with_id(fit.kind.fitted_algorithm()?),
        None => Some(constant_model(model)?.algorithm),
    }
}

pub fn constant_model<'c>(node: &Node<'c>) -> Option<Model<'c>> {
    Model::parse(slots(node)?).ok()
}

pub fn constant_packed<'c>(node: &Node<'c>) -> Option<Packed<'c>> {
    Packed::parse(slots(node)?).ok()
}

/// The elements of a constant, unless they are all equal, as those of no descriptor are.
fn slots<'c>(node: &Node<'c>) -> Option<&'c [i32]> {
    if let Kind::Constant(Elements::Each(slots)) = node.kind { Some(slots) } else { None }
}

/// The result's lengths that depend on data, or why no run could accept a constant model.
pub fn sizes(flow: &FlowView, id: ValueId, op: &Op) -> Result<[Option<i32>; 2], Fault> {
    let first = flow.operand(id, 0);
    let rows_of = |packed: &Node| match packed.is(OpKind::PackRows) {
        true => flow.nodes[packed.operands[0]].length(0),
        false => Some(constant_packed(packed)?.layout.rows as i64),
    };
    let sizes = match op.kind {
        OpKind::PackRows => {
            let layout = |shape| Layout::of_rows(shape, op.get(Key::Bits)).ok();
            [first.fixed_shape().and_then(layout).map(|layout| layout.slots() as i64), None]
        }
        OpKind::PackedMatmul => [rows_of(first), rows_of(flow.operand(id, 1))],
        OpKind::MlPredict => [None, answers(flow, first, flow.operand(id, 1).length(1))?],
        _ => [None; 2],
    };
    Ok(sizes.map(|size| size.map(|size| size as i32)))
}

fn answers(flow: &FlowView, model: &Node, columns: Option<i64>) -> Result<Option<i64>, Fault> {
    if let Some(slots) = slots(model) {
        let model = Model::parse(slots)?;
        let width = columns.map_or(model.features, |columns| columns as usize);
        model.admit(flow.unit.ilog10(), width, &[])?;
        return Ok(model.answers().map_or(columns, |answers| Some(answers as i64)));
    }
    let fit = model.op().filter(|op| op.kind.fitted_algorithm().is_some());
    Ok(fit.map(|fit| if fit.kind == OpKind::Pca { fit.get(Key::Components) } else { 1 }))
}
