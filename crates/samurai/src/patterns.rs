//! Matching against the fixed patterns and word lists of the rules.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

/// A regex that is compiled only once some text might match it, to keep start-up and memory small.
pub(crate) struct Pattern {
    source: &'static str,
    worth_trying: fn(&str) -> bool,
    compiled: OnceLock<Regex>,
}

impl Pattern {
    /// `source` is in verbose syntax, and its classes are ASCII.
    pub(crate) const fn new(worth_trying: fn(&str) -> bool, source: &'static str) -> Self {
        Self { source, worth_trying, compiled: OnceLock::new() }
    }

    #[expect(clippy::expect_used, reason = "the sources are constants, and tests use each one")]
    pub(crate) fn for_text(&self, text: &str) -> Option<&Regex> {
        let compile =
            || RegexBuilder::new(self.source).unicode(false).ignore_whitespace(true).build();
        (self.worth_trying)(text).then(|| self.compiled.get_or_init(|| compile().expect("valid")))
    }

    /// Where the first match starts.
    pub(crate) fn find(&self, text: &str) -> Option<usize> {
        Some(self.for_text(text)?.find(text.as_bytes())?.start())
    }
}

pub(crate) fn has_any(text: &str, clues: &[&str]) -> bool {
    clues.iter().any(|clue| text.contains(clue))
}

/// Whether `word` is one of the space-separated `list`, in any letter case.
pub(crate) fn listed(list: &str, word: &str) -> bool {
    list.split_ascii_whitespace().any(|entry| entry.eq_ignore_ascii_case(word))
}

/// A program's name without its folder or `.exe`.
pub(crate) fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}
