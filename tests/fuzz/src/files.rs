//! Bundles, SentencePiece models, and mnc's own checks before a library decodes JPEG or Parquet.

use std::io::{Cursor, Write};

use mnc_bundle::{Bundle, verify_extracted};
use mnc_tokens::spm;
use sha2::{Digest, Sha256};

use crate::{frames, repository, unbounded};

pub fn bundle_seeds() -> Vec<Vec<u8>> {
    repository::files("runtime/formats/bundle/golden/*.bundle")
}

pub fn run_bundle(bytes: &[u8]) -> bool {
    open_bundle(bytes) || resealed(bytes).is_some_and(|bytes| open_bundle(&bytes))
}

/// With the length and the hash of the manifest, which starts at the first brace, made right.
fn resealed(bytes: &[u8]) -> Option<Vec<u8>> {
    let (body, _) = bytes.split_last_chunk::<48>()?;
    let manifest = &body[body.windows(8).position(|it| it == br#""bundle""#)?..];
    let start = body[..body.len() - manifest.len()].iter().rposition(|&byte| byte == b'{')?;
    let manifest = &body[start..];
    Some([body, &manifest.len().to_le_bytes(), &Sha256::digest(manifest), b"MNCBUNDL"].concat())
}

fn open_bundle(bytes: &[u8]) -> bool {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(bytes).unwrap();
    let Ok(Some(bundle)) = Bundle::open(file) else { return false };
    _ = (bundle.check_platform(), bundle.listing());
    let folder = tempfile::tempdir().unwrap();
    if bundle.extract(folder.path()).is_ok() {
        verify_extracted(folder.path()).unwrap();
    }
    true
}

pub fn piece_seeds() -> Vec<Vec<u8>> {
    let field = |tag: u8, bytes: &[u8]| [&[tag << 3 | 2, bytes.len() as u8], bytes].concat();
    let piece = |(text, kind): (&str, u8)| {
        field(1, &[&field(1, text.as_bytes())[..], &[0x15, 0, 0, 0x80, 0xBF, 0x18, kind]].concat())
    };
    let pieces = [("<unk>", 2), ("\u{2581}", 1), ("a", 1), ("ab", 1), ("<x>", 4)].map(piece);
    // A trie of three units, in which the byte 1 becomes "a".
    let map = [12_u32, 0, 1 | 1 << 8 | 3 << 10, 1 << 31].map(u32::to_le_bytes);
    let normalizer = field(3, &field(2, &[map.as_flattened(), b"a\0"].concat()));
    vec![pieces.concat(), [pieces.concat(), normalizer].concat()]
}

/// The model is its own text, which so holds each of its pieces.
pub fn run_pieces(bytes: &[u8]) -> bool {
    let Ok(model) = spm::Model::read(&mut &*bytes) else { return false };
    model.encode(&mut &*bytes, 64).is_ok_and(|loaded| loaded.tensor.shape()[1] <= 64)
}

pub fn jpeg_seeds() -> Vec<Vec<u8>> {
    repository::files("runtime/formats/image/golden/*.jpg")
}

pub fn run_jpeg(bytes: &[u8]) -> bool {
    bytes.starts_with(b"\xFF\xD8") && mnc_image::read(&mut Cursor::new(bytes)).is_ok()
}

pub fn parquet_seeds() -> Vec<Vec<u8>> {
    repository::files("runtime/formats/parquet/golden/*.parquet")
}

pub fn run_parquet(bytes: &[u8]) -> bool {
    _ = mnc_parquet::read(&mut Cursor::new(bytes), unbounded(2));
    let loaded = mnc_parquet::read_frame(&mut Cursor::new(bytes), unbounded(2));
    loaded.map(|loaded| frames::use_frame(&loaded.frame)).is_ok()
}
