//! What samurai needs from a machine. A kernel implements it; tests make one up.
//!
//! Every source gives its data or a [`Gap`], so an empty list and a zero mean that we looked.

mod caller;
mod files;
mod gap;
mod limits;
mod network;
mod process;
mod program;
mod signal;
mod storage;
mod system;

use std::time::Duration;

pub use caller::{Budget, Caller, Unattended};
pub use files::{FileHolder, FileUse, Holding, OpenFiles};
pub use gap::{Cause, Gap, Observed, Partial, Refusal, Source};
pub use limits::{Cgroups, Confinement, CpuLimit, Limits, MemoryLimit, MemoryLimitKind, PidsLimit};
pub use network::{
    Interface, NetworkNamespace, Protocol, Socket, SocketOwner, SocketQuery, SocketState,
};
pub use process::{CpuUse, Detail, Process, ProcessKey, Scope, State};
pub use program::{DELETED, Owner, Program};
pub use signal::{ProcessHandle, Signal};
pub use storage::{Capacity, Disk, Filesystem, IoRate, Sizes, Writability};
pub use system::{Cpu, Memory, MemoryUses, Pressure};

use crate::{Pid, Text};

/// A machine as it is now. Everything that it gives was read after [`begin`](Self::begin).
///
/// These methods give rates, which need an earlier reading. The rest are its [`Gauges`].
pub trait Machine: Send {
    /// Starts a reading: all that was read before is stale.
    fn begin(&mut self, budget: &Budget, window: Window);
    /// The time since boot.
    fn uptime(&self) -> Duration;
    /// What can be read without an earlier reading.
    fn gauges(&mut self) -> &mut dyn Gauges;

    /// The processes in `scope`, in pid order, with `details` and nothing more.
    fn processes(&mut self, scope: Scope, details: &[Detail])
    -> Result<Partial<Vec<Process>>, Gap>;
    /// For each of `pids` that can be read, the percentage of a moment that it waits for a core.
    fn cpu_waits(&mut self, pids: &[Pid]) -> Partial<Vec<(Pid, f64)>>;
    /// The use of all cores.
    fn cpu(&mut self) -> Result<Cpu, Gap>;
    /// Machine-wide signs of overload.
    fn pressure(&mut self) -> Pressure;
    /// The limits that the server itself runs under.
    fn limits(&mut self) -> Result<Partial<Limits>, Gap>;
    /// The network interfaces, by name.
    fn interfaces(&mut self) -> Result<Vec<Interface>, Gap>;
    /// The block devices.
    fn disks(&mut self) -> Result<Vec<Disk>, Gap>;

    /// Whether [`Window::SinceLastSample`] has a sample to start from.
    fn has_sample(&mut self) -> bool;
    /// Keeps this reading's counters, for later rates to start from.
    fn keep_sample(&mut self);
}

/// The sources that have a value at each moment.
pub trait Gauges {
    /// The server's own process.
    fn own_pid(&self) -> Pid;
    /// The machine's name.
    fn hostname(&mut self) -> Result<Text, Gap>;
    /// A user's name, or the number of one that has no name.
    fn user_name(&mut self, uid: u32) -> Result<Text, Gap>;
    /// The load averages over 1, 5 and 15 minutes.
    fn load(&mut self) -> Result<[f64; 3], Gap>;
    /// Memory and swap.
    fn memory(&mut self) -> Result<Partial<Memory>, Gap>;
    /// Each filesystem that has a size, once, in whichever mount namespace it is.
    fn filesystems(&mut self) -> Result<Partial<Vec<Filesystem>>, Gap>;
    /// The TCP and UDP sockets that `query` asks for, in every network namespace.
    fn sockets(&mut self, query: SocketQuery) -> Result<Partial<Vec<Socket>>, Gap>;
    /// The files in use at or under `path` or, without it, those in use that are deleted.
    fn open_files(&mut self, path: Option<&str>) -> Result<Partial<OpenFiles>, Refusal>;
    /// Takes hold of a process.
    fn hold(&mut self, pid: Pid) -> Result<Box<dyn ProcessHandle>, Refusal>;
}

/// The stretch of time that a reading's rates cover. It always ends now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Window {
    /// No longer than this, so that an answer describes the present.
    AtMost(Duration),
    /// However long ago that was, so that the history leaves nothing out.
    SinceLastSample,
}
