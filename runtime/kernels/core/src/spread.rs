//! Works out how an operand broadcasts, where the compiler did not know the shapes.

use mnc_ops::shape::count;

/// How the elements of one shape fill another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fill {
    Whole,
    OneElement,
    /// The operand is a row of this length, which repeats.
    Row(i64),
    /// Each of its elements fills a row of this length.
    Column(i64),
    Mixed,
}

/// The lengths of `to` from the last axis on, but for those of 1, and whether `from` has them too.
fn axes<'a>(from: &'a [i64], to: &'a [i64]) -> impl Iterator<Item = (i64, bool)> + Clone + 'a {
    let own = from.iter().rev().chain(core::iter::repeat(&1));
    to.iter()
        .rev()
        .zip(own)
        .filter(|(length, _)| **length != 1)
        .map(|(&length, &own)| (length, own != 1))
}

impl Fill {
    pub fn of(from: &[i64], to: &[i64]) -> Fill {
        match [count(from), count(to)] {
            [own, all] if own == all || all == 0 => return Fill::Whole,
            [1, _] => return Fill::OneElement,
            _ => {}
        }
        let is_row = axes(from, to).next().is_some_and(|(_, is_own)| is_own);
        let is_inner = |&(_, is_own): &(i64, bool)| is_own == is_row;
        let width = axes(from, to).take_while(is_inner).map(|(length, _)| length).product();
        match axes(from, to).skip_while(is_inner).any(|axis| is_inner(&axis)) {
            true => Fill::Mixed,
            false if is_row => Fill::Row(width),
            false => Fill::Column(width),
        }
    }

    pub fn width(self) -> Option<i64> {
        if let Fill::Row(width) | Fill::Column(width) = self { Some(width) } else { None }
    }

    /// The shift and the step that read it in rows of this width, if any do.
    pub fn strides(self, width: Option<i64>) -> Option<[i64; 2]> {
        match self {
            Fill::Whole => Some([0, 1]),
            Fill::OneElement => Some([0, 0]),
            Fill::Row(own) if Some(own) == width => Some([-own, 1]),
            Fill::Column(own) if Some(own) == width => Some([1, 0]),
            Fill::Row(_) | Fill::Column(_) | Fill::Mixed => None,
        }
    }
}

/// Writes out the broadcast, one run along the last axis at a time.
pub fn expand(from: &[i64], to: &[i64], source: &[i32], target: &mut [i32]) {
    let mut outer = axes(from, to);
    let (length, is_own) = outer.next().unwrap_or((1, true));
    for (step, run) in target.chunks_exact_mut(length as usize).enumerate() {
        let first = first_of(outer.clone(), step, if is_own { run.len() } else { 1 });
        if is_own {
            run.copy_from_slice(&source[first..][..run.len()])
        } else {
            run.fill(source[first])
        }
    }
}

/// Like [`expand`], where the last two axes of `from` stay as they are.
pub fn expand_matrices(from: &[i64], to: &[i64], source: &[i32], target: &mut [i32]) {
    let ((from, sides), to) = (from.split_at(from.len() - 2), &to[..to.len() - 2]);
    let size = count(sides) as usize;
    for (matrix, copy) in target.chunks_exact_mut(size.max(1)).enumerate() {
        copy.copy_from_slice(&source[first_of(axes(from, to), matrix, size)..][..size]);
    }
}

/// Where the operand's block of `stride` elements starts, for that step of these axes.
fn first_of(axes: impl Iterator<Item = (i64, bool)>, mut step: usize, mut stride: usize) -> usize {
    let mut first = 0;
    for (length, is_own) in axes.map(|(length, is_own)| (length as usize, is_own)) {
        if is_own {
            (first, stride) = (first + step % length * stride, stride * length);
        }
        step /= length;
    }
    first
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strides_and_expansion_agree_with_the_coordinates() {
        let (to, source) = ([2, 3, 1, 2], [10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21]);
        for kept in 0..16 {
            let from: [i64; 4] =
                core::array::from_fn(|axis| if kept >> axis & 1 == 1 { to[axis] } else { 1 });
            let (fill, mut target) = (Fill::of(&from, &to), [0; 12]);
            expand(&from, &to, &source, &mut target);
            for (position, element) in (0..).zip(target) {
                let at = [position / 6, position / 2 % 3, 0, position % 2];
                let index =
                    (0..4).fold(0, |index, axis| index * from[axis] + at[axis] % from[axis]);
                assert_eq!(element, source[index as usize], "{from:?}");
                if let Some([shift, step]) = fill.strides(fill.width()) {
                    assert_eq!(
                        position / fill.width().unwrap_or(12) * shift + position * step,
                        index
                    );
                }
            }
        }
        assert_eq!(Fill::of(&[3, 1, 1], &to), Fill::Mixed);
        assert_eq!(Fill::of(&[3, 1, 2], &to), Fill::Row(6));
    }
}
