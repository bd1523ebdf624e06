//! Reads and writes `multipart/form-data`.

use std::convert::Infallible;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};

use futures_util::{FutureExt, stream};
use hyper::body::Bytes;
use memchr::memmem;
use multer::Multipart;
use percent_encoding::percent_encode_byte;

use crate::buffer::Buffer;
use crate::reply::{self, FORM, Refusal, Response};

/// Far more than a program has inputs.
const MOST_PARTS: usize = 65_536;

/// The boundary, if the content type is that of a form.
pub fn boundary(content_type: &[u8]) -> Result<Option<String>, Refusal> {
    if !content_type.get(..FORM.len()).is_some_and(|it| it.eq_ignore_ascii_case(FORM.as_bytes())) {
        return Ok(None);
    }
    let boundary = multer::parse_boundary(String::from_utf8_lossy(content_type));
    boundary.map(Some).map_err(|_| Refusal::bad(format!("{FORM} needs a boundary")))
}

/// Each part's name and content.
pub fn read(body: Vec<u8>, boundary: String) -> Result<Vec<(String, Bytes)>, Refusal> {
    let malformed = |error| Refusal::bad(format!("the multipart body is malformed: {error}"));
    let mut form = Multipart::new(stream::iter([Ok::<_, Infallible>(body)]), boundary);
    let parse = async {
        let mut parts = Vec::new();
        while let Some(part) = form.next_field().await.map_err(malformed)? {
            let name = part.name().ok_or_else(|| Refusal::bad("a part has no name"))?.to_owned();
            parts.push((name, part.bytes().await.map_err(malformed)?));
            if parts.len() > MOST_PARTS {
                return Err(Refusal::bad(format!("the body has more than {MOST_PARTS} parts")));
            }
        }
        Ok(parts)
    };
    // The whole body is here, so the parser has nothing to wait for.
    parse.now_or_never().unwrap_or_else(|| Err(malformed(multer::Error::IncompleteStream)))
}

#[derive(Hash)]
pub struct Item<'a> {
    pub name: &'a str,
    /// Without one, a browser decodes the part as text.
    pub file_name: String,
    pub content_type: &'static str,
    pub content: Vec<u8>,
}

/// A single item is the whole body.
pub fn reply(items: Vec<Item>) -> io::Result<Response> {
    let items = match <[Item; 1]>::try_from(items) {
        Ok([item]) => return Ok(reply::ok(item.content_type, item.content)),
        Err(items) => items,
    };
    // The items have already been held to the reply's limit.
    let (boundary, mut body) = (unused_boundary(&items), Buffer::new(usize::MAX));
    for Item { name, file_name, content_type, content } in items {
        let (name, file_name) = (escaped(name), escaped(&file_name));
        write!(
            body,
            "--{boundary}\r\nContent-Disposition: form-data; name=\"{name}\"; \
             filename=\"{file_name}\"\r\nContent-Type: {content_type}\r\n\r\n"
        )?;
        body.write_all(&content)?;
        body.write_all(b"\r\n")?;
    }
    write!(body, "--{boundary}--\r\n")?;
    Ok(reply::ok(&format!("{FORM}; boundary={boundary}"), body.take()))
}

/// For a quoted parameter. As in a browser's forms, what is not ASCII stays UTF-8.
fn escaped(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        if character.is_ascii_control() || matches!(character, '"' | '\\') {
            escaped += percent_encode_byte(character as u8);
        } else {
            escaped.push(character);
        }
    }
    escaped
}

/// It comes from the content, so that one request always gets the same bytes.
fn unused_boundary(items: &[Item]) -> String {
    let mut hasher = DefaultHasher::new();
    loop {
        items.hash(&mut hasher);
        let boundary = format!("mnc-{:016x}", hasher.finish());
        if items.iter().all(|item| memmem::find(&item.content, boundary.as_bytes()).is_none()) {
            return boundary;
        }
    }
}
