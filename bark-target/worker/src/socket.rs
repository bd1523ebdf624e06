//! The resident VM, on a Unix socket that only its owner can reach.

use std::convert::Infallible;
use std::fs::{self, DirBuilder, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, FileTypeExt, PermissionsExt};
use std::os::unix::net;
use std::path::Path;
use std::sync::Arc;

use mnc_bark_wire::Code;
use mnc_bark_wire::protocol::{self, Frame};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{UnixListener, UnixStream};
use tokio::time::timeout;

use crate::Machine;
use crate::listen::{PATIENCE, each_connection, runtime};
use crate::queue::Queue;

pub struct SocketServer(net::UnixListener);

impl SocketServer {
    /// Takes over a socket that an ended VM left behind.
    pub fn bind(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(path))?;
        if net::UnixStream::connect(path).is_ok() {
            return Err(io::Error::new(ErrorKind::AddrInUse, "a VM is already running there"));
        }
        if path.symlink_metadata().is_ok_and(|found| found.file_type().is_socket()) {
            fs::remove_file(path)?;
        }
        let listener = net::UnixListener::bind(path)?;
        fs::set_permissions(path, Permissions::from_mode(0o600))?;
        listener.set_nonblocking(true)?;
        Ok(SocketServer(listener))
    }

    pub fn serve(self, machine: Machine) -> io::Result<Infallible> {
        let queue = Queue::start(machine, PATIENCE)?;
        runtime()?.block_on(async {
            let listener = UnixListener::from_std(self.0)?;
            let serve = |(stream, _)| converse(stream, Arc::clone(&queue));
            Ok(each_connection(async || listener.accept().await, serve).await)
        })
    }
}

/// Greets, then answers jobs until the client leaves.
async fn converse(mut stream: UnixStream, queue: Arc<Queue>) -> io::Result<()> {
    send(&mut stream, Frame::Status, &protocol::json(&queue.status())).await?;
    loop {
        let mut header = [0; 8];
        stream.read_exact(&mut header).await?;
        let limit = queue.machine.limits.payload;
        let length = match Frame::parse(header) {
            Some((Frame::Job, length)) if length <= limit => length,
            frame => {
                let code = if frame.is_some() { Code::TooLarge } else { Code::BadEnvelope };
                let fault = code.because(format_args!("expected a job of at most {limit} bytes"));
                return send(&mut stream, Frame::Fault, &protocol::json(&fault)).await;
            }
        };
        let (seat, mut job) = (queue.next_seat().await, Vec::new());
        timeout(PATIENCE, (&mut stream).take(length as u64).read_to_end(&mut job)).await??;
        let outcome = match queue.submit(seat, &std::mem::take(&mut job), "the socket") {
            Ok(id) => queue.outcome(id).await,
            Err(fault) => Err(fault),
        };
        match outcome {
            Ok(reply) => send(&mut stream, Frame::Reply, &reply).await?,
            Err(fault) => send(&mut stream, Frame::Fault, &protocol::json(&fault)).await?,
        }
    }
}

async fn send(stream: &mut UnixStream, frame: Frame, payload: &[u8]) -> io::Result<()> {
    stream.write_all(&frame.header(payload).ok_or(ErrorKind::FileTooLarge)?).await?;
    stream.write_all(payload).await
}
