//! Leads in single processes.

use super::{Oddity, Sign};
use crate::analysis::findings::scene::Scene;
use crate::analysis::findings::trends::LEAKED_BYTES;
use crate::analysis::inspection::most_telling;
use crate::machine::{DELETED, Detail, Observed, Opened, Process, State, WaitReason};
use crate::patterns::listed;
use crate::units::{MIB, duration, listing, size};
use crate::{Text, lock};

/// Looking into a process takes a few reads for each of these that it has.
const MAX_THREADS: u32 = 64;
const MAX_DESCRIPTORS: u32 = 256;
const GROWN_BYTES: u64 = 6 * MIB;
/// Waiting for a person's input is what they are for.
const INTERACTIVE: &str = "sh bash dash zsh fish ksh tcsh less more man vi vim nano agetty getty";

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let listed = scene.reading.with_details(scene.shortlist(), &[Detail::Exe, Detail::Cwd]);
    let listed = Observed::from(listed).noted(scene.reading).unwrap_or_default();
    let of_process = |it| [waiting(it, scene), holding_locks(it, scene), deleted(it, scene)];
    listed.iter().flat_map(of_process).flatten().chain(growing(scene)).collect()
}

fn waiting(process: &Process, scene: &Scene) -> Option<Sign> {
    let (pid, reading) = (process.pid, scene.reading);
    let is_stopped = matches!(process.last_state, State::Stop | State::Tracing);
    // Its other threads may well run while one of them is held up.
    let is_held_up = scene.held_up().contains(&pid) && process.threads.noted(reading) > Some(1);
    if !(is_stopped || is_held_up || scene.is_still(process))
        || process.threads.noted(reading)? > MAX_THREADS
    {
        return None;
    }
    let threads = reading.gauge(|it| it.threads(pid)).noted(reading)?;
    let (_, wait) = most_telling(pid, &threads, reading)?;
    let oddity = match (wait.reason, &wait.on) {
        // These are findings.
        (WaitReason::FileLock | WaitReason::Mount | WaitReason::Disk, _) => return None,
        (reason, _) if reason <= WaitReason::PipeOpen => Oddity::HeldUp,
        (
            WaitReason::Read,
            Some(Opened::Socket(_) | Opened::NamedPipe(_) | Opened::Terminal(_)),
        ) if !listed(INTERACTIVE, &process.name) => Oddity::WaitsForInput,
        _ => return None,
    };
    let what = match scene.idle(process).as_secs() {
        0 => "is held up just now".to_owned(),
        _ => format!("has not run for at least {}", duration(scene.idle(process))),
    };
    Some(Sign { oddity, pid, what, leads_to: Some(pid) })
}

/// Whoever wants such a lock often gives up at once, as SQLite's clients do, and never shows as waiting.
fn holding_locks(process: &Process, scene: &Scene) -> Option<Sign> {
    let (pid, reading) = (process.pid, scene.reading);
    process.descriptors.noted(reading).filter(|open| (4..=MAX_DESCRIPTORS).contains(open))?;
    let locks = reading.gauge(|it| it.held_locks(pid)).noted(reading)?;
    // A daemon locks its pid file for life.
    let held = locks
        .iter()
        .filter(|it| !it.path.ends_with(".pid"))
        .filter(|it| it.lock.exclusive == Some(true) || scene.is_still(process));
    let held = Vec::from_iter(held.take(2).map(|it| {
        let kind = if it.lock.exclusive == Some(true) { "an exclusive" } else { "a shared" };
        format!("{kind} lock on {}", it.path.cut(200))
    }));
    let what = format!("holds {}", listing(&held, "and"));
    (!held.is_empty()).then_some(Sign { oddity: Oddity::HoldsLock, pid, what, leads_to: Some(pid) })
}

/// It goes on with the old version after a deployment.
fn deleted(process: &Process, scene: &Scene) -> Option<Sign> {
    let places = [("executable", &process.exe), ("working directory", &process.cwd)];
    let what = places.into_iter().find_map(|(name, path)| {
        let path = path.as_ref().noted(scene.reading)?.as_ref()?.strip_suffix(DELETED)?;
        Some(format!("has had its {name} deleted or replaced: {}", Text::new(path).cut(200)))
    })?;
    Some(Sign { oddity: Oddity::Deleted, pid: process.pid, what, leads_to: None })
}

fn growing(scene: &Scene) -> impl Iterator<Item = Sign> {
    let now = scene.reading.uptime();
    let leaks = lock(scene.history).trails.leaks(GROWN_BYTES, now);
    let slow = leaks.into_iter().filter(|(_, trend)| trend.amount < LEAKED_BYTES);
    slow.map(|((pid, _), trend)| {
        let what = format!(
            "has grown steadily by {} in the last {}",
            size(trend.amount),
            duration(trend.span)
        );
        Sign { oddity: Oddity::Growing, pid, what, leads_to: None }
    })
}
