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
    for (at, _) in text.match_indices(['=', ':', ',']) {
        if at >= done
            && let Some(value) = secret_value(text, at, at < first_space, is_script)
        {
            done = value.end;
            found.push(argument.start + value.start..argument.start + value.end);
        }
    }
}

/// `leads` says that the name opens an argument, so that the value is all the rest of it.
fn secret_value(text: &str, separator: usize, leads: bool, is_script: bool) -> Option<Span> {
    let spaced_name = text[..separator].trim_end();
    let indexed_name = spaced_name.trim_end_matches(']');
    let unquoted_name = indexed_name.trim_end_matches(QUOTES);
    let before = unquoted_name.trim_end_matches(is_name_char);
    let (name, is_json) =
        (&unquoted_name[before.len()..], unquoted_name.len() < indexed_name.len());

    let sign =
        ["=>", "=", ":", ","].into_iter().find(|sign| text[separator..].starts_with(sign))?;
    // A comma assigns only in a list of arguments, as in `["--token", "X"]`.
    if sign == "," && !(is_json && name.starts_with('-')) {
        return None;
    }
    let (secrecy, after) = (Secrecy::of(name)?, &text[separator + sign.len()..]);
    let is_bare_colon = sign == ":" && !is_json;
    let is_host_or_tag = before.ends_with('/') && before.len() > 1 || secrecy == Secrecy::Ambiguous;
    if is_bare_colon && is_host_or_tag && !after.starts_with(' ') {
        return None;
    }

    let value =
        if sign == "=" && spaced_name.len() == separator { after } else { after.trim_start() };
    let until = |ends: &[char]| value.find(ends).unwrap_or(value.len());
    let in_connection_string = if is_script { before } else { before.trim_end() }.ends_with(';');
    let length = match before.chars().next_back() {
        _ if is_json || is_bare_colon && value.starts_with(QUOTES) => {
            enclosed_length(value).unwrap_or_else(|| until(&[',', '}', '\n']))
        }
        _ if in_connection_string => enclosed_length(value).unwrap_or_else(|| until(&[';'])),
        Some('?' | '&') if sign == "=" && !value.starts_with(QUOTES) => {
            until(&['&', ' ', '\n', '"', '\''])
        }
        _ if leads => value.len(),
        Some(quote @ ('"' | '\'')) if !value.starts_with(QUOTES) => until(&[quote]),
        _ if is_bare_colon && after.starts_with(' ') => until(&['"', '\'', '\n']),
        _ if value.starts_with("\\\"") => enclosed_length(value)?,
        _ => word_length(value),
    };
    let start = if sign == "=>" && leads { separator + 1 } else { text.len() - value.len() };
    let end = text.len() - value.len() + length;
    secrecy.hides(&value[..length]).then_some(start..end)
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
