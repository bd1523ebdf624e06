//! Finds the best-scoring way to cut a normalised line into pieces.
//!
//! The scores are the model's own binary floats. They are only added and compared, which IEEE 754
//! defines exactly, so the ids are the same on every machine.

use mnc_formats::quoted;

use super::{prefixes, proto};

const UNKNOWN_PENALTY: f32 = 10.0;

pub struct Unigram {
    /// The pieces that text can match, sorted, each with its id and score.
    pieces: Vec<(Vec<u8>, (i32, f32))>,
    unknown_score: f32,
}

/// The last piece of the best path to one offset.
#[derive(Clone, Copy)]
struct Best {
    score: f32,
    start: usize,
    /// `None` is an unknown character.
    id: Option<i32>,
}

impl Unigram {
    pub fn new(pieces: Vec<proto::Piece>) -> Result<Self, String> {
        let mut all: Vec<_> = pieces.into_iter().zip(0..).collect();
        all.sort_unstable_by(|(one, _), (other, _)| one.text.cmp(&other.text));
        let of_kind =
            |kind| all.iter().map(|(piece, _)| piece).filter(move |piece| piece.kind() == kind);
        if all.first().ok_or("it has no pieces")?.0.text.is_empty() {
            return Err("it has an empty piece".to_owned());
        }
        if let Some(pair) = all.windows(2).find(|pair| pair[0].0.text == pair[1].0.text) {
            return Err(format!("it has the piece {} twice", quoted(&pair[0].0.text)));
        }
        if of_kind(proto::UNKNOWN).count() != 1 {
            return Err("it does not have exactly one <unk> piece".to_owned());
        }
        if of_kind(proto::BYTE).next().is_some() {
            return Err("it uses byte fallback".to_owned());
        }
        if of_kind(proto::NORMAL).chain(of_kind(proto::USER_DEFINED)).next().is_none() {
            return Err("it has no pieces that text can match".to_owned());
        }
        let lowest = of_kind(proto::NORMAL).map(|piece| piece.score).fold(f32::MAX, f32::min);
        let pieces = all.into_iter().filter_map(|(piece, id)| {
            let score = match piece.kind() {
                proto::NORMAL => piece.score,
                // Above any log-probability, and higher for a longer piece.
                proto::USER_DEFINED => 0.1 * (piece.text.len() - 1) as f32,
                _ => return None,
            };
            Some((piece.text, (id, score)))
        });
        Ok(Unigram { pieces: pieces.collect(), unknown_score: lowest - UNKNOWN_PENALTY })
    }

    /// The pieces' ids, with one `None` for each run of unknown characters.
    pub fn segment(&self, text: &[u8]) -> Vec<Option<i32>> {
        let mut best: Vec<Option<Best>> = vec![None; text.len() + 1];
        let mut start = 0;
        while start < text.len() {
            let so_far = best[start].map_or(0.0, |best| best.score);
            let mut offer = |length: usize, id, score: f32| {
                let (slot, score) = (&mut best[start + length], so_far + score);
                if slot.is_none_or(|best| score > best.score) {
                    *slot = Some(Best { score, start, id });
                }
            };
            let character = (text[start].leading_ones() as usize).clamp(1, text.len() - start);
            let mut is_known = false;
            for (piece, (id, score)) in prefixes(&self.pieces, &text[start..]) {
                offer(piece.len(), Some(*id), *score);
                is_known |= piece.len() == character;
            }
            if !is_known {
                offer(character, None, self.unknown_score);
            }
            start += character;
        }
        let path = std::iter::successors(best[text.len()], |last| best[last.start]);
        let mut ids: Vec<_> = path.map(|piece| piece.id).collect();
        ids.dedup_by(|one, other| one.is_none() && other.is_none());
        ids.reverse();
        ids
    }
}
