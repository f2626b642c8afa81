//! The rows that several tools' answers have. These structs are the JSON that clients get.

mod group;
mod limits;
mod process;

use std::collections::HashMap;
use std::hash::Hash;

use serde::{Serialize, Serializer};

pub(super) use group::{GroupKey, GroupRow};
pub(super) use limits::LimitsRow;
pub(super) use process::{CpuColumns, ProcessList, ProcessRow, cmd, user};

use crate::machine::{Socket, SocketOwner};
use crate::{OrderBy, Text};

/// Text that xtop's formats spell `"?"` when it is unknown.
pub(super) struct OrUnknown(pub(super) Option<Text>);

impl OrUnknown {
    pub(super) fn cut(text: Option<&Text>, max_bytes: usize) -> Self {
        Self(text.map(|text| text.cut(max_bytes)))
    }
}

impl Serialize for OrUnknown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_deref().unwrap_or("?"))
    }
}

/// Why a socket's row names no process.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Unowned {
    Hidden,
    Exited,
    /// It is closing, or not yet accepted.
    None,
}

impl Unowned {
    /// For a socket of whose holders none could be read.
    pub(super) fn of(socket: &Socket) -> Self {
        match socket.owner {
            SocketOwner::Processes(_) => Self::Exited,
            SocketOwner::NotFound { .. } => Self::Hidden,
            SocketOwner::Nobody => Self::None,
        }
    }
}

/// The answer of a tool that has changed a setting.
#[derive(Serialize)]
pub(super) struct Changed<T> {
    #[serde(flatten)]
    to: T,
    set: bool,
}

impl<T> Changed<T> {
    pub(super) fn to(to: T) -> Self {
        Self { to, set: true }
    }
}

/// The first `limit` rows, such that each owner has one before any has two.
/// So one busy owner hides no other.
pub(super) fn in_turns<Row, Owner: Eq + Hash>(
    rows: impl IntoIterator<Item = Row>,
    owner: impl Fn(&Row) -> Owner,
    limit: usize,
) -> Vec<Row> {
    let mut turns = HashMap::<Owner, usize>::new();
    let with_turn =
        |row| (*turns.entry(owner(&row)).and_modify(|turn| *turn += 1).or_default(), row);
    let mut rows: Vec<_> = rows.into_iter().map(with_turn).collect();
    rows.order_by_key(|(turn, _)| *turn);
    rows.into_iter().take(limit).map(|(_, row)| row).collect()
}

pub(super) fn is_one(count: &usize) -> bool {
    *count == 1
}
