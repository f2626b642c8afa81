//! Matching against the fixed patterns and word lists of the rules.

use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};

pub(crate) const SHELLS: &str =
    "sh bash dash zsh ksh ash fish csh tcsh busybox powershell pwsh cmd";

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
        let compile = || {
            let mut builder = RegexBuilder::new(self.source);
            builder.unicode(false).ignore_whitespace(true).dot_matches_new_line(true).build()
        };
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
    entry_in(list, word).is_some()
}

/// Like [`listed`], but gives the list's own spelling, which is safe to quote.
pub(crate) fn entry_in<'a>(list: &'a str, word: &str) -> Option<&'a str> {
    list.split_ascii_whitespace().find(|entry| entry.eq_ignore_ascii_case(word))
}

/// A program's name without its folder or `.exe`.
pub(crate) fn program_name(path: &str) -> &str {
    let name = path.rsplit(['/', '\\']).next().unwrap_or(path);
    name.strip_suffix(".exe").unwrap_or(name)
}
