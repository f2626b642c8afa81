//! Rates from counters, over a window that ends now.

use std::time::Duration;

/// A shorter window would be mostly rounding error.
pub(crate) const MIN_WINDOW: Duration = Duration::from_millis(100);

/// The length of a window, which turns a counter's rise into a rate.
#[derive(Clone, Copy)]
pub(crate) struct Window(Duration);

impl Window {
    pub(crate) fn of(length: Duration) -> Self {
        Self(length.max(MIN_WINDOW))
    }

    /// A counter that has stepped back has been reset, which is no activity.
    pub(crate) fn per_second(self, before: u64, after: u64) -> f64 {
        after.saturating_sub(before) as f64 / self.0.as_secs_f64()
    }
}
