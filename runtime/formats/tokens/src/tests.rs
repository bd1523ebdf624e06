use prost::Message;

use crate::spm::{Model, proto};
use crate::{Document, Vocabulary};

/// Written by version 0.1.0 from `GOLDEN_TEXT`. Every later release must read it.
const GOLDEN: &[u8] = include_bytes!("../golden/version1.mnv");
const GOLDEN_TEXT: &str = "sun moon\tmoon\r\n狼";

fn document(text: &str, most: Option<usize>) -> Document {
    Document::read(&mut text.as_bytes(), most).unwrap()
}

#[test]
fn the_golden_vocabulary_is_read_and_written_alike() {
    let vocabulary = document(GOLDEN_TEXT, None).vocabulary();
    assert_eq!(vocabulary.words(), ["moon", "sun", "狼"].map(str::as_bytes));
    assert_eq!(vocabulary.to_bytes().unwrap(), GOLDEN);
    assert_eq!(Vocabulary::read(&mut &*GOLDEN), Ok(vocabulary));
}

#[test]
fn every_truncation_and_changed_byte_of_a_vocabulary_is_refused() {
    for position in 0..GOLDEN.len() {
        let reason = Vocabulary::read(&mut &GOLDEN[..position]).unwrap_err();
        assert!(reason.contains("truncated"), "{reason}");
        for change in 1..=u8::MAX {
            let mut bytes = GOLDEN.to_vec();
            bytes[position] ^= change;
            assert!(Vocabulary::read(&mut bytes.as_slice()).is_err());
        }
    }
    assert!(Vocabulary::read(&mut &*[GOLDEN, b"x"].concat()).unwrap_err().contains("trailing"));
}

#[test]
fn ranking_follows_the_cut_and_ignores_a_byte_order_mark() {
    let cut = document("\u{feff}a b b a c c c", Some(5));
    let loaded = cut.encode(&cut.vocabulary()).unwrap();
    assert_eq!(loaded.tensor.data(), [2, 3, 3, 2, 4]);
    assert_eq!(loaded.notes, ["2 word(s) after the first 5 dropped"]);
}

#[test]
fn words_past_the_last_id_are_unknown() {
    let many = document(&String::from_iter((0..32_768).map(|word| format!("{word} "))), None);
    let loaded = many.encode(&many.vocabulary()).unwrap();
    assert_eq!(loaded.tensor.data()[32_765..], [32_767, 1, 1]);
    assert!(loaded.notes[0].starts_with("2 word(s) outside"));
}

#[test]
fn decoding_skips_pads_and_refuses_foreign_ids() {
    let (vocabulary, mut text) = (document(GOLDEN_TEXT, None).vocabulary(), Vec::new());
    let note = vocabulary.decode(&[0, 3, 1, 0, 4], &mut text).unwrap();
    assert_eq!((text.as_slice(), note.is_some()), ("sun <unk> 狼\n".as_bytes(), true));
    assert!([-1, 5].iter().all(|&id| vocabulary.decode(&[id], &mut text).is_err()));
}

fn model(pieces: &[(&str, f32, i32)], character_map: &[u8]) -> Result<Model, String> {
    let piece = |&(text, score, kind): &(&str, f32, i32)| proto::Piece {
        text: text.into(),
        score,
        kind: Some(kind),
    };
    let normalizer =
        proto::Normalizer { character_map: character_map.into(), ..Default::default() };
    let pieces = pieces.iter().map(piece).collect();
    let bytes =
        proto::Model { pieces, trainer: None, normalizer: Some(normalizer) }.encode_to_vec();
    Model::read(&mut bytes.as_slice())
}

const UNK: (&str, f32, i32) = ("<unk>", 0.0, proto::UNKNOWN);

#[test]
fn lines_become_padded_rows_and_a_tie_keeps_the_earlier_path() {
    let normal = [("\u{2581}", -1.0), ("a", -1.0), ("b", -1.0), ("ab", -2.0)];
    let pieces = [&[UNK][..], &normal.map(|(text, score)| (text, score, proto::NORMAL))].concat();
    let text = b"  ab \r\n\n\xFF?a a a\n";
    let loaded = model(&pieces, b"").unwrap().encode(&mut &text[..], 6).unwrap();
    let rows = [[0, 2, 5, 2, 1, 1], [0, 2, 1, 1, 1, 1], [0, 2, 3, 3, 2, 2]];
    assert_eq!(loaded.tensor.data(), rows.concat());
    assert_eq!(loaded.notes, ["1 line(s) cut to 6 ids"]);
}

#[test]
fn a_malformed_model_is_refused() {
    let a = ("a", -1.0, proto::NORMAL);
    for (pieces, map, words) in [
        (&[][..], &[][..], "no pieces"),
        (&[UNK], &[], "no pieces"),
        (&[a], &[], "<unk>"),
        (&[UNK, a, a], &[], "twice"),
        (&[UNK, ("", 0.0, proto::NORMAL)], &[], "empty piece"),
        (&[UNK, ("<0x00>", 0.0, proto::BYTE)], &[], "byte fallback"),
        (&[UNK, a], &[200, 0, 0, 0, 1], "character map"),
    ] {
        assert!(model(pieces, map).is_err_and(|reason| reason.contains(words)), "{words}");
    }
}
