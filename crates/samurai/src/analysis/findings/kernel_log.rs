//! What the kernel has logged in the last hour, and its kills for lack of memory.

use std::collections::BTreeMap;
use std::time::Duration;

use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::history::OomKill;
use crate::lock;
use crate::machine::{Gap, KernelEventKind};
use crate::units::{counted, duration, size};

const RECENT: Duration = Duration::from_secs(600);
const REPEATED_SEGFAULTS: usize = 3;
const MAX_SUBJECTS: usize = 3;

pub(super) fn errors(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let now = scene.reading.uptime();
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for event in scene.kernel_log.as_ref().required()? {
        let (rank, what) = match event.kind {
            KernelEventKind::IoError(_) => (0, "I/O error"),
            KernelEventKind::HungTask => (1, "hung-task warning"),
            KernelEventKind::Segfault => (2, "segfault"),
            KernelEventKind::OomKill { .. } => continue,
        };
        alike.entry((rank, what, &event.subject)).or_default().push(event);
    }
    let findings = alike.into_iter().filter_map(|((_, what, subject), events)| {
        let (latest, subject) = (events.last()?, subject.cut(64));
        let is_recent = now < latest.at + RECENT;
        let logged = format!(
            "the kernel has logged {} for {subject} in the last hour, the latest {} ago",
            counted(events.len(), what),
            duration(now.saturating_sub(latest.at))
        );
        let finding = match &latest.kind {
            KernelEventKind::IoError(line) => {
                let finding =
                    Finding::warning(format!("The device {subject} has I/O errors")).symptom();
                return Some(
                    finding.because(logged).because(format!("it says: {}", line.cut(160))),
                );
            }
            KernelEventKind::HungTask => {
                Finding::warning(format!("{subject} has hung in the kernel"))
            }
            _ if events.len() < REPEATED_SEGFAULTS => return None,
            _ => Finding::warning(format!("{subject} keeps crashing")),
        };
        Some(finding.because(logged).with_severity(if is_recent {
            Severity::Warning
        } else {
            Severity::Info
        }))
    });
    Ok(findings.collect())
}

pub(super) fn oom_kills(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let (now, log) = (scene.reading.uptime(), scene.kernel_log.as_ref().noted(scene.reading));
    let (mut kills, counts) = {
        let history = lock(scene.history);
        (history.kills(log.map(|log| &**log)), history.oom_kills.counts)
    };
    let mut findings = Vec::new();
    while let Some(latest) = kills.pop().filter(|_| findings.len() < MAX_SUBJECTS) {
        let name = |kill: &OomKill| kill.victim.as_ref().map(|(_, name)| name.clone());
        let earlier = kills
            .extract_if(.., |it| (name(it), &it.unit) == (name(&latest), &latest.unit))
            .count();
        findings.push(killed(&latest, earlier + 1, now));
    }
    if !findings.is_empty() {
        return Ok(findings);
    }
    // The kernel's counts have no dates.
    let places =
        [(counts.in_cgroup, "in this cgroup"), (counts.on_machine, "on this machine since boot")];
    let Some((Some(count), place)) = places.into_iter().find(|(count, _)| *count > Some(0)) else {
        return scene.reading.pressure().oom_kills.required().map(|_| Vec::new());
    };
    let finding = Finding::warning("The kernel has killed a process for lack of memory")
        .with_severity(Severity::Info);
    Ok(vec![finding.because(format!(
        "kills for lack of memory {place}: {count}, the latest at some earlier time"
    ))])
}

fn killed(latest: &OomKill, count: usize, now: Duration) -> Finding {
    let unit = latest.unit.as_ref().map(|unit| format!(" in {unit}")).unwrap_or_default();
    let victim = match &latest.victim {
        Some((pid, name)) if latest.is_certain => format!("{name} (pid {pid}){unit}"),
        Some((pid, name)) => format!("a process, probably {name} (pid {pid}){unit},"),
        None => "a process".into(),
    };
    let limit = match latest.limit {
        Some(limit) => Some(format!("its cgroup had reached its limit of {}", size(limit))),
        None => latest.is_of_machine.then(|| "the whole machine had run out".to_owned()),
    };
    Finding::warning(format!("The kernel has killed {victim} for lack of memory"))
        .with_severity(if now < latest.at + RECENT { Severity::Critical } else { Severity::Info })
        .because(format!(
            "{victim} was killed for lack of memory {} ago",
            duration(now.saturating_sub(latest.at))
        ))
        .because((count > 1).then(|| format!("that has happened {count} times")))
        .because(limit)
        .about(latest.unit.clone())
}
