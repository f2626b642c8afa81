//! What is asked of one process, and what comes back.

use std::sync::Arc;
use std::time::Duration;

use xtop_plugin_samurai::machine::{Cause, Observed, Process, State};
use xtop_plugin_samurai::{Pid, RawText};

use super::descriptors::Channel;
use super::hints::Hints;
use super::namespaces::Namespaces;
use super::parts::Parts;
use super::stat::Stat;
use super::tasks::Tasks;
use super::texts::{Groups, Texts};
use crate::linux::clocks::Clocks;
use crate::linux::proc::Proc;
use crate::rates::counters::ProcessIo;

#[derive(Clone, Copy)]
pub(super) struct ReadRequest {
    pub(super) pid: Pid,
    pub(super) tasks: Tasks,
    pub(super) parts: Parts,
    /// Whether it is known to have no program of its own: a kernel thread or a zombie.
    pub(super) is_bodiless: bool,
    /// Whether it lives and has been seen to run, and so is likely to be read again.
    pub(super) is_active: bool,
    pub(super) thread_scan: Option<ThreadScan>,
    /// Set when an earlier read got stuck on the process's locked memory.
    pub(super) skip_address_space: bool,
}

/// What the reads of one batch share.
pub(super) struct Sources {
    pub(super) proc: Proc,
    /// The same, for the files that are worth keeping open.
    pub(super) keeping_proc: Proc,
    pub(super) clocks: Arc<dyn Clocks>,
    pub(super) texts: Arc<Texts>,
}

/// The state of a process whose main thread slept and none of whose threads ran. It holds for as
/// long as the clock stands still.
#[derive(Clone, Copy)]
pub(super) struct ThreadScan {
    pub(super) clock: u64,
    pub(super) state: State,
}

pub(super) enum Failure {
    Gone,
    Unreadable(Cause),
}

pub(super) struct ReadResult {
    /// What was read, which may be more than was asked for.
    pub(super) parts: Parts,
    /// Whether something failed that may work next time.
    pub(super) has_passing_gap: bool,
    /// The CPU clock just before the files were read, and when that was.
    pub(super) clock: Option<u64>,
    pub(super) at: Duration,
    pub(super) stat: Option<Stat>,
    pub(super) thread_scan: Option<ThreadScan>,
    /// Holds the details of `parts`, and with `STAT` the name.
    pub(super) process: Process,
    /// The executable, if that was read without the rest of the program.
    pub(super) exe: Option<Observed<Option<RawText>>>,
    pub(super) io: Option<Observed<ProcessIo>>,
    pub(super) namespaces: Namespaces,
    pub(super) channels: Option<Observed<Box<[Channel]>>>,
    pub(super) hints: Hints,
    pub(super) groups: Option<Arc<Groups>>,
}
