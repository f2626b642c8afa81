//! Load that comes from a program which looks malicious, such as a disguised miner.

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::inspection::Party;
use crate::analysis::rank::{Metric, heaviest};
use crate::analysis::{Severity, alerts};
use crate::machine::Gap;

/// Of one core.
const BUSY_PCT: f64 = 10.0;
const MAX_JUDGED: usize = 8;

pub(super) fn suspicious(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let cpu = |process: &_| Metric::Cpu.weight(process).noted(scene.reading);
    let busy = heaviest(scene.suspects().filter(|it| cpu(it) >= Some(BUSY_PCT)), MAX_JUDGED, cpu);
    if busy.is_empty() {
        return Ok(Vec::new());
    }
    let pids = Vec::from_iter(busy.iter().map(|process| process.pid));
    let alerts = alerts::judge_few(&pids, scene.reading)?;
    let findings = busy.into_iter().filter_map(|process| {
        let alert =
            alerts.iter().find(|it| it.pid == process.pid && it.severity == Severity::Critical)?;
        let (party, share) = (Party::of(process), cpu(process)?);
        let finding = Finding::warning("A program that looks malicious is using CPU")
            .because(format!("{party} uses {share:.0}% of a core, and {}", alert.evidence()));
        Some(finding.blaming(Blame::these([process])))
    });
    Ok(findings.collect())
}
