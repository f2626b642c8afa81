//! The last hour, in bounded memory.

mod growth;
mod report;

use std::collections::VecDeque;
use std::time::Duration;

use growth::Trails;

use crate::answers::most_to_blame;
use crate::machine::{Detail, Scope, Strain, System};
use crate::request::Sort;
use crate::units::percent;
use crate::{Error, Machine, Pid, Text};

const REACH: Duration = Duration::from_secs(3600);
/// Samples closer than this share a slot, so the history's size does not depend on the interval.
const SLOT: Duration = Duration::from_secs(2);
const MAX_CULPRITS: usize = 3;

/// Times are the machine's uptime.
#[derive(Debug, Default)]
pub(crate) struct History {
    slots: VecDeque<Slot>,
    trails: Trails,
    /// The latest sample.
    previous: Option<Slot>,
    oom_kills: [OomKills; 2],
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OomKills {
    pub(crate) count: Option<u64>,
    pub(crate) rose_at: Option<Duration>,
}

/// One or more samples.
#[derive(Clone, Debug)]
struct Slot {
    first: Duration,
    last: Duration,
    samples: u32,
    cpu_sum: f32,
    /// In percent of all cores.
    cpu: Peak,
    /// In percent.
    memory: Peak,
    /// In bytes a second, summed over the processes in view.
    io: Peak,
}

#[derive(Clone, Debug)]
struct Peak {
    at: Duration,
    value: f64,
    culprits: Box<[Culprit]>,
}

#[derive(Clone, Debug)]
struct Culprit {
    process: ProcessKey,
    parent: Option<Pid>,
    name: Text,
    weight: f64,
}

/// The start time tells apart the processes that have had one pid.
type ProcessKey = (Pid, Duration);

impl History {
    pub(crate) fn record(&mut self, machine: &mut impl Machine) -> Result<(), Error> {
        let (system, strain) = (machine.system()?, machine.strain());
        machine.read(Scope::All, &[Detail::Cpu, Detail::Io])?;
        let now = machine.uptime();
        self.count_oom_kills(&system, strain, now);
        self.trails.record(machine, now);

        let peak = |value, sort, of: fn(&Slot) -> &Peak| {
            let earlier = self.previous.as_ref().map_or(&[][..], |slot| &of(slot).culprits);
            let culprits =
                culprits(machine, sort).flat_map(|culprit| self.or_its_children(culprit, earlier));
            Peak { at: now, value, culprits: culprits.take(MAX_CULPRITS).collect() }
        };
        let io: u64 = machine.processes().filter_map(|process| Some(process.io?.total())).sum();
        let sample = Slot {
            first: now,
            last: now,
            samples: 1,
            cpu_sum: system.cpu as f32,
            cpu: peak(system.cpu.round(), Sort::Cpu, |slot| &slot.cpu),
            io: peak(io as f64, Sort::Io, |slot| &slot.io),
            // Memory is blamed on growth, which `trails` knows.
            memory: Peak {
                at: now,
                value: percent(system.memory_used, system.memory_total),
                culprits: [].into(),
            },
        };
        while self.slots.pop_front_if(|slot| slot.last + REACH < now).is_some() {}
        match self.slots.back_mut() {
            Some(slot) if now < slot.first + SLOT => slot.absorb(&sample),
            _ => self.slots.push_back(sample.clone()),
        }
        self.previous = Some(sample);
        Ok(())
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

    /// Notes the counts of the server's cgroup and of the whole machine, and returns them.
    pub(crate) fn count_oom_kills(
        &mut self,
        system: &System,
        strain: Strain,
        now: Duration,
    ) -> [OomKills; 2] {
        let counts = [system.cgroup.and_then(|cgroup| cgroup.memory?.oom_kills), strain.oom_kills];
        for (kills, count) in self.oom_kills.iter_mut().zip(counts) {
            if kills.count.is_some() && count > kills.count {
                kills.rose_at = Some(now);
            }
            kills.count = count;
        }
        self.oom_kills
    }
}

fn culprits(machine: &impl Machine, sort: Sort) -> impl Iterator<Item = Culprit> {
    let ranked = most_to_blame(machine, sort, MAX_CULPRITS, |_| true);
    ranked.into_iter().map(move |process| Culprit {
        process: (process.pid, process.started),
        parent: process.ppid,
        name: process.program.name.cut(64),
        weight: sort.blame(process),
    })
}

impl Slot {
    fn absorb(&mut self, later: &Self) {
        self.last = later.last;
        self.samples += later.samples;
        self.cpu_sum += later.cpu_sum;
        for (peak, rival) in [
            (&mut self.cpu, &later.cpu),
            (&mut self.memory, &later.memory),
            (&mut self.io, &later.io),
        ] {
            // On a saturated machine every sample ties, and the best explained one says the most.
            let explained = |peak: &Peak| peak.culprits.iter().map(|it| it.weight).sum::<f64>();
            if (rival.value, explained(rival)) > (peak.value, explained(peak)) {
                peak.clone_from(rival);
            }
        }
    }
}
