//! Levels that may rise steadily, such as the use of a filesystem.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

use crate::OrderBy;

/// A rise must have been steady for this long to count as a leak.
pub(super) const LEAK_SPAN: Duration = Duration::from_secs(20);
const KEPT: Duration = Duration::from_secs(120);
/// Samples closer than this are not kept, so that the size does not depend on the interval.
const STEP: Duration = Duration::from_millis(900);

/// Each key's levels, oldest first.
pub(super) struct Levels<Key>(HashMap<Key, VecDeque<(Duration, u64)>>);

impl<Key> Default for Levels<Key> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

/// Something that has risen steadily.
#[derive(Clone, Copy)]
pub(crate) struct Trend {
    pub(crate) amount: u64,
    pub(crate) span: Duration,
}

impl Trend {
    fn per_sec(self) -> f64 {
        self.amount as f64 / self.span.as_secs_f64().max(1.0)
    }

    pub(crate) fn bytes_per_sec(self) -> u64 {
        self.per_sec() as u64
    }

    pub(crate) fn time_to_use(self, amount: u64) -> Duration {
        Duration::from_secs((amount as f64 / self.per_sec()) as u64)
    }

    /// The rise of `level` over `span` up to `now`, if each part has its share and the last part
    /// does not lag. That rules out one large step, and a rise that levels off.
    pub(super) fn of(
        level: impl Fn(Duration) -> u64,
        span: Duration,
        now: Duration,
    ) -> Option<Self> {
        const PARTS: u32 = 4;
        let start = now.checked_sub(span)?;
        let levels = Vec::from_iter((0..=PARTS).map(|part| level(start + span * part / PARTS)));
        let rises = levels
            .windows(2)
            .map(|pair| pair[1].checked_sub(pair[0]))
            .collect::<Option<Vec<_>>>()?;
        let (amount, last) = (rises.iter().sum::<u64>(), *rises.last()?);
        let mean = amount / u64::from(PARTS);
        (mean > 0 && rises.iter().all(|&rise| rise >= mean / 4) && last >= mean / 2)
            .then_some(Self { amount, span })
    }

    /// `shortest`, and each longer span that is worth trying, up to `longest`.
    pub(super) fn spans(shortest: Duration, longest: Duration) -> impl Iterator<Item = Duration> {
        let doubling = std::iter::successors(Some(shortest), |span| Some(*span * 3 / 2));
        doubling
            .take_while(move |&span| span < longest)
            .chain((shortest <= longest).then_some(longest))
    }
}

impl<Key: Copy + Eq + Hash> Levels<Key> {
    /// Forgets every key that is not among `levels`.
    pub(super) fn record(&mut self, levels: impl Iterator<Item = (Key, u64)>, now: Duration) {
        let mut earlier = std::mem::take(&mut self.0);
        for (key, level) in levels {
            let mut points = earlier.remove(&key).unwrap_or_default();
            // A level that stands still needs only its first point and its last.
            if points.iter().rev().take(2).filter(|(_, earlier)| *earlier == level).count() == 2 {
                points.pop_back();
            }
            if points.back().is_none_or(|&(last, _)| last + STEP <= now) {
                points.push_back((now, level));
            }
            while points.get(1).is_some_and(|(at, _)| *at + KEPT < now) {
                points.pop_front();
            }
            self.0.insert(key, points);
        }
    }

    /// Each key that is [`rising`](Self::rising), the fastest first.
    pub(super) fn all_rising(&self, shortest: Duration, least: u64) -> Vec<(Key, Trend)> {
        let rising =
            self.0.keys().filter_map(|&key| Some((key, self.rising(key, shortest, least)?)));
        let mut rising = Vec::from_iter(rising);
        rising.order_by(|(_, a), (_, b)| b.per_sec().total_cmp(&a.per_sec()));
        rising
    }

    /// Over the shortest span in which it has risen steadily and by `least`, which best tells the
    /// present rate.
    pub(super) fn rising(&self, key: Key, shortest: Duration, least: u64) -> Option<Trend> {
        let points = self.0.get(&key)?;
        let (first, last) = (points.front()?.0, points.back()?.0);
        let level = |at| points[points.partition_point(|it| it.0 <= at).saturating_sub(1)].1;
        let is_still_rising = level(last) > level(last.saturating_sub(shortest / 2));
        let mut trends = Trend::spans(shortest, KEPT.min(last - first))
            .filter_map(|span| Trend::of(level, span, last));
        trends.find(|trend| is_still_rising && trend.amount >= least)
    }
}
