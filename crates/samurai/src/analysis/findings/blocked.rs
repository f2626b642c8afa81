//! Processes that wait for a lock, or in state D, and do not get on.

use std::collections::BTreeMap;
use std::time::Duration;

use super::blame::Blame;
use super::finding::Finding;
use super::postgresql;
use super::scene::Scene;
use crate::analysis::Severity;
use crate::analysis::inspection::{LockChain, Party, Story, Waiting};
use crate::machine::{CpuUse, Detail, Gap, LockWait, State};
use crate::units::{counted, duration};
use crate::{OrderBy, Pid, lock};

const TOO_LONG: Duration = CpuUse::STILL;
/// Each one that is explained takes several reads.
const MAX_EXPLAINED: usize = 8;

pub(super) fn blocked(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    scene.processes()?;
    let waits =
        scene.reading.gauge_list(|it| it.lock_waits(scene.possible_waiters())).required()?;
    Ok(on_locks(scene, &waits)
        .into_iter()
        .chain(postgresql::lock_waits(scene))
        .chain(on_pipes(scene))
        .chain(in_state_d(scene)?)
        .collect())
}

fn on_locks(scene: &Scene, waits: &[LockWait]) -> Vec<Finding> {
    let now = scene.reading.uptime();
    let seen_for = lock(scene.history).lock_waits_seen(waits, now);
    let mut by_end = BTreeMap::<Pid, Vec<_>>::new();
    for (wait, seen_for) in waits.iter().zip(seen_for) {
        let Some(waiter) = scene.process(wait.waiter) else { continue };
        let chain = LockChain::new(wait.waiter, waits);
        by_end.entry(chain.end()).or_default().push((
            scene.idle(waiter).max(seen_for),
            waiter,
            chain,
        ));
    }
    let findings = by_end.into_values().take(MAX_EXPLAINED).filter_map(|waiters| {
        let (waited, waiter, chain) = waiters.iter().max_by_key(|(waited, _, chain)| {
            (chain.is_ring, *waited >= TOO_LONG, chain.pids.len(), *waited)
        })?;
        let sentence = format!("{} {}", Party::of(waiter), chain.sentence(scene.reading));
        let finding = match chain.is_ring {
            true => Finding::warning("Processes are deadlocked on file locks")
                .with_severity(Severity::Critical)
                .because(sentence)
                .then(format!(
                    "Only ending one of them breaks it: process_kill with pid {}.",
                    chain.end()
                )),
            false if *waited >= TOO_LONG => {
                let holder = Some(chain.end())
                    .filter(|&end| end != waiter.pid)
                    .and_then(|end| scene.process(end));
                let doing = holder.and_then(|it| Story::of(Party::of(it), scene.reading).text());
                Finding::warning("Processes wait for a file lock")
                    .because(sentence)
                    .because(format!("it has waited for at least {}", duration(*waited)))
                    .because(
                        (waiters.len() > 1)
                            .then(|| format!("{} wait in all", counted(waiters.len(), "process"))),
                    )
                    .because(doing)
            }
            false => return scene.too_soon_to_tell("blocked", *waited, &sentence, TOO_LONG),
        };
        // A waiter whose holder is out of view is only a victim.
        let blamed = chain.pids.iter().rev().filter(|_| chain.is_ring || chain.pids.len() > 1);
        Some(finding.blaming(Blame::these(blamed.filter_map(|&pid| scene.process(pid)))))
    });
    findings.collect()
}

/// A full pipe is normal, as behind a pager, unless its reader waits for its writer.
fn on_pipes(scene: &Scene) -> Option<Finding> {
    let held_up = scene.held_up().iter().filter_map(|&pid| scene.process(pid));
    held_up.filter(|it| scene.is_still(it)).take(MAX_EXPLAINED).find_map(|process| {
        let story = Story::of(Party::of(process), scene.reading);
        let ring = story.ring()?.into_iter().rev().map(|it| scene.process(it.pid));
        let ring: Vec<_> =
            ring.map(|it| it.filter(|it| scene.is_still(it))).collect::<Option<_>>()?;
        let finding = Finding::warning("Processes are deadlocked on a pipe")
            .with_severity(Severity::Critical);
        let next = "The reader must drain the pipe before it waits; until then, end the writer.";
        Some(finding.because(story.text()).then(next.to_owned()).blaming(Blame::these(ring)))
    })
}

fn in_state_d(scene: &Scene) -> Result<Option<Finding>, Gap> {
    let still = scene.suspects().filter(|it| {
        it.last_state == State::UninterruptibleDiskSleep
            && !it.kernel_thread
            && !scene.idle(it).is_zero()
    });
    let mut stuck = scene.reading.with_details(still, &[Detail::State])?;
    stuck.retain(|it| it.state.noted(scene.reading) == Some(State::UninterruptibleDiskSleep));
    stuck.order_by_key(|process| std::cmp::Reverse(scene.idle(process)));
    let mut explained = stuck
        .iter()
        .take(MAX_EXPLAINED)
        .filter_map(|it| Some((it, Waiting::of_process(it.pid, scene.reading)?)));
    let Some((first, waiting)) = explained.find(|(_, waiting)| waiting.is_for_storage) else {
        return Ok(None);
    };
    let (waited, sentence) = (scene.idle(first), format!("{} {}", Party::of(first), waiting.what));
    if waited < TOO_LONG {
        return Ok(scene.too_soon_to_tell("blocked", waited, &sentence, TOO_LONG));
    }
    let count = stuck.iter().filter(|it| scene.is_still(it)).count();
    let finding = Finding::warning(format!(
        "{} stuck in the kernel",
        if count == 1 { "A process is" } else { "Processes are" }
    ))
    .because(sentence)
    .because(format!(
        "it has not run for at least {}, and cannot be killed meanwhile",
        duration(waited)
    ))
    .because((count > 1).then(|| format!("{count} processes are stuck so")))
    .then("Look for a frozen or failing filesystem, with disks_usage and dmesg.".to_owned());
    Ok(Some(finding.symptom().blaming(Blame::these(&stuck[..count]))))
}
