//! Ending a process, or a process with all its descendants.

use std::sync::atomic::Ordering;

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Effect, Kind, Spec};
use crate::analysis::ending::{Aftermath, Guards, Restarted, Survivor, Targets, other_name};
use crate::analysis::managers::Restart;
use crate::machine::{self, Process, Signal};
use crate::reading::Reading;
use crate::state::State;
use crate::units::{counted, listing};
use crate::{Error, Pid, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESS_KILL, "Kill a process")
    .with_effect(Effect::Destroys)
    .described(
        "End a process. Unsaved work is lost: use it only when the user asks. Sends SIGTERM and \
         waits up to 2 s. Says whether it exited (killed), which children survive, and whether it \
         was restarted. Refuses this server, its ancestors, pid 1 and, by default, other users'.",
    )
    .taking(&[
        Argument::required("pid", Kind::PID, "Process id"),
        Argument::optional("force", Kind::Flag, "SIGKILL instead; only if the user asks"),
        Argument::optional("tree", Kind::Flag, "End all its descendants too"),
        Argument::optional(
            "expect_name",
            Kind::Text { max_chars: 256 },
            "Refuse unless it has this name",
        ),
    ])
    .thorough();

#[derive(Deserialize)]
pub(super) struct Args {
    pid: Pid,
    #[serde(default)]
    force: bool,
    #[serde(default)]
    tree: bool,
    expect_name: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Killed {
    /// Whether the process has really exited and, for a tree, all its descendants.
    killed: bool,
    pid: Pid,
    name: Text,
    signal: Option<Signal>,
    outcome: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    survivors: Vec<Survivor>,
    #[serde(skip_serializing_if = "Option::is_none")]
    restarted: Option<Restarted>,
}

pub(super) fn run(args: Args, reading: &Reading, state: &State) -> Result<Killed, Error> {
    let Args { pid, force, tree, expect_name } = args;
    let guards = Guards::new(state.kills_any_user.load(Ordering::Relaxed), reading)?;
    let mut targets = Targets::hold(pid, tree, guards, reading)?;
    let target = targets.root().clone();
    if let Some(reason) = expect_name.and_then(|name| other_name(&target, &name, reading)) {
        return Err(Guards::refusal(&target, &reason));
    }
    let (name, survivors) = (target.name.brief(), Vec::new());
    if targets.remaining().next().is_none() {
        let outcome =
            "It had already exited. It stays listed as a zombie until its parent reaps it.".into();
        return Ok(Killed {
            killed: true,
            pid,
            name,
            signal: None,
            outcome,
            survivors,
            restarted: None,
        });
    }

    let aftermath = Aftermath::prepare(&target, reading)?;
    let signal = if force { Signal::Kill } else { Signal::Terminate };
    targets.signal(signal, reading)?;
    targets.wait(signal, reading)?;
    let has_exited = targets.remaining().all(|process| process.pid != pid);
    let restarted = if has_exited { aftermath.watch(reading)? } else { None };
    let (surviving, survivors) = aftermath.survivors(targets.remaining(), reading)?;

    let killed = has_exited && (!tree || surviving == 0);
    if !killed {
        reading.fall_short(if has_exited {
            "some descendants are still there"
        } else {
            "the process is still there"
        });
    }
    let sentences = match has_exited {
        true => [
            Some(exit(targets.count() - 1, surviving, &survivors)),
            comeback(&aftermath, restarted.as_ref()),
        ],
        false => [Some(persistence(&target, signal, tree, reading).into()), None],
    };
    let outcome = Vec::from_iter(sentences.into_iter().flatten()).join(" ");
    Ok(Killed { killed, pid, name, signal: Some(signal), outcome, survivors, restarted })
}

fn exit(descendants: usize, surviving: usize, survivors: &[Survivor]) -> String {
    let ports = Vec::from_iter(survivors.iter().flat_map(|survivor| &survivor.ports));
    let holding = if ports.is_empty() {
        String::new()
    } else {
        format!(", holding port {}", listing(ports, "and"))
    };
    match (surviving, descendants) {
        (0, 0) => "It exited.".into(),
        (0, _) => format!("It exited, with {}.", counted(descendants, "descendant")),
        _ => format!("It exited, but left {} running{holding}.", counted(surviving, "descendant")),
    }
}

fn comeback(aftermath: &Aftermath, restarted: Option<&Restarted>) -> Option<String> {
    if let Some(Restarted { pid, by, stop, .. }) = restarted {
        return Some(format!("It was started again as pid {pid}, by {by}. {}", stop.sentence()));
    }
    let manager = aftermath.restarter()?;
    let when = match manager.restart {
        Restart::If(condition) => format!(", {condition}"),
        Restart::OnSchedule => " when it is next due".into(),
        Restart::Always | Restart::Never => String::new(),
    };
    let stop = aftermath.how_to_stop()?.after_exit();
    Some(format!("It is not back yet, but {} will restart it{when}. {stop}", manager.label()))
}

fn persistence(
    target: &Process,
    signal: Signal,
    was_continued: bool,
    reading: &Reading,
) -> &'static str {
    match (signal, target.state.noted(reading)) {
        (Signal::Kill, _) => {
            "Still there after the wait: it is stuck in the kernel, or slow to free its memory."
        }
        (_, Some(machine::State::Stop | machine::State::Tracing)) if !was_continued => {
            "Still there after the wait: it is stopped, and gets the signal when it continues."
        }
        _ => "Still running after the wait: it ignores SIGTERM, or is still shutting down.",
    }
}
