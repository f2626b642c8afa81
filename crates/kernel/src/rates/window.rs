//! The time between two readings of a counter.

use std::time::Duration;

/// A shorter window would be mostly rounding error.
pub(crate) const MIN_WINDOW: Duration = Duration::from_millis(100);

/// The length of a window, which turns a counter's rise into a rate.
#[derive(Clone, Copy)]
pub(super) struct Elapsed(pub(super) Duration);

impl Elapsed {
    pub(super) fn between(before: Duration, after: Duration) -> Self {
        Self(after.saturating_sub(before).max(MIN_WINDOW))
    }

    /// A counter that has stepped back has been reset, which is no activity.
    pub(super) fn per_second(self, before: u64, after: u64) -> f64 {
        if after <= before { 0.0 } else { (after - before) as f64 / self.0.as_secs_f64() }
    }

    /// For a counter of nanoseconds: the percentage of the window that it has risen by.
    pub(super) fn percent(self, before_ns: u64, after_ns: u64) -> f64 {
        self.per_second(before_ns, after_ns) / 1e7
    }
}
