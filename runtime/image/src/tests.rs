use std::io::Cursor;

use mnc_graph::{ImageKind, Tensor};

fn ramp(shape: &[i64]) -> Tensor {
    let count: i64 = shape.iter().product();
    Tensor::new(shape.to_vec(), (0..count).map(|at| (at * 37 % 256) as i32).collect()).unwrap()
}

fn written(tensor: &Tensor, kind: ImageKind) -> (Vec<u8>, Vec<String>) {
    let mut bytes = Vec::new();
    let notes = crate::write(tensor, kind, &mut bytes).unwrap();
    (bytes, notes)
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
        assert_eq!(read(&written(&ramp(shape), kind).0), Ok(ramp(shape)), "{kind:?}");
    }
    assert_eq!(read(&written(&ramp(&[3, 5]), ImageKind::Bmp).0).unwrap().shape(), [3, 5, 3]);
}

#[test]
fn what_a_write_loses_is_noted() {
    let (bytes, notes) =
        written(&Tensor::new(vec![1, 3], vec![-1, 7, 256]).unwrap(), ImageKind::Png);
    assert_eq!(read(&bytes).unwrap().data(), [0, 7, 255]);
    assert_eq!(notes, ["2 value(s) clamped to 0..255"]);
    let (bytes, notes) = written(&ramp(&[2, 2, 4]), ImageKind::Jpeg);
    let colours = ramp(&[2, 2, 4]).data().chunks(4).flat_map(|it| &it[..3]).copied().collect();
    assert_eq!(bytes, written(&Tensor::new(vec![2, 2, 3], colours).unwrap(), ImageKind::Jpeg).0);
    assert!(notes[0].contains("alpha"));
    for shape in [&[4][..], &[0, 2], &[2, 2, 2]] {
        assert!(crate::write(&ramp(shape), ImageKind::Png, &mut Vec::new()).is_err());
    }
}

#[test]
fn a_truncated_image_is_refused_unless_every_pixel_is_there() {
    for kind in [ImageKind::Png, ImageKind::Bmp, ImageKind::Jpeg] {
        let (bytes, _) = written(&ramp(&[17, 9, 3]), kind);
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
fn an_enormous_header_is_refused() {
    let (mut bytes, _) = written(&ramp(&[1, 1, 3]), ImageKind::Bmp);
    bytes[18..26].copy_from_slice(&[30_000_u32.to_le_bytes(); 2].concat());
    assert!(read(&bytes).unwrap_err().contains("limit"));
}
