//! The rates of processes from two readings. No I/O.
//!
//! When a parent reaps a child, the kernel adds the child's whole life to the parent's counters.
//! Only the part since the baseline belongs in a rate, so the rest is taken off again.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use xtop_plugin_samurai::machine::{
    Cause, CpuUse, Detail, IoRate, Observed, Process, ProcessKey, Source,
};
use xtop_plugin_samurai::{OrderBy, Pid, lineage};

use super::counters::{Counted, ProcessCounters, ProcessIo, Rates};
use super::system::both;
use super::window::Elapsed;

/// Start times are rounded, on some systems to the second.
const START_SLACK: Duration = Duration::from_secs(1);
/// Children's CPU time is counted in whole ticks, separately for user and system time.
const TICK_SLACK_NS: u64 = 20_000_000;
/// A baseline's room comes in steps of this, so that it fits where the one that it replaces was.
const SPARE_MARKS: usize = 128;

/// The counters of the processes at the start of a window.
#[derive(Default)]
pub(super) struct ProcessBaseline {
    /// In key order.
    marks: Vec<Mark>,
    /// When the reading of them began.
    began: Duration,
}

#[derive(Clone, Copy)]
struct Mark {
    key: ProcessKey,
    ppid: Option<Pid>,
    counters: ProcessCounters,
    /// Whether it had exited already, but had not yet shown in any ancestor's counters.
    is_carried_over: bool,
    /// Since when its CPU time has been what it is.
    still_since: Duration,
}

/// The baseline, as it would be if every process that has since been reaped had been so already.
#[derive(Default)]
pub(super) struct Inheritance {
    /// The counters that it changes.
    heirs: BTreeMap<Pid, ProcessCounters>,
    unclaimed: Vec<Mark>,
}

impl ProcessBaseline {
    /// `earlier` is the baseline before this one, which may have exits that are still to show.
    pub(super) fn new(
        processes: &[&Counted],
        rates: Rates,
        began: Duration,
        earlier: Option<&Self>,
    ) -> Self {
        let mark = |&&Counted { ref process, counters }: &&Counted| Mark {
            key: process.key(),
            ppid: process.ppid,
            counters,
            is_carried_over: false,
            still_since: counters.at,
        };
        let mut marks =
            Vec::with_capacity((processes.len() + SPARE_MARKS).next_multiple_of(SPARE_MARKS));
        marks.extend(processes.iter().map(mark));
        let mut before = earlier.map_or(&[][..], |it| &it.marks).iter().peekable();
        for mark in &mut marks {
            while before.next_if(|it| it.key < mark.key).is_some() {}
            let same = before
                .peek()
                .filter(|it| (it.key, it.counters.cpu_ns) == (mark.key, mark.counters.cpu_ns));
            mark.still_since = same.map_or(mark.still_since, |it| it.still_since);
        }
        // A child can be reaped just after its parent was read, and before it was itself.
        let unclaimed =
            earlier.map(|it| it.inheritance(processes, rates).unclaimed).unwrap_or_default();
        let new = unclaimed.into_iter().filter(|mark| !mark.is_carried_over);
        marks.extend(new.map(|mark| Mark { is_carried_over: true, ..mark }));
        marks.order_by_key(|mark| mark.key);
        Self { marks, began }
    }

    /// Whether a process has reaped children since, so that its rates depend on the others.
    pub(super) fn has_reaped(&self, now: &Counted) -> bool {
        let start = self.find(now.process.key()).map(|mark| mark.counters.children_cpu_ns);
        start.is_some_and(|start| start != now.counters.children_cpu_ns)
    }

    /// `processes` must be all that there are now, in pid order, and have `rates`.
    pub(super) fn inheritance(&self, processes: &[&Counted], rates: Rates) -> Inheritance {
        let mut living = processes.iter().map(|it| it.process.key()).peekable();
        let mut exited: Vec<_> = (self.marks.iter())
            .filter(|mark| {
                while living.next_if(|key| *key < mark.key).is_some() {}
                living.peek() != Some(&mark.key)
            })
            .collect();
        exited.order_by_key(|mark| Reverse(mark.lifetime_cpu_ns()));

        let mut inheritance = Inheritance::default();
        for &child in &exited {
            let ancestors = lineage(child.key.pid, |pid| self.parent_of(pid, child)).skip(1);
            let living = ancestors.filter_map(|pid| {
                let now =
                    processes[processes.binary_search_by_key(&pid, |it| it.process.pid).ok()?];
                Some((pid, self.find(now.process.key())?.counters, now.counters))
            });
            if !inheritance.bequeath(child, &living.collect::<Vec<_>>(), rates) {
                inheritance.unclaimed.push(*child);
            }
        }
        inheritance
    }

    /// `processes`, which are in pid order, with `details` and the rates among them filled in.
    pub(super) fn rated(
        &self,
        processes: &[&Counted],
        details: &[Detail],
        inheritance: &Inheritance,
        cores: Option<usize>,
    ) -> Vec<Process> {
        let mut ahead = &self.marks[..];
        let rated = processes.iter().map(|now| {
            let key = now.process.key();
            // In a whole list, the next mark is nearly always the right one.
            if ahead.first().is_some_and(|mark| mark.key != key) {
                ahead = &ahead[ahead.partition_point(|mark| mark.key < key)..];
            }
            let mark =
                ahead.first().filter(|mark| mark.key == key).inspect(|_| ahead = &ahead[1..]);
            let before = inheritance.heirs.get(&key.pid).or(mark.map(|mark| &mark.counters));
            let idle = mark.map(|mark| now.counters.at.saturating_sub(mark.still_since));
            now.rated(
                before.copied().or_else(|| self.at_birth(now)),
                idle.unwrap_or_default(),
                details,
                cores,
            )
        });
        rated.collect()
    }

    /// A process that is younger than the window is measured over its own life.
    fn at_birth(&self, now: &Counted) -> Option<ProcessCounters> {
        let at = now.process.started.filter(|&at| at + START_SLACK >= self.began)?;
        let (cpu_ns, io) = (Observed::known(0), Observed::known(ProcessIo::default()));
        Some(ProcessCounters { at, cpu_ns, children_cpu_ns: 0, io })
    }

    fn find(&self, key: ProcessKey) -> Option<&Mark> {
        self.marks.get(self.marks.binary_search_by_key(&key, |mark| mark.key).ok()?)
    }

    fn parent_of(&self, pid: Pid, child: &Mark) -> Option<Pid> {
        if pid == child.key.pid {
            return child.ppid;
        }
        self.marks[self.marks.binary_search_by_key(&pid, |mark| mark.key.pid).ok()?].ppid
    }
}

impl Counted {
    /// `idle` is for how long it has not run, if it has not since `before`.
    fn rated(
        &self,
        before: Option<ProcessCounters>,
        idle: Duration,
        details: &[Detail],
        cores: Option<usize>,
    ) -> Process {
        let Self { process, counters: after } = self;
        let mut rated = process.with_only(details);
        let Some(before) = before else {
            // It was there at the baseline, but was not read in time.
            let rates = details.iter().filter(|it| matches!(it, Detail::Cpu | Detail::Io));
            rates.for_each(|&detail| rated.withhold(detail, Cause::TimedOut));
            return rated;
        };
        let elapsed = Elapsed::between(before.at, after.at);
        let most = 100.0 * cores.map_or(f64::INFINITY, |cores| cores as f64);
        let children = elapsed.percent(before.children_cpu_ns, after.children_cpu_ns);
        // More than twice what all the cores can do is the older work of a child that we never saw.
        let is_old_work = children > 2.0 * most;
        if details.contains(&Detail::Cpu) {
            rated.cpu = both(before.cpu_ns, after.cpu_ns, |before, after| {
                let own = elapsed.percent(before, after).min(most);
                let children = if is_old_work { 0.0 } else { children.min(most - own) };
                CpuUse {
                    own: own as f32,
                    children: children as f32,
                    lifetime_secs: after as f32 / 1e9,
                    idle_secs: if after == before { idle.as_secs_f32() } else { 0.0 },
                }
            });
        }
        if details.contains(&Detail::Io) {
            rated.io = match is_old_work {
                true => Observed::missing(Source::Io.gap(Cause::Hidden).of(process.pid)),
                false => {
                    both(before.io, after.io, |before, after| after.rate_since(before, elapsed))
                }
            };
        }
        rated
    }
}

impl Inheritance {
    /// Adds the child's counters to those of the ancestor that has reaped it, and says whether
    /// there is one. An orphan goes to pid 1 or a subreaper, so that is the nearest one whose
    /// counters have risen by enough. Each ancestor comes with its counters before and after.
    fn bequeath(
        &mut self,
        child: &Mark,
        ancestors: &[(Pid, ProcessCounters, ProcessCounters)],
        rates: Rates,
    ) -> bool {
        let cpu_ns = child.lifetime_cpu_ns();
        let io = child.counters.io.required();
        let heir = ancestors.iter().find(|(pid, before, after)| {
            let before = self.heirs.get(pid).unwrap_or(before);
            let has_cpu = after.children_cpu_ns + TICK_SLACK_NS >= before.children_cpu_ns + cpu_ns;
            let has_io = match (io, before.io.required(), after.io.required()) {
                (Ok(child), Ok(before), Ok(after)) => after.covers(before.plus(child)),
                _ => true,
            };
            has_cpu && (has_io || rates == Rates::Cpu)
        });
        let Some(&(pid, before, after)) = heir else { return false };
        let counters = self.heirs.entry(pid).or_insert(before);
        counters.children_cpu_ns = after.children_cpu_ns.min(counters.children_cpu_ns + cpu_ns);
        // What a hidden child did before the window cannot be told from what its heir did in it.
        let io = io.map_err(|gap| gap.of(pid));
        counters.io = both(counters.io, io.into(), ProcessIo::plus);
        true
    }
}

impl Mark {
    fn lifetime_cpu_ns(&self) -> u64 {
        // An unknown time cannot be taken off. `rated` drops a rise that is impossibly large.
        self.counters.cpu_ns.ignoring_gap().unwrap_or_default() + self.counters.children_cpu_ns
    }
}

impl ProcessIo {
    fn plus(mut self, other: Self) -> Self {
        self.bytes.read += other.bytes.read;
        self.bytes.written += other.bytes.written;
        self.cancelled += other.cancelled;
        self
    }

    fn covers(self, other: Self) -> bool {
        self.bytes.read >= other.bytes.read && self.bytes.written >= other.bytes.written
    }

    /// Writes that were deleted again before they reached a disk do not count.
    fn rate_since(self, mut before: Self, elapsed: Elapsed) -> IoRate {
        before.bytes.written += self.cancelled.saturating_sub(before.cancelled);
        self.bytes.rate_since(before.bytes, elapsed)
    }
}
