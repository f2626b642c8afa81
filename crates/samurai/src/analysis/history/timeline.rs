//! From samples to slots.

use std::collections::VecDeque;
use std::time::Duration;

use super::growth::{Change, Trails};
use super::oom_kills::OomKills;
use super::sample::Sample;
use super::slot::{Culprit, MAX_CULPRITS, Peak, REACH, Slot};
use crate::analysis::rank::{Metric, heaviest};
use crate::machine::ProcessKey;

/// Samples closer than this share a slot, so the history's size does not depend on the interval.
const SLOT: Duration = Duration::from_secs(2);
/// A sample that comes this long after it was due has been held up.
const STALL: Duration = Duration::from_millis(1500);

#[derive(Debug, Default)]
pub(crate) struct History {
    pub(super) slots: VecDeque<Slot>,
    pub(super) trails: Trails,
    /// The latest sample.
    previous: Option<Slot>,
    /// How far apart the samples are meant to be. It is zero if no sampler runs.
    interval: Duration,
    pub(crate) oom_kills: OomKills,
}

impl History {
    /// Says when the next sample is due, so that one which comes much later is marked as a stall.
    pub(crate) fn expect_samples_every(&mut self, interval: Duration) {
        self.interval = interval;
    }

    /// How a process that holds `bytes` now has grown within `span`.
    pub(crate) fn change(
        &self,
        process: ProcessKey,
        bytes: u64,
        span: Duration,
        now: Duration,
    ) -> Option<Change> {
        self.trails.change(process, bytes, span, now)
    }

    pub(super) fn add(&mut self, sample: &Sample) {
        let now = sample.at;
        self.oom_kills.update(sample.oom_kills, now);
        self.trails.record(&sample.processes, now);

        let window = sample.cpu.map(|cpu| cpu.window).unwrap_or_default();
        let is_stall = !self.interval.is_zero() && window > self.interval + STALL;
        let earlier = self.previous.as_ref();
        let cpu = sample.cpu.map(|cpu| cpu.used);
        let slot = Slot {
            first: if is_stall { now.saturating_sub(window) } else { now },
            last: now,
            is_stall,
            cpu_secs: window.as_secs_f32(),
            cpu_sum: window.as_secs_f32() * cpu.unwrap_or_default() as f32,
            cpu: Peak {
                at: now,
                value: cpu.map(f64::round),
                culprits: self.culprits(sample, Metric::Cpu, earlier.map(|slot| &slot.cpu)),
            },
            io: Peak {
                at: now,
                value: Some(sample.io.total() as f64),
                culprits: self.culprits(sample, Metric::Io, earlier.map(|slot| &slot.io)),
            },
            // Memory is blamed on growth, which `trails` knows.
            memory: Peak { at: now, value: sample.memory_pct, culprits: [].into() },
        };
        while self.slots.pop_front_if(|slot| slot.last + REACH < now).is_some() {}
        match self.slots.back_mut() {
            Some(last) if now < last.first + SLOT && !is_stall => last.absorb(&slot),
            _ => self.slots.push_back(slot.clone()),
        }
        self.previous = Some(slot);
    }

    /// Leaves out the idle, and the server, whose own looking is no cause of what it is asked about.
    fn culprits(&self, sample: &Sample, metric: Metric, earlier: Option<&Peak>) -> Box<[Culprit]> {
        // The sample has noted the gaps.
        let weight = |process: &_| metric.weight(process).ignoring_gap();
        let suspects = sample
            .processes
            .iter()
            .filter(|it| weight(it) >= Some(1.0) && it.pid != sample.own_pid);
        let culprits =
            heaviest(suspects, MAX_CULPRITS, weight).into_iter().map(|process| Culprit {
                process: process.key(),
                parent: process.ppid,
                name: process.name.cut(64),
                weight: weight(process).unwrap_or_default(),
            });
        let earlier = earlier.map_or(&[][..], |peak| &peak.culprits);
        culprits.flat_map(|it| self.or_its_children(it, earlier)).take(MAX_CULPRITS).collect()
    }

    /// A child's last work shows on the parent that reaps it. If we knew the child, it gets the blame.
    fn or_its_children(&self, parent: Culprit, earlier: &[Culprit]) -> Vec<Culprit> {
        let own =
            earlier.iter().find(|it| it.process == parent.process).map_or(0.0, |it| it.weight);
        let children: Vec<_> = earlier
            .iter()
            .filter(|it| {
                it.parent == Some(parent.process.0)
                    && it.weight > own
                    && !self.trails.is_alive(it.process)
            })
            .collect();
        if children.is_empty() {
            return vec![parent];
        }
        let weight = parent.weight / children.len() as f64;
        children.into_iter().map(|child| Culprit { weight, ..child.clone() }).collect()
    }
}
