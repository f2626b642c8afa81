//! Putting processes in order of weight.

use serde::Deserialize;

use crate::Pid;
use crate::machine::{CpuUse, Detail, Gap, Observed, Process};
use crate::reading::Reading;

/// They stand in for processes that exit between a ranking and the reading of its rows.
pub(crate) const SPARE_ROWS: usize = 8;

/// What makes a process heavy.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, strum::VariantNames)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub(crate) enum Metric {
    /// With that of its short-lived children, which nobody else can answer for.
    Cpu,
    /// Resident memory.
    Memory,
    /// Bytes read from and written to storage.
    Io,
}

impl Metric {
    pub(crate) fn detail(self) -> Detail {
        match self {
            Self::Cpu => Detail::Cpu,
            Self::Memory => Detail::Memory,
            Self::Io => Detail::Io,
        }
    }

    pub(crate) fn weight(self, process: &Process) -> Observed<f64> {
        match self {
            Self::Cpu => process.cpu.map(CpuUse::total),
            Self::Memory => process.memory.map(|bytes| bytes as f64),
            Self::Io => process.io.map(|io| io.total() as f64),
        }
    }
}

/// The first `count` by falling weight. Unknown weights come last, and ties go in pid order.
pub(crate) fn heaviest<'a>(
    processes: impl IntoIterator<Item = &'a Process>,
    count: usize,
    weight: impl Fn(&Process) -> Option<f64>,
) -> Vec<&'a Process> {
    let weighed = |process: &'a Process| (weight(process).unwrap_or(-1.0), process.pid, process);
    first_by_weight(processes.into_iter().map(weighed).collect(), count)
}

/// This is not generic, so that its two sorts are compiled once.
fn first_by_weight(mut ranked: Vec<(f64, Pid, &Process)>, count: usize) -> Vec<&Process> {
    let order = |a: &(f64, Pid, _), b: &(f64, Pid, _)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(order);
    ranked.into_iter().map(|(.., process)| process).collect()
}

/// Enough of `processes` to include the `count` with the most memory and their spares, with that
/// memory read. They must have their `MemoryBound`.
pub(crate) fn largest(
    processes: &[Process],
    count: usize,
    reading: &Reading,
) -> Result<Vec<Process>, Gap> {
    // A process without a bound may have any size.
    let bound = |process: &Process| {
        Some(process.memory_bound.noted(reading).map_or(f64::MAX, |it| it as f64))
    };
    let mut candidates = count + SPARE_ROWS;
    loop {
        let mut ranked = heaviest(processes, candidates + 1, bound);
        let rival = (ranked.len() > candidates).then(|| ranked.pop()).flatten().and_then(bound);
        let read = reading.with_details(ranked, &[Detail::Memory])?;
        let is_safe = |process: &&Process| Metric::Memory.weight(process).noted(reading) >= rival;
        if rival.is_none() || read.iter().filter(is_safe).count() >= count {
            return Ok(read);
        }
        candidates *= 4;
    }
}

/// `processes` must be in pid order.
pub(crate) fn find(processes: &[Process], pid: Pid) -> Option<&Process> {
    processes.get(processes.binary_search_by_key(&pid, |process| process.pid).ok()?)
}
