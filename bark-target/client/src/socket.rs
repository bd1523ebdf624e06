//! The client of a resident VM.

use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use mnc_bark_wire::Fault;
use mnc_bark_wire::protocol::{Frame, socket_path};

use crate::link::{SPARE_REPLY_BYTES, printable};
use crate::{Link, Worker};

/// mnc's VM greets at once. Whatever else holds the socket is passed over.
const GREETING: Duration = Duration::from_secs(2);

struct Resident(UnixStream);

/// The VM of `mnc worker --local`, if one is running. A job may take it `patience`.
pub fn resident_vm(patience: Duration) -> Option<Link> {
    let path = socket_path()?;
    let mut resident = Resident(UnixStream::connect(&path).ok()?);
    resident.0.set_read_timeout(Some(GREETING)).ok()?;
    let (Frame::Status, status) = resident.receive(0).ok()? else { return None };
    resident.0.set_read_timeout(Some(patience)).ok()?;
    resident.0.set_write_timeout(Some(patience)).ok()?;
    let name = format!("the resident VM at {}", path.display());
    Some(Link { name, status: serde_json::from_slice(&status).ok()?, worker: Box::new(resident) })
}

impl Resident {
    fn send(&mut self, job: &[u8]) -> io::Result<()> {
        self.0.write_all(&Frame::Job.header(job).ok_or(ErrorKind::FileTooLarge)?)?;
        self.0.write_all(job)
    }

    fn receive(&mut self, expected_bytes: usize) -> io::Result<(Frame, Vec<u8>)> {
        let mut header = [0; 8];
        self.0.read_exact(&mut header)?;
        let frame = Frame::parse(header);
        let frame = frame.filter(|&(_, length)| length <= expected_bytes + SPARE_REPLY_BYTES);
        let (frame, length) = frame.ok_or_else(|| io::Error::other("it sent a malformed frame"))?;
        let mut payload = vec![0; length];
        self.0.read_exact(&mut payload).map(|()| (frame, payload))
    }
}

impl Worker for Resident {
    fn exchange(&mut self, job: Vec<u8>, reply_bytes: usize) -> Result<Vec<u8>, String> {
        let answer = self.send(&job).and_then(|()| self.receive(reply_bytes));
        // A late reply must not pass for that of the next job.
        let answer = answer.inspect_err(|_| drop(self.0.shutdown(std::net::Shutdown::Both)));
        match answer.map_err(|error| (error.kind(), error)) {
            Ok((Frame::Reply, reply)) => Ok(reply),
            Ok((_, fault)) => Err(serde_json::from_slice::<Fault>(&fault)
                .map_or("it sent neither a reply nor an error".into(), |f| {
                    printable(&f.to_string())
                })),
            Err((ErrorKind::WouldBlock, _)) => Err("it gave no answer in time".into()),
            Err((ErrorKind::UnexpectedEof, _)) => Err("it ended before the job did".into()),
            Err((_, error)) => Err(error.to_string()),
        }
    }
}
