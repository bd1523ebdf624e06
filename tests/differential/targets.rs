//! Generates the table of `docs/targets.md`, by offering each op to each back end.

use std::path::Path;
use std::sync::LazyLock;
use std::{env, fs};

use mnc_bark_wire::Abi;
use mnc_codegen::{Build, target_for_triple};
use mnc_graph::{Failure, Flow, Overflow, Tensor};
use mnc_hw::{Settings, Style};
use mnc_lowering::Options;
use mnc_ops::{Family, OpKind};

use crate::forms::{compile, source};
use crate::hints::Hints;
use crate::workers::is_done_between_jobs;

const HEADING: &str = "| Op | Opcode | ABI v1 | Wide | Circuit | `--triple` |\n";

/// A flow of the one op, with every shape known.
fn example(kind: OpKind) -> Flow {
    use OpKind::*;
    let operands = match (kind.family(), kind) {
        (_, Diag) => "v".into(),
        (Family::Constructor(_), _) => "2 ".repeat(kind.arity()),
        (_, Batchnorm) => "m v v v v".into(),
        (_, ScalarMul) => "m 2".into(),
        (_, Conv2d) => "m k".into(),
        (_, PackedMatmul) => "m v".into(),
        (_, MlPredict) => "v m".into(),
        _ if kind.fitted_algorithm().is_some() => "m v".into(),
        _ => "m ".repeat(kind.arity()),
    };
    let object = match kind {
        Maxpool2d | Avgpool2d => "{kernel_size: 2}".into(),
        Reshape => "{dim0: 9}".into(),
        Permute => "{axes: [1, 0]}".into(),
        Split => "{sections: 3}".into(),
        _ if kind.fitted_algorithm().is_some() => format!("{{algorithm: {}}}", kind.name()),
        _ => String::new(),
    };
    let word = kind.spellings().first().unwrap_or(&"ml_fit");
    let mut program =
        compile(&source(0, "m, v, k", &format!("{operands} {object} {word} y ="), "y"));
    let zeros =
        |shape: &[i64]| Tensor::shaped(shape, vec![0; shape.iter().product::<i64>() as usize]);
    Hints::Shapes
        .apply(&mut program, &[&[3, 3][..], &[3], &[1, 1, 2, 2]].map(|it| zeros(it).unwrap()));
    program.flows.remove(0)
}

fn is_taken<T>(outcome: Result<T, Failure>) -> bool {
    match outcome {
        Ok(_) => true,
        Err(Failure::Unsupported(_)) => false,
        Err(failure) => panic!("{failure}"),
    }
}

/// The ops that a program can name. A `calc::ml::` definition is the only way to `pca_part`.
fn written_kinds() -> impl Iterator<Item = OpKind> {
    OpKind::ALL.iter().copied().filter(|&kind| kind != OpKind::PcaPart)
}

pub fn has_circuit(kind: OpKind) -> bool {
    static KINDS: LazyLock<Vec<OpKind>> = LazyLock::new(|| {
        let settings =
            Settings { style: Some(Style::Folded), depth: 6, lanes: 1, kept: Vec::new() };
        let generate =
            |kind| mnc_hw::generate(&example(kind), Overflow::Wrap, &Options::default(), &settings);
        written_kinds().filter(|&kind| is_taken(generate(kind))).collect()
    });
    KINDS.contains(&kind)
}

fn is_freestanding(kind: OpKind) -> bool {
    let options =
        Options { target: target_for_triple("aarch64", None).unwrap(), ..Options::default() };
    is_taken(
        Build { flows: &[example(kind)], overflow: Overflow::Wrap, options: &options }.signatures(),
    )
}

fn row(kind: OpKind) -> String {
    let mark = |is_taken| if is_taken { "yes" } else { "no" };
    let v1 = if is_done_between_jobs(kind) { "between jobs" } else { mark(Abi::V1.has(kind)) };
    let wide = mark(Abi::Wide.has(kind));
    let names = match kind.spellings() {
        [] => format!("`ml_fit` of `{}`", kind.name()),
        spellings => format!("`{}`", spellings.join("`, `")),
    };
    let opcode = kind.opcode().map_or(String::new(), |code| format!("`{code:02X}`"));
    let (circuit, freestanding) = (mark(has_circuit(kind)), mark(is_freestanding(kind)));
    format!("| {names} | {opcode} | {v1} | {wide} | {circuit} | {freestanding} |\n")
}

#[test]
fn the_table_in_the_docs_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/targets.md");
    let page = fs::read_to_string(&path).unwrap();
    let prose = page.split(HEADING).next().unwrap();
    let rows = String::from_iter(written_kinds().map(row));
    let current = format!("{prose}{HEADING}|---|---|---|---|---|---|\n{rows}");
    if env::var_os("MNC_TEST_UPDATE_DOCS").is_some() {
        return fs::write(path, current).unwrap();
    }
    assert!(page == current, "docs/targets.md is out of date; `make docs` writes it again");
}
