//! When the kernel has killed for lack of memory. Its own counts have no dates.

use std::collections::VecDeque;
use std::time::Duration;

use super::slot::REACH;
use crate::reading::Reading;
use crate::{Pid, Text};

const MAX_SEEN: usize = 64;

/// The kernel's counts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OomCounts {
    pub(crate) in_cgroup: Option<u64>,
    pub(crate) on_machine: Option<u64>,
}

#[derive(Default)]
pub(crate) struct OomKills {
    pub(crate) counts: OomCounts,
    /// One for each time that we saw a count rise, oldest first.
    pub(super) seen: VecDeque<OomKill>,
}

/// A kill for lack of memory.
#[derive(Clone)]
pub(crate) struct OomKill {
    pub(crate) at: Duration,
    pub(crate) victim: Option<(Pid, Text)>,
    /// Without the kernel's log, the victim is only the largest process that ended just then.
    pub(crate) is_certain: bool,
    /// The victim's unit or container, or else its group.
    pub(crate) unit: Option<Text>,
    pub(crate) limit: Option<u64>,
    /// Whether the whole machine is known to have run out.
    pub(crate) is_of_machine: bool,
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
    /// `suspect` is the likeliest victim, with its unit.
    pub(crate) fn update(
        &mut self,
        counts: OomCounts,
        now: Duration,
        suspect: Option<(Pid, Text, Option<Text>)>,
    ) {
        let OomCounts { in_cgroup, on_machine } = self.counts;
        let has_risen = |before: Option<u64>, after| before.is_some() && after > before;
        if has_risen(in_cgroup, counts.in_cgroup) || has_risen(on_machine, counts.on_machine) {
            let (victim, unit) = suspect.map(|(pid, name, unit)| ((pid, name), unit)).unzip();
            self.seen.push_back(OomKill {
                at: now,
                victim,
                is_certain: false,
                unit: unit.flatten(),
                limit: None,
                is_of_machine: false,
            });
        }
        self.seen.retain(|kill| now < kill.at + REACH);
        self.seen.drain(..self.seen.len().saturating_sub(MAX_SEEN));
        self.counts = OomCounts {
            in_cgroup: counts.in_cgroup.or(in_cgroup),
            on_machine: counts.on_machine.or(on_machine),
        };
    }
}
