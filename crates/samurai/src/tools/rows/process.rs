//! One process, as lists show it.

use serde::Serialize;

use super::OrUnknown;
use crate::analysis::rank::{Metric, heaviest};
use crate::machine::{Detail, Gap, IoRate, Owner, Process, State};
use crate::reading::Reading;
use crate::units::tenths;
use crate::{Pid, Text};

/// The rows of a list share this much command line, but each gets at least `MIN_CMD_BYTES`.
const LIST_CMD_BYTES: usize = 2000;
const MIN_CMD_BYTES: usize = 200;

#[derive(Serialize)]
pub(in crate::tools) struct ProcessRow {
    pid: Pid,
    name: Text,
    #[serde(flatten)]
    cpu: CpuColumns,
    mem_bytes: Option<u64>,
    #[serde(flatten)]
    io: Option<IoRate>,
    state: State,
    user: OrUnknown,
    uid: Option<u32>,
    ppid: Option<Pid>,
    threads: Option<u32>,
    run_time: Option<u64>,
    exe: OrUnknown,
    cwd: OrUnknown,
    cmd: OrUnknown,
}

#[derive(Serialize)]
pub(in crate::tools) struct CpuColumns {
    cpu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    short_lived_children_cpu: Option<f64>,
}

impl ProcessRow {
    /// What a row needs, besides `Detail::Cpu`.
    pub(in crate::tools) const DETAILS: &[Detail] = &[
        Detail::State,
        Detail::Threads,
        Detail::Memory,
        Detail::Program,
        Detail::Exe,
        Detail::Cwd,
    ];

    /// The rows of the `count` heaviest. `processes` must have their CPU and `metric`.
    pub(in crate::tools) fn of_heaviest(
        processes: &[Process],
        metric: Metric,
        count: usize,
        reading: &Reading,
    ) -> Result<Vec<Self>, Gap> {
        let weight = |process: &Process| metric.weight(process).noted(reading);
        let shown = reading.with_details(heaviest(processes, count, weight), Self::DETAILS)?;
        let cmd_bytes = (LIST_CMD_BYTES / shown.len().max(1)).max(MIN_CMD_BYTES);
        let row = |process: &Process| Self {
            io: (metric == Metric::Io).then(|| process.io.noted(reading)).flatten(),
            ..Self::new(process, cmd_bytes, reading)
        };
        // Memory may have been read again just now, so the order is settled last.
        Ok(heaviest(&shown, count, weight).into_iter().map(row).collect())
    }

    pub(in crate::tools) fn new(process: &Process, max_bytes: usize, reading: &Reading) -> Self {
        let path =
            |path: Option<&Option<Text>>| OrUnknown::cut(path.and_then(Option::as_ref), max_bytes);
        let owner = process.owner().noted(reading);
        Self {
            pid: process.pid,
            name: process.name.cut(256),
            cpu: CpuColumns::new(process, reading),
            mem_bytes: process.memory.noted(reading),
            io: None,
            state: process.state.noted(reading).unwrap_or_default(),
            user: user(process, reading),
            uid: owner.and_then(Owner::uid),
            ppid: process.ppid,
            threads: process.threads.noted(reading),
            run_time: process.started.map(|at| reading.uptime().saturating_sub(at).as_secs()),
            exe: path(process.exe.as_ref().noted(reading)),
            cwd: path(process.cwd.as_ref().noted(reading)),
            cmd: cmd(process, max_bytes, reading),
        }
    }
}

impl CpuColumns {
    pub(in crate::tools) fn new(process: &Process, reading: &Reading) -> Self {
        let cpu = process.cpu.noted(reading);
        let children = cpu.map(|cpu| cpu.children).filter(|&children| children >= 1.0);
        Self { cpu: cpu.map(|cpu| tenths(cpu.own)), short_lived_children_cpu: children.map(tenths) }
    }
}

pub(in crate::tools) fn cmd(process: &Process, max_bytes: usize, reading: &Reading) -> OrUnknown {
    let cmd = process.program.as_ref().and_then(|program| program.masked_cmd());
    OrUnknown::cut(cmd.noted(reading).flatten(), max_bytes)
}

pub(in crate::tools) fn user(process: &Process, reading: &Reading) -> OrUnknown {
    OrUnknown(process.owner().noted(reading).map(|owner| reading.owner_name(owner).cut(64)))
}
