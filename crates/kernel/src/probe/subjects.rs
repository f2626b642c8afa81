//! What the workers are reading, and which of them are stuck.

use std::mem::discriminant;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use xtop_plugin_samurai::machine::Cause;
use xtop_plugin_samurai::{Pid, lock};

/// A read that nobody waited out counts as stuck once it has been blocked for this long.
const SURELY_STUCK: Duration = Duration::from_secs(3);

/// What a read may get stuck on. A subject that a worker is still on is not read again.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(crate) enum Subject {
    /// The parts of a process that need its address space, which it can keep locked.
    AddressSpace(Pid),
    /// The other parts.
    Process(Pid),
    Descriptors(Pid),
    /// A namespace's mounts or sockets, by a process in it.
    Namespace(Pid),
    Filesystem(u64),
    /// A kind of its own, so that many dead mounts do not hide the local disks.
    RemoteFilesystem(u64),
    User(u32),
    /// A path, by its hash.
    Path(u64),
    /// A machine-wide source, by its name.
    Machine(&'static str),
}

#[derive(Clone, Default)]
pub(super) struct InProgress(Arc<Mutex<Vec<Read>>>);

#[derive(Clone, Copy)]
pub(super) struct Read {
    pub(super) subject: Subject,
    worker: Worker,
    since: Instant,
    is_stuck: bool,
}

#[cfg(target_os = "linux")]
impl Subject {
    pub(crate) fn path(path: &std::path::Path) -> Self {
        use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
        Self::Path(BuildHasherDefault::<DefaultHasher>::new().hash_one(path))
    }
}

impl InProgress {
    /// Lists `subject` while `read` runs.
    pub(super) fn during<T>(
        &self,
        subject: Subject,
        worker: Worker,
        read: impl FnOnce() -> T,
    ) -> T {
        lock(&self.0).push(Read { subject, worker, since: Instant::now(), is_stuck: false });
        let output = read();
        lock(&self.0).retain(|read| read.subject != subject);
        output
    }

    /// The reads of subjects of the same kind as `like`.
    pub(super) fn of_kind(&self, like: Subject) -> Vec<Read> {
        let is_alike = |read: &&Read| discriminant(&read.subject) == discriminant(&like);
        lock(&self.0).iter().filter(is_alike).copied().collect()
    }

    pub(super) fn mark_stuck(&self, subjects: &[Subject]) {
        lock(&self.0).iter_mut().for_each(|read| read.is_stuck |= subjects.contains(&read.subject));
    }
}

impl Read {
    /// Whether its worker is on a core or waiting for one. Then it is slow, and not stuck.
    pub(super) fn is_running(&self) -> bool {
        self.worker.is_running()
    }

    /// Why it has not ended.
    pub(super) fn cause(&self) -> Cause {
        let is_stuck = self.is_stuck || self.since.elapsed() >= SURELY_STUCK && !self.is_running();
        if is_stuck { Cause::NoAnswer } else { Cause::TimedOut }
    }
}

/// A thread, as the operating system knows it.
#[derive(Clone, Copy)]
pub(super) struct Worker(#[cfg(target_os = "linux")] rustix::process::Pid);

#[cfg(target_os = "linux")]
impl Worker {
    pub(super) fn current() -> Self {
        Self(rustix::thread::gettid())
    }

    fn is_running(self) -> bool {
        let stat = std::fs::read_to_string(format!("/proc/self/task/{}/stat", self.0));
        stat.is_ok_and(|stat| stat.contains(") R "))
    }
}

/// Elsewhere a slow read cannot be told from a stuck one.
#[cfg(not(target_os = "linux"))]
impl Worker {
    pub(super) fn current() -> Self {
        Self()
    }

    fn is_running(self) -> bool {
        false
    }
}
