//! The `main` of a compiled executable.

#![allow(unsafe_code)]

use std::ffi::c_int;
use std::slice;

use mnc_graph::Failure;
use mnc_host::Part;

use crate::launcher::MODEL_CLIENT;
use crate::{Embedded, FlowFunction, Functions, Native, bundled, launch, routing, serving};

/// What the compiler defines under [`PROGRAM_SYMBOL`](crate::PROGRAM_SYMBOL).
#[repr(C)]
struct Program {
    embedded: *const u8,
    embedded_bytes: usize,
    functions: Functions,
    /// One for each step of the plan.
    flows: *const Option<FlowFunction>,
    /// Those of the parts that the program uses.
    installers: *const extern "C" fn(),
    installer_count: usize,
}

/// Defines each function under the name that [`Part::installer`] gives. Each has a module and so
/// an object of its own, which spares the linker the parts that a program does not use.
macro_rules! installers {
    ($($name:ident: $part:ident,)*) => {
        const _: [Part; Part::ALL.len()] = [$(Part::$part),*];
        $(
            mod $name {
                #[unsafe(no_mangle)]
                extern "C" fn $name() {
                    super::install(super::Part::$part);
                }
            }
        )*
    };
}

installers! {
    mnc_part_npy: Npy,
    mnc_part_safetensors: Safetensors,
    mnc_part_dqt: Dqt,
    mnc_part_model: Model,
    mnc_part_tokens: Tokens,
    mnc_part_spm: Spm,
    mnc_part_actions: Actions,
    mnc_part_frames: Frames,
    mnc_part_profiles: Profiles,
    mnc_part_bundle: Bundle,
    mnc_part_routing: Routing,
    mnc_part_image: Image,
    mnc_part_parquet: Parquet,
    mnc_part_modelworkers: ModelWorkers,
    mnc_part_server: Server,
}

/// Always inlined, so that each installer refers to the code of one part.
#[inline(always)]
fn install(part: Part) {
    match part {
        Part::Bundle => bundled::install(),
        Part::Routing => routing::install(),
        Part::ModelWorkers => MODEL_CLIENT.install(mnc_bark_client::models::install),
        Part::Server => serving::install(),
        _ => mnc_parts::install(part),
    }
}

unsafe extern "C" {
    static mnc_program: Program;
}

#[unsafe(no_mangle)]
extern "C" fn main() -> c_int {
    // SAFETY: as Rust's own start-up does, this turns a closed pipe into an error to report.
    unsafe { libc::signal(libc::SIGPIPE, libc::SIG_IGN) };
    crate::run_process(run).into()
}

fn run() -> Result<(), Failure> {
    // SAFETY: the compiler built the table, the plan and the functions together.
    unsafe {
        let installers = slice::from_raw_parts(mnc_program.installers, mnc_program.installer_count);
        installers.iter().for_each(|install| install());
        let bytes = slice::from_raw_parts(mnc_program.embedded, mnc_program.embedded_bytes);
        let embedded: Embedded = postcard::from_bytes(bytes)
            .map_err(|error| Failure::Internal(format!("the plan is damaged: {error}")))?;
        let flows = slice::from_raw_parts(mnc_program.flows, embedded.plan.steps.len());
        launch(&embedded, &Native::new(&embedded.plan, mnc_program.functions, flows.to_vec()))
    }
}
