//! The editor's end of the protocol.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdout, Stdio};

use serde_json::{Value, json};

use crate::folder::Folder;

pub struct Editor {
    pub folder: Folder,
    server: Child,
    replies: BufReader<ChildStdout>,
    texts: HashMap<String, String>,
    /// The last that were published for each URI.
    published: HashMap<String, Value>,
}

impl Editor {
    /// With `p.mnd` open.
    pub fn on(folder: Folder) -> Editor {
        let mut server =
            folder.command("mnc lsp").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let replies = BufReader::new(server.stdout.take().unwrap());
        let mut editor =
            Editor { folder, server, replies, texts: HashMap::new(), published: HashMap::new() };
        editor.request("initialize", json!({ "rootUri": editor.uri(""), "capabilities": {} }));
        editor.edit("p.mnd", &editor.folder.read("p.mnd"));
        editor
    }

    pub fn uri(&self, name: &str) -> String {
        format!("file://{}", self.folder.path(name).display())
    }

    pub fn send(&mut self, body: &[u8]) {
        let stdin = self.server.stdin.as_mut().unwrap();
        stdin
            .write_all(
                &[format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat(),
            )
            .unwrap();
    }

    pub fn notify(&mut self, method: &str, params: Value) {
        self.send(
            json!({ "jsonrpc": "2.0", "method": method, "params": params }).to_string().as_bytes(),
        );
    }

    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.send(
            json!({ "jsonrpc": "2.0", "id": 1, "method": method, "params": params })
                .to_string()
                .as_bytes(),
        );
        self.answer()
    }

    /// Gives the result, or the message of the error.
    pub fn answer(&mut self) -> Value {
        loop {
            let mut head = String::new();
            (0..2).for_each(|_| _ = self.replies.read_line(&mut head).unwrap());
            let length =
                head.trim().strip_prefix("Content-Length: ").expect("the server has ended");
            let message: Value =
                serde_json::from_reader((&mut self.replies).take(length.parse().unwrap())).unwrap();
            match (message["params"]["uri"].as_str(), message.get("error")) {
                (Some(uri), _) => drop(
                    self.published.insert(uri.into(), message["params"]["diagnostics"].clone()),
                ),
                (_, Some(error)) => return error["message"].clone(),
                _ => return message["result"].clone(),
            }
        }
    }

    /// Opens the file with this text, or changes it to that. Saves nothing.
    pub fn edit(&mut self, name: &str, text: &str) {
        let document =
            json!({ "uri": self.uri(name), "version": 1, "languageId": "maned", "text": text });
        match self.texts.insert(name.into(), text.into()) {
            None => self.notify("textDocument/didOpen", json!({ "textDocument": document })),
            Some(_) => self.notify(
                "textDocument/didChange",
                json!({ "textDocument": document, "contentChanges": [{ "text": text }] }),
            ),
        }
    }

    pub fn diagnostics(&mut self, name: &str) -> Vec<Value> {
        // The server publishes all that is due before it answers.
        self.request("nothing", Value::Null);
        self.published[&self.uri(name)].as_array().unwrap().clone()
    }

    /// Asks at the `|` in `marked`, which is otherwise a piece of the open file.
    pub fn ask(&mut self, method: &str, name: &str, marked: &str, more: Value) -> Value {
        let text = &self.texts[name];
        let before =
            &text[..text.find(&marked.replace('|', "")).expect(marked) + marked.find('|').unwrap()];
        let character = before.rsplit('\n').next().unwrap().encode_utf16().count();
        let mut params = more;
        params["textDocument"] = json!({ "uri": self.uri(name) });
        params["position"] =
            json!({ "line": before.matches('\n').count(), "character": character });
        self.request(&format!("textDocument/{method}"), params)
    }

    pub fn hover(&mut self, name: &str, marked: &str) -> String {
        self.ask("hover", name, marked, json!({}))["contents"]["value"]
            .as_str()
            .unwrap_or_default()
            .into()
    }

    pub fn shut_down(mut self) {
        assert_eq!(self.request("shutdown", Value::Null), Value::Null);
        self.notify("exit", Value::Null);
        assert!(self.server.wait().unwrap().success());
    }
}

impl Drop for Editor {
    fn drop(&mut self) {
        let _ = self.server.kill().and_then(|()| self.server.wait());
    }
}

/// As in `3:4-3:7`, counted from 0.
pub fn shown(range: &Value) -> String {
    ["start", "end"]
        .map(|end| format!("{}:{}", range[end]["line"], range[end]["character"]))
        .join("-")
}
