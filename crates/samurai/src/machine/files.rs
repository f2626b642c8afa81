//! Files that processes keep in use.

use serde::{Deserialize, Serialize};

use super::locks::Lock;
use crate::{Pid, Text};

/// What tells a file from all others, whatever its paths.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FileId {
    /// The number of its filesystem or subvolume.
    pub device: u64,
    /// Its inode's number.
    pub number: u64,
}

/// A regular file that a process has open for writing.
#[derive(Clone, Debug)]
pub struct WrittenFile {
    /// The process.
    pub pid: Pid,
    /// The file.
    pub id: FileId,
    /// The device of its mount. On btrfs, a file has another one itself.
    pub filesystem: u64,
    /// Its path, as the process sees it.
    pub path: Text,
    /// The space that it takes.
    pub bytes: u64,
    /// Whether it has no name left.
    pub deleted: bool,
    /// Whether something has been mounted over its folder, so that its path leads elsewhere.
    pub covered: bool,
}

/// The files that match a query.
#[derive(Clone, Debug, Default)]
pub struct OpenFiles {
    /// The path that was looked for, with links resolved.
    pub path: Option<Text>,
    /// The space that the deleted ones take, each counted once.
    pub deleted_bytes: u64,
    /// The processes that use them, in pid order.
    pub holders: Vec<FileHolder>,
    /// The uses that belong to no process.
    pub by_kernel: Vec<KernelUse>,
}

/// A file that the kernel itself keeps in use.
#[derive(Clone, Debug, Serialize)]
pub struct KernelUse {
    /// A loop device, or `swap`.
    pub by: Text,
    /// Its path, or its last one.
    pub path: Text,
    /// Whether it has no name left.
    pub deleted: bool,
}

/// One process's use of the matching files.
#[derive(Clone, Debug)]
pub struct FileHolder {
    /// The process.
    pub pid: Pid,
    /// How many of the files it uses.
    pub count: usize,
    /// The first [`OpenFiles::USES_PER_HOLDER`] of them, by [`Holding::rank`].
    pub uses: Vec<FileUse>,
}

impl OpenFiles {
    /// A process can have millions of files open, and no answer shows more than these.
    pub const USES_PER_HOLDER: usize = 25;
}

/// The use of one file.
#[derive(Clone, Debug)]
pub struct FileUse {
    /// How it is kept in use.
    pub holding: Holding,
    /// Its path, or its last one, as the process sees it.
    pub path: Text,
    /// Whether it has no name left.
    pub deleted: bool,
    /// The space that it takes, if it is a regular file that we may look at.
    pub bytes: Option<u64>,
    /// Whether the process has a descriptor through which it can write to it.
    pub writes: bool,
    /// The process's lock on it.
    pub lock: Option<Lock>,
}

/// A way to keep a file in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Holding {
    /// It is a Unix socket, and the process takes connections or messages on it.
    Listening,
    /// It is a Unix socket, and the process has a connection through it.
    Connected,
    /// Through a descriptor.
    Open,
    /// As the working directory.
    Cwd,
    /// As the root directory.
    Root,
    /// As the program being run.
    Executable,
    /// Mapped into memory.
    Mapped,
}

impl Holding {
    /// Sorts the uses that matter most first: large files before small, and libraries last.
    pub fn rank(self, bytes: Option<u64>) -> impl Ord + Copy + use<> {
        (self == Self::Mapped, std::cmp::Reverse(bytes), self)
    }
}
