//! One process, and the details that can be asked of it.

use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;

use super::gap::{Cause, Observed, Source};
use super::limits::Cgroups;
use super::program::{Owner, Program};
use super::storage::IoRate;
use crate::{Pid, Text};

/// Which processes to read.
#[derive(Clone, Copy, Debug)]
pub enum Scope<'a> {
    /// All of them, including any that have just started.
    All,
    /// Only these.
    Only(&'a [Pid]),
}

/// What tells a process from any other, past or present. Keys sort by pid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ProcessKey {
    /// Its id.
    pub pid: Pid,
    /// This tells apart the processes that have had that id.
    pub started: Option<Duration>,
}

/// Declares each detail once: its [`Detail`], its field, and the [`Source`] that a gap names.
macro_rules! details {
    ($($(#[$doc:meta])* $detail:ident => $field:ident: $value:ty, from $source:ident;)*) => {
        /// A part of a [`Process`] that has to be asked for.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Detail {
            /// Makes the name right even after an `exec` in the last few milliseconds.
            Name,
            $($(#[$doc])* $detail,)*
        }

        impl Detail {
            /// Every detail that has a field.
            pub const ALL: &[Self] = &[$(Self::$detail),*];

            /// What a gap in it is called.
            pub fn source(self) -> Source {
                match self {
                    Self::Name => Source::Status,
                    $(Self::$detail => Source::$source,)*
                }
            }
        }

        /// One process. Its threads are not processes.
        ///
        /// The plain fields are always there. Each of the others is a gap unless its [`Detail`]
        /// was asked for.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Process {
            /// Its id.
            pub pid: Pid,
            /// Its whole name.
            pub name: Text,
            /// The machine's uptime when it started. If this is hidden, so is its parent.
            pub started: Option<Duration>,
            /// Its parent, if that is in view.
            pub ppid: Option<Pid>,
            /// Its process group.
            pub group: Option<Pid>,
            /// Its session.
            pub session: Option<Pid>,
            /// The core on which it last ran.
            pub last_core: Option<u16>,
            /// Whether it is part of the operating system's kernel.
            pub kernel_thread: bool,
            /// Whether it has exited, and only waits to be reaped.
            pub is_zombie: bool,
            /// The state of its main thread after it last ran.
            pub last_state: State,
            /// The page faults of the children that it has reaped. Each child adds some.
            pub children_faults: u64,
            $($(#[$doc])* pub $field: Observed<$value>,)*
        }

        impl Process {
            /// A process of which nothing has been read.
            pub fn new(pid: Pid, name: Text) -> Self {
                Self {
                    pid,
                    name,
                    started: None,
                    ppid: None,
                    group: None,
                    session: None,
                    last_core: None,
                    kernel_thread: false,
                    is_zombie: false,
                    last_state: State::Unknown,
                    children_faults: 0,
                    $($field: Observed::missing(Source::$source.gap(Cause::NotRequested)),)*
                }
            }

            /// A copy that has only `details`.
            #[must_use]
            #[inline(always)]
            pub fn with_only(&self, details: &[Detail]) -> Self {
                let wanted = details.iter().fold(0_u32, |bits, &it| bits | 1 << it as u32);
                Self {
                    name: self.name.clone(),
                    $($field: match wanted & 1 << Detail::$detail as u32 {
                        0 => Observed::missing(Source::$source.gap(Cause::NotRequested)),
                        _ => self.$field.clone(),
                    },)*
                    ..*self
                }
            }

            /// Takes `details` from another reading of the same process.
            pub fn copy_details(&mut self, from: &Self, details: &[Detail]) {
                for detail in details {
                    match detail {
                        Detail::Name => {}
                        $(Detail::$detail => self.$field.clone_from(&from.$field),)*
                    }
                }
            }

            /// Puts a gap in place of a detail.
            pub fn withhold(&mut self, detail: Detail, cause: Cause) {
                let gap = detail.source().gap(cause).of(self.pid);
                match detail {
                    Detail::Name => {}
                    $(Detail::$detail => self.$field = Observed::missing(gap),)*
                }
            }
        }
    };
}

details! {
    /// What it is doing. It is running if any of its threads is.
    State => state: State, from Status;
    /// How many threads it has.
    Threads => threads: u32, from Threads;
    /// How many descriptors it has open.
    Descriptors => descriptors: u32, from Descriptors;
    /// How many it may have.
    DescriptorLimit => descriptor_limit: u32, from DescriptorLimit;
    /// Its recent use of CPU.
    Cpu => cpu: CpuUse, from CpuTime;
    /// Its recent storage traffic, with that of children that exited meanwhile.
    Io => io: IoRate, from Io;
    /// Its resident bytes.
    Memory => memory: u64, from Memory;
    /// Its resident bytes when it last ran. They are cheap to keep, and show growth.
    MemoryWhenLastRun => memory_when_last_run: u64, from Memory;
    /// No less than its resident bytes, and cheap. It tells whose are worth reading for a ranking.
    MemoryBound => memory_bound: u64, from Memory;
    /// Its resident bytes, with each shared page divided among those who share it.
    ProportionalMemory => proportional_memory: u64, from SharedMemory;
    /// What it runs, and as whom. The same `Arc` comes back until that changes.
    Program => program: Arc<Program>, from Program;
    /// The path that its executable has now. A kernel thread and a zombie have none.
    Exe => exe: Option<Text>, from Executable;
    /// The path that its working directory has now.
    Cwd => cwd: Option<Text>, from WorkingDirectory;
    /// Its control groups.
    Cgroups => cgroups: Arc<Cgroups>, from Cgroup;
}

impl Process {
    /// What tells it from any other process, past or present.
    pub fn key(&self) -> ProcessKey {
        ProcessKey { pid: self.pid, started: self.started }
    }

    /// Its masked command line. It needs [`Detail::Program`].
    pub(crate) fn cmd(&self) -> Observed<Option<&Text>> {
        self.program.as_ref().and_then(|program| program.masked_cmd())
    }

    /// It needs [`Detail::Program`].
    pub(crate) fn owner(&self) -> Observed<&Owner> {
        self.program.as_ref().and_then(|program| program.owner.as_ref())
    }
}

/// Recent CPU use, in percent of one core.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct CpuUse {
    /// That of its own threads.
    pub own: f32,
    /// That of children that exited within the window, and so cannot be named.
    pub children: f32,
    /// The seconds of CPU time that its own threads have had since it started.
    pub lifetime_secs: f32,
    /// For how many seconds it has been watched without running at all.
    pub idle_secs: f32,
}

impl CpuUse {
    /// A wait that has lasted this long is no short turn.
    pub(crate) const STILL: Duration = Duration::from_secs(5);

    pub(crate) fn idle(self) -> Duration {
        Duration::from_secs_f32(self.idle_secs)
    }

    pub(crate) fn total(self) -> f64 {
        f64::from(self.own + self.children)
    }
}

/// A process's memory by kind, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct MemoryKinds {
    /// Resident, and its own: heap and stacks.
    pub anonymous_bytes: u64,
    /// Resident, and backed by files.
    pub file_bytes: u64,
    /// Resident shared memory.
    pub shared_bytes: u64,
    /// Its own, but in swap.
    pub swapped_bytes: u64,
    /// The most that it has had resident.
    pub peak_bytes: u64,
}

/// A scheduling state, under xtop's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, strum::IntoStaticStr)]
pub enum State {
    /// Running, or waiting for a core.
    Run,
    /// Waiting for an event.
    Sleep,
    /// A kernel thread with nothing to do.
    Idle,
    /// Stopped by a signal.
    Stop,
    /// Stopped by a debugger.
    Tracing,
    /// Exited, but not yet reaped by its parent.
    Zombie,
    /// Waiting, usually for storage, and deaf to signals.
    UninterruptibleDiskSleep,
    /// None of the above.
    #[default]
    Unknown,
}

impl State {
    /// The letters that `ps` and `/proc` use. The first for each state is the usual one.
    const LETTERS: [(char, Self); 9] = [
        ('R', Self::Run),
        ('S', Self::Sleep),
        ('I', Self::Idle),
        ('P', Self::Idle),
        ('T', Self::Stop),
        ('t', Self::Tracing),
        ('Z', Self::Zombie),
        ('X', Self::Zombie),
        ('D', Self::UninterruptibleDiskSleep),
    ];

    /// The state that `ps` shows as `letter`.
    pub fn from_letter(letter: char) -> Self {
        Self::LETTERS.iter().find(|(its, _)| *its == letter).map_or(Self::Unknown, |it| it.1)
    }

    pub(crate) fn letter(self) -> Option<char> {
        Self::LETTERS.iter().find(|(_, state)| *state == self).map(|(letter, _)| *letter)
    }
}
