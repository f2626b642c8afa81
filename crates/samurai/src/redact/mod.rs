//! Text from other programs: raw for the rules, masked for people and searches.
//!
//! Each kind of rule is one file, and takes time in proportion to the text.

mod assignments;
mod logins;
mod names;
mod programs;
mod secrets;
mod settings;
mod shapes;
mod text;
mod tokens;
mod values;
mod words;

pub use text::{RawText, Text};

/// A stretch of a text, in bytes.
type Span = std::ops::Range<usize>;
