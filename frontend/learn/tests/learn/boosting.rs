use crate::{examples, run, sigmoid};

struct Keys {
    places: u32,
    depth: usize,
    bins: i32,
    eta: i32,
    l2: i32,
    least_hessian: i32,
}

/// Appends one tree to the payload, and moves the logits.
fn grow(
    keys: &Keys,
    rows: &[Vec<i32>],
    labels: &[i32],
    logits: &mut [i32],
    payload: &mut Vec<i32>,
) {
    let unit = 10_i32.pow(keys.places);
    let odds = sigmoid(keys.places, logits);
    let shrinking = odds.iter().zip(labels).map(|(p, y)| (p - y).abs()).sum::<i32>() / 32767 + 1;
    let sums = |members: &[usize]| {
        let pull: i32 = members.iter().map(|&row| labels[row] - odds[row]).sum();
        let hessian: i32 = members.iter().map(|&row| odds[row] * (unit - odds[row]) / unit).sum();
        (pull / shrinking, (hessian + keys.l2) / shrinking, hessian)
    };
    let score = |members: &[usize]| {
        let (pull, weight, _) = sums(members);
        (pull * pull).checked_div(weight).unwrap_or(0)
    };
    let mut nodes = vec![Vec::from_iter(0..rows.len())];
    let (mut features, mut thresholds) = (Vec::new(), Vec::new());
    for _ in 0..keys.depth {
        let mut children = [Vec::new(), Vec::new()];
        for members in &nodes {
            let mut best = (score(members), 0, i32::MAX, (members.clone(), Vec::new()));
            for feature in 0..rows[0].len() {
                let column = || rows.iter().map(|row| row[feature]);
                let (least, most) = (column().min().unwrap(), column().max().unwrap());
                for step in 1..=keys.bins {
                    let threshold = least + (most - least) * step / (keys.bins + 1);
                    let (left, right): (Vec<_>, Vec<_>) =
                        members.iter().partition(|&&row| rows[row][feature] <= threshold);
                    let gain = score(&left) + score(&right);
                    if gain > best.0 && sums(&left).2.min(sums(&right).2) >= keys.least_hessian {
                        best = (gain, feature as i32, threshold, (left, right));
                    }
                }
            }
            let (_, feature, threshold, (left, right)) = best;
            features.push(feature);
            thresholds.push(threshold);
            children[0].push(left);
            children[1].push(right);
        }
        nodes = children.concat();
    }
    payload.extend(features.into_iter().chain(thresholds));
    for members in &nodes {
        let (pull, weight, _) = sums(members);
        let leaf = (keys.eta * pull).checked_div(weight).unwrap_or(0);
        members.iter().for_each(|&row| logits[row] += leaf);
        payload.push(leaf);
    }
}

#[test]
fn the_products_grow_the_trees_that_plain_loops_do() {
    let cases = [
        (40, 1, Keys { places: 2, depth: 1, bins: 2, eta: 30, l2: 100, least_hessian: 75 }),
        (60, 3, Keys { places: 2, depth: 3, bins: 8, eta: 30, l2: 100, least_hessian: 75 }),
        (50, 2, Keys { places: 1, depth: 6, bins: 4, eta: 10, l2: 0, least_hessian: 0 }),
        // Its sums are too large to square.
        (300, 2, Keys { places: 4, depth: 2, bins: 16, eta: 5000, l2: 9000, least_hessian: 20000 }),
    ];
    for ((count, features, keys), seed) in cases.into_iter().zip(0..) {
        let Keys { places, depth, bins, eta, l2, least_hessian } = keys;
        let (rows, classes) = examples(seed, count, features, 900);
        let labels: Vec<_> = classes.iter().map(|&up| i32::from(up) * 10_i32.pow(places)).collect();
        let (mut logits, mut payload) = (vec![0; count], vec![3, depth as i32]);
        (0..3).for_each(|_| grow(&keys, &rows, &labels, &mut logits, &mut payload));
        let items = format!(
            "in::X = {rows:?}; in::y = {labels:?};
            calc::ml::xgboost fit(X, y) {{
                features: {features}, rounds: 3, depth: {depth}, bins: {bins}, eta: {eta}, l2: {l2},
                min_child_hess: {least_hessian}
            }} return model, loss;"
        );
        let run = run(places, &items);
        assert_eq!(run.payload("model"), payload);
        let errors = sigmoid(places, &logits).into_iter().zip(labels).map(|(p, y)| p - y);
        let loss = errors.map(|error| i64::from(error).pow(2)).sum::<i64>() / count as i64;
        assert_eq!(run.data("loss"), [loss as i32]);
        assert!(run.notes.is_empty(), "{:?}", run.notes);
    }
}

const GROUPS: &str = "in::X = [[100], [200], [150], [230], [700], [800], [750], [670]];
    in::y = [0, 0, 0, 0, 100, 100, 100, 100];";

#[test]
fn the_published_figures() {
    let fit = "calc::ml::xgboost fit(X, y) { features: 1, rounds: 4, depth: 2, bins: 4 } return m;";
    let run = run(2, &format!("{GROUPS}{fit}"));
    let trees = || run.payload("m")[2..].chunks(10);
    assert!(trees().all(|tree| tree[3..6] == [240, i32::MAX, i32::MAX]));
    let logits = [6, 7].map(|leaf| trees().map(|tree| tree[leaf]).sum());
    assert_eq!(sigmoid(2, &logits), [27, 73]);
}

#[test]
fn a_fit_with_no_legal_split_says_so() {
    let fit = "calc::ml::xgboost fit(X, y) { features: 1, min_child_hess: 101 } return m;";
    run(2, &format!("{GROUPS}{fit}")).says("lower min_child_hess");
}
