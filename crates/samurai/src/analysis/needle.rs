//! A client's pattern, ready to be looked for in any letter case.

use regex::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast, RepetitionKind, RepetitionRange};

use crate::Error;

const MAX_REGEX_BYTES: usize = 1 << 20;
/// One match cannot be interrupted, and takes time in proportion to this.
const MAX_EXPANDED_LENGTH: u64 = 1000;

pub(super) enum Needle {
    /// In lower case. Most patterns are words, and compiling one takes longer than the search.
    Word(String),
    Regex(Regex),
}

impl Needle {
    /// `argument` is the pattern's name, for an error.
    pub(super) fn new(argument: &str, pattern: &str) -> Result<Self, Error> {
        let is_literal = |byte: u8| byte.is_ascii_alphanumeric() || b" -_/:=@".contains(&byte);
        if pattern.len() as u64 <= MAX_EXPANDED_LENGTH && pattern.bytes().all(is_literal) {
            return Ok(Self::Word(pattern.to_ascii_lowercase()));
        }
        let invalid =
            |cause: &str| Error::Failed(format!("{argument} is not a valid regex: {cause}"));
        let syntax = ast::parse::Parser::new().parse(pattern);
        let syntax = syntax.map_err(|error| invalid(&error.kind().to_string()))?;
        if expanded_length(&syntax) > MAX_EXPANDED_LENGTH {
            return Err(Error::Failed(format!(
                "{argument} would be slow to match: with its repeats written out, it is longer \
                 than {MAX_EXPANDED_LENGTH} characters; use * or + in place of a large count"
            )));
        }
        let regex =
            RegexBuilder::new(pattern).case_insensitive(true).size_limit(MAX_REGEX_BYTES).build();
        regex.map(Self::Regex).map_err(|error| {
            let error = error.to_string();
            invalid(error.lines().last().unwrap_or_default().trim_start_matches("error: "))
        })
    }

    pub(super) fn is_in(&self, text: &str) -> bool {
        match self {
            Self::Word(word) => text.to_ascii_lowercase().contains(word),
            Self::Regex(regex) => regex.is_match(text),
        }
    }

    pub(super) fn is_word(&self) -> bool {
        matches!(self, Self::Word(_))
    }

    pub(super) fn is_one_letter(&self) -> bool {
        matches!(self, Self::Word(word) if word.len() == 1)
    }
}

/// How many characters and classes a regex has once its counted repeats are written out.
/// The parser limits the nesting, and so the depth of this recursion.
fn expanded_length(syntax: &Ast) -> u64 {
    let sum = |parts: &[Ast]| parts.iter().map(expanded_length).fold(0, u64::saturating_add);
    match syntax {
        Ast::Repetition(repetition) => {
            let times = match repetition.op.kind {
                RepetitionKind::Range(
                    RepetitionRange::Exactly(times)
                    | RepetitionRange::AtLeast(times)
                    | RepetitionRange::Bounded(_, times),
                ) => times.max(1),
                _ => 1,
            };
            expanded_length(&repetition.ast).saturating_mul(times.into())
        }
        Ast::Group(group) => expanded_length(&group.ast),
        Ast::Alternation(alternation) => sum(&alternation.asts),
        Ast::Concat(concatenation) => sum(&concatenation.asts),
        _ => 1,
    }
}
