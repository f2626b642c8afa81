//! What samurai needs from a machine. A kernel implements it; tests make one up.
//!
//! Whatever cannot be read is `None`, never zero.

mod process;
mod resources;
mod system;

use std::time::Duration;

pub use process::{DELETED, Identity, Process, Program, State};
pub use resources::{
    Capacity, FileUse, Filesystem, Holding, OpenFile, OpenFiles, Protocol, Socket, SocketOwner,
};
pub use system::{Cgroup, CpuLimit, Interface, IoRate, MemoryLimit, Strain, System};

use crate::{Error, Pid, Text};

/// A machine as it is now. Every reading is taken after the current action began.
pub trait Machine {
    /// A hold on one process, which never comes to mean another that reuses its pid.
    type Handle;

    /// The time since boot.
    fn uptime(&self) -> Duration;
    /// The machine's name.
    fn hostname(&self) -> Option<Text>;
    /// The server's own process.
    fn own_pid(&self) -> Pid;
    /// Machine-wide use and limits.
    fn system(&mut self) -> Result<System, Error>;
    /// Machine-wide signs of overload.
    fn strain(&mut self) -> Strain;

    /// Brings the processes in `scope` up to date: their basics, and the `details` asked for.
    fn read(&mut self, scope: Scope, details: &[Detail]) -> Result<(), Error>;
    /// The processes as last read, in pid order.
    fn processes(&self) -> impl Iterator<Item = &Process>;
    /// One process as last read. A thread's id finds nothing.
    fn process(&self, pid: Pid) -> Option<&Process>;

    /// Each filesystem that has a size, once.
    fn filesystems(&mut self, with_io: bool) -> Result<Vec<Filesystem>, Error>;
    /// The listening sockets or, with `port`, every socket that has it at either end.
    fn sockets(&mut self, port: Option<u16>) -> Result<Vec<Socket>, Error>;
    /// The files in use at or under `path` or, without it, those in use that are deleted.
    fn open_files(&mut self, path: Option<&str>) -> Result<OpenFiles, Error>;

    /// Takes hold of a process. The error says whether it is missing or a thread.
    fn hold(&mut self, pid: Pid) -> Result<Self::Handle, Error>;
    /// Signals the process, and says whether it exited within `patience`.
    fn signal(
        &mut self,
        handle: &Self::Handle,
        signal: Signal,
        patience: Duration,
    ) -> Result<bool, Error>;

    /// What the readings of this action could not see, in sentences for the user.
    fn take_notes(&mut self) -> Vec<String>;
}

/// Which processes to read.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// All of them, including any that have just started.
    All,
    /// Only these.
    Only(&'a [Pid]),
}

/// A part of a [`Process`] that costs extra to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// `cpu` and `children_cpu`.
    Cpu,
    /// `io`.
    Io,
    /// `memory`. Without this, it is as of the last time that the process ran.
    Memory,
    /// `proportional_memory`.
    ProportionalMemory,
    /// The name, even after an `exec` a moment ago.
    Name,
    /// The whole of `program`, with its paths as of the last time that the process ran.
    Program,
    /// The executable's path, which others can rename or delete.
    Exe,
    /// The working directory's, likewise.
    Cwd,
    /// `cgroup` and `shares_limits`.
    Cgroup,
}

/// How to end a process.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
pub enum Signal {
    /// Asks it to exit.
    #[serde(rename = "SIGTERM")]
    Terminate,
    /// Gives it no choice.
    #[serde(rename = "SIGKILL")]
    Kill,
}
