//! Adds up the terms that have each index.
//!
//! The items are the outer part. The buffers are the sums, the indices and the terms, and the words
//! are the length, the inner part and the number of indices.

use mnc_graph::ValueId;
use mnc_primitives::{BufferId, Index};

use super::scope::Scope;
use super::{Kernel, Launch, Routine};
use crate::native::emit::Ty;

pub fn launch(site: ValueId, buffers: [BufferId; 3], [outer, words @ ..]: &[Index; 4]) -> Launch {
    let routine = Routine { name: "scatter", emit: |it| scatter(it), has_vectors: false };
    let work = [outer.clone(), (&words[0] + &words[2]) * &words[1] * 4];
    Launch::new(Kernel::Tuned(routine), site, buffers.into(), words, work)
}

fn scatter(scope: &Scope) {
    let (b, [sums, indices, terms], [length, inner, count]) =
        (scope.b, scope.buffer_list(), scope.word_list());
    let (ty, zero) = (Ty::int(scope.bits[0]), b.index(0));
    b.each(scope.range, 1, |outer| {
        let sums = sums.offset(ty, outer * length * inner);
        b.each([zero, length * inner], 1, |at| sums.offset(ty, at).write(b.constant(ty, 0)));
        b.each([zero, count], 1, |slice| {
            let first = indices.at(slice).read(Ty::I32).to_int(64) * inner;
            b.each([zero, inner], 1, |at| {
                let (sum, term) =
                    (sums.offset(ty, first + at), terms.at((outer * count + slice) * inner + at));
                sum.write(sum.read(ty) + term.read(Ty::I32).to_int(ty.bits()));
            });
        });
    });
}
