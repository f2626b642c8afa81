//! One module for each kind of answer. The structs in them are the JSON that clients get.

mod diagnose;
mod disks;
mod groups;
mod holders;
mod kill;
mod ports;
mod processes;
mod settings;
mod summary;
mod symptoms;
mod tree;

use serde::{Serialize, Serializer};

pub(crate) use diagnose::diagnose;
pub(crate) use disks::disks;
pub(crate) use groups::top_groups;
pub(crate) use holders::holders;
pub(crate) use kill::kill;
pub(crate) use ports::ports;
pub(crate) use processes::{info, most_to_blame, search, top};
pub(crate) use settings::Settings;
pub(crate) use summary::summary;
pub(crate) use tree::tree;

use crate::Text;

/// Text that xtop's formats spell `"?"` when it is unknown.
struct OrUnknown(Option<Text>);

impl OrUnknown {
    fn cut(text: Option<&Text>, max_bytes: usize) -> Self {
        Self(text.map(|text| text.cut(max_bytes)))
    }
}

impl Serialize for OrUnknown {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.as_deref().unwrap_or("?"))
    }
}

/// Keeps the first `limit` rows, and says so if there were more.
pub(crate) fn keep_first<T>(rows: &mut Vec<T>, limit: usize, what: &str, notes: &mut Vec<String>) {
    if rows.len() > limit {
        notes.push(format!("Showing {limit} of {} {what}.", rows.len()));
        rows.truncate(limit);
    }
}
