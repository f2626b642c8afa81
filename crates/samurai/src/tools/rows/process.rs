//! One process, as lists show it.

use serde::Serialize;
use serde_json::value::{RawValue, to_raw_value};

use super::OrUnknown;
use crate::analysis::rank::{Metric, SPARE_ROWS, heaviest};
use crate::machine::{Detail, IoRate, Owner, Process, State};
use crate::reading::Reading;
use crate::units::tenths;
use crate::{Error, Pid, Text};

/// The rows of a list share this much command line, but each gets at least `MIN_CMD_BYTES`.
const LIST_CMD_BYTES: usize = 2000;
const MIN_CMD_BYTES: usize = 200;
/// A first guess at how many rows will fit.
const USUAL_ROW_BYTES: usize = 250;

/// Rows as JSON, whose size is then known.
#[derive(Serialize)]
pub(in crate::tools) struct ProcessList(Vec<Box<RawValue>>);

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
    /// The user whose rights it has, if that is not the one who started it.
    #[serde(skip_serializing_if = "Option::is_none")]
    effective_user: Option<Text>,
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

    /// The rows of the `count` heaviest, as far as the caller has room for them.
    /// `processes` must have their CPU and `metric`.
    pub(in crate::tools) fn of_heaviest(
        processes: &[Process],
        metric: Metric,
        count: usize,
        reading: &Reading,
    ) -> Result<ProcessList, Error> {
        let weight = |process: &_| metric.weight(process).noted(reading);
        let ranked = heaviest(processes, count + SPARE_ROWS, weight);
        let all = count.min(ranked.len());
        let cmd_bytes = (LIST_CMD_BYTES / all.max(1)).max(MIN_CMD_BYTES);
        let room = reading.caller().max_list_bytes();
        let (mut rows, mut bytes, mut unread) = (Vec::new(), "[".len(), &ranked[..]);
        while !unread.is_empty() && rows.len() < all {
            let row_bytes = if rows.is_empty() { USUAL_ROW_BYTES } else { bytes / rows.len() };
            let wanted = (all - rows.len()).min((room - bytes) / row_bytes + 1);
            let next;
            (next, unread) = unread.split_at(unread.len().min(wanted));
            for process in reading.with_details(next.iter().copied(), Self::DETAILS)? {
                let io = (metric == Metric::Io).then(|| process.io.noted(reading)).flatten();
                let row = to_raw_value(&Self::new(&process, cmd_bytes, reading).with_io(io))?;
                bytes += row.get().len() + ",".len();
                if bytes > room {
                    let (shown, limit) = (rows.len(), room / 1000);
                    reading.note(format!(
                        "List cut to its first {shown} of {all} rows, to fit {limit} KB."
                    ));
                    return Ok(ProcessList(rows));
                }
                rows.push(row);
            }
        }
        Ok(ProcessList(rows))
    }

    pub(in crate::tools) fn with_io(self, io: Option<IoRate>) -> Self {
        Self { io, ..self }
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
            effective_user: owner
                .and_then(Owner::other_effective_uid)
                .map(|it| reading.user_name(it).cut(64)),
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
    let cmd = process.cmd();
    OrUnknown::cut(cmd.noted(reading).flatten(), max_bytes)
}

pub(in crate::tools) fn user(process: &Process, reading: &Reading) -> OrUnknown {
    OrUnknown(process.owner().noted(reading).map(|owner| reading.owner_name(owner).cut(64)))
}
