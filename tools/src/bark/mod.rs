//! Joins the compiler to bark's client and worker.

pub mod artifact;
mod constants;
pub mod kernels;
pub mod routing;

use std::slice;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use mnc_bark_emit::Emitted;
use mnc_bark_wire::Abi;
use mnc_codegen::Build;
use mnc_graph::{Failure, Flow};
use mnc_lowering::Stage;

/// Maned's v2 and v3 are not among the choices, because their layouts are not published.
pub fn abi_parser() -> impl TypedValueParser<Value = Abi> {
    PossibleValuesParser::new(["1", "wide"])
        .map(|name| if name == "1" { Abi::V1 } else { Abi::Wide })
}

/// A flow after the passes that every target shares.
pub fn optimised(
    context: &melior::Context,
    flow: &Flow,
    build: &Build,
) -> Result<Emitted, Failure> {
    let emit = |flow: &Flow| {
        let flows = slice::from_ref(flow);
        let module = Build { flows, ..*build }.lower(context, Stage::Neutral)?;
        Ok::<_, Failure>(mnc_bark_emit::emit(context, &module, flows)?.remove(0))
    };
    let mut emitted = emit(flow)?;
    // One constant may settle the size of the next.
    while build.options.optimise
        && let Some(simpler) = constants::precomputed(&emitted)?
    {
        emitted = emit(&simpler)?;
    }
    Ok(emitted)
}

fn check_wraps(build: &Build) -> Result<(), Failure> {
    if build.overflow == mnc_graph::Overflow::Wrap {
        return Ok(());
    }
    Err(Failure::Usage(
        "workers always wrap, so a flow that goes to one takes neither --trap-overflow nor \
         --quant-mode sat; use --target interp to run it here"
            .into(),
    ))
}
