//! What the history takes from one reading.

use std::collections::HashMap;
use std::time::Duration;

use super::oom_kills::OomCounts;
use super::restarts::Activity;
use super::slot::Description;
use crate::Pid;
use crate::machine::{Cpu, FreeSpace, IoRate, Process, ProcessKey};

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
