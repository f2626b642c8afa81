//! The whole machine in one object.

use std::cmp::Reverse;

use serde::Serialize;

use super::OrUnknown;
use crate::machine::{Cgroup, Filesystem, Interface};
use crate::request::Thresholds;
use crate::units::{gib, hundredths, percent, tenths};
use crate::{Error, Machine, Text, alerts};

/// A container host has an interface for every container.
const MAX_INTERFACE_NAMES: usize = 64;
const MAX_INTERFACE_RATES: usize = 4;

#[derive(Serialize)]
pub(crate) struct Summary {
    hostname: OrUnknown,
    uptime_secs: u64,
    cpu_avg: f64,
    cores: usize,
    load: Option<[f64; 3]>,
    mem_used_gb: f64,
    mem_total_gb: f64,
    mem_pct: f64,
    swap_used_gb: f64,
    swap_total_gb: f64,
    processes: usize,
    disks: usize,
    alerts: usize,
    thresholds_exceeded: Vec<&'static str>,
    interfaces: Vec<Text>,
    network: Vec<Interface>,
    cgroup: Option<Limits>,
}

#[derive(Serialize)]
struct Limits {
    mem_limit_bytes: Option<u64>,
    mem_used_bytes: Option<u64>,
    mem_pct: Option<f64>,
    oom_kills: Option<u64>,
    cpu_limit_cores: Option<f64>,
    cpu_used_cores: Option<f64>,
    cpu_pct: Option<f64>,
    cpu_throttled_pct: Option<f64>,
}

pub(crate) fn summary(
    machine: &mut impl Machine,
    thresholds: Thresholds,
) -> Result<Summary, Error> {
    let system = machine.system()?;
    let filesystems = machine.filesystems(false)?;
    let alerts = alerts::status(machine)?.total;

    let (cpu_avg, mem_pct) = (tenths(system.cpu), percent(system.memory_used, system.memory_total));
    let cgroup = system.cgroup.map(Limits::new);
    let (limited_cpu, limited_mem) =
        cgroup.as_ref().map_or((None, None), |it| (it.cpu_pct, it.mem_pct));
    let fullest = filesystems.iter().filter_map(Filesystem::fullness).max();
    let exceeded = [
        ("cpu", cpu_avg.max(limited_cpu.unwrap_or_default()) >= thresholds.cpu),
        ("mem", mem_pct.max(limited_mem.unwrap_or_default()) >= thresholds.mem),
        ("disk", fullest.is_some_and(|fullest| f64::from(fullest) >= thresholds.disk)),
    ];

    let mut network = system.interfaces;
    let interfaces = network.iter().take(MAX_INTERFACE_NAMES).map(|it| it.name.brief()).collect();
    network.sort_by_key(|it| Reverse(it.rx_bytes_per_sec.max(it.tx_bytes_per_sec)));
    network.truncate(MAX_INTERFACE_RATES);

    Ok(Summary {
        hostname: OrUnknown(machine.hostname()),
        uptime_secs: machine.uptime().as_secs(),
        cpu_avg,
        cores: system.cores,
        load: system.load,
        mem_used_gb: gib(system.memory_used),
        mem_total_gb: gib(system.memory_total),
        mem_pct,
        swap_used_gb: gib(system.swap_used),
        swap_total_gb: gib(system.swap_total),
        processes: machine.processes().count(),
        disks: filesystems.len(),
        alerts,
        thresholds_exceeded: exceeded
            .into_iter()
            .filter_map(|(name, is)| is.then_some(name))
            .collect(),
        interfaces,
        network,
        cgroup,
    })
}

impl Limits {
    fn new(Cgroup { memory, cpu }: Cgroup) -> Self {
        Self {
            mem_limit_bytes: memory.map(|memory| memory.limit),
            mem_used_bytes: memory.and_then(|memory| memory.used),
            mem_pct: memory.and_then(|memory| Some(percent(memory.used?, memory.limit))),
            oom_kills: memory.and_then(|memory| memory.oom_kills),
            cpu_limit_cores: cpu.map(|cpu| hundredths(cpu.cores)),
            cpu_used_cores: cpu.and_then(|cpu| cpu.used_cores).map(hundredths),
            cpu_pct: cpu.and_then(|cpu| Some(tenths(100.0 * cpu.used_cores? / cpu.cores))),
            cpu_throttled_pct: cpu.and_then(|cpu| cpu.throttled).map(tenths),
        }
    }
}
