//! Levels that may rise steadily, such as the use of a filesystem.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;
use std::time::Duration;

const KEPT: Duration = Duration::from_secs(120);
/// Samples closer than this are not kept, so that the size does not depend on the interval.
const STEP: Duration = Duration::from_millis(900);

/// Each key's levels, oldest first.
#[derive(Default)]
pub(super) struct Levels<Key>(HashMap<Key, VecDeque<(Duration, u64)>>);

/// Something that has risen steadily.
#[derive(Clone, Copy)]
pub(crate) struct Trend {
    pub(crate) amount: u64,
    pub(crate) span: Duration,
}

impl Trend {
    pub(crate) fn bytes_per_sec(self) -> u64 {
        (self.amount as f64 / self.span.as_secs_f64().max(1.0)) as u64
    }

    pub(crate) fn time_to_use(self, bytes: u64) -> Duration {
        Duration::from_secs(bytes / self.bytes_per_sec().max(1))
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
    pub(super) fn record(&mut self, levels: impl Iterator<Item = (Key, u64)>, now: Duration) {
        for (key, level) in levels {
            let points = self.0.entry(key).or_default();
            if points.back().is_none_or(|&(last, _)| last + STEP <= now) {
                points.push_back((now, level));
            }
        }
        self.0.retain(|_, points| {
            while points.pop_front_if(|(at, _)| *at + KEPT < now).is_some() {}
            points.back().is_some_and(|&(last, _)| now < last + 2 * STEP)
        });
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = Key> {
        self.0.keys().copied()
    }

    /// Over the shortest span in which it has risen steadily and by `least`, which best tells the
    /// present rate.
    pub(super) fn rising(&self, key: Key, shortest: Duration, least: u64) -> Option<Trend> {
        let points = self.0.get(&key)?;
        let (first, last) = (points.front()?.0, points.back()?.0);
        let level = |at| points[points.partition_point(|it| it.0 <= at).saturating_sub(1)].1;
        let is_still_rising = level(last) > level(last.saturating_sub(shortest / 2));
        let mut trends =
            Trend::spans(shortest, last - first).filter_map(|span| Trend::of(level, span, last));
        trends.find(|trend| is_still_rising && trend.amount >= least)
    }
}
