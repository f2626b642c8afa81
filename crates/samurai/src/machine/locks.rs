//! Locks on files.

use serde::Serialize;

use crate::{Pid, Text};

/// A lock that a process holds or waits for.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Lock {
    /// Which of the two.
    pub state: LockState,
    /// The system call's family, unless the wait does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kind: Option<LockKind>,
    /// Whether it keeps readers out too, unless the wait does not tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exclusive: Option<bool>,
}

/// Whether a process has a lock yet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
#[expect(missing_docs, reason = "the names say it all")]
pub enum LockState {
    Holding,
    Waiting,
}

/// A family of locks.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum LockKind {
    /// From `flock`. It belongs to the open file, which children inherit.
    Flock,
    /// From `fcntl` or `lockf`. It belongs to the process.
    Posix,
    /// From `fcntl`, but belonging to the open file.
    Ofd,
    /// A lease or a delegation, which holds up an `open`.
    Lease,
}

/// A process that waits for a lock.
#[derive(Clone, Debug, PartialEq)]
pub struct LockWait {
    /// The process.
    pub waiter: Pid,
    /// The file as it sees it, unless its descriptors are hidden.
    pub path: Option<Text>,
    /// Those that hold the lock, as far as they are in view.
    pub holders: Vec<Pid>,
    /// A counter that stands still for as long as its waiting threads do not run.
    pub runs: u64,
}

/// A lock that a process holds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct HeldLock {
    /// The file, as the process sees it.
    pub path: Text,
    /// Its kind.
    #[serde(flatten)]
    pub lock: Lock,
}
