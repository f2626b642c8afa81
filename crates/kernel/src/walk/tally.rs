//! What a walk has found so far, in bounded memory, and the parts of it that are worth showing.

use std::cmp::Reverse;
use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::ops::AddAssign;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use xtop_plugin_samurai::machine::{
    CrowdedFolder, FileId, FolderPart, FolderUsage, NumberedFiles, RecentFile, Refusal,
};
use xtop_plugin_samurai::{OrderBy, Text};

use super::series::Series;

const MAX_PARTS: usize = 12;
const MAX_RECENT: usize = 5;
const MIN_RECENT_BYTES: u64 = 1 << 20;
/// What is smaller than this part of the whole is never shown, and so is not kept.
const SMALLEST_SHARE: u64 = 100;

/// Paths are `OsString`s, which a proxy can send even if they are not UTF-8.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Tally {
    pub(super) root: OsString,
    pub(super) total: Amount,
    pub(super) is_complete: bool,
    /// Why the root cannot be walked.
    pub(super) refusal: Option<String>,
    pub(super) unreadable: u64,
    pub(super) other_filesystems: u64,
    pub(super) parts: Vec<Part>,
    /// `parts` is thinned out when it has grown to this length.
    pub(super) thin_at: usize,
    pub(super) recent: Vec<LargeFile>,
    pub(super) most_crowded: Option<(u64, OsString)>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Amount {
    pub(super) bytes: u64,
    pub(super) entries: u64,
}

/// Some entries of one folder.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) amount: Amount,
    pub(super) unreadable: u64,
    pub(super) other_filesystems: u64,
    pub(super) large_files: Vec<LargeFile>,
    /// How many entries the folder has and its path, if that is many.
    pub(super) crowded: Option<(u64, OsString)>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LargeFile {
    pub(super) path: OsString,
    pub(super) bytes: u64,
    pub(super) id: Option<FileId>,
    pub(super) age: Option<Duration>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    path: OsString,
    bytes: u64,
    /// `None` for a file.
    entries: Option<u64>,
    series: Option<Series>,
}

impl LargeFile {
    pub(super) const MIN_BYTES: u64 = 64 << 10;
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.entries += other.entries;
    }
}

impl Tally {
    pub(super) fn new(root: &Path) -> Self {
        Self { root: root.into(), ..Self::default() }
    }

    pub(super) fn refuse(&mut self, error: &io::Error) {
        self.refusal = Some(match error.kind() {
            ErrorKind::NotFound => "does not exist".into(),
            ErrorKind::NotADirectory => "is not a folder; for a file, use file_holders".into(),
            ErrorKind::PermissionDenied => "is closed to this user; root can see more".into(),
            _ => format!("cannot be read: {error}"),
        });
    }

    pub(super) fn add(&mut self, batch: Batch) {
        self.total += batch.amount;
        self.most_crowded = self.most_crowded.take().max(batch.crowded);
        self.unreadable += batch.unreadable;
        self.other_filesystems += batch.other_filesystems;
        for file in batch.large_files {
            if file.bytes >= MIN_RECENT_BYTES
                && file.age.is_some_and(|age| age <= FolderUsage::RECENT)
            {
                self.recent
                    .insert(self.recent.partition_point(|it| it.bytes >= file.bytes), file.clone());
                self.recent.truncate(MAX_RECENT);
            }
            self.add_part(Part { path: file.path, bytes: file.bytes, entries: None, series: None });
        }
    }

    pub(super) fn add_folder(&mut self, path: PathBuf, amount: Amount, series: Option<Series>) {
        self.add_part(Part {
            path: path.into(),
            bytes: amount.bytes,
            entries: Some(amount.entries),
            series,
        });
    }

    fn add_part(&mut self, part: Part) {
        let floor = self.total.bytes / SMALLEST_SHARE;
        if part.bytes > floor {
            self.parts.push(part);
        }
        if self.parts.len() > self.thin_at {
            self.parts.retain(|part| part.bytes > floor);
            self.thin_at = 2 * self.parts.len();
        }
    }

    pub(crate) fn into_usage(mut self) -> Result<FolderUsage, Refusal> {
        let text = |path: &OsString| Text::new(path.as_encoded_bytes());
        if let Some(reason) = self.refusal {
            return Err(Refusal::Because(format!("{} {reason}", text(&self.root))));
        }
        self.parts.order_by_key(|part| Reverse(Path::new(&part.path).components().count()));
        let floors = std::iter::successors(Some(self.total.bytes / SMALLEST_SHARE + 1), |it| {
            it.checked_add(it / 4 + 1)
        });
        let chosen =
            floors.map(|floor| self.parts_from(floor)).find(|parts| parts.len() <= MAX_PARTS);
        let mut largest =
            Vec::from_iter(chosen.into_iter().flatten().map(|(part, own_bytes)| FolderPart {
                path: text(&part.path),
                entries: part.entries,
                bytes: part.bytes,
                own_bytes,
                numbered: part.series.as_ref().map(|Series { pattern, total }| NumberedFiles {
                    names: Text::new(pattern),
                    files: total.files,
                    size_bytes: total.bytes,
                }),
            }));
        largest.order_by(|a, b| b.own_bytes.cmp(&a.own_bytes).then_with(|| a.path.cmp(&b.path)));
        let recent = self.recent.iter().map(|file| RecentFile {
            path: text(&file.path),
            id: file.id,
            bytes: file.bytes,
            age: file.age.unwrap_or_default(),
        });
        Ok(FolderUsage {
            path: text(&self.root),
            bytes: self.total.bytes,
            entries: self.total.entries,
            is_complete: self.is_complete,
            unreadable: self.unreadable,
            other_filesystems: self.other_filesystems,
            largest,
            most_crowded: self
                .most_crowded
                .as_ref()
                .map(|(entries, path)| CrowdedFolder { path: text(path), entries: *entries }),
            recent: recent.collect(),
        })
    }

    /// Going upwards, each part that has `floor` bytes outside the parts chosen so far, with those.
    fn parts_from(&self, floor: u64) -> Vec<(&Part, u64)> {
        let mut chosen: Vec<(&Part, u64)> = Vec::new();
        for part in self.parts.iter().filter(|part| part.bytes >= floor) {
            let inside =
                chosen.iter().filter(|(other, _)| Path::new(&other.path).starts_with(&part.path));
            let own_bytes = part.bytes.saturating_sub(inside.map(|(_, bytes)| bytes).sum());
            chosen.extend((own_bytes >= floor).then_some((part, own_bytes)));
        }
        chosen
    }
}
