//! Nearest neighbours.

use core::cmp::Reverse;

use mnc_descriptors::model::{Algorithm, Knn};

use crate::distance::{Neighbour, Search};
use crate::machine::OutOfMemory;
use crate::question::Question;
use crate::rows::{Bounds, classes};
use crate::{Fitted, Rows, Training};

impl<'a> Training<'a> {
    pub fn knn(self, labels: &[i32], k: usize) -> Fitted<'a> {
        let parts = [&[k as i32, labels.len() as i32], labels, self.rows.elements];
        self.model(Algorithm::Knn, classes(labels, self.machine)?.len(), &parts)
    }
}

pub fn predict(Knn { k, labels, rows }: Knn, question: Question) -> Result<(), OutOfMemory> {
    let (queries, machine) = (question.rows, question.machine);
    let known = Rows { elements: rows, ..queries };
    let bounds = Bounds::of(&[queries, known], machine)?;
    let heap_words = k * size_of::<Neighbour>() / size_of::<i32>();
    let mut search = Search::new(queries, labels.len(), bounds, heap_words + k, machine)?;
    search.run(known, question.answers, |from, room| {
        let (heap, rest) = room.split_at_mut(heap_words);
        let (neighbours, votes) = (bytemuck::cast_slice_mut(heap), &mut rest[..k]);
        from.find_nearest(neighbours);
        for (vote, neighbour) in votes.iter_mut().zip(neighbours) {
            *vote = labels[neighbour.index()];
        }
        votes.sort_unstable();
        let parties = votes.chunk_by(|one, next| one == next);
        parties.min_by_key(|party| Reverse(party.len())).map_or(0, |party| party[0])
    });
    question.narrow_in_place();
    Ok(())
}
