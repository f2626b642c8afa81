use serde::Serialize;

use crate::Text;

/// Machine-wide use and limits. Sizes are in bytes.
#[derive(Clone, Debug, Default)]
pub struct System {
    /// Logical cores.
    pub cores: usize,
    /// Recent CPU use, in percent of all cores.
    pub cpu: f64,
    /// The load averages over 1, 5 and 15 minutes.
    pub load: Option<[f64; 3]>,
    /// Installed memory.
    pub memory_total: u64,
    /// Memory that is neither free nor reclaimable.
    pub memory_used: u64,
    /// Swap space.
    pub swap_total: u64,
    /// Swap space in use.
    pub swap_used: u64,
    /// The network interfaces.
    pub interfaces: Vec<Interface>,
    /// The limits on the server's own control group, if it has any.
    pub cgroup: Option<Cgroup>,
}

/// A network interface.
#[derive(Clone, Debug, Serialize)]
pub struct Interface {
    /// Its name.
    pub name: Text,
    /// Recent traffic in.
    pub rx_bytes_per_sec: Option<u64>,
    /// Recent traffic out.
    pub tx_bytes_per_sec: Option<u64>,
}

/// The tightest limits on a control group or on any above it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cgroup {
    /// On memory.
    pub memory: Option<MemoryLimit>,
    /// On CPU time.
    pub cpu: Option<CpuLimit>,
}

/// A limit on memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MemoryLimit {
    /// The most bytes allowed.
    pub limit: u64,
    /// Bytes in use, less reclaimable cache.
    pub used: Option<u64>,
    /// Processes killed at the limit since the group was made.
    pub oom_kills: Option<u64>,
}

/// A limit on CPU time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct CpuLimit {
    /// How many cores' worth is allowed.
    pub cores: f64,
    /// How many were in use recently.
    pub used_cores: Option<f64>,
    /// The percentage of recent scheduling periods in which the group was held back.
    pub throttled: Option<f64>,
}

/// Machine-wide signs of overload.
#[derive(Clone, Copy, Debug, Default)]
pub struct Strain {
    /// The percentage of recent time in which some task waited for a core.
    pub cpu_stall: Option<f64>,
    /// The same, for memory.
    pub memory_stall: Option<f64>,
    /// The same, for storage.
    pub io_stall: Option<f64>,
    /// Recent traffic from and to swap.
    pub swapping: Option<IoRate>,
    /// Processes killed for lack of memory since boot.
    pub oom_kills: Option<u64>,
}

/// Recent storage traffic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct IoRate {
    /// From storage.
    pub read_bytes_per_sec: u64,
    /// To storage.
    pub write_bytes_per_sec: u64,
}

impl IoRate {
    pub(crate) fn total(self) -> u64 {
        self.read_bytes_per_sec.saturating_add(self.write_bytes_per_sec)
    }
}
