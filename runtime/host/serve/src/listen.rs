//! Accepts connections until it is time to stop.

use std::io;
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::os::unix::net::UnixStream;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::select;
use mnc_graph::Failure;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::flag;
use tokio::io::AsyncReadExt;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

use crate::ServeFlags;
use crate::connection::converse;
use crate::routes::Routes;

/// Just under the usual limit on descriptors. Further connections wait in the system's backlog.
const MOST_CONNECTIONS: usize = 1000;

pub fn bind(flags: &ServeFlags) -> Result<(TcpListener, SocketAddr), Failure> {
    let (host, port) = (flags.host.trim_matches(['[', ']']), flags.port);
    let addresses = (host, port).to_socket_addrs();
    let addresses = addresses.map_err(|error| Failure::Usage(format!("--host {host}: {error}")))?;
    let bound = TcpListener::bind(addresses.as_slice()).and_then(|listener| {
        listener.set_nonblocking(true)?;
        listener.local_addr().map(|address| (listener, address))
    });
    bound.map_err(|error| Failure::Refused(format!("cannot listen on {host}:{port}: {error}")))
}

/// Gives a runtime whose tasks serve once it is driven, and drop the routes when they are done.
/// From now on, a signal cuts no request short.
pub fn prepare(listener: TcpListener, routes: Routes) -> io::Result<Runtime> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let (listener, mut signals) = {
        let _inside = runtime.enter();
        (tokio::net::TcpListener::from_std(listener)?, signals()?)
    };
    runtime.spawn(async move {
        let (routes, places) = (Arc::new(routes), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
        let (signalled, spent) = (pin!(signals.read_u8()), pin!(routes.lifetime.stopping()));
        select(select(signalled, spent), pin!(accept(listener, &places, &routes))).await;
        routes.lifetime.stop();
    });
    Ok(runtime)
}

async fn accept(listener: tokio::net::TcpListener, places: &Arc<Semaphore>, routes: &Arc<Routes>) {
    while let Ok(place) = Arc::clone(places).acquire_owned().await {
        match listener.accept().await {
            Ok((stream, _)) => {
                let routes = Arc::clone(routes);
                tokio::spawn(async move {
                    // A connection that breaks is its client's affair.
                    let _ = converse(stream, &routes).await;
                    drop(place);
                });
            }
            // The process is out of descriptors, which closing connections will give back.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}

/// A byte comes at the first SIGINT or SIGTERM. The second ends the process at once.
fn signals() -> io::Result<tokio::net::UnixStream> {
    let ((reader, writer), has_come) = (UnixStream::pair()?, Arc::default());
    for signal in [SIGINT, SIGTERM] {
        flag::register_conditional_default(signal, Arc::clone(&has_come))?;
        flag::register(signal, Arc::clone(&has_come))?;
        signal_hook::low_level::pipe::register(signal, writer.try_clone()?)?;
    }
    reader.set_nonblocking(true)?;
    tokio::net::UnixStream::from_std(reader)
}
