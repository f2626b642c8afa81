//! The clocks that the reader goes by. Tests replace them.

use std::sync::OnceLock;
use std::time::Duration;

use rustix::time::{ClockId, clock_getres, clock_gettime};
use xtop_plugin_samurai::Pid;

/// No Linux has higher pids, and a clock's id has no room for much higher ones.
const MAX_PID: Pid = 1 << 22;

pub(super) trait Clocks: Send + Sync {
    /// The time since boot, which is also what `/proc` gives start times in.
    fn uptime(&self) -> Duration;
    /// A process's CPU time in nanoseconds. It takes one system call, and no file or privilege.
    /// `None` if the process is gone, or if its clock cannot be trusted to show every run.
    fn cpu_time(&self, pid: Pid) -> Option<u64>;
    /// Whether `pid` is a process and not a thread, if the clocks can tell.
    fn is_process(&self, pid: Pid) -> Option<bool>;
    /// When the scheduler last ticked.
    fn latest_tick(&self) -> Duration;
    /// Waits for a small part of a tick.
    fn pause(&self);
}

#[derive(Default)]
pub(super) struct SystemClocks {
    are_exact: OnceLock<bool>,
}

impl SystemClocks {
    /// A sandbox may refuse these clocks, and gVisor moves them only every 10 ms. An exact one
    /// moves between any two looks that a process takes at its own.
    fn are_exact(&self) -> bool {
        *self.are_exact.get_or_init(|| {
            let looks = [(); 3].map(|()| read_cpu_clock(std::process::id()));
            looks[0].is_some() && looks.is_sorted_by(|a, b| a < b)
        })
    }
}

impl Clocks for SystemClocks {
    fn uptime(&self) -> Duration {
        clock_gettime(ClockId::Boottime).try_into().unwrap_or_default()
    }

    fn cpu_time(&self, pid: Pid) -> Option<u64> {
        self.are_exact().then(|| read_cpu_clock(pid))?
    }

    fn is_process(&self, pid: Pid) -> Option<bool> {
        if pid > MAX_PID {
            return Some(false);
        }
        let pid = nix::unistd::Pid::from_raw(pid.try_into().ok()?);
        match self.are_exact().then(|| nix::time::clock_getcpuclockid(pid))? {
            Ok(_) => Some(true),
            Err(nix::Error::ESRCH | nix::Error::EINVAL) => Some(false),
            Err(_) => None,
        }
    }

    fn latest_tick(&self) -> Duration {
        clock_gettime(ClockId::MonotonicCoarse).try_into().unwrap_or_default()
    }

    fn pause(&self) {
        let tick = Duration::try_from(clock_getres(ClockId::MonotonicCoarse)).unwrap_or_default();
        std::thread::sleep(tick / 64);
    }
}

/// The id is what `clock_getcpuclockid` gives, without its second system call.
#[inline]
fn read_cpu_clock(pid: Pid) -> Option<u64> {
    const CPUCLOCK_SCHED: i32 = 2;
    let id = !i32::try_from(pid).ok().filter(|_| pid <= MAX_PID)? << 3 | CPUCLOCK_SCHED;
    Duration::from(nix::time::ClockId::from_raw(id).now().ok()?).as_nanos().try_into().ok()
}
