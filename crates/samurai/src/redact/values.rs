//! What a value looks like, whatever its name.

use crate::patterns::listed;

/// A longer value is never called harmless, so that no stretch of text is searched again and again.
const MAX_HARMLESS_BYTES: usize = 256;
const KEYWORDS: &str = "true false yes no none null on off auto basic trust md5 all tcp udp err \
    error warning info debug sha1 sha256 sha512";
const FILE_TYPES: &str = "pem key crt cer pub p12 pfx jks gpg asc json yaml yml toml conf cfg ini \
    txt xml csv db kdbx log sh py js pdf zip gz";
/// The symbols that people put into passwords, and seldom into names.
const SYMBOLS: [char; 7] = ['!', '@', '#', '$', '%', '&', '*'];

/// Whether it is a keyword or a path, which even a flag named `--password` does not hide.
pub(super) fn is_never_secret(value: &str) -> bool {
    value.len() <= MAX_HARMLESS_BYTES && (listed(KEYWORDS, value) || is_path(value))
}

/// Whether it is that, or else a number, a port mapping, a host or a URL.
pub(super) fn is_ordinary(value: &str) -> bool {
    let is_numeric = value.bytes().all(|byte| byte.is_ascii_digit() || b":.,-".contains(&byte));
    let is_port_mapping = value.ends_with("/tcp") || value.ends_with("/udp");
    is_never_secret(value)
        || is_numeric && (value.len() <= 5 || value.contains([':', '.', ',']))
        || is_port_mapping
        || is_host(value)
        || value.contains("://")
}

/// Base64 has slashes too, but no plain word between them.
pub(super) fn is_path(value: &str) -> bool {
    let has_file_type = value.rsplit_once('.').is_some_and(|(_, kind)| listed(FILE_TYPES, kind));
    let is_relative = value.contains('/') && value.split_terminator('/').all(is_plain_name);
    starts_as_path(value) || has_file_type || is_relative
}

pub(super) fn starts_as_path(value: &str) -> bool {
    let top_folder = value.strip_prefix(['/', '\\']).and_then(|rest| rest.split_once(['/', '\\']));
    ["./", "../", "~/", "///"].iter().any(|start| value.starts_with(start))
        || value.get(1..3) == Some(":\\")
        || top_folder.is_some_and(|(folder, _)| folder.len() > 2 && is_plain_name(folder))
}

/// Lower case but for the first letter, as people name folders and subcommands.
pub(super) fn is_plain_name(name: &str) -> bool {
    let is_plain = |byte: u8| byte.is_ascii_lowercase() || b"_-.".contains(&byte);
    let mut bytes = name.bytes();
    bytes.next().is_some_and(|first| is_plain(first.to_ascii_lowercase())) && bytes.all(is_plain)
}

fn is_host(value: &str) -> bool {
    let host = value.split([':', '/']).next().unwrap_or_default();
    let has_domain = host.rsplit_once('.').is_some_and(|(_, last)| is_plain_name(last));
    host == "localhost" || has_domain && !host.contains(|it: char| it.is_ascii_uppercase())
}

/// How much a value looks like a password that a person made up.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Likeness {
    Unlike,
    /// A word and a number, such as `hunter22`. Many names are like that too.
    Slight,
    /// With a capital as well, such as `Hunter2024`.
    Fair,
    /// Letters, a digit and a symbol, such as `Hunt3r!`.
    Strong,
}

impl Likeness {
    pub(super) fn of(value: &str) -> Self {
        let is_usual = |it: char| it.is_ascii_alphanumeric() || SYMBOLS.contains(&it);
        let has = |test: fn(&u8) -> bool| value.as_bytes().iter().any(test);
        let letters = || value.bytes().filter(u8::is_ascii_alphabetic).count();
        // An address such as `ada@db1` has its symbol in the middle, and no capital.
        let has_symbol =
            || value.ends_with(SYMBOLS) || value.contains(SYMBOLS) && has(u8::is_ascii_uppercase);
        let is_one_word = (7..=40).contains(&value.len())
            && value.starts_with(|first: char| first.is_ascii_alphanumeric())
            && value.chars().all(is_usual);
        if !(is_one_word
            && has(u8::is_ascii_digit)
            && has(u8::is_ascii_lowercase)
            && letters() >= 4)
        {
            Self::Unlike
        } else if has_symbol() {
            Self::Strong
        } else if has(u8::is_ascii_uppercase) {
            Self::Fair
        } else {
            Self::Slight
        }
    }
}
