//! What is remembered of one process between readings.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use xtop_plugin_samurai::machine::{Cause, Gap, Observed, Process, Program, Source, State};
use xtop_plugin_samurai::{Pid, RawText, Text};

use super::descriptors::Channel;
use super::hints::Hints;
use super::namespaces::{Member, Namespaces};
use super::parts::Parts;
use super::request::{ReadRequest, ReadResult, ThreadScan};
use super::stat::Stat;
use super::tasks::Tasks;
use super::texts::Groups;
use crate::rates::counters::{Counted, ProcessCounters};

static SERVER: LazyLock<Pid> = LazyLock::new(std::process::id);

pub(super) struct Entry {
    pub(super) counted: Counted,
    pub(super) presence: Presence,
    task_id: Pid,
    is_server: bool,
    pub(super) namespaces: Namespaces,
    pub(super) channels: Observed<Box<[Channel]>>,
    pub(super) hints: Hints,
    pub(super) groups: Option<Arc<Groups>>,
    /// `None` if it has no clock that we can trust.
    clock: Option<u64>,
    /// Whether it has ever run between two looks at its clock.
    has_clock_moved: bool,
    thread_scan: Option<ThreadScan>,
    /// The state of the main thread.
    state: State,
    threads: u32,
    fingerprint: u64,
    pub(super) stack: u64,
    /// Of [`Parts::CHANGES_ONLY_WHEN_RUNNING`], those that it has not run since we read.
    valid: Parts,
    /// The parts that were read, or tried, in the reading with this number.
    fresh: (u32, Parts),
    /// Why its last `stat` could not be read, if it could not.
    unreadable: Option<Cause>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Presence {
    /// Only its pid is known so far.
    Unread,
    Present,
    Gone,
}

impl Entry {
    pub(super) fn new(pid: Pid) -> Self {
        let counters = ProcessCounters {
            at: Duration::ZERO,
            cpu_ns: Observed::missing(Source::CpuTime.gap(Cause::TimedOut).of(pid)),
            children_cpu_ns: 0,
            io: Observed::missing(Source::Io.gap(Cause::TimedOut).of(pid)),
        };
        Self {
            counted: Counted { process: Process::new(pid, Text::default()), counters },
            presence: Presence::Unread,
            task_id: pid,
            is_server: pid == *SERVER,
            namespaces: Namespaces::default(),
            channels: Observed::missing(Source::Descriptors.gap(Cause::NotRequested)),
            hints: Hints::default(),
            groups: None,
            clock: None,
            has_clock_moved: false,
            thread_scan: None,
            state: State::Unknown,
            threads: 1,
            fingerprint: 0,
            stack: 0,
            valid: Parts::empty(),
            fresh: (0, Parts::empty()),
            unreadable: None,
        }
    }

    pub(super) fn pid(&self) -> Pid {
        self.counted.process.pid
    }

    pub(super) fn is_running_beside_us(&self) -> bool {
        self.is_running() && !self.is_server
    }

    fn is_running(&self) -> bool {
        self.state == State::Run
    }

    pub(super) fn tasks(&self) -> usize {
        self.threads as usize
    }

    pub(super) fn gap(&self) -> Option<Gap> {
        self.unreadable.map(|cause| Source::Status.gap(cause).of(self.pid()))
    }

    pub(super) fn member(&self) -> Option<Member> {
        (self.presence == Presence::Present && !self.is_bodiless()).then_some(Member {
            pid: self.pid(),
            tasks: self.threads(),
            namespaces: self.namespaces,
        })
    }

    /// A process whose clock stands still has not run, so it has changed nothing about itself.
    pub(super) fn check_clock(&mut self, clock: Option<u64>, now: Duration) {
        // The clock of a process that is on a core moves only at the scheduler's tick.
        if self.note_clock(clock, now) || self.is_running() {
            self.invalidate();
        }
    }

    /// Has every part read again that is wanted from now on.
    fn invalidate(&mut self) {
        self.forget_earlier_readings();
        self.fresh.1 -= Parts::CHANGES_ONLY_WHEN_RUNNING;
    }

    /// Like [`invalidate`](Self::invalidate), but spares what the current reading has read.
    pub(super) fn forget_earlier_readings(&mut self) {
        // The server has always run, and would be read whole for every call.
        self.valid &= if self.is_server { Parts::FIXED_IN_SERVER } else { Parts::empty() };
    }

    /// Has `stat` read again, which tells whether the rest still holds, and what it does not tell of.
    pub(super) fn invalidate_stat(&mut self) {
        let parts = Parts::STAT | Parts::MAY_BE_SHARED;
        (self.valid, self.fresh.1) = (self.valid - parts, self.fresh.1 - parts);
    }

    /// Whether it has not run since `parts` were read or marked.
    pub(super) fn has(&self, parts: Parts) -> bool {
        self.valid.contains(parts)
    }

    pub(super) fn mark(&mut self, mark: Parts) {
        self.valid |= mark;
    }

    /// One that could not be read in time is tried again by the next check.
    pub(super) fn mark_executable_checked(&mut self) {
        let cause = self.counted.process.exe.as_ref().required().err().map(|gap| gap.cause);
        let is_settled = self.has(Parts::PROGRAM | Parts::MOUNT_NAMESPACE)
            && cause.is_none_or(|it| it == Cause::Hidden);
        self.valid.set(Parts::CHECKED_EXE, is_settled);
    }

    pub(super) fn invalidate_memory_bound(&mut self) {
        self.valid -= Parts::MEMORY_BOUND;
    }

    /// What has to be read for `wanted` to be current, if anything.
    pub(super) fn request(&self, wanted: Parts, reading: u32) -> Option<ReadRequest> {
        let fresh = if self.fresh.0 == reading { self.fresh.1 } else { Parts::empty() };
        let parts = wanted - self.valid - fresh;
        (!parts.is_empty() && self.presence != Presence::Gone).then(|| ReadRequest {
            pid: self.pid(),
            tasks: self.threads(),
            parts,
            is_bodiless: self.is_bodiless(),
            is_active: self.has_clock_moved && self.clock.is_some(),
            thread_scan: self.thread_scan,
            skip_address_space: false,
        })
    }

    pub(super) fn update(&mut self, result: ReadResult, reading: u32) {
        let ReadResult { parts, clock, at, .. } = result;
        if let Some(stat) = &result.stat {
            self.update_stat(stat, clock, at);
        } else if clock.is_some() && self.note_clock(clock, at) {
            self.forget_earlier_readings();
        }
        self.thread_scan = result.thread_scan;
        self.mark_fresh(parts, reading);
        if !result.has_passing_gap {
            self.valid |= parts & Parts::CHANGES_ONLY_WHEN_RUNNING;
        }

        let process = &mut self.counted.process;
        let earlier_program = process.program.clone();
        parts.details().for_each(|detail| process.copy_details(&result.process, &[detail]));
        if parts.contains(Parts::STAT) {
            process.name = result.process.name;
        }
        // An unchanged program keeps its `Arc`, by which the alert rules know it.
        if process.program == earlier_program {
            process.program = earlier_program;
        }
        if let Some(exe) = result.exe {
            self.update_exe(exe);
        }
        // Only root may read the counters of a zombie, and they no longer move.
        let io = result.io.filter(|io| io.required().is_ok() || !self.counted.process.is_zombie);
        self.counted.counters.io = io.unwrap_or(self.counted.counters.io);
        if let Some(channels) = result.channels {
            self.channels = channels;
        }
        self.hints.update(parts, |hint| result.hints.has(hint));
        if parts.contains(Parts::CGROUP) {
            self.groups = result.groups;
        }
        if parts.contains(Parts::MOUNT_NAMESPACE) {
            self.namespaces.mount = result.namespaces.mount;
        }
        if parts.contains(Parts::NETWORK_NAMESPACE) {
            self.namespaces.network = result.namespaces.network;
        }
    }

    /// What could not be read again is unknown, not what it once was. The rest stays as it is.
    pub(super) fn withhold(&mut self, parts: Parts, cause: Cause, reading: u32) {
        let (pid, process) = (self.pid(), &mut self.counted.process);
        parts.details().for_each(|detail| process.withhold(detail, cause));
        let gap = |source: Source| source.gap(cause).of(pid);
        if parts.contains(Parts::STAT) {
            self.unreadable = Some(cause);
            if self.clock.is_none() {
                self.counted.counters.cpu_ns = Observed::missing(gap(Source::CpuTime));
            }
        }
        if parts.contains(Parts::IO) {
            self.counted.counters.io = Observed::missing(gap(Source::Io));
        }
        if parts.contains(Parts::CHANNELS) {
            self.channels = Observed::missing(gap(Source::Descriptors));
        }
        self.valid
            .set(Parts::CHECKED_EXE, self.has(Parts::CHECKED_EXE) && !parts.contains(Parts::EXE));
        self.groups.take_if(|_| parts.contains(Parts::CGROUP));
        self.hints.update(parts, |_| true);
        if parts.contains(Parts::MOUNT_NAMESPACE) {
            self.namespaces.mount = Observed::missing(gap(Source::Namespaces));
        }
        if parts.contains(Parts::NETWORK_NAMESPACE) {
            self.namespaces.network = Observed::missing(gap(Source::Sockets));
        }
        self.mark_fresh(parts, reading);
    }

    fn update_stat(&mut self, stat: &Stat, clock: Option<u64>, at: Duration) {
        // Another start time means that the pid has been reused.
        if self.presence == Presence::Present && self.counted.process.started != Some(stat.started)
        {
            *self = Self::new(self.pid());
        }
        let is_zombie = stat.state == State::Zombie;
        // A run that `stat` shows and the clock has missed would leave all the rest stale.
        let has_changed =
            is_zombie != self.counted.process.is_zombie || stat.fingerprint != self.fingerprint;
        (self.fingerprint, self.stack) = (stat.fingerprint, stat.stack);
        if self.note_clock(clock, at) || has_changed {
            self.forget_earlier_readings();
        }
        stat.describe(&mut self.counted.process);
        (self.presence, self.unreadable) = (Presence::Present, None);
        (self.task_id, self.state, self.threads) = (stat.task_id, stat.state, stat.threads);
        self.counted.counters.cpu_ns = Observed::known(clock.unwrap_or(stat.cpu_ns));
        self.counted.counters.children_cpu_ns = stat.children_cpu_ns;
    }

    /// Others can rename or delete an executable while its process sleeps.
    fn update_exe(&mut self, exe: Observed<Option<RawText>>) {
        let program = &mut self.counted.process.program;
        if self.valid.contains(Parts::PROGRAM)
            && let Ok(known) = program.as_ref().required()
            && known.exe != exe
        {
            *program = Observed::known(Arc::new(Program { exe, ..Program::clone(known) }));
            self.valid -= Parts::CHECKED_EXE;
        }
    }

    /// Says whether the process may have run since the last look.
    fn note_clock(&mut self, clock: Option<u64>, now: Duration) -> bool {
        let has_run = clock.is_none() || clock != self.clock;
        self.has_clock_moved |= has_run && self.clock.is_some();
        self.clock = clock;
        let counters = &mut self.counted.counters;
        (counters.at, counters.cpu_ns) = (now, clock.map_or(counters.cpu_ns, Observed::known));
        has_run
    }

    pub(super) fn assign_groups(&mut self, groups: &Arc<Groups>, reading: u32) {
        self.counted.process.cgroups = Observed::known(groups.masked.clone());
        self.groups = Some(groups.clone());
        self.mark_fresh(Parts::CGROUP, reading);
    }

    /// Has `parts` count as read in this reading.
    pub(super) fn mark_fresh(&mut self, parts: Parts, reading: u32) {
        let earlier = if self.fresh.0 == reading { self.fresh.1 } else { Parts::empty() };
        self.fresh = (reading, earlier | parts);
    }

    fn threads(&self) -> Tasks {
        Tasks { first: self.task_id, are_several: self.threads > 1 }
    }

    fn is_bodiless(&self) -> bool {
        self.counted.process.kernel_thread || self.counted.process.is_zombie
    }
}
