//! All processes, kept current by reading again only those that have run.
//!
//! A process's CPU clock costs a fraction of its `stat` file, and most processes are asleep.

use xtop_plugin_samurai::machine::{Detail, Process, Scope, State};
use xtop_plugin_samurai::{Error, Pid};

use super::Access;
use super::census::Census;
use super::cgroup::Limited;
use super::entry::{Entry, Presence};
use super::lag::{Lag, Tick};
use super::proc::uptime;
use super::survey::{Failure, Order, Parts};
use crate::probe::Subject;

/// Bounds the memory that surveys take before they are applied.
const SURVEYS_PER_BATCH: usize = 1024;
/// Clocks read in one go share a timestamp.
const CLOCKS_PER_TIMESTAMP: usize = 64;

#[derive(Default)]
pub(super) struct Table {
    /// In pid order.
    entries: Vec<Entry>,
    census: Census,
    /// Whether the current action has checked every clock.
    scanned: bool,
    lag: Option<Lag>,
    pub(super) limited_cgroups: Vec<Limited>,
}

pub(super) fn wants_rates(details: &[Detail]) -> bool {
    details.contains(&Detail::Cpu) || details.contains(&Detail::Io)
}

impl Table {
    pub(super) fn expire(&mut self) {
        self.scanned = false;
    }

    pub(super) fn processes(&self) -> impl Iterator<Item = &Process> {
        self.entries.iter().map(|entry| &entry.process)
    }

    pub(super) fn process(&self, pid: Pid) -> Option<&Process> {
        Some(&self.entries[self.index_of(pid)?].process)
    }

    pub(super) fn read(
        &mut self,
        access: &mut Access,
        scope: Scope,
        details: &[Detail],
    ) -> Result<(), Error> {
        let wanted = details.iter().fold(Parts::STAT, |parts, detail| {
            parts
                | match detail {
                    Detail::Cpu | Detail::Name => Parts::STAT,
                    Detail::Io => Parts::IO,
                    Detail::Memory => Parts::MEMORY,
                    Detail::ProportionalMemory => Parts::PROPORTIONAL_MEMORY,
                    Detail::Program => Parts::PROGRAM,
                    Detail::Exe => Parts::EXE,
                    Detail::Cwd => Parts::CWD,
                    Detail::Cgroup => Parts::CGROUP,
                }
        });
        match scope {
            Scope::All => {
                let by_identity = details.iter().any(|it| {
                    matches!(it, Detail::Name | Detail::Program | Detail::Exe | Detail::Cwd)
                });
                self.read_all(access, wanted, by_identity)?;
            }
            Scope::Only(pids) => self.read_only(access, pids, wanted),
        }
        if wants_rates(details) {
            self.for_each(scope, Entry::update_rates);
        }
        Ok(())
    }

    pub(super) fn mark(&mut self, access: &mut Access, scope: Scope) -> Result<(), Error> {
        self.read(access, scope, &[Detail::Io])?;
        self.for_each(scope, Entry::mark);
        Ok(())
    }

    fn read_all(
        &mut self,
        access: &mut Access,
        wanted: Parts,
        by_identity: bool,
    ) -> Result<(), Error> {
        let (is_scan, tick) = (!self.scanned, Tick::latest());
        // These come first because they are slow: a tick that passes meanwhile leaves no lag.
        self.survey(access, 0..self.entries.len(), |_| wanted - Parts::SELF_MADE);
        if is_scan {
            self.lag = Lag::since(tick, &access.proc);
            let candidates = self.census.candidates(&access.proc, self.entries.len())?;
            self.scanned = true;
            self.check_clocks();
            self.admit(&candidates);
            access.note_hidepid();
        }
        let missing = |entry: &Entry| {
            if entry.presence == Presence::Unread { wanted } else { wanted & Parts::SELF_MADE }
        };
        self.survey(access, 0..self.entries.len(), missing);
        if let Some(lag) = self.lag.take_if(|_| by_identity)
            && lag.wait_out(&access.proc, self.known_runnable())
        {
            self.check_clocks();
            self.survey(access, 0..self.entries.len(), missing);
        }
        if is_scan {
            self.follow_adoptions(access);
        }
        Ok(())
    }

    fn read_only(&mut self, access: &mut Access, pids: &[Pid], wanted: Parts) {
        let mut pids = pids.to_vec();
        pids.sort_unstable();
        pids.dedup();
        self.admit(&pids);
        let indices: Vec<_> = pids.iter().filter_map(|&pid| self.index_of(pid)).collect();
        if !self.scanned {
            indices.iter().for_each(|&index| self.entries[index].doubt());
        }
        self.survey(access, indices, |_| wanted);
    }

    fn check_clocks(&mut self) {
        for entries in self.entries.chunks_mut(CLOCKS_PER_TIMESTAMP) {
            let now = uptime();
            entries.iter_mut().for_each(|entry| entry.check_clock(now));
        }
    }

    /// Adds those of `pids` that are new processes.
    fn admit(&mut self, pids: &[Pid]) {
        let known = self.entries.len();
        let mut next = pids
            .first()
            .map_or(known, |&first| self.entries.partition_point(|it| it.process.pid < first));
        for &pid in pids {
            while next < known && self.entries[next].process.pid < pid {
                next += 1;
            }
            if next == known || self.entries[next].process.pid != pid {
                self.entries.extend(Entry::new(pid));
            }
        }
        if !self.entries[known.saturating_sub(1)..].is_sorted_by_key(|entry| entry.process.pid) {
            self.entries.sort_by_cached_key(|entry| entry.process.pid);
        }
    }

    /// This thread, and one for each other process that is running.
    fn known_runnable(&self) -> usize {
        let own_pid = std::process::id();
        1 + self.processes().filter(|it| it.state == State::Run && it.pid != own_pid).count()
    }

    /// A sleeping process gets a new parent when its own exits.
    fn follow_adoptions(&mut self, access: &mut Access) {
        let mut last_parent = None;
        let orphans: Vec<_> = (0..self.entries.len())
            .filter(|&index| {
                let child = &self.entries[index].process;
                let Some(ppid) = child.ppid else { return false };
                last_parent = last_parent
                    .filter(|parent: &&Process| parent.pid == ppid)
                    .or_else(|| self.process(ppid));
                last_parent.is_none_or(|parent| {
                    parent.state == State::Zombie || parent.started > child.started
                })
            })
            .collect();
        orphans.iter().for_each(|&index| self.entries[index].doubt());
        self.survey(access, orphans, |_| Parts::STAT);
    }

    /// Reads what is missing of `wanted`, and then drops the processes that are gone.
    fn survey(
        &mut self,
        access: &mut Access,
        indices: impl IntoIterator<Item = usize>,
        wanted: impl Fn(&Entry) -> Parts,
    ) {
        let order =
            |index: usize| Some((index, self.entries[index].order(wanted(&self.entries[index]))?));
        let orders: Vec<_> = indices.into_iter().filter_map(order).collect();
        for batch in orders.chunks(SURVEYS_PER_BATCH) {
            let mut stuck = self.survey_batch(access, batch, Subject::Process);
            access.unanswered.extend(stuck.iter().map(|(_, order)| order.pid));
            stuck.iter_mut().for_each(|(_, order)| order.careful = true);
            for (index, order) in self.survey_batch(access, &stuck, Subject::ProcessBasics) {
                self.entries[index].forget(order.parts);
            }
            stuck.iter().for_each(|&(index, _)| self.entries[index].doubt_program());
        }
        self.drop_absent();
    }

    /// Returns the orders that got no answer.
    fn survey_batch(
        &mut self,
        access: &mut Access,
        orders: &[(usize, Order)],
        subject: fn(Pid) -> Subject,
    ) -> Vec<(usize, Order)> {
        let proc = access.proc.clone();
        let inputs = orders.iter().map(|&(_, order)| (subject(order.pid), order));
        let surveys = access.prober.read(inputs, move |order| order.survey(&proc));
        let mut unanswered = Vec::new();
        for (&(index, order), survey) in orders.iter().zip(surveys) {
            match survey {
                Some(Ok(survey)) => {
                    self.entries[index].update(survey, access, &self.limited_cgroups)
                }
                Some(Err(Failure::Gone)) => self.entries[index].presence = Presence::Gone,
                Some(Err(Failure::Unreadable)) | None => unanswered.push((index, order)),
            }
        }
        unanswered
    }

    fn drop_absent(&mut self) {
        let absent: Vec<_> =
            self.entries.extract_if(.., |entry| entry.presence != Presence::Present).collect();
        let absent_parent = |child: &&Entry| {
            let index =
                absent.binary_search_by_key(&child.process.ppid, |entry| Some(entry.process.pid));
            index.ok().map(|index| &absent[index])
        };
        for child in &absent {
            if child.presence == Presence::Unread {
                self.census.start_over();
            }
            let eldest =
                std::iter::successors(Some(child), absent_parent).take(absent.len().min(16)).last();
            if let Some(heir) = eldest.and_then(|eldest| self.index_of(eldest.process.ppid?)) {
                self.entries[heir].discount_child(child);
            }
        }
    }

    fn index_of(&self, pid: Pid) -> Option<usize> {
        self.entries.binary_search_by_key(&pid, |entry| entry.process.pid).ok()
    }

    fn for_each(&mut self, scope: Scope, visit: impl Fn(&mut Entry)) {
        match scope {
            Scope::All => self.entries.iter_mut().for_each(visit),
            Scope::Only(pids) => {
                for &pid in pids {
                    self.index_of(pid).inspect(|&index| visit(&mut self.entries[index]));
                }
            }
        }
    }
}
