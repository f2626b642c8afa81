//! Rates from counters, over a window that ends now.

use std::time::Duration;

/// A shorter window would be mostly rounding error.
pub(crate) const MIN_WINDOW: Duration = Duration::from_millis(100);

/// The last two readings that were kept. With two, one is old enough even just after a new one.
#[derive(Clone, Debug, Default)]
pub(crate) struct Marks<T> {
    newer: Option<(Duration, T)>,
    older: Option<(Duration, T)>,
}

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

impl<T> Marks<T> {
    pub(crate) fn mark(&mut self, at: Duration, reading: T) {
        self.older = self.newer.replace((at, reading));
    }

    /// The latest mark that is old enough or, failing that, the oldest.
    pub(crate) fn start(&self, now: Duration) -> Option<(Window, &T)> {
        let old_enough = self.newer.as_ref().filter(|(at, _)| *at + MIN_WINDOW <= now);
        let (at, reading) = old_enough.or(self.older.as_ref()).or(self.newer.as_ref())?;
        Some((Window::of(now.saturating_sub(*at)), reading))
    }

    /// How long until a window of at most two intervals exists. `None` if it needs a new mark.
    pub(crate) fn wait(&self, now: Duration, interval: Duration) -> Option<Duration> {
        let usable = [&self.newer, &self.older]
            .into_iter()
            .flatten()
            .filter(|(at, _)| now <= *at + 2 * interval);
        usable.map(|(at, _)| (*at + MIN_WINDOW).saturating_sub(now)).min()
    }

    /// Whether another mark now would push out the only one that is old enough.
    pub(crate) fn is_fresh(&self, now: Duration) -> bool {
        self.newer.as_ref().is_some_and(|(at, _)| now < *at + MIN_WINDOW)
    }

    /// Changes each mark by the corresponding one of `other`.
    pub(crate) fn combine(&mut self, other: &Self, change: impl Fn(&mut T, &T)) {
        for pair in [(&mut self.newer, &other.newer), (&mut self.older, &other.older)] {
            if let (Some((_, own)), Some((_, other))) = pair {
                change(own, other);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SECOND: Duration = Duration::from_secs(1);

    fn at(milliseconds: u64) -> Duration {
        Duration::from_millis(milliseconds)
    }

    fn marked() -> Marks<u64> {
        let mut marks = Marks::default();
        marks.mark(at(1000), 100);
        marks.mark(at(2000), 500);
        marks
    }

    fn rate(now: u64, counter: u64) -> f64 {
        marked().start(at(now)).map(|(window, &before)| window.per_second(before, counter)).unwrap()
    }

    #[test]
    fn a_window_starts_at_the_latest_mark_that_is_old_enough() {
        assert_eq!(rate(2000, 500), 400.0);
        assert_eq!(rate(2500, 600), 200.0);
    }

    #[test]
    fn a_counter_that_steps_back_is_no_spike() {
        assert_eq!(rate(2500, 3), 0.0);
    }

    #[test]
    fn a_first_call_and_one_after_an_idle_hour_wait_for_a_new_window() {
        assert_eq!(Marks::<u64>::default().wait(at(0), SECOND), None);
        let mut marks = marked();
        assert_eq!(marks.wait(at(2010), SECOND), Some(Duration::ZERO));
        assert_eq!(marks.wait(at(3_600_000), SECOND), None);
        marks.mark(at(3_600_000), 0);
        assert_eq!(marks.wait(at(3_600_030), SECOND), Some(at(70)));
    }
}
