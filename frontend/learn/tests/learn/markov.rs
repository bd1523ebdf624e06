use crate::{Run, assert_refused, run};

/// Probabilities as real numbers: the start, then the transitions, then the emissions.
fn probabilities(run: &Run, name: &str, places: u32) -> Vec<f64> {
    let certainty = 10_f64.powi(places as i32 + 1);
    run.payload(name)[2..].iter().map(|&stored| f64::from(stored) / certainty).collect()
}

fn normalised(weights: Vec<f64>) -> Vec<f64> {
    let total: f64 = weights.iter().sum();
    weights.iter().map(|weight| weight / total).collect()
}

/// One textbook round, by summing over every path. Also gives the old model's mean scale factor.
fn improved(model: &[f64], states: usize, sequences: &[Vec<usize>]) -> (Vec<f64>, f64) {
    let symbols = model.len() / states - states - 1;
    let (mut counts, mut factors) = (vec![0.0; model.len()], Vec::new());
    for sequence in sequences {
        // The positions in the model of the probabilities that each path multiplies.
        let paths = |steps: usize| {
            (0..states.pow(steps as u32)).map(move |path| {
                let state = |step: usize| path / states.pow(step as u32) % states;
                let moves = (1..steps).map(|step| states * (1 + state(step - 1)) + state(step));
                let emitted = (0..steps)
                    .map(|step| states * (states + 1) + state(step) * symbols + sequence[step]);
                Vec::from_iter([state(0)].into_iter().chain(moves).chain(emitted))
            })
        };
        let chance = |path: &[usize]| path.iter().map(|&at| model[at]).product::<f64>();
        let mut likelihood = 1.0;
        for steps in 1..=sequence.len() {
            let longer: f64 = paths(steps).map(|path| chance(&path)).sum();
            factors.push(longer / std::mem::replace(&mut likelihood, longer));
        }
        for path in paths(sequence.len()) {
            path.iter().for_each(|&at| counts[at] += chance(&path) / likelihood);
        }
    }
    let (of_states, of_symbols) = counts.split_at(states * (states + 1));
    let rows = of_states.chunks(states).chain(of_symbols.chunks(symbols));
    let model = rows.flat_map(|row| normalised(row.to_vec())).collect();
    (model, factors.iter().sum::<f64>() / factors.len() as f64)
}

#[test]
fn a_round_is_that_of_baum_welch_within_rounding() {
    for (places, states, symbols, tolerance) in
        [(2, 2, 3, 0.004), (3, 3, 2, 0.0005), (3, 2, 6, 0.0005)]
    {
        let mut random = fastrand::Rng::with_seed(symbols as u64);
        let sequences: Vec<Vec<usize>> = (0..12)
            .map(|row| (0..5).map(|_| random.usize(..symbols).min(row % symbols)).collect())
            .collect();
        let unit = 10_usize.pow(places);
        let stored: Vec<Vec<_>> =
            sequences.iter().map(|row| row.iter().map(|symbol| symbol * unit).collect()).collect();
        let items = format!(
            "in::O = {stored:?};
            calc::ml::hmm fit(O) {{ states: {states}, symbols: {symbols}, steps: 5, iters: [2, 3] }}
            return old, old_score, s0, b0, new, new_score, s1, b1;"
        );
        let run = run(places, &items);
        let (expected, score) = improved(&probabilities(&run, "old", places), states, &sequences);
        for (found, expected) in probabilities(&run, "new", places).into_iter().zip(expected) {
            assert!((found - expected).abs() < tolerance, "{found} for {expected} in {items}");
        }
        let found = f64::from(run.data("old_score")[0]) / (unit * unit) as f64;
        assert!((found - score).abs() < tolerance, "{found} for {score}");
        assert_eq!(run.results["old_score"].shape(), [1, 1]);
        assert_eq!(run.data("b0"), run.data("b1"));
        assert!(run.data("b0") < run.data("old_score") && run.notes.is_empty());
    }
}

#[test]
fn only_a_seed_other_than_zero_moves_the_start() {
    let fit = "in::O = [[0, 100]];
        calc::ml::hmm fit(O) { symbols: 3, steps: 2, iters: 0, seed: [0, 7] } return plain, seeded;";
    let run = run(2, fit);
    let (plain, seeded) = (run.payload("plain"), run.payload("seeded"));
    assert_eq!(plain, [2, 3, 500, 500, 800, 200, 200, 800, 400, 300, 300, 300, 300, 400]);
    assert_ne!(plain, seeded);
    assert!(plain.iter().zip(seeded).all(|(plain, seeded)| (plain - seeded).abs() <= plain / 10));
}

#[test]
fn a_value_that_is_no_symbol_is_refused() {
    for stray in [-100, 1, 200] {
        let fit = "calc::ml::hmm fit(O) { symbols: 2, steps: 3 } return m;";
        let items = format!("in::O = [[0, 100, {stray}]]; {fit}");
        assert_refused(2, &items, "none of the symbols 0 to 1");
    }
}

#[test]
fn a_stack_of_matrices_is_refused() {
    let items =
        "in::O = [[[0, 100]], [[100, 0]]]; calc::ml::hmm fit(O) { symbols: 2, steps: 2 } return m;";
    assert_refused(2, items, "'O' [2x1x2]");
}
