//! The blind spot of CPU clocks.
//!
//! The clock of a process that is on a core moves only at the scheduler's tick. So one that has
//! woken and called `exec` since the last tick can still look as if it had never run.

use std::time::Duration;

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};

use super::proc::Proc;

/// The scheduler's latest tick.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Tick(Timespec);

/// How things stood just before the clocks were read.
pub(super) struct Lag {
    tick: Tick,
    runnable: usize,
}

impl Tick {
    pub(super) fn latest() -> Self {
        Self(clock_gettime(ClockId::MonotonicCoarse))
    }
}

impl Lag {
    /// `None` if a tick has come since, so that the clocks show all that happened before.
    pub(super) fn since(tick: Tick, proc: &Proc) -> Option<Self> {
        (Tick::latest() == tick).then(|| Self { tick, runnable: runnable_tasks(proc) })
    }

    /// If more tasks were runnable than are `known` to be, waits for them to stop or for the
    /// tick, and says that the clocks need another look.
    pub(super) fn wait_out(self, proc: &Proc, known: usize) -> bool {
        if self.runnable <= known {
            return false;
        }
        let period = Duration::try_from(clock_getres(ClockId::MonotonicCoarse)).unwrap_or_default();
        while Tick::latest() == self.tick && runnable_tasks(proc) > known {
            std::thread::sleep(period / 64);
        }
        true
    }
}

/// How many threads are on a core or waiting for one, this one included.
fn runnable_tasks(proc: &Proc) -> usize {
    let loadavg = proc.text("loadavg").unwrap_or_default();
    loadavg.split([' ', '/']).nth(3).and_then(|count| count.parse().ok()).unwrap_or(usize::MAX)
}
