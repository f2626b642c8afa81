//! The one gate through which text from other programs enters.

use std::fmt;
use std::ops::{Deref, Range};
use std::sync::Arc;

use serde::{Serialize, Serializer};

use crate::secrets;

const MASK: &str = "***";
const CUT: &str = "…[cut]";

/// How much of a text is kept, and so can be searched.
const KEPT_BYTES: usize = 60 << 10;

/// Text that is safe to show: its secrets are masked and its invisible characters spelled out.
///
/// Every constructor does both, so no tool, search, alert or history ever holds a raw string.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(Arc<str>);

impl Text {
    /// How much input is worth reading. It is more than is kept, so that a secret that the cut
    /// runs through is still recognised.
    pub const INPUT_BYTES: usize = 64 << 10;

    /// A name or a path.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        let raw = String::from_utf8_lossy(bytes.as_ref());
        Self::masked(&raw, secrets::in_text(&raw))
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
        Self::masked(&raw, secrets::in_command(&raw, &bounds))
    }

    fn masked(raw: &str, mut secrets: Vec<Range<usize>>) -> Self {
        secrets.retain(|secret| !secret.is_empty());
        secrets.sort_by_key(|secret| secret.start);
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

    /// At most `max_bytes` of the text, and a mark if there was more.
    pub(crate) fn cut(&self, max_bytes: usize) -> Self {
        if self.len() <= max_bytes {
            return self.clone();
        }
        Self([&self[..self.floor_char_boundary(max_bytes)], CUT].concat().into())
    }

    /// Like [`cut`](Self::cut), from `start` on.
    pub(crate) fn excerpt(&self, start: usize, max_bytes: usize) -> Self {
        Self(self[self.floor_char_boundary(start)..].into()).cut(max_bytes)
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
