//! The fixed-point definitions against the real numbers that they stand for.

use super::*;

#[test]
fn components_are_the_leading_eigenvectors() {
    let mut rng = Rng::with_seed(4);
    for (count, side, wanted, reach) in [(200, 24, 3, 900), (50, 8, 8, 1 << 26), (5, 12, 6, 9999)] {
        // Running sums correlate the features.
        let mut elements = draw(&mut rng, count * side, reach);
        for row in elements.chunks_mut(side) {
            (1..side).for_each(|feature| row[feature] += row[feature - 1] / 2);
        }
        let rows = Rows { elements: &elements, features: side };
        let fit = |components| {
            PLAIN.with(|machine| Training::new(rows, 0, machine).pca(components).unwrap().to_vec())
        };
        let (leading, all) = (fit(wanted), fit(side));
        let pca = Model::parse(&leading).unwrap().as_pca(wanted).unwrap();
        let full = Model::parse(&all).unwrap().as_pca(side).unwrap();
        let mean = |j: usize| rows.iter().map(|row| f64::from(row[j])).sum::<f64>() / count as f64;
        let means = Vec::from_iter((0..side).map(mean));
        let covariance = |i: usize, j: usize| {
            let centred = |row: &[i32], j: usize| f64::from(row[j]) - means[j];
            rows.iter().map(|row| centred(row, i) * centred(row, j)).sum::<f64>()
                / (count - 1) as f64
        };
        let tolerance = 1.0 + 1e-8 * pca.total.get() as f64;
        for (rank, loadings) in pca.loadings.chunks(side).enumerate() {
            let value = pca.variances[rank].get() as f64;
            assert!((value - full.variances[rank].get() as f64).abs() <= tolerance);
            let axis = Vec::from_iter(loadings.iter().map(|&x| f64::from(x) / f64::from(1 << 30)));
            assert!((axis.iter().map(|x| x * x).sum::<f64>() - 1.0).abs() < 1e-8);
            for i in 0..side {
                let image: f64 = (0..side).map(|j| covariance(i, j) * axis[j]).sum();
                assert!((image - value * axis[i]).abs() <= tolerance, "component {rank} of {side}");
            }
        }
    }
}

#[test]
fn naive_bayes_picks_the_likeliest_class() {
    let mut rng = Rng::with_seed(5);
    for reach in [30, 5000, i32::MAX] {
        let (elements, labels) = (draw(&mut rng, 300 * 11, reach), draw(&mut rng, 300, 3));
        let rows = Rows { elements: &elements, features: 11 };
        let slots = PLAIN.fit(Algorithm::NaiveBayes, rows, &labels, false).unwrap();
        let model = Model::parse(&slots).unwrap();
        let Payload::NaiveBayes(bayes) = model.payload else { panic!("another payload") };
        for (row, answer) in rows.iter().zip(PLAIN.predict(&model, rows).unwrap()) {
            let cost = |class: usize| {
                let term = |(&value, cell): (&i32, usize)| {
                    let variance = bayes.variances[cell].get() as f64;
                    (f64::from(value) - f64::from(bayes.means[cell])).powi(2) / variance
                        + variance.ln()
                };
                row.iter().zip(class * 11..).map(term).sum::<f64>()
                    - 2.0 * f64::from(bayes.counts[class]).ln()
            };
            let least = (0..bayes.labels.len()).map(cost).fold(f64::MAX, f64::min);
            assert!(cost(bayes.labels.binary_search(&answer).unwrap()) < least + 1e-3);
        }
    }
}
