use std::fs;

use mnc_graph::Tensor;

use super::{SCALE, assert_refused, shown, stored_column};
use crate::{Frame, matching_paths, read_images};

/// Each image counts up from ten times its position.
fn images(shapes: &[&[i64]]) -> Result<Frame, String> {
    let paths = Vec::from_iter((0..shapes.len()).map(|position| position.to_string()));
    let mut decode = |path: &str| {
        let position: usize = path.parse().unwrap();
        let count = shapes[position].iter().product::<i64>() as usize;
        let data = (10 * position as i32..).take(count).collect();
        Ok(Tensor::new(shapes[position].to_vec(), data).unwrap())
    };
    read_images(&paths, &mut decode, SCALE)
}

#[test]
fn each_image_is_a_row() {
    let grey = images(&[&[1, 2], &[1, 2]]).unwrap();
    assert_eq!(shown(&grey), "path,width,height,channels,px0,px1 | 0,2,1,1,0,1 | 1,2,1,1,10,11");
    assert_eq!(stored_column(&grey, "px1"), [1, 11]);
    assert!(shown(&images(&[&[2, 1, 3]]).unwrap()).ends_with("px5 | 0,1,2,3,0,1,2,3,4,5"));
}

#[test]
fn ragged_and_oversized_sets_are_refused() {
    assert_refused(images(&[&[1, 2], &[2, 1]]), "'1' has shape [2x1], but '0' has [1x2]");
    assert_refused(images(&[&[512_i64, 512][..]; 1024]), "pass the limit of 268435456 cells");
}

#[test]
fn a_glob_gives_visible_files_in_byte_order() {
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().to_str().unwrap();
    fs::create_dir(format!("{root}/a")).unwrap();
    fs::create_dir(format!("{root}/folder.png")).unwrap();
    for name in ["b.png", "a/z.png", "a-1.png", "B.png", "._b.png", "c.txt"] {
        fs::write(format!("{root}/{name}"), "").unwrap();
    }
    let expected = ["B.png", "a-1.png", "a/z.png", "b.png"].map(|name| format!("{root}/{name}"));
    assert_eq!(matching_paths(&format!("{root}/**/*.png")).unwrap(), expected);
    assert_refused(matching_paths(&format!("{root}/*.bmp")), "no file matches");
    assert_refused(matching_paths("[a"), "not a valid glob");
}
