//! When to stop waiting, and telling the caller how far we have come.

use std::sync::Arc;
use std::time::{Duration, Instant};

use xtop_plugin_samurai::machine::{Budget, Unattended};

/// A few reads may go on this long after the deadline, so that an answer gets its rows.
const GRACE: Duration = Duration::from_millis(400);
const REPORT_INTERVAL: Duration = Duration::from_millis(100);

pub(super) struct Deadline {
    budget: Budget,
    reported_at: Instant,
    /// The reads of this action so far. It only rises, as progress must.
    reads: u64,
}

impl Deadline {
    pub(super) fn new(budget: Budget) -> Self {
        Self { budget, reported_at: Instant::now(), reads: 0 }
    }

    pub(super) fn has_passed(&self, with_grace: bool) -> bool {
        let grace = if with_grace { GRACE } else { Duration::ZERO };
        Instant::now() >= self.budget.deadline + grace || self.budget.caller.is_cancelled()
    }

    pub(super) fn count_reads(&mut self, reads: usize) {
        self.reads += reads as u64;
        if self.reported_at.elapsed() >= REPORT_INTERVAL {
            self.reported_at = Instant::now();
            self.budget.caller.report(self.reads, None, "Reading the machine");
        }
    }
}

impl Default for Deadline {
    fn default() -> Self {
        Self::new(Budget { deadline: Instant::now(), caller: Arc::new(Unattended) })
    }
}
