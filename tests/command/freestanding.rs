//! `--triple`. The differential tests run the op cases on each machine.

use std::fs;

use crate::folder::{Finished, Folder, LAYER, check_all, repository};

const DIGITS: &str = "mnc build digits.mnd --freeze w1,b1,w2,b2 --range x=0..16 --deny-wrap";
const CORTEX_M: [&str; 6] = [
    "thumbv6m-none-eabi",
    "thumbv7m-none-eabi",
    "thumbv7em-none-eabihf",
    "thumbv8m.base-none-eabi",
    "thumbv8m.main-none-eabihf",
    "thumbv8.1m.main-none-eabi",
];

/// Every kernel that uses binary64 in native code, with the tables and the wide integers.
const HARD_OPS: &str = "\
calc::lambda_flow f(x, w) {
    x w matmul x div sigmoid softmax layernorm a =
    x {kernel_size: 2} avgpool2d tensor_mean b =
    x 0 3 1 0 batchnorm abs sqrt isqrt tanh transpose c =
    x adjugate determinant d =
} return a, b, c, d, x;";
const HARD_SHAPES: &str = "--shape x=4x4 --shape w=4x4";

fn digits() -> Folder {
    let folder = Folder::new();
    for example in ["examples/digits", "examples/embedded"] {
        folder.run(&format!("cp -r {}/. .", repository(example).display())).succeeds();
    }
    folder
}

fn hard_ops() -> Folder {
    Folder::with_program(2, HARD_OPS)
}

fn llvm(folder: &Folder, tool: &str, arguments: &str) -> String {
    folder.run(&format!("llvm-{tool}-22 {arguments}")).succeeds()
}

#[test]
fn the_digit_classifier_gives_the_interpreters_bytes_on_each_machine() {
    check_all(&["aarch64", "riscv64", "wasm32", "thumbv6m-none-eabi"], |triple| {
        let finished = digits().run(&format!("{DIGITS} --triple {triple} --verify"));
        // The first run is on all the test images.
        let is_verified = finished.stdout.contains("agree exactly on 1 output in 8 runs")
            && finished.stderr.contains("'x' takes the shape of its value, [540x64]");
        (!is_verified).then(|| format!("{triple}: {finished:?}"))
    });
}

#[test]
fn the_manuals_commands_classify_digits_in_webassembly() {
    let (folder, manual) = (digits(), fs::read_to_string(repository("docs/embedded.md")).unwrap());
    let scripts = manual.split("```sh\n").skip(1).map(|rest| rest.split_once("```").unwrap().0);
    let script = scripts.collect::<String>().replace("\\\n", "").replace("../embedded/", "");
    let commands = script.lines().filter(|line| !line.starts_with("cd "));
    let printed =
        Vec::from_iter(commands.map(|command| folder.run(command).succeeds())).pop().unwrap();
    folder.run("mnc run digits.mnd --target interp").succeeds();
    assert_eq!(printed, folder.read("predictions.csv"));
}

#[test]
fn cortex_m_code_links_with_nothing_but_integer_helpers() {
    let helpers = "idiv idivmod uidiv uidivmod ldivmod uldivmod lmul llsl llsr lasr";
    let helpers = Vec::from_iter(
        helpers.split(' ').map(|name| format!("__aeabi_{name}")).chain(["__clzsi2".into()]),
    );
    let definitions: String =
        helpers.iter().map(|name| format!("void {name}(void) {{}}\n")).collect();
    check_all(&CORTEX_M, |triple| {
        let folder = digits();
        folder.write("p.mnd", hard_ops().read("p.mnd"));
        folder.write("helpers.c", &definitions);
        folder.run(&format!("{DIGITS} --shape x=1x64 --triple {triple}")).succeeds();
        folder
            .run(&format!("mnc build p.mnd {HARD_SHAPES} --prefix p --triple {triple}"))
            .succeeds();
        assert_eq!(llvm(&folder, "nm", "--undefined-only digits.o"), "", "{triple}");
        let flags =
            "-O1 -Wall -Wextra -Werror -ffreestanding -nostdlib -fuse-ld=lld -Wl,-e,classify";
        let files = "classify.c helpers.c digits.o p.o -Wl,--no-gc-sections";
        let linked = folder.run(&format!("clang-22 --target={triple} {flags} {files}"));
        (linked.status != Some(0)).then(|| format!("{triple}: {linked:?}"))
    });
}

#[test]
fn no_machine_gets_floating_point() {
    let has_floats = |flags: &str| {
        let ir = hard_ops().run(&format!("mnc build p.mnd --emit llvm {HARD_SHAPES} {flags}"));
        ir.succeeds().split(|letter: char| !letter.is_alphanumeric()).any(|word| word == "double")
    };
    assert!(has_floats("--cpu native"));
    for machine in ["riscv64", "aarch64 --cpu neon", "wasm32 --cpu simd128"] {
        assert!(!has_floats(&format!("--triple {machine}")), "{machine}");
    }
}

#[test]
fn aarch64_code_uses_vector_registers_only_when_asked() {
    let has_vectors = |flags: &str| {
        let line = format!("mnc build p.mnd --emit asm {HARD_SHAPES} --triple aarch64 {flags}");
        let assembly = hard_ops().run(&line).succeeds();
        let mut words = assembly.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| {
            word.strip_prefix(['v', 'q', 'd', 's']).is_some_and(|rest| rest.parse::<u8>().is_ok())
        })
    };
    assert!(!has_vectors("") && has_vectors("--cpu cortex-a53"));
}

#[test]
fn the_classifier_fits_a_small_microcontroller() {
    let folder = digits();
    let build = format!("{DIGITS} --shape x=1x64 --triple thumbv7em-none-eabi");
    folder.run(&build).succeeds();
    let sizes = llvm(&folder, "size", "digits.o");
    let sizes =
        Vec::from_iter(sizes.split_whitespace().filter_map(|word| word.parse::<u32>().ok()));
    // The 2368 weights alone would take 9472 bytes as int32.
    assert!(matches!(sizes[..3], [..7000, 0, 0]), "{sizes:?}");
    insta::assert_snapshot!(folder.read("digits.h").replace(env!("CARGO_PKG_VERSION"), "VERSION"));
    folder.run(&format!("{build} -o again.o")).succeeds();
    folder.run("cmp digits.o again.o").succeeds();
}

/// Links `p.o` to a C function `check` as WebAssembly, and gives what that returns.
fn result_of(folder: &Folder, body: &str) -> String {
    folder.write("check.c", format!("#include \"p.h\"\nint check(void) {{\n{body}\n}}\n"));
    folder.write(
        "check.cjs",
        "WebAssembly.instantiate(require('fs').readFileSync('p.wasm'))\
            .then(wasm => console.log(wasm.instance.exports.check()))",
    );
    let flags = "--target=wasm32 -O1 -nostdlib -Wall -Werror -Wl,--no-entry,--export=check";
    folder.run(&format!("clang-22 {flags} check.c p.o -o p.wasm")).succeeds();
    folder.run("node check.cjs").succeeds().trim().into()
}

#[test]
fn a_state_is_updated_in_place_and_a_refusal_gives_its_line() {
    let program = "calc::lambda_flow step(a, b) {\n    a b sub gap =\n    gap isqrt root =\n} return b, root;";
    let folder = Folder::with_program(0, program);
    folder.run("mnc build p.mnd --triple wasm32 --shape a=scalar --shape b=scalar").succeeds();
    let body = "
        static char arena[MNC_ARENA_BYTES];
        int32_t a = 84, b = 3, *state[] = {&a, &b};
        if (mnc_flow_step_static(arena, (const int32_t **)state, state) || a != 3 || b != 9) return -1;
        int32_t line = mnc_flow_step_static(arena, (const int32_t **)state, state);
        return a == 3 && b == 9 ? line : -2;";
    assert_eq!(result_of(&folder, body), "6");
}

#[test]
fn shapes_carry_over_from_values_constructors_and_other_flows() {
    let program = "in::w = 3 2 ones;\n\
        calc::lambda_flow second(y) { y transpose z = } return z;\n\
        calc::lambda_flow first(x, w) { x w matmul y = } return y;";
    let folder = Folder::with_program(0, program);
    folder.run("mnc build p.mnd --triple riscv64 --in x=1x3:1,2,3 --verify").succeeds();
    assert!(folder.read("p.h").contains("outputs[0]: z [2x1]"));
}

#[test]
fn a_long_flow_refuses_from_any_of_its_parts() {
    let steps: String =
        (0..120).map(|step| format!("v{step} 1 sub transpose v{} =\n", step + 1)).collect();
    let program = format!("calc::lambda_flow f(x) {{\nx isqrt v0 =\n{steps}}} return v120;");
    let folder = Folder::with_program(0, &program);
    let verdict = folder.run("mnc build p.mnd --triple thumbv7m-none-eabi --shape x=2x3 --verify");
    assert!(verdict.succeeds().contains("both refuse"));
}

#[test]
fn what_cannot_be_built_says_why_and_writes_nothing() {
    let folder = Folder::with_program(0, LAYER);
    let build = |flags: &str| folder.run(&format!("mnc build p.mnd --shape w=2x2 {flags}"));
    build("--triple aarch64").fails(2, "every length of 'x'");
    build("--triple aarch64 --shape x=?x2").fails(2, "--shape x=");
    build("--triple aarch64 --shape x=2x3").fails(1, "matmul");
    build("--triple aarch64 --emit lib").fails(2, "--emit obj");
    build("--triple aarch64 --cpu native").fails(2, "cortex-a53");
    build("--triple wasm32 --shape x=500000000x2").fails(3, "32-bit target");
    for triple in ["z80", "aarch64-apple-darwin", "armv7-unknown-linux-gnu", "arm-none-eabi"] {
        build(&format!("--triple {triple}")).fails(2, "thumbv7em-none-eabi");
    }
    let mut verify =
        folder.command("mnc build p.mnd --triple riscv64 --verify --shape x=2x2 --shape w=2x2");
    Finished::of(verify.env("PATH", "/nonexistent")).fails(2, "apt-get install clang-22");
    assert!(!folder.path("p.o").exists() && !folder.path("p.h").exists());
    build("--triple arm-none-eabi --cpu cortex-m4 --shape x=2x2").succeeds();

    for (statement, saying) in [
        ("x x zeros y =", "'zeros' on line 5 has a shape that only a run can tell"),
        ("1 4 ones x mul {bits: 8} pack_rows y =", "'pack_rows' on line 5 runs in mnc's runtime"),
    ] {
        let program = format!("calc::lambda_flow f(x) {{\n{statement}\n}} return y;");
        let folder = Folder::with_program(0, &program);
        folder.run("mnc build p.mnd --triple wasm32 --shape x=scalar").fails(3, saying);
    }
}
