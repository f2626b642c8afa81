//! Ending one process.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Effect, Kind, Spec};
use crate::analysis::guards::{Guards, other_name};
use crate::machine::{self, Detail, ProcessHandle, Signal};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, Pid, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESS_KILL, "Kill a process")
    .with_effect(Effect::Destroys)
    .described(
        "End one process. Unsaved work is lost: use it only when the user asks. Sends SIGTERM and \
         waits up to 2 s; killed says whether it exited. Refuses this server, its ancestors, pid 1 \
         and other users' processes.",
    )
    .taking(&[
        Argument::required("pid", Kind::PID, "Process id"),
        Argument::optional("force", Kind::Flag, "SIGKILL instead; only if the user asks"),
        Argument::optional(
            "expect_name",
            Kind::Text { max_chars: 256 },
            "Refuse unless it has this name",
        ),
    ]);

/// The wait is cut into slices, between which it reports progress and can be cancelled.
const WAIT_SLICE: Duration = Duration::from_millis(100);
const WAIT_SLICES: u64 = 20;

#[derive(Deserialize)]
pub(super) struct Args {
    pid: Pid,
    #[serde(default)]
    force: bool,
    expect_name: Option<String>,
}

#[derive(Serialize)]
pub(super) struct Killed {
    /// Whether the process has really exited.
    killed: bool,
    pid: Pid,
    name: Text,
    signal: Option<Signal>,
    outcome: &'static str,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Killed, Error> {
    let Args { pid, force, expect_name } = args;
    // Held first: if the pid changes hands after this, the signal finds the old, dead process.
    let mut handle = reading.hold(pid)?;
    let guards = Guards::new(reading)?;
    let target = reading.process(pid, &[Guards::DETAILS, &[Detail::State]].concat())?;
    let name = target.name.brief();
    let other_name = || other_name(&target, expect_name.as_deref()?, reading);
    if let Some(reason) = guards.objection(&target, reading).or_else(other_name) {
        return Err(Error::Failed(format!("refused to kill {name} (pid {pid}): {reason}")));
    }
    if target.is_zombie {
        let outcome =
            "It had already exited. It stays listed as a zombie until its parent reaps it.";
        return Ok(Killed { killed: true, pid, name, signal: None, outcome });
    }

    reading.release();
    reading.stop_if_cancelled()?;
    let signal = if force { Signal::Kill } else { Signal::Terminate };
    handle.signal(signal)?;
    let killed = wait_for_exit(&mut *handle, reading)?;
    if !killed {
        reading.fall_short("the process is still there");
    }
    let is_stopped = || {
        matches!(target.state.noted(reading), Some(machine::State::Stop | machine::State::Tracing))
    };
    let outcome = match (killed, signal) {
        (true, _) => "It exited.",
        (false, Signal::Kill) => {
            "Still there after the wait: it is stuck in the kernel, or slow to free its memory."
        }
        (false, _) if is_stopped() => {
            "Still there after the wait: it is stopped, and gets the signal when it continues."
        }
        (false, _) => {
            "Still running after the wait: it ignores SIGTERM, or is still shutting down."
        }
    };
    Ok(Killed { killed, pid, name, signal: Some(signal), outcome })
}

fn wait_for_exit(handle: &mut dyn ProcessHandle, reading: &Reading) -> Result<bool, Error> {
    for slice in 1..=WAIT_SLICES {
        if handle.has_exited_within(WAIT_SLICE)? {
            return Ok(true);
        }
        reading.stop_if_cancelled()?;
        reading.caller().report(slice, Some(WAIT_SLICES), "Waiting for the process to exit");
    }
    Ok(false)
}
