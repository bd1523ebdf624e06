//! The jobs that Maned 0.4.1 sent, and the replies that it accepted.

use std::fs;

use serde::Deserialize;

use super::harness::{Mock, Worker, response};
use crate::folder::{Folder, check_all, repository};

#[derive(Deserialize)]
struct Vectors {
    vector: Vec<Vector>,
}

#[derive(Deserialize)]
pub struct Vector {
    name: String,
    program: String,
    pub job: String,
    reply: String,
    result: String,
}

pub fn vectors() -> Vec<Vector> {
    let text = fs::read_to_string(repository("tests/bark/vectors.toml")).unwrap();
    toml::from_str::<Vectors>(&text).unwrap().vector
}

pub fn bytes(hex: &str) -> Vec<u8> {
    let digits: String = hex.split_whitespace().collect();
    (0..digits.len())
        .step_by(2)
        .map(|at| u8::from_str_radix(&digits[at..at + 2], 16).unwrap())
        .collect()
}

#[test]
fn each_program_gives_its_job_and_its_module() {
    check_all(&vectors(), |vector| {
        let (folder, job) = (Folder::new(), bytes(&vector.job));
        folder.write("p.mnd", &vector.program);
        let [found_job, found_module] = ["mnpk", "bark"].map(|kind| {
            folder.run(&format!("mnc build p.mnd -O0 --emit {kind}")).succeeds();
            fs::read(folder.path(&format!("p.{kind}"))).unwrap()
        });
        let module = &job[24..][..u32::from_le_bytes(job[8..12].try_into().unwrap()) as usize];
        (found_job != job || found_module != module).then(|| vector.name.clone())
    });
}

#[test]
fn each_job_gives_its_reply() {
    let worker = Worker::start("");
    let mut client = worker.client();
    for vector in vectors() {
        assert_eq!(client.run(&bytes(&vector.job)).body, bytes(&vector.reply), "{}", vector.name);
    }
    assert_eq!(worker.jobs(), vectors().len());
}

#[test]
fn each_run_sends_its_job_and_decodes_its_reply() {
    check_all(&vectors(), |vector| {
        let reply = response(200, bytes(&vector.reply));
        let mock =
            Mock::start(move |request| request.route().contains("execute").then(|| reply.clone()));
        let folder = Folder::new();
        folder.write("p.mnd", vector.program.replace("4780", &mock.port.to_string()));
        let printed = folder.run("mnc run p.mnd -O0 --json --no-vm-fallback").succeeds();
        let is_right = printed.trim() == vector.result && mock.jobs() == [bytes(&vector.job)];
        (!is_right).then(|| format!("{}: {printed}", vector.name))
    });
}

/// The golden files of each version of the wide encoding hold every kind of instruction that it adds.
fn listing_of_golden_job(version: u8) -> String {
    let [job, reply] = ["mnpk", "mnrs"]
        .map(|kind| fs::read(repository(&format!("tests/bark/wide_{version}.{kind}"))).unwrap());
    assert_eq!(Worker::start("").client().run(&job).body, reply);
    Worker::start("--abi 1").client().run(&job).refuses(400, "BAD_ENVELOPE");
    let folder = Folder::new();
    folder.write("job", job);
    folder.run("mnc inspect job").succeeds()
}

#[test]
fn the_first_wide_job_still_gives_its_reply() {
    insta::assert_snapshot!(listing_of_golden_job(1));
}

#[test]
fn so_does_the_second() {
    insta::assert_snapshot!(listing_of_golden_job(2));
}
