//! Posterior decoding, in the truncating arithmetic of the flows that fit an hmm.

use mnc_descriptors::model::{Hmm, MAX_STATES, Model};

use crate::machine::OutOfMemory;
use crate::question::Question;

pub fn predict(model: &Model, hmm: Hmm, question: Question) -> Result<(), OutOfMemory> {
    let cells = question.rows.features * hmm.states;
    question.answer(cells * (30 + 2 * hmm.states), cells, &|sequences, answers, room| {
        for sequence in sequences.iter() {
            let weights = &mut room[..cells];
            match model.places {
                2 => posteriors::<100, 1>(hmm, sequence, weights),
                _ => posteriors::<1000, 1000>(hmm, sequence, weights),
            }
            for step in weights.chunks(hmm.states) {
                // Of equal weights the last is kept, so they are visited backward.
                let likeliest = (0..hmm.states).rev().max_by_key(|&state| step[state]);
                answers.push(likeliest.unwrap_or(0) as i32);
            }
        }
    })
}

/// Writes the weight of each state at each step. Vectors sum to at most `10 * UNIT` and no
/// probability is above that, so every product fits.
fn posteriors<const UNIT: i32, const SHRINK: i32>(hmm: Hmm, sequence: &[i32], weights: &mut [i32]) {
    let (states, whole) = (hmm.states, 10 * UNIT);
    let observe = |prior: &[i32], symbol: i32, to: &mut [i32]| {
        let emissions = hmm.emissions[(symbol / UNIT) as usize..].iter().step_by(hmm.symbols);
        for ((to, prior), emission) in to.iter_mut().zip(prior).zip(emissions) {
            *to = prior * emission / SHRINK + 1;
        }
        let total: i32 = to.iter().sum();
        to.iter_mut().for_each(|weight| *weight = *weight * whole / total);
    };
    let (carried, observed) = (&mut [0; MAX_STATES][..states], &mut [0; MAX_STATES][..states]);

    carried.copy_from_slice(hmm.start);
    for (forward, &symbol) in weights.chunks_mut(states).zip(sequence) {
        observe(carried, symbol, forward);
        for (state, next) in carried.iter_mut().enumerate() {
            let arrivals = hmm.transitions[state..].iter().step_by(states);
            *next = arrivals.zip(&*forward).map(|(a, b)| a * b).sum::<i32>() / whole;
        }
    }
    carried.fill(whole);
    for (forward, &symbol) in weights.chunks_mut(states).zip(sequence).rev() {
        forward.iter_mut().zip(&*carried).for_each(|(weight, backward)| *weight *= backward);
        observe(carried, symbol, observed);
        for (earlier, departures) in carried.iter_mut().zip(hmm.transitions.chunks(states)) {
            *earlier = departures.iter().zip(&*observed).map(|(a, b)| a * b).sum::<i32>() / whole;
        }
    }
}
