//! How a server stops.

use std::io::Write;
use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use super::harness::{Server, WEIGH, WEIGH_REPLY, WEIGH_REQUEST};
use crate::bark::harness::{Client, Message};
use crate::folder::Folder;

/// A client whose request the server has taken, and whose body is still to come.
fn under_way(server: &Server) -> Client {
    let mut client = server.client();
    client.headers = "Expect: 100-continue\r\n".into();
    client.announce("POST /run.json", WEIGH_REQUEST.len(), b"");
    assert_eq!(client.reply().status(), 100);
    client
}

fn wait_until_it_stops_listening(server: &Server) {
    while TcpStream::connect(("127.0.0.1", server.port)).is_ok() {
        thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn a_signal_lets_the_requests_under_way_finish() {
    let servers = Server::both(|| Folder::with_program(2, WEIGH), "");
    for (mut server, signal) in servers.into_iter().zip(["INT", "TERM"]) {
        let (mut idle, mut busy) = (server.client(), under_way(&server));
        idle.call("GET /health", b"").answers();
        server.signal(signal);
        wait_until_it_stops_listening(&server);
        busy.send(WEIGH_REQUEST);
        let reply = busy.reply();
        assert_eq!((reply.answers(), reply.header("Connection")), (WEIGH_REPLY, Some("close")));
        assert_eq!(server.process.wait().unwrap().code(), Some(0));
    }
}

#[test]
fn a_second_signal_ends_it_at_once() {
    let mut server = Server::weighing("");
    let _busy = under_way(&server);
    server.signal("TERM");
    wait_until_it_stops_listening(&server);
    server.signal("TERM");
    assert_eq!(server.process.wait().unwrap().code(), None);
}

#[test]
fn max_requests_counts_every_reply_and_allows_no_more() {
    let mut server = Server::weighing("--max-requests 40 --workers 4");
    let mut first = under_way(&server);
    server.call("GET /nowhere", "").errs(404, "routes");
    let request = format!(
        "POST /run.json HTTP/1.1\r\nContent-Length: {}\r\n\r\n{WEIGH_REQUEST}",
        WEIGH_REQUEST.len()
    );
    let answered = |mut client: Client| {
        let ask = || {
            client.stream.get_mut().write_all(request.as_bytes()).ok()?;
            Message::read(&mut client.stream)
        };
        std::iter::from_fn(ask).inspect(|reply| assert_eq!(reply.answers(), WEIGH_REPLY)).count()
    };
    let clients = [(); 6].map(|()| server.client());
    let count: usize = thread::scope(|scope| {
        let threads = clients.map(|client| scope.spawn(|| answered(client)));
        threads.into_iter().map(|thread| thread.join().unwrap()).sum()
    });
    assert_eq!(count, 38);
    first.send(WEIGH_REQUEST);
    assert_eq!(first.reply().answers(), WEIGH_REPLY);
    assert_eq!(server.process.wait().unwrap().code(), Some(0));
}
