//! What the history takes from one reading.

use std::time::Duration;

use super::oom_kills::OomCounts;
use crate::Pid;
use crate::analysis::groups::total;
use crate::machine::{Cpu, Detail, Gap, IoRate, Process};
use crate::reading::Reading;
use crate::units::percent;

pub(super) struct Sample {
    pub(super) at: Duration,
    pub(super) own_pid: Pid,
    pub(super) cpu: Option<Cpu>,
    pub(super) memory_pct: Option<f64>,
    /// Summed over the processes in view.
    pub(super) io: IoRate,
    pub(super) oom_kills: OomCounts,
    pub(super) processes: Vec<Process>,
}

impl Sample {
    pub(super) fn take(reading: &Reading) -> Result<Self, Gap> {
        let cpu = reading.cpu().noted(reading);
        let processes = reading.processes(&[Detail::Cpu, Detail::Io, Detail::MemoryWhenLastRun])?;
        for process in &processes {
            process.cpu.noted(reading);
            process.memory_when_last_run.noted(reading);
        }
        Ok(Self {
            at: reading.uptime(),
            own_pid: reading.own_pid(),
            cpu,
            memory_pct: reading.memory().noted(reading).map(|it| percent(it.used, it.total)),
            io: total(processes.iter().map(|process| process.io), reading),
            oom_kills: OomCounts::read(reading),
            processes,
        })
    }
}
