//! A process's threads, and what they wait for.

use serde::Serialize;

use super::descriptors::Opened;
use super::gap::Observed;
use super::process::State;
use crate::{Pid, Text};

/// One thread.
#[derive(Clone, Debug)]
pub struct Thread {
    /// Its id. The main thread has the process's.
    pub tid: Pid,
    /// Its name, cut to 15 bytes.
    pub name: Text,
    /// What it is doing.
    pub state: State,
    /// `None` if it is running.
    pub wait: Observed<Option<Wait>>,
}

/// One thread's share of a moment, in percent of one core.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ThreadUse {
    /// Its process.
    pub pid: Pid,
    /// Its id.
    pub tid: Pid,
    /// How long it was on a core.
    pub running: f64,
    /// How long it waited for one.
    pub waiting: f64,
}

/// What a thread is blocked on.
#[derive(Clone, Debug, PartialEq)]
pub struct Wait {
    /// What it is trying to do.
    pub reason: WaitReason,
    /// What it is doing that to, if that is known.
    pub on: Option<Opened>,
    /// The child or the debugger, if that is known.
    pub pid: Option<Pid>,
    /// Where in the kernel it sleeps, if that is known.
    pub function: Option<Text>,
}

/// Why a thread is blocked. Those that say most about a hang come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WaitReason {
    /// Its control group is frozen.
    Frozen,
    /// A debugger has stopped it.
    Traced,
    /// A signal has stopped it.
    Stopped,
    /// For a lock on a file.
    FileLock,
    /// For a network filesystem's server, or a FUSE daemon.
    Mount,
    /// For a disk, or for something else in the kernel that ignores signals.
    Disk,
    /// For room to write.
    Write,
    /// For a connection to be made.
    Connect,
    /// For the other end of a named pipe to be opened.
    PipeOpen,
    /// For input.
    Read,
    /// For a child to exit.
    Child,
    /// For a client to connect.
    Accept,
    /// For any of several descriptors, as in `poll`.
    Events,
    /// For a signal.
    Signal,
    /// For time to pass.
    Timer,
    /// For another thread: on a mutex, a condition or a join.
    Mutex,
    /// For none of the above.
    Other,
}

impl Wait {
    /// Nothing more is known of it.
    pub fn because(reason: WaitReason) -> Self {
        Self { reason, on: None, pid: None, function: None }
    }
}

/// How a process is scheduled, where that is not as usual.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Scheduling {
    /// Its nice value, unless that is 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nice: Option<i32>,
    /// The cores that it may run on, unless the server may run on just those too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub allowed_cores: Option<Vec<u16>>,
}
