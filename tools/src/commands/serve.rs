//! `mnc serve`.

use mnc_bark_client::Lasting;
use mnc_codegen::{Build, Cache};
use mnc_graph::{Failure, Program};
use mnc_host::{Executor, InputFlags};
use mnc_serve::{ServeFlags, Server};

use crate::bark::routing::DeviceFlags;
use crate::flags::{CodeFlags, ProgramFlags, overflow_note};
use crate::{Loaded, hints, source};

const EXAMPLES: &str = r#"Examples:
  mnc serve model.mnd --port 8080 --workers 4
  curl localhost:8080/run.json -d '{"x": [[3, 1], [2, 4]]}'
  curl localhost:8080/run -F x=@batch.csv -o result.csv"#;

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    program: ProgramFlags,
    #[command(flatten)]
    server: ServeFlags,
    #[command(flatten)]
    code: CodeFlags,
    #[command(flatten)]
    devices: DeviceFlags,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let Arguments { server, devices, program: flags, .. } = arguments;
    let options = arguments.code.options(None)?;
    let mut program = source::program(flags, true)?;
    let overflow = program.plan.overflow;
    mnc_serve::check(&program.plan)?;
    let mut defaults = mnc_host::defaults(&program.plan, &arguments.inputs, |input| {
        input.is_needed || flags.hints.freezes(input)
    })?;
    flags.hints.freeze(&mut program, &mut defaults, hints::construct_natively)?;
    defaults.notes.extend(overflow_note(overflow));
    devices.place(&mut program, false)?;
    server.check(&program.plan)?;

    let Program { plan, flows } = &program;
    let build = Build { flows, overflow, options: &options };
    let loaded = Loaded::new(&Cache::for_user().library(&build)?)?;
    let native = loaded.executor(&program, &options.prefix)?;
    let script = &flags.file.to_string_lossy();
    let serve = |executor: &dyn Executor| Server { script, plan, executor, defaults }.serve(server);
    if !mnc_native::routing::is_needed(plan) {
        return serve(&native);
    }
    let threads = server.threads_of_a_run();
    devices.with_router(&program, &build, &native, threads, |router| serve(&Lasting::new(router)?))
}
