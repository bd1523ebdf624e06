//! `mnc worker`, as any client sees it.

use std::collections::BTreeMap;
use std::time::Duration;
use std::{fs, thread};

use serde_json::json;

use super::harness::*;
use super::vectors::{bytes, vectors};
use crate::folder::{Folder, repository};

fn wait_until(client: &mut Client, id: u64, state: &str) {
    while client.call(&format!("GET /api/job?id={id}"), b"").json()["state"] != state {}
}

#[test]
fn only_the_status_is_open_to_all() {
    let (worker, job) = (Worker::start(""), job_of("x relu y =", "--in x=2:-1,1"));
    let mut stranger = Client::new(worker.port);
    let status = stranger.call("GET /api/status", b"").json();
    assert_eq!(status["ops"], plain_status()["ops"]);
    assert_eq!([&status["ir"], &status["rf_slots"], &status["mnc_wide"]], [1, 256, 2]);
    stranger.run(&job).refuses(401, "AUTH_REQUIRED");
    stranger.call("GET /api/result?id=1", b"").refuses(401, "AUTH_REQUIRED");
    for (username, password) in [("test", "wrong"), ("other", PASSWORD)] {
        let login = json!({"username": username, "password": password}).to_string();
        stranger.call("POST /api/auth", login.as_bytes()).refuses(401, "AUTH_FAILED");
    }
    stranger.call("POST /api/auth", b"{").refuses(400, "BAD_ENVELOPE");
    stranger.call("GET /", b"").refuses(404, "NOT_FOUND");
    stranger.headers = worker.client().headers.replace("Maned", "Caramel");
    assert_eq!(stranger.run(&job).status(), 200);
    // Logins make room for themselves, but not at the cost of a token that is in use.
    let mut idle = worker.client();
    (0..300).for_each(|_| {
        assert!(!worker.client().headers.is_empty() && stranger.run(&job).status() == 200)
    });
    idle.run(&job).refuses(401, "AUTH_REQUIRED");
    stranger.headers += "X-Maned-Proto: 2\r\n";
    stranger.run(&job).refuses(400, "PROTO_VERSION");
    Folder::new()
        .run("mnc worker --port 0 --no-discovery --user a --pass env:UNSET_NAME")
        .fails(2, "unset");
}

#[test]
fn the_queue_fills_answers_during_a_job_and_empties() {
    let worker = Worker::start("--max-work 100000000000000 --threads 1");
    let (mut client, small) = (worker.client(), job_of("x relu y =", "--in x=2:-1,1"));
    let long = job_of(LONG_BODY, &format!("--abi wide {}", long_input()));
    for (id, job) in (1..).zip([&long, &small, &small, &small]) {
        let receipt = client.call("POST /api/execute", job);
        assert_eq!(
            (receipt.status(), receipt.json()),
            (202, json!({"job": id, "state": "queued"}))
        );
    }
    wait_until(&mut client, 1, "running");
    client.run(&small).refuses(503, "BUSY");
    assert_eq!(client.call("GET /api/status", b"").json()["jobs_running"], 4);
    client.call("GET /api/result?id=2", b"").refuses(409, "NOT_READY");
    assert_eq!(client.call("DELETE /api/job?id=1", b"").json()["state"], "cancelled");
    wait_until(&mut client, 4, "done");
    assert_eq!(client.call("GET /api/result?id=4", b"").body, client.run(&small).body);
    client.call("GET /api/result?id=4", b"").refuses(404, "NO_SUCH_JOB");
}

#[test]
fn an_unread_result_expires() {
    let worker = Worker::start("--result-ttl 1");
    let mut client = worker.client();
    client.call("POST /api/execute", &job_of("x relu y =", "--in x=2:-1,1"));
    while client.call("GET /api/job?id=1", b"").status() == 200 {
        thread::sleep(Duration::from_millis(100));
    }
    client.call("GET /api/result?id=1", b"").refuses(404, "NO_SUCH_JOB");
}

#[test]
fn a_job_past_a_limit_is_refused_before_it_runs() {
    let worker = Worker::start("--max-payload 100000 --max-memory 1000000");
    let mut client = worker.client();
    let outer = job_of("x x transpose matmul y =", &long_input());
    assert!(client.run(&outer).json()["detail"].as_str().unwrap().contains("bytes of memory"));
    client.run(&vec![0; 3_000_000]).refuses(413, "TOO_LARGE");
    client.announce("POST /api/execute", 1 << 40, b"MNPK");
    Message::read(&mut client.stream).unwrap().refuses(413, "TOO_LARGE");
    let refusal = Worker::start("--max-work 1000000").client().run(&outer);
    assert!(refusal.json()["detail"].as_str().unwrap().contains("units of work"));
}

#[test]
fn mutated_jobs_neither_crash_a_worker_nor_fill_its_memory() {
    let worker = Worker::start("--threads 1 --max-memory 64000000 --max-work 1000000000");
    let mut jobs: Vec<_> = vectors().iter().map(|vector| bytes(&vector.job)).collect();
    jobs.extend(vec![fs::read(repository("tests/bark/wide_1.mnpk")).unwrap(); 8]);
    let (mut client, mut rng, mut verdicts) =
        (worker.client(), fastrand::Rng::with_seed(4), BTreeMap::new());
    for _ in 0..100_000 {
        let mut job = rng.choice(&jobs).unwrap().clone();
        for _ in 0..rng.usize(1..4) {
            let (at, other) = (rng.usize(..job.len()), rng.usize(..job.len()));
            match rng.u8(..16) {
                0 => job.truncate(at + 1),
                1 => job.insert(at, rng.u8(..)),
                2..5 => job[at] = job[other],
                5..8 => job[at] ^= 1 << rng.u8(..8),
                8..12 => job[at] = rng.u8(..5),
                12 => job[at] = 0xff,
                _ => job[at] = rng.u8(..),
            }
        }
        let reply = client.run(&job);
        let verdict =
            if reply.status() == 200 { json!("done") } else { reply.json()["error"].clone() };
        // The one fault that only a run can find is a negative variance.
        assert!(
            verdict != "EXEC_FAILED" || reply.json().to_string().contains("variance"),
            "{}",
            reply.json()
        );
        *verdicts.entry(verdict.as_str().unwrap().to_owned()).or_insert(0) += 1;
    }
    for verdict in ["done", "BAD_ENVELOPE", "UNSUPPORTED_OP", "SHAPE_MISMATCH"] {
        assert!(verdicts[verdict] > 100, "{verdicts:?}");
    }
    let facts = fs::read_to_string(format!("/proc/{}/status", worker.process.id())).unwrap();
    let peak = facts.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    let kilobytes: u64 = peak.trim().trim_end_matches(" kB").parse().unwrap();
    println!("{verdicts:?}, {kilobytes} kB");
    assert!(kilobytes < 400_000, "{kilobytes} kB");
}
