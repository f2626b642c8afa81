//! What manages a process, going by its control group and its ancestors. No daemon is asked.

mod supervisors;
mod units;

use std::collections::HashMap;

use serde::Serialize;

pub(crate) use supervisors::may_supervise;

use crate::machine::{Detail, Process};
use crate::patterns::{SHELLS, listed};
use crate::reading::Reading;
use crate::{Pid, Text, lineage};

/// They run one command and end with it, so whatever started them manages that command.
const WRAPPERS: &str = "sh bash dash ash zsh sudo su runuser tini docker-init dumb-init timeout \
    flock npm yarn pnpm";
/// What is started below one of these belongs to a person's session.
const SESSIONS: [&str; 5] = ["sshd", "tmux", "screen", "login", "gnome-terminal"];
const MAX_ANCESTORS: usize = 32;

#[derive(Clone, Serialize)]
pub(crate) struct Manager {
    kind: &'static str,
    pub(crate) name: Text,
    /// A supervisor's or a master's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) pid: Option<Pid>,
    /// Whether the process is the one that it started, and so the one whose end it would notice.
    #[serde(skip)]
    pub(crate) is_direct: bool,
    #[serde(skip)]
    pub(crate) restart: Restart,
    #[serde(skip)]
    pub(crate) stop: Stop,
}

/// What a manager does when its process ends.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Restart {
    Never,
    /// It starts another at once.
    Always,
    /// It starts another if it is set up so. The phrase says how.
    If(&'static str),
    /// It starts another when the job is next due.
    OnSchedule,
}

/// How to stop a managed process for good.
#[derive(Clone)]
pub(crate) enum Stop {
    /// It is safe to paste into a shell.
    Command(String),
    /// Such a command, which finds the job by its pid and so works only while that runs.
    CommandByPid { command: String, advice: &'static str },
    /// For where the command needs a name that only the manager knows.
    Advice(&'static str),
}

/// The managers of some processes, each one's innermost first.
pub(crate) struct Managers(HashMap<Pid, Vec<Manager>>);

impl Managers {
    pub(crate) fn of(pids: impl IntoIterator<Item = Pid>, reading: &Reading) -> Self {
        let read =
            |pids: Vec<Pid>, details| reading.processes_among(pids, details).unwrap_or_default();
        let processes = read(Vec::from_iter(pids), &[Detail::Program, Detail::Cgroups]);
        let mut known = HashMap::new();
        let mut generation = processes.clone();
        for _ in 0..MAX_ANCESTORS {
            if generation.is_empty() {
                break;
            }
            let parents = Vec::from_iter(generation.iter().filter_map(|process| process.ppid));
            known.extend(generation.into_iter().map(|process| (process.pid, process)));
            generation = read(
                parents.into_iter().filter(|it| !known.contains_key(it)).collect(),
                &[Detail::Program],
            );
        }
        let managers = processes.iter().map(|process| {
            let pids = lineage(process.pid, |pid| known.get(&pid)?.ppid).skip(1);
            (
                process.pid,
                managers(process, &Vec::from_iter(pids.map_while(|pid| known.get(&pid))), reading),
            )
        });
        Self(managers.collect())
    }

    pub(crate) fn all(&self, pid: Pid) -> &[Manager] {
        self.0.get(&pid).map_or(&[], |managers| managers)
    }

    /// What a row calls it. A unit or a container says more than a worker's own master.
    pub(crate) fn name(&self, pid: Pid) -> Option<Text> {
        self.outside_the_program(pid).map(Manager::label)
    }

    /// The manager through which the process is stopped for good.
    pub(crate) fn outside_the_program(&self, pid: Pid) -> Option<&Manager> {
        let all = self.all(pid);
        all.iter().find(|manager| manager.kind != supervisors::MASTER).or(all.first())
    }
}

/// `ancestors` start with the parent.
fn managers(process: &Process, ancestors: &[&Process], reading: &Reading) -> Vec<Manager> {
    let is_session = |it: &Process| SESSIONS.iter().any(|name| it.name.starts_with(name));
    let ancestors = &ancestors[..ancestors.iter().take_while(|it| !is_session(it)).count()];
    let program = |it: &&&Process| it.name.split(' ').next().unwrap_or_default().to_owned();
    let launcher = ancestors.iter().find(|it| !listed(WRAPPERS, &program(it))).copied();
    let master = ancestors.first().and_then(|parent| supervisors::master(process, parent, reading));
    let children = [process].into_iter().chain(ancestors.iter().copied());
    let mut pairs = ancestors.iter().zip(children);
    let supervisor =
        pairs.find_map(|(it, child)| supervisors::supervisor(it, child.pid, launcher, reading));
    let cgroups = process.cgroups.as_ref().noted(reading);
    let unit = cgroups.and_then(|cgroups| units::of_group(&cgroups.path, launcher));
    [master, supervisor, unit].into_iter().flatten().collect()
}

impl Manager {
    /// The unit or the container that a control group is, or is part of.
    pub(crate) fn of_group(path: &Text) -> Option<Self> {
        units::of_group(path, None)
    }

    /// `process` must have its program. A scheduler such as cron is no supervisor.
    pub(crate) fn of_supervisor(process: &Process, child: Pid, reading: &Reading) -> Option<Self> {
        supervisors::supervisor(process, child, Some(process), reading)
            .filter(|it| it.restart != Restart::OnSchedule)
    }

    /// Where to read why its program has ended.
    pub(crate) fn where_to_look(&self) -> String {
        let name = quoted(&self.name);
        match self.kind {
            "systemd" => format!("`journalctl --unit={name} -n 50` shows why it exits."),
            "docker" | "podman" => format!("`{} logs --tail 50 {name}` shows why it exits.", self.kind),
            "supervisord" => "`supervisorctl status` names it, and `supervisorctl tail NAME stderr` shows why it exits.".into(),
            "pm2" => "`pm2 logs --err` shows why it exits.".into(),
            _ => "Its log shows why it exits.".into(),
        }
    }

    pub(crate) fn label(&self) -> Text {
        match self.kind {
            "systemd" => self.name.brief(),
            kind if kind == &*self.name => self.name.brief(),
            supervisors::MASTER => Text::new(format!("{} master", self.name)).brief(),
            kind => Text::new(format!("{kind} {}", self.name)).brief(),
        }
    }
}

impl Stop {
    /// `name` is another program's text, and stays one operand whatever it holds.
    fn command(start: &str, name: &str) -> Self {
        let dashes = if name.starts_with('-') { "-- " } else { "" };
        Self::Command(format!("{start} {dashes}{}", quoted(name)))
    }

    pub(crate) fn shell_command(&self) -> Option<String> {
        match self {
            Self::Command(command) | Self::CommandByPid { command, .. } => Some(command.clone()),
            Self::Advice(_) => None,
        }
    }

    pub(crate) fn sentence(&self) -> String {
        self.shell_command()
            .map_or_else(|| self.after_exit(), |it| format!("To stop it for good, run: {it}"))
    }

    /// Like [`sentence`](Self::sentence), for a process that is gone.
    pub(crate) fn after_exit(&self) -> String {
        match self {
            Self::Command(_) => self.sentence(),
            Self::Advice(advice) | Self::CommandByPid { advice, .. } => {
                format!("To stop it for good, {advice}.")
            }
        }
    }
}

/// Whether waiting for a person is what a program of this name is for.
pub(crate) fn is_interactive(name: &str) -> bool {
    listed(SHELLS, name) || listed("less more man vi vim nano agetty getty", name)
}

/// One word for a shell. Only a NUL cannot be quoted, and masked text has none.
pub(crate) fn quoted(word: &str) -> String {
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
