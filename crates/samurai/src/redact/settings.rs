//! Secrets that stand in the word after their name, such as `--token X` and `requirepass X`.

use super::Span;
use super::names::{Secrecy, is_name_char};
use super::words::{Word, with_values};
use crate::patterns::listed;

/// Names that are followed by their secret even without a dash, as in `config set password X`.
const BARE_NAMES: &str = "password passphrase requirepass masterauth";
/// Values that only say what kind of secret comes next, as in `--secret key X`.
const KINDS: &str = "key password pass token secret value";

pub(super) fn find(command: &[Word], found: &mut Vec<Span>) {
    let mut carried = None;
    for (index, (word, value)) in with_values(command).enumerate() {
        let secrecy = carried.take().or_else(|| announces_secret(word.text, index));
        let (Some(secrecy), Some(value)) = (secrecy, value) else { continue };
        if secrecy.hides(value.text) {
            found.push(value.span());
        }
        carried = listed(KINDS, value.text).then_some(secrecy);
    }
}

fn announces_secret(word: &str, index: usize) -> Option<Secrecy> {
    // A capital without a colon is prose, as in `/opt/My Password Manager`.
    let is_prose = matches!(word, "Password" | "Passphrase");
    let word = word.strip_suffix(['=', ':']).unwrap_or(word);
    // A flag may open a variable's value, as in `OPTIONS=--token X`.
    let word =
        word.rsplit_once('=').map(|it| it.1).filter(|it| it.starts_with('-')).unwrap_or(word);
    // Game servers write `+name`, and Windows programs `/name`.
    let name = word.trim_start_matches(['-', '+']);
    let name =
        name.strip_prefix('/').filter(|it| index > 0 && listed(BARE_NAMES, it)).unwrap_or(name);
    if is_prose || !name.chars().all(is_name_char) {
        return None;
    }
    if name.len() < word.len() {
        return Secrecy::of(name);
    }
    // A bare `token_server.py` is a file, but `aws_secret_access_key` is a setting.
    let (prefix, last) = word.rsplit_once(['_', '-', '.']).unwrap_or(("", word));
    let is_setting = !prefix.is_empty() && Secrecy::of(last).is_some() || listed(BARE_NAMES, word);
    (index > 0 && is_setting).then(|| Secrecy::of(word))?.filter(|&it| it == Secrecy::Certain)
}
