use std::fs;
use std::io::Cursor;

use image::ImageEncoder;
use image::codecs::png::PngEncoder;
use mnc_graph::{ImageKind, Tensor};

fn ramp(shape: &[i64]) -> Tensor {
    let count: i64 = shape.iter().product();
    Tensor::new(shape.to_vec(), (0..count).map(|at| (at * 37 % 256) as i32).collect()).unwrap()
}

fn written(tensor: &Tensor, kind: ImageKind) -> Vec<u8> {
    let mut bytes = Vec::new();
    crate::write(tensor, kind, &mut bytes).unwrap();
    bytes
}

/// `tests/oracles/jpeg_files.py` writes these.
fn jpegs() -> [Vec<u8>; 4] {
    ["baseline", "progressive", "restarts", "progressive_restarts"]
        .map(|name| fs::read(format!("{}/golden/{name}.jpg", env!("CARGO_MANIFEST_DIR"))).unwrap())
}

fn read(bytes: &[u8]) -> Result<Tensor, String> {
    Ok(crate::read(&mut Cursor::new(bytes))?.tensor)
}

#[test]
fn lossless_images_read_back() {
    for (kind, shape) in [
        (ImageKind::Png, &[3, 5][..]),
        (ImageKind::Png, &[3, 5, 3]),
        (ImageKind::Png, &[3, 5, 4]),
        (ImageKind::Bmp, &[3, 5, 3]),
        (ImageKind::Bmp, &[3, 5, 4]),
    ] {
        assert_eq!(read(&written(&ramp(shape), kind)), Ok(ramp(shape)), "{kind:?}");
    }
    assert_eq!(read(&written(&ramp(&[3, 5]), ImageKind::Bmp)).unwrap().shape(), [3, 5, 3]);
}

#[test]
fn a_write_that_would_lose_something_is_refused() {
    let refusal = |tensor: &Tensor, kind| crate::write(tensor, kind, &mut Vec::new()).unwrap_err();
    let bright = Tensor::new(vec![1, 2], vec![7, 256]).unwrap();
    assert!(refusal(&bright, ImageKind::Png).to_string().contains("256 at element 1 is outside"));
    assert!(refusal(&ramp(&[2, 2, 4]), ImageKind::Jpeg).to_string().contains("transparency"));
    let [opaque, plain] = [vec![9, 80, 200, 255], vec![9, 80, 200]]
        .map(|pixel| Tensor::new(vec![1, 1, pixel.len() as i64], pixel).unwrap());
    assert_eq!(written(&opaque, ImageKind::Jpeg), written(&plain, ImageKind::Jpeg));
    for shape in [&[4][..], &[0, 2], &[2, 2, 2]] {
        assert!(crate::write(&ramp(shape), ImageKind::Png, &mut Vec::new()).is_err());
    }
}

#[test]
fn a_truncated_image_is_refused_unless_every_pixel_is_there() {
    for kind in [ImageKind::Png, ImageKind::Bmp, ImageKind::Jpeg] {
        let bytes = written(&ramp(&[17, 9, 3]), kind);
        let whole = read(&bytes).unwrap();
        for length in 0..bytes.len() {
            assert!(
                read(&bytes[..length]).ok().is_none_or(|cut| cut == whole),
                "{kind:?} {length}"
            );
        }
    }
}

#[test]
fn a_jpeg_that_ends_early_is_refused_though_it_has_its_end_marker() {
    for bytes in jpegs() {
        assert_eq!(read(&bytes).unwrap().shape(), [19, 35, 3]);
        for length in 0..bytes.len() - 2 {
            assert!(read(&[&bytes[..length], b"\xFF\xD9"].concat()).is_err(), "{length}");
        }
    }
}

#[test]
fn a_jpeg_without_one_of_its_scans_or_intervals_is_refused() {
    for bytes in &jpegs()[1..] {
        let is_marker = |at: &usize| bytes[*at] == 0xFF && bytes[at + 1] != 0;
        let markers = Vec::from_iter((0..bytes.len() - 1).filter(is_marker));
        let is_data = |ends: &&[usize]| matches!(bytes[ends[0] + 1], 0xD0..=0xD7 | 0xDA);
        let stretches = Vec::from_iter(markers.windows(2).filter(is_data));
        assert!(stretches.len() > 8);
        for ends in stretches {
            assert!(read(&[&bytes[..ends[0]], &bytes[ends[1]..]].concat()).is_err(), "{ends:?}");
        }
    }
}

#[test]
fn a_changed_jpeg_never_panics_the_check() {
    for bytes in jpegs() {
        let refused = (0..bytes.len()).filter(|&position| {
            let mut changed = bytes.clone();
            changed[position] ^= [0x01, 0x3C, 0xFF][position % 3];
            crate::jpeg::check_complete(&changed).is_err()
        });
        assert!(refused.count() > 50);
    }
}

#[test]
fn padding_and_what_follows_a_jpeg_do_no_harm() {
    let [bytes, ..] = jpegs();
    let padded = [&bytes[..bytes.len() - 2], &[0; 100], b"\xFF\xFF\xD9 a video"].concat();
    assert_eq!(read(&padded), Ok(read(&bytes).unwrap()));
}

#[test]
fn an_image_is_turned_as_its_orientation_says() {
    for (orientation, shape, samples) in [
        (1, [2, 3], [1, 2, 3, 4, 5, 6]),
        (2, [2, 3], [3, 2, 1, 6, 5, 4]),
        (3, [2, 3], [6, 5, 4, 3, 2, 1]),
        (4, [2, 3], [4, 5, 6, 1, 2, 3]),
        (5, [3, 2], [1, 4, 2, 5, 3, 6]),
        (6, [3, 2], [4, 1, 5, 2, 6, 3]),
        (7, [3, 2], [6, 3, 5, 2, 4, 1]),
        (8, [3, 2], [3, 6, 2, 5, 1, 4]),
    ] {
        let entry = b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0";
        let mut bytes = Vec::new();
        let mut encoder = PngEncoder::new(&mut bytes);
        encoder.set_exif_metadata([&entry[..], &[orientation], &[0; 7]].concat()).unwrap();
        encoder.write_image(&[1, 2, 3, 4, 5, 6], 3, 2, image::ExtendedColorType::L8).unwrap();
        assert_eq!(read(&bytes).ok(), Tensor::new(shape.into(), samples.into()), "{orientation}");
    }
}

#[test]
fn an_enormous_header_is_refused() {
    let mut bytes = written(&ramp(&[1, 1, 3]), ImageKind::Bmp);
    bytes[18..26].copy_from_slice(&[30_000_u32.to_le_bytes(); 2].concat());
    assert!(read(&bytes).unwrap_err().contains("limit"));
}
