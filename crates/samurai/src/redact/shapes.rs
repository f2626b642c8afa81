//! Secrets that show by their own shape, or by the text right around them.

use super::Span;
use crate::patterns::{Pattern, has_any};

/// In each, the first group that takes part is the secret. A match without one is harmless.
static SHAPES: [Pattern; 4] = [
    Pattern::new(
        |text| text.contains('@') && text.contains(':'),
        r#"  https?:// [^\s/:@]* : \d+ /              # a port, and an @ only later in the path
           | :// [^\s/:]* : (\S+) @
           | :// ([\w.~%+-]{16,}) @
           | : [\w.-]+ @sha256:
           | \w : (\S+) @ (?: tcp | unix ) \(
           | jdbc:oracle:\w+:\w+ / (\S+) @
           | (?: ^ | [\s="'] ) [\w.-]+ : ([^\s/:] [^\s/]*) @ [\w.-]+ (?: [\s/"'] | :\d+\b | $ )"#,
    ),
    Pattern::new(
        has_long_word,
        r"\b ( gh[pousr]_\w{20,} | github_pat_\w{20,} | gl(?:pat|rt|dt|ptt)-[\w-]{16,}
             | xox[a-z]-[\w-]{10,} | xapp-[\w-]{10,} | sk-[\w-]{20,} | [sr]k_(?:live|test)_\w{10,}
             | whsec_\w{16,} | (?:AKIA|ASIA)[A-Z0-9]{16} | AIza[\w-]{30,} | ya29\.[\w.-]{20,}
             | (?:npm|hf|gsk|dop_v1|shpat)_[A-Za-z0-9]{30,} | pypi-[\w-]{30,} | dckr_pat_[\w-]{20,}
             | hv[sb]\.[\w-]{20,} | tskey-[\w-]{16,} | SG\.[\w-]{16,}\.[\w-]{16,}
             | AGE-SECRET-KEY-1\w+ | eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)* )",
    ),
    Pattern::new(
        |text| has_any(text, &["PRIVATE KEY", "hooks", "/bot"]),
        r"  PRIVATE\ KEY----- (?s: (.+?) ) (?: -----END | $ )
          | (?: hooks\.slack\.com/\w+ | /api/webhooks ) / ([\w/-]+)
          | /bot (\d+:[\w-]{30,})",
    ),
    Pattern::new(
        |text| {
            has_any(
                text,
                &["earer", "EARER", "echo", "printf", "<<<", "dentified", "DENTIFIED", "htpasswd"],
            )
        },
        r#"  (?i: \b bearer ) \s+ ([\w.~+/=-]+)
           | (?i: \b identified \s+ (?: with \s+ \w+ \s+ )? by ) \s+ ('[^']*' | "[^"]*" | \S+)
           | \b (?: echo | printf ) \s+ ([^|;&]+?) \s* \| [^|;&]* (?: sudo\ -S | chpasswd | --password-stdin | --with-token )
           | (?: sudo\ -S | chpasswd | --password-stdin | --with-token ) [^|;&<]* <<< \s* ('[^']*' | "[^"]*" | \S+)
           | \b htpasswd (?: \s+ -\w+ )* \s+ -\w*b\w* \s+ ([^|;&]+)"#,
    ),
];

pub(super) fn find(text: &str) -> Vec<Span> {
    let regexes = SHAPES.iter().filter_map(|shape| shape.for_text(text));
    let matches = regexes.flat_map(|regex| regex.captures_iter(text.as_bytes()));
    matches.filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.range())).collect()
}

/// Every token shape is at least this long.
fn has_long_word(text: &str) -> bool {
    text.split([' ', '/']).any(|word| word.len() >= 15)
}
