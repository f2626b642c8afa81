//! Numbers as answers show them.

pub(crate) const MIB: u64 = 1 << 20;

pub(crate) fn tenths(number: impl Into<f64>) -> f64 {
    (number.into() * 10.0).round() / 10.0
}

pub(crate) fn hundredths(number: f64) -> f64 {
    (number * 100.0).round() / 100.0
}

pub(crate) fn percent(part: u64, whole: u64) -> f64 {
    tenths(100.0 * part as f64 / whole.max(1) as f64)
}

pub(crate) fn gib(bytes: u64) -> f64 {
    hundredths(bytes as f64 / (1024 * MIB) as f64)
}

/// For a sentence.
pub(crate) fn size(bytes: u64) -> bytesize::ByteSize {
    bytesize::ByteSize(bytes)
}
