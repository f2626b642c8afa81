//! Request ids: as they are echoed, and as they are compared.

use serde_json::value::RawValue;

use super::json::{self, Shape};

/// A string or an integer, kept as the client wrote it so that it is echoed exactly.
#[derive(Clone, Copy)]
pub(crate) struct Id<'a>(&'a RawValue);

/// What an id means. A cancellation may spell it differently from the request, as `1.0` for `1`.
#[derive(Debug, PartialEq)]
pub(crate) enum IdValue {
    Integer(i128),
    String(String),
    /// An id that neither of the others can hold, which equals only its own spelling.
    Spelling(String),
}

/// Up to here, an `f64` holds every integer.
const MAX_EXACT_FLOAT: f64 = (1_u64 << f64::MANTISSA_DIGITS) as f64;

impl<'a> Id<'a> {
    /// What JSON-RPC itself puts in a reply to a message whose id is unreadable.
    pub(crate) const NULL: Self = Self(RawValue::NULL);

    pub(crate) fn new(value: &'a RawValue) -> Option<Self> {
        // JSON Schema counts `1.0` and `1e3` as integers. Parsing would round, so this reads the text.
        let is_whole = |number: &str| {
            let (mantissa, exponent) = number.split_once(['e', 'E']).unwrap_or((number, ""));
            let (_, fraction) = mantissa.split_once('.').unwrap_or_default();
            fraction.bytes().all(|digit| digit == b'0') && !exponent.starts_with('-')
        };
        let legal = match json::shape(value) {
            Shape::Number => is_whole(value.get()),
            other => other == Shape::String,
        };
        legal.then_some(Self(value))
    }

    pub(crate) fn as_json(self) -> &'a RawValue {
        self.0
    }

    pub(crate) fn value(self) -> IdValue {
        let text = self.0.get();
        let from_float = || {
            let number: f64 = text.parse().ok()?;
            (number.abs() < MAX_EXACT_FLOAT).then_some(number as i128)
        };
        let integer = text.parse().ok().or_else(from_float).map(IdValue::Integer);
        integer
            .or_else(|| json::read(self.0).map(IdValue::String))
            .unwrap_or_else(|| IdValue::Spelling(text.into()))
    }
}

impl IdValue {
    /// The bytes that it holds on the heap.
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Integer(_) => 0,
            Self::String(text) | Self::Spelling(text) => text.len(),
        }
    }
}
