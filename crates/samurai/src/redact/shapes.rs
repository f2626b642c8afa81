//! Secrets that show by their own shape, or by the text right around them.

use super::Span;
use crate::patterns::{Pattern, has_any};

/// Every token is at least this long.
const MIN_TOKEN_BYTES: usize = 15;

/// The pattern for tokens, from the ways in which each kind can start and the regex for its rest.
/// The starts are its clues too, so that most machines never compile it. They go into the regex as
/// they are, so a dot belongs to the rest.
macro_rules! tokens {
    ($($first:literal $($other:literal)* => $rest:literal,)*) => {
        Pattern::new(
            |text| long_words(text).any(|word| has_any(word, &[$($first, $($other,)*)*])),
            // The last alternative matches nothing, and only ends the list.
            concat!(r"\b(", $("(?:", $first, $("|", $other,)* ")", $rest, "|",)* r"[^\s\S])"),
        )
    };
}

/// In each, the first group that takes part is the secret. A match without one is harmless.
static SHAPES: [Pattern; 4] = [
    Pattern::new(
        |text| text.contains('@') && text.contains(':'),
        r#"  https?:// [^\s/:@]* : \d+ /              # a port, and an @ only later in the path
           | :// [^\s/:]* : (\S+) @
           | :// ([\w.~%+-]{12,} \d [\w.~%+-]*) @
           | (?: ^ | [\s="'] ) [\w./:-]+ @sha256:
           | \w : (\S+) @ (?: tcp | unix ) \(
           | jdbc:oracle:\w+:\w+ / (\S+) @
           | (?: ^ | [\s="'] ) [\w./\\-]+ : ([^\s/:] [^\s/]*) @ [\w-]+ (?: [./] | :\d+\b )
          | (?: ^ | [\s="'] ) [\w./\\-]+ : ([^\s/:] [^\s/]* @ [\w!*-]+)  # the @ may be the password's"#,
    ),
    tokens! {
        "ghp_" "gho_" "ghu_" "ghs_" "ghr_" "github_pat_" => r"\w{20,}",
        "glpat-" "glrt-" "gldt-" "glptt-" "tskey-" => r"[\w-]{16,}",
        "xox" => r"[a-z]-[\w-]{10,}",
        "xapp-" => r"[\w-]{10,}",
        "sk-" "dckr_pat_" => r"[\w-]{20,}",
        "sk_live_" "sk_test_" "rk_live_" "rk_test_" => r"\w{10,}",
        "whsec_" => r"\w{16,}",
        "AKIA" "ASIA" => r"[A-Z0-9]{16}",
        "AIza" "pypi-" => r"[\w-]{30,}",
        "ya29" => r"\.[\w.-]{20,}",
        "npm_" "hf_" "gsk_" "dop_v1_" "shpat_" => r"[A-Za-z0-9]{30,}",
        "hvs" "hvb" => r"\.[\w-]{20,}",
        "SG" => r"\.[\w-]{16,}\.[\w-]{16,}",
        "AGE-SECRET-KEY-1" => r"\w+",
        "eyJ" => r"[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)*",
    },
    Pattern::new(
        |text| has_any(text, &["PRIVATE KEY", "hooks", "/bot", "rtmp"]),
        r"  PRIVATE\ KEY----- (?s: (.+?) ) (?: -----END | $ )
          | (?: hooks\.slack\.com/\w+ | /api/webhooks ) / ([\w/-]+)
          | rtmps? :// [^\s/]+ / [^\s/]+ / ([\w-]{16,})
          | /bot (\d+:[\w-]{30,})",
    ),
    Pattern::new(
        |text| {
            has_any(
                text,
                &[
                    "earer",
                    "EARER",
                    "echo",
                    "printf",
                    "<<<",
                    "dentified",
                    "DENTIFIED",
                    "htpasswd",
                    "send",
                ],
            )
        },
        r#"  (?i: \b bearer ) \s+ ([\w.~+/=-]+)
           | (?i: \b identified \s+ (?: with \s+ \w+ \s+ )? by ) \s+ ('[^']*' | "[^"]*" | \S+)
           | \b (?: echo | printf ) \s+ ([^|;&]+?) \s* \| [^|;&]* (?i: sudo\ -S | pass | token | secret | login | unlock | crypt | kinit | argon2 )
           | (?: sudo\ -S | chpasswd | --password-stdin | --with-token ) [^|;&<]* <<< \s* ('[^']*' | "[^"]*" | \S+)
           | \b htpasswd (?: \s+ -\w+ )* \s+ -\w*b\w* \s+ ([^|;&]+)
          | (?i: passw | passphrase | assword ) [^\n]{0,40}? \s* \b send (?: line \( | \s+ (?: --\s+ )? ) ('[^']*' | "[^"]*" | \S+)"#,
    ),
];

/// The starts of the shapes that a name can end in.
static CUT_SHAPES: [Pattern; 1] = [Pattern::new(
    |name| name.len() == CUT_NAME_BYTES && has_any(name, &["://", "gh", "gl", "xox", "sk", "eyJ"]),
    r"  :// [^\s/:@]* : ([^\s@]+) $
      | \b (?: gh[pousr]_ | glpat- | xox[a-z]- | sk- | sk_live_ | eyJ ) (\S*[A-Z\d]\S*) $",
)];
/// Linux cuts a process's name here.
const CUT_NAME_BYTES: usize = 15;

pub(super) fn find(text: &str) -> Vec<Span> {
    matches(&SHAPES, text)
}

/// A process that sets its title gets the start of it as its name, and keeps that as a zombie.
pub(super) fn find_in_cut_name(name: &str) -> Vec<Span> {
    matches(&CUT_SHAPES, name)
}

fn matches(shapes: &[Pattern], text: &str) -> Vec<Span> {
    let regexes = shapes.iter().filter_map(|shape| shape.for_text(text));
    let matches = regexes.flat_map(|regex| regex.captures_iter(text.as_bytes()));
    matches.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())).collect()
}

fn long_words(text: &str) -> impl Iterator<Item = &str> {
    text.split([' ', '/']).filter(|word| word.len() >= MIN_TOKEN_BYTES)
}
