//! What samurai needs from a machine. A kernel implements it; tests make one up.
//!
//! Every source gives its data or a [`Gap`], so an empty list and a zero mean that we looked.

mod caller;
mod descriptors;
mod events;
mod files;
mod folders;
mod gap;
mod gauges;
mod hint;
mod limits;
mod locks;
mod network;
mod process;
mod program;
mod signal;
mod storage;
mod system;
mod tables;
mod threads;

use std::time::Duration;

pub use caller::{Budget, Caller, Unattended};
pub use descriptors::{Opened, PipeEnd, Reach, UnixListener, UnixSocket};
pub use events::{KernelEvent, KernelEventKind};
pub use files::{FileHolder, FileId, FileUse, Holding, KernelUse, OpenFiles, WrittenFile};
pub use folders::{CrowdedFolder, FolderPart, FolderUsage, FolderWalk, NumberedFiles, RecentFile};
pub use gap::{Cause, Gap, Observed, Partial, Refusal, Source};
pub use gauges::Gauges;
pub use hint::Hint;
pub use limits::{
    Cgroups, Confinement, CpuLimit, LimitScope, Limits, MemoryLimit, MemoryLimitKind, PidsLimit,
    ResourceLimit,
};
pub use locks::{HeldLock, Lock, LockKind, LockState, LockWait};
pub use network::{
    AcceptQueue, Interface, NetworkNamespace, Protocol, Socket, SocketOwner, SocketQuery,
    SocketState, SocketTraffic, Traffic, Transferred,
};
pub use process::{CpuUse, Detail, MemoryKinds, Process, ProcessKey, Scope, State};
pub use program::{DELETED, Owner, Program};
pub use signal::{ProcessHandle, Signal};
pub(crate) use storage::mount_above;
pub use storage::{Capacity, Disk, Filesystem, FreeSpace, IoRate, Sizes, Writability};
pub use system::{Cpu, Memory, MemoryUses, Pressure};
pub use tables::{KernelTable, Watchers, Watching};
pub use threads::{Scheduling, Thread, ThreadUse, Wait, WaitReason};

use crate::Pid;

/// A machine as it is now. Everything that it gives was read after [`begin`](Self::begin).
///
/// These methods give rates, which need an earlier reading. The rest are its [`Gauges`].
pub trait Machine: Send {
    /// Starts a reading: all that was read before is stale.
    fn begin(&mut self, budget: &Budget, window: Window);
    /// The time since boot.
    fn uptime(&self) -> Duration;
    /// A clock that stands still while the calling thread is kept from running, if there is one.
    fn working_time(&self) -> Duration {
        self.uptime()
    }

    /// What can be read without an earlier reading.
    fn gauges(&mut self) -> &mut dyn Gauges;

    /// The processes in `scope`, in pid order, with `details` and nothing more.
    fn processes(&mut self, scope: Scope, details: &[Detail])
    -> Result<Partial<Vec<Process>>, Gap>;
    /// Shows `choose` every process, and gives those whose pids it returns, in rising order. That
    /// may spare a copy of each of the others.
    ///
    /// What `choose` sees may lack its rates, and a detail that was not asked for may be stale.
    fn chosen_processes(
        &mut self,
        details: &[Detail],
        choose: &mut dyn FnMut(&[&Process]) -> Vec<Pid>,
    ) -> Result<Partial<Vec<Process>>, Gap> {
        let mut read = self.processes(Scope::All, details)?;
        let pids = choose(&Vec::from_iter(&read.found));
        read.found.retain(|process| pids.binary_search(&process.pid).is_ok());
        Ok(read)
    }
    /// Watches the threads of `pids` for a moment.
    fn thread_use(&mut self, pids: &[Pid]) -> Partial<Vec<ThreadUse>>;

    /// Like [`Gauges::sockets`], with each one's recent traffic if it is counted.
    fn traffic(&mut self, query: SocketQuery) -> Result<Partial<Vec<SocketTraffic>>, Gap>;

    /// The use of all cores.
    fn cpu(&mut self) -> Result<Cpu, Gap>;
    /// Machine-wide signs of overload.
    fn pressure(&mut self) -> Pressure;
    /// The limits of control groups.
    fn limits(&mut self, scope: LimitScope) -> Result<Partial<Limits>, Gap>;
    /// The network interfaces, by name.
    fn interfaces(&mut self) -> Result<Vec<Interface>, Gap>;
    /// The block devices.
    fn disks(&mut self) -> Result<Vec<Disk>, Gap>;

    /// Whether [`Window::SinceLastSample`] has a sample to start from.
    fn has_sample(&mut self) -> bool;
    /// Keeps this reading's counters, for later rates to start from.
    fn keep_sample(&mut self);
}

/// The stretch of time that a reading's rates cover. It always ends now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// No longer than this, so that an answer describes the present.
    AtMost(Duration),
    /// However long ago that was, so that the history leaves nothing out.
    SinceLastSample,
}
