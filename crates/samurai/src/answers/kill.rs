//! Ending one process, and the reasons not to.

use std::time::Duration;

use serde::Serialize;

use crate::machine::{Detail, Process, Scope, Signal, State};
use crate::request::Kill;
use crate::{Error, Machine, Pid, Text};

const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize)]
pub(crate) struct Killed {
    /// Whether the process has really exited.
    killed: bool,
    pid: Pid,
    name: Text,
    signal: Option<Signal>,
    outcome: &'static str,
}

pub(crate) fn kill(machine: &mut impl Machine, kill: Kill) -> Result<Killed, Error> {
    let Kill { pid, force, expect_name } = kill;
    // Held first: if the pid changes hands after this, the signal finds the old, dead process.
    let handle = machine.hold(pid)?;
    let lineage = own_lineage(machine)?;
    machine.read(Scope::Only(&[pid]), &[Detail::Program])?;
    let target = machine.process(pid).ok_or_else(|| Error::no_process(pid))?;
    let name = target.program.name.brief();
    if let Some(reason) = objection(target, &lineage, expect_name) {
        return Err(Error::Failed(format!("refused to kill {name} (pid {pid}): {reason}")));
    }
    if target.has_exited() {
        let outcome =
            "It had already exited. It stays listed as a zombie until its parent reaps it.";
        return Ok(Killed { killed: true, pid, name, signal: None, outcome });
    }

    let signal = if force { Signal::Kill } else { Signal::Terminate };
    let stopped = matches!(target.state, State::Stop | State::Tracing);
    let killed = machine.signal(&handle, signal, PATIENCE)?;
    let outcome = match (killed, signal) {
        (true, _) => "It exited.",
        (false, Signal::Kill) => {
            "Still there after the wait: it is stuck in the kernel, or slow to free its memory."
        }
        (false, _) if stopped => {
            "Still there after the wait: it is stopped, and gets the signal when it continues."
        }
        (false, _) => {
            "Still running after the wait: it ignores SIGTERM, or is still shutting down."
        }
    };
    Ok(Killed { killed, pid, name, signal: Some(signal), outcome })
}

/// The server, then its ancestors as far as they can be read.
struct Lineage {
    processes: Vec<Process>,
    /// Whether a hidden ancestor, other than pid 1, hides who is above it.
    is_cut_short: bool,
}

fn own_lineage(machine: &mut impl Machine) -> Result<Lineage, Error> {
    let mut processes: Vec<Process> = Vec::new();
    let mut next = Some(machine.own_pid());
    while let Some(pid) = next.filter(|&pid| processes.iter().all(|known| known.pid != pid)) {
        let details: &[_] = if processes.is_empty() { &[Detail::Program] } else { &[] };
        machine.read(Scope::Only(&[pid]), details)?;
        let Some(process) = machine.process(pid) else {
            return Ok(Lineage { processes, is_cut_short: pid != 1 && machine.hold(pid).is_ok() });
        };
        next = process.ppid;
        processes.push(process.clone());
    }
    Ok(Lineage { processes, is_cut_short: false })
}

fn objection(target: &Process, lineage: &Lineage, expect_name: Option<&str>) -> Option<String> {
    let (Some(server), Some(eldest)) = (lineage.processes.first(), lineage.processes.last()) else {
        return Some(
            "the server cannot read its own process, so it cannot tell what is safe".into(),
        );
    };
    let program = &target.program;
    let same_user = match program.uid {
        Some(_) => program.uid == server.program.uid,
        None => program.user.is_some() && program.user == server.program.user,
    };
    let other_name =
        expect_name.filter(|name| name.trim().to_lowercase() != program.name.trim().to_lowercase());
    Some(if target.pid == server.pid {
        "it is this server".into()
    } else if target.pid == 1 {
        "pid 1 is the init process, and everything else ends with it".into()
    } else if lineage.processes.iter().any(|ancestor| ancestor.pid == target.pid) {
        "it is an ancestor of this server, such as its client or that client's terminal".into()
    } else if lineage.is_cut_short && target.started <= eldest.started {
        "it may be an ancestor of this server: it is old enough, and one ancestor is hidden".into()
    } else if target.kernel_thread {
        "it is a kernel thread".into()
    } else if !same_user {
        format!("it belongs to another user ({})", program.user.as_deref().unwrap_or("unknown"))
    } else {
        format!("its name is not {}", Text::new(other_name?).brief())
    })
}
