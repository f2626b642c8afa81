//! What a process has open.

use super::gap::Observed;
use crate::{Pid, Text};

/// What a descriptor refers to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Opened {
    /// A file or a folder.
    File(Text),
    /// A pipe that has a path.
    NamedPipe(Text),
    /// A terminal.
    Terminal(Text),
    /// Any other device.
    Device(Text),
    /// A pipe, by its inode.
    Pipe(u64),
    /// A socket, by its inode.
    Socket(u64),
    /// Something such as `eventfd` or `inotify`.
    Other(Text),
}

/// One end of a pipe.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum PipeEnd {
    /// Where bytes come out.
    Read,
    /// Where they go in.
    Write,
}

/// A Unix socket.
#[derive(Clone, Debug)]
pub struct UnixSocket {
    /// As [`Opened::Socket`] has it.
    pub inode: u64,
    /// The file that it or its peer is bound to.
    pub path: Option<Text>,
    /// Whether it has another end.
    pub is_connected: bool,
    /// The processes that have that end.
    pub peers: Observed<Vec<Pid>>,
}

/// A Unix socket that takes connections or messages at a path.
#[derive(Clone, Debug)]
pub struct UnixListener {
    /// The first process that has it.
    pub pid: Pid,
    /// As it was given to `bind`.
    pub path: Text,
    /// Who can get to it there.
    pub reach: Reach,
}

/// Who may connect to a Unix socket, going by its file. Root always may.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are the file's")]
pub enum Reach {
    /// All users.
    Anyone,
    /// Its owner and, if one is given, its group.
    Only { uid: u32, gid: Option<u32> },
    /// The file has been deleted or replaced.
    Nobody,
}
