//! The parts of a process, as they are read.

use xtop_plugin_samurai::machine::{Detail, Hint};

bitflags::bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq)]
    pub(super) struct Parts: u32 {
        const STAT = 1;
        const PROGRAM = 1 << 1;
        const IO = 1 << 2;
        const DESCRIPTORS = 1 << 3;
        const MOUNT_NAMESPACE = 1 << 4;
        const NETWORK_NAMESPACE = 1 << 5;
        const MEMORY_WHEN_LAST_RUN = 1 << 6;
        /// A cgroup can freeze a process without its running.
        const STATE = 1 << 7;
        const EXE = 1 << 8;
        const CWD = 1 << 9;
        const MEMORY = 1 << 10;
        const PROPORTIONAL_MEMORY = 1 << 11;
        const CGROUP = 1 << 12;
        const DESCRIPTOR_LIMIT = 1 << 13;
        /// Its sockets and pipes.
        const CHANNELS = 1 << 14;
        /// What its threads wait for.
        const WAITS = 1 << 15;
        /// `bounds.rs` has the ways in which it can be passed while the process sleeps.
        const MEMORY_BOUND = 1 << 16;
        /// Not read, but a mark: the last check of all executables has confirmed this one's path.
        const CHECKED_EXE = 1 << 17;
        /// Likewise: whoever keeps the files of all processes has been told of this one.
        const FILES = 1 << 18;
        /// Whether it has resource limits. One that others set has no effect until it runs.
        const LIMITS = 1 << 19;

        /// These stay valid for as long as the process's CPU clock stands still.
        const CHANGES_ONLY_WHEN_RUNNING = Self::STAT.bits()
            | Self::PROGRAM.bits()
            | Self::IO.bits()
            | Self::CHANNELS.bits()
            | Self::MEMORY_BOUND.bits()
            | Self::WAITS.bits()
            | Self::LIMITS.bits()
            | Self::CHECKED_EXE.bits()
            | Self::FILES.bits()
            | Self::DESCRIPTORS.bits()
            | Self::MOUNT_NAMESPACE.bits()
            | Self::NETWORK_NAMESPACE.bits()
            | Self::MEMORY_WHEN_LAST_RUN.bits();

        /// Another process can change these, if it shares the descriptors or the address space.
        const MAY_BE_SHARED = Self::CHANNELS.bits()
            | Self::DESCRIPTORS.bits()
            | Self::FILES.bits()
            | Self::MEMORY_BOUND.bits();

        const FIXED_IN_SERVER =
            Self::PROGRAM.bits() | Self::MOUNT_NAMESPACE.bits() | Self::NETWORK_NAMESPACE.bits()
            | Self::WAITS.bits() | Self::CHECKED_EXE.bits();
    }
}

impl Parts {
    pub(super) fn of(detail: Detail) -> Self {
        match detail {
            Detail::Name | Detail::Threads | Detail::Cpu => Self::STAT,
            Detail::State => Self::STATE,
            Detail::Descriptors => Self::DESCRIPTORS,
            Detail::DescriptorLimit => Self::DESCRIPTOR_LIMIT,
            Detail::Io => Self::IO,
            Detail::Memory => Self::MEMORY,
            Detail::MemoryWhenLastRun => Self::MEMORY_WHEN_LAST_RUN,
            Detail::ProportionalMemory => Self::PROPORTIONAL_MEMORY,
            Detail::MemoryBound => Self::MEMORY_BOUND,
            Detail::Program => Self::PROGRAM,
            Detail::Exe => Self::EXE,
            Detail::Cwd => Self::CWD,
            Detail::Cgroups => Self::CGROUP,
        }
    }

    pub(super) fn of_hint(hint: Hint) -> Self {
        match hint {
            Hint::WaitsForLock | Hint::HeldUp | Hint::WaitsUnusually => Self::WAITS,
            Hint::HasFiles | Hint::HasWatches => Self::CHANNELS,
            Hint::HasLimits => Self::LIMITS,
        }
    }

    pub(super) fn details(self) -> impl Iterator<Item = Detail> {
        Detail::ALL.iter().copied().filter(move |&detail| self.contains(Self::of(detail)))
    }
}
