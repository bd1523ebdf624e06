//! Arithmetic that stops at the end of int32, for the flows that judge a fit.

use std::ops::{Add, Div, Mul};

use crate::builder::Value;

/// A number of shape `[1]` that is not negative. `i32::MAX` stands for that or more, and sums and
/// products keep it so.
#[derive(Clone, Copy)]
pub struct Bound<'b>(pub Value<'b>);

impl<'b> Bound<'b> {
    /// The greatest magnitude among the elements.
    pub fn of(values: Value<'b>) -> Self {
        Bound(values.clipped(i32::MAX).abs().max())
    }

    pub fn is_too_large(self) -> Value<'b> {
        self.0.equals(i32::MAX)
    }

    fn constant(self, number: i32) -> Self {
        Bound(self.0.builder.vector(&[number]))
    }
}

impl<'b> Add for Bound<'b> {
    type Output = Self;

    fn add(self, right: Self) -> Self {
        let most = self.constant(i32::MAX).0;
        Bound(self.0.above(most - right.0).choose(most, self.0 + right.0))
    }
}

impl<'b> Mul for Bound<'b> {
    type Output = Self;

    fn mul(self, right: Self) -> Self {
        let most = self.constant(i32::MAX).0;
        Bound(self.0.above(most / right.0).and(right.0).choose(most, self.0 * right.0))
    }
}

impl Add<i32> for Bound<'_> {
    type Output = Self;

    fn add(self, right: i32) -> Self {
        self + self.constant(right)
    }
}

impl Mul<i32> for Bound<'_> {
    type Output = Self;

    fn mul(self, right: i32) -> Self {
        self * self.constant(right)
    }
}

impl Div<i32> for Bound<'_> {
    type Output = Self;

    fn div(self, right: i32) -> Self {
        Bound(self.is_too_large().choose(self.0, self.0 / right))
    }
}
