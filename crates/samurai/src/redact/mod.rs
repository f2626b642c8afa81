//! Text from other programs: raw for the rules, masked for people and searches.

mod assignments;
mod names;
mod programs;
mod secrets;
mod shapes;
mod text;
mod words;

pub use text::{RawText, Text};

/// A stretch of a text, in bytes.
type Span = std::ops::Range<usize>;
