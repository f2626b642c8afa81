//! What counts as something wrong with a machine. `diagnose` finds who is to blame.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;

use crate::alerts::{Severity, is_adopted};
use crate::history::OomKills;
use crate::machine::{Cgroup, Filesystem, Process, Strain, System};
use crate::request::{Sort, Thresholds};
use crate::units::{MIB, percent, size};
use crate::{Machine, Pid};

/// From here a full resource is Critical, whatever the threshold.
const NEARLY_FULL_PCT: f64 = 98.0;
const CPU_STALL_PCT: f64 = 60.0;
const MEMORY_STALL_PCT: f64 = 10.0;
const IO_STALL_PCT: f64 = 25.0;
const BUSY_DEVICE_PCT: f64 = 80.0;
const THROTTLED_PCT: f64 = 25.0;
const SWAPPING_BYTES_PER_SEC: u64 = 4 * MIB;
/// The share of the busy time that known processes must have for them to be the explanation.
const MOSTLY: f64 = 0.7;
const RECENT_OOM: Duration = Duration::from_secs(600);
const SWARM: usize = 20;

pub(super) struct Symptom {
    pub(super) severity: Severity,
    pub(super) kind: Kind,
    pub(super) evidence: String,
    pub(super) suspects: Suspects,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Kind {
    Cpu,
    Memory,
    Swap,
    Io,
    DiskFull,
    InodesFull,
    DeadMount,
    CgroupCpu,
    CgroupMemory,
    OomKills,
    Zombies,
    Orphans,
}

#[derive(Clone, PartialEq)]
pub(super) enum Suspects {
    Heaviest(Sort),
    HeaviestUnderLimit(Sort),
    These(Vec<Pid>),
    Unknown,
}

impl Kind {
    fn warning(self, evidence: String, suspects: Suspects) -> Symptom {
        Symptom { severity: Severity::Warning, kind: self, evidence, suspects }
    }
}

impl Symptom {
    fn critical_if(self, critical: bool) -> Self {
        if critical { Self { severity: Severity::Critical, ..self } } else { self }
    }
}

/// The sentence, if `value` is known and has reached `limit`.
fn reached(value: Option<f64>, limit: f64, sentence: impl Fn(f64) -> String) -> Option<String> {
    value.filter(|&value| value >= limit).map(sentence)
}

/// One symptom for all the evidence that there is.
fn any_of(
    kind: Kind,
    evidence: impl IntoIterator<Item = Option<String>>,
    suspects: Suspects,
) -> Option<Symptom> {
    let evidence: Vec<_> = evidence.into_iter().flatten().collect();
    (!evidence.is_empty()).then(|| kind.warning(evidence.join("; "), suspects))
}

fn stalled(stall: Option<f64>, limit: f64, resource: &str) -> Option<String> {
    reached(stall, limit, |stall| format!("tasks stall on {resource} {stall:.0}% of the time"))
}

pub(super) fn cpu(
    machine: &impl Machine,
    system: &System,
    strain: Strain,
    thresholds: Thresholds,
) -> Option<Symptom> {
    let busy = reached(Some(system.cpu), thresholds.cpu, |cpu| {
        let in_view: f64 = machine.processes().map(|process| Sort::Cpu.blame(process)).sum();
        let in_view = in_view / system.cores.max(1) as f64;
        let busy = format!(
            "the {} cores are {cpu:.0}% busy (threshold {}%)",
            system.cores, thresholds.cpu
        );
        if in_view >= cpu * MOSTLY {
            return busy;
        }
        format!(
            "{busy}, but the processes in view use only {in_view:.0}%: the rest is outside this container, hidden, or the kernel's own"
        )
    });
    any_of(
        Kind::Cpu,
        [busy, stalled(strain.cpu_stall, CPU_STALL_PCT, "CPU")],
        Suspects::Heaviest(Sort::Cpu),
    )
}

pub(super) fn memory(system: &System, strain: Strain, thresholds: Thresholds) -> Option<Symptom> {
    let used = percent(system.memory_used, system.memory_total);
    let full = reached(Some(used), thresholds.mem, |used| {
        format!(
            "{used}% of {} memory is in use (threshold {}%)",
            size(system.memory_total),
            thresholds.mem
        )
    });
    let evidence = [full, stalled(strain.memory_stall, MEMORY_STALL_PCT, "memory")];
    Some(
        any_of(Kind::Memory, evidence, Suspects::Heaviest(Sort::Memory))?
            .critical_if(used >= NEARLY_FULL_PCT),
    )
}

/// Swap that is merely occupied slows nothing; swap that moves does.
pub(super) fn swap(system: &System, strain: Strain) -> Option<Symptom> {
    let rate = strain.swapping?.total();
    let (used, total) = (size(system.swap_used), size(system.swap_total));
    let evidence = format!("{}/s moves to and from swap; {used} of {total} is in use", size(rate));
    (rate >= SWAPPING_BYTES_PER_SEC)
        .then(|| Kind::Swap.warning(evidence, Suspects::Heaviest(Sort::Memory)))
}

pub(super) fn io(filesystems: &[Filesystem], strain: Strain) -> Option<Symptom> {
    let busiest =
        filesystems.iter().max_by_key(|filesystem| filesystem.busy.map(|busy| busy as u32));
    let busy = busiest.and_then(|filesystem| {
        let (mount, rate) = (filesystem.mount.brief(), size(filesystem.io?.total()));
        reached(filesystem.busy, BUSY_DEVICE_PCT, |busy| {
            format!("the disk of {mount} is {busy:.0}% busy, at {rate}/s")
        })
    });
    any_of(
        Kind::Io,
        [busy, stalled(strain.io_stall, IO_STALL_PCT, "I/O")],
        Suspects::Heaviest(Sort::Io),
    )
}

pub(super) fn filesystem(filesystem: &Filesystem, thresholds: Thresholds) -> Vec<Symptom> {
    let mount = filesystem.mount.brief();
    let Some(space) = filesystem.space else {
        let evidence = format!("{mount} does not answer; programs that touch it hang or fail");
        return vec![Kind::DeadMount.warning(evidence, Suspects::Unknown)];
    };
    let parts = [
        Some((Kind::DiskFull, space, "space", size(space.available).to_string())),
        filesystem
            .inodes
            .map(|inodes| (Kind::InodesFull, inodes, "inodes", inodes.available.to_string())),
    ];
    let full = parts.into_iter().flatten().filter_map(|(kind, capacity, what, left)| {
        let used = f64::from(capacity.percent());
        let evidence =
            reached(Some(used).filter(|_| !filesystem.read_only), thresholds.disk, |used| {
                format!(
                    "{mount} has used {used}% of its {what}, with {left} left (threshold {}%); file_holders shows who keeps files there open, deleted ones too",
                    thresholds.disk
                )
            })?;
        Some(kind.warning(evidence, Suspects::Unknown).critical_if(used >= NEARLY_FULL_PCT))
    });
    full.collect()
}

pub(super) fn cgroup_cpu(cgroup: Cgroup) -> Option<Symptom> {
    let cpu = cgroup.cpu?;
    let evidence = reached(cpu.throttled, THROTTLED_PCT, |throttled| {
        format!(
            "the cgroup is throttled {throttled:.0}% of the time, at its limit of {:.2} cores",
            cpu.cores
        )
    })?;
    Some(Kind::CgroupCpu.warning(evidence, Suspects::HeaviestUnderLimit(Sort::Cpu)))
}

pub(super) fn cgroup_memory(cgroup: Cgroup, thresholds: Thresholds) -> Option<Symptom> {
    let memory = cgroup.memory?;
    let used = percent(memory.used?, memory.limit);
    let evidence = reached(Some(used), thresholds.mem, |used| {
        format!(
            "the cgroup uses {used}% of its {} memory limit (threshold {}%)",
            size(memory.limit),
            thresholds.mem
        )
    })?;
    let symptom = Kind::CgroupMemory.warning(evidence, Suspects::HeaviestUnderLimit(Sort::Memory));
    Some(symptom.critical_if(used >= NEARLY_FULL_PCT))
}

/// The kernel's counts have no dates, so only a rise that we saw ourselves is news.
pub(super) fn oom_kills(counts: [OomKills; 2], now: Duration) -> Option<Symptom> {
    let is_recent = |kills: &OomKills| kills.rose_at.is_some_and(|at| now < at + RECENT_OOM);
    let places = counts.into_iter().zip(["in this cgroup", "on this machine since boot"]);
    let (kills, place) = places
        .filter(|(kills, _)| kills.count > Some(0))
        .min_by_key(|(kills, _)| !is_recent(kills))?;
    let (severity, when) = match is_recent(&kills) {
        true => (Severity::Critical, "in the last ten minutes"),
        false => (Severity::Info, "at some earlier time"),
    };
    let evidence = format!("kills for lack of memory {place}: {}, the latest {when}", kills.count?);
    Some(Symptom { severity, kind: Kind::OomKills, evidence, suspects: Suspects::Unknown })
}

pub(super) fn zombies(machine: &impl Machine) -> Option<Symptom> {
    let zombies = machine.processes().filter(|process| process.has_exited());
    let (parent, swarm) = largest_swarm(zombies, |zombie| zombie.ppid)?;
    let evidence =
        format!("{} zombies wait for their parent, which does not reap them", swarm.len());
    Some(Kind::Zombies.warning(evidence, Suspects::These(Vec::from_iter(parent))))
}

pub(super) fn orphans(machine: &impl Machine) -> Option<Symptom> {
    let init = machine.process(1);
    let orphans = machine.processes().filter(|process| is_adopted(process, init));
    let (name, swarm) = largest_swarm(orphans, |orphan| &orphan.program.name)?;
    let evidence =
        format!("{} processes named {} have outlived their parents", swarm.len(), name.brief());
    Some(Kind::Orphans.warning(evidence, Suspects::These(swarm)))
}

fn largest_swarm<'a, Key: Eq + std::hash::Hash>(
    processes: impl Iterator<Item = &'a Process>,
    key: impl Fn(&'a Process) -> Key,
) -> Option<(Key, Vec<Pid>)> {
    let mut swarms = HashMap::<_, Vec<_>>::new();
    for process in processes {
        swarms.entry(key(process)).or_default().push(process.pid);
    }
    let swarms = swarms.into_iter().filter(|(_, pids)| pids.len() >= SWARM);
    swarms.max_by_key(|(_, pids)| (pids.len(), pids.first().copied()))
}
