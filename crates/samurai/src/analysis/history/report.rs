//! The history as `system.history` shows it.

use std::time::Duration;

use serde::Serialize;

use super::growth::Growth;
use super::slot::{MAX_CULPRITS, Peak, Slot};
use super::timeline::History;
use crate::machine::ProcessKey;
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
    #[serde(skip)]
    pub(crate) notes: Vec<String>,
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
    CpuPct(Option<f64>),
    /// Of one core.
    Cpu(f64),
    MemPct(Option<f64>),
    GrewBytes(u64),
    IoBytesPerSec(Option<u64>),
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
    cpu_avg: Option<f64>,
    cpu_max: Option<f64>,
    mem_pct: Option<f64>,
    io_bytes_per_sec: Option<u64>,
    busiest: Option<Text>,
}

impl History {
    pub(crate) fn report(&self, span: Duration) -> Report {
        let mut notes = Vec::new();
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
        if let Some(slot) = slots.iter().filter(|slot| slot.is_stall).max_by_key(|it| it.length()) {
            notes.push(format!(
                "The server was kept from sampling for {} s, up to {} s ago. That stretch shows \
                 as one average.",
                slot.length().as_secs(),
                ago(slot.last)
            ));
        }

        let chunks = slots.chunks(slots.len().div_ceil(MAX_TIMELINE_ROWS).max(1));
        let timeline = chunks.filter_map(merged).map(|slot| TimelineRow {
            secs_ago: ago(slot.first),
            cpu_avg: slot.cpu_average().map(tenths),
            cpu_max: slot.cpu.value.map(tenths),
            mem_pct: slot.memory.value,
            io_bytes_per_sec: slot.io.value.map(|rate| rate as u64),
            busiest: slot.cpu.culprits.first().map(|culprit| culprit.name.clone()),
        });

        let peaks = merged(&slots).map(|Slot { cpu, memory, io, .. }| {
            let growers = self.trails.largest(since, memory.at, MAX_CULPRITS).into_iter();
            let grower = |rise: Growth| Blamed {
                amount: Amount::GrewBytes(rise.bytes()),
                who: self.who(rise.process, rise.name),
            };
            let io_rate = |rate: Option<f64>| Amount::IoBytesPerSec(rate.map(|rate| rate as u64));
            let row = |peak: &Peak, value, blame| PeakRow { value, secs_ago: ago(peak.at), blame };
            vec![
                row(
                    &cpu,
                    Amount::CpuPct(cpu.value.map(tenths)),
                    self.blame(&cpu, |cpu| Amount::Cpu(tenths(cpu))),
                ),
                row(&memory, Amount::MemPct(memory.value), growers.map(grower).collect()),
                row(&io, io_rate(io.value), self.blame(&io, |rate| io_rate(Some(rate)))),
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
            notes,
        }
    }

    fn blame(&self, peak: &Peak, amount: impl Fn(f64) -> Amount) -> Vec<Blamed> {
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
