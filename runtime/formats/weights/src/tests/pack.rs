use mnc_descriptors::packed::Packed;
use mnc_packed::Matmul;

use super::{Folder, assert_noted, assert_refused, bytes_of, floats, golden, shard};
use crate::actions::{PackOptions, pack, profile};
use crate::safetensors::read_packed;

fn options(bits: Option<u32>, transpose: bool) -> PackOptions {
    PackOptions { bits, transpose, pack_all: false }
}

/// Packs the file `raw` into `packed`.
fn run(folder: &Folder, options: PackOptions) -> Result<Vec<String>, String> {
    pack(&folder.path("raw"), &folder.path("packed"), options)
}

fn slots(folder: &Folder, file: &str, name: &str) -> Vec<i32> {
    read_packed(&mut folder.open(file), name).unwrap().tensor.data().to_vec()
}

#[test]
fn the_golden_file_gives_the_check_figure_and_is_what_pack_makes() {
    let raw = shard(&[
        floats("w", &[2, 3], &[0.5, -1.25, 2.0, 0.75, 3.5, -0.125]),
        floats("b", &[2], &[3.25, 0.27]),
        ("n", "I32", &[1, 2], bytes_of(&[5, -6])),
    ]);
    let bytes = golden("version1.packed.safetensors");
    let folder = Folder::with(&[("raw", &raw), ("golden", &bytes)]);
    let weight = slots(&folder, "golden", "w");
    let product = Matmul::new(&[1, 2], &[100, 200], &[weight.len() as i64], &weight).unwrap();
    assert_eq!([0, 1, 2].map(|column| product.exact(0, column)), [200, 575, 175]);
    for name in ["w", "b", "n"] {
        assert_eq!(folder.load("golden", name, 3), folder.load("raw", name, 3));
    }
    let notes = run(&folder, options(Some(16), true)).unwrap();
    assert_noted(&notes, "packed 1 at 16 bits; copied 1; exempt 1");
    assert_eq!(folder.bytes("packed"), bytes);
}

#[test]
fn exact_values_read_back_in_any_shape_width_and_orientation() {
    let mut rng = fastrand::Rng::with_seed(1);
    let shapes: [&[usize]; 8] =
        [&[], &[70], &[0, 3], &[3, 0], &[130, 37], &[37, 130], &[2, 65, 19], &[300, 70]];
    for (round, shape) in shapes.iter().cycle().take(32).enumerate() {
        let values: Vec<_> =
            (0..shape.iter().product()).map(|_: usize| f32::from(rng.i8(-127..)) / 100.0).collect();
        let folder = Folder::with(&[("raw", &shard(&[floats("w", shape, &values)]))]);
        let options =
            PackOptions { pack_all: true, ..options(Some(8 << rng.u32(..4)), round < 16) };
        assert_noted(&run(&folder, options).unwrap(), "greatest error 0");
        assert_eq!(folder.load("packed", "w", 2), folder.load("raw", "w", 2), "{shape:?}");
    }
}

#[test]
fn transposed_blocks_run_down_the_columns() {
    let column = |row: usize| if row < 64 { [100.0, 0.5] } else { [0.0012, 5432.0] };
    let values: Vec<_> = (0..65).flat_map(column).collect();
    let folder = Folder::with(&[("raw", &shard(&[floats("w", &[65, 2], &values)]))]);
    run(&folder, options(Some(8), true)).unwrap();
    let slots = slots(&folder, "packed", "w");
    let packed = Packed::parse(&slots).unwrap();
    let found = [(0, 0), (0, 64), (1, 63), (1, 64)]
        .map(|(row, index)| (packed.mantissa(row, index), packed.exponent(row, index / 64)));
    assert_eq!(found, [(100, 0), (120, 5), (50, 2), (54, -2)]);
    assert_eq!(folder.values("packed", "w", 4)[126..], [1_000_000, 5000, 12, 54_000_000]);
}

fn lossy_model() -> Folder {
    let raw = shard(&[
        floats("small", &[1, 2], &[1.2, 0.1]),
        floats("medium", &[1, 3], &[3.16, 0.25, 0.04]),
        floats("long", &[1, 2], &[1.234567, 0.0]),
        floats("spread", &[2], &[1e-30, 5.0]),
    ]);
    Folder::with(&[("raw", &raw)])
}

#[test]
fn losses_are_counted_and_auto_avoids_them() {
    let folder = lossy_model();
    let notes = run(&folder, options(Some(8), false)).unwrap();
    assert_eq!(folder.values("packed", "medium", 2), [320, 20, 0]);
    assert_noted(&notes, "losses: 1 collapsed, greatest error 0.05");
    assert_noted(&notes, "in 2 tensor(s); a wider width keeps exactly: 1 at 16 bits, 2 at 32 bits");
    assert_noted(&notes, "kept 1 exempt tensor(s) as floats");
    assert_eq!(folder.values("packed", "spread", 1), [0, 50]);
    let notes = run(&folder, options(None, false)).unwrap();
    assert_noted(&notes, "packed 1 at 8 bits, 1 at 16 bits, 1 at 32 bits;");
    assert_eq!(folder.values("packed", "long", 6), [1_234_567, 0]);
}

#[test]
fn a_value_that_cannot_be_packed_is_refused_by_its_place_in_the_source() {
    for (bad, words) in [
        (f32::NAN, "'w': element 9 is NaN or infinite"),
        (f32::NEG_INFINITY, "'w': element 9 is NaN or infinite"),
        (-3e38, "'w': element 9 is -3e38, and "),
    ] {
        let mut values = [1.0; 12];
        values[9] = bad;
        let folder = Folder::with(&[("raw", &shard(&[floats("w", &[2, 2, 3], &values)]))]);
        for (bits, transpose) in [(Some(8), false), (Some(16), true), (None, true)] {
            assert_refused(run(&folder, options(bits, transpose)), words);
            assert!(!folder.path("packed").exists());
        }
        match profile(&folder.path("raw")) {
            Ok(lines) if bad.is_finite() => assert_noted(&lines, "recommends no width"),
            refusal => assert_refused(refusal, words),
        }
    }
    let folder = Folder::with(&[("raw", &shard(&[floats("b", &[2], &[0.0, f32::NAN])]))]);
    assert_refused(run(&folder, options(Some(8), false)), "'b': element 1 is NaN or infinite");
}

#[test]
fn a_refusal_in_the_last_file_leaves_no_result_and_no_new_folder() {
    let [good, bad] = [1.0, f32::NAN].map(|value| shard(&[floats("w", &[1, 1], &[value])]));
    let folder = Folder::with(&[
        ("raw/a", &good),
        ("raw/deep/er/b", &good),
        ("raw/z", &bad),
        ("packed/a.safetensors", b"earlier"),
    ]);
    assert_refused(run(&folder, options(Some(8), false)), "z: tensor 'w': element 0 is NaN");
    assert_eq!(folder.bytes("packed/a.safetensors"), b"earlier");
    assert_eq!(std::fs::read_dir(folder.path("packed")).unwrap().count(), 1);
}

#[test]
fn a_profile_tries_every_width() {
    let folder = lossy_model();
    let lines = profile(&folder.path("raw")).unwrap();
    assert_noted(&lines, "medium : [1x3] F32, 0.04 to 3.16, 2 decimal place(s)");
    assert_noted(&lines, "9 float(s), 0 to 5, 30 decimal place(s)");
    assert_noted(&lines, "bits=8: 7 B, 1 collapsed, greatest error 0.05");
    assert_noted(&lines, "bits=16: 14 B, 0 collapsed, greatest error 0.000033");
    assert_noted(&lines, "bits=32: 28 B, 0 collapsed, greatest error 0 (lossless)");
    assert_noted(&lines, "recommends bits=32");
}

#[test]
fn what_cannot_be_packed_is_refused() {
    let raw = shard(&[floats("w", &[1, 1, 1], &[1.0]), ("w.pack_scale", "I8", &[1], vec![0])]);
    let folder = Folder::with(&[("raw", &raw)]);
    assert_refused(run(&folder, options(Some(12), false)), "8, 16, 32, 64 or auto");
    assert_refused(run(&folder, options(None, false)), "'w.pack_scale': the name is taken");
    let folder = Folder::with(&[("raw", &golden("version1.packed.safetensors"))]);
    assert_refused(run(&folder, options(Some(8), true)), "already packed");
    assert!(!folder.path("packed").exists());
}
