//! A real worker, a mock one, and a plain HTTP client that shares nothing with mnc's.

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

use crate::folder::Folder;
pub use crate::folder::PASSWORD;

pub fn device(alias: &str, port: u16) -> String {
    format!(
        "device::{alias} {{ host = \"127.0.0.1\"; port = {port}; user = \"test\"; \
         pass = env(\"BARK_PASS\"); }}\n"
    )
}

/// A port on which connections are refused for as long as the streams live.
pub fn closed_port() -> (u16, [TcpStream; 2]) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let holder = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    (holder.local_addr().unwrap().port(), [holder, listener.accept().unwrap().0])
}

/// A process of `mnc worker`, which ends with this value.
pub struct Worker {
    pub process: Child,
    pub folder: Folder,
    pub port: u16,
    pub discovery_port: u16,
}

impl Worker {
    pub fn start(flags: &str) -> Worker {
        let network = "--port 0 --discovery-port 0 --user test --pass env:BARK_PASS";
        let (mut worker, mut lines) = Worker::spawn(Folder::new(), &format!("{network} {flags}"));
        let mut port = || lines.next().unwrap().rsplit(':').next().unwrap().parse().unwrap();
        (worker.port, worker.discovery_port) = (port(), port());
        worker
    }

    /// The resident VM of the folder, which is the home of whatever runs there.
    pub fn resident(folder: Folder) -> Worker {
        let (worker, mut lines) = Worker::spawn(folder, "--local");
        assert!(lines.next().unwrap().ends_with("bark-vm.sock"));
        worker
    }

    fn spawn(folder: Folder, flags: &str) -> (Worker, impl Iterator<Item = String> + use<>) {
        let mut command = folder.command(&format!("mnc worker {flags}"));
        // The kernels are the same for every worker.
        command.env("MNC_CACHE_DIR", concat!(env!("CARGO_TARGET_TMPDIR"), "/kernels"));
        command.stdout(Stdio::piped()).stderr(File::create(folder.path("log")).unwrap());
        let mut process = command.spawn().unwrap();
        let lines = BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap);
        (Worker { process, folder, port: 0, discovery_port: 0 }, lines)
    }

    /// A `device::` block that names it.
    pub fn device(&self, alias: &str) -> String {
        device(alias, self.port)
    }

    pub fn jobs(&self) -> usize {
        self.folder.read("log").lines().filter(|line| line.starts_with("job ")).count()
    }

    pub fn client(&self) -> Client {
        let mut client = Client::new(self.port);
        let login = json!({"username": "test", "password": PASSWORD}).to_string();
        let session = client.call("POST /api/auth", login.as_bytes()).json();
        client.headers = format!("X-Maned-Token: {}\r\n", session["token"].as_str().unwrap());
        client
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

/// A request or a reply.
#[derive(Clone, Debug)]
pub struct Message {
    pub head: String,
    pub body: Vec<u8>,
}

impl Message {
    pub fn read(stream: &mut impl BufRead) -> Option<Message> {
        let mut head = String::new();
        while !head.ends_with("\r\n\r\n") {
            stream.read_line(&mut head).ok().filter(|&length| length > 0)?;
        }
        let length = head.lines().find_map(|line| line.strip_prefix("Content-Length: "));
        let mut body = vec![0; length.map_or(0, |length| length.parse().unwrap())];
        stream.read_exact(&mut body).ok()?;
        Some(Message { head, body })
    }

    /// A request's method and target.
    pub fn route(&self) -> &str {
        self.head.split(" HTTP/").next().unwrap()
    }

    pub fn status(&self) -> u16 {
        self.head[9..12].parse().unwrap()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap()
    }

    #[track_caller]
    pub fn refuses(&self, status: u16, code: &str) {
        assert_eq!(
            (self.status(), &self.json()["error"]),
            (status, &json!(code)),
            "{}",
            self.json()
        );
    }
}

pub struct Client {
    pub stream: BufReader<TcpStream>,
    pub headers: String,
}

impl Client {
    pub fn new(port: u16) -> Client {
        let stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
        stream.set_nodelay(true).unwrap();
        Client { stream: BufReader::new(stream), headers: String::new() }
    }

    pub fn announce(&mut self, route: &str, length: usize, start: &[u8]) {
        let head = format!("{route} HTTP/1.1\r\n{}Content-Length: {length}\r\n\r\n", self.headers);
        self.stream.get_mut().write_all(&[head.as_bytes(), start].concat()).unwrap();
    }

    pub fn call(&mut self, route: &str, body: &[u8]) -> Message {
        self.announce(route, body.len(), body);
        Message::read(&mut self.stream).unwrap()
    }

    pub fn run(&mut self, job: &[u8]) -> Message {
        self.call("POST /api/execute?mode=sync", job)
    }
}

pub fn response(status: u16, body: impl AsRef<[u8]>) -> Vec<u8> {
    let head = format!("HTTP/1.1 {status} -\r\nContent-Length: {}\r\n\r\n", body.as_ref().len());
    [head.as_bytes(), body.as_ref()].concat()
}

/// The nine members that every worker's status has.
pub fn plain_status() -> Value {
    let ops = "matmul add sub mul div scalar_mul relu sigmoid tanh softmax conv2d maxpool2d \
        avgpool2d transpose concat layernorm tensor_sum tensor_mean tensor_max tensor_min gt lt eq \
        ge le ne and or xor not";
    json!({"proto": 1, "alias": "w", "kind": "x86", "uptime_s": 1, "requests": 0, "jobs_running": 0,
        "jobs_capacity": 4, "ops": Vec::from_iter(ops.split_whitespace()), "max_payload": 1 << 20})
}

pub struct Mock {
    pub port: u16,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Mock {
    /// `answer` gives the raw bytes of a reply; none at all is a stall. With `None`, a status or a
    /// login gets the usual reply.
    pub fn start(mut answer: impl FnMut(&Message) -> Option<Vec<u8>> + Send + 'static) -> Mock {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Mock { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = Arc::clone(&mock.requests);
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let Some(request) = Message::read(&mut BufReader::new(&stream)) else { continue };
                requests.lock().unwrap().push(request.clone());
                let reply = answer(&request).unwrap_or_else(|| match request.route() {
                    "GET /api/status" => response(200, plain_status().to_string()),
                    "POST /api/auth" => response(200, r#"{"token":"0123456789abcdef"}"#),
                    _ => response(404, "{}"),
                });
                let _ = if reply.is_empty() {
                    stream.read(&mut [0]).map(drop)
                } else {
                    stream.write_all(&reply)
                };
            }
        });
        mock
    }

    /// Has this status, and passes its jobs on to a real worker.
    pub fn in_front_of(worker: &Worker, status: Value) -> Mock {
        let mut client = worker.client();
        Mock::start(move |request| match request.route() {
            "GET /api/status" => Some(response(200, status.to_string())),
            "POST /api/auth" => None,
            route => {
                Some(client.call(route, &request.body)).map(|it| response(it.status(), it.body))
            }
        })
    }

    pub fn requests(&self) -> Vec<Message> {
        self.requests.lock().unwrap().clone()
    }

    pub fn routes(&self) -> Vec<String> {
        self.requests().iter().map(|request| request.route().to_owned()).collect()
    }

    pub fn jobs(&self) -> Vec<Vec<u8>> {
        let jobs = self.requests().into_iter().filter(|it| it.route().contains("/api/execute"));
        jobs.map(|request| request.body).collect()
    }
}

/// The job of a flow `f(x)`, as `mnc build --emit mnpk` makes it.
pub fn job_of(body: &str, flags: &str) -> Vec<u8> {
    let folder =
        Folder::with_program(0, &format!("calc::lambda_flow f(x) {{\n{body}\n}} return y;\n"));
    folder.run(&format!("mnc build p.mnd --emit mnpk -o job {flags}")).succeeds();
    std::fs::read(folder.path("job")).unwrap()
}

/// With `long_input`, a flow that runs for far longer than any test waits.
pub const LONG_BODY: &str =
    "x x transpose matmul y =\nrepeat(200):\n y y matmul y add y =\nend\ny tensor_sum y =";

pub fn long_input() -> String {
    format!("--in x=1500x1:{}", Vec::from_iter((0..1500).map(|n| (n * 7919).to_string())).join(","))
}
