//! Signals that cannot reach another process which has taken the pid.

use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, PidfdFlags, pidfd_open, pidfd_send_signal};
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{ProcessHandle, Refusal, Signal, Source, State};

use super::stat::Stat;
use crate::linux::access::Access;
use crate::linux::fields::field;
use crate::linux::proc::{Proc, cause, is_absent};

/// How often a process without a pidfd is looked at while we wait for it.
const POLL_INTERVAL: Duration = Duration::from_millis(5);

/// It stays with its process, and becomes readable when that exits, reaped or not.
struct Pidfd(OwnedFd);

/// Before Linux 5.3, and in some sandboxes, only the start time tells the process from a later one.
struct ByStartTime {
    proc: Proc,
    pid: Pid,
    raw: process::Pid,
    started: Duration,
}

pub(in crate::linux) fn hold(
    access: &mut Access,
    pid: Pid,
) -> Result<Box<dyn ProcessHandle>, Refusal> {
    let raw =
        pid.try_into().ok().and_then(process::Pid::from_raw).ok_or(Refusal::NoProcess(pid))?;
    match pidfd_open(raw, PidfdFlags::empty()) {
        Ok(pidfd) if leaves_enough(&pidfd) => return Ok(Box::new(Pidfd(pidfd))),
        Err(Errno::SRCH) => return Err(Refusal::NoProcess(pid)),
        _ => {}
    }
    let status =
        access.proc.text(format!("{pid}/status")).map_err(|error| unreadable(pid, error))?;
    if let Some(owner) = field::<Pid>(&status, "Tgid:").filter(|&owner| owner != pid) {
        return Err(Refusal::Because(format!(
            "refused to kill {pid}: it is a thread of process {owner}, which would end too"
        )));
    }
    let started =
        Stat::of_process(&access.proc, pid).map_err(|error| unreadable(pid, error))?.started;
    Ok(Box::new(ByStartTime { proc: access.proc.clone(), pid, raw, started }))
}

/// A large tree would take every descriptor, and reading needs some too.
fn leaves_enough(newest: &OwnedFd) -> bool {
    let limit = process::getrlimit(process::Resource::Nofile).current;
    limit.is_none_or(|limit| u64::from(newest.as_raw_fd().unsigned_abs()) < limit / 2)
}

impl ProcessHandle for Pidfd {
    fn signal(&mut self, signal: Signal) -> Result<(), Refusal> {
        sent(pidfd_send_signal(&self.0, number(signal)))
    }

    fn has_exited_within(&mut self, timeout: Duration) -> Result<bool, Refusal> {
        let timeout = timeout.try_into().unwrap_or_default();
        match poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&timeout)) {
            Ok(ready) => Ok(ready > 0),
            Err(Errno::INTR) => Ok(false),
            Err(error) => Err(Refusal::Because(format!("cannot wait for the process: {error}"))),
        }
    }
}

impl ByStartTime {
    fn has_exited(&self) -> Result<bool, Refusal> {
        match Stat::of_process(&self.proc, self.pid) {
            Ok(stat) => Ok(stat.started != self.started || stat.state == State::Zombie),
            Err(error) if is_absent(error) => Ok(true),
            Err(error) => Err(unreadable(self.pid, error)),
        }
    }
}

impl ProcessHandle for ByStartTime {
    fn signal(&mut self, signal: Signal) -> Result<(), Refusal> {
        if self.has_exited()? {
            Ok(())
        } else {
            sent(process::kill_process(self.raw, number(signal)))
        }
    }

    fn has_exited_within(&mut self, timeout: Duration) -> Result<bool, Refusal> {
        let deadline = Instant::now() + timeout;
        while !self.has_exited()? {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(true)
    }
}

fn number(signal: Signal) -> process::Signal {
    match signal {
        Signal::Terminate => process::Signal::TERM,
        Signal::Kill => process::Signal::KILL,
        Signal::Stop => process::Signal::STOP,
        Signal::Continue => process::Signal::CONT,
    }
}

fn sent(result: Result<(), Errno>) -> Result<(), Refusal> {
    match result {
        Ok(()) | Err(Errno::SRCH) => Ok(()),
        Err(error) => Err(Refusal::Because(format!("the system refused the signal: {error}"))),
    }
}

fn unreadable(pid: Pid, error: Errno) -> Refusal {
    if is_absent(error) {
        Refusal::NoProcess(pid)
    } else {
        Source::Status.gap(cause(error)).of(pid).into()
    }
}
