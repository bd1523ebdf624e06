//! Reads and writes PNG, JPEG and BMP images as tensors of 8-bit samples, rows first and channels
//! last. Applies no colour profile, and never opens a file.

mod jpeg;
#[cfg(test)]
mod tests;
mod upright;

use std::hint::black_box;
use std::io::{self, Cursor, Read, Write};

use image::codecs::{bmp::BmpEncoder, jpeg::JpegEncoder, png::PngEncoder};
use image::metadata::Orientation;
use image::{ExtendedColorType, ImageDecoder, ImageEncoder, ImageFormat, ImageReader};
use mnc_formats::{Loaded, Rewindable, read_all, reserve, text, unreadable};
use mnc_graph::{ImageKind, Tensor};
use mnc_ops::shape::Shown;

use upright::Upright;

const MOST_SAMPLES: u64 = 1 << 30;
const JPEG_QUALITY: u8 = 90;
/// Enough to tell the codec.
const SIGNATURE_BYTES: u64 = 16;

/// The content decides the codec.
pub fn read(source: &mut dyn Rewindable) -> Result<Loaded, String> {
    let mut bytes = read_all(&mut source.take(SIGNATURE_BYTES))?;
    let format = image::guess_format(&bytes).ok().filter(ImageFormat::reading_enabled);
    let format = format.ok_or("it is not a PNG, JPEG or BMP image")?;
    source.read_to_end(&mut bytes).map_err(unreadable)?;
    let damaged = |error| format!("the image is damaged: {error}");
    let decoder = ImageReader::with_format(Cursor::new(&bytes), format).into_decoder();
    let mut decoder = decoder.map_err(damaged)?;
    let ((width, height), colour) = (decoder.dimensions(), decoder.color_type());
    let (channels, count) = (colour.channel_count(), decoder.total_bytes());
    if colour.bytes_per_pixel() != channels {
        return Err("it has 16 bits a sample; save it with 8".to_owned());
    }
    if count > MOST_SAMPLES {
        return Err(format!(
            "{width} x {height} pixels pass the limit of {MOST_SAMPLES} samples in an image"
        ));
    }
    if format == ImageFormat::Jpeg {
        jpeg::check_complete(&bytes).map_err(|fault| format!("the image is damaged: {fault}"))?;
    }
    let (count, orientation) = (count as usize, decoder.orientation().map_err(damaged)?);
    let no_room = |_| format!("out of memory for an image of {width} x {height} pixels");
    let (mut samples, mut data) = (Vec::new(), Vec::new());
    reserve(&mut samples, count).map_err(no_room)?;
    // A decoder cannot refuse its working memory, which is less than the tensor's. So the room for
    // the tensor is found first, and lent to the decoder.
    reserve(black_box(&mut Vec::<i32>::new()), count).map_err(no_room)?;
    samples.resize(count, 0);
    decoder.read_image(&mut samples).map_err(damaged)?;
    reserve(&mut data, count).map_err(no_room)?;
    let upright = Upright::of(orientation, height as usize, width as usize);
    let (channels, mut notes) = (usize::from(channels), Vec::new());
    if orientation == Orientation::NoTransforms {
        data.extend(samples.into_iter().map(i32::from));
    } else {
        notes.push("turned upright, as its EXIF orientation says".to_owned());
        for row in 0..upright.height {
            let starts = (0..upright.width).map(|column| upright.source(row, column) * channels);
            data.extend(starts.flat_map(|at| &samples[at..at + channels]).copied().map(i32::from));
        }
    }
    let shape = [upright.height, upright.width, channels].map(|length| length as i64);
    Loaded::new(&shape[..if channels == 1 { 2 } else { 3 }], data, notes)
}

pub fn write(tensor: &Tensor, kind: ImageKind, out: &mut dyn Write) -> io::Result<()> {
    let (height, width, mut colour) = match *tensor.shape() {
        [height @ (1..), width @ (1..)] => (height, width, ExtendedColorType::L8),
        [height @ (1..), width @ (1..), 3] => (height, width, ExtendedColorType::Rgb8),
        [height @ (1..), width @ (1..), 4] => (height, width, ExtendedColorType::Rgba8),
        ref shape => {
            let shape = Shown(shape);
            let reason = format!("an image has the shape [H,W], [H,W,3] or [H,W,4], not {shape}");
            return Err(io::Error::other(reason));
        }
    };
    let mut samples = text::bytes(tensor)?;
    if (kind, colour) == (ImageKind::Jpeg, ExtendedColorType::Rgba8) {
        if samples.chunks(4).any(|pixel| pixel[3] != u8::MAX) {
            return Err(io::Error::other("a JPEG cannot hold transparency; write a .png"));
        }
        let mut is_colour = [true, true, true, false].into_iter().cycle();
        samples.retain(|_| is_colour.next() == Some(true));
        colour = ExtendedColorType::Rgb8;
    }
    let (width, height, mut out) = (width as u32, height as u32, out);
    match kind {
        ImageKind::Png => PngEncoder::new(out).write_image(&samples, width, height, colour),
        ImageKind::Bmp => BmpEncoder::new(&mut out).write_image(&samples, width, height, colour),
        ImageKind::Jpeg => JpegEncoder::new_with_quality(out, JPEG_QUALITY)
            .write_image(&samples, width, height, colour),
    }
    .map_err(io::Error::other)
}
