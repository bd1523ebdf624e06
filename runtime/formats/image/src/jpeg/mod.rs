//! Checks that a JPEG holds all of its picture, since a decoder makes up whatever is missing.
//!
//! Nothing in the format gives the length of a scan. So this follows the Huffman codes of every
//! block, as ITU-T T.81 defines them, without computing a pixel.

mod bits;
mod scan;

use image::ExtendedColorType;
use image::codecs::jpeg::JpegEncoder;

use bits::Code;
use scan::Frame;

/// Says what is wrong with the file.
type Checked<T> = Result<T, &'static str>;

const CUT_SHORT: &str = "the JPEG is cut short";
const MISSING: &str = "part of the JPEG's data is missing";
const MALFORMED: &str = "a header of the JPEG is malformed";
const GARBLED: &str = "the JPEG's data is garbled";

const BASELINE: u8 = 0xC0;
const PROGRESSIVE: u8 = 0xC2;
const HUFFMAN_TABLES: u8 = 0xC4;
const FIRST_RESTART: u8 = 0xD0;
const START_OF_IMAGE: u8 = 0xD8;
const END_OF_IMAGE: u8 = 0xD9;
const START_OF_SCAN: u8 = 0xDA;
const RESTART_INTERVAL: u8 = 0xDD;

/// The decoder's own limit. Encoders write about ten.
const MOST_SCANS: usize = 100;

/// Four for DC coefficients, then four for AC.
type Tables = [Option<Code>; 8];

pub fn check_complete(file: &[u8]) -> Checked<()> {
    let mut tables = Tables::default();
    // A frame of Motion JPEG leaves out the standard's tables, which are those that we write.
    let mut standard = Vec::new();
    let written = JpegEncoder::new(&mut standard).encode(&[0; 3], 1, 1, ExtendedColorType::Rgb8);
    written.expect("one pixel fits a JPEG");
    walk(&standard, &mut tables)?;
    walk(file, &mut tables)
}

fn walk(mut rest: &[u8], tables: &mut Tables) -> Checked<()> {
    let (mut frame, mut interval, mut scans) = (None::<Frame>, 0, 0);
    loop {
        match next_marker(&mut rest)? {
            END_OF_IMAGE => return frame.filter(Frame::is_complete).map(drop).ok_or(MISSING),
            0x01 | FIRST_RESTART..=START_OF_IMAGE => {}
            marker @ BASELINE..=PROGRESSIVE if frame.is_none() => {
                frame = Some(Frame::parse(segment(&mut rest)?, marker == PROGRESSIVE)?);
            }
            HUFFMAN_TABLES => define_tables(segment(&mut rest)?, tables)?,
            RESTART_INTERVAL => {
                let bytes = segment(&mut rest)?.first_chunk().ok_or(MALFORMED)?;
                interval = u16::from_be_bytes(*bytes).into();
            }
            START_OF_SCAN if scans == MOST_SCANS => return Err("the JPEG has over 100 scans"),
            START_OF_SCAN => {
                scans += 1;
                let header = segment(&mut rest)?;
                frame.as_mut().ok_or(MALFORMED)?.pass_scan(header, tables, interval, &mut rest)?;
            }
            _ => _ = segment(&mut rest)?,
        }
    }
}

/// Takes the bytes before the next marker. Among them, `FF 00` stands for `FF`.
fn until_marker<'a>(rest: &mut &'a [u8]) -> Checked<&'a [u8]> {
    let is_marker = |pair: &[u8]| pair[0] == 0xFF && pair[1] != 0;
    let length = rest.windows(2).position(is_marker).ok_or(CUT_SHORT)?;
    rest.split_off(..length).ok_or(CUT_SHORT)
}

fn next_marker(rest: &mut &[u8]) -> Checked<u8> {
    until_marker(rest)?;
    std::iter::from_fn(|| rest.split_off_first().copied()).find(|&it| it != 0xFF).ok_or(CUT_SHORT)
}

/// Takes what follows a marker. Its length counts its own two bytes.
fn segment<'a>(rest: &mut &'a [u8]) -> Checked<&'a [u8]> {
    let length = u16::from_be_bytes(*rest.first_chunk().ok_or(CUT_SHORT)?);
    rest.split_off(..usize::from(length)).ok_or(CUT_SHORT)?.get(2..).ok_or(MALFORMED)
}

fn define_tables(mut segment: &[u8], tables: &mut Tables) -> Checked<()> {
    while let Some(([name, counts @ ..], rest)) = segment.split_first_chunk::<17>() {
        let symbols;
        let count = counts.iter().copied().map(usize::from).sum();
        (symbols, segment) = rest.split_at_checked(count).ok_or(MALFORMED)?;
        let (class @ 0..2, slot @ 0..4) = nibbles(*name) else { return Err(MALFORMED) };
        tables[4 * class + slot] = Some(Code::new(counts, symbols));
    }
    Ok(())
}

fn nibbles(byte: u8) -> (usize, usize) {
    (usize::from(byte >> 4), usize::from(byte & 0xF))
}
