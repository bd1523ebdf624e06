//! How long each stage of the compiler takes, on a small program and on the largest flow.

use criterion::{Criterion, criterion_group, criterion_main};
use mnc_codegen::{Artifact, Build};
use mnc_graph::Overflow;
use mnc_language::Script;
use mnc_lowering::{Options, Stage};

const HEADER: &str = "mnd::quantmax=1000; mnd::quantmin=-1000; mnd::quantres=0;\n";

fn stages(criterion: &mut Criterion) {
    let layer =
        "calc::lambda_flow f(x, w, b) { x w matmul b add relu 100 div y = } return y;".to_owned();
    let steps: String =
        (0..1023).map(|step| format!("x {} add w matmul relu x =\n", step + 2)).collect();
    let long = format!("calc::lambda_flow f(x, w) {{\n{steps}}} return x;");
    for (name, body) in [("layer", layer), ("4094 values", long)] {
        let source = format!("{HEADER}{body}");
        let program = Script::check("bench.mnd", &source).compile(None).unwrap();
        let build =
            Build { flows: &program.flows, overflow: Overflow::Wrap, options: &Options::default() };
        let lower = |stage| build.lower(&mnc_dialect::new_context(), stage).map(drop).unwrap();
        let mut group = criterion.benchmark_group(name);
        group.sample_size(10);
        group.bench_function("frontend", |bencher| {
            bencher.iter(|| Script::check("bench.mnd", &source).compile(None))
        });
        group.bench_function("to fused ops", |bencher| bencher.iter(|| lower(Stage::Fused)));
        group.bench_function("to the LLVM dialect", |bencher| bencher.iter(|| lower(Stage::Llvm)));
        group.bench_function("to a library", |bencher| {
            bencher.iter(|| build.compile(Artifact::Library(None)).unwrap())
        });
    }
}

criterion_group!(benches, stages);
criterion_main!(benches);
