//! Served flows that run on workers.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::harness::{Server, WEIGH, WEIGH_REQUEST};
use crate::bark::harness::{Mock, Worker, device, plain_status, response};
use crate::folder::Folder;

fn routed(port: u16) -> Folder {
    let flow = WEIGH.replace("w) {", "w) @device(d) {");
    Folder::with_program(2, &format!("{}status::d;\n{flow}", device("d", port)))
}

#[test]
fn one_login_serves_every_request() {
    let worker = Worker::start("");
    for start in [Server::start, Server::compiled] {
        let mock = Mock::in_front_of(&worker, plain_status());
        let server = start(routed(mock.port), "--no-vm-fallback");
        assert!(server.greeting.starts_with("status::d: the worker at"), "{}", server.greeting);
        assert_eq!(server.call("GET /health", "").json()["flows"][0]["device"], "d");
        (0..3).for_each(|_| server.still_weighs());
        server.call("POST /run.json", r#"{"x": [[1, 2, 3]]}"#).errs(500, "matmul");
        assert_eq!((mock.jobs().len(), mock.routes().len()), (3, 5));
    }
}

#[test]
fn a_worker_that_goes_away_is_replaced_unless_that_is_forbidden() {
    let worker = Worker::start("");
    let lenient = Server::both(|| routed(worker.port), "");
    lenient.iter().for_each(Server::still_weighs);
    assert_eq!(worker.jobs(), 2);
    drop(worker);
    for server in lenient {
        server.still_weighs();
        assert!(server.folder.read("log").contains("notice: device 'd'"));
    }
}

#[test]
fn a_worker_that_comes_back_is_used_again() {
    let (worker, is_down) = (Worker::start(""), Arc::new(AtomicBool::new(false)));
    let (mut client, seen_down) = (worker.client(), Arc::clone(&is_down));
    let mock = Mock::start(move |request| match request.route() {
        _ if seen_down.load(Ordering::SeqCst) => Some(b"HTTP/1.1".into()),
        "GET /api/status" | "POST /api/auth" => None,
        route => Some(client.call(route, &request.body)).map(|it| response(it.status(), it.body)),
    });
    let server = Server::start(routed(mock.port), "--no-vm-fallback");
    is_down.store(true, Ordering::SeqCst);
    server.call("POST /run.json", WEIGH_REQUEST).errs(500, "device 'd'");
    is_down.store(false, Ordering::SeqCst);
    server.still_weighs();
    assert_eq!(worker.jobs(), 1);
}
