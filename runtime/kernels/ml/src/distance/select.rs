//! Picks the nearest references from their estimates, in the order of (distance, index).

use bytemuck::{Pod, Zeroable};

use crate::Rows;

/// Estimates that are ruled out together, by a vectorised comparison.
const STRETCH: usize = 16;

/// A squared distance above an index, so that integer order is the order of nearness.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Pod, Zeroable)]
#[repr(transparent)]
pub struct Neighbour(u128);

impl Neighbour {
    const NONE: Neighbour = Neighbour(u128::MAX);

    fn new(distance: u128, index: usize) -> Self {
        Neighbour(distance << 32 | index as u128)
    }

    pub fn index(self) -> usize {
        self.0 as u32 as usize
    }

    fn estimate(self) -> i32 {
        (self.0 >> 32).min(i32::MAX as u128) as i32
    }
}

/// From one query to every reference.
#[derive(Clone, Copy)]
pub struct Distances<'a> {
    pub(super) query: &'a [i32],
    pub(super) references: Rows<'a>,
    pub(super) estimates: &'a [i32],
    /// Zero if the estimates are exact.
    pub(super) slack: u32,
}

impl Distances<'_> {
    /// The index of the nearest reference.
    #[inline]
    pub fn nearest(self) -> i32 {
        let (mut first, mut second) = (u64::MAX, u64::MAX);
        for (&estimate, index) in self.estimates.iter().zip(0..) {
            let key = (estimate as u64) << 32 | index;
            (first, second) = (first.min(key), second.min(first.max(key)));
        }
        if self.slack == 0 || second >> 32 > self.reach((first >> 32) as i32) as u64 {
            return first as i32;
        }
        let mut nearest = [Neighbour::NONE];
        self.measure((first >> 32) as i32, &mut nearest);
        nearest[0].index() as i32
    }

    /// Fills the heap with the nearest references, of which there are enough.
    pub fn find_nearest(self, heap: &mut [Neighbour]) {
        heap.fill(Neighbour::NONE);
        self.visit(i32::MAX, |index| {
            offer(heap, Neighbour::new(self.estimates[index] as u128, index));
            heap[0].estimate()
        });
        if self.slack != 0 {
            self.measure(heap[0].estimate(), heap);
        }
    }

    /// The greatest estimate of a reference that may be as near as one with this estimate.
    fn reach(self, estimate: i32) -> i32 {
        let steps = u64::from((estimate as u32).isqrt() + 1 + self.slack);
        (steps * steps).min(i32::MAX as u64) as i32
    }

    /// Fills the heap by exact distances, given the estimate of the last reference that it takes.
    fn measure(self, estimate: i32, heap: &mut [Neighbour]) {
        heap.fill(Neighbour::NONE);
        let reach = self.reach(estimate);
        self.visit(reach, |index| {
            let pairs = self.query.iter().zip(self.references.row(index));
            let squares = pairs.map(|(a, &b)| u128::from(u64::from(a.abs_diff(b)).pow(2)));
            offer(heap, Neighbour::new(squares.sum(), index));
            reach
        });
    }

    /// Visits the references whose estimates are within a limit, which each visit gives anew.
    fn visit(self, mut limit: i32, mut visit: impl FnMut(usize) -> i32) {
        let (stretches, rest) = self.estimates.as_chunks::<STRETCH>();
        let mut search = |limit: &mut i32, estimates: &[i32], first: usize| {
            for (&estimate, index) in estimates.iter().zip(first..) {
                if estimate <= *limit {
                    *limit = visit(index);
                }
            }
        };
        for (number, stretch) in stretches.iter().enumerate() {
            if stretch.iter().fold(false, |any, &estimate| any | (estimate <= limit)) {
                search(&mut limit, stretch, number * STRETCH);
            }
        }
        search(&mut limit, rest, stretches.len() * STRETCH);
    }
}

/// Replaces the farthest neighbour, which is at the top of the heap, by a nearer one.
fn offer(heap: &mut [Neighbour], newcomer: Neighbour) {
    if newcomer >= heap[0] {
        return;
    }
    let mut place = 0;
    loop {
        let children = 2 * place + 1..heap.len().min(2 * place + 3);
        match children.max_by_key(|&child| heap[child]) {
            Some(child) if heap[child] > newcomer => (heap[place], place) = (heap[child], child),
            _ => break,
        }
    }
    heap[place] = newcomer;
}
