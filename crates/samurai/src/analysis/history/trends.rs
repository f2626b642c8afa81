//! What the findings ask of the history.

use std::time::Duration;

use super::levels::{LEAK_SPAN, Trend};
use super::restarts::Start;
use super::timeline::History;
use crate::OrderBy;
use crate::machine::{LockWait, ProcessKey};

const FILLING_SPAN: Duration = Duration::from_secs(10);
const LEAKED_THREADS: u64 = 50;
const LEAKED_DESCRIPTORS: u64 = 40;

impl History {
    pub(crate) fn watched(&self, now: Duration) -> Duration {
        self.slots.front().map_or(Duration::ZERO, |oldest| now.saturating_sub(oldest.first))
    }

    pub(crate) fn filling(&self, device: u64) -> Option<Trend> {
        self.disk_use.rising(device, FILLING_SPAN, 1)
    }

    pub(crate) fn thread_leaks(&self) -> Vec<(ProcessKey, Trend)> {
        self.threads.all_rising(LEAK_SPAN, LEAKED_THREADS)
    }

    pub(crate) fn descriptor_leaks(&self) -> Vec<(ProcessKey, Trend)> {
        self.descriptors.all_rising(LEAK_SPAN, LEAKED_DESCRIPTORS)
    }

    pub(crate) fn crash_loops(&self, now: Duration) -> Vec<(Start, usize)> {
        self.restarts.loops(now)
    }

    /// The processes that use about one core, and for how long they have, the longest first.
    pub(crate) fn on_one_core(&self, now: Duration) -> Vec<(ProcessKey, Duration)> {
        let mut busy = Vec::from_iter(
            self.on_one_core.iter().map(|(&key, &since)| (key, now.saturating_sub(since))),
        );
        busy.order_by_key(|&(key, span)| (std::cmp::Reverse(span), key));
        busy
    }

    /// For each of `waits`, how long ago a diagnosis first saw it. A waiter that has had its turn
    /// since has run, and so counts as another.
    pub(crate) fn lock_waits_seen(&mut self, waits: &[LockWait], now: Duration) -> Vec<Duration> {
        let first_seen = |wait: &LockWait| {
            self.lock_waits.iter().find(|(it, _)| it == wait).map_or(now, |it| it.1)
        };
        self.lock_waits = waits.iter().map(|wait| (wait.clone(), first_seen(wait))).collect();
        self.lock_waits.iter().map(|(_, since)| now.saturating_sub(*since)).collect()
    }
}
