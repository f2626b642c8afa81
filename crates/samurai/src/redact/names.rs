//! Which names of flags, variables and keys say "secret".

use super::values;
use crate::patterns::listed;

/// These say secret wherever they stand in a name.
const STEMS: [&str; 17] = [
    "password",
    "passwd",
    "passphrase",
    "passcode",
    "passwort",
    "secret",
    "token",
    "credential",
    "apikey",
    "accesskey",
    "privatekey",
    "authkey",
    "masterauth",
    "authorization",
    "bearer",
    "cookie",
    "sessionid",
];
/// These say secret as a name's last word.
const LAST_WORDS: &str = "pass pw pwd psk jwt otp totp pat cred creds pin";
/// These often do, but as often name a file or a mode.
const AMBIGUOUS_LAST_WORDS: &str = "key keys auth sig signature salt";
/// A last word that makes the value something about the secret, not the secret.
const DESCRIBING_WORDS: &str = "file files path dir directory stdin fd env var name len type mode url \
    uri endpoint length size ttl timeout expiry lifetime limit count budget store provider helper \
    command cmd prompt policy method format jar domain encryption port host server through";
/// A first word that makes a flag a switch or a quantity.
const SWITCH_WORDS: &str = "no ask skip prompt enable disable allow max min num pad eos bos recv";
/// Ends of names whose value names something, and unlocks nothing.
const NAMING_PAIRS: [&str; 6] =
    ["projectkey", "partitionkey", "primarykey", "routingkey", "cachekey", "existingsecret"];
/// Words that only look like a stem or a last word.
const INNOCENT_WORDS: &str = "bypass compass askpass tokenizer tokenize tokenizers cookiecutter \
    secretary monkey hotkey hotkeys sortkey pubkey publickey";

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Secrecy {
    Certain,
    Ambiguous,
}

impl Secrecy {
    pub(super) fn of(name: &str) -> Option<Self> {
        let mut words = words(name);
        words.retain(|word| !listed(INNOCENT_WORDS, word));
        let (first, last) = (words.first()?, words.last()?);
        let whole = words.concat();
        if NAMING_PAIRS.iter().any(|pair| whole.ends_with(pair)) {
            return None;
        }
        let secrecy = if STEMS.iter().any(|stem| whole.contains(stem)) || last.ends_with("pass") {
            Self::Certain
        } else if listed(LAST_WORDS, last)
            || words.iter().any(|word| word == "pass" || word == "pwd")
        {
            // The shell's own PWD is a folder.
            if name == "PWD" { Self::Ambiguous } else { Self::Certain }
        } else if listed(AMBIGUOUS_LAST_WORDS, last) || last.ends_with("key") {
            Self::Ambiguous
        } else {
            return None;
        };
        let describes = listed(DESCRIBING_WORDS, last) || last.ends_with("file");
        (!describes && !listed(SWITCH_WORDS, first)).then_some(secrecy)
    }

    pub(super) fn hides(self, value: &str) -> bool {
        let value = value.trim_matches(['"', '\'', '\\']);
        let is_column = value.len() <= 4 && value.starts_with(|first: char| first.is_ascii_digit());
        let is_count = value.len() <= 2 && value.bytes().all(|byte| byte.is_ascii_digit());
        !(values::is_never_secret(value) || is_count || self == Self::Ambiguous && is_column)
    }
}

/// `--dbPassword2` and `DB_PASSWORD` are both `db`, `password`.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut after_lowercase) = (String::new(), false);
    for character in name.chars() {
        if after_lowercase && character.is_ascii_uppercase() {
            spaced.push(' ');
        }
        after_lowercase = character.is_ascii_lowercase();
        spaced.push(if character.is_ascii_alphabetic() {
            character.to_ascii_lowercase()
        } else {
            ' '
        });
    }
    spaced.split_ascii_whitespace().map(str::to_owned).collect()
}

pub(super) fn is_name_char(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-' | '.' | '[' | ']')
}
