//! Oversized, slow, malformed and aborted requests, and many at once.

use std::io::{Read, Write};
use std::net::Shutdown;
use std::thread;
use std::time::Duration;

use serde_json::json;

use super::harness::{Server, WEIGH, WEIGH_REPLY, WEIGH_REQUEST};
use crate::bark::harness::{LONG_BODY, Message};
use crate::folder::Folder;

fn raw(server: &Server, request: impl AsRef<[u8]>) -> Message {
    let mut client = server.client();
    client.send(request);
    client.reply()
}

#[test]
fn oversized_and_malformed_requests_get_their_status() {
    for server in Server::both(|| Folder::with_program(2, WEIGH), "--max-body 100") {
        let post = |rest: &str| raw(&server, format!("POST /run.json HTTP/1.1\r\n{rest}"));
        assert_eq!(
            server.call("POST /run.json", format!("{WEIGH_REQUEST:100}")).answers(),
            WEIGH_REPLY
        );
        server.call("POST /run.json", format!("{WEIGH_REQUEST:101}")).errs(413, "100 bytes");
        // This client sends it all before it reads.
        server.call("POST /run.json", vec![b' '; 32 << 20]).errs(413, "100 bytes");
        post("Expect: 100-continue\r\nContent-Length: 999999999999\r\n\r\n").errs(413, "100 bytes");
        let chunks = "a\r\n0123456789\r\n".repeat(11);
        post(&format!("Transfer-Encoding: chunked\r\n\r\n{chunks}")).errs(413, "100 bytes");

        let padded = |bytes| {
            raw(&server, format!("GET /health HTTP/1.1\r\nX: {}\r\n\r\n", "x".repeat(bytes)))
        };
        assert_eq!(padded(60_000).status(), 200);
        padded(70_000).errs(431, "65536 bytes");
        assert_eq!(padded(4 << 20).status(), 431);

        post("Transfer-Encoding: chunked\r\n\r\nzz\r\n").errs(400, "malformed");
        post("Transfer-Encoding: gzip, chunked\r\n\r\n").errs(501, "transfer-encoding");
        post("Content-Encoding: gzip\r\nContent-Length: 1\r\n\r\nx").errs(501, "content-encoding");
        for head in ["Content-Length: -1", "Content-Length: 1\r\nContent-Length: 2", "no colon"] {
            assert_eq!(post(&format!("{head}\r\n\r\n")).status(), 400, "{head}");
        }
        assert_eq!(raw(&server, b"\x16\x03\x01\x02\x00\x01\r\n\r\n").status(), 400);
        server.still_weighs();
    }
}

#[test]
fn slow_clients_time_out_and_hold_up_nobody() {
    let server = Server::weighing("--idle-timeout 2");
    let [mut silent, mut in_head, mut in_body, mut dripping] = [(); 4].map(|()| server.client());
    in_head.send("POST /run.json HTT");
    in_body.announce("POST /run.json", 50, b"{");
    dripping.announce("POST /run.json", 10_000, b"{");
    let mut tap = dripping.stream.get_ref().try_clone().unwrap();
    thread::spawn(move || {
        while tap.write_all(b" ").is_ok() {
            thread::sleep(Duration::from_millis(200));
        }
    });
    server.still_weighs();
    in_head.reply().errs(408, "headers");
    in_body.reply().errs(408, "body");
    dripping.reply().errs(408, "body");
    assert_eq!(silent.stream.read(&mut [0]).unwrap(), 0);
    server.still_weighs();
}

#[test]
fn a_client_that_never_reads_is_let_go() {
    let folder = Folder::with_program(0, "in::x = 4000 4000 ones;\nout::x = csv(\"x\");");
    let mut server = Server::start(folder, "--idle-timeout 1 --max-requests 1");
    let mut client = server.client();
    client.announce("POST /run.json", 2, b"{}");
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
    assert!(Message::read(&mut client.stream).is_none());
}

#[test]
fn aborted_requests_leave_the_server_up() {
    let server = Server::weighing("");
    let whole = format!(
        "POST /run.json HTTP/1.1\r\nContent-Length: {}\r\n\r\n{WEIGH_REQUEST}",
        WEIGH_REQUEST.len()
    );
    (0..=whole.len()).for_each(|sent| server.client().send(&whole[..sent]));
    let half_closed = |sent: &str| {
        let mut client = server.client();
        client.send(sent);
        client.stream.get_ref().shutdown(Shutdown::Write).unwrap();
        client.reply()
    };
    half_closed(&whole[..whole.len() - 1]).errs(400, "cut short");
    assert_eq!(half_closed(&whole).answers(), WEIGH_REPLY);

    let mut pipelining = server.client();
    pipelining.send(whole.repeat(3));
    (0..3).for_each(|_| assert_eq!(pipelining.reply().answers(), WEIGH_REPLY));
}

#[test]
fn bodies_that_never_end_cannot_fill_the_memory() {
    const MOST: usize = 16 << 20;
    let server = Server::weighing(&format!("--max-body {MOST}"));
    let (blanks, (sender, replies)) = (vec![b' '; MOST - 1], std::sync::mpsc::channel());
    let clients = [(); 5].map(|()| {
        let (mut client, sender) = (server.client(), sender.clone());
        let stream = client.stream.get_ref().try_clone().unwrap();
        client.announce("POST /run.json", MOST, &blanks);
        let reader = thread::spawn(move || sender.send(client.reply()));
        (stream, reader)
    });
    replies.recv().unwrap().errs(503, "too many large bodies");
    for (stream, reader) in clients {
        let _ = stream.shutdown(Shutdown::Write);
        reader.join().unwrap().unwrap();
    }
    let large = [WEIGH_REQUEST.as_bytes(), &blanks[100..]].concat();
    assert_eq!(server.call("POST /run.json", large).answers(), WEIGH_REPLY);
}

#[test]
fn each_of_many_clients_gets_its_own_answer() {
    let server = &Server::weighing("--workers 3");
    thread::scope(|scope| {
        for own in 0..8 {
            scope.spawn(move || {
                let mut client = server.client();
                for turn in 0..100 {
                    let request = json!({"x": vec![[own, turn]; 1 + own]}).to_string();
                    let y =
                        &client.call("POST /run.json", request.as_bytes()).json()["outputs"]["y"];
                    assert_eq!(y, &json!(vec![[(own + 2 * turn) as f64]; 1 + own]));
                }
            });
        }
    });
    assert_eq!(server.call("GET /health", "").json()["requests_served"], 801);
}

#[test]
fn a_long_run_holds_up_only_its_own_worker() {
    let program =
        format!("calc::lambda_flow f(x) {{\n{LONG_BODY}\n}} return y;\nout::y = csv(\"y\");");
    let server = Server::start(Folder::with_program(0, &program), "--workers 2");
    let long = json!({"x": Vec::from_iter((0..2000).map(|row| [row * 7919 % 999]))}).to_string();
    let mut waiting = server.client();
    waiting.announce("POST /run.json", long.len(), long.as_bytes());
    for _ in 0..20 {
        assert_eq!(
            server.call("POST /run.json", r#"{"x": [[0]]}"#).json()["outputs"]["y"],
            json!([0])
        );
    }
    // With every worker taken, the server still talks.
    let mut also_waiting = server.client();
    also_waiting.announce("POST /run.json", long.len(), long.as_bytes());
    (0..200).for_each(|_| assert_eq!(server.call("GET /health", "").status(), 200));
    waiting.stream.get_ref().set_nonblocking(true).unwrap();
    assert!(waiting.stream.read(&mut [0]).is_err());
}
