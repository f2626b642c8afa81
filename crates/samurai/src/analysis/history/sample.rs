//! What the history takes from one reading.

use std::collections::HashMap;
use std::time::Duration;

use super::oom_kills::OomCounts;
use super::restarts::Activity;
use super::slot::Description;
use crate::Pid;
use crate::analysis::rank::Metric;
use crate::machine::{Cpu, CpuUse, FreeSpace, IoRate, Process, ProcessKey};

/// Starting a small program takes less CPU time than this.
const START_SECS: f32 = 0.01;

pub(super) struct Sample {
    pub(super) at: Duration,
    pub(super) own_pid: Pid,
    pub(super) cpu: Option<Cpu>,
    pub(super) memory_pct: Option<f64>,
    /// Summed over the processes in view.
    pub(super) io: IoRate,
    pub(super) oom_kills: OomCounts,
    pub(super) processes: Vec<Process>,
    /// Of the processes that the history may name after they have exited.
    pub(super) descriptions: HashMap<ProcessKey, Description>,
    pub(super) spaces: Vec<FreeSpace>,
    pub(super) activity: Activity,
}

/// Whether it has done enough to be named for a peak. A new process is measured over its own life,
/// so that its mere start can look like a busy core.
pub(super) fn is_suspect(process: &Process, metric: Metric) -> bool {
    let has_only_started = |cpu: CpuUse| cpu.lifetime_secs < START_SECS && cpu.children < 1.0;
    // The sample has noted the gaps.
    metric.weight(process).ignoring_gap() >= Some(1.0)
        && !(metric == Metric::Cpu && process.cpu.ignoring_gap().is_some_and(has_only_started))
}
