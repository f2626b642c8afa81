//! What fills a folder.

use std::time::Duration;

use super::files::FileId;
use super::gap::Refusal;
use crate::Text;

/// A walk that is under way. It works without the machine, and stops when it is dropped.
pub trait FolderWalk {
    /// Waits up to `timeout`, and says whether the walk has ended.
    fn has_ended_within(&mut self, timeout: Duration) -> bool;

    /// How many files and folders it has counted.
    fn entries(&self) -> u64;

    /// Stops it, and gives what it has found.
    fn finish(self: Box<Self>) -> Result<FolderUsage, Refusal>;
}

/// What a walk has found. Sizes are the space taken, with hard links counted once.
#[derive(Clone, Debug, Default)]
pub struct FolderUsage {
    /// The folder, with links resolved.
    pub path: Text,
    /// All of it.
    pub bytes: u64,
    /// How many files and folders that is.
    pub entries: u64,
    /// Whether the walk reached its end.
    pub is_complete: bool,
    /// How many folders or files could not be read.
    pub unreadable: u64,
    /// How many other filesystems are mounted below, and left out.
    pub other_filesystems: u64,
    /// Disjoint parts that account for most of it, the largest first.
    pub largest: Vec<FolderPart>,
    /// The folder that directly holds the most entries, if that is many.
    pub most_crowded: Option<CrowdedFolder>,
    /// The largest files that were written in the last [`Self::RECENT`].
    pub recent: Vec<RecentFile>,
}

impl FolderUsage {
    /// How long ago a file may have been written to count as recent.
    pub const RECENT: Duration = Duration::from_secs(600);
}

/// A large file or folder.
#[derive(Clone, Debug)]
pub struct FolderPart {
    /// Where it is.
    pub path: Text,
    /// How many files and folders it holds, if it is a folder.
    pub entries: Option<u64>,
    /// All of it.
    pub bytes: u64,
    /// What of that is in no other part.
    pub own_bytes: u64,
    /// The largest such set directly in it, if that is a good part of it.
    pub numbered: Option<NumberedFiles>,
}

/// Large files whose names differ only in their numbers.
#[derive(Clone, Debug, serde::Serialize)]
pub struct NumberedFiles {
    /// With `*` for each number.
    pub names: Text,
    /// How many there are.
    pub files: u64,
    /// The space that they take.
    pub size_bytes: u64,
}

/// A large file that was written lately.
#[derive(Clone, Debug)]
pub struct RecentFile {
    /// Where it is.
    pub path: Text,
    /// What tells it from others, on a system that has inodes.
    pub id: Option<FileId>,
    /// Its size.
    pub bytes: u64,
    /// The time since it was written.
    pub age: Duration,
}

/// A folder with many entries, which use up inodes.
#[derive(Clone, Debug, serde::Serialize)]
pub struct CrowdedFolder {
    /// Where it is.
    pub path: Text,
    /// How many lie directly in it.
    pub entries: u64,
}
