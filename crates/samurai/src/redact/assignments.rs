//! `name=value` and `name: value` inside one argument: flags, variables, query strings, connection
//! strings, headers and JSON.

use super::Span;
use super::names::{Secrecy, is_name_char};
use super::words::{self, Word};

const QUOTES: [char; 3] = ['"', '\'', '\\'];

/// A secret's name, and the text on both sides of it.
struct Assignment<'a> {
    before: &'a str,
    secrecy: Secrecy,
    /// Whether the name is in quotes, as in JSON.
    is_quoted: bool,
    sign: &'static str,
    /// Whether a space follows the sign.
    is_spaced: bool,
    /// All the text from where the value starts.
    rest: &'a str,
}

/// What an assignment is part of, which says where its value ends.
enum Syntax {
    Json,
    ConnectionString,
    QueryString,
    /// A folder's name, as in `/data/sort_key=a/part`.
    Path,
    /// The name opens an argument, so the value is all the rest of it.
    Argument,
    /// It stands inside these quotes.
    Quoted(char),
    Header,
    Shell,
}

pub(super) fn find(argument: Word, is_script: bool, found: &mut Vec<Span>) {
    let text = argument.text;
    let first_space =
        if is_script { 0 } else { text.find(char::is_whitespace).unwrap_or(text.len()) };
    let mut done = 0;
    for (at, _) in text.match_indices(['=', ':', ',']) {
        let Some(assignment) = (at >= done).then(|| Assignment::at(text, at)).flatten() else {
            continue;
        };
        let syntax = assignment.syntax(at < first_space, is_script);
        if let Some(length) = assignment.secret_length(&syntax) {
            let value = text.len() - assignment.rest.len();
            // In `--password=>x` the `>` belongs to the value.
            let start = if matches!(syntax, Syntax::Argument) && assignment.sign == "=>" {
                at + 1
            } else {
                value
            };
            done = value + length;
            found.push(argument.part(start..done).span());
        }
    }
}

impl<'a> Assignment<'a> {
    fn at(text: &'a str, separator: usize) -> Option<Self> {
        let spaced_name = text[..separator].trim_end();
        let indexed_name = spaced_name.trim_end_matches(']');
        let unquoted_name = indexed_name.trim_end_matches(QUOTES);
        let before = unquoted_name.trim_end_matches(is_name_char);
        let (name, is_quoted) = (&unquoted_name[before.len()..], unquoted_name != indexed_name);
        let sign =
            ["=>", "=", ":", ","].into_iter().find(|it| text[separator..].starts_with(it))?;
        // A comma assigns only in a list of arguments, as in `["--token", "X"]`.
        if sign == "," && !(is_quoted && name.starts_with('-')) {
            return None;
        }
        let after = &text[separator + sign.len()..];
        // `A= b` assigns nothing, but `A = b` does.
        let is_tight = sign == "=" && spaced_name.len() == separator;
        let rest = if is_tight { after } else { after.trim_start() };
        let (secrecy, is_spaced) = (Secrecy::of(name)?, after.starts_with(' '));
        let assignment = Self { before, secrecy, is_quoted, sign, is_spaced, rest };
        (!assignment.is_host_or_tag() && !assignment.is_prompt()).then_some(assignment)
    }

    fn has_bare_colon(&self) -> bool {
        self.sign == ":" && !self.is_quoted
    }

    /// As in `http://auth:8080` and `auth:1.2`.
    fn is_host_or_tag(&self) -> bool {
        let is_doubtful = self.follows_a_folder() || self.secrecy == Secrecy::Ambiguous;
        self.has_bare_colon() && is_doubtful && !self.is_spaced
    }

    /// As in `expect "password:"`, where the quote closes and opens no value.
    fn is_prompt(&self) -> bool {
        let opener = self.before.trim_end_matches('*').chars().next_back();
        self.has_bare_colon()
            && opener.is_some_and(|it| QUOTES.contains(&it) && self.rest.starts_with(it))
    }

    /// A lone slash opens a Windows flag instead.
    fn follows_a_folder(&self) -> bool {
        self.before.strip_suffix('/').is_some_and(|it| !it.is_empty() && !it.ends_with(' '))
    }

    fn syntax(&self, opens_argument: bool, is_script: bool) -> Syntax {
        let opens_quote = self.rest.starts_with(QUOTES);
        let before = if is_script { self.before } else { self.before.trim_end() };
        match self.before.chars().next_back() {
            _ if self.is_quoted || self.has_bare_colon() && opens_quote => Syntax::Json,
            _ if before.ends_with(';') => Syntax::ConnectionString,
            Some('?' | '&') if self.sign == "=" && !opens_quote => Syntax::QueryString,
            _ if self.follows_a_folder() && self.secrecy == Secrecy::Ambiguous => Syntax::Path,
            _ if opens_argument => Syntax::Argument,
            Some(quote @ ('"' | '\'')) if !opens_quote => Syntax::Quoted(quote),
            _ if self.has_bare_colon() && self.is_spaced => Syntax::Header,
            _ => Syntax::Shell,
        }
    }

    /// `None` if the value is no secret.
    fn secret_length(&self, syntax: &Syntax) -> Option<usize> {
        let rest = self.rest;
        let until = |ends: &[char]| rest.find(ends).unwrap_or(rest.len());
        let length = match *syntax {
            Syntax::Json => enclosed_length(rest).unwrap_or_else(|| until(&[',', '}', '\n'])),
            Syntax::ConnectionString => enclosed_length(rest).unwrap_or_else(|| until(&[';'])),
            Syntax::QueryString => until(&['&', ' ', '\n', '"', '\'']),
            // Data sets are partitioned into folders such as `partition_key=eu`.
            Syntax::Path => return None,
            Syntax::Argument => rest.len(),
            Syntax::Quoted(quote) => until(&[quote]),
            Syntax::Header => until(&['"', '\'', '\n']),
            Syntax::Shell if rest.starts_with("\\\"") => enclosed_length(rest)?,
            Syntax::Shell => words::length(rest),
        };
        self.secrecy.hides(&rest[..length]).then_some(length)
    }
}

/// The length of a value that opens with a quote or a bracket, up to and with its closer.
fn enclosed_length(value: &str) -> Option<usize> {
    let pairs = [("\\\"", "\\\""), ("\"", "\""), ("'", "'"), ("{", "}"), ("[", "]")];
    let (opener, closer) = pairs.into_iter().find(|(opener, _)| value.starts_with(opener))?;
    let inside = &value[opener.len()..];
    let mut closers = inside.match_indices(closer);
    let unescaped = closers.find(|(at, _)| !inside[..*at].ends_with('\\'));
    Some(unescaped.map_or(value.len(), |(at, _)| opener.len() + at + closer.len()))
}
