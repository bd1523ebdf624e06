use std::fs;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::{Folder, assert_noted, assert_refused, bytes_of, floats, shard};
use crate::actions::quantize;
use crate::hexadecimal;

fn sha256(bytes: &[u8]) -> String {
    hexadecimal(&Sha256::digest(bytes))
}

fn folder() -> Folder {
    let source = shard(&[
        floats("enc.w", &[2, 2], &[0.125, 1.005, -0.625, 2.5]),
        floats("enc.nan", &[1], &[f32::NAN]),
        ("double", "F64", &[1], vec![0; 8]),
        floats("twice", &[], &[0.0]),
        floats("enc.twice", &[], &[0.0]),
    ]);
    let table = bytes_of(&[-300, 4]);
    Folder::with(&[("q/w.safetensors", &source), ("q/table.bin", &table), ("w.dqt", b"earlier")])
}

fn recipe(folder: &Folder) -> Value {
    let [source, table] = ["q/w.safetensors", "q/table.bin"].map(|it| sha256(&folder.bytes(it)));
    json!({
        "recipe": 1, "creator": "me", "user": {"model": "tiny"}, "logical_width": 32, "bound": 300,
        "source": {
            "safetensors": "w.safetensors", "dtype": "F32", "strip_prefix": "enc.",
            "sha256": source.to_uppercase(),
        },
        "tensors": {
            "w": {"scale": 2, "shape": [2, 2]},
            "table": {"scale": 6, "shape": [2], "from": "i32:table.bin", "sha256": table},
        },
    })
}

fn run(folder: &Folder, recipe: &str) -> Result<Vec<String>, String> {
    fs::write(folder.path("q/recipe.json"), recipe).unwrap();
    quantize(&folder.path("q/recipe.json"), &folder.path("w.dqt"), true)
}

#[test]
fn binary_values_round_away_from_zero_and_tables_are_copied() {
    let folder = folder();
    let notes = run(&folder, &format!("\u{feff}{}", recipe(&folder))).unwrap();
    // The F32 nearest 1.005 is below it.
    assert_eq!(folder.values("w.dqt", "w", 2), [13, 100, -63, 250]);
    assert_eq!(folder.values("w.dqt", "table", 6), [-300, 4]);
    let bytes = folder.bytes("w.dqt");
    assert_noted(&notes, "left out 4 tensor(s)");
    assert_noted(&notes, &format!("2 tensor(s), {} bytes", bytes.len()));
    assert_noted(&notes, &sha256(&bytes));
    let listing = folder.listing("w.dqt");
    assert!(listing.contains("creator \"me\"\nuser \"model\" = \"tiny\""), "{listing}");
    assert!(listing.contains(&sha256(&bytes_of(&[13, 100, -63, 250]))), "{listing}");
}

#[test]
fn a_narrow_float_is_the_f32_that_it_equals() {
    for (dtype, bytes) in [
        ("F16", bytes_of(&[0x3C80_u16, 0xC280])),
        ("BF16", bytes_of(&[0x3F90_u16, 0xC050])),
        ("F8_E4M3", vec![0x39, 0xC5]),
    ] {
        let folder = Folder::with(&[("q/w", &shard(&[("w", dtype, &[2], bytes)]))]);
        for stated in [dtype, "F32"] {
            let recipe = json!({
                "recipe": 1, "logical_width": 16, "bound": 999,
                "source": {"safetensors": "w", "dtype": stated},
                "tensors": {"w": {"scale": 2, "shape": [2]}},
            });
            run(&folder, &recipe.to_string()).unwrap();
            assert_eq!(folder.values("w.dqt", "w", 2), [113, -325], "{dtype}");
        }
    }
}

#[test]
fn every_fault_has_its_code_and_leaves_the_earlier_file() {
    let one = |name: &str, shape: Value| json!({name: {"scale": 0, "shape": shape}});
    let folder = folder();
    for (place, value, code, words) in [
        ("/bound", json!(299), "E033", "'table': element 0 is -300 at scale 6, past the bound 299"),
        ("/tensors/w/scale", json!(22), "E033", "'w': element 0 is 1250000000000000000000 at"),
        ("/tensors/w/scale", json!(23), "E032", "0..22"),
        ("/tensors/w/shape", json!([4]), "E032", "its shape is [2x2], and the recipe says [4]"),
        ("/tensors/w", json!({"scale": 2, "shape": [2, 2], "sha256": ""}), "E032", "pins"),
        ("/tensors/w", json!({"scale": 2, "shape": [2, 2], "sha265": ""}), "E032", "sha265"),
        ("/tensors/table/shape", json!([3]), "E032", "needs 12 bytes, and the file has 8"),
        ("/tensors/table/sha256", json!("00"), "E032", "table.bin: its SHA-256 is"),
        ("/tensors/table/from", json!("table.bin"), "E032", "i32:PATH"),
        ("/tensors", one("nan", json!([1])), "E032", "element 0 is NaN"),
        ("/tensors", one("double", json!([1])), "E032", "its type is F64"),
        ("/tensors", one("twice", json!([])), "E032", "two tensors"),
        ("/tensors", one("v", json!([])), "E032", "no tensor is named 'v'"),
        ("/tensors", one("a/b", json!([])), "E032", "1 to 256"),
        ("/logical_width", json!(8), "E032", "past the logical_width 8"),
        ("/logical_width", json!(12), "E032", "8, 16, 32 or 64"),
        ("/recipe", json!(2), "E032", "must be 1"),
        ("/user/model", json!("a\"b"), "E032", "printable ASCII"),
        ("/source/dtype", json!("F16"), "E032", "its type is F32, and the recipe says F16"),
        ("/source/dtype", json!("I32"), "E032", "\"dtype\" must be"),
        ("/source/sha256", json!("00"), "E032", "w.safetensors: its SHA-256 is"),
        ("/source/safetensors", json!("absent"), "E032", "absent: cannot read"),
    ] {
        let mut recipe = recipe(&folder);
        *recipe.pointer_mut(place).unwrap() = value;
        let refusal = run(&folder, &recipe.to_string());
        assert_refused(refusal.clone(), code);
        assert_refused(refusal, words);
        assert_eq!(folder.bytes("w.dqt"), b"earlier");
        assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
    }
    let repeated = recipe(&folder).to_string().replace("\"table\":", "\"w\":");
    assert_refused(run(&folder, &repeated), "\"w\" is given twice");
}
