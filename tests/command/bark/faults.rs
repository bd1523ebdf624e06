//! Workers that fail. Each run ends in the right answer, or in a clear error and untouched files.

use std::process::Stdio;

use super::harness::*;
use super::vectors::bytes;
use crate::folder::Folder;

/// `y` of the flow below, as `[3] = [0, 0, 3]`.
const RIGHT: &str = "4d4e5253 0100 0000 01000000 00010100 03000000 000003";

fn program(port: u16, body: &str) -> Folder {
    let flow = format!(
        "calc::lambda_flow f(x) @device(w) {{\n{body}\n}} return y;\nout::y = csv(\"y.csv\");\n"
    );
    let folder = Folder::with_program(0, &(device("w", port) + &flow));
    folder.write("y.csv", "earlier");
    folder
}

#[track_caller]
fn fails_with(route: &'static str, reply: Vec<u8>, saying: &str) -> Mock {
    let mock = Mock::start(move |request| request.route().contains(route).then(|| reply.clone()));
    let folder = program(mock.port, "x relu y =");
    // A worker's failure is no mismatch, and no reason to fall back.
    let finished = folder.run("mnc run p.mnd --in x=3:-2,0,3 --verify --device-timeout 2");
    assert!(!finished.fails(1, saying).contains("notice"));
    assert_eq!(folder.read("y.csv"), "earlier");
    mock
}

#[test]
fn a_wrong_reply_is_refused() {
    let right = bytes(RIGHT);
    let whole = response(200, &right);
    for (reply, saying) in [
        (whole[..whole.len() - 2].to_vec(), "its reply was cut short"),
        (response(200, &right[..right.len() - 1]), "the data is cut short"),
        (response(200, [&right[..], &[0]].concat()), "1 bytes trail the end"),
        (
            response(200, bytes("4d4e5253 0100 0000 01000000 00010100 02000000 0003")),
            "the shape [2], where it must be [3]",
        ),
        (response(200, bytes("4d4e5253 0100 0000 00000000")), "holds 0 tensors, not 1"),
        (response(200, bytes("4d4e5253 0100 0700 00000000")), "status 7"),
        (response(200, vec![0; 100_000]), "larger than any right one"),
        (response(202, "{}"), "HTTP status 202"),
        (b"hello\r\n\r\n".to_vec(), "not HTTP"),
    ] {
        fails_with("execute", reply, saying);
    }
}

#[test]
fn a_refusal_is_passed_on_and_not_retried() {
    let mock = fails_with("execute", response(503, r#"{"error":"BUSY"}"#), "BUSY");
    assert_eq!(mock.jobs().len(), 1);
    let mock =
        fails_with("execute", response(401, r#"{"error":"AUTH_REQUIRED"}"#), "AUTH_REQUIRED");
    assert_eq!(mock.jobs().len(), 2);
    fails_with("status", response(200, "{}"), "its status is malformed");
    let newer = plain_status().to_string().replace("\"proto\":1", "\"proto\":2");
    assert_eq!(fails_with("status", response(200, newer), "protocol 2").routes().len(), 1);
}

#[test]
fn a_stall_ends_in_an_error() {
    fails_with("execute", Vec::new(), "no answer in 2 s");
}

#[test]
fn an_expired_token_is_renewed_once() {
    let mut replies =
        vec![response(200, bytes(RIGHT)), response(401, r#"{"error":"AUTH_REQUIRED"}"#)];
    let mock = Mock::start(move |request| replies.pop_if(|_| request.route().contains("execute")));
    let folder = program(mock.port, "x relu y =");
    folder.run("mnc run p.mnd --in x=3:-2,0,3").succeeds();
    assert_eq!(folder.read("y.csv"), "0,0,3\n");
    assert_eq!(mock.routes().iter().filter(|route| route.contains("auth")).count(), 2);
}

#[test]
fn a_job_that_ends_badly_or_never_is_given_up() {
    for (state, saying) in [
        (r#""error","code":"EXEC_FAILED","detail":"no\u001b arena""#, "EXEC_FAILED: no  arena"),
        (r#""cancelled""#, "the job was cancelled"),
        (r#""dozing""#, "its job state is malformed"),
        (r#""running""#, "no answer in 10 s"),
    ] {
        let mock = Mock::start(move |request| match request.route() {
            "POST /api/execute" => Some(response(202, r#"{"job":7,"state":"queued"}"#)),
            "GET /api/job?id=7" => Some(response(200, format!(r#"{{"job":7,"state":{state}}}"#))),
            _ => None,
        });
        let folder = program(mock.port, "x relu y =");
        folder.write("x.csv", "1000\n".repeat(20_000));
        folder.run("mnc run p.mnd --in x=@x.csv --device-timeout 1").fails(1, saying);
        assert_eq!(folder.read("y.csv"), "earlier");
    }
}

#[test]
fn a_worker_that_is_killed_during_a_job_fails_the_flow() {
    let mut worker = Worker::start("--max-work 100000000000000");
    let folder = program(worker.port, LONG_BODY);
    let mut command = folder.command(&format!("mnc run p.mnd {}", long_input()));
    let mut run = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut client = worker.client();
    while client.call("GET /api/status", b"").json()["jobs_running"] == 0 {
        assert_eq!(run.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
    worker.process.kill().unwrap();
    let output = run.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("flow 'f' failed on the worker 'w'"));
    assert_eq!(folder.read("y.csv"), "earlier");
}
