//! The language server: speaks LSP, and asks the frontend. Knows no rule of the language, and links
//! no MLIR, so what only the compiler can prove of a value comes from its [`Host`].

mod diagnostics;
mod folders;
mod queries;
mod rename;
mod text;
mod transport;
mod workspace;

use std::io::{self, BufRead, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc;
use std::thread;

use lsp_server::{ErrorCode, Message, Notification, Request, Response};
use mnc_language::Files;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use crate::folders::files_under;
use crate::transport::Received;
pub use crate::workspace::Buffers;
use crate::workspace::Workspace;

/// What the server needs from the program that runs it.
pub trait Host {
    fn disk(&self) -> &dyn Files;
    /// A file with this text of a library that mnc carries, for the editor to open.
    fn standard_file(&self, name: &str, text: &str) -> Option<PathBuf>;
    /// Markdown on the shape, range and scale of the probed name.
    fn probe(&self, probe: &Probe) -> Option<String>;
}

/// A question about a name's values.
#[derive(Serialize, Deserialize)]
pub struct Probe {
    pub program: PathBuf,
    pub buffers: Buffers,
    pub probe: u32,
}

type Refusal = (ErrorCode, String);

/// Serves until the client says `exit` or leaves. Says whether it had asked for a shutdown first.
pub fn serve(
    mut input: impl BufRead + Send + 'static,
    mut output: impl Write,
    host: &dyn Host,
) -> io::Result<bool> {
    // With a reader of its own, the server can see that more changes wait, and check only the last.
    let (sender, receiver) = mpsc::sync_channel(8);
    thread::spawn(move || {
        while let Some(received) = transport::read(&mut input).transpose() {
            let has_failed = received.is_err();
            if sender.send(received).is_err() || has_failed {
                break;
            }
        }
    });
    let (mut workspace, mut is_initialized, mut is_shut_down) =
        (Workspace::new(host), false, false);
    let mut next = receiver.recv().ok();
    while let Some(received) = next {
        match received? {
            Received::Message(Message::Request(Request { id, method, params })) => {
                publish(&mut workspace, &mut output)?;
                is_initialized |= method == "initialize";
                let answer = match (is_initialized, is_shut_down) {
                    (false, _) => {
                        Err((ErrorCode::ServerNotInitialized, "`initialize` comes first".into()))
                    }
                    (_, true) => {
                        Err((ErrorCode::InvalidRequest, "the server has been shut down".into()))
                    }
                    _ => guarded(|| answer(&mut workspace, &method, params)),
                };
                is_shut_down |= method == "shutdown";
                Message::from(match answer {
                    Ok(result) => Response::new_ok(id, result),
                    Err((code, message)) => Response::new_err(id, code as i32, message),
                })
                .write(&mut output)?;
            }
            Received::Message(Message::Notification(notice)) if notice.method == "exit" => break,
            // Nobody waits for an answer, so there is nobody to tell of a malformed one.
            Received::Message(Message::Notification(notice)) => {
                drop(guarded(|| take_note(&mut workspace, notice)))
            }
            Received::Message(Message::Response(_)) => {}
            Received::Malformed => transport::refuse_malformed(&mut output)?,
            Received::TooLong => workspace.close_all(),
        }
        next = match receiver.try_recv() {
            Ok(waiting) => Some(waiting),
            Err(_) => publish(&mut workspace, &mut output).map(|()| receiver.recv().ok())?,
        };
    }
    Ok(is_shut_down)
}

/// A bug of mnc's costs one answer, and not the user's session.
fn guarded<T>(work: impl FnOnce() -> Result<T, Refusal>) -> Result<T, Refusal> {
    let bug = |_| Err((ErrorCode::InternalError, "this is a bug in mnc".into()));
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(bug)
}

fn publish(workspace: &mut Workspace, output: &mut impl Write) -> io::Result<()> {
    while let Some(uri) = workspace.next_stale() {
        if let Ok(found) = guarded(|| Ok(workspace.diagnostics(uri))) {
            Message::from(Notification::new("textDocument/publishDiagnostics".into(), found))
                .write(output)?;
        }
    }
    Ok(())
}

fn read<T: DeserializeOwned>(params: Value) -> Result<T, Refusal> {
    serde_json::from_value(params).map_err(|error| (ErrorCode::InvalidParams, error.to_string()))
}

fn answer(workspace: &mut Workspace, method: &str, params: Value) -> Result<Value, Refusal> {
    let failed = |reason| (ErrorCode::RequestFailed, reason);
    Ok(match method {
        "initialize" => {
            let folders = params["workspaceFolders"].as_array().into_iter().flatten();
            let roots = folders.map(|folder| &folder["uri"]).chain([&params["rootUri"]]);
            workspace.set_roots(roots.filter_map(Value::as_str));
            capabilities()
        }
        "shutdown" => Value::Null,
        "textDocument/hover" => json!(workspace.hover(&read(params)?)),
        "textDocument/definition" => json!(workspace.definition(&read(params)?)),
        "textDocument/completion" => json!(workspace.completions(&read(params)?)),
        "textDocument/formatting" => json!(workspace.formatting(&read(params)?)),
        "textDocument/references" => json!(workspace.references(&read(params)?)),
        "textDocument/prepareRename" => {
            json!(workspace.prepare_rename(&read(params)?).map_err(failed)?)
        }
        "textDocument/rename" => json!(workspace.rename(&read(params)?).map_err(failed)?),
        _ => return Err((ErrorCode::MethodNotFound, format!("mnc does not answer {method}"))),
    })
}

fn take_note(
    workspace: &mut Workspace,
    Notification { method, params }: Notification,
) -> Result<(), Refusal> {
    match &*method {
        "textDocument/didOpen" => workspace.open(read(params)?),
        "textDocument/didChange" => workspace.change(read(params)?),
        "textDocument/didClose" => workspace.close(read(params)?),
        "textDocument/didSave" | "workspace/didChangeWatchedFiles" => workspace.disk_has_changed(),
        _ => {}
    }
    Ok(())
}

fn capabilities() -> Value {
    // With the whole text in each change, no lost message leaves the server with another one.
    const WHOLE_TEXT: u8 = 1;
    json!({
        "serverInfo": { "name": "mnc", "version": env!("CARGO_PKG_VERSION") },
        "capabilities": {
            "textDocumentSync": { "openClose": true, "change": WHOLE_TEXT, "save": true },
            "hoverProvider": true,
            "definitionProvider": true,
            "referencesProvider": true,
            "completionProvider": { "triggerCharacters": ["{", ":"] },
            "renameProvider": { "prepareProvider": true },
            "documentFormattingProvider": true,
        },
    })
}
