//! `tensor::provision`: streams a model's file to a worker's disk.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::iter;
use std::time::Duration;

use futures_util::stream;
use http_body_util::StreamBody;
use hyper::body::{Bytes, Frame};
use hyper::header::{CONTENT_LENGTH, CONTENT_TYPE};
use hyper::{Method, Request};
use mnc_formats::BUFFER_BYTES;
use mnc_graph::Provision;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::http::{Call, Remote, parse};

const PATH: &str = "/api/provision";
const DEADLINE: Duration = Duration::from_secs(900);
const UNCHANGED: &str = "already-provisioned";

pub fn send(remote: &mut Remote, action: &Provision, print: impl Fn(&str)) -> Result<(), String> {
    let path = &action.path;
    let (file, length, digest) =
        hashed(path).map_err(|error| format!("cannot read {path}: {error}"))?;
    // This also renews an expired token, which the upload cannot.
    let call = Call::get(PATH);
    let survey = remote.call_logged_in(&call).and_then(|body| parse("survey", &body));
    let survey: Map<String, Value> = survey.map_err(|trouble| remote.explain(&trouble))?;
    print(&format!("provision: {path}, {length} bytes, sha256 {digest}"));
    for (key, value) in survey {
        // Each slot gets a line, since a line of a worker's text is cut when it is long.
        let items = value.as_array().filter(|items| !items.is_empty());
        for item in items.map_or(std::slice::from_ref(&value), Vec::as_slice) {
            print(&format!("  {}", remote.without_secrets(format!("{key}: {item}"))));
        }
    }
    let mut request = (Request::builder().method(Method::POST).uri(PATH))
        .header(CONTENT_TYPE, "application/octet-stream")
        .header(CONTENT_LENGTH, length)
        .header("x-xlm-sha256", digest);
    if action.forces {
        request = request.header("x-xlm-force", 1);
    }
    if let Some(slot) = action.slot {
        request = request.header("x-xlm-slot", slot);
    }
    let body = StreamBody::new(stream::iter(pieces(file, length)));
    let reply =
        remote.send(&call, request, body, DEADLINE).map_err(|trouble| remote.explain(&trouble))?;
    let is_unchanged = String::from_utf8_lossy(&reply).contains(UNCHANGED);
    print(&format!("provision: {}", if is_unchanged { UNCHANGED } else { "PASS" }));
    Ok(())
}

/// The file, back at its start, with its length and its SHA-256.
fn hashed(path: &str) -> io::Result<(File, u64, String)> {
    let (mut file, mut hasher) = (File::open(path)?, Sha256::new());
    let length = io::copy(&mut io::BufReader::with_capacity(BUFFER_BYTES, &file), &mut hasher)?;
    file.rewind()?;
    Ok((file, length, format!("{:x}", hasher.finalize())))
}

fn pieces(file: File, length: u64) -> impl Iterator<Item = io::Result<Frame<Bytes>>> {
    let mut rest = file.take(length);
    iter::from_fn(move || {
        let mut piece = Vec::with_capacity(BUFFER_BYTES);
        let read = rest.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut piece);
        read.map(|length| (length > 0).then(|| Frame::data(piece.into()))).transpose()
    })
}
