//! The one gate through which text from other programs enters.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::secrets;
use super::words::Word;
use crate::OrderBy;

const MASK: &str = "***";
const CUT: &str = "…[cut]";

/// How much of a text is kept, and so can be searched.
const KEPT_BYTES: usize = 60 << 10;

/// Text that is safe to show: its secrets are masked and its invisible characters spelled out.
///
/// Every constructor does both, so no answer, search or history ever holds a raw string.
#[derive(Clone, Debug, Default, Eq, PartialOrd, Ord, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "`eq` only adds a shortcut")]
pub struct Text(Arc<str>);

/// Text as another program wrote it, for the rules: masking could hide what they look for.
///
/// It has no `Serialize` or `Display`, and its `Debug` is masked, so it cannot reach an answer by
/// accident.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct RawText {
    masked: Text,
    /// `None` if masking changed nothing.
    raw: Option<Arc<str>>,
}

impl RawText {
    /// A name or a path.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let raw = String::from_utf8_lossy(bytes.as_ref());
        Self::with_masked(&raw, Text::new(&*raw))
    }

    /// A command line. Argument boundaries matter: they tell where a secret with spaces ends.
    pub fn command(arguments: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let (mut raw, mut bounds) = (String::new(), Vec::new());
        for argument in arguments {
            let start = raw.len();
            raw += &String::from_utf8_lossy(argument.as_ref());
            bounds.push(start..raw.len());
            raw.push(' ');
        }
        raw.pop();
        let arguments = Vec::from_iter(bounds.into_iter().map(|it| Word::whole(&raw).part(it)));
        Self::with_masked(&raw, Text::masked(&raw, secrets::in_command(&raw, &arguments)))
    }

    /// The same raw text, shown as `masked` because its context says more than it does alone.
    #[must_use]
    pub fn shown_as(&self, masked: Text) -> Self {
        Self::with_masked(self.for_rules(), masked)
    }

    fn with_masked(raw: &str, masked: Text) -> Self {
        Self { raw: (*masked != *raw).then(|| raw.into()), masked }
    }

    /// What people and searches get.
    pub fn masked(&self) -> &Text {
        &self.masked
    }

    /// For matching only. What a rule quotes must come from [`masked`](Self::masked).
    pub(crate) fn for_rules(&self) -> &str {
        self.raw.as_deref().unwrap_or(&self.masked)
    }
}

impl fmt::Debug for RawText {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.masked.fmt(formatter)
    }
}

impl Text {
    /// How much input is worth reading. It is more than is kept, so that a secret that the cut
    /// runs through is still recognised.
    pub const INPUT_BYTES: usize = 64 << 10;

    /// A name or a path.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let raw = String::from_utf8_lossy(bytes.as_ref());
        Self::masked(&raw, secrets::in_name(&raw))
    }

    /// A sentence, such as a line of a log.
    pub fn message(bytes: impl AsRef<[u8]>) -> Self {
        let raw = String::from_utf8_lossy(bytes.as_ref());
        Self::masked(&raw, secrets::in_message(&raw))
    }

    fn masked(raw: &str, mut secrets: Vec<Range<usize>>) -> Self {
        secrets.retain(|secret| !secret.is_empty());
        secrets.order_by_key(|secret| secret.start);
        let mut secrets = secrets.into_iter().peekable();
        let (mut shown, mut hidden_until) = (String::with_capacity(raw.len()), 0);
        for (offset, character) in raw.char_indices() {
            if offset >= KEPT_BYTES {
                shown += CUT;
                break;
            }
            while let Some(secret) = secrets.next_if(|secret| secret.start <= offset) {
                if offset >= hidden_until {
                    shown += MASK;
                }
                hidden_until = hidden_until.max(secret.end);
            }
            match character {
                _ if offset < hidden_until => {}
                _ if is_invisible(character) => shown.extend(character.escape_default()),
                _ => shown.push(character),
            }
        }
        Self(shown.into())
    }

    /// Whether it ends before the text that it was made from.
    pub(crate) fn is_cut(&self) -> bool {
        self.ends_with(CUT)
    }

    /// At most `max_bytes` of the text, and a mark if there was more.
    pub(crate) fn cut(&self, max_bytes: usize) -> Self {
        if self.len() <= max_bytes {
            return self.clone();
        }
        Self([&self[..self.floor_char_boundary(max_bytes)], CUT].concat().into())
    }

    /// Like [`cut`](Self::cut), but it keeps the end too, where a launcher's options give way to
    /// the name of what it runs.
    pub(crate) fn abridged(&self, max_bytes: usize) -> Self {
        if self.len() <= max_bytes + CUT.len() {
            return self.clone();
        }
        let end = &self[self.ceil_char_boundary(self.len() - max_bytes / 2)..];
        Self([&self.cut(max_bytes / 2), end].concat().into())
    }

    /// Like [`cut`](Self::cut), from `start` on.
    pub(crate) fn excerpt(&self, start: usize, max_bytes: usize) -> Self {
        Self(self[self.floor_char_boundary(start)..].into()).cut(max_bytes)
    }

    /// Marks it as the end of something longer.
    pub(crate) fn after_ellipsis(&self) -> Self {
        Self(format!("…{self}").into())
    }

    /// Short enough for a name in a row or a sentence.
    #[must_use]
    pub fn brief(&self) -> Self {
        self.cut(128)
    }
}

/// Control characters, and those that reorder text or hide it from people but not from models.
fn is_invisible(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{ad}' | '\u{61c}' | '\u{180e}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}' | '\u{fff9}'..='\u{fffb}'
            | '\u{e0000}'..='\u{e0fff}')
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Text {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

/// Thousands of processes share a few names, and `Arc<str>` would compare each one byte by byte.
impl PartialEq for Text {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0 == other.0
    }
}
