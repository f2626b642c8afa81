//! The server's own control group, or one above it, at its limit.

use super::blame::{Blame, Trouble};
use super::finding::Finding;
use super::scene::Scene;
use crate::Text;
use crate::analysis::Severity;
use crate::analysis::groups::total;
use crate::analysis::rank::{Metric, heaviest};
use crate::analysis::usage::{THROTTLED_PCT, Used};
use crate::machine::{Cgroups, Confinement, Detail, Gap, MemoryLimitKind, Process};
use crate::units::{counted, size};

pub(super) fn memory(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let tightest =
        scene.reading.limits().required()?.tightest_memory(scene.thresholds, scene.reading);
    let Some(Used { limit, percent: Some(used), is_exceeded: true, .. }) = tightest else {
        return Ok(Vec::new());
    };
    let (severity, consequence) = match limit.kind {
        MemoryLimitKind::Max => (Severity::of_fullness(used), "a process is killed"),
        MemoryLimitKind::High => (Severity::Warning, "its processes are slowed down"),
    };
    let members = members(scene, &limit.group, |cgroups| &cgroups.memory);
    let members = scene.reading.with_details(&members, &[Detail::Memory])?;
    let amount = limit.used.required()? as f64;
    let blame = blame_within(scene, Metric::Memory, amount, &members)?;
    let rest = "no program in view holds much of it: it may be files in tmpfs, or the kernel's";
    let finding = Finding::warning("The cgroup is at its memory limit")
        .with_severity(severity)
        .because(format!(
            "the cgroup {} uses {used}% of its {} memory limit (threshold {}%), at which {consequence}",
            limit.group.brief(),
            size(limit.limit),
            scene.thresholds.mem
        ))
        .because(blame.is_empty().then(|| rest.to_owned()));
    Ok(vec![finding.blaming(blame)])
}

pub(super) fn cpu(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let tightest = scene.reading.limits().required()?.tightest_cpu(scene.thresholds, scene.reading);
    let Some(Used { limit, percent, is_exceeded: true, .. }) = tightest else {
        return Ok(Vec::new());
    };
    let (finding, members) = match &limit.confinement {
        Confinement::Quota(group) => {
            let throttled = limit.throttled.required()?;
            if throttled < THROTTLED_PCT {
                return Ok(Vec::new());
            }
            let finding = Finding::warning("The cgroup is held back by its CPU quota").because(format!(
                "the cgroup {} is throttled {throttled:.0}% of the time, at its limit of {:.2} cores",
                group.brief(),
                limit.cores
            ));
            (finding, members(scene, group, |cgroups| &cgroups.cpu))
        }
        Confinement::Cores(cores) => {
            let finding =
                Finding::warning("The cores that may be used are saturated").because(format!(
                    "a cpuset or affinity allows only {}, {:.0}% busy (threshold {}%)",
                    counted(cores.len(), "core"),
                    percent.unwrap_or_default(),
                    scene.thresholds.cpu
                ));
            let runs_there = |it: &&Process| it.last_core.is_some_and(|core| cores.contains(&core));
            (finding, scene.suspects().filter(runs_there).cloned().collect())
        }
    };
    let amount = 100.0 * limit.used_cores.noted(scene.reading).unwrap_or(limit.cores);
    let blame = blame_within(scene, Metric::Cpu, amount, &members)?;
    let rest = blame.is_empty().then(|| "no program in view uses much of that".to_owned());
    Ok(vec![finding.because(rest).blaming(blame)])
}

pub(super) fn pids(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let tightest = scene.reading.limits().required()?.tightest_pids(scene.reading);
    let Some(Used { limit, percent: Some(used), is_exceeded: true, .. }) = tightest else {
        return Ok(Vec::new());
    };
    let members = members(scene, &limit.group, |cgroups| &cgroups.pids);
    let members = scene.reading.with_details(&members, &[Detail::Threads])?;
    // Each task counts against the process that started it: itself, or else its parent.
    let mut started = std::collections::HashMap::<_, f64>::new();
    for member in &members {
        let threads = member.threads.noted(scene.reading).unwrap_or(1);
        *started.entry(Some(member.pid)).or_default() += f64::from(threads.saturating_sub(1));
        *started.entry(member.ppid).or_default() += 1.0;
    }
    let weight = |process: &Process| started.get(&Some(process.pid)).copied();
    let culprits = members.iter().filter(|it| weight(it) >= Some(limit.limit as f64 / 4.0));
    let finding = Finding::warning("The cgroup is at its limit of processes and threads")
        .with_severity(Severity::of_fullness(used))
        .because(format!(
            "the cgroup {} has {} of the {} tasks that it may have; beyond that, forks fail",
            limit.group.brief(),
            limit.used.required()?,
            limit.limit
        ));
    Ok(vec![finding.blaming(Blame::these(heaviest(culprits, members.len(), weight)))])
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
