//! How close the machine is to its limits. The summary and the diagnosis both go by these.

use super::Thresholds;
use crate::machine::{CpuLimit, Filesystem, Limits, MemoryLimit, PidsLimit, Writability};
use crate::reading::Reading;
use crate::units::{percent, tenths};

/// From here, a limit that has no threshold of its own counts as nearly reached.
pub(crate) const FULL_PCT: f64 = 90.0;
/// A group that is throttled in this many of its periods is held back by its quota.
pub(crate) const THROTTLED_PCT: f64 = 25.0;

/// A limit, and how much of it is used, if that is known.
pub(crate) struct Used<'a, Limit> {
    pub(crate) limit: &'a Limit,
    pub(crate) percent: Option<f64>,
    pub(crate) is_exceeded: bool,
    headroom: f64,
}

impl Limits {
    pub(crate) fn tightest_memory(
        &self,
        thresholds: Thresholds,
        reading: &Reading,
    ) -> Option<Used<'_, MemoryLimit>> {
        tightest(self.memory.iter().map(|limit| {
            Used::of_count(limit, limit.used.noted(reading), limit.limit, thresholds.mem)
        }))
    }

    pub(crate) fn tightest_pids(&self, reading: &Reading) -> Option<Used<'_, PidsLimit>> {
        tightest(
            self.pids.iter().map(|limit| {
                Used::of_count(limit, limit.used.noted(reading), limit.limit, FULL_PCT)
            }),
        )
    }

    pub(crate) fn tightest_cpu(
        &self,
        thresholds: Thresholds,
        reading: &Reading,
    ) -> Option<Used<'_, CpuLimit>> {
        tightest(self.cpu.iter().map(|limit| {
            let used = limit.used_cores.noted(reading);
            let percent = used.map(|used| tenths(100.0 * used / limit.cores));
            let is_throttled = limit.throttled.noted(reading) >= Some(THROTTLED_PCT);
            let is_exceeded = percent >= Some(thresholds.cpu) || is_throttled;
            Used { limit, percent, is_exceeded, headroom: limit.cores - used.unwrap_or_default() }
        }))
    }
}

impl<'a, Limit> Used<'a, Limit> {
    fn of_count(limit: &'a Limit, used: Option<u64>, most: u64, threshold: f64) -> Self {
        let percent = used.map(|used| percent(used, most));
        let headroom = most as f64 - used.unwrap_or_default() as f64;
        Self { limit, percent, is_exceeded: percent >= Some(threshold), headroom }
    }
}

/// The one with the least headroom, among those that are exceeded if any is.
fn tightest<'a, Limit>(limits: impl Iterator<Item = Used<'a, Limit>>) -> Option<Used<'a, Limit>> {
    limits.min_by(|a, b| b.is_exceeded.cmp(&a.is_exceeded).then(a.headroom.total_cmp(&b.headroom)))
}

impl Filesystem {
    /// Each container has a few mounts of its own, which matter only once they are in trouble.
    pub(crate) fn is_worth_listing(&self, thresholds: Thresholds) -> bool {
        let is_healthy = |fullness: Option<u8>| fullness.map(f64::from) < Some(thresholds.disk);
        self.mounted_by.is_none()
            || self.writability == Writability::Failed
            || !self.fullness().required().is_ok_and(is_healthy)
    }
}
