//! The client of a network worker: status, login, and jobs in both modes.

use std::error::Error;
use std::net::{SocketAddr, ToSocketAddrs};
use std::thread;
use std::time::{Duration, Instant};

use http_body_util::{BodyExt, Full, Limited};
use hyper::body::{Body, Bytes};
use hyper::client::conn::http1;
use hyper::header::{CONNECTION, CONTENT_TYPE, HOST};
use hyper::http::request;
use hyper::{Method, Request};
use hyper_util::rt::TokioIo;
use mnc_bark_wire::protocol::{self, Login, Progress, Session, State};
use mnc_bark_wire::{Code, Fault};
use serde::de::DeserializeOwned;
use tokio::net::TcpStream;
use tokio::runtime::{Builder, Runtime};
use tokio::time::timeout;

use crate::Worker;
use crate::hearing::Hearing;
use crate::link::{SPARE_REPLY_BYTES, printable};

/// For connecting, and for a status, which a worker gives within a second even during a job.
const PROMPT: Duration = Duration::from_secs(5);
const STATUS_ATTEMPTS: usize = 3;
const SMALLEST_ASYNCHRONOUS_JOB: usize = 65_536;
const FIRST_PAUSE: Duration = Duration::from_millis(50);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// How many requests' time an asynchronous job may take.
pub const PATIENCE_FOR_A_JOB: u32 = 10;

/// Has no `Debug`, so that it cannot slip into a message.
pub enum Credentials {
    None,
    Login(Login),
    Token(String),
}

pub enum Trouble {
    /// No HTTP reply came, for this reason.
    Transport(String),
    Stalled(Duration),
    Protocol(String),
    Fault(Fault),
}

pub struct Remote {
    runtime: Runtime,
    address: SocketAddr,
    authority: String,
    credentials: Credentials,
    token: Option<String>,
    /// The longest that one request may take.
    patience: Duration,
}

pub struct Call<'a> {
    method: Method,
    path: &'a str,
    /// With its content type.
    body: Option<(&'static str, Bytes)>,
    success: u16,
    reply_bytes: usize,
}

impl<'a> Call<'a> {
    pub fn get(path: &'a str) -> Self {
        Call { method: Method::GET, path, body: None, success: 200, reply_bytes: 0 }
    }

    pub fn post(path: &'a str, content_type: &'static str, body: Vec<u8>) -> Self {
        Call { method: Method::POST, body: Some((content_type, body.into())), ..Call::get(path) }
    }
}

pub trait Payload: Body<Data = Bytes, Error: Error + Send + Sync> + Send + 'static {}

impl<B: Body<Data = Bytes, Error: Error + Send + Sync> + Send + 'static> Payload for B {}

fn transport(error: &dyn Error) -> Trouble {
    let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
    Trouble::Transport(format!("{error}{cause}"))
}

pub fn parse<T: DeserializeOwned>(what: &str, body: &[u8]) -> Result<T, Trouble> {
    serde_json::from_slice(body)
        .map_err(|error| Trouble::Protocol(format!("its {what} is malformed: {error}")))
}

impl Remote {
    pub fn new(
        host: &str,
        port: u16,
        credentials: Credentials,
        patience: Duration,
    ) -> Result<Self, String> {
        let mut addresses = (host, port).to_socket_addrs().map_err(|error| error.to_string())?;
        let address = addresses.find(SocketAddr::is_ipv4).ok_or("it has no IPv4 address")?;
        let runtime = Builder::new_current_thread().enable_all().build();
        let (runtime, authority) = (runtime.map_err(|e| e.to_string())?, format!("{host}:{port}"));
        Ok(Remote { runtime, address, authority, credentials, token: None, patience })
    }

    /// The body of the reply.
    pub fn status(&self) -> Result<Bytes, Trouble> {
        let ask = || self.call(&Call::get("/api/status"), PROMPT.min(self.patience));
        (1..STATUS_ATTEMPTS).fold(ask(), |outcome, _| match outcome {
            Err(Trouble::Transport(_)) => ask(),
            settled => settled,
        })
    }

    /// In words that hold no secret, even if the worker has echoed one.
    pub fn explain(&self, trouble: &Trouble) -> String {
        let text = match trouble {
            Trouble::Transport(reason) | Trouble::Protocol(reason) => reason.clone(),
            Trouble::Stalled(time) => format!("no answer in {} s", time.as_secs_f64()),
            Trouble::Fault(fault) if fault.is(Code::BadEnvelope) => {
                format!("{fault} (the worker may read another version of the IR)")
            }
            Trouble::Fault(fault) => fault.to_string(),
        };
        self.without_secrets(text)
    }

    pub fn without_secrets(&self, text: String) -> String {
        let given = match &self.credentials {
            Credentials::None => None,
            Credentials::Login(login) => Some(&login.password),
            Credentials::Token(token) => Some(token),
        };
        let secrets = given.into_iter().chain(&self.token).filter(|secret| !secret.is_empty());
        printable(&secrets.fold(text, |text, secret| text.replace(secret, "***")))
    }

    fn run(&mut self, job: Vec<u8>, reply_bytes: usize) -> Result<Bytes, Trouble> {
        if job.len() < SMALLEST_ASYNCHRONOUS_JOB {
            let call = Call::post("/api/execute?mode=sync", protocol::JOB_TYPE, job);
            return self.call_logged_in(&Call { reply_bytes, ..call });
        }
        let call = Call { success: 202, ..Call::post("/api/execute", protocol::JOB_TYPE, job) };
        let Progress { job: id, .. } = parse("receipt", &self.call_logged_in(&call)?)?;
        self.wait_for(id)?;
        self.call_logged_in(&Call { reply_bytes, ..Call::get(&format!("/api/result?id={id}")) })
    }

    fn wait_for(&mut self, id: u64) -> Result<(), Trouble> {
        let (path, patience) = (format!("/api/job?id={id}"), self.patience * PATIENCE_FOR_A_JOB);
        let (start, mut pause) = (Instant::now(), FIRST_PAUSE);
        while start.elapsed() < patience {
            let asked = Instant::now();
            let progress: Progress = parse("job state", &self.call_logged_in(&Call::get(&path))?)?;
            match progress.state {
                State::Done => return Ok(()),
                State::Cancelled => return Err(Trouble::Protocol("the job was cancelled".into())),
                State::Error => {
                    let Progress { code, detail, .. } = progress;
                    return Err(Trouble::Fault(Fault { error: code, detail, status: 0 }));
                }
                // A worker that held the poll has already done some of the waiting.
                State::Queued | State::Running => {
                    thread::sleep(pause.saturating_sub(asked.elapsed()))
                }
            }
            pause = LONGEST_PAUSE.min(2 * pause);
        }
        // The job is lost either way; this only frees a worker that can cancel.
        let _ = self.call(&Call { method: Method::DELETE, ..Call::get(&path) }, LONGEST_PAUSE);
        Err(Trouble::Stalled(patience))
    }

    pub fn call_logged_in(&mut self, call: &Call) -> Result<Bytes, Trouble> {
        if self.token.is_none() {
            self.log_in()?;
        }
        match (self.call(call, self.patience), &self.credentials) {
            (Err(Trouble::Fault(fault)), Credentials::Login(_)) if fault.status == 401 => {
                self.log_in()?;
                self.call(call, self.patience)
            }
            (outcome, _) => outcome,
        }
    }

    fn log_in(&mut self) -> Result<(), Trouble> {
        self.token = None;
        let token = match &self.credentials {
            Credentials::Token(token) => token.clone(),
            Credentials::Login(login) => {
                let call = Call::post("/api/auth", protocol::JSON_TYPE, protocol::json(login));
                // The parser's own words may quote the token.
                let session = serde_json::from_slice::<Session>(&self.call(&call, self.patience)?);
                session.map(|session| session.token).unwrap_or_default()
            }
            Credentials::None => {
                let reason = "there are no credentials for it; give a user and a pass, or a token";
                return Err(Trouble::Protocol(reason.into()));
            }
        };
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Trouble::Protocol(
                "the token is empty, or cannot stand in a header".into(),
            ));
        }
        self.token = Some(token);
        Ok(())
    }

    fn call(&self, call: &Call, patience: Duration) -> Result<Bytes, Trouble> {
        let request = Request::builder().method(&call.method).uri(call.path);
        match &call.body {
            Some((kind, body)) => self.send(
                call,
                request.header(CONTENT_TYPE, *kind),
                Full::new(body.clone()),
                patience,
            ),
            None => self.send(call, request, Full::default(), patience),
        }
    }

    /// Makes the call with this head and body, as whoever is logged in. A worker serves one
    /// connection at a time, so none is kept open.
    pub fn send(
        &self,
        call: &Call,
        head: request::Builder,
        body: impl Payload,
        patience: Duration,
    ) -> Result<Bytes, Trouble> {
        let mut request = (head.header(HOST, &self.authority))
            .header(CONNECTION, "close")
            .header(protocol::VERSION_HEADER, protocol::VERSION);
        if let Some(token) = &self.token {
            request =
                protocol::TOKEN_HEADERS.iter().fold(request, |it, &name| it.header(name, token));
        }
        let request = request.body(body).map_err(|error| Trouble::Protocol(error.to_string()))?;
        let (status, body) = self.runtime.block_on(async {
            let stream = timeout(PROMPT, TcpStream::connect(self.address)).await;
            let stream =
                stream.map_err(|_| Trouble::Stalled(PROMPT))?.map_err(|e| transport(&e))?;
            let exchange = round_trip(stream, request, call.reply_bytes + SPARE_REPLY_BYTES);
            timeout(patience, exchange).await.map_err(|_| Trouble::Stalled(patience))?
        })?;
        match serde_json::from_slice(&body) {
            _ if status == call.success => Ok(body),
            Ok(fault) => Err(Trouble::Fault(Fault { status, ..fault })),
            Err(_) => Err(Trouble::Protocol(format!("{} gave HTTP status {status}", call.path))),
        }
    }
}

async fn round_trip(
    stream: TcpStream,
    request: Request<impl Payload>,
    most_bytes: usize,
) -> Result<(u16, Bytes), Trouble> {
    let broken = |error: hyper::Error| match error.is_parse() {
        true => Trouble::Protocol(format!("its reply is not HTTP: {error}")),
        false => transport(&error),
    };
    stream.set_nodelay(true).map_err(|error| transport(&error))?;
    let stream = TokioIo::new(Hearing(stream));
    // By default, hyper would copy a large job before it sends it on such a stream.
    let handshake = http1::Builder::new().title_case_headers(true).writev(true).handshake(stream);
    let (mut sender, connection) = handshake.await.map_err(broken)?;
    tokio::spawn(connection);
    let (head, body) = sender.send_request(request).await.map_err(broken)?.into_parts();
    let body = Limited::new(body, most_bytes).collect().await.map_err(|error| {
        Trouble::Protocol(match error.downcast_ref::<hyper::Error>() {
            Some(_) => "its reply was cut short".into(),
            None => "its reply is larger than any right one".into(),
        })
    })?;
    Ok((head.status.as_u16(), body.to_bytes()))
}

impl Worker for Remote {
    fn exchange(&mut self, job: Vec<u8>, reply_bytes: usize) -> Result<Vec<u8>, String> {
        self.run(job, reply_bytes).map(Vec::from).map_err(|trouble| self.explain(&trouble))
    }
}
