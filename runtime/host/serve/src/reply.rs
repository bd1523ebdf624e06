//! Replies and refusals. No text reaches a header or an error body but through here.

use std::fmt::Display;
use std::io;

use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderName, HeaderValue};
use percent_encoding::{CONTROLS, utf8_percent_encode};

pub const JSON: &str = "application/json";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const CSV: &str = "text/csv";
pub const FORM: &str = "multipart/form-data";
pub const NOTES: HeaderName = HeaderName::from_static("x-maned-notes");

/// Proxies commonly refuse a reply whose headers pass 4 KiB.
const MOST_NOTE_BYTES: usize = 3072;
const MOST_LINE_BYTES: usize = 2048;

/// Its body is in memory, or comes piece by piece from a file.
pub type Response = hyper::Response<Either<Full<Bytes>, UnsyncBoxBody<Bytes, io::Error>>>;

pub fn ok(content_type: &str, body: impl Into<Bytes>) -> Response {
    let mut response = Response::new(Either::Left(Full::new(body.into())));
    response.headers_mut().insert(CONTENT_TYPE, header_value(content_type));
    response
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::new(Either::Left(Full::default()));
    *response.status_mut() = status;
    response
}

pub fn with_notes(mut response: Response, notes: &[String]) -> Response {
    if !notes.is_empty() {
        let encoded = utf8_percent_encode(&notes.join("; "), CONTROLS).to_string();
        response.headers_mut().insert(NOTES, header_value(&cut(encoded, MOST_NOTE_BYTES)));
    }
    response
}

pub fn header_value(text: &str) -> HeaderValue {
    HeaderValue::from_str(&std::borrow::Cow::from(utf8_percent_encode(text, CONTROLS)))
        .expect("only printable ASCII is left")
}

fn cut(mut text: String, most_bytes: usize) -> String {
    if text.len() > most_bytes {
        text.truncate(text.floor_char_boundary(most_bytes));
        text.push_str("...");
    }
    text
}

pub struct Refusal {
    status: StatusCode,
    reason: String,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl Display) -> Self {
        Refusal { status, reason: reason.to_string() }
    }

    pub fn bad(reason: impl Display) -> Self {
        Refusal::new(StatusCode::BAD_REQUEST, reason)
    }

    pub fn failed(reason: impl Display) -> Self {
        Refusal::new(StatusCode::INTERNAL_SERVER_ERROR, reason)
    }
}

impl From<Refusal> for Response {
    fn from(Refusal { status, reason }: Refusal) -> Self {
        let mut response = ok(TEXT, cut(one_line(&reason), MOST_LINE_BYTES) + "\n");
        *response.status_mut() = status;
        response
    }
}

/// Of an excerpt of the source, only the place is kept.
fn one_line(reason: &str) -> String {
    let is_quoted =
        |line: &str| line.trim_start_matches(|c| matches!(c, '0'..='9' | ' ')).starts_with('|');
    let mut lines = reason.lines().map(str::trim);
    let mut text = lines.next().unwrap_or_default().to_owned();
    for line in lines.filter(|line| !is_quoted(line)) {
        text += &match line.strip_prefix("--> ") {
            Some(place) => format!(" ({place})"),
            None => format!("; {}", line.trim_start_matches("error: ")),
        };
    }
    text.replace(char::is_control, " ")
}
