use std::fs;
use std::os::unix::fs::symlink;

use super::npy::array;
use super::{Entry, Folder, assert_noted, assert_refused, bytes_of, floats, golden, shard};
use crate::actions::{Container, ingest};

fn model() -> Vec<u8> {
    shard(&[
        floats("enc.w", &[2, 2], &[0.125, 0.375, -0.625, 2.5]),
        ("ids", "U8", &[3], vec![255, 0, 7]),
        floats("enc/b", &[2], &[1.5, -3.0]),
    ])
}

fn run(
    folder: &Folder,
    source: &str,
    target: &str,
    container: Container,
) -> Result<Vec<String>, String> {
    ingest(&folder.path(source), &folder.path(target), 2, container)
}

#[test]
fn a_dqt_holds_floats_at_one_scale_and_integers_at_none() {
    let folder = Folder::with(&[("misnamed.bin", &model())]);
    let notes = run(&folder, "misnamed.bin", "w.dqt", Container::Dqt).unwrap();
    let scale = "ingestion scale: 10^-5 per unit (3 precision places + 2 quantres zeros), \
                 1 file(s), 6 float value(s), max |value| 3";
    assert_eq!(notes[0], scale);
    let size = folder.bytes("w.dqt").len();
    assert_noted(&notes, &format!("source 27 B, I64-safetensors equivalent 51 B, dqt {size} B"));
    assert_eq!(folder.values("w.dqt", "enc.w", 2), [12, 38, -62, 250]);
    assert_eq!(folder.values("w.dqt", "enc_b", 5), [150_000, -300_000]);
    assert_eq!(folder.values("w.dqt", "ids", 1), [2550, 0, 70]);
    assert!(folder.listing("w.dqt").contains("ids : [3] int16 at 10^-0"));
}

#[test]
fn the_golden_twin_reads_as_its_source_and_is_what_ingestion_makes() {
    let twin = golden("version1.scaled.safetensors");
    let folder = Folder::with(&[("raw", &model()), ("golden", &twin)]);
    for name in ["enc.w", "enc/b", "ids"] {
        assert_eq!(folder.load("golden", name, 2), folder.load("raw", name, 2));
    }
    for source in ["raw", "golden"] {
        run(&folder, source, "twin", Container::Safetensors).unwrap();
        assert_eq!(folder.bytes("twin"), twin);
    }
}

#[test]
fn a_folder_is_mirrored_at_one_scale_and_can_be_ingested_again() {
    let gain = array("'<f8'", false, "(1,)", &bytes_of(&[0.0001_f64]));
    let folder = Folder::with(&[
        ("m/w.safetensors", &model()),
        ("m/more/gain.v2.npy", &gain),
        ("m/config.json", b"{}"),
        ("m/all.npz", b"PK\x03\x04"),
        ("m/.git/object", &model()),
    ]);
    for _ in 0..2 {
        let notes = run(&folder, "m", "m/out", Container::Safetensors).unwrap();
        assert_noted(&notes, "10^-6 per unit (4 precision places + 2 quantres zeros), 2 file(s)");
        assert_noted(&notes, "skipped 2 file(s)");
        assert_noted(&notes, "unzip");
    }
    assert_eq!(folder.values("m/out/more/gain.v2.safetensors", "gain.v2", 4), [1]);
    assert!(folder.listing("m/out/w.safetensors").contains("enc.w : [2x2] I64 (scale=6)"));
}

#[test]
fn a_refusal_comes_before_anything_is_written() {
    let of = |entries: &[Entry]| shard(entries);
    for (bytes, words) in [
        (of(&[floats("w", &[2], &[0.0, f32::NAN])]), "'w': element 1 is NaN or infinite"),
        (of(&[floats("w", &[1], &[1e-17])]), "3 of 'enc/b' leaves int64 at the scale 10^-19: 'w'"),
        (of(&[("w", "U64", &[1], vec![255; 8])]), "leaves int64"),
        (of(&[floats("a b", &[], &[1.0]), floats("a/b", &[], &[1.0])]), "both be named 'a_b'"),
        (of(&[floats("", &[], &[1.0])]), "1 to 256"),
        (array("'>f2'", false, "(1,)", &[0x7C, 0]), "'b': element 0 is NaN or infinite"),
        (golden("version1.packed.safetensors"), "already packed"),
    ] {
        let folder = Folder::with(&[("m/a", &model()), ("m/b", &bytes)]);
        assert_refused(run(&folder, "m", "out", Container::Dqt), words);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn no_result_replaces_a_source_or_another_result() {
    let folder =
        Folder::with(&[("m/a.safetensors", &model()), ("m/a.bin", &model()), ("e/x", b"")]);
    assert_refused(run(&folder, "m", "out", Container::Dqt), "would both be written to");
    assert_refused(run(&folder, "m/a.bin", "m/../m/a.bin", Container::Dqt), "replace a source");
    assert_refused(
        run(&folder, "m/a.safetensors", "m", Container::Safetensors),
        "replace a source",
    );
    assert_refused(run(&folder, "e", "out", Container::Dqt), "holds no safetensors");
    assert_refused(run(&folder, "absent", "out", Container::Dqt), "cannot read");
    assert_eq!(folder.bytes("m/a.bin"), model());
}

#[test]
fn no_result_replaces_a_source_through_a_link() {
    let folder = Folder::with(&[("m/a", &model()), ("m/b", &model()), ("out/b.dqt", b"earlier")]);
    fs::hard_link(folder.path("m/a"), folder.path("hard")).unwrap();
    symlink("m/a", folder.path("soft")).unwrap();
    for target in ["hard", "soft"] {
        assert_refused(run(&folder, "m/a", target, Container::Dqt), "replace a source");
    }
    symlink("b.dqt", folder.path("out/a.dqt")).unwrap();
    assert_refused(run(&folder, "m", "out", Container::Dqt), "would both be written to");
    assert_eq!(folder.bytes("m/a"), model());
}

#[test]
fn a_path_through_a_missing_folder_does_not_reach_a_source() {
    let folder = Folder::with(&[("m/a.safetensors", &model())]);
    for (source, target) in [("m/a.safetensors", "new/../m/a.safetensors"), ("m", "new/../m")] {
        assert_refused(run(&folder, source, target, Container::Safetensors), "does not exist");
        assert_eq!(folder.bytes("m/a.safetensors"), model());
        assert!(!folder.path("new").exists());
    }
}

#[test]
fn an_original_that_the_search_leaves_out_is_not_replaced() {
    let folder = Folder::with(&[
        ("m/a.safetensors", &model()),
        ("m/v2/a.safetensors", &model()),
        ("m/a.dqt", b"another program's"),
    ]);
    assert_refused(run(&folder, "m", "m/v2", Container::Safetensors), "replace a source");
    assert_refused(run(&folder, "m", "m", Container::Dqt), "replace a source");
    assert_eq!(folder.bytes("m/v2/a.safetensors"), model());
}

#[test]
fn one_file_that_cannot_be_written_leaves_the_others_as_they_were() {
    let folder = Folder::with(&[
        ("m/a", &model()),
        ("m/b", &model()),
        ("out/a.dqt", b"earlier"),
        ("out/b.dqt/in the way", b""),
    ]);
    assert_refused(run(&folder, "m", "out", Container::Dqt), "cannot write");
    assert_eq!(folder.bytes("out/a.dqt"), b"earlier");
    assert_eq!(fs::read_dir(folder.path("out")).unwrap().count(), 2);
}
