use std::net::SocketAddr;

use serde::Serialize;

use super::IoRate;
use crate::{Pid, Text};

/// One filesystem, however often it is mounted.
#[derive(Clone, Debug, Default)]
pub struct Filesystem {
    /// Where it is mounted.
    pub mount: Text,
    /// The device or server behind it.
    pub device: Text,
    /// Its type, such as `ext4`.
    pub kind: Text,
    /// Whether nothing can be written to it.
    pub read_only: bool,
    /// Its bytes, unless it did not answer.
    pub space: Option<Capacity>,
    /// Its inodes, if it has a fixed number.
    pub inodes: Option<Capacity>,
    /// Recent traffic of its device.
    pub io: Option<IoRate>,
    /// The percentage of recent time in which its device was working.
    pub busy: Option<f64>,
}

/// An amount of bytes or inodes.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Capacity {
    /// All there is.
    pub total: u64,
    /// What is not in use.
    pub free: u64,
    /// The part of `free` that ordinary users may take.
    pub available: u64,
}

impl Capacity {
    pub(crate) fn used(self) -> u64 {
        self.total.saturating_sub(self.free)
    }

    /// As `df` has it: rounded up, and without what is reserved for root.
    pub(crate) fn percent(self) -> u8 {
        let used = u128::from(self.used());
        (used * 100).div_ceil((used + u128::from(self.available)).max(1)) as u8
    }
}

impl Filesystem {
    /// The fuller of space and inodes. A read-only image is always full, which means nothing.
    pub(crate) fn fullness(&self) -> Option<u8> {
        let percents = self.space.into_iter().chain(self.inodes).map(Capacity::percent);
        percents.max().filter(|_| !self.read_only)
    }
}

/// A TCP or UDP socket.
#[derive(Clone, Debug)]
pub struct Socket {
    /// Which of the two.
    pub protocol: Protocol,
    /// This machine's end.
    pub local: SocketAddr,
    /// The other end, or `None` if it is listening.
    pub remote: Option<SocketAddr>,
    /// Its state, such as `Listen` or `Established`.
    pub state: String,
    /// Who holds it.
    pub owner: SocketOwner,
}

/// A transport protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Protocol {
    Tcp,
    Udp,
}

/// Who holds a socket.
#[derive(Clone, Debug)]
pub enum SocketOwner {
    /// These processes, in pid order.
    Processes(Vec<Pid>),
    /// A process that we may not look into.
    Hidden {
        /// The user who opened the socket.
        user: Text,
    },
    /// Only the kernel: the connection is closing, or not yet accepted.
    Nobody,
}

/// The files that match a query.
#[derive(Clone, Debug, Default)]
pub struct OpenFiles {
    /// The path that was looked for, with links resolved.
    pub path: Option<Text>,
    /// Each use of a matching file.
    pub uses: Vec<FileUse>,
}

/// One process's use of one file.
#[derive(Clone, Debug)]
pub struct FileUse {
    /// The process.
    pub pid: Pid,
    /// How it uses the file.
    pub holding: Holding,
    /// The file.
    pub file: OpenFile,
}

/// A file in use.
#[derive(Clone, Debug)]
pub struct OpenFile {
    /// Its path, or its last one.
    pub path: Text,
    /// Its device and inode.
    pub id: (u64, u64),
    /// Whether it has no name left.
    pub deleted: bool,
    /// The space that it takes.
    pub bytes: Option<u64>,
}

/// A way to keep a file in use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Holding {
    /// Through a descriptor.
    Open,
    /// As the working directory.
    Cwd,
    /// As the program being run.
    Executable,
    /// Mapped into memory.
    Mapped,
}
