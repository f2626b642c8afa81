//! Which of a process's waits says the most about it.

use serde::Serialize;

use super::explanation::Inquiry;
use super::holdings::Holdings;
use super::party::Party;
use crate::Pid;
use crate::machine::{Observed, Opened, State, Thread, Wait, WaitReason};
use crate::reading::Reading;

const MAX_OTHERS: usize = 5;

#[derive(Serialize)]
pub(crate) struct Waiting {
    pub(super) on: &'static str,
    pub(crate) what: String,
    /// The thread that waits, if it is not the main one.
    #[serde(skip_serializing_if = "Option::is_none")]
    tid: Option<Pid>,
    #[serde(flatten)]
    pub(super) party: Option<Party>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) others: Vec<Party>,
    /// What the other party waits for in turn.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) further: Option<String>,
    #[serde(skip)]
    pub(crate) is_for_storage: bool,
}

impl Waiting {
    pub(crate) fn of_process(pid: Pid, reading: &Reading) -> Option<Self> {
        let threads = reading.gauge(|it| it.threads(pid)).noted(reading)?;
        let holdings = Observed::from(Holdings::of(pid, reading)).noted(reading);
        Self::of(pid, &threads, holdings.as_ref(), reading)
    }

    /// `None` if the process is simply at work.
    pub(crate) fn of(
        pid: Pid,
        threads: &[Thread],
        holdings: Option<&Holdings>,
        reading: &Reading,
    ) -> Option<Self> {
        let (thread, wait) = most_telling(pid, threads, reading)?;
        let (what, parties) = Inquiry { pid, wait, holdings, reading }.explain();
        let mut parties = parties.into_iter();
        Some(Self {
            on: topic(wait),
            what,
            is_for_storage: matches!(wait.reason, WaitReason::Disk | WaitReason::Mount),
            tid: (thread.tid != pid).then_some(thread.tid),
            further: None,
            party: parties.next(),
            others: parties.take(MAX_OTHERS).collect(),
        })
    }
}

/// A thread that is held up counts in any case. Idle ones count only if none works, and then the
/// main one does, unless it merely waits for the others.
pub(crate) fn most_telling<'a>(
    pid: Pid,
    threads: &'a [Thread],
    reading: &Reading,
) -> Option<(&'a Thread, &'a Wait)> {
    let is_working = threads.iter().any(|thread| thread.state == State::Run);
    let waits =
        threads.iter().filter_map(|it| Some((it, it.wait.as_ref().noted(reading)?.as_ref()?)));
    let is_held_up = |wait: &Wait| wait.reason <= WaitReason::PipeOpen;
    waits.filter(|(_, wait)| is_held_up(wait) || !is_working).min_by_key(|(thread, wait)| {
        let leads = thread.tid == pid && wait.reason != WaitReason::Mutex;
        let has_a_party = matches!(wait.reason, WaitReason::Read | WaitReason::Child);
        (!is_held_up(wait), !leads, !has_a_party, thread.tid != pid, wait.reason)
    })
}

/// One word for what is waited on.
pub(super) fn topic(wait: &Wait) -> &'static str {
    match (wait.reason, &wait.on) {
        (WaitReason::Frozen, _) => "frozen",
        (WaitReason::Traced, _) => "traced",
        (WaitReason::Stopped, _) => "stopped",
        (WaitReason::FileLock, _) => "file_lock",
        (WaitReason::Mount, _) => "mount",
        (WaitReason::Disk, _) => "disk",
        (WaitReason::PipeOpen, _) | (_, Some(Opened::Pipe(_) | Opened::NamedPipe(_))) => "pipe",
        (WaitReason::Connect | WaitReason::Accept, _) | (_, Some(Opened::Socket(_))) => "socket",
        (_, Some(Opened::Terminal(_))) => "terminal",
        (WaitReason::Read, _) => "input",
        (WaitReason::Write, _) => "output",
        (WaitReason::Child, _) => "child",
        (WaitReason::Events, _) => "events",
        (WaitReason::Signal, _) => "signal",
        (WaitReason::Timer, _) => "timer",
        (WaitReason::Mutex, _) => "mutex",
        (WaitReason::Other, _) => "kernel",
    }
}
