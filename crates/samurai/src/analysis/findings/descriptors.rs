//! Running out of descriptors.

use std::time::Duration;

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::inspection::{Holdings, Party};
use crate::analysis::rank::heaviest;
use crate::analysis::usage::FULL_PCT;
use crate::machine::{Detail, Gap, Observed, Process, ProcessKey};
use crate::units::{counted, duration, percent};
use crate::{OrderBy, lock};

const MAX_LEAKS: usize = 2;
const IMMINENT: Duration = Duration::from_secs(600);
/// Reading a limit costs as much as the rest of a process, and few are below 16.
const MIN_OPEN: u32 = 14;

pub(super) fn near_limit(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let open = |process: &Process| process.descriptors.noted(scene.reading);
    let many = scene.suspects().filter(|process| open(process) >= Some(MIN_OPEN));
    let mut full = scene.reading.with_details(many, &[Detail::DescriptorLimit])?;
    let fullness = |it: &Process| {
        Some(percent(open(it)?.into(), it.descriptor_limit.noted(scene.reading)?.into()))
    };
    full.retain(|process| fullness(process) >= Some(FULL_PCT));
    full.order_by(|a, b| a.name.cmp(&b.name));
    let of_programs = full.chunk_by(|a, b| a.name == b.name).filter_map(|namesakes| {
        let ranked = heaviest(namesakes, namesakes.len(), fullness);
        let worst = *ranked.first()?;
        let (open, limit) = (open(worst)?, worst.descriptor_limit.noted(scene.reading)?);
        let others = (ranked.len() > 1).then(|| format!("the same goes for {}", counted(ranked.len() - 1, "other")));
        let finding = Finding::warning("A process is running out of file descriptors")
            .with_severity(Severity::of_fullness(fullness(worst)?))
            .because(format!("{} has {open} descriptors open, and its limit is {limit}", Party::of(worst)))
            .because(holdings(worst, scene).and_then(|it| mostly(&it, scene)))
            .because(others)
            .then(format!(
                "If that many are normal, raise its limit (LimitNOFILE= in a unit, or for now \
                 `prlimit --pid {} --nofile={}`); otherwise it leaks them, and needs a restart and a fix.",
                worst.pid,
                limit.saturating_mul(4)
            ));
        Some(finding.blaming(Blame::these(ranked)))
    });
    Ok(of_programs.collect())
}

pub(super) fn leaks(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let processes = scene.processes()?;
    let leaks = lock(scene.history).descriptor_leaks();
    let findings = leaks.into_iter().filter_map(|(ProcessKey { pid, .. }, trend)| {
        let process = scene.reading.with_details(scene.process(pid), &[Detail::DescriptorLimit]).ok()?.pop()?;
        let [open, limit] = [process.descriptors, process.descriptor_limit].map(|it| it.noted(scene.reading));
        let (open, limit) = (open?, limit?);
        let holdings = holdings(&process, scene);
        // A monitor gains descriptors as it finds more processes to watch.
        let for_watching = holdings.as_ref().map_or(0, |it| it.for_watching(processes));
        if for_watching > 0 && u64::from(open) < for_watching as u64 + trend.amount {
            return None;
        }
        let left = trend.time_to_use(limit.saturating_sub(open).into());
        // A server that is getting busier looks the same for a while.
        let severity = if left <= IMMINENT { Severity::Warning } else { Severity::Info };
        let finding = Finding::warning("Descriptors keep piling up").with_severity(severity)
            .because(format!(
                "{} has gained {} descriptors steadily in the last {}, and has {open} of its {limit}, enough for {}",
                Party::of(&process), trend.amount, duration(trend.span), duration(left)
            ))
            .because(holdings.and_then(|it| mostly(&it, scene)));
        Some(finding.blaming(Blame::these([&process])))
    });
    Ok(findings.take(MAX_LEAKS).collect())
}

pub(super) fn of_machine(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let files = scene.reading.gauge(|it| it.file_table()).required()?;
    let used = percent(files.used(), files.total);
    let finding = (used >= FULL_PCT).then(|| {
        let open = |process: &Process| process.descriptors.noted(scene.reading).map(f64::from);
        let hoarders = scene.suspects().filter(|it| open(it) >= Some(files.used() as f64 / 10.0));
        let hoarders = heaviest(hoarders, 4, open);
        Finding::warning("The machine is running out of file handles")
            .with_severity(Severity::of_fullness(used))
            .because(format!(
                "{} of the {} that fs.file-max allows are open",
                files.used(),
                files.total
            ))
            .because(hoarders.first().and_then(|first| mostly(&holdings(first, scene)?, scene)))
            .blaming(Blame::these(hoarders))
    });
    Ok(Vec::from_iter(finding))
}

fn holdings<'a>(process: &Process, scene: &Scene<'a, '_>) -> Option<Holdings<'a>> {
    Observed::from(Holdings::of(process.pid, scene.reading)).noted(scene.reading)
}

fn mostly(holdings: &Holdings, scene: &Scene) -> Option<String> {
    let most = holdings.summary(None, scene.reading).most.into_iter().next()?;
    let peer = most.peer.map(|peer| format!(", with {peer}")).unwrap_or_default();
    Some(format!("{} of them are: {}{peer}", most.count, most.what))
}
