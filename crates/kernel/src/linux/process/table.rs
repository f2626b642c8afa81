//! All processes, kept current by reading again only those that have run.
//!
//! A process's CPU clock costs a fraction of its `stat` file, and most processes are asleep.

use std::sync::Arc;
use std::time::Duration;

use xtop_plugin_samurai::machine::{Cause, Gap, Partial, Source};
use xtop_plugin_samurai::{OrderBy, Pid};

use super::bounds::Bounds;
use super::census::Census;
use super::entry::{Entry, Presence};
use super::lag::Lag;
use super::parts::Parts;
use super::shared::{Witnesses, assign_large_groups, sample_without_groups};
use super::texts::Texts;
use crate::linux::access::Access;
use crate::linux::fields::field;
use crate::linux::proc::is_absent;

/// Clocks read in one go share a timestamp.
const CLOCKS_PER_TIMESTAMP: usize = 64;
/// Every `stat` is read again within this time, in case a clock has missed something.
const ROTATION: Duration = Duration::from_secs(120);

#[derive(Default)]
pub(in crate::linux) struct Table {
    /// In pid order.
    pub(super) entries: Vec<Entry>,
    census: Census,
    bounds: Bounds,
    pub(super) texts: Arc<Texts>,
    /// Counts the readings.
    pub(super) reading: u32,
    /// Whether the current reading has checked every clock.
    is_scanned: bool,
    /// The scheduler's latest tick when the current reading began.
    first_tick: Duration,
    lag: Option<Lag>,
    /// Whether some entry has been found gone, and is still to be dropped.
    pub(super) has_gone: bool,
    /// Whether a process has ended or started since the last look for orphans.
    pub(super) has_exits: bool,
    /// As the last look at the clocks counted them, which spares two passes.
    tasks: usize,
    running: usize,
    rotation: Rotation,
}

#[derive(Default)]
struct Rotation {
    next: usize,
    advanced_at: Option<Duration>,
}

impl Table {
    pub(in crate::linux) fn expire(&mut self, access: &Access) {
        self.first_tick = access.clocks.latest_tick();
        (self.reading, self.is_scanned) = (self.reading.wrapping_add(1), false);
    }

    pub(in crate::linux) fn texts(&self) -> &Texts {
        &self.texts
    }

    pub(super) fn read_all(
        &mut self,
        access: &mut Access,
        wanted: Parts,
        by_identity: bool,
    ) -> Result<Partial<Vec<&Entry>>, Gap> {
        let is_scan = !self.is_scanned;
        // The mount namespace tells which processes have the same executable.
        let has_programs = wanted.intersects(Parts::PROGRAM | Parts::EXE);
        let mut own = wanted - Parts::EXE - Parts::CGROUP;
        own.set(Parts::PROGRAM, has_programs);
        own |= if has_programs { Parts::MOUNT_NAMESPACE } else { Parts::empty() };
        if is_scan {
            // These come first because they are slow: a tick that passes meanwhile leaves no lag.
            let slow = own - Parts::CHANGES_ONLY_WHEN_RUNNING - Parts::STATE;
            let known = (0..self.entries.len())
                .filter(|&it| self.entries[it].presence == Presence::Present);
            if !slow.is_empty() {
                self.read(access, known.collect::<Vec<_>>(), slow);
            }
            self.lag = Lag::since(self.first_tick, access);
            // Going by the last scan's count, a wait now is likely to spare a second scan.
            let expected = self.running + 1;
            if by_identity && self.lag.as_ref().is_some_and(|lag| lag.wait_out(access, expected)) {
                self.lag = Lag::since(self.first_tick, access);
            }
            let new_pids = self.census.new_pids(access, self.tasks.max(self.entries.len()))?;
            self.is_scanned = true;
            self.check_clocks(access);
            self.rotate(access.clocks.uptime());
            self.admit(&new_pids);
        }
        if wanted.contains(Parts::MEMORY_BOUND) {
            self.read(access, 0..self.entries.len(), Parts::STAT);
            self.bounds.check(&mut self.entries, access);
        }
        // The witnesses join this batch, because handing one more to a worker would cost more.
        let witnesses = Witnesses::among(if has_programs { &self.entries } else { &[] });
        let parts = |entry: &Entry| if witnesses.include(entry) { own | Parts::EXE } else { own };
        self.read_each(access, 0..self.entries.len(), parts);
        if let Some(lag) = self.lag.take_if(|_| by_identity)
            && lag.wait_out(access, self.known_runnable())
        {
            self.check_clocks(access);
            self.read(access, 0..self.entries.len(), own);
        }
        if has_programs {
            self.check_executables(access, &witnesses);
        }
        if wanted.contains(Parts::CGROUP) {
            self.check_groups(access);
        }
        // Under hidepid, a parent can end without our ever seeing it.
        let has_hidepid = access.has_hidepid();
        if is_scan && (std::mem::take(&mut self.has_exits) || has_hidepid) {
            self.follow_adoptions(access, wanted | own);
        }
        if has_hidepid {
            self.entries.retain(|entry| entry.gap().is_none_or(|gap| gap.cause != Cause::Hidden));
        }
        let mut listed = listed(self.entries.iter());
        listed.gaps.extend(has_hidepid.then_some(Source::ProcessList.gap(Cause::Hidepid)));
        // The server is a process too, so an empty list means that none could be read.
        match (listed.found.is_empty(), listed.gaps.first()) {
            (true, gap) => {
                Err(Source::ProcessList.gap(gap.map_or(Cause::Unreadable, |it| it.cause)))
            }
            (false, _) => Ok(listed),
        }
    }

    /// Without a scan, nothing tells what has changed, so these are read whole.
    pub(super) fn read_only(
        &mut self,
        access: &mut Access,
        pids: &[Pid],
        wanted: Parts,
    ) -> Partial<Vec<&Entry>> {
        let mut pids = pids.to_vec();
        pids.sort_unstable();
        pids.dedup();
        let mut gaps = Vec::new();
        pids.retain(|&pid| {
            self.index_of(pid).is_some()
                || is_process(access, pid).inspect_err(|&gap| gaps.push(gap)).unwrap_or_default()
        });
        self.admit(&pids);
        let indices: Vec<_> = pids.iter().filter_map(|&pid| self.index_of(pid)).collect();
        if !self.is_scanned {
            indices.iter().for_each(|&index| self.entries[index].forget_earlier_readings());
        }
        self.read(access, indices, wanted);

        let mut listed = listed(pids.iter().filter_map(|&pid| self.entry(pid)));
        for gap in listed.gaps.iter_mut().filter(|gap| gap.cause == Cause::Hidden) {
            gap.cause = if access.has_hidepid() { Cause::Hidepid } else { gap.cause };
        }
        listed.gaps.extend(gaps);
        listed
    }

    fn check_clocks(&mut self, access: &Access) {
        (self.tasks, self.running) = (0, 0);
        for entries in self.entries.chunks_mut(CLOCKS_PER_TIMESTAMP) {
            let now = access.clocks.uptime();
            for entry in entries {
                entry.check_clock(access.clocks.cpu_time(entry.pid()), now);
                self.tasks += entry.tasks();
                self.running += usize::from(entry.is_running_beside_us());
            }
        }
    }

    fn check_executables(&mut self, access: &mut Access, witnesses: &Witnesses) {
        witnesses.confirm(&mut self.entries, self.reading);
        self.read(access, 0..self.entries.len(), Parts::EXE);
        self.entries.iter_mut().for_each(Entry::mark_executable_checked);
    }

    fn check_groups(&mut self, access: &mut Access) {
        self.read(access, sample_without_groups(&self.entries), Parts::CGROUP);
        assign_large_groups(&mut self.entries, access, self.reading);
        self.read(access, 0..self.entries.len(), Parts::CGROUP);
    }

    fn rotate(&mut self, now: Duration) {
        let Rotation { next, advanced_at } = &mut self.rotation;
        let share = now.saturating_sub(*advanced_at.get_or_insert(now)).div_duration_f64(ROTATION);
        let due = (share.min(1.0) * self.entries.len() as f64) as usize;
        for _ in 0..due {
            *next = (*next + 1) % self.entries.len();
            self.entries[*next].invalidate_stat();
            *advanced_at = Some(now);
        }
    }

    /// Adds those of `pids` that are new. They must be in rising order.
    fn admit(&mut self, pids: &[Pid]) {
        let known = self.entries.len();
        // Growing by steps would leave as much again behind, in holes.
        self.entries.reserve(pids.len().saturating_sub(known));
        let mut next = pids
            .first()
            .map_or(known, |&first| self.entries.partition_point(|it| it.pid() < first));
        for &pid in pids {
            while next < known && self.entries[next].pid() < pid {
                next += 1;
            }
            if next == known || self.entries[next].pid() != pid {
                self.entries.push(Entry::new(pid));
            }
        }
        if !self.entries[known.saturating_sub(1)..].is_sorted_by_key(Entry::pid) {
            self.entries.order_by_key(Entry::pid);
        }
    }

    /// This thread, and one for each other process that is running.
    fn known_runnable(&self) -> usize {
        1 + self.entries.iter().filter(|entry| entry.is_running_beside_us()).count()
    }

    /// A sleeping process gets a new parent when its own exits.
    fn follow_adoptions(&mut self, access: &mut Access, wanted: Parts) {
        let mut last_parent = None;
        let orphans: Vec<_> = (0..self.entries.len())
            .filter(|&index| {
                let child = &self.entries[index].counted.process;
                let Some(ppid) = child.ppid else { return false };
                last_parent = last_parent
                    .filter(|parent: &&Entry| parent.pid() == ppid)
                    .or_else(|| self.entry(ppid));
                let parent = last_parent.map(|parent| &parent.counted.process);
                parent.is_none_or(|parent| parent.is_zombie || parent.started > child.started)
            })
            .collect();
        orphans.iter().for_each(|&index| self.entries[index].invalidate_stat());
        self.read(access, orphans, wanted);
    }

    fn entry(&self, pid: Pid) -> Option<&Entry> {
        self.index_of(pid).map(|index| &self.entries[index])
    }

    fn index_of(&self, pid: Pid) -> Option<usize> {
        self.entries.binary_search_by_key(&pid, Entry::pid).ok()
    }
}

/// The entries that have been read, and the gaps of those whose last read failed.
fn listed<'a>(entries: impl Iterator<Item = &'a Entry>) -> Partial<Vec<&'a Entry>> {
    let (mut gaps, mut found) = (Vec::new(), Vec::with_capacity(entries.size_hint().0));
    let present = entries.filter(|entry| {
        let gap = entry.gap().inspect(|&gap| gaps.push(gap));
        entry.presence == Presence::Present && gap.is_none_or(|gap| gap.cause != Cause::Hidden)
    });
    found.extend(present);
    Partial { found, gaps }
}

/// A thread has a folder in `/proc` too, though no listing shows it.
fn is_process(access: &Access, pid: Pid) -> Result<bool, Gap> {
    if access.clocks.is_process(pid) == Some(true) {
        return Ok(true);
    }
    match access.proc.text(format!("{pid}/status")) {
        Ok(status) => Ok(field(&status, "Tgid:") == Some(pid)),
        Err(error) if is_absent(error) => Ok(false),
        Err(error) => Err(Source::Status.gap(crate::linux::proc::cause(error)).of(pid)),
    }
}
