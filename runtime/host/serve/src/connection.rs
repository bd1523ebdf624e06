//! One connection, from its first byte to a close that loses no reply.

use std::io;
use std::pin::{Pin, pin};
use std::time::Duration;

use futures_util::future::{Either, select};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time::timeout;
use tokio_io_timeout::TimeoutWriter;

use crate::reply::TEXT;
use crate::routes::{MOST_HEADER_BYTES, Routes};

/// Past this, hyper gives the 431 itself, without the line that says why.
const MOST_BUFFERED_BYTES: usize = 4 * MOST_HEADER_BYTES;
/// A client that has sent nothing for this long is taken to have finished sending.
const QUIET: Duration = Duration::from_millis(500);

pub async fn converse(mut stream: TcpStream, routes: &Routes) -> io::Result<()> {
    stream.set_nodelay(true)?;
    let mut guarded = TimeoutWriter::new(&mut stream);
    guarded.set_timeout(Some(routes.patience));
    let guarded = pin!(guarded);
    let service = service_fn(|request| routes.respond(request));
    let mut connection = (http1::Builder::new().timer(TokioTimer::new()))
        .header_read_timeout(routes.patience)
        .max_buf_size(MOST_BUFFERED_BYTES)
        .half_close(true)
        .title_case_headers(true)
        .serve_connection(TokioIo::new(guarded), service);
    let outcome = match select(&mut connection, pin!(routes.lifetime.stopping())).await {
        Either::Left((outcome, _)) => outcome,
        Either::Right(_) => {
            Pin::new(&mut connection).graceful_shutdown();
            (&mut connection).await
        }
    };
    let has_begun = !connection.into_parts().read_buf.is_empty();
    let close = async {
        // hyper answers a malformed head itself, and leaves a late one with no answer.
        if let Err(error) = outcome
            && (error.is_parse() || error.is_timeout() && has_begun)
            && routes.lifetime.admit().is_some()
            && error.is_timeout()
        {
            stream.write_all(late_headers().as_bytes()).await?;
        }
        linger(&mut stream).await
    };
    timeout(routes.patience, close).await?
}

fn late_headers() -> String {
    let line = "the headers did not arrive in time\n";
    format!(
        "HTTP/1.1 408 Request Timeout\r\nContent-Type: {TEXT}\r\nContent-Length: {}\r\n\
         Connection: close\r\n\r\n{line}",
        line.len()
    )
}

/// Closing on a client that is still sending would reset it, and it would never see the reply.
async fn linger(stream: &mut TcpStream) -> io::Result<()> {
    stream.shutdown().await?;
    let mut discarded = Vec::with_capacity(mnc_formats::BUFFER_BYTES);
    while timeout(QUIET, stream.read_buf(&mut discarded)).await?? > 0 {
        discarded.clear();
    }
    Ok(())
}
