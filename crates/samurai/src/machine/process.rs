use std::ops::Deref;
use std::sync::OnceLock;
use std::time::Duration;

use serde::Serialize;

use super::IoRate;
use crate::alerts::Profile;
use crate::{Pid, Text};

/// What Linux appends to the path of a file that is in use but gone.
pub const DELETED: &str = " (deleted)";

/// One process. Its threads are not processes.
#[derive(Clone, Debug, Default)]
pub struct Process {
    /// Its id.
    pub pid: Pid,
    /// Its parent, if that is in view.
    pub ppid: Option<Pid>,
    /// Its process group.
    pub group: Option<Pid>,
    /// Its session.
    pub session: Option<Pid>,
    /// What it is doing.
    pub state: State,
    /// Whether it is part of the operating system's kernel.
    pub kernel_thread: bool,
    /// How many threads it has.
    pub threads: Option<u32>,
    /// How many descriptors it has open. May be left unknown when there are few.
    pub descriptors: Option<u32>,
    /// The machine's uptime when it started.
    pub started: Duration,
    /// Recent CPU use, in percent of one core.
    pub cpu: Option<f32>,
    /// The same, of children that came and went too quickly to be seen.
    pub children_cpu: f32,
    /// Recent storage traffic.
    pub io: Option<IoRate>,
    /// Resident bytes.
    pub memory: Option<u64>,
    /// Resident bytes, with each shared page divided among those who share it.
    pub proportional_memory: Option<u64>,
    /// Its control group.
    pub cgroup: Option<Text>,
    /// Whether it counts against a limit of [`System::cgroup`](super::System::cgroup).
    pub shares_limits: bool,
    /// What it runs, and as whom.
    pub program: Program,
}

/// What a process runs, and as whom.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Identity {
    /// Its whole name.
    pub name: Text,
    /// Its command line.
    pub cmd: Option<Text>,
    /// Its executable. One that is gone ends in [`DELETED`].
    pub exe: Option<Text>,
    /// Its working directory.
    pub cwd: Option<Text>,
    /// Its real user's name.
    pub user: Option<Text>,
    /// Its real user.
    pub uid: Option<u32>,
    /// The user whose rights it has.
    pub effective_uid: Option<u32>,
}

/// An [`Identity`] that remembers what the alert rules made of it, until it changes.
#[derive(Clone, Debug, Default)]
pub struct Program {
    identity: Identity,
    profile: OnceLock<Profile>,
}

impl Program {
    /// Replaces the identity.
    pub fn set(&mut self, identity: Identity) {
        if self.identity != identity {
            *self = Self { identity, profile: OnceLock::new() };
        }
    }

    pub(crate) fn profile(&self) -> &Profile {
        self.profile.get_or_init(|| Profile::of(&self.identity))
    }
}

impl Deref for Program {
    type Target = Identity;

    fn deref(&self) -> &Identity {
        &self.identity
    }
}

/// A scheduling state, under xtop's names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub enum State {
    /// Running, or waiting for a core.
    Run,
    /// Waiting for an event.
    Sleep,
    /// A kernel thread with nothing to do.
    Idle,
    /// Stopped by a signal.
    Stop,
    /// Stopped by a debugger.
    Tracing,
    /// Exited, but not yet reaped by its parent.
    Zombie,
    /// Waiting, usually for storage, and deaf to signals.
    UninterruptibleDiskSleep,
    /// None of the above.
    #[default]
    Unknown,
}

impl Process {
    pub(crate) fn has_exited(&self) -> bool {
        self.state == State::Zombie
    }
}
