//! Random tokens, which show by their own letters under any name or none.

use super::Span;
use super::values;
use super::words::Word;
use crate::patterns::{listed, program_name};

const MIN_BYTES: usize = 20;
/// What is left of a token may be this short once its ends, which looked like words, are cut off.
const MIN_CORE_BYTES: usize = 14;
const SEPARATORS: [char; 7] = ['/', '-', '_', '.', '+', '~', '%'];
/// In random base62 about three quarters of the neighbours are odd, and in names under a quarter.
const ODD_SHARE: f64 = 0.42;
/// For each letter from `a`, those that often follow it in English and in code.
const FOLLOWERS: [&str; 26] = [
    "bcdgiklmnprstuvxy",
    "aeiloruy",
    "acehiklortu",
    "abdeiorsu",
    "acdeflmnpqrstvwxy",
    "aefilortu",
    "aehilnorsu",
    "aeiotu",
    "abcdefglmnoprstvz",
    "aeos",
    "aeis",
    "adeilostuy",
    "abeimopsu",
    "acdefgiknostu",
    "bcdfgklmnoprstuvw",
    "aehiloprstu",
    "u",
    "acdegikmnorstuvy",
    "acehikopstuy",
    "acehioprstuy",
    "abcdeilmnprst",
    "aei",
    "aehinor",
    "eipt",
    "eps",
    "aeio",
];
/// Hex after one of these words is an id or a digest, and no secret.
const ID_WORDS: &str = "id uuid guid partuuid git commit commits rev revision ref tree blob raw archive \
    hash sha md checksum digest fingerprint container containers containerd docker libpod crio \
    pod moby sandbox stable origin nixpkgs luks fsid boot reporter";
/// The same goes for base64 after these.
const DIGEST_WORDS: &str = "sha buildid preferences";
/// Their bare operands of 40 or 64 hex digits are commits and containers.
const ID_PROGRAMS: &str = "git gh tig docker podman nerdctl ctr crictl runc crun conmon buildah";
/// A path that starts with one of these is part of a URL.
const ROUTES: [&str; 4] = ["/api/", "/hook/", "/hooks/", "/webhook/"];

pub(super) fn find(line: &str, found: &mut Vec<Span>) {
    let mut takes_ids = false;
    for field in parts(Word::whole(line), |it| it.is_whitespace() || "=,;:&?|\"'()<>".contains(it))
    {
        takes_ids |= field.text.len() <= 64 && listed(ID_PROGRAMS, program_name(field.text));
        if field.text.len() < MIN_BYTES || is_file_path(field.text) {
            continue;
        }
        let is_token_char = |it: char| it.is_ascii_alphanumeric() || SEPARATORS.contains(&it);
        for run in parts(field, |it| !is_token_char(it)).filter(|it| it.text.len() >= MIN_BYTES) {
            let is_secret = |hex: &Word| !is_id(line, *hex, takes_ids);
            found.extend(hex_tokens(run).filter(is_secret).map(Word::span));
            let others = pieces(run).filter(|it| is_one_case_token(it.text));
            let others = others.chain(mixed_case_token(run));
            found.extend(others.filter(|it| !is_digest_or_flags(line, run, *it)).map(Word::span));
        }
    }
}

/// The parts of `word` between dividers.
fn parts<'a>(word: Word<'a>, is_divider: impl Fn(char) -> bool) -> impl Iterator<Item = Word<'a>> {
    let ends = word.text.match_indices(is_divider).chain([(word.text.len(), "")]);
    ends.scan(0, move |start, (end, divider)| {
        Some(word.part(std::mem::replace(start, end + divider.len())..end))
    })
}

fn pieces(run: Word) -> impl Iterator<Item = Word> {
    parts(run, |it| SEPARATORS.contains(&it))
}

/// Files are named by hashes all the time. `-I/usr/include` counts too.
fn is_file_path(field: &str) -> bool {
    let path = field.get(2..).filter(|_| field.starts_with('-')).unwrap_or(field);
    values::starts_as_path(path) && !ROUTES.iter().any(|route| path.starts_with(route))
}

/// Long runs of hex, and UUIDs.
fn hex_tokens(run: Word) -> impl Iterator<Item = Word> {
    let stretches = parts(run, |it| !it.is_ascii_hexdigit() && it != '-');
    let uuids = stretches.flat_map(|stretch| {
        let dashes = stretch.text.match_indices('-').filter_map(|(at, _)| at.checked_sub(8));
        dashes.filter_map(move |start| {
            let lengths = stretch.text.get(start..start + 36)?.split('-').map(str::len);
            lengths.eq([8, 4, 4, 4, 12]).then(|| stretch.part(start..start + 36))
        })
    });
    let is_token = |hex: &Word| {
        let digits = hex.text.strip_prefix("0x").unwrap_or(hex.text);
        digits.len() >= MIN_BYTES && is_hex(digits) && digits.contains(char::is_alphabetic)
    };
    uuids.chain(pieces(run).filter(is_token))
}

fn is_hex(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_id(line: &str, hex: Word, takes_ids: bool) -> bool {
    let (before, name) = (&line[..hex.span().start], word_before(line, hex));
    let is_operand = before.ends_with([' ', '.']) && matches!(hex.text.len(), 40 | 64);
    listed(ID_WORDS, name)
        || name.ends_with("Id")
        || before.ends_with(" {")
        || takes_ids && is_operand
}

/// rsync gives its server a cluster of flags such as `-vlogDtpre.iLsfxCIvu`.
fn is_digest_or_flags(line: &str, run: Word, token: Word) -> bool {
    let is_for_server = line[..run.span().start].ends_with("--server ")
        || line[..run.span().start].ends_with("--sender ");
    is_for_server && run.text.starts_with('-') || listed(DIGEST_WORDS, word_before(line, token))
}

/// It is looked for only close by, which keeps the search linear.
fn word_before<'a>(line: &'a str, token: Word) -> &'a str {
    let start = token.span().start;
    let before = &line[line.floor_char_boundary(start.saturating_sub(24))..start];
    let is_other = |it: char| !it.is_ascii_alphabetic();
    before.trim_end_matches(is_other).rsplit(is_other).next().unwrap_or_default()
}

/// Base62 and base64, without the plain words of a URL or a name around them.
fn mixed_case_token(run: Word) -> Option<Word> {
    let is_word = |piece: &Word| {
        let letters = piece.text.trim_end_matches(|last: char| last.is_ascii_digit());
        letters.len() < MIN_CORE_BYTES && letters.bytes().all(|byte| byte.is_ascii_lowercase())
    };
    let mut others = parts(run, |it| "/.-_".contains(it)).filter(|it| !is_word(it)).map(Word::span);
    let first = others.next()?;
    let (start, end) = (first.start, others.last().unwrap_or(first).end);
    let core = run.part(start - run.span().start..end - run.span().start);
    let has = |test: fn(char) -> bool| core.text.contains(test);
    let is_mixed = has(char::is_uppercase) && has(char::is_lowercase);
    (core.text.len() >= MIN_CORE_BYTES && is_mixed && is_scrambled(core.text)).then_some(core)
}

/// Base32 and base36. Shorter pieces are the suffixes of pods and builds.
fn is_one_case_token(piece: &str) -> bool {
    piece.len() >= MIN_BYTES && !is_hex(piece) && is_scrambled(piece)
}

/// Whether many neighbouring characters are ones that words do not put together.
fn is_scrambled(text: &str) -> bool {
    let is_odd = |first: u8, second: u8| match (first.is_ascii_digit(), second.is_ascii_digit()) {
        (true, true) => false,
        _ if first == second => false,
        (false, false) => {
            let followers = FOLLOWERS[usize::from(first.to_ascii_lowercase() - b'a')];
            first.is_ascii_lowercase() && second.is_ascii_uppercase()
                || !followers.as_bytes().contains(&second.to_ascii_lowercase())
        }
        _ => true,
    };
    let pairs = text.as_bytes().windows(2).filter(|it| it.iter().all(u8::is_ascii_alphanumeric));
    let (odd, all) =
        pairs.fold((0, 0), |(odd, all), it| (odd + u32::from(is_odd(it[0], it[1])), all + 1));
    all >= 10 && f64::from(odd) >= ODD_SHARE * f64::from(all)
}
