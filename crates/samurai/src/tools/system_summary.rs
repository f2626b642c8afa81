//! The whole machine in one object.

use std::cmp::Reverse;

use serde::Serialize;

use super::frame::{NoArgs, Spec};
use super::rows::{LimitsRow, OrUnknown};
use crate::analysis::alerts;
use crate::machine::Interface;
use crate::reading::Reading;
use crate::state::State;
use crate::units::{gib, percent, tenths};
use crate::{Error, OrderBy, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::SYSTEM_SUMMARY, "System summary").described(
    "Machine overview: CPU (% of all cores), memory (GiB), uptime, and counts of processes, disks \
     and alerts. Also load, swap, network rates, exceeded thresholds and container (cgroup) limits.",
);

/// A container host has an interface for every container.
const MAX_INTERFACE_NAMES: usize = 64;
const MAX_INTERFACE_RATES: usize = 4;

#[derive(Serialize)]
pub(super) struct Summary {
    hostname: OrUnknown,
    uptime_secs: u64,
    cpu_avg: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cpu_steal_pct: Option<f64>,
    cores: Option<usize>,
    load: Option<[f64; 3]>,
    mem_used_gb: Option<f64>,
    mem_total_gb: Option<f64>,
    mem_pct: Option<f64>,
    swap_used_gb: Option<f64>,
    swap_total_gb: Option<f64>,
    processes: usize,
    disks: Option<usize>,
    alerts: usize,
    thresholds_exceeded: Vec<&'static str>,
    interfaces: Vec<Text>,
    network: Vec<Interface>,
    cgroup: Option<LimitsRow>,
}

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Summary, Error> {
    let thresholds = state.thresholds();
    let (cpu, memory) = (reading.cpu().noted(reading), reading.memory().noted(reading));
    let cgroup =
        reading.limits().noted(reading).and_then(|it| LimitsRow::new(it, thresholds, reading));
    let (interfaces, network) = interfaces(reading);
    let verdicts = alerts::judge(reading, &state.profiles)?;
    let filesystems = reading.filesystems().noted(reading).map(|filesystems| {
        Vec::from_iter(filesystems.iter().filter(|it| it.is_worth_listing(thresholds)))
    });

    let cpu_avg = cpu.map(|cpu| tenths(cpu.used));
    let mem_pct = memory.map(|memory| percent(memory.used, memory.total));
    let fullness =
        filesystems.iter().flatten().map(|it| it.fullness().noted_for(&it.mount, reading));
    let uses = [
        ("cpu", thresholds.cpu, [cpu_avg, cgroup.as_ref().and_then(|it| it.cpu_pct)]),
        ("mem", thresholds.mem, [mem_pct, cgroup.as_ref().and_then(|it| it.mem_pct)]),
        ("disk", thresholds.disk, [fullness.flatten().flatten().max().map(f64::from), None]),
    ];
    let exceeded = uses.iter().filter(|(_, limit, uses)| uses.iter().any(|it| *it >= Some(*limit)));

    Ok(Summary {
        hostname: OrUnknown(reading.hostname().noted(reading)),
        uptime_secs: reading.uptime().as_secs(),
        cpu_avg,
        cpu_steal_pct: cpu.map(|cpu| tenths(cpu.stolen)).filter(|&stolen| stolen > 0.0),
        cores: cpu.map(|cpu| cpu.cores),
        load: reading.load().noted(reading),
        mem_used_gb: memory.map(|memory| gib(memory.used)),
        mem_total_gb: memory.map(|memory| gib(memory.total)),
        mem_pct,
        swap_used_gb: memory.map(|memory| gib(memory.swap_used)),
        swap_total_gb: memory.map(|memory| gib(memory.swap_total)),
        processes: verdicts.processes,
        disks: filesystems.map(|filesystems| filesystems.len()),
        alerts: verdicts.alerts.len(),
        thresholds_exceeded: exceeded.map(|(name, ..)| *name).collect(),
        interfaces,
        network,
        cgroup,
    })
}

/// The names, and the busiest few with their rates.
fn interfaces(reading: &Reading) -> (Vec<Text>, Vec<Interface>) {
    let mut interfaces = reading.interfaces().noted(reading).unwrap_or_default();
    interfaces.order_by_key(|it| Reverse(it.rx_bytes_per_sec.max(it.tx_bytes_per_sec)));
    reading.keep_first(&mut interfaces, MAX_INTERFACE_NAMES, "interfaces");
    let mut names: Vec<_> = interfaces.iter().map(|interface| interface.name.brief()).collect();
    names.order_by(Text::cmp);
    reading.keep_first(
        &mut interfaces,
        MAX_INTERFACE_RATES,
        "interfaces under network, the busiest",
    );
    (names, interfaces)
}
