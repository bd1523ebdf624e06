//! Reads numbers from their digits, with no binary float in between.

/// The integer part of a number, saturated to int64.
pub fn truncated(text: &str) -> i64 {
    shifted(text.split('.').next().unwrap_or(text), 0)
}

/// The value that a flow sees: the integer part, saturated to int64 and then wrapped.
pub fn wrapped(text: &str) -> i32 {
    truncated(text) as i32
}

pub fn is_zero(text: &str) -> bool {
    !text.contains(|digit| matches!(digit, '1'..='9'))
}

/// The number times `10^places`, rounded half away from zero and saturated to int64.
pub fn shifted(text: &str, places: u32) -> i64 {
    let unsigned = text.trim_start_matches('-');
    let (whole, fraction) = unsigned.split_once('.').unwrap_or((unsigned, ""));
    let mut fraction = fraction.bytes().chain(std::iter::repeat(b'0'));
    let digits = whole.bytes().chain(fraction.by_ref().take(places as usize));
    let append = |sum: u64, digit: u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    let magnitude = i128::from(digits.fold(0, append)) + i128::from(fraction.next() >= Some(b'5'));
    let value = if text.starts_with('-') { -magnitude } else { magnitude };
    value.clamp(i64::MIN.into(), i64::MAX.into()) as i64
}
