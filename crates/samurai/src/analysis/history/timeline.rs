//! From samples to slots.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use super::growth::Trails;
use super::levels::Levels;
use super::oom_kills::OomKills;
use super::restarts::Restarts;
use super::sample::Sample;
use super::slot::{Culprit, Description, MAX_CULPRITS, Peak, REACH, Slot};
use crate::analysis::rank::{Metric, heaviest};
use crate::machine::{LockWait, Observed, Process, ProcessKey};

/// Samples closer than this share a slot, so the history's size does not depend on the interval.
const SLOT: Duration = Duration::from_secs(2);
/// A sample that comes this long after it was due has been held up.
const STALL: Duration = Duration::from_millis(1500);
/// Fewer threads or descriptors than this are not followed.
const MANY: u64 = 16;
/// On a crowded machine, a thread that never rests gets less than a whole core.
const ONE_CORE: std::ops::Range<f32> = 45.0..135.0;

#[derive(Default)]
pub(crate) struct History {
    pub(super) slots: VecDeque<Slot>,
    pub(crate) trails: Trails,
    /// The latest sample.
    previous: Option<Slot>,
    /// How far apart the samples are meant to be. It is zero if no sampler runs.
    interval: Duration,
    pub(crate) oom_kills: OomKills,
    pub(super) restarts: Restarts,
    /// By device.
    pub(super) disk_use: Levels<u64>,
    pub(super) threads: Levels<ProcessKey>,
    pub(super) descriptors: Levels<ProcessKey>,
    /// Those of the latest sample.
    pub(super) descriptions: HashMap<ProcessKey, Description>,
    /// Since when each process that uses about one core has done so.
    pub(super) on_one_core: HashMap<ProcessKey, Duration>,
    /// Each with the time of the first diagnosis that saw it.
    pub(super) lock_waits: Vec<(LockWait, Duration)>,
}

impl History {
    /// Says when the next sample is due, so that one which comes much later is marked as a stall.
    pub(crate) fn expect_samples_every(&mut self, interval: Duration) {
        self.interval = interval;
    }

    pub(super) fn add(&mut self, sample: &Sample) {
        let now = sample.at;
        let largest_exit = self.trails.record(&sample.processes, &sample.descriptions, now);
        self.oom_kills.update(sample.oom_kills, now, largest_exit);
        self.restarts.record(&sample.activity, |process| self.trails.is_alive(process), now);
        // Only its rise matters, so it may count from any start.
        self.disk_use
            .record(sample.spaces.iter().map(|it| (it.device, u64::MAX - it.available)), now);
        let counts = |count: fn(&Process) -> Observed<u32>| {
            let all = sample
                .processes
                .iter()
                .filter_map(move |it| Some((it.key(), count(it).ignoring_gap()?.into())));
            all.filter(|(_, count)| *count >= MANY)
        };
        self.threads.record(counts(|process| process.threads), now);
        self.descriptors.record(counts(|process| process.descriptors), now);
        self.descriptions.clone_from(&sample.descriptions);
        let uses_one_core =
            |it: &&Process| it.cpu.ignoring_gap().is_some_and(|cpu| ONE_CORE.contains(&cpu.own));
        let since =
            |it: &Process| (it.key(), self.on_one_core.get(&it.key()).copied().unwrap_or(now));
        self.on_one_core = sample.processes.iter().filter(uses_one_core).map(since).collect();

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
        // Those in view are bystanders if most of the load is out of it.
        if let (Metric::Cpu, Some(cpu)) = (metric, sample.cpu) {
            let in_view: f64 = sample.processes.iter().filter_map(weight).sum();
            if in_view < (cpu.used * cpu.cores as f64 - in_view) / 2.0 {
                return [].into();
            }
        }
        let suspects = sample
            .processes
            .iter()
            .filter(|it| weight(it) >= Some(1.0) && it.pid != sample.own_pid);
        let culprits =
            heaviest(suspects, MAX_CULPRITS, weight).into_iter().map(|process| Culprit {
                process: process.key(),
                parent: process.ppid,
                name: process.name.cut(64),
                cmd: sample.descriptions.get(&process.key()).and_then(|it| it.cmd.clone()),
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
                it.parent == Some(parent.process.pid)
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
