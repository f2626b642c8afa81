//! Signals, where only the start time tells a process from a later one with its pid.

use std::time::{Duration, Instant};

use sysinfo::{ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System};
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Cause, ProcessHandle, Refusal, Signal, Source};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

struct ByStartTime {
    system: System,
    pid: sysinfo::Pid,
    start_time: u64,
}

pub(super) fn hold(pid: Pid) -> Result<Box<dyn ProcessHandle>, Refusal> {
    let system = System::new().map_err(|_| Source::Status.gap(Cause::Unreadable).of(pid))?;
    let mut handle = ByStartTime { system, pid: sysinfo::Pid::from_u32(pid), start_time: 0 };
    handle.start_time = handle.current().ok_or(Refusal::NoProcess(pid))?.start_time();
    Ok(Box::new(handle))
}

impl ByStartTime {
    fn current(&mut self) -> Option<&sysinfo::Process> {
        let only = ProcessesToUpdate::Some(&[self.pid]);
        self.system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing());
        self.system.process(self.pid)
    }

    fn running(&mut self) -> Option<&sysinfo::Process> {
        let start_time = self.start_time;
        self.current()
            .filter(|it| it.start_time() == start_time && it.status() != ProcessStatus::Zombie)
    }
}

impl ProcessHandle for ByStartTime {
    fn signal(&mut self, signal: Signal) -> Result<(), Refusal> {
        let signal = match signal {
            Signal::Terminate => sysinfo::Signal::Term,
            Signal::Kill => sysinfo::Signal::Kill,
            Signal::Stop => sysinfo::Signal::Stop,
            Signal::Continue => sysinfo::Signal::Continue,
        };
        let reason = match self.running().map(|process| process.kill_with(signal)) {
            Some(Some(true)) | None => return Ok(()),
            Some(Some(false)) => "the system refused the signal",
            Some(None) => "this system has no SIGTERM; only force can end a process",
        };
        Err(Refusal::Because(reason.into()))
    }

    fn has_exited_within(&mut self, timeout: Duration) -> Result<bool, Refusal> {
        let deadline = Instant::now() + timeout;
        while self.running().is_some() {
            if Instant::now() >= deadline {
                return Ok(false);
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(true)
    }
}
