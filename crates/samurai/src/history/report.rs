//! The history as `system.history` shows it.

use std::time::Duration;

use serde::Serialize;

use super::growth::Growth;
use super::{History, MAX_CULPRITS, Peak, ProcessKey, Slot};
use crate::units::tenths;
use crate::{Pid, Text};

const MAX_TIMELINE_ROWS: usize = 15;

#[derive(Serialize)]
pub(crate) struct Report {
    covered_secs: u64,
    peaks: Vec<PeakRow>,
    memory_growth: Vec<GrowthRow>,
    /// Oldest first.
    timeline: Vec<TimelineRow>,
}

#[derive(Serialize)]
struct PeakRow {
    #[serde(flatten)]
    value: Amount,
    secs_ago: u64,
    blame: Vec<Blamed>,
}

#[derive(Serialize)]
struct Blamed {
    #[serde(flatten)]
    who: Who,
    #[serde(flatten)]
    amount: Amount,
}

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Amount {
    /// Of all cores.
    CpuPct(f64),
    /// Of one core.
    Cpu(f64),
    MemPct(f64),
    GrewBytes(u64),
    IoBytesPerSec(u64),
}

#[derive(Serialize)]
struct Who {
    pid: Pid,
    name: Text,
    exited: bool,
}

#[derive(Serialize)]
struct GrowthRow {
    #[serde(flatten)]
    who: Who,
    from_bytes: u64,
    to_bytes: u64,
}

#[derive(Serialize)]
struct TimelineRow {
    secs_ago: u64,
    cpu_avg: f64,
    cpu_max: f64,
    mem_pct: f64,
    io_bytes_per_sec: u64,
    busiest: Option<Text>,
}

impl History {
    pub(crate) fn report(&self, span: Duration, notes: &mut Vec<String>) -> Report {
        let now = self.slots.back().map_or(Duration::ZERO, |slot| slot.last);
        let since = now.saturating_sub(span);
        let slots: Vec<_> = self.slots.iter().filter(|slot| slot.last >= since).collect();
        let ago = |at: Duration| now.saturating_sub(at).as_secs_f64().round() as u64;
        let covered_secs = slots.first().map_or(0, |slot| ago(slot.first));
        if self.slots.front().is_some_and(|oldest| oldest.first > since + span / 10) {
            notes.push(format!(
                "History reaches back only {covered_secs} s: it starts when this server does."
            ));
        }

        let chunks = slots.chunks(slots.len().div_ceil(MAX_TIMELINE_ROWS).max(1));
        let timeline = chunks.filter_map(merged).map(|slot| TimelineRow {
            secs_ago: ago(slot.first),
            cpu_avg: tenths(slot.cpu_sum / slot.samples as f32),
            cpu_max: tenths(slot.cpu.value),
            mem_pct: slot.memory.value,
            io_bytes_per_sec: slot.io.value as u64,
            busiest: slot.cpu.culprits.first().map(|culprit| culprit.name.clone()),
        });

        let peaks = merged(&slots).map(|Slot { cpu, memory, io, .. }| {
            let growers = self.trails.largest(since, memory.at, MAX_CULPRITS).into_iter();
            let grower = |rise: Growth| Blamed {
                amount: Amount::GrewBytes(rise.bytes()),
                who: self.who(rise.process, rise.name),
            };
            let io_rate = |rate| Amount::IoBytesPerSec(rate as u64);
            let row = |peak: &Peak, value, blame| PeakRow { value, secs_ago: ago(peak.at), blame };
            vec![
                row(
                    &cpu,
                    Amount::CpuPct(tenths(cpu.value)),
                    self.blame(&cpu, |cpu| Amount::Cpu(tenths(cpu))),
                ),
                row(&memory, Amount::MemPct(memory.value), growers.map(grower).collect()),
                row(&io, io_rate(io.value), self.blame(&io, io_rate)),
            ]
        });
        let growth =
            self.trails.largest(since, now, MAX_CULPRITS).into_iter().map(|rise| GrowthRow {
                from_bytes: rise.from,
                to_bytes: rise.to,
                who: self.who(rise.process, rise.name),
            });
        Report {
            covered_secs,
            peaks: peaks.unwrap_or_default(),
            memory_growth: growth.collect(),
            timeline: timeline.collect(),
        }
    }

    fn blame(&self, peak: &Peak, amount: fn(f64) -> Amount) -> Vec<Blamed> {
        let blamed = peak.culprits.iter().map(|culprit| Blamed {
            who: self.who(culprit.process, culprit.name.clone()),
            amount: amount(culprit.weight),
        });
        blamed.collect()
    }

    fn who(&self, process: ProcessKey, name: Text) -> Who {
        Who { pid: process.0, name, exited: !self.trails.is_alive(process) }
    }
}

fn merged(slots: &[&Slot]) -> Option<Slot> {
    let (&first, rest) = slots.split_first()?;
    let mut whole = first.clone();
    rest.iter().for_each(|slot| whole.absorb(slot));
    Some(whole)
}
