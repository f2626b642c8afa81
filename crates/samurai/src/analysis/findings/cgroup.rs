//! Any control group at its limit.

use std::collections::HashMap;

use super::blame::{Blame, Trouble};
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::groups::total;
use crate::analysis::managers::Manager;
use crate::analysis::rank::{Metric, heaviest};
use crate::analysis::usage::{FULL_PCT, THROTTLED_PCT};
use crate::machine::{
    Cgroups, Confinement, CpuLimit, Detail, Gap, MemoryLimit, MemoryLimitKind, PidsLimit, Process,
};
use crate::units::{counted, percent, size};
use crate::{OrderBy, Text};

/// A hardened unit may be allowed just the few tasks that it has, and never want another.
const TIGHT_PIDS_LIMIT: u64 = 16;

pub(super) fn memory(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let fullness =
        |it: &MemoryLimit| it.used.noted(scene.reading).map(|used| percent(used, it.limit));
    let limits =
        scene.limits()?.memory.iter().filter(|it| fullness(it) >= Some(scene.thresholds.mem));
    let findings = innermost(limits, |limit| &limit.group).into_iter().map(|limit| {
        let (used, name) = (fullness(limit).unwrap_or_default(), name(&limit.group));
        let (severity, setting, consequence) = match limit.kind {
            MemoryLimitKind::Max => (Severity::of_fullness(used), "memory.max, or MemoryMax=", "a process is killed"),
            MemoryLimitKind::High => (Severity::Warning, "memory.high, or MemoryHigh=", "its processes are slowed down"),
        };
        let members = members(scene, &limit.group, |cgroups| &cgroups.memory);
        let members = scene.reading.with_details(&members, &[Detail::Memory])?;
        let blame = blame_within(scene, Metric::Memory, limit.used.required()? as f64, &members)?;
        let rest = "no program in view holds much of it: it may be files in tmpfs, or the kernel's";
        let finding = Finding::warning(format!("{name} is at its memory limit"))
            .with_severity(severity)
            .because(format!(
                "the cgroup {} uses {used}% of its {} memory limit (threshold {}%), at which {consequence}",
                limit.group.brief(), size(limit.limit), scene.thresholds.mem
            ))
            .because(blame.is_empty().then(|| rest.to_owned()))
            .then(format!("Raise that limit ({setting} in a unit), or make it use less."));
        Ok(finding.about(name).blaming(blame))
    });
    findings.collect()
}

pub(super) fn cpu(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let findings = scene.limits()?.cpu.iter().map(|limit| {
        let Some((finding, members)) = held_back(scene, limit) else { return Ok(None) };
        let amount = 100.0 * limit.used_cores.noted(scene.reading).unwrap_or(limit.cores);
        let blame = blame_within(scene, Metric::Cpu, amount, &members)?;
        let rest = blame.is_empty().then(|| "no program in view uses much of that".to_owned());
        Ok(Some(finding.because(rest).blaming(blame)))
    });
    findings.filter_map(Result::transpose).collect()
}

/// The finding without its blame, and the processes under the limit.
fn held_back(scene: &Scene, limit: &CpuLimit) -> Option<(Finding, Vec<Process>)> {
    match &limit.confinement {
        Confinement::Quota(group) => {
            let (throttled, name) = (
                limit.throttled.noted(scene.reading).filter(|&it| it >= THROTTLED_PCT)?,
                name(group),
            );
            let finding = Finding::warning(format!("{name} is held back by its CPU quota"))
                .because(format!("the cgroup {} is throttled {throttled:.0}% of the time, at its limit of {:.2} cores", group.brief(), limit.cores))
                .then("Raise that quota (cpu.max, or CPUQuota= in a unit), or make it do less.".to_owned());
            Some((finding.about(name), members(scene, group, |cgroups| &cgroups.cpu)))
        }
        Confinement::Cores(cores) => {
            let busy = 100.0 * limit.used_cores.noted(scene.reading)? / limit.cores;
            let finding =
                Finding::warning("The cores that may be used are saturated").because(format!(
                    "a cpuset or affinity allows only {}, {busy:.0}% busy (threshold {}%)",
                    counted(cores.len(), "core"),
                    scene.thresholds.cpu
                ));
            let runs_there = |it: &&Process| it.last_core.is_some_and(|core| cores.contains(&core));
            (busy >= scene.thresholds.cpu)
                .then(|| (finding, scene.suspects().filter(runs_there).cloned().collect()))
        }
    }
}

pub(super) fn pids(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let fullness =
        |it: &PidsLimit| it.used.noted(scene.reading).map(|used| percent(used, it.limit));
    let is_full = |it: &&PidsLimit| {
        it.is_refusing
            || fullness(it) >= Some(FULL_PCT) && (it.limit > TIGHT_PIDS_LIMIT || it.refusals > 0)
    };
    let findings = innermost(scene.limits()?.pids.iter().filter(is_full), |limit| &limit.group)
        .into_iter()
        .map(|limit| {
            let members = members(scene, &limit.group, |cgroups| &cgroups.pids);
            let members = scene.reading.with_details(&members, &[Detail::Threads])?;
            // Each task counts against the process that started it: itself, or else its parent.
            let mut started = HashMap::<_, f64>::new();
            for member in &members {
                let threads = member.threads.noted(scene.reading).unwrap_or(1);
                *started.entry(Some(member.pid)).or_default() +=
                    f64::from(threads.saturating_sub(1));
                *started.entry(member.ppid).or_default() += 1.0;
            }
            let weight = |process: &Process| started.get(&Some(process.pid)).copied();
            let culprits = members.iter().filter(|it| weight(it) >= Some(limit.limit as f64 / 4.0));
            let name = name(&limit.group);
            let finding = Finding::warning(format!(
                "{name} is at its limit of processes and threads"
            ))
            .with_severity(Severity::of_fullness(fullness(limit).unwrap_or_default()))
            .because(format!(
                "the cgroup {} has {} of the {} tasks that it may have; beyond that, forks fail",
                limit.group.brief(),
                limit.used.required()?,
                limit.limit
            ))
            .because(
                (limit.refusals > 0).then(|| {
                    format!("{} so far", counted(limit.refusals as usize, "refused fork"))
                }),
            )
            .then(
                "Raise that limit (pids.max, or TasksMax= in a unit), or make it start fewer."
                    .to_owned(),
            );
            Ok(finding.about(name).blaming(Blame::these(heaviest(culprits, members.len(), weight))))
        });
    findings.collect()
}

/// One for each group. A pod that is full because its container is adds nothing.
fn innermost<'a, Limit>(
    limits: impl Iterator<Item = &'a Limit>,
    group: fn(&Limit) -> &Text,
) -> Vec<&'a Limit> {
    let mut all = Vec::from_iter(limits);
    all.order_by_key(|limit| std::cmp::Reverse(group(limit).len()));
    let mut kept: Vec<&Limit> = Vec::new();
    for limit in all {
        if !kept.iter().any(|inner| Cgroups::is_within(group(inner), group(limit))) {
            kept.push(limit);
        }
    }
    kept
}

fn name(group: &Text) -> Text {
    Manager::of_group(group)
        .map_or_else(|| Text::new(format!("The cgroup {}", group.brief())), |it| it.label())
}

fn members(scene: &Scene, group: &Text, path: fn(&Cgroups) -> &Text) -> Vec<Process> {
    let mut suspects = scene.suspects_with(&[Detail::Cgroups]);
    suspects.retain(|process| {
        let cgroups = process.cgroups.as_ref().noted(scene.reading);
        cgroups.is_some_and(|cgroups| Cgroups::is_within(path(cgroups), group))
    });
    suspects
}

fn blame_within(
    scene: &Scene,
    metric: Metric,
    amount: f64,
    members: &[Process],
) -> Result<Blame, Gap> {
    let in_view: f64 = total(members.iter().map(|member| metric.weight(member)), scene.reading);
    Trouble { metric, amount, elsewhere: amount - in_view }.blame(members, scene.reading)
}
