//! Not looking, as a value.

use std::fmt;
use std::num::NonZero;

use crate::Pid;

/// Something that could not be read, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Gap {
    /// Why not.
    pub cause: Cause,
    /// What.
    pub source: Source,
    pid: Option<NonZero<Pid>>,
}

/// Why a source gave no data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Cause {
    /// This user may not read it.
    Hidden,
    /// `/proc` shows this user no other user's processes.
    Hidepid,
    /// The read blocks, or its server has gone.
    NoAnswer,
    /// The reading ran out of time.
    TimedOut,
    /// The server ran out of descriptors, memory or processes.
    OutOfResources,
    /// This system has no such source.
    Unsupported,
    /// It is missing, masked or garbled.
    Unreadable,
    /// Only its start was read.
    Cut,
    /// The tool did not ask for it, which is a fault in the tool.
    NotRequested,
}

/// A thing to read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "`Source::noun` says what each one is")]
pub enum Source {
    ProcessList,
    Status,
    Threads,
    CpuTime,
    CpuWait,
    Waits,
    Locks,
    DescriptorLimit,
    ResourceLimits,
    Scheduling,
    Io,
    Memory,
    SharedMemory,
    Program,
    CommandLine,
    Executable,
    WorkingDirectory,
    User,
    Cgroup,
    Namespaces,
    Descriptors,
    Mappings,
    Hostname,
    UserNames,
    Cpu,
    Load,
    MachineMemory,
    MemoryUses,
    ZfsCache,
    Stalls,
    Paging,
    Limits,
    Interfaces,
    Disks,
    Mounts,
    Size,
    SomeFilesystems,
    Inodes,
    Sockets,
    SomeSockets,
    BoundSockets,
    UnixPeers,
    SocketPaths,
    EmptyNamespaces,
    SocketTraffic,
    AcceptQueues,
    QueueLimits,
    KernelLog,
    KernelTables,
    Path,
}

impl Source {
    /// What a note calls it, after "the".
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::ProcessList => "whole list of processes",
            Self::Status => "status",
            Self::Threads => "threads",
            Self::CpuTime => "CPU time",
            Self::CpuWait => "threads' CPU times",
            Self::Waits => "cause of the wait",
            Self::Locks => "file locks",
            Self::DescriptorLimit => "limit on open files",
            Self::ResourceLimits => "resource limits",
            Self::Scheduling => "priority and affinity",
            Self::Io => "I/O",
            Self::Memory => "memory",
            Self::SharedMemory => "share of shared memory",
            Self::Program => "program",
            Self::CommandLine => "command line",
            Self::Executable => "executable",
            Self::WorkingDirectory => "working directory",
            Self::User => "user",
            Self::Cgroup => "cgroup",
            Self::Namespaces => "container mounts",
            Self::Descriptors => "open files",
            Self::Mappings => "mapped files",
            Self::Hostname => "hostname",
            Self::UserNames => "user names",
            Self::Cpu => "CPU counters",
            Self::Load => "load average",
            Self::MachineMemory => "machine's memory",
            Self::MemoryUses => "breakdown of memory",
            Self::ZfsCache => "size of ZFS's cache",
            Self::Stalls => "pressure stalls",
            Self::Paging => "swap traffic and OOM kills",
            Self::Limits => "cgroup limits",
            Self::Interfaces => "network traffic",
            Self::Disks => "disk traffic",
            Self::Mounts => "mounted filesystems",
            Self::Size => "size",
            Self::SomeFilesystems => "size of some filesystems",
            Self::Inodes => "inode counts",
            Self::Sockets => "sockets",
            Self::SomeSockets => "state of some sockets",
            Self::BoundSockets => "TCP sockets that are bound but not listening",
            Self::UnixPeers => "clients of Unix sockets",
            Self::SocketPaths => "folder of a socket with a relative path",
            Self::EmptyNamespaces => "sockets of some named network namespaces",
            Self::SocketTraffic => "traffic of some connections",
            Self::AcceptQueues => "accept queues",
            Self::QueueLimits => "limits of containers' accept queues",
            Self::KernelLog => "kernel's log",
            Self::KernelTables => "use of the kernel's tables",
            Self::Path => "path",
        }
    }

    /// The gap that `cause` leaves in this source.
    pub const fn gap(self, cause: Cause) -> Gap {
        Gap { cause, source: self, pid: None }
    }
}

impl Cause {
    /// The reason, and what would help.
    pub(crate) fn explanation(self) -> &'static str {
        match self {
            Self::Hidden => {
                "hidden from this user; root can see more (in a container, with CAP_SYS_PTRACE)"
            }
            Self::Hidepid => {
                "/proc is mounted with hidepid, which hides other users' processes from all but root"
            }
            Self::NoAnswer => "the read hangs or fails, as on a dead mount or locked memory",
            Self::TimedOut => {
                "not read in time, as the server is short of CPU; another call may get further"
            }
            Self::OutOfResources => {
                "the server is out of descriptors, memory or processes; a higher ulimit may help"
            }
            Self::Unsupported => "not available on this system",
            Self::Unreadable => "missing or masked, as in some sandboxes",
            Self::Cut => "too long, so only the start was read",
            Self::NotRequested => "the tool did not ask for that, which is a bug in xtop",
        }
    }
}

impl Gap {
    /// The same gap, in one process.
    #[must_use]
    pub const fn of(self, pid: Pid) -> Self {
        Self { pid: NonZero::new(pid), ..self }
    }

    /// The process that it is about, if any.
    pub fn pid(self) -> Option<Pid> {
        self.pid.map(NonZero::get)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "cannot read the {}", self.source.noun())?;
        self.pid().iter().try_for_each(|pid| write!(out, " of pid {pid}"))?;
        write!(out, ": {}", self.cause.explanation())
    }
}

/// A value, or the gap where it would be.
///
/// Unlike a `Result`, it has no `ok` or `unwrap_or`: each way to the value says what becomes of
/// the gap.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Observed<T>(Result<T, Gap>);

impl<T> Observed<T> {
    /// A value that was read.
    pub const fn known(value: T) -> Self {
        Self(Ok(value))
    }

    /// A value that was not.
    pub const fn missing(gap: Gap) -> Self {
        Self(Err(gap))
    }

    /// Hands the gap to the caller, who cannot go on without the value.
    pub fn required(self) -> Result<T, Gap> {
        if let Err(gap) = self.0 {
            debug_assert!(gap.cause != Cause::NotRequested, "{gap}");
        }
        self.0
    }

    /// Discards the gap. That is right only where the answer says nothing that depends on it.
    pub fn ignoring_gap(self) -> Option<T> {
        self.required().ok()
    }

    /// Borrows the value.
    pub fn as_ref(&self) -> Observed<&T> {
        Observed(self.0.as_ref().map_err(|gap| *gap))
    }

    /// Changes the value, and keeps a gap.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Observed<U> {
        Observed(self.0.map(change))
    }

    /// Goes on to a part that may have a gap of its own.
    pub fn and_then<U>(self, part: impl FnOnce(T) -> Observed<U>) -> Observed<U> {
        Observed(self.0.and_then(|value| part(value).0))
    }
}

impl<T> From<Result<T, Gap>> for Observed<T> {
    fn from(result: Result<T, Gap>) -> Self {
        Self(result)
    }
}

/// What was found, and what may be missing from it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Partial<T> {
    /// What was found.
    pub found: T,
    /// Where more may be.
    pub gaps: Vec<Gap>,
}

impl<T> Partial<T> {
    /// Nothing is missing.
    pub fn whole(found: T) -> Self {
        Self { found, gaps: Vec::new() }
    }

    /// Changes what was found, and keeps the gaps.
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Partial<U> {
        Partial { found: change(self.found), gaps: self.gaps }
    }

    /// Adds the gaps to those of a larger whole.
    pub fn merge_into(self, gaps: &mut Vec<Gap>) -> T {
        gaps.extend(self.gaps);
        self.found
    }
}

/// Why a machine did not do what it was asked about one process or path.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// It could not look.
    Gap(Gap),
    /// It looked, and no process has this pid.
    NoProcess(Pid),
    /// The request cannot be met, for this reason.
    Because(String),
}

impl From<Gap> for Refusal {
    fn from(gap: Gap) -> Self {
        Self::Gap(gap)
    }
}
