//! What a platform supplies: totals that only rise, and no rates.

use std::collections::BTreeMap;
use std::time::Duration;

use xtop_plugin_samurai::machine::{
    Budget, Detail, Gap, Gauges, LimitScope, MemoryLimit, Observed, Partial, PidsLimit, Process,
    Scope,
};
use xtop_plugin_samurai::{Pid, Text};

pub(crate) trait Platform: Send {
    /// The shortest window over which its counters are sure to move.
    const MIN_WINDOW: Duration = super::window::MIN_WINDOW;
    /// The actions that need a source which it lacks.
    const UNSUPPORTED_ACTIONS: &[&str] = &[];

    /// The time since boot.
    fn uptime(&self) -> Duration;
    /// The calling thread's CPU time or, failing that, the uptime.
    fn working_time(&self) -> Duration {
        self.uptime()
    }

    /// What it has besides counters.
    fn gauges(&mut self) -> &mut dyn Gauges;
    /// Starts a reading that must keep to `budget`.
    fn begin(&mut self, budget: &Budget);
    /// Makes all that was read so far stale, within the same reading.
    fn expire(&mut self);
    /// Lets time pass for the counters.
    fn sleep(&mut self, duration: Duration) {
        std::thread::sleep(duration);
    }

    /// In pid order, with at least `details`. For `Cpu` and `Io` that means their counters.
    fn processes(
        &mut self,
        scope: Scope,
        details: &[Detail],
    ) -> Result<Partial<Vec<&Counted>>, Gap>;
    /// In the order of `pids`, and then of the threads' ids.
    fn thread_counters(&mut self, pids: &[Pid]) -> Partial<Vec<ThreadCounters>>;
    fn cpu_counters(&mut self) -> Result<CpuCounters, Gap>;
    fn pressure_counters(&mut self) -> PressureCounters;
    fn limit_counters(&mut self, scope: LimitScope) -> Result<Partial<LimitCounters>, Gap>;
    /// By name.
    fn interface_counters(&mut self) -> Result<BTreeMap<Text, IoCounters>, Gap>;
    /// By device number.
    fn disk_counters(&mut self) -> Result<BTreeMap<u64, DiskCounters>, Gap>;
}

/// Which counters of processes a reading has. The others are as an earlier reading left them.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub(super) enum Rates {
    Cpu,
    /// This takes one more file for each process.
    CpuAndIo,
}

impl Rates {
    /// `None` if none of `details` is a rate.
    pub(super) fn among(details: &[Detail]) -> Option<Self> {
        match details.contains(&Detail::Io) {
            true => Some(Self::CpuAndIo),
            false => details.contains(&Detail::Cpu).then_some(Self::Cpu),
        }
    }

    pub(super) fn details(self) -> &'static [Detail] {
        match self {
            Self::Cpu => &[Detail::Cpu],
            Self::CpuAndIo => &[Detail::Cpu, Detail::Io],
        }
    }
}

/// A process, with counters in place of its rates.
#[derive(Clone, Debug)]
pub(crate) struct Counted {
    pub(crate) process: Process,
    pub(crate) counters: ProcessCounters,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ProcessCounters {
    /// The uptime at which they were read.
    pub(crate) at: Duration,
    pub(crate) cpu_ns: Observed<u64>,
    /// That of the children which it has reaped.
    pub(crate) children_cpu_ns: u64,
    /// With that of the children which it has reaped.
    pub(crate) io: Observed<ProcessIo>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct ProcessIo {
    pub(crate) bytes: IoCounters,
    /// Bytes that counted as written, but were deleted before they reached a disk.
    pub(crate) cancelled: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct ThreadCounters {
    pub(crate) pid: Pid,
    pub(crate) tid: Pid,
    /// The uptime at which they were read.
    pub(crate) at: Duration,
    pub(crate) running_ns: u64,
    pub(crate) waiting_ns: u64,
}

/// Bytes in and out.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct IoCounters {
    pub(crate) read: u64,
    pub(crate) written: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CpuCounters {
    pub(crate) all: Ticks,
    /// By the core's number.
    pub(crate) cores: BTreeMap<u16, Ticks>,
}

/// CPU time, in any one unit.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Ticks {
    pub(crate) busy: u64,
    pub(crate) stolen: u64,
    pub(crate) total: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct PressureCounters {
    pub(crate) cpu_stall_ns: Observed<u64>,
    pub(crate) memory_stall_ns: Observed<u64>,
    pub(crate) io_stall_ns: Observed<u64>,
    pub(crate) swapped: Observed<IoCounters>,
    pub(crate) oom_kills: Observed<u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct LimitCounters {
    pub(crate) memory: Vec<MemoryLimit>,
    pub(crate) pids: Vec<PidsLimit>,
    pub(crate) quotas: Vec<QuotaCounters>,
    /// The cores that the server may run on, if that is known.
    pub(crate) allowed_cores: Option<Vec<u16>>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct QuotaCounters {
    pub(crate) group: Text,
    pub(crate) cores: f64,
    pub(crate) used_ns: Observed<u64>,
    pub(crate) periods: Observed<Periods>,
}

/// The scheduling periods in which a group wanted to run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Periods {
    pub(crate) all: u64,
    pub(crate) throttled: u64,
}

#[derive(Clone, Debug)]
pub(crate) struct DiskCounters {
    pub(crate) name: Text,
    pub(crate) bytes: IoCounters,
    pub(crate) busy_ns: u64,
}
