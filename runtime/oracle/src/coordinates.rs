//! Between an element's row-major index and its place along each axis.

/// The coordinates of an element, from the last axis to the first.
pub fn backward(element: usize, shape: &[i64]) -> impl Iterator<Item = i64> {
    shape.iter().rev().scan(element as i64, |rest, &length| {
        let coordinate = *rest % length;
        *rest /= length;
        Some(coordinate)
    })
}

pub fn of(element: usize, shape: &[i64]) -> Vec<i64> {
    let mut coordinates = Vec::from_iter(backward(element, shape));
    coordinates.reverse();
    coordinates
}

/// `None` outside the shape.
pub fn element(coordinates: impl IntoIterator<Item = i64>, shape: &[i64]) -> Option<usize> {
    let step = |index, (at, &length)| (0..length).contains(&at).then(|| index * length + at);
    coordinates.into_iter().zip(shape).try_fold(0, step).map(|index| index as usize)
}

/// The element of the shape `from` that stands at this one of the shape `to`, once it is broadcast.
pub fn source(element: usize, from: &[i64], to: &[i64]) -> usize {
    if from == to {
        return element;
    }
    let axes = backward(element, to).chain(std::iter::repeat(0)).zip(from.iter().rev());
    let step = |(index, stride), (at, &length)| (index + at % length * stride, stride * length);
    axes.fold((0, 1), step).0 as usize
}
