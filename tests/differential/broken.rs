//! Breaks a lowering on purpose, to show that verification would notice.

use melior::ir::Module;
use mnc::Loaded;
use mnc::verify::Verifier;
use mnc_codegen::{Artifact, Build};
use mnc_graph::{Failure, Overflow, Tensor};
use mnc_host::Inputs;
use mnc_lowering::{Options, Stage};

use crate::forms::{compile, source};

/// Verifies `a relu` on `[3, -4, 5]`, after an edit of the lowered module's text.
fn verify_after(edit: impl Fn(String) -> String) -> Result<(), Failure> {
    let (program, context) =
        (compile(&source(0, "a", "a relu y =", "y")), mnc_dialect::new_context());
    let build =
        Build { flows: &program.flows, overflow: Overflow::Wrap, options: &Options::default() };
    let text = edit(build.lower(&context, Stage::Llvm)?.as_operation().to_string());
    let module = Module::parse(&context, &text).unwrap();
    let loaded = Loaded::new(&build.finish(&context, &module, Artifact::Library(None))?)?;
    let inputs = Inputs::of(vec![Tensor::new(vec![3], vec![3, -4, 5])]);
    let outcome = mnc_host::execute(&program.plan, &loaded.executor(&program, "mnc")?, &inputs, 1);
    Verifier { program: &program, overflow: Overflow::Wrap, subject: "native code" }
        .check(&inputs, outcome)
        .map(drop)
}

#[test]
fn verification_catches_a_relu_lowered_as_an_unsigned_maximum() {
    assert_eq!(verify_after(|text| text), Ok(()));
    let failure =
        verify_after(|text| text.replace("llvm.intr.smax", "llvm.intr.umax")).unwrap_err();
    assert_eq!(failure.exit_status(), 4);
    let expected = "output 'y' of 'f' at index 1 is -4 in native code, and 0 in the interpreter";
    assert!(failure.to_string().ends_with(expected), "{failure}");
}
