//! Cheap signs that a closer look at a process may be worth its cost.

/// What may be so of a process. A read that fails gives the hint, and the closer look the reason.
#[derive(Clone, Copy, Debug, PartialEq, strum::VariantArray)]
pub enum Hint {
    /// It waits for a lock on a file, or its waits are hidden.
    WaitsForLock,
    /// It waits for room to write, or for a named pipe's other end.
    HeldUp,
    /// It waits for something other than an idle program does: a timer, events, a child and so on.
    WaitsUnusually,
    /// It has a file or a folder open, other than those of `/proc` and `/sys`.
    HasFiles,
    /// It has an instance of `inotify`.
    HasWatches,
    /// It has a [`ResourceLimit`](super::ResourceLimit) that it could reach.
    HasLimits,
}
