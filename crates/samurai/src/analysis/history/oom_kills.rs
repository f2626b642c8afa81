//! When the kernel last killed for lack of memory. Its own counts have no dates.

use std::time::Duration;

use crate::reading::Reading;

/// The kernel's counts.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OomCounts {
    in_cgroup: Option<u64>,
    on_machine: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OomKills {
    pub(crate) in_cgroup: Tally,
    pub(crate) on_machine: Tally,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Tally {
    pub(crate) count: Option<u64>,
    /// When we last saw it rise.
    pub(crate) rose_at: Option<Duration>,
}

impl OomCounts {
    pub(crate) fn read(reading: &Reading) -> Self {
        let limits = reading.limits().noted(reading).into_iter().flat_map(|it| &it.memory);
        Self {
            // A group's count includes those of the groups below it.
            in_cgroup: limits.filter_map(|limit| limit.oom_kills.noted(reading)).max(),
            on_machine: reading.pressure().oom_kills.noted(reading),
        }
    }
}

impl OomKills {
    pub(crate) fn update(&mut self, counts: OomCounts, now: Duration) {
        self.in_cgroup.update(counts.in_cgroup, now);
        self.on_machine.update(counts.on_machine, now);
    }
}

impl Tally {
    fn update(&mut self, count: Option<u64>, now: Duration) {
        if self.count.is_some() && count > self.count {
            self.rose_at = Some(now);
        }
        self.count = count.or(self.count);
    }
}
