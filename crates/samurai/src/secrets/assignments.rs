//! `name=value` and `name: value` inside one argument: flags, variables, query strings, connection
//! strings, headers and JSON.

use super::Span;
use super::names::{Secrecy, is_name_char};
use super::words::word_length;

const QUOTES: [char; 3] = ['"', '\'', '\\'];

pub(super) fn find(line: &str, argument: Span, is_script: bool, found: &mut Vec<Span>) {
    let text = &line[argument.clone()];
    let first_space =
        if is_script { 0 } else { text.find(char::is_whitespace).unwrap_or(text.len()) };
    let mut done = 0;
    for (at, _) in text.match_indices(['=', ':']) {
        if at >= done
            && let Some(value) = secret_value(text, at, at < first_space)
        {
            done = value.end;
            found.push(argument.start + value.start..argument.start + value.end);
        }
    }
}

/// `leads` says that the name opens an argument, so that the value is all the rest of it.
fn secret_value(text: &str, separator: usize, leads: bool) -> Option<Span> {
    let spaced_name = text[..separator].trim_end();
    let unquoted_name = spaced_name.trim_end_matches(QUOTES);
    let before = unquoted_name.trim_end_matches(is_name_char);
    let secrecy = Secrecy::of(&unquoted_name[before.len()..])?;

    let after = &text[separator + 1..];
    let is_json = unquoted_name.len() < spaced_name.len();
    let is_colon = text[separator..].starts_with(':');
    let is_header = is_colon && !is_json && (after.starts_with(' ') || before.is_empty());
    let is_host_or_tag = before.ends_with('/') && before.len() > 1 || secrecy == Secrecy::Ambiguous;
    if is_colon && !is_json && is_host_or_tag && !after.starts_with(' ') {
        return None;
    }

    let value = if is_colon || spaced_name.len() < separator { after.trim_start() } else { after };
    let until = |ends: &[char]| value.find(ends).unwrap_or(value.len());
    let length = match before.chars().next_back() {
        _ if is_json || is_colon && value.starts_with(QUOTES) => {
            enclosed_length(value).unwrap_or_else(|| until(&[',', '}', '\n']))
        }
        Some('?' | '&') if !is_colon => until(&['&', ' ', '\n', '"', '\'']),
        Some(';') if leads || before.contains('=') => {
            enclosed_length(value).unwrap_or_else(|| until(&[';']))
        }
        _ if leads => value.len(),
        Some(quote @ ('"' | '\'')) => until(&[quote]),
        _ if is_header => until(&['"', '\'', '\n']),
        _ => word_length(value),
    };
    let start = text.len() - value.len();
    secrecy.hides(value[..length].trim_matches(QUOTES)).then_some(start..start + length)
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
