//! The cases of `tests/cases`, on every target.

use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::case::{Case, Expected, cases_about, takes_every_case};
use crate::folder::{Finished, Folder, check_all, files_in};
use crate::serve::harness::Server;

const NO_OPCODE: &str = "no worker has this op";
const NO_SUCH_TENSOR: &str = "a job carries only tensors with elements and a rank of at most 4";

#[derive(Deserialize)]
struct Reply<'a> {
    /// As text, so that the order and the decimal places count too.
    #[serde(borrow)]
    outputs: &'a RawValue,
}

fn outputs(reply: &str) -> Option<String> {
    Some(serde_json::from_str::<Reply>(reply).ok()?.outputs.get().split_whitespace().collect())
}

/// An object may have further members.
fn covers(found: &Value, wanted: &Value) -> bool {
    match (found, wanted) {
        (Value::Object(found), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| found.get(key).is_some_and(|found| covers(found, wanted))),
        (Value::Array(found), Value::Array(wanted)) => {
            found.len() == wanted.len()
                && found.iter().zip(wanted).all(|(found, wanted)| covers(found, wanted))
        }
        _ => found == wanted,
    }
}

fn agree(found: &str, wanted: &str, parts: &[&str]) -> bool {
    outputs(found) == Some(outputs(wanted).unwrap()) && {
        let [found, wanted] = [found, wanted].map(|text| text.parse::<Value>().unwrap());
        let agrees = |part| wanted.get(part).is_none_or(|wanted| covers(&found[part], wanted));
        parts.iter().copied().all(agrees)
    }
}

fn passes(case: &Case, finished: &Finished) -> bool {
    passes_in(case, finished, &["frames", "profiles"])
}

/// Beside the outputs, compares only these parts of a reply.
fn passes_in(case: &Case, finished: &Finished, parts: &[&str]) -> bool {
    match &case.expected {
        Expected::Refuses(code) => {
            finished.status == Some(1)
                && finished.stderr.contains(if code == "any" { "error" } else { code })
        }
        Expected::Reply(reply) => {
            finished.status == Some(0) && agree(&finished.stdout, reply, parts)
        }
    }
}

/// The slower targets take one case in `period`, unless `MNC_TEST_EVERY_CASE` is set.
fn share_of(cases: Vec<Case>, period: usize, first: usize) -> Vec<Case> {
    let (period, first) = if takes_every_case() { (1, 0) } else { (period, first) };
    cases.into_iter().skip(first).step_by(period).collect()
}

fn one_in(period: usize, first: usize) -> Vec<Case> {
    let files = files_in("tests/cases", "toml");
    let topics = files.iter().map(|path| path.file_stem().unwrap().to_str().unwrap());
    share_of(cases_about(topics), period, first)
}

fn folder_of(case: &Case) -> Folder {
    let folder = Folder::new();
    case.write_to(&folder.path(""));
    folder
}

/// A case may end with status 3 only for one of the `excuses`.
fn run_cases(cases: &[Case], target: &str, flags: &str, excuses: &[&str]) {
    check_all(cases, |case| {
        let finished = folder_of(case).run_on(target, flags, "--inputs inputs.json --json");
        let is_excused = finished.status == Some(3)
            && excuses.iter().any(|excuse| finished.stderr.contains(excuse));
        (!is_excused && !passes(case, &finished))
            .then(|| format!("{}: {finished:.300?}", case.name))
    });
}

#[test]
fn on_the_interpreter() {
    run_cases(&one_in(1, 0), "interp", "", &[]);
}

#[test]
fn as_native_code() {
    run_cases(&one_in(1, 0), "native", "", &[]);
}

#[test]
fn as_executables() {
    run_cases(&one_in(6, 0), "exe", "", &[]);
}

#[test]
fn valgrind_finds_no_error_in_the_miscompile_cases() {
    check_all(&share_of(cases_about(["miscompiles"]), 6, 0), |case| {
        let folder = folder_of(case);
        let mut finished = folder.run("mnc build p.mnd -o p");
        if finished.status == Some(0) {
            let flags = "-q --error-exitcode=99 --leak-check=full --errors-for-leak-kinds=definite";
            finished = folder.run(&format!("valgrind {flags} ./p --inputs inputs.json --json"));
        }
        (!passes(case, &finished)).then(|| format!("{}: {finished:.2000?}", case.name))
    });
}

#[test]
fn on_the_local_vm() {
    run_cases(&one_in(6, 1), "bark", "", &[NO_OPCODE, NO_SUCH_TENSOR]);
}

#[test]
fn on_the_local_vm_in_abi_v1() {
    run_cases(
        &one_in(6, 3),
        "bark",
        "--abi 1",
        &[NO_OPCODE, NO_SUCH_TENSOR, "ABI v1", "the wide encoding"],
    );
}

#[test]
fn through_a_server() {
    let excuses = ["nothing to answer with", "use `mnc run`", "vocabulary ends with the request"];
    check_all(&one_in(6, 2), |case| {
        let finished = match Server::try_start(folder_of(case), "mnc serve p.mnd") {
            Err(ended) if excuses.iter().any(|it| ended.stderr.contains(it)) => return None,
            Err(ended) => ended,
            Ok(server) => {
                let reply = server.call("POST /run.json", server.folder.read("inputs.json"));
                let text = String::from_utf8_lossy(&reply.body);
                let status = [200, 400, 500].iter().position(|&it| it == reply.status());
                let status = status.map(|at| i32::from(at > 0)).filter(|_| !text.contains("a bug"));
                Finished { status, stderr: format!("error: {text}"), stdout: text.into() }
            }
        };
        // A server keeps the frames of its own files to itself.
        let has_files = !case.program.contains("jsonl()");
        let parts = if has_files { &["profiles"][..] } else { &["frames", "profiles"] };
        (!passes_in(case, &finished, parts)).then(|| format!("{}: {finished:.300?}", case.name))
    });
}

/// Simulation is slow, so a style takes one small case in six unless `MNC_TEST_EVERY_CASE` is set.
fn run_as_circuits(style: &str, share: usize) {
    // Unrolled, some of these take a minute each.
    let is_large = |case: &Case| {
        ["program_", "miscompile_"].iter().any(|topic| case.name.starts_with(topic))
            || case.program.contains("repeat")
    };
    let is_taken = |(position, case): &(usize, Case)| match is_large(case) {
        _ if takes_every_case() => true,
        true => style == "folded",
        false => position % 6 == share,
    };
    let topics = "syntax flows arithmetic matrix activations spatial layout constructors refusals \
                  miscompiles programs keys extensions shapes functions loops";
    let cases = cases_about(topics.split(' ')).into_iter();
    let taken = cases.enumerate().filter(is_taken).map(|(_, case)| case);
    let excuses = ["it is an empty tensor", "its size depends on data", "use --hw-style folded"];
    run_cases(&Vec::from_iter(taken), "hw", &format!("--hw-style {style}"), &excuses);
}

#[test]
fn as_parallel_circuits() {
    run_as_circuits("parallel", 0);
}

#[test]
fn as_folded_circuits() {
    run_as_circuits("folded", 3);
}
