//! A server's process, and its clients.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::bark::harness::{Client, Message};
use crate::folder::{Finished, Folder};

pub const WEIGH: &str = "in::x = csv();\nin::w = [[100], [200]];\n\
    calc::lambda_flow weigh(x, w) {\n    x w matmul raw =\n    raw 100 div y =\n} return y;\n\
    out::y = csv(\"y.csv\");\n";
pub const WEIGH_REQUEST: &str = r#"{"x": [[1.5, 2], [0, -1]]}"#;
pub const WEIGH_REPLY: &str = r#"{"outputs":{"y":[[5.50],[-2.00]]},"notes":[]}"#;

/// The process ends with this value.
pub struct Server {
    pub process: Child,
    pub folder: Folder,
    pub port: u16,
    /// What it printed before it gave its address.
    pub greeting: String,
}

impl Server {
    /// Gives how the command ended, if it did not come to listen.
    pub fn try_start(folder: Folder, line: &str) -> Result<Server, Finished> {
        let mut command = folder.command(&format!("{line} --port 0"));
        command.stdout(Stdio::piped()).stderr(File::create(folder.path("log")).unwrap());
        let (mut process, mut greeting) = (command.spawn().unwrap(), String::new());
        for line in BufReader::new(process.stdout.take().unwrap()).lines().map(Result::unwrap) {
            if let Some(port) = line.strip_prefix("listening on http://127.0.0.1:") {
                return Ok(Server { process, folder, port: port.parse().unwrap(), greeting });
            }
            greeting += &(line + "\n");
        }
        let status = process.wait().unwrap().code();
        Err(Finished { status, stdout: greeting, stderr: folder.read("log") })
    }

    /// `mnc serve` of the folder's `p.mnd`.
    pub fn start(folder: Folder, flags: &str) -> Server {
        Server::try_start(folder, &format!("mnc serve p.mnd {flags}")).unwrap()
    }

    /// The executable that `mnc build --serve` makes of it.
    pub fn compiled(folder: Folder, flags: &str) -> Server {
        folder.run("mnc build p.mnd --serve -o p").succeeds();
        Server::try_start(folder, &format!("./p {flags}")).unwrap()
    }

    pub fn both(folder: impl Fn() -> Folder, flags: &str) -> [Server; 2] {
        [Server::start(folder(), flags), Server::compiled(folder(), flags)]
    }

    pub fn weighing(flags: &str) -> Server {
        Server::start(Folder::with_program(2, WEIGH), flags)
    }

    pub fn client(&self) -> Client {
        let client = Client::new(self.port);
        // A server that hangs fails the test.
        client.stream.get_ref().set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        client
    }

    pub fn call(&self, route: &str, body: impl AsRef<[u8]>) -> Message {
        self.client().call(route, body.as_ref())
    }

    /// Sends a form of these parts.
    pub fn upload(&self, route: &str, parts: &[(&str, &[u8])]) -> Message {
        let mut body = Vec::new();
        for (name, content) in parts {
            write!(body, "--=edge\r\nContent-Disposition: form-data; name=\"{name}\"\r\n\r\n")
                .unwrap();
            body.extend([content, &b"\r\n"[..]].concat());
        }
        let mut client = self.client();
        client.headers = "Content-Type: multipart/form-data; boundary=\"=edge\"\r\n".into();
        client.call(route, &[&body[..], b"--=edge--\r\n"].concat())
    }

    /// Runs a shell's line in the folder, where `localhost:8080` stands for this server.
    pub fn shell(&self, line: &str) -> String {
        let line = line.replace("localhost:8080", &format!("localhost:{}", self.port));
        let mut shell = Command::new("sh");
        shell.args(["-c", &line]).current_dir(self.folder.path(""));
        Finished::of(shell.env("no_proxy", "*").env("CURL_HOME", self.folder.path(""))).succeeds()
    }

    pub fn signal(&self, name: &str) {
        self.shell(&format!("kill -s {name} {}", self.process.id()));
    }

    #[track_caller]
    pub fn still_weighs(&self) {
        assert_eq!(self.call("POST /run.json", WEIGH_REQUEST).answers(), WEIGH_REPLY);
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

impl Client {
    pub fn send(&mut self, bytes: impl AsRef<[u8]>) {
        self.stream.get_mut().write_all(bytes.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn reply(&mut self) -> Message {
        Message::read(&mut self.stream).expect("a reply")
    }
}

impl Message {
    pub fn header(&self, name: &str) -> Option<&str> {
        let mut fields = self.head.lines().filter_map(|line| line.split_once(": "));
        fields.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    #[track_caller]
    pub fn answers(&self) -> &str {
        let text = str::from_utf8(&self.body).unwrap();
        assert_eq!(self.status(), 200, "{text}");
        text
    }

    /// Every error is one line of plain text.
    #[track_caller]
    pub fn errs(&self, status: u16, saying: &str) {
        let text = str::from_utf8(&self.body).unwrap();
        assert_eq!(self.status(), status, "{text}");
        assert_eq!(self.header("Content-Type"), Some("text/plain; charset=utf-8"));
        assert!(text.contains(saying) && text.find('\n') == Some(text.len() - 1), "{text}");
    }

    /// The name, the content type and the content of each part.
    pub fn parts(&self) -> Vec<(String, String, Vec<u8>)> {
        let kind = self.header("Content-Type").unwrap();
        let boundary = kind.strip_prefix("multipart/form-data; boundary=").unwrap();
        // Latin-1 keeps every byte.
        let body = String::from_iter(self.body.iter().copied().map(char::from));
        let part = |part: &str| {
            let part = part.strip_prefix("Content-Disposition: form-data; name=\"").unwrap();
            let (name, rest) = part.split_once("\"; filename=\"").unwrap();
            let (_, rest) = rest.split_once("\"\r\nContent-Type: ").unwrap();
            let (kind, content) = rest.split_once("\r\n\r\n").unwrap();
            let content = content.strip_suffix("\r\n").unwrap().chars().map(|byte| byte as u8);
            (name.to_owned(), kind.to_owned(), content.collect())
        };
        let parts = body.strip_suffix(&format!("--{boundary}--\r\n")).unwrap();
        parts.split(&format!("--{boundary}\r\n")).skip(1).map(part).collect()
    }
}
