//! Processes at a limit that `ulimit` sets.

use std::collections::HashSet;

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::inspection::{Party, reached_limits};
use crate::machine::{Gap, Hint};

pub(super) fn reached(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    // Children inherit their limits, so the eldest of those who share one speaks for them.
    let mut told = HashSet::new();
    let limited = scene.with_hint(Hint::HasLimits, scene.shortlist());
    let findings = limited.into_iter().rev().flat_map(|process| {
        let mut sentences = reached_limits(process.pid, scene.reading);
        sentences.retain(|sentence| told.insert(sentence.clone()));
        sentences.into_iter().map(move |sentence| {
            Finding::warning("A process is at a resource limit")
                .because(format!("{} {sentence}", Party::of(process)))
                .blaming(Blame::these([process]))
        })
    });
    Ok(findings.collect())
}
