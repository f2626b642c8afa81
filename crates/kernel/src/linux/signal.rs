//! Signals through a pidfd, which stays with its process even when the pid is reused.

use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{self, PidfdFlags, pidfd_open, pidfd_send_signal};
use xtop_plugin_samurai::machine::Signal;
use xtop_plugin_samurai::{Error, Pid};

use super::proc::{Proc, field};

pub(super) fn hold(proc: &Proc, pid: Pid) -> Result<OwnedFd, Error> {
    let raw = pid
        .try_into()
        .ok()
        .and_then(process::Pid::from_raw)
        .ok_or_else(|| Error::no_process(pid))?;
    pidfd_open(raw, PidfdFlags::empty()).map_err(|error| {
        let status = proc.text(format!("{pid}/status")).unwrap_or_default();
        match field::<Pid>(&status, "Tgid:") {
            Some(owner) if owner != pid => Error::Failed(format!(
                "refused to kill {pid}: it is a thread of process {owner}, which would end too"
            )),
            None => Error::no_process(pid),
            Some(_) => Error::Failed(format!(
                "cannot open a pidfd (Linux 5.3 and later) for {pid}: {error}"
            )),
        }
    })
}

/// A pidfd becomes readable when its process exits, whether or not anyone reaps it.
pub(super) fn send(pidfd: &OwnedFd, signal: Signal, patience: Duration) -> Result<bool, Error> {
    let signal = match signal {
        Signal::Terminate => process::Signal::TERM,
        Signal::Kill => process::Signal::KILL,
    };
    match pidfd_send_signal(pidfd, signal) {
        Ok(()) | Err(Errno::SRCH) => {}
        Err(error) => return Err(Error::Failed(format!("the system refused the signal: {error}"))),
    }
    let deadline = Instant::now() + patience;
    let exited = rustix::io::retry_on_intr(|| {
        let left =
            deadline.saturating_duration_since(Instant::now()).try_into().unwrap_or_default();
        poll(&mut [PollFd::new(pidfd, PollFlags::IN)], Some(&left))
    });
    Ok(exited == Ok(1))
}
