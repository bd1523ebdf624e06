//! What both servers do with connections.

use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Semaphore;

/// Further connections wait in the system's backlog.
const MOST_CONNECTIONS: usize = 256;
/// How long a client may take over a request's headers, and then over its body.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// One thread is enough, since jobs run on another.
pub fn runtime() -> io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

pub async fn each_connection<Connection, Served: Future + Send + 'static>(
    accept: impl AsyncFn() -> io::Result<Connection>,
    serve: impl Fn(Connection) -> Served,
) -> Infallible {
    let places = Arc::new(Semaphore::new(MOST_CONNECTIONS));
    loop {
        let place = Arc::clone(&places).acquire_owned().await;
        match accept().await.map(&serve) {
            Ok(served) => drop(tokio::spawn(async move {
                served.await;
                drop(place);
            })),
            // The process is out of descriptors, which closing connections will give back.
            Err(_) => tokio::time::sleep(Duration::from_millis(50)).await,
        }
    }
}
