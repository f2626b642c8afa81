//! Large files of one folder whose names differ only in their numbers, as logs and backups do.

use std::collections::BTreeMap;
use std::ffi::OsStr;

use serde::{Deserialize, Serialize};
use xtop_plugin_samurai::Text;

/// It bounds the memory that a folder of unlike names takes.
const MAX_PATTERNS: usize = 256;
const MIN_FILES: u64 = 3;

#[derive(Default)]
pub(super) struct AllSeries(BTreeMap<String, Total>);

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Series {
    /// The name, with `*` for each number.
    pub(super) pattern: String,
    pub(super) total: Total,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Total {
    pub(super) files: u64,
    pub(super) bytes: u64,
}

impl AllSeries {
    pub(super) fn add(&mut self, name: &OsStr, bytes: u64) {
        // A secret would no longer be recognised without its digits.
        let name = Text::new(name.as_encoded_bytes());
        let mut pattern =
            Vec::from_iter(name.chars().map(|it| if it.is_ascii_digit() { '*' } else { it }));
        pattern.dedup_by(|a, b| (*a, *b) == ('*', '*'));
        let pattern = String::from_iter(pattern);
        if *pattern != *name && (self.0.len() < MAX_PATTERNS || self.0.contains_key(&pattern)) {
            let total = self.0.entry(pattern).or_default();
            *total = Total { files: total.files + 1, bytes: total.bytes.saturating_add(bytes) };
        }
    }

    /// The largest, if it has a quarter of its folder's bytes.
    pub(super) fn take_largest(&mut self, folder_bytes: u64) -> Option<Series> {
        let all = std::mem::take(&mut self.0).into_iter();
        let notable = all.filter(|(_, it)| it.files >= MIN_FILES && it.bytes >= folder_bytes / 4);
        let (pattern, total) = notable.max_by_key(|(_, total)| total.bytes)?;
        Some(Series { pattern, total })
    }
}
