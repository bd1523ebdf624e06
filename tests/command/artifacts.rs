//! What emitted files hold, need and run on.

use std::collections::BTreeSet;
use std::fs;

use crate::folder::{Folder, LAYER, LAYER_INPUTS, LAYER_PRINTS};

const MANY_OPS: &str = "\
calc::lambda_flow f(x, w, k) {
    x w matmul 7 div sigmoid softmax layernorm a =
    x k conv2d {kernel_size: 2} avgpool2d argmax b =
    x 0 w relu 1 0 batchnorm abs sqrt exp transpose tensor_mean c =
    x adjugate determinant 5 random x div d =
} return a, b, c, d;";

fn undefined_symbols(folder: &Folder, file: &str) -> BTreeSet<String> {
    folder.run(&format!("nm -u -j {file}")).succeeds().lines().map(String::from).collect()
}

#[test]
fn generated_code_calls_only_the_runtimes_services() {
    let folder = Folder::with_program(0, MANY_OPS);
    let services = mnc_core::abi::Service::ALL.map(|service| service.symbol());
    for flags in ["", "-O0", "--trap-overflow", "--quant-mode sat"] {
        folder.run(&format!("mnc build p.mnd --emit asm -o p.s {flags}")).succeeds();
        folder.run("cc -c p.s -o bare.o").succeeds();
        let mut imports = undefined_symbols(&folder, "bare.o");
        assert!(imports.contains("mnc_rt_shape"));
        imports.retain(|name| {
            !services.contains(&name.as_str())
                && !["memcpy", "memset", "_GLOBAL_OFFSET_TABLE_"].contains(&name.as_str())
        });
        assert_eq!(imports, BTreeSet::new(), "{flags}");
    }
}

#[test]
fn an_object_needs_only_memory_and_threads_from_the_c_library() {
    let folder = Folder::with_program(0, MANY_OPS);
    folder.run("mnc build p.mnd --emit obj").succeeds();
    let allowed = "malloc posix_memalign free madvise memcpy memmove memset memcmp bcmp strlen getenv abort \
                   pthread_create pthread_join sched_getaffinity sched_yield syscall getpid _GLOBAL_OFFSET_TABLE_";
    let for_the_memory_limit = "getrlimit sysinfo sysconf open read close";
    let names = [allowed, for_the_memory_limit].into_iter().flat_map(str::split_whitespace);
    let allowed: BTreeSet<_> = names.map(String::from).collect();
    assert_eq!(
        Vec::from_iter(undefined_symbols(&folder, "p.o").difference(&allowed)),
        Vec::<&String>::new()
    );
}

#[test]
fn an_executable_is_small_and_stands_alone() {
    let folder = Folder::with_program(0, LAYER);
    folder.run("mnc build p.mnd").succeeds();
    assert!(fs::metadata(folder.path("p")).unwrap().len() <= 3_000_000);
    assert!(folder.run("readelf --file-header p").succeeds().contains("Position-Independent"));
    let dynamic = folder.run("readelf --dynamic p").succeeds();
    let needed: Vec<_> = dynamic.lines().filter(|line| line.contains("(NEEDED)")).collect();
    assert!(
        !needed.is_empty()
            && needed.iter().all(|line| ["[libc.so", "[libm.so", "[libpthread.so", "[libdl.so"]
                .iter()
                .any(|it| line.contains(it))),
        "{dynamic}"
    );
    fs::remove_file(folder.path("p.mnd")).unwrap();
    assert_eq!(folder.run(&format!("env -i ./p {LAYER_INPUTS}")).succeeds(), LAYER_PRINTS);
    assert!(folder.run("./p --help").succeeds().contains("x (required)"));
}

#[test]
fn the_runtime_of_an_executable_holds_no_interpreter_or_compiler() {
    let mut tree = std::process::Command::new(env!("CARGO"));
    tree.args(["tree", "--locked", "--package=mnc-native", "--edges=normal", "--prefix=none"]);
    let crates =
        crate::folder::Finished::of(tree.current_dir(env!("CARGO_MANIFEST_DIR"))).succeeds();
    assert!(crates.contains("mnc-host"));
    assert!(
        ["mnc-oracle", "mnc-language", "mnc-lowering", "melior"]
            .iter()
            .all(|name| !crates.contains(name)),
        "{crates}"
    );
}

#[test]
fn one_executable_gives_the_same_bits_on_every_instruction_set() {
    let text = "in::a = 70 90 random;\nin::b = 90 50 random;\n\
                calc::lambda_flow f(a, b) { a 99991 mul b matmul 7 div p =\n a b matmul relu layernorm n = } return p, n;";
    let folder = Folder::with_program(0, text);
    let expected = folder.run("mnc run p.mnd --target interp").succeeds();
    folder.run("mnc build p.mnd").succeeds();
    let forced = ["portable", "avx2", "avx-vnni", "avx512", "avx512-vnni"]
        .map(|isa| format!("env MNC_ISA={isa}"));
    let emulated = ["qemu64", "Nehalem", "Haswell"].map(|cpu| format!("qemu-x86_64 -cpu {cpu}"));
    for prefix in forced.iter().chain(&emulated) {
        assert!(folder.run(&format!("{prefix} ./p")).succeeds() == expected, "{prefix}");
    }
    folder.run("env MNC_ISA=avx3 ./p").fails(1, "MNC_ISA has to be portable, avx2,");
    folder.run("mnc build p.mnd --cpu haswell").succeeds();
    folder.run("env MNC_ISA=Portable ./p").fails(1, "built for a CPU with AVX2");
    folder.run("qemu-x86_64 -cpu qemu64 ./p").fails(1, "built for a CPU with AVX2");
}

#[test]
fn text_shows_vector_code_for_each_instruction_set() {
    let folder = Folder::with_program(0, LAYER);
    let assembly = folder.run("mnc build p.mnd --emit asm").succeeds();
    assert!(["%xmm", "%ymm", "%zmm"].iter().all(|register| assembly.contains(register)));
    assert!(!folder.run("mnc build p.mnd --emit asm --cpu znver3").succeeds().contains("%zmm"));
    let llvm = folder.run("mnc build p.mnd --emit llvm").succeeds();
    assert!(llvm.contains("@mnc_flow_layer(") && llvm.contains("<16 x i32>"));
}

#[test]
fn a_header_replaces_only_a_generated_one() {
    let folder = Folder::with_program(0, LAYER);
    folder.write("mine.h", "int mine(void);");
    folder.run("mnc build p.mnd --emit lib -o mine.so").fails(2, "mine.h: mnc did not generate");
    for _ in 0..2 {
        folder.run("mnc build p.mnd --emit obj").succeeds();
    }
    assert!(folder.read("p.h").contains("inputs[1]: w") && folder.read("mine.h").contains("mine"));
}

#[test]
fn two_builds_are_identical() {
    let folder = Folder::with_program(0, MANY_OPS);
    for kind in ["exe", "lib", "obj"] {
        let [first, second] = ["first", "second"].map(|name| {
            folder.run(&format!("mnc build p.mnd --emit {kind} -o {name}")).succeeds();
            fs::read(folder.path(name)).unwrap()
        });
        assert!(first == second, "{kind}");
    }
}
