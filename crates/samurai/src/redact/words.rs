//! The words of a command or a script.

use super::Span;

/// A part of a line, which knows where in the line it is.
#[derive(Clone, Copy)]
pub(super) struct Word<'a> {
    pub(super) text: &'a str,
    start: usize,
}

impl<'a> Word<'a> {
    pub(super) fn whole(line: &'a str) -> Self {
        Self { text: line, start: 0 }
    }

    /// `span` counts from the start of this word.
    pub(super) fn part(self, span: Span) -> Self {
        Self { start: self.start + span.start, text: &self.text[span] }
    }

    pub(super) fn after(self, bytes: usize) -> Self {
        self.part(bytes..self.text.len())
    }

    pub(super) fn span(self) -> Span {
        self.start..self.start + self.text.len()
    }

    pub(super) fn is_operator(self) -> bool {
        matches!(self.text, "|" | "&&" | "||" | ";")
    }

    /// A secret may start with a dash too, so only what plainly is a flag counts as one.
    pub(super) fn is_flag(self) -> bool {
        let name = self.text.split('=').next().unwrap_or_default();
        let is_plain = |byte: u8| byte.is_ascii_lowercase() || byte == b'-' || byte == b'_';
        match name.strip_prefix("--") {
            Some(name) => {
                let is_camel_case =
                    name.starts_with(char::is_lowercase) && name.chars().all(char::is_alphabetic);
                is_camel_case || name.bytes().all(|byte| is_plain(byte) || byte.is_ascii_digit())
            }
            None => name.starts_with('-') && (name.len() == 2 || name.bytes().all(is_plain)),
        }
    }

    /// `OPTIONS="--token X"` is one word, with a script inside its quotes.
    pub(super) fn quoted_part(self) -> Option<Self> {
        let quote = self.text.find(['"', '\'']).filter(|_| length(self.text) == self.text.len())?;
        let inside = self.text[quote + 1..].trim_end_matches(['"', '\'']);
        Some(self.part(quote + 1..quote + 1 + inside.len()))
    }

    /// The inside of a word that is all in quotes, or else the word.
    fn unquoted(self) -> Self {
        let text = self.text.trim_end_matches([';', ')']);
        let inside = |quote| text.strip_prefix(quote)?.strip_suffix(quote);
        ['"', '\''].into_iter().find_map(inside).map_or(self, |it| self.part(1..1 + it.len()))
    }
}

/// Each word, with the next one if that can be its value.
pub(super) fn with_values<'a>(
    command: &[Word<'a>],
) -> impl Iterator<Item = (Word<'a>, Option<Word<'a>>)> {
    let values = command.iter().skip(1).map(|&next| Some(next).filter(|next| !next.is_flag()));
    command.iter().copied().zip(values.chain([None]))
}

/// Divides a script as a shell would.
pub(super) fn split(script: Word) -> Vec<Word> {
    let (mut words, mut rest) = (Vec::new(), script);
    loop {
        rest = rest.after(rest.text.len() - rest.text.trim_start().len());
        let word = rest.part(0..length(rest.text));
        match word.text.trim_end() {
            "" => return words,
            // It only continues the line.
            "\\" => {}
            _ => words.push(word.unquoted()),
        }
        rest = rest.after(word.text.len());
    }
}

/// The length of the shell word that `text` starts with.
pub(super) fn length(text: &str) -> usize {
    let mut open_quote = None;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match (character, open_quote) {
            ('\\', None | Some('"')) => drop(characters.next()),
            ('"' | '\'', None) => open_quote = Some(character),
            (_, None) if character.is_whitespace() => return at,
            _ if open_quote == Some(character) => open_quote = None,
            _ => {}
        }
    }
    text.len()
}
