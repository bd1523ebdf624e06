//! `mnc test`.

mod difference;
mod suite;

use std::env;
use std::path::{self, Path, PathBuf};

use clap::{Args, Command, FromArgMatches};
use mnc_codegen::Scratch;
use mnc_graph::{Counted, Failure};
use serde_json::Value;

use self::suite::{ENDING, Outcome, Subject, Test};
use super::run;
use crate::source;

const EXAMPLES: &str = "\
Examples:
  mnc test
  mnc test layer.mnd --target interp,native,bark,hw
  mnc test filters/ --filter impulse --triple thumbv7em-none-eabi
  mnc test -- --trap-overflow";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Arguments {
    /// Files named NAME.test.toml, the programs that they stand beside, or folders to search
    #[arg(value_name = "PATH", default_value = ".")]
    paths: Vec<PathBuf>,
    /// Run each test on these targets (default: native)
    #[arg(long, value_delimiter = ',')]
    target: Vec<run::Target>,
    /// Run each test as a freestanding object for these machines, under their emulators
    #[arg(long, value_delimiter = ',')]
    triple: Vec<String>,
    /// Run only the tests whose names hold this text
    #[arg(long, value_name = "TEXT", default_value = "", hide_default_value = true)]
    filter: String,
    /// Further flags of `mnc run`, for every test
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

pub fn run(arguments: &Arguments) -> Result<(), Failure> {
    let beside = |path: &PathBuf| match path.extension().is_some_and(|it| it == "mnd") {
        true => path.with_extension(&ENDING[1..]),
        false => path.clone(),
    };
    let files = source::files_under(&Vec::from_iter(arguments.paths.iter().map(beside)), ENDING)?;
    // A mistake in any file is found before a test has cost anything.
    let suites = files.iter().map(|file| suite::read(file)).collect::<Result<Vec<_>, _>>()?;
    let targets = arguments.target.iter().map(|target| ("target", target.name()));
    let mut targets =
        Vec::from_iter(targets.chain(arguments.triple.iter().map(|it| ("triple", it.clone()))));
    if targets.is_empty() {
        targets.push(("target", run::Target::Native.name()));
    }

    let (mut passed, mut failed) = (0, 0);
    for (file, tests) in files.iter().zip(suites) {
        for test in tests.iter().filter(|test| test.name.contains(&arguments.filter)) {
            for (flag, target) in &targets {
                let fault =
                    within_folder_of(file, || fault(test, (flag, target), &arguments.flags))?;
                let title = format!(
                    "{}:{}: {} [{target}]",
                    file.display(),
                    test.line,
                    test.name.escape_debug()
                );
                crate::print(match &fault {
                    None => format!("ok    {title}\n"),
                    Some(fault) => format!(
                        "FAIL  {title}\n{}",
                        String::from_iter(fault.lines().map(|line| format!("      {line}\n")))
                    ),
                })?;
                *if fault.is_some() { &mut failed } else { &mut passed } += 1;
            }
        }
    }
    match (passed, failed) {
        (0, 0) if files.is_empty() => {
            Err(Failure::Usage(format!("found no file named NAME{ENDING}")))
        }
        (0, 0) => Err(Failure::Usage(format!("no test's name holds '{}'", arguments.filter))),
        (_, 0) => crate::print(format!("{} passed\n", Counted(passed, "test"))),
        _ => Err(Failure::Refused(format!(
            "{failed} of {} failed",
            Counted(passed + failed, "test")
        ))),
    }
}

/// A program's own paths start at the working directory.
fn within_folder_of<T>(
    file: &Path,
    work: impl FnOnce() -> Result<T, Failure>,
) -> Result<T, Failure> {
    let enter = |folder: &Path| {
        env::set_current_dir(folder).map_err(|error| source::unreadable(folder, &error))
    };
    let [start, mut folder] =
        [Path::new("."), file].map(path::absolute).map(Result::unwrap_or_default);
    folder.pop();
    enter(&folder)?;
    let outcome = work();
    enter(&start).and(outcome)
}

/// Why the test fails on the target that this flag and its value name, if it does.
fn fault(test: &Test, target: (&str, &str), flags: &[String]) -> Result<Option<String>, Failure> {
    let scratch = Scratch::new()?;
    let request = scratch.write("inputs.json", test.inputs.to_string())?;
    let arguments = run_arguments(test, target, &request, flags)?;
    // A mistake in the source or in the test itself is never the refusal that a test means.
    if let Outcome::Refuses(_) = test.outcome
        && let Err(failure) = source::program(&arguments.program, false)
            .and_then(|program| mnc_host::check_supply(&program.plan, &arguments.inputs))
    {
        return Ok(Some(failure.to_string()));
    }
    let mut reply = Vec::new();
    Ok(match (run::execute(&arguments, false, &mut reply), &test.outcome) {
        (Ok(()), Outcome::Gives { outputs, tolerance }) => {
            let reply: Value = serde_json::from_slice(&reply)
                .map_err(|error| Failure::Internal(error.to_string()))?;
            let notes = reply["notes"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let notes = String::from_iter(notes.map(|note| format!("note: {note}\n")));
            difference::between(outputs, &reply["outputs"], *tolerance).map(|fault| fault + &notes)
        }
        (Err(failure), Outcome::Gives { .. }) => Some(failure.to_string()),
        (Ok(()), Outcome::Refuses(text)) => {
            Some(format!("expected a refusal that says '{text}', but the run succeeded"))
        }
        // These say only which line has refused, so the interpreter gives the words.
        (Err(Failure::Refused(_)), Outcome::Refuses(_))
            if target.0 == "triple" || target.1 == "hw" =>
        {
            fault(test, ("target", "interp"), flags)?
        }
        (Err(failure), Outcome::Refuses(text)) => {
            let message = failure.to_string();
            // The source line below the cause could hold any words.
            let cause = message.lines().take_while(|line| !line.trim_start().starts_with("--> "));
            let is_expected =
                failure.exit_status() == 1 && Vec::from_iter(cause).join("\n").contains(text);
            (!is_expected)
                .then(|| format!("expected a refusal that says '{text}', found: {message}"))
        }
    })
}

/// The `mnc run` that a test stands for.
fn run_arguments(
    test: &Test,
    (flag, target): (&str, &str),
    request: &Path,
    flags: &[String],
) -> Result<run::Arguments, Failure> {
    let mut words = vec!["mnc run".to_owned(), "--json".into(), format!("--{flag}={target}")];
    words.push(format!("--inputs={}", request.display()));
    words.extend(test.flow.iter().map(|flow| format!("--flow={flow}")));
    words.extend(test.files.iter().map(|(name, path)| format!("--in={name}=@{path}")));
    let (Subject::File(file) | Subject::Text(file, _)) = &test.subject;
    words.extend(
        test.flags.iter().chain(flags).cloned().chain(["--".into(), file.display().to_string()]),
    );
    let command = run::Arguments::augment_args(Command::new("run")).disable_help_flag(true);
    let parsed =
        command.try_get_matches_from(words).and_then(|it| run::Arguments::from_arg_matches(&it));
    let mut arguments = parsed.map_err(|error| {
        let complaint = error.to_string();
        let cause = complaint.lines().next().unwrap_or_default().trim_start_matches("error: ");
        Failure::Usage(format!("the flags of the test '{}': {cause}", test.name.escape_debug()))
    })?;
    if let Subject::Text(_, text) = &test.subject {
        arguments.program.text = Some(text.clone());
    }
    Ok(arguments)
}
