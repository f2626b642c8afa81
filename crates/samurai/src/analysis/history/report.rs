//! The history as `system.history` shows it.

use std::time::Duration;

use serde::Serialize;

use super::events::EventRow;
use super::levels::Trend;
use super::slot::{MAX_CULPRITS, Peak, Slot};
use super::timeline::History;
use super::trail::Growth;
use crate::machine::{KernelEvent, ProcessKey};
use crate::units::tenths;
use crate::{OrderBy, Pid, Text};

const MAX_TIMELINE_ROWS: usize = 15;
const MAX_GROWTH_ROWS: usize = 5;
const MAX_EVENTS: usize = 8;

#[derive(Serialize)]
pub(crate) struct Report {
    covered_secs: u64,
    peaks: Vec<PeakRow>,
    memory_growth: Vec<GrowthRow>,
    /// The latest first.
    events: Vec<EventRow>,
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
    /// Only for one that has exited, and so can no longer be asked about.
    #[serde(skip_serializing_if = "Option::is_none")]
    cmd: Option<Text>,
}

#[derive(Serialize)]
struct GrowthRow {
    #[serde(flatten)]
    who: Who,
    from_bytes: u64,
    to_bytes: u64,
    /// Only if it is still growing.
    #[serde(skip_serializing_if = "Option::is_none")]
    growing_bytes_per_sec: Option<u64>,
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
    pub(crate) fn report(&self, span: Duration, log: Option<&[KernelEvent]>) -> Report {
        let (now, mut notes) = (self.now(), Vec::new());
        let since = now.saturating_sub(span);
        let slots: Vec<_> = self.slots.iter().filter(|slot| slot.last >= since).collect();
        let covered_secs = slots.first().map_or(0, |slot| self.ago(slot.start().max(since)));
        if self.slots.front().is_some_and(|oldest| oldest.start() > since + span / 10) {
            notes.push(format!(
                "History reaches back only {covered_secs} s: it starts when this server does."
            ));
        }
        if let Some(slot) = slots.iter().filter(|slot| slot.is_stall).max_by_key(|it| it.length()) {
            notes.push(format!(
                "The server was kept from sampling for {} s, up to {} s ago. That stretch shows \
                 as one average.",
                slot.length().as_secs(),
                self.ago(slot.last)
            ));
        }
        let whole = merged(&slots);
        if whole.as_ref().is_some_and(|it| it.cpu.culprits.is_empty() && it.cpu.value >= Some(50.0))
        {
            notes.push("No process in view explains the CPU peak: it was outside this container, hidden, or the kernel's own.".into());
        }
        let mut events = self.events(log, since, now);
        if events.len() > MAX_EVENTS {
            notes.push(format!(
                "Showing the latest {MAX_EVENTS} of {} kinds of event.",
                events.len()
            ));
            events.truncate(MAX_EVENTS);
        }
        Report {
            covered_secs,
            peaks: whole.map(|whole| self.peaks(&whole, since)).unwrap_or_default(),
            memory_growth: self.memory_growth(since),
            events,
            timeline: self.timeline(&slots),
            notes,
        }
    }

    fn now(&self) -> Duration {
        self.slots.back().map_or(Duration::ZERO, |slot| slot.last)
    }

    fn ago(&self, at: Duration) -> u64 {
        self.now().saturating_sub(at).as_secs_f64().round() as u64
    }

    fn timeline(&self, slots: &[&Slot]) -> Vec<TimelineRow> {
        let chunks = slots.chunks(slots.len().div_ceil(MAX_TIMELINE_ROWS).max(1));
        let rows = chunks.filter_map(merged).map(|slot| TimelineRow {
            secs_ago: self.ago(slot.first),
            cpu_avg: slot.cpu_average().map(tenths),
            cpu_max: slot.cpu.value.map(tenths),
            mem_pct: slot.memory.value,
            io_bytes_per_sec: slot.io.value.map(|rate| rate as u64),
            busiest: slot.cpu.culprits.first().map(|culprit| culprit.name.clone()),
        });
        rows.collect()
    }

    fn peaks(&self, Slot { cpu, memory, io, .. }: &Slot, since: Duration) -> Vec<PeakRow> {
        let rises = self.trails.rises(since, memory.at);
        let floor = rises.first().map_or(0, Growth::bytes) / 10;
        let growers = rises.into_iter().take(MAX_CULPRITS).filter(|rise| rise.bytes() >= floor);
        let grower = |rise: Growth| Blamed {
            amount: Amount::GrewBytes(rise.bytes()),
            who: self.who(rise.process, rise.name, rise.cmd),
        };
        let io_rate = |rate: Option<f64>| Amount::IoBytesPerSec(rate.map(|rate| rate as u64));
        let row = |peak: &Peak, value, blame| PeakRow { value, secs_ago: self.ago(peak.at), blame };
        let cpu_users = self.blame(cpu, |cpu| Amount::Cpu(tenths(cpu)));
        vec![
            row(cpu, Amount::CpuPct(cpu.value.map(tenths)), cpu_users),
            row(memory, Amount::MemPct(memory.value), growers.map(grower).collect()),
            row(io, io_rate(io.value), self.blame(io, |rate| io_rate(Some(rate)))),
        ]
    }

    fn memory_growth(&self, since: Duration) -> Vec<GrowthRow> {
        let mut rises = self.trails.rises(since, self.now());
        rises.order_by_key(|rise| rise.trend.is_none());
        let rows = rises.into_iter().take(MAX_GROWTH_ROWS).map(|rise| GrowthRow {
            from_bytes: rise.from,
            to_bytes: rise.to,
            growing_bytes_per_sec: rise.trend.map(Trend::bytes_per_sec),
            who: self.who(rise.process, rise.name, rise.cmd),
        });
        rows.collect()
    }

    fn blame(&self, peak: &Peak, amount: impl Fn(f64) -> Amount) -> Vec<Blamed> {
        let blamed = peak.culprits.iter().map(|culprit| Blamed {
            who: self.who(culprit.process, culprit.name.clone(), culprit.cmd.clone()),
            amount: amount(culprit.weight),
        });
        blamed.collect()
    }

    fn who(&self, process: ProcessKey, name: Text, cmd: Option<Text>) -> Who {
        let exited = !self.trails.is_alive(process);
        Who { pid: process.pid, name, exited, cmd: cmd.filter(|_| exited) }
    }
}

fn merged(slots: &[&Slot]) -> Option<Slot> {
    let (&first, rest) = slots.split_first()?;
    let mut whole = first.clone();
    rest.iter().for_each(|slot| whole.absorb(slot));
    Some(whole)
}
