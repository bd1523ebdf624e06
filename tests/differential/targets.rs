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
        (_, Conv1d | Qconv1d) => "m m {shape: [1, 3, 3]} reshape".into(),
        (_, Conv2d | Qconv2d) => "m k".into(),
        (_, Conv3d | Qconv3d) => "k k {shape: [1, 1, 1, 2, 2]} reshape".into(),
        (_, Instancenorm | Groupnorm | Fft | Ifft) => "k".into(),
        (_, ScatterAdd) => "m v m".into(),
        (_, CrossEntropy) => "m v".into(),
        (_, Scan) => "v m".into(),
        (_, PackedMatmul) => "m v".into(),
        (_, MlPredict) => "v m".into(),
        _ if kind.fitted_algorithm().is_some() => "m v".into(),
        _ => "m ".repeat(kind.arity()),
    };
    let object = match kind {
        Maxpool2d | Avgpool2d => "{kernel_size: 2}".into(),
        Reshape => "{dim0: 9}".into(),
        Permute => "{axes: [1, 0]}".into(),
        AdaptiveAvgpool2d => "{output_size: 2}".into(),
        Pad => "{after: [1, 1]}".into(),
        Topk => "{k: 2}".into(),
        Groupnorm => "{num_groups: 1}".into(),
        MultiheadAttention => "{num_heads: 3}".into(),
        ClipGradient => "{max_norm: 5}".into(),
        Scan => "{flow: step}".into(),
        Split => "{sections: 3}".into(),
        _ if kind.fitted_algorithm().is_some() => format!("{{algorithm: {}}}", kind.name()),
        _ => String::new(),
    };
    let word = if kind == Scan { "scan" } else { kind.spellings().first().unwrap_or(&"ml_fit") };
    let mut text = source(0, "m, v, k", &format!("{operands} {object} {word} y ="), "y");
    if kind == Scan {
        text += "calc::lambda_flow step(a, b) { a b add c = } return c;";
    }
    let mut program = compile(&text);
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
    OpKind::ALL
        .iter()
        .copied()
        .filter(|&kind| kind != OpKind::PcaPart && kind.label() == kind.name())
}

pub fn has_circuit(kind: OpKind) -> bool {
    static KINDS: LazyLock<Vec<OpKind>> = LazyLock::new(|| {
        let settings = Settings { style: Some(Style::Folded), lanes: 1, ..Settings::default() };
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
    let on_worker = |abi: Abi| match kind {
        OpKind::Scan => "a job for each step",
        _ if abi == Abi::V1 && is_done_between_jobs(kind) => "between jobs",
        _ => mark(abi.has(kind)),
    };
    let [v1, wide] = [Abi::V1, Abi::Wide].map(on_worker);
    let names = match kind.spellings() {
        [] if kind == OpKind::Scan => "`scan`".into(),
        [] => format!("`ml_fit` of `{}`", kind.name()),
        spellings => format!("`{}`", spellings.join("`, `")),
    };
    let opcode = kind.opcode().map_or(String::new(), |code| format!("`{code:02X}`"));
    let (circuit, freestanding) = (mark(has_circuit(kind)), mark(is_freestanding(kind)));
    format!("| {names} | {opcode} | {v1} | {wide} | {circuit} | {freestanding} |\n")
}

/// `write` makes the page from its old text.
pub fn assert_current(name: &str, write: impl Fn(&str) -> String) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name);
    let page = fs::read_to_string(&path).unwrap();
    if env::var_os("MNC_TEST_UPDATE_DOCS").is_some() {
        return fs::write(path, write(&page)).unwrap();
    }
    assert!(page == write(&page), "{name} is out of date; `make docs` writes it again");
}

#[test]
fn the_table_in_the_docs_is_current() {
    assert_current("docs/targets.md", |page| {
        let prose = page.split(HEADING).next().unwrap();
        let rows = String::from_iter(written_kinds().map(row));
        format!("{prose}{HEADING}|---|---|---|---|---|---|\n{rows}")
    });
}
