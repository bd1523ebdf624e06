//! Maned source: checked, rendered and compiled.

use mnc_graph::{Failure, Flow, NodeKind};
use mnc_language::{Extent, Script, Settings};

use crate::repository;

pub fn seeds() -> Vec<Vec<u8>> {
    let cases = repository::fields("tests/cases/*.toml", "case", "program");
    let routed = repository::fields("tests/bark/vectors.toml", "vector", "program");
    let programs = cases.into_iter().chain(routed).map(String::into_bytes);
    programs.chain(repository::files("examples/**/*.mnd")).collect()
}

pub fn run(bytes: &[u8]) -> bool {
    let source = String::from_utf8_lossy(bytes);
    // Half of the inputs ask for their first flow alone, which may be a helper.
    let after_keyword = source.split_once("calc::lambda_flow ").filter(|_| bytes.len() % 2 == 1);
    let only_flow = after_keyword.and_then(|(_, rest)| Some(rest.split_once('(')?.0));
    let script =
        Script::check_with("fuzz.mnd", &source, Settings { only_flow, ..Settings::default() });
    assert_eq!(script.render(false).is_empty(), script.diagnostics().is_empty());
    for diagnostic in script.diagnostics() {
        let Extent { start, end, .. } = script.extent(diagnostic);
        assert!(start <= end);
    }
    match script.compile(only_flow) {
        Ok(program) => program.flows.iter().for_each(check_graph),
        Err(Failure::Refused(reason) | Failure::Usage(reason)) => {
            assert!(script.has_errors() || only_flow.is_some(), "lint missed: {reason}");
        }
        Err(failure) => assert!(matches!(failure, Failure::Unsupported(_)), "{failure:?}"),
    }
    !script.has_errors()
}

/// What every backend takes for granted.
fn check_graph(flow: &Flow) {
    for (position, node) in flow.nodes.iter().enumerate() {
        match &node.kind {
            NodeKind::Parameter(parameter) => assert!(*parameter < flow.parameters.len()),
            NodeKind::Literal(_) => {}
            NodeKind::Apply { op, operands } => {
                assert_eq!(operands.len(), op.kind.arity());
                assert!(operands.iter().all(|&operand| operand < position));
            }
        }
    }
    assert!(flow.returns.iter().all(|returned| returned.value < flow.nodes.len()));
}
