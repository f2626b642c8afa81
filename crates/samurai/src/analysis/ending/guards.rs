//! The reasons not to end a process.

use crate::machine::{Detail, Owner, Process};
use crate::reading::Reading;
use crate::{Error, Text, lineage};

/// What the server knows about itself, to judge a target by.
pub(crate) struct Guards {
    /// The server, then its ancestors as far as they can be read.
    lineage: Vec<Process>,
    /// Whether a hidden ancestor, other than pid 1, hides who is above it.
    is_cut_short: bool,
    owner: Owner,
    spares_other_users: bool,
}

impl Guards {
    /// What [`objection`](Self::objection) needs of a target.
    pub(crate) const DETAILS: &[Detail] = &[Detail::Program, Detail::State];

    /// `any_user` counts only for a server that runs as root.
    pub(crate) fn new(any_user: bool, reading: &Reading) -> Result<Self, Error> {
        let server = reading.process(reading.own_pid(), Self::DETAILS)?;
        let owner = server.owner().required()?.clone();
        let (mut processes, mut is_cut_short) = (Vec::new(), false);
        lineage(server.pid, |pid| match reading.process(pid, &[]) {
            Ok(process) if process.started.is_some() => {
                processes.push(process);
                processes.last()?.ppid
            }
            // An ancestor that has exited just now leaves those above it as unknown as a hidden one.
            _ => {
                is_cut_short = pid != 1;
                None
            }
        })
        .for_each(drop);
        if processes.is_empty() {
            processes.push(server);
        }
        let spares_other_users = !(any_user && matches!(owner, Owner::Uid { effective: 0, .. }));
        Ok(Self { lineage: processes, is_cut_short, owner, spares_other_users })
    }

    pub(crate) fn refusal(target: &Process, reason: &str) -> Error {
        Error::Failed(format!(
            "refused to kill {} (pid {}): {reason}",
            target.name.brief(),
            target.pid
        ))
    }

    /// Why `target` must be spared, if it must.
    pub(crate) fn objection(&self, target: &Process, reading: &Reading) -> Option<String> {
        let eldest = self.lineage.last().and_then(|eldest| eldest.started);
        Some(match self.lineage.iter().position(|ancestor| ancestor.pid == target.pid) {
            Some(0) => "it is this server".into(),
            _ if target.pid == 1 => {
                "pid 1 is the init process, and everything else ends with it".into()
            }
            Some(_) => {
                "it is an ancestor of this server, such as its client or that client's terminal"
                    .into()
            }
            None if self.is_cut_short && (eldest.is_none() || target.started <= eldest) => {
                "it may be an ancestor of this server: it is old enough, and one ancestor is hidden"
                    .into()
            }
            None if target.kernel_thread => "it is a kernel thread".into(),
            None if !self.spares_other_users => return None,
            None => match target.owner().required() {
                Ok(owner) if owner.is_same_user(&self.owner) => return None,
                Ok(owner) => format!(
                    "it belongs to another user ({}); only a root server that was started with --kill-any-user ends those",
                    reading.owner_name(owner)
                ),
                Err(gap) => format!("it may belong to another user; {gap}"),
            },
        })
    }
}

/// Why `target` is not the process that the client means, if it is not.
pub(crate) fn other_name(target: &Process, expected: &str, reading: &Reading) -> Option<String> {
    let is_expected = |name: &str| name.trim().to_lowercase() == expected.trim().to_lowercase();
    let file_name = || target.program.as_ref().and_then(|it| it.file_name()).noted(reading)?;
    let is_meant = is_expected(&target.name) || file_name().is_some_and(is_expected);
    (!is_meant).then(|| format!("its name is not {}", Text::new(expected).brief()))
}
