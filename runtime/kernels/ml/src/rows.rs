//! A matrix of samples, and what every algorithm asks of one.

use core::slice::ChunksExact;

use crate::machine::{Machine, OutOfMemory};

/// Row-major, with at least one feature.
#[derive(Clone, Copy)]
pub struct Rows<'a> {
    pub elements: &'a [i32],
    pub features: usize,
}

impl<'a> Rows<'a> {
    pub(crate) fn count(self) -> usize {
        self.elements.len() / self.features
    }

    #[inline]
    pub(crate) fn row(self, index: usize) -> &'a [i32] {
        &self.elements[index * self.features..][..self.features]
    }

    #[inline]
    pub(crate) fn iter(self) -> ChunksExact<'a, i32> {
        self.elements.chunks_exact(self.features)
    }

    /// Runs of up to `length` rows.
    pub(crate) fn runs(self, length: usize) -> impl Iterator<Item = Rows<'a>> {
        self.elements.chunks(length * self.features).map(move |elements| Rows { elements, ..self })
    }
}

/// The least and the greatest value of each feature.
pub(crate) struct Bounds<'a> {
    pub lows: &'a [i32],
    highs: &'a [i32],
}

impl<'a> Bounds<'a> {
    pub fn of(sets: &[Rows], machine: Machine<'a>) -> Result<Self, OutOfMemory> {
        let features = sets[0].features;
        let (lows, highs) = machine.zeros(2 * features)?.split_at_mut(features);
        lows.fill(i32::MAX);
        highs.fill(i32::MIN);
        for row in sets.iter().flat_map(|rows| rows.iter()) {
            for ((low, high), &value) in lows.iter_mut().zip(&mut *highs).zip(row) {
                (*low, *high) = (value.min(*low), value.max(*high));
            }
        }
        Ok(Bounds { lows, highs })
    }

    pub fn spans(&self) -> impl Iterator<Item = u32> {
        self.lows.iter().zip(self.highs).map(|(low, &high)| low.abs_diff(high))
    }
}

/// The distinct labels, rising.
pub(crate) fn classes<'a>(labels: &[i32], machine: Machine<'a>) -> Result<&'a [i32], OutOfMemory> {
    let sorted = machine.zeros(labels.len())?;
    sorted.copy_from_slice(labels);
    sorted.sort_unstable();
    let mut count = 1;
    for index in 1..sorted.len() {
        if sorted[index] != sorted[count - 1] {
            sorted[count] = sorted[index];
            count += 1;
        }
    }
    Ok(&sorted[..count])
}

pub(crate) fn class_of(label: i32, classes: &[i32]) -> usize {
    classes.partition_point(|&class| class < label)
}
