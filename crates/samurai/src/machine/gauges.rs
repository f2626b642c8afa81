//! The sources that need no earlier reading.

use std::time::SystemTime;

use super::descriptors::{Opened, PipeEnd, UnixListener, UnixSocket};
use super::events::KernelEvent;
use super::files::{OpenFiles, WrittenFile};
use super::folders::FolderWalk;
use super::gap::{Cause, Gap, Partial, Refusal, Source};
use super::hint::Hint;
use super::limits::ResourceLimit;
use super::locks::{HeldLock, LockWait};
use super::network::{Socket, SocketQuery};
use super::process::{MemoryKinds, Scope};
use super::signal::ProcessHandle;
use super::storage::{Capacity, Filesystem, FreeSpace};
use super::system::Memory;
use super::tables::{KernelTable, Watchers};
use super::threads::{Scheduling, Thread};
use crate::{Pid, Text};

/// The sources that have a value at each moment. Those that a system may lack say so by default.
pub trait Gauges {
    /// The server's own process.
    fn own_pid(&self) -> Pid;
    /// The date and time.
    fn now(&self) -> SystemTime {
        SystemTime::now()
    }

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
    /// Their holders are looked for in `scope`.
    fn sockets(&mut self, query: SocketQuery, scope: Scope) -> Result<Partial<Vec<Socket>>, Gap>;
    /// The files in use at or under `path` or, without it, those in use that are deleted.
    fn open_files(&mut self, path: Option<&str>) -> Result<Partial<OpenFiles>, Refusal>;
    /// Takes hold of a process.
    fn hold(&mut self, pid: Pid) -> Result<Box<dyn ProcessHandle>, Refusal>;

    /// Starts to walk a folder.
    fn walk(&mut self, path: &str) -> Result<Box<dyn FolderWalk>, Refusal>;

    /// Each local filesystem that can be written to, in the server's own mount namespace.
    fn free_space(&mut self) -> Result<Vec<FreeSpace>, Gap> {
        unsupported(Source::Size)
    }

    /// The machine's open files, and how many it allows.
    fn file_table(&mut self) -> Result<Capacity, Gap> {
        unsupported(Source::DescriptorLimit)
    }

    /// Those that the kernel has, and that are in use.
    fn kernel_tables(&mut self) -> Result<Vec<(KernelTable, Capacity)>, Gap> {
        unsupported(Source::KernelTables)
    }

    /// The processes in the scope that use `inotify`.
    fn watchers(&mut self, _: Scope) -> Result<Partial<Watchers>, Gap> {
        unsupported(Source::KernelTables)
    }

    /// All that a process has written since it started, to files, pipes and sockets alike.
    fn bytes_written(&mut self, _: Pid) -> Result<u64, Gap> {
        unsupported(Source::Io)
    }

    /// What the kernel has logged in the last hour, oldest first.
    fn kernel_log(&mut self) -> Result<Vec<KernelEvent>, Gap> {
        unsupported(Source::KernelLog)
    }

    /// The control groups of the units that systemd has started since the last call.
    fn started_units(&mut self) -> Vec<Text> {
        Vec::new()
    }

    /// The process that a thread belongs to, if `tid` is a thread's id.
    fn process_of_thread(&mut self, _tid: Pid) -> Option<Pid> {
        None
    }

    /// A process's threads, in the order of their ids.
    fn threads(&mut self, _: Pid) -> Result<Vec<Thread>, Gap> {
        unsupported(Source::Threads)
    }

    /// A process's memory by kind.
    fn memory_kinds(&mut self, _: Pid) -> Result<MemoryKinds, Gap> {
        unsupported(Source::MemoryUses)
    }

    /// Each thing that a process has open, and how many descriptors it has for that.
    fn descriptors(&mut self, _: Pid) -> Result<Vec<(Opened, usize)>, Gap> {
        unsupported(Source::Descriptors)
    }

    /// The processes that have this end of a pipe.
    fn pipe_holders(&mut self, _inode: u64, _: PipeEnd) -> Result<Partial<Vec<Pid>>, Gap> {
        unsupported(Source::Descriptors)
    }

    /// Those of a process's sockets that are Unix sockets.
    fn unix_sockets(&mut self, _: Pid, _inodes: &[u64]) -> Result<Partial<Vec<UnixSocket>>, Gap> {
        unsupported(Source::UnixPeers)
    }

    /// Every process in the scope that waits for a lock on a file.
    fn lock_waits(&mut self, _: Scope) -> Result<Partial<Vec<LockWait>>, Gap> {
        unsupported(Source::Locks)
    }

    /// The locks that a process holds, one for each file.
    fn held_locks(&mut self, _: Pid) -> Result<Vec<HeldLock>, Gap> {
        unsupported(Source::Locks)
    }

    /// Those that are set for a process.
    fn resource_limits(&mut self, _: Pid) -> Result<Vec<ResourceLimit>, Gap> {
        unsupported(Source::ResourceLimits)
    }

    /// How a process is scheduled.
    fn scheduling(&mut self, _: Pid) -> Result<Scheduling, Gap> {
        unsupported(Source::Scheduling)
    }

    /// The ports that clients are given. All TCP sockets count as using one.
    fn ephemeral_ports(&mut self) -> Result<Capacity, Gap> {
        unsupported(Source::Sockets)
    }

    /// Those of the processes in the scope, in the server's own network namespace.
    fn unix_listeners(&mut self, _: Scope) -> Result<Partial<Vec<UnixListener>>, Gap> {
        unsupported(Source::UnixPeers)
    }

    /// The processes in the scope that have a hint, in pid order.
    fn hinted(&mut self, _: Hint, _: Scope) -> Result<Partial<Vec<Pid>>, Gap> {
        unsupported(Source::Waits)
    }

    /// The regular files that the processes in `scope` have open for writing.
    fn written_files(&mut self, _: Scope) -> Result<Partial<Vec<WrittenFile>>, Gap> {
        unsupported(Source::Descriptors)
    }
}

fn unsupported<T>(source: Source) -> Result<T, Gap> {
    Err(source.gap(Cause::Unsupported))
}
