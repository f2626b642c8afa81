//! Too little CPU time.

use super::blame::Trouble;
use super::finding::{Finding, stalled};
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::groups::total;
use crate::analysis::inspection::Party;
use crate::analysis::rank::{Metric, heaviest};
use crate::machine::{Cpu, Gap, Process, Scheduling};
use crate::units::listing;

const STALL_PCT: f64 = 60.0;
/// A short window has only a few ticks, so one or two stolen ones must not count.
const STEAL_PCT: f64 = 20.0;
/// The share of the busy time that known processes must have for them to be the explanation.
const MOSTLY: f64 = 0.7;
/// A process that waits for a core this much of the time is part of a stall.
const WAITING_PCT: f64 = 25.0;
/// How many of the busiest processes are asked how long they wait.
const MAX_ASKED: usize = 32;

pub(super) fn steal(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let Cpu { stolen, .. } = scene.reading.cpu().required()?;
    let finding = || {
        Finding::warning("The hypervisor is withholding CPU time").because(format!(
            "{stolen:.0}% of CPU time is stolen: the host is overloaded, or this virtual machine \
             has used up its CPU credits; nothing inside it is the cause"
        ))
    };
    Ok(Vec::from_iter((stolen >= STEAL_PCT).then(finding)))
}

pub(super) fn saturation(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let cpu = scene.reading.cpu().required()?;
    let stall = scene.reading.pressure().cpu_stall.noted(scene.reading);
    let finding = match stalled(stall, STALL_PCT, "CPU") {
        stall if cpu.used >= scene.thresholds.cpu => busy_cores(scene, cpu)?.because(stall),
        // Stolen time is a finding of its own, and explains the stall.
        Some(stall) if cpu.stolen < STEAL_PCT => stall_with_idle_cores(scene, cpu, stall)?,
        _ => return Ok(Vec::new()),
    };
    Ok(vec![finding])
}

fn busy_cores(scene: &Scene, Cpu { cores, used, .. }: Cpu) -> Result<Finding, Gap> {
    let amount = used * cores as f64;
    let everyone = scene.processes().unwrap_or_default().iter();
    let in_view: f64 = total(everyone.map(|it| Metric::Cpu.weight(it)), scene.reading);
    let trouble = Trouble { metric: Metric::Cpu, amount, elsewhere: amount - in_view };
    let blame = trouble.blame(scene.suspects(), scene.reading)?;
    let rest = if in_view < amount * MOSTLY {
        Some(format!(
            "the processes in view use only {:.0}%: the rest is outside this container, hidden, \
             the kernel's own, or short-lived children of a parent that ignores SIGCHLD",
            in_view / cores.max(1) as f64
        ))
    } else {
        blame.is_empty().then(|| "the load is spread over many programs".to_owned())
    };
    let threshold = scene.thresholds.cpu;
    let finding = match blame.is_empty() && in_view < amount * MOSTLY {
        true => Finding::warning("The CPU is saturated by work that is out of view").symptom(),
        false => Finding::warning("The CPU is saturated"),
    };
    Ok(finding
        .because(format!("the {cores} cores are {used:.0}% busy (threshold {threshold}%)"))
        .because(rest)
        .blaming(blame))
}

/// Some tasks are confined by a quota or to a few cores. Only those that wait can be among them,
/// and those that run on the same cores.
fn stall_with_idle_cores(scene: &Scene, cpu: Cpu, stall: String) -> Result<Finding, Gap> {
    let weight = |process: &_| Metric::Cpu.weight(process).noted(scene.reading);
    let mut busy =
        heaviest(scene.suspects().filter(|it| weight(it) >= Some(0.1)), MAX_ASKED, weight);
    let threads = scene.reading.thread_use(&Vec::from_iter(busy.iter().map(|process| process.pid)));
    let waiting = |pid| threads.iter().filter(|it| it.pid == pid).map(|it| it.waiting).sum::<f64>();
    let waiters = busy.iter().copied().filter(|process| waiting(process.pid) >= WAITING_PCT);
    let waiters = heaviest(waiters, MAX_ASKED, |process| Some(waiting(process.pid)));
    let finding = Finding::warning("Tasks are waiting for CPU time")
        .symptom()
        .because(format!("{stall}, though the cores are only {:.0}% busy", cpu.used));
    let Some(&victim) = waiters.first() else {
        let who = "no process in view waits for a core, so those tasks are outside this container or hidden";
        return Ok(finding.with_severity(Severity::Info).because(who.to_owned()));
    };
    let is_rival = |it: &Process, waiter: &Process| {
        it.pid == waiter.pid || it.last_core.is_some() && it.last_core == waiter.last_core
    };
    busy.retain(|process| waiters.iter().any(|waiter| is_rival(process, waiter)));
    let amount = busy.iter().filter_map(|process| weight(process)).sum();
    let trouble = Trouble { metric: Metric::Cpu, amount, elsewhere: 0.0 };
    Ok(finding
        .because("the processes that wait share too few cores, or have a CPU quota".to_owned())
        .because(starved(victim, waiting(victim.pid), scene))
        .blaming(trouble.blame(busy, scene.reading)?))
}

fn starved(process: &Process, waiting_pct: f64, scene: &Scene) -> String {
    let scheduling = scene.reading.gauge(|it| it.scheduling(process.pid)).noted(scene.reading);
    let Scheduling { nice, allowed_cores } = scheduling.unwrap_or_default();
    let clauses = [
        Some(format!("waits for a core {:.0}% of the time", waiting_pct.min(100.0))),
        nice.map(|nice| format!("has the nice value {nice}")),
        allowed_cores
            .filter(|cores| cores.len() <= 8)
            .map(|cores| format!("may run only on core {}", listing(cores, "or"))),
    ];
    format!("{} {}", Party::of(process), listing(clauses.into_iter().flatten(), "and"))
}
