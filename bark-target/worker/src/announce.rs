//! Answers discovery probes.

use std::net::{SocketAddr, UdpSocket};

use mnc_bark_wire::protocol::{self, Announcement, PROBES, Status};

use crate::queue::Queue;

/// `served` is the address of the HTTP server.
pub fn answer_probes(socket: &UdpSocket, served: SocketAddr, queue: &Queue) {
    let mut datagram = [0; 32];
    while let Ok((length, sender)) = socket.recv_from(&mut datagram) {
        if !PROBES.map(str::as_bytes).contains(&datagram[..length].trim_ascii_end()) {
            continue;
        }
        let Status { proto, alias, kind, ops, max_payload, jobs_running, .. } = queue.status();
        let (ip, port, busy) = (served.ip().to_string(), served.port(), jobs_running > 0);
        let announcement = Announcement { proto, alias, kind, ip, port, ops, max_payload, busy };
        // A prober that has gone is no fault of the worker's.
        let _ = socket.send_to(&protocol::json(&announcement), sender);
    }
}
