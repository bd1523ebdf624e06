//! Finds a cycle in a directed graph, without recursion.

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    Waiting,
    OnPath,
    Done,
}

/// Gives the nodes of one cycle, each with the label of its edge to the next.
pub fn find<Label: Copy>(edges: &[Vec<(usize, Label)>]) -> Option<Vec<(usize, Label)>> {
    let mut visits = vec![Visit::Waiting; edges.len()];
    for root in 0..edges.len() {
        // Each node on the path, with how many of its edges have been taken.
        let mut path = vec![(root, 0)];
        while let Some((node, taken)) = path.last_mut() {
            let edge = edges[*node].get(*taken).filter(|_| visits[*node] != Visit::Done);
            let Some(&(next, _)) = edge else {
                visits[*node] = Visit::Done;
                path.pop();
                continue;
            };
            visits[*node] = Visit::OnPath;
            *taken += 1;
            if visits[next] == Visit::OnPath {
                let cycle = path.into_iter().skip_while(|&(node, _)| node != next);
                return Some(cycle.map(|(node, taken)| (node, edges[node][taken - 1].1)).collect());
            }
            path.push((next, 0));
        }
    }
    None
}

/// Writes a cycle as `a -> b -> a`, leaving out the middle of a long one.
pub fn describe<'a>(names: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 8;
    let mut names: Vec<&str> = names.take(SHOWN + 1).collect();
    if let Some(surplus) = names.get_mut(SHOWN) {
        *surplus = "...";
    }
    names.extend(names.first().copied());
    names.join(" -> ")
}
