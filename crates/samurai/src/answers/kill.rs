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
            "Still there after 2 s: it is stuck in the kernel, or slow to free its memory."
        }
        (false, _) if stopped => {
            "Still there after 2 s: it is stopped, and gets the signal when it continues."
        }
        (false, _) => "Still running after 2 s: it ignores SIGTERM, or is still shutting down.",
    };
    Ok(Killed { killed, pid, name, signal: Some(signal), outcome })
}

/// The server, then its ancestors.
fn own_lineage(machine: &mut impl Machine) -> Result<Vec<Process>, Error> {
    let mut lineage: Vec<Process> = Vec::new();
    let mut next = Some(machine.own_pid());
    while let Some(pid) = next.filter(|&pid| lineage.iter().all(|known| known.pid != pid)) {
        let details: &[_] = if lineage.is_empty() { &[Detail::Program] } else { &[] };
        machine.read(Scope::Only(&[pid]), details)?;
        let process =
            machine.process(pid).cloned().unwrap_or(Process { pid, ..Process::default() });
        next = process.ppid;
        lineage.push(process);
    }
    Ok(lineage)
}

fn objection(target: &Process, lineage: &[Process], expect_name: Option<&str>) -> Option<String> {
    let (server, program) = (lineage.first()?, &target.program);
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
    } else if lineage.iter().any(|ancestor| ancestor.pid == target.pid) {
        "it is an ancestor of this server, such as its client or that client's terminal".into()
    } else if target.kernel_thread {
        "it is a kernel thread".into()
    } else if !same_user {
        format!("it belongs to another user ({})", program.user.as_deref().unwrap_or("unknown"))
    } else {
        format!("its name is not {}", Text::new(other_name?).brief())
    })
}
