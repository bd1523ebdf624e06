//! The files of `--static`.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read};
use std::iter;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use futures_util::stream;
use http_body_util::{BodyExt, Either, StreamBody};
use hyper::StatusCode;
use hyper::body::{Bytes, Frame};
use hyper::header::{CONTENT_LENGTH, LOCATION};
use mnc_formats::BUFFER_BYTES;
use percent_encoding::percent_decode_str;

use crate::reply::{self, Response};

/// Gives `None` unless the target is a readable file inside `root`, which has no links in it.
pub fn get(root: &Path, target: &str) -> Option<Response> {
    let mut path = root.to_owned();
    for name in Vec::from_iter(percent_decode_str(target)).split(|&byte| byte == b'/') {
        // This keeps out `..`, and with it `.env` and `.git`.
        if name.starts_with(b".") {
            return None;
        }
        path.extend((!name.is_empty()).then_some(OsStr::from_bytes(name)));
    }
    let is_folder = path.is_dir();
    path.extend(is_folder.then_some("index.html"));
    // Opening a pipe would wait for its writer.
    let is_served = |real: &PathBuf| real.starts_with(root) && real.is_file();
    let file = File::open(fs::canonicalize(&path).ok().filter(is_served)?).ok()?;
    match target.rsplit_once('/') {
        // The page's relative links need the slash.
        Some((_, last)) if is_folder && !last.is_empty() => Some(redirect(&format!("./{last}/"))),
        _ => send(file, mime_guess::from_path(path).first_raw()).ok(),
    }
}

fn redirect(location: &str) -> Response {
    let mut response = reply::empty(StatusCode::MOVED_PERMANENTLY);
    response.headers_mut().insert(LOCATION, reply::header_value(location));
    response
}

/// Reads a piece whenever the client has room for one, so a large file takes no memory.
fn send(file: File, content_type: Option<&str>) -> io::Result<Response> {
    let length = file.metadata()?.len();
    let mut rest = file.take(length);
    let pieces = iter::from_fn(move || {
        let mut piece = Vec::with_capacity(rest.limit().min(BUFFER_BYTES as u64) as usize);
        let read = rest.by_ref().take(BUFFER_BYTES as u64).read_to_end(&mut piece);
        read.map(|length| (length > 0).then(|| Frame::data(piece.into()))).transpose()
    });
    let mut response = reply::ok(content_type.unwrap_or("application/octet-stream"), Bytes::new());
    response.headers_mut().insert(CONTENT_LENGTH, length.into());
    *response.body_mut() = Either::Right(StreamBody::new(stream::iter(pieces)).boxed_unsync());
    Ok(response)
}
