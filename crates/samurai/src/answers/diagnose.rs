//! Why the machine is slow: symptoms, worst first, each with the processes to blame.

use std::cmp::Reverse;

use serde::Serialize;

use super::groups::{Group, top_groups};
use super::symptoms::{self, Kind, Suspects};
use super::{OrUnknown, most_to_blame};
use crate::alerts::Severity;
use crate::history::History;
use crate::machine::{Detail, IoRate, Process, Scope};
use crate::request::{GroupBy, Sort, Thresholds, Top};
use crate::units::{percent, tenths};
use crate::{Error, Machine, Pid, Text};

const MAX_FINDINGS: usize = 8;
const MAX_BLAMED: usize = 4;

#[derive(Serialize)]
pub(crate) struct Diagnosis {
    verdict: String,
    cpu_pct: f64,
    mem_pct: f64,
    findings: Vec<Finding>,
    /// Given when no finding blames anyone: one thread can be slow on an idle machine.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    busiest: Vec<Blamed>,
}

#[derive(Serialize)]
struct Finding {
    severity: Severity,
    kind: Kind,
    evidence: String,
    blame: Vec<Blamed>,
    /// Many processes of one name, when ending the heaviest would not help.
    #[serde(skip_serializing_if = "Option::is_none")]
    blame_group: Option<Group>,
}

#[derive(Serialize)]
struct Blamed {
    pid: Pid,
    name: Text,
    ppid: Option<Pid>,
    cpu: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    short_lived_children_cpu: Option<f64>,
    mem_bytes: Option<u64>,
    #[serde(flatten)]
    io: Option<IoRate>,
    cmd: OrUnknown,
}

pub(crate) fn diagnose(
    machine: &mut impl Machine,
    thresholds: Thresholds,
    history: &mut History,
) -> Result<Diagnosis, Error> {
    let (system, strain) = (machine.system()?, machine.strain());
    let filesystems = machine.filesystems(true)?;
    machine.read(Scope::All, &[Detail::Cpu, Detail::Io, Detail::Program])?;
    let cgroup = system.cgroup.unwrap_or_default();

    // Among equally severe symptoms, causes come before their effects.
    let symptoms = [
        symptoms::oom_kills(
            history.count_oom_kills(&system, strain, machine.uptime()),
            machine.uptime(),
        ),
        symptoms::cgroup_memory(cgroup, thresholds),
        symptoms::memory(&system, strain, thresholds),
        symptoms::swap(&system, strain),
        symptoms::cgroup_cpu(cgroup),
        symptoms::cpu(machine, &system, strain, thresholds),
        symptoms::io(&filesystems, strain),
        symptoms::zombies(machine),
        symptoms::orphans(machine),
    ];
    let of_disks =
        filesystems.iter().flat_map(|filesystem| symptoms::filesystem(filesystem, thresholds));
    let mut symptoms: Vec<_> = symptoms.into_iter().flatten().chain(of_disks).collect();
    symptoms.sort_by_key(|symptom| Reverse(symptom.severity));
    let problems = symptoms.iter().filter(|symptom| symptom.severity > Severity::Info).count();

    let mut findings = Vec::new();
    for symptom in symptoms.into_iter().take(MAX_FINDINGS) {
        findings.push(Finding {
            severity: symptom.severity,
            kind: symptom.kind,
            evidence: symptom.evidence,
            blame: blame(machine, &symptom.suspects)?,
            blame_group: blame_group(machine, &symptom.suspects)?,
        });
    }
    let verdict = match (problems, findings.first()) {
        (0, _) | (_, None) => "nothing wrong".into(),
        (1, Some(only)) => only.evidence.clone(),
        (_, Some(worst)) => format!("{problems} problems; the worst: {}", worst.evidence),
    };
    let blameless = findings.iter().all(|finding| finding.blame.is_empty());
    let busiest =
        if blameless { blame(machine, &Suspects::Heaviest(Sort::Cpu))? } else { Vec::new() };
    let (cpu_pct, mem_pct) = (tenths(system.cpu), percent(system.memory_used, system.memory_total));
    Ok(Diagnosis { verdict, cpu_pct, mem_pct, findings, busiest })
}

fn blame(machine: &mut impl Machine, suspects: &Suspects) -> Result<Vec<Blamed>, Error> {
    let pids = match *suspects {
        Suspects::Unknown => Vec::new(),
        Suspects::These(ref pids) => pids.iter().copied().take(MAX_BLAMED).collect(),
        Suspects::Heaviest(sort) => {
            if sort == Sort::Memory {
                machine.read(Scope::All, &[Detail::Memory])?;
            }
            culprits(machine, sort, |_| true)
        }
        Suspects::HeaviestUnderLimit(sort) => {
            machine.read(Scope::All, &[Detail::Cgroup, sort.detail()])?;
            culprits(machine, sort, |process| process.shares_limits)
        }
    };
    machine.read(Scope::Only(&pids), &[Detail::Memory])?;
    let blamed = pids.iter().filter_map(|&pid| machine.process(pid)).map(|process| Blamed {
        pid: process.pid,
        name: process.program.name.brief(),
        ppid: process.ppid,
        cpu: process.cpu.map(tenths),
        short_lived_children_cpu: (process.children_cpu >= 1.0)
            .then(|| tenths(process.children_cpu)),
        mem_bytes: process.memory,
        io: process.io.filter(|io| io.total() > 0),
        cmd: OrUnknown::cut(process.program.cmd.as_ref(), 100),
    });
    Ok(blamed.collect())
}

/// The heaviest, without bystanders that weigh under a tenth of the first.
fn culprits(machine: &impl Machine, sort: Sort, suspect: fn(&Process) -> bool) -> Vec<Pid> {
    let ranked = most_to_blame(machine, sort, MAX_BLAMED, suspect);
    let floor = ranked.first().map_or(0.0, |first| sort.blame(first) / 10.0);
    ranked
        .iter()
        .filter(|process| sort.blame(process) >= floor)
        .map(|process| process.pid)
        .collect()
}

fn blame_group(machine: &mut impl Machine, suspects: &Suspects) -> Result<Option<Group>, Error> {
    let Suspects::Heaviest(sort) = *suspects else { return Ok(None) };
    let top = Top { count: 1, sort, group_by: None, filter: None };
    let group = top_groups(machine, top, GroupBy::Name, &mut Vec::new())?.pop();
    Ok(group.filter(|group| group.count > MAX_BLAMED && group.is_spread))
}
