//! Secrets that stand in the word after their name, in arguments and in the scripts inside them.

use super::Span;
use super::names::{Secrecy, is_name_char};
use super::programs::{ShortForms, is_operator};
use crate::patterns::listed;

/// `ssh host "sh -c 'mysql -pX'"` is three deep.
const MAX_SCRIPT_DEPTH: usize = 5;

/// Names that are followed by their secret even without a dash, as in `config set password X`.
const BARE_NAMES: &str = "password passphrase requirepass masterauth";

pub(super) fn find(line: &str, words: &[Span], depth: usize, found: &mut Vec<Span>) {
    let mut short_forms = ShortForms::default();
    for (index, span) in words.iter().enumerate() {
        let word = &line[span.clone()];
        let next = words.get(index + 1).filter(|next| !is_flag_or_operator(&line[(*next).clone()]));
        found.extend(short_forms.secret(line, span, next));
        if let Some(next) = next
            && announces_secret(word, index)
                .is_some_and(|secrecy| secrecy.hides(&line[next.clone()]))
        {
            found.push(next.clone());
        }
        find_inside(line, span.clone(), depth, found);
    }
}

/// Treats one word as a script.
pub(super) fn find_inside(line: &str, script: Span, depth: usize, found: &mut Vec<Span>) {
    if depth == MAX_SCRIPT_DEPTH || !line[script.clone()].contains(char::is_whitespace) {
        return;
    }
    // `OPTIONS="--token X"` is one word, with a script inside its quotes.
    let text = &line[script.clone()];
    if let Some(quote) = text.find(['"', '\'']).filter(|_| word_length(text) == text.len()) {
        let inside = text[quote + 1..].trim_end_matches(['"', '\'']);
        let start = script.start + quote + 1;
        return find_inside(line, start..start + inside.len(), depth + 1, found);
    }
    let (mut words, mut rest) = (Vec::new(), line[script.clone()].trim_start());
    while !rest.is_empty() {
        let (start, length) = (script.end - rest.len(), word_length(rest));
        let continues_line = rest[..length].trim_end() == "\\";
        words.extend((!continues_line).then(|| unquoted(line, start..start + length)));
        rest = rest[length..].trim_start();
    }
    find(line, &words, depth + 1, found);
}

/// The length of the shell word that `text` starts with.
pub(super) fn word_length(text: &str) -> usize {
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

/// The inside of a word that is all in quotes.
fn unquoted(line: &str, word: Span) -> Span {
    let text = line[word.clone()].trim_end_matches([';', ')']);
    let inside =
        ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    inside.map_or(word.clone(), |inside| word.start + 1..word.start + 1 + inside.len())
}

fn announces_secret(word: &str, index: usize) -> Option<Secrecy> {
    let word = word.strip_suffix(['=', ':']).unwrap_or(word);
    // A flag may open a variable's value, as in `OPTIONS=--token X`.
    let word = word
        .rsplit_once('=')
        .map(|(_, value)| value)
        .filter(|value| value.starts_with('-'))
        .unwrap_or(word);
    if !word.chars().all(is_name_char) {
        return None;
    }
    if word.starts_with('-') {
        return Secrecy::of(word);
    }
    // A bare `token_server.py` is a file, but `aws_secret_access_key` is a setting.
    let (prefix, last) = word.rsplit_once(['_', '-', '.']).unwrap_or(("", word));
    let is_setting = !prefix.is_empty() && Secrecy::of(last).is_some() || listed(BARE_NAMES, word);
    Secrecy::of(word).filter(|&secrecy| index > 0 && is_setting && secrecy == Secrecy::Certain)
}

/// A secret may start with a dash too, so only what plainly is a flag counts as one.
fn is_flag_or_operator(word: &str) -> bool {
    let name = word.split('=').next().unwrap_or(word);
    match name.strip_prefix("--") {
        Some(name) => name.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-'),
        None => word.len() == 2 && word.starts_with('-') || is_operator(word),
    }
}
