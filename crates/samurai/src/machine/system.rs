//! The machine's CPU, memory and pressure. Sizes are in bytes.

use std::time::Duration;

use super::gap::Observed;
use super::storage::IoRate;

/// The recent use of all cores.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cpu {
    /// Logical cores.
    pub cores: usize,
    /// The percentage of their time in which they worked.
    pub used: f64,
    /// The percentage in which the hypervisor kept them from working.
    pub stolen: f64,
    /// How long they were watched.
    pub window: Duration,
}

/// Memory and swap.
#[derive(Clone, Copy, Debug)]
pub struct Memory {
    /// What is installed.
    pub total: u64,
    /// What is neither free nor reclaimable.
    pub used: u64,
    /// Swap space.
    pub swap_total: u64,
    /// Swap space in use.
    pub swap_used: u64,
    /// What `used` consists of.
    pub uses: Observed<MemoryUses>,
}

/// The parts of the memory in use. Drivers may hold more, which nothing accounts for.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemoryUses {
    /// The private memory of processes.
    pub anonymous: u64,
    /// Files in tmpfs, and shared memory.
    pub shared: u64,
    /// Huge pages that are set aside, used or not.
    pub huge_pages: u64,
    /// The kernel's own tables, stacks and unreclaimable caches.
    pub kernel: u64,
}

/// Machine-wide signs of overload.
#[derive(Clone, Copy, Debug)]
pub struct Pressure {
    /// The percentage of recent time in which some task waited for a core.
    pub cpu_stall: Observed<f64>,
    /// The same, for memory.
    pub memory_stall: Observed<f64>,
    /// The same, for storage.
    pub io_stall: Observed<f64>,
    /// Recent traffic from and to swap.
    pub swapping: Observed<IoRate>,
    /// Processes killed for lack of memory since boot.
    pub oom_kills: Observed<u64>,
}
