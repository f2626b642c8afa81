//! The earlier readings that rates start from.

use std::time::Duration;

use crate::window::{MIN_WINDOW, Window};

/// The last two readings that were kept. With two, one is old enough even just after a new one.
#[derive(Clone, Debug, Default)]
pub(super) struct Marks<T> {
    newer: Option<(Duration, T)>,
    older: Option<(Duration, T)>,
}

impl<T> Marks<T> {
    pub(super) fn mark(&mut self, at: Duration, reading: T) {
        self.older = self.newer.replace((at, reading));
    }

    /// The latest mark that is old enough or, failing that, the oldest.
    pub(super) fn start(&self, now: Duration) -> Option<(Window, &T)> {
        let old_enough = self.newer.as_ref().filter(|(at, _)| *at + MIN_WINDOW <= now);
        let (at, reading) = old_enough.or(self.older.as_ref()).or(self.newer.as_ref())?;
        Some((Window::of(now.saturating_sub(*at)), reading))
    }

    /// How long until a window of at most two intervals exists. `None` if it needs a new mark.
    pub(super) fn wait(&self, now: Duration, interval: Duration) -> Option<Duration> {
        let usable = [&self.newer, &self.older]
            .into_iter()
            .flatten()
            .filter(|(at, _)| now <= *at + 2 * interval);
        usable.map(|(at, _)| (*at + MIN_WINDOW).saturating_sub(now)).min()
    }

    /// Whether another mark now would push out the only one that is old enough.
    pub(super) fn is_fresh(&self, now: Duration) -> bool {
        self.newer.as_ref().is_some_and(|(at, _)| now < *at + MIN_WINDOW)
    }

    /// Changes each mark by the corresponding one of `other`.
    pub(super) fn combine(&mut self, other: &Self, change: impl Fn(&mut T, &T)) {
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
