//! Generates the dialects' C++ from their ODS definitions, and compiles it with the shim.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use mnc_ops::{Holds, Key, MAX_LIST, MAX_SIZES, OpKind};

fn definition(kind: &OpKind) -> String {
    let key = |key: Key| {
        let attribute = match key.holds() {
            Holds::Whole | Holds::Value => "Maned_Int32Attr".into(),
            Holds::List => {
                format!("ConfinedAttr<DenseI32ArrayAttr, [DenseArrayMaxCt<{MAX_LIST}>]>")
            }
            Holds::Sizes => {
                format!("ConfinedAttr<DenseI32ArrayAttr, [DenseArrayMaxCt<{MAX_SIZES}>]>")
            }
            Holds::Switch => "ConfinedAttr<I64Attr, [IntMinValue<0>, IntMaxValue<1>]>".into(),
            Holds::Word(words) => format!("Maned_WordAttr<{words:?}>"),
            Holds::Internal => "I64Attr".into(),
        };
        format!("OptionalAttr<{attribute}>:${}", key.name())
    };
    let (name, summary, arity) = (kind.name(), kind.summary(), kind.arity());
    let keys = Vec::from_iter(kind.keys().map(key)).join(", ");
    let traits = if kind.commutes() { "Commutative" } else { "" };
    format!(
        "def Maned_{kind:?}Op : Maned_LanguageOp<{name:?}, {summary:?}, {arity}, (ins {keys}), [{traits}]>;\n"
    )
}

fn main() {
    println!("cargo:rerun-if-changed=ods");
    let generated = PathBuf::from(env::var_os("OUT_DIR").expect("Cargo sets OUT_DIR"));
    let (tools, headers) = (Path::new(mnc_prerequisites::TOOLS), mnc_prerequisites::HEADERS);
    let ops = String::from_iter(OpKind::ALL.iter().map(definition));
    fs::write(generated.join("LanguageOps.td"), ops).expect("the folder is this script's own");
    for file in ["Maned", "Primitives"] {
        for part in ["dialect", "op", "typedef"]
            .map(|it| ["decls", "defs"].map(|half| format!("{it}-{half}")))
            .concat()
        {
            let status = Command::new(tools.join("mlir-tblgen"))
                .args([
                    &format!("-gen-{part}"),
                    &format!("ods/{file}.td"),
                    "-Iods",
                    "-I",
                    headers,
                    "-I",
                ])
                .args([&generated, Path::new("-o"), &generated.join(format!("{file}.{part}.inc"))])
                .status()
                .expect("cannot run mlir-tblgen");
            assert!(status.success(), "mlir-tblgen -gen-{part} failed on {file}.td");
        }
    }
    mnc_prerequisites::shim().include(generated).file("ods/Shim.cpp").compile("maned_dialect");
}
