//! Reads the client's messages. `lsp-server`'s own reader ends at the first that is not valid
//! Unicode, and editors do send a file's stray bytes and lone surrogates as they are.

use std::io::{self, BufRead, ErrorKind, Read, Write};

use lsp_server::{ErrorCode, Message};
use mnc_language::MAX_SOURCE_BYTES;
use serde_json::json;

/// JSON may spell a byte with six.
const MOST_BYTES: u64 = 8 * MAX_SOURCE_BYTES as u64;
const LONGEST_HEADER: u64 = 1024;

pub enum Received {
    Message(Message),
    Malformed,
    TooLong,
}

/// `None` at the end of the input. Without a length, no later message can be found.
pub fn read(input: &mut impl BufRead) -> io::Result<Option<Received>> {
    let mut length = None;
    loop {
        let mut line = String::new();
        if input.take(LONGEST_HEADER).read_line(&mut line)? == 0 {
            return Ok(None);
        }
        match line.split_once(':') {
            Some((name, value)) if name.eq_ignore_ascii_case("content-length") => {
                length = value.trim().parse().ok()
            }
            Some(_) => {}
            None => break,
        }
    }
    let length = length
        .ok_or_else(|| io::Error::new(ErrorKind::InvalidData, "a message has no Content-Length"))?;
    let mut body = input.take(length);
    if length > MOST_BYTES {
        return io::copy(&mut body, &mut io::sink()).map(|_| Some(Received::TooLong));
    }
    let mut bytes = Vec::new();
    body.read_to_end(&mut bytes)?;
    replace_lone_surrogates(&mut bytes);
    let message = serde_json::from_str(&String::from_utf8_lossy(&bytes));
    Ok(Some(message.map_or(Received::Malformed, Received::Message)))
}

/// JSON-RPC answers such a message under the id `null`, which `lsp-server` cannot write.
pub fn refuse_malformed(output: &mut impl Write) -> io::Result<()> {
    let error = json!({ "code": ErrorCode::ParseError as i32, "message": "this is not JSON-RPC" });
    let body = json!({ "jsonrpc": "2.0", "id": null, "error": error }).to_string();
    write!(output, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    output.flush()
}

/// The replacement is one UTF-16 unit too, so columns stay right.
fn replace_lone_surrogates(json: &mut [u8]) {
    let unit = |json: &[u8], at: usize| {
        let digits = json.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut at = 0;
    while at < json.len() {
        at += match (json[at] == b'\\').then(|| (unit(json, at), unit(json, at + 6))) {
            Some((Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF))) => 12,
            Some((Some(0xD800..=0xDFFF), _)) => {
                json[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            Some(_) => 2,
            None => 1,
        };
    }
}
