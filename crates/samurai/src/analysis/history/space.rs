//! How fast filesystems fill.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use crate::machine::FreeSpace;

const KEPT: Duration = Duration::from_secs(120);
const MIN_SPAN: Duration = Duration::from_secs(10);
/// Samples closer than this are not kept, so that the size does not depend on the interval.
const STEP: Duration = Duration::from_millis(900);

/// By device: the bytes that were available, oldest first.
#[derive(Default)]
pub(super) struct Spaces(HashMap<u64, VecDeque<(Duration, u64)>>);

/// Something that has risen steadily.
#[derive(Clone, Copy)]
pub(crate) struct Trend {
    pub(crate) bytes: u64,
    pub(crate) span: Duration,
}

impl Trend {
    pub(crate) fn bytes_per_sec(self) -> u64 {
        (self.bytes as f64 / self.span.as_secs_f64().max(1.0)) as u64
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
        let (bytes, last) = (rises.iter().sum::<u64>(), *rises.last()?);
        let mean = bytes / u64::from(PARTS);
        (mean > 0 && rises.iter().all(|&rise| rise >= mean / 4) && last >= mean / 2)
            .then_some(Self { bytes, span })
    }

    /// `shortest`, and each longer span that is worth trying, up to `longest`.
    pub(super) fn spans(shortest: Duration, longest: Duration) -> impl Iterator<Item = Duration> {
        let doubling = std::iter::successors(Some(shortest), |span| Some(*span * 3 / 2));
        doubling
            .take_while(move |&span| span < longest)
            .chain((shortest <= longest).then_some(longest))
    }
}

impl Spaces {
    pub(super) fn record(&mut self, spaces: &[FreeSpace], now: Duration) {
        for space in spaces {
            let points = self.0.entry(space.device).or_default();
            if points.back().is_none_or(|&(last, _)| last + STEP <= now) {
                points.push_back((now, space.available));
            }
        }
        self.0.retain(|_, points| {
            while points.pop_front_if(|(at, _)| *at + KEPT < now).is_some() {}
            !points.is_empty()
        });
    }

    /// Over the shortest span in which it has filled steadily, which best tells the present rate.
    pub(super) fn filling(&self, device: u64) -> Option<Trend> {
        let points = self.0.get(&device)?;
        let (first, last) = (points.front()?.0, points.back()?.0);
        let used =
            |at| u64::MAX - points[points.partition_point(|it| it.0 <= at).saturating_sub(1)].1;
        let is_still_filling = used(last) > used(last.saturating_sub(MIN_SPAN / 2));
        Trend::spans(MIN_SPAN, last - first)
            .find_map(|span| Trend::of(used, span, last))
            .filter(|_| is_still_filling)
    }
}
