//! Tables of the kernel that have a fixed size, and make programs fail once they are full.

use crate::Pid;

/// One that the whole machine shares.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum KernelTable {
    /// The connections that the firewall and NAT keep track of.
    TrackedConnections,
    /// Pseudo-terminals.
    Terminals,
}

/// What is watched for changes through `inotify`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Watching {
    /// Descriptors, each of which has its own watches.
    pub instances: u64,
    /// Files and folders.
    pub watches: u64,
}

/// The use of `inotify`.
#[derive(Clone, Debug, Default)]
pub struct Watchers {
    /// What each user may have.
    pub limits: Watching,
    /// In pid order. An instance that several share counts for the first.
    pub processes: Vec<(Pid, Watching)>,
}
