//! Leads in what grows slowly: a process's memory, and the runs of one job.

use std::collections::BTreeMap;
use std::time::Duration;

use super::{Oddity, Sign, running};
use crate::analysis::findings::scene::Scene;
use crate::analysis::findings::trends::{LEAKED_BYTES, is_own_growth};
use crate::analysis::inspection::Party;
use crate::analysis::managers::is_interactive;
use crate::machine::{Detail, Observed, Process, ProcessKey};
use crate::units::{MIB, duration, size};
use crate::{OrderBy, lineage, lock};

const GROWN_BYTES: u64 = 6 * MIB;
const MANY_RUNS: usize = 5;
/// The workers of a pool start together, and the runs of a job one after another.
const MIN_PAUSE: Duration = Duration::from_secs(1);

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    slow_leaks(scene).chain(overlapping_runs(scene)).chain(leftovers(scene)).collect()
}

fn slow_leaks<'a>(scene: &'a Scene) -> impl Iterator<Item = Sign> + 'a {
    let now = scene.reading.uptime();
    let leaks = lock(scene.history).trails.leaks(GROWN_BYTES, now);
    let slow = leaks.into_iter().filter(|&(key, trend)| {
        trend.amount < LEAKED_BYTES && is_own_growth(key.pid, trend, scene)
    });
    slow.map(|(ProcessKey { pid, .. }, trend)| {
        let (amount, span) = (size(trend.amount), duration(trend.span));
        let what = format!("has grown steadily by {amount} in the last {span}");
        Sign { oddity: Oddity::Growing, pid, what, leads_to: None }
    })
}

fn overlapping_runs<'a>(scene: &'a Scene) -> impl Iterator<Item = Sign> + 'a {
    let mut parents = Vec::from_iter(scene.shortlist().iter().map(|process| process.pid));
    parents.sort_unstable();
    let is_parent = |pid| parents.binary_search(&pid).is_ok();
    let mut families = BTreeMap::<_, Vec<_>>::new();
    for child in scene.suspects().filter(|it| !it.is_zombie && it.ppid.is_some_and(is_parent)) {
        families.entry((child.ppid, &child.name)).or_default().push(child);
    }
    families.into_values().filter_map(|runs| {
        let (count, oldest) = (runs.len(), oldest_of_a_series(runs)?);
        let worker = innermost(oldest, scene).filter(|it| !is_interactive(&it.name))?;
        let age = duration(scene.reading.uptime().saturating_sub(oldest.started?));
        let what = format!(
            "has started {count} processes named {} one after another, and all are still there; \
             the oldest is {age} old, and its work is in pid {}{}",
            oldest.name.cut(64),
            worker.pid,
            running(worker, scene)
        );
        Some(Sign { oddity: Oddity::PilingUp, pid: oldest.ppid?, what, leads_to: Some(worker.pid) })
    })
}

/// Each run of a job may leave a process behind, which pid 1 then adopts.
fn leftovers<'a>(scene: &'a Scene) -> impl Iterator<Item = Sign> + 'a {
    let mut namesakes = BTreeMap::<_, Vec<_>>::new();
    let adopted = scene.shortlist().iter().filter(|process| process.ppid == Some(1));
    adopted.for_each(|process| namesakes.entry(&process.name).or_default().push(process));
    let many = namesakes.into_values().filter(|namesakes| namesakes.len() >= MANY_RUNS);
    many.flat_map(|namesakes| by_script(namesakes, scene)).filter_map(|left| {
        let (count, oldest) = (left.len(), oldest_of_a_series(left)?);
        // What is left stays in the process group of the job, unless it makes its own.
        let leader = oldest.group.filter(|&leader| leader != oldest.pid && leader != 1);
        let origin = leader.and_then(|leader| scene.process(leader)).map(|leader| {
            format!(
                "; its process group is that of {}{}",
                Party::of(leader),
                running(leader, scene)
            )
        });
        let what = format!(
            "is the oldest of {count} like it that were started one after another, and have no \
             parent but pid 1{}",
            origin.unwrap_or_default()
        );
        Some(Sign { oddity: Oddity::PilingUp, pid: oldest.pid, what, leads_to: None })
    })
}

/// An interpreter's name says nothing, so they are told apart by their first two words.
fn by_script<'a>(namesakes: Vec<&'a Process>, scene: &Scene) -> Vec<Vec<&'a Process>> {
    let read = scene.reading.with_details(namesakes.iter().copied(), &[Detail::Program]);
    let read = Observed::from(read).noted(scene.reading).unwrap_or_default();
    let mut scripts = BTreeMap::<_, Vec<_>>::new();
    for process in namesakes {
        let later = read.iter().find(|later| later.pid == process.pid);
        let cmd = later.and_then(|later| later.cmd().noted(scene.reading)?);
        let words = cmd.map(|cmd| Vec::from_iter(cmd.split(' ').take(2)));
        scripts.entry(words).or_default().push(process);
    }
    scripts.into_values().collect()
}

/// `None` unless there are many, and most were started apart.
fn oldest_of_a_series(mut runs: Vec<&Process>) -> Option<&Process> {
    let count = runs.len();
    (count >= MANY_RUNS).then_some(())?;
    runs.order_by_key(|run| run.started);
    runs.dedup_by(|later, earlier| later.started < earlier.started.map(|at| at + MIN_PAUSE));
    runs.first().copied().filter(|_| runs.len() >= MANY_RUNS && runs.len() > count / 2)
}

/// The process at the end of the line of eldest children.
fn innermost<'a>(process: &Process, scene: &'a Scene) -> Option<&'a Process> {
    let eldest_child = |pid| scene.suspects().find(|it| it.ppid == Some(pid) && !it.is_zombie);
    scene.process(lineage(process.pid, |pid| Some(eldest_child(pid)?.pid)).take(8).last()?)
}
