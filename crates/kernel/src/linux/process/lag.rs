//! The blind spot of CPU clocks.
//!
//! The clock of a process that is on a core moves only at the scheduler's tick. So one that has
//! woken and called `exec` since the last tick can still look as if it had never run.

use std::time::Duration;

use crate::linux::access::Access;
use crate::linux::fields::TaskCounts;

/// How things stood just before the clocks were read.
pub(super) struct Lag {
    tick: Duration,
    runnable: usize,
}

impl Lag {
    /// `None` if a tick has come since `tick`, so that the clocks show all that happened before.
    pub(super) fn since(tick: Duration, access: &mut Access) -> Option<Self> {
        (access.clocks.latest_tick() == tick)
            .then(|| Self { tick, runnable: runnable_tasks(access) })
    }

    /// If more tasks were runnable than are `known` to be, waits for them to stop or for the
    /// tick, and says that the clocks need another look.
    pub(super) fn wait_out(&self, access: &mut Access, known: usize) -> bool {
        if self.runnable <= known {
            return false;
        }
        // The thread that has just woken this one is often still on its way to sleep.
        std::thread::yield_now();
        while access.clocks.latest_tick() == self.tick && runnable_tasks(access) > known {
            access.clocks.pause();
        }
        true
    }
}

/// How many threads are on a core or waiting for one, this one included. In doubt, very many.
fn runnable_tasks(access: &mut Access) -> usize {
    let loadavg = access.machine_file("loadavg").unwrap_or_default();
    TaskCounts::parse(&loadavg).map_or(usize::MAX, |counts| counts.runnable)
}
