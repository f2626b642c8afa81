//! What only watching shows: leaks, crash loops and a thread that spins.

use std::time::Duration;

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::history::{Start, Trend};
use crate::analysis::inspection::{Party, ThreadSummary};
use crate::analysis::managers::Managers;
use crate::machine::{Gap, LimitScope, Process, ProcessKey};
use crate::patterns::listed;
use crate::units::{MIB, duration, size};
use crate::{Pid, lock};

const HOUR: Duration = Duration::from_secs(3600);
/// They grow until they are done.
const COMPILERS: &str = "cc1 cc1plus clang clang++ rustc ld ld.lld ld.bfd ld.gold lld rust-lld mold lto1 \
    lto1-ltrans compile link javac kotlinc ghc swift-frontend tsc";
pub(super) const LEAKED_BYTES: u64 = 50 * MIB;
const ONE_THREAD_FOR: Duration = Duration::from_secs(10);
const MAX_EXAMINED: usize = 4;

pub(super) fn memory_leaks(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let now = scene.reading.uptime();
    let leaks = lock(scene.history).trails.leaks(LEAKED_BYTES, now);
    let living = leaks.into_iter().filter_map(|(key, trend)| {
        Some((scene.process(key.pid).filter(|it| it.key() == key)?, trend))
    });
    Ok(living
        .take(MAX_EXAMINED)
        .filter_map(|(process, trend)| leak(scene, process, trend))
        .collect())
}

fn leak(scene: &Scene, process: &Process, trend: Trend) -> Option<Finding> {
    let reading = scene.reading;
    is_own_growth(process.pid, trend, scene).then_some(())?;
    let memory = reading.memory().noted(reading)?;
    let limits = reading
        .limits_of(LimitScope::Process(process.pid))
        .noted(reading)
        .unwrap_or_default()
        .memory;
    let in_groups = limits.iter().filter_map(|it| {
        Some((
            it.limit.saturating_sub(it.used.noted(reading)?),
            format!("its cgroup's limit of {}", size(it.limit)),
        ))
    });
    let (room, bound) = in_groups
        .chain([(
            memory.total.saturating_sub(memory.used),
            "the end of the machine's memory".into(),
        )])
        .min()?;
    let left = trend.time_to_use(room);
    let is_urgent = left <= HOUR && !listed(COMPILERS, &process.name);
    let finding = Finding::warning("Memory keeps growing")
        .with_severity(if is_urgent { Severity::Warning } else { Severity::Info })
        .because(format!(
            "{} has grown steadily by {} in the last {}, at {}/s",
            Party::of(process),
            size(trend.amount),
            duration(trend.span),
            size(trend.bytes_per_sec())
        ))
        .because(format!("at that rate it reaches {bound} in {}", duration(left)));
    Some(
        finding
            .about(Managers::of([process.pid], reading).name(process.pid))
            .blaming(Blame::these([process])),
    )
}

/// Touching a mapped file or a database's shared buffers makes a process look larger too.
pub(super) fn is_own_growth(pid: Pid, trend: Trend, scene: &Scene) -> bool {
    let kinds = scene.reading.gauge(|it| it.memory_kinds(pid)).noted(scene.reading);
    kinds.is_none_or(|it| it.anonymous_bytes + it.swapped_bytes >= trend.amount / 4 * 3)
}

pub(super) fn thread_leaks(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let leaks = lock(scene.history).thread_leaks();
    let findings = leaks.into_iter().filter_map(|(ProcessKey { pid, .. }, trend)| {
        let process = scene.process(pid)?;
        let threads = scene.reading.gauge(|it| it.threads(pid)).noted(scene.reading)?;
        let finding = Finding::warning("Threads keep piling up").because(format!(
            "{} has gained {} threads steadily in the last {}, and has {}; the newest is named {}",
            Party::of(process),
            trend.amount,
            duration(trend.span),
            threads.len(),
            threads.last()?.name
        ));
        Some(finding.blaming(Blame::these([process])))
    });
    Ok(findings.collect())
}

pub(super) fn crash_loops(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let now = scene.reading.uptime();
    let loops = lock(scene.history).crash_loops(now);
    let findings = loops.into_iter().map(|(Start { job, pid, at, .. }, count)| {
        let manager = job.manager.label();
        let (what, starter) = match (&job.cmd, job.manager.pid) {
            (Some(cmd), _) => (format!("`{cmd}`"), format!("{manager} has started it")),
            (None, Some(_)) => (
                format!("A program under {manager}"),
                format!("it ends too soon to be seen, but {manager} has reaped a child"),
            ),
            (None, None) => (manager.to_string(), "it has been started".to_owned()),
        };
        let finding = Finding::warning(format!("{what} keeps exiting and being restarted"))
            .because(format!(
                "{what} keeps exiting: {starter} {count} times in the last minute, last {} ago",
                duration(now.saturating_sub(at))
            ))
            .then(job.manager.where_to_look());
        finding.about(manager).blaming(Blame::these(pid.and_then(|pid| scene.process(pid))))
    });
    Ok(findings.collect())
}

pub(super) fn single_threads(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let now = scene.reading.uptime();
    let busy = lock(scene.history).on_one_core(now);
    let lasting = busy.into_iter().filter(|(_, span)| *span >= ONE_THREAD_FOR).take(MAX_EXAMINED);
    let findings = lasting.filter_map(|(ProcessKey { pid, .. }, span)| {
        let (process, reading) = (scene.process(pid)?, scene.reading);
        let (cpu, threads) = (process.cpu.noted(reading)?.own.into(), reading.gauge(|it| it.threads(pid)).noted(reading)?);
        let busiest = ThreadSummary::of(pid, &threads, Some(cpu), reading).busiest_threads;
        let all: f64 = busiest.iter().map(|thread| thread.cpu).sum();
        let thread = busiest.first().filter(|thread| thread.cpu >= 0.85 * all && thread.cpu >= 30.0)?;
        let finding = Finding::warning("One thread is using a whole core").with_severity(Severity::Info).because(format!(
            "{} has been busy for {}, now with {cpu:.0}% of a core, nearly all in its thread {} (tid {}), so more cores would not help it",
            Party::of(process), duration(span), thread.name, thread.tid
        ));
        Some(finding.blaming(Blame::these([process])))
    });
    Ok(findings.collect())
}
