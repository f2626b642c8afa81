//! Leads in what a process waits for.

use super::{Oddity, Sign, running};
use crate::analysis::findings::scene::Scene;
use crate::analysis::inspection::{Party, most_telling};
use crate::analysis::managers::is_interactive;
use crate::lineage;
use crate::machine::{Hint, Opened, PipeEnd, Process, State, WaitReason};
use crate::units::duration;

/// Looking into a process takes a few reads for each thread.
const MAX_THREADS: u32 = 64;

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let may_wait = |process: &&Process| {
        let threads = process.threads.noted(scene.reading);
        let is_stopped = matches!(process.last_state, State::Stop | State::Tracing);
        // Its other threads may well run while one of them is held up.
        let has_thread_held_up = threads > Some(1) && scene.held_up().contains(&process.pid);
        threads.is_some_and(|threads| threads <= MAX_THREADS)
            && (is_stopped || has_thread_held_up || scene.is_still(process))
    };
    let waiters = scene.with_hint(Hint::WaitsUnusually, scene.shortlist().iter().filter(may_wait));
    waiters.into_iter().filter_map(|process| waiting(process, scene)).collect()
}

fn waiting(process: &Process, scene: &Scene) -> Option<Sign> {
    let (pid, reading) = (process.pid, scene.reading);
    let threads = reading.gauge(|it| it.threads(pid)).noted(reading)?;
    let (_, wait) = most_telling(pid, &threads, reading)?;
    let oddity = match (wait.reason, &wait.on) {
        // These are findings.
        (WaitReason::FileLock | WaitReason::Mount | WaitReason::Disk, _) => return None,
        (reason, _) if reason <= WaitReason::PipeOpen => Oddity::HeldUp,
        (WaitReason::Read, _) if is_interactive(&process.name) => return None,
        (WaitReason::Read, &Some(Opened::Pipe(pipe))) => return kept_open(process, pipe, scene),
        (WaitReason::Read, Some(Opened::Socket(_) | Opened::NamedPipe(_))) => Oddity::WaitsForInput,
        // The other end of a terminal waits for whatever runs in it.
        (WaitReason::Read, Some(Opened::Terminal(path))) if !path.ends_with("ptmx") => {
            Oddity::WaitsForInput
        }
        _ => return None,
    };
    let what = match scene.idle(process).as_secs() {
        0 => "is held up just now".to_owned(),
        _ => format!("has not run for at least {}", duration(scene.idle(process))),
    };
    Some(Sign { oddity, pid, what, leads_to: Some(pid) })
}

/// A job that leaves something in the background keeps its reader from ever seeing the end.
fn kept_open(reader: &Process, pipe: u64, scene: &Scene) -> Option<Sign> {
    let writers = scene
        .reading
        .gauge_list(|it| it.pipe_holders(pipe, PipeEnd::Write))
        .noted(scene.reading)?;
    let parent = reader.ppid.filter(|&parent| parent != 1)?;
    let is_related =
        |&writer: &_| lineage(writer, |pid| scene.process(pid)?.ppid).any(|pid| pid == parent);
    let stranger = scene.process(*writers.first()?).filter(|_| !writers.iter().any(is_related))?;
    // Whoever started the job has a reason to write to it.
    (stranger.started > scene.process(parent)?.started).then(|| Sign {
        oddity: Oddity::HeldUp,
        pid: reader.pid,
        what: format!(
            "waits for the end of a pipe, which {}{}, keeps open though it is no longer part of the same job",
            Party::of(stranger),
            running(stranger, scene)
        ),
        leads_to: None,
    })
}
