//! Control groups, and the limits on them.

use std::path::Path;

use super::gap::Observed;
use crate::{Pid, Text};

/// A process's control groups. Under cgroup v2 they are all one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cgroups {
    /// The group that says most about what the process belongs to.
    pub path: Text,
    /// The group that its memory is charged to.
    pub memory: Text,
    /// The group that its CPU time is charged to.
    pub cpu: Text,
    /// The group that its threads count against.
    pub pids: Text,
}

impl Cgroups {
    /// Whether `path` is `group` or lies below it.
    pub(crate) fn is_within(path: &Text, group: &Text) -> bool {
        Path::new(&**path).starts_with(&**group)
    }
}

/// Every limit on a process: those of its own groups, and of each group above them.
#[derive(Clone, Debug, Default)]
pub struct Limits {
    /// On memory.
    pub memory: Vec<MemoryLimit>,
    /// On CPU time.
    pub cpu: Vec<CpuLimit>,
    /// On the number of processes and threads.
    pub pids: Vec<PidsLimit>,
}

/// A limit on memory.
#[derive(Clone, Debug, PartialEq)]
pub struct MemoryLimit {
    /// The group that has it.
    pub group: Text,
    /// What happens at the limit.
    pub kind: MemoryLimitKind,
    /// The most bytes allowed.
    pub limit: u64,
    /// Bytes in use, less reclaimable cache.
    pub used: Observed<u64>,
    /// Processes killed for lack of memory since the group was made.
    pub oom_kills: Observed<u64>,
}

/// What happens at a limit on memory.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MemoryLimitKind {
    /// A process is killed.
    Max,
    /// The processes are slowed down.
    High,
}

/// A limit on CPU time.
#[derive(Clone, Debug, PartialEq)]
pub struct CpuLimit {
    /// How it is enforced.
    pub confinement: Confinement,
    /// How many cores' worth is allowed.
    pub cores: f64,
    /// How many were in use recently.
    pub used_cores: Observed<f64>,
    /// The percentage of recent scheduling periods in which the group was held back.
    pub throttled: Observed<f64>,
}

/// How a limit on CPU time is enforced.
#[derive(Clone, Debug, PartialEq)]
pub enum Confinement {
    /// This group has a quota.
    Quota(Text),
    /// A cpuset or an affinity mask allows only these cores.
    Cores(Vec<u16>),
}

/// A limit on the number of processes and threads.
#[derive(Clone, Debug, PartialEq)]
pub struct PidsLimit {
    /// The group that has it.
    pub group: Text,
    /// The most allowed.
    pub limit: u64,
    /// How many there are.
    pub used: Observed<u64>,
    /// How many forks it has refused since the group was made.
    pub refusals: u64,
    /// Whether it has refused one just now.
    pub is_refusing: bool,
}

/// Whose limits to read.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum LimitScope {
    /// Those that the server runs under.
    Server,
    /// Those that this process runs under.
    Process(Pid),
    /// Those of every group in view.
    All,
}

/// A limit that `ulimit` sets on one process, other than that on descriptors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ResourceLimit {
    /// On the processes and threads of its user. One that the whole machine is far below is left out.
    Tasks(u64),
    /// On its address space, in bytes.
    AddressSpace {
        /// The most allowed.
        limit: u64,
        /// What it has.
        used: u64,
    },
    /// On the size of a file that it writes.
    FileSize(u64),
}
