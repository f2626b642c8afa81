//! What is remembered of one process between readings.

use std::time::Duration;

use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::{Identity, IoRate, Process, State};

use super::Access;
use super::cgroup::{self, Limited};
use super::marks::Marks;
use super::survey::{Basics, CpuClock, Order, Parts, Survey};

const NS_PER_PERCENT: f64 = 1e7;

pub(super) struct Entry {
    pub(super) process: Process,
    clock: CpuClock,
    /// The id whose folder in `/proc` has the process's details.
    folder: Pid,
    /// Of [`Parts::SELF_MADE`], those that may have changed since they were read.
    stale: Parts,
    /// The clock at which the program was read.
    program_as_of: Option<u64>,
    pub(super) presence: Presence,
    work: Work,
    work_at: Duration,
    marks: Marks<Work>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Presence {
    /// Only its pid is known so far.
    Unread,
    Present,
    Gone,
}

/// A process's counters.
#[derive(Clone, Copy, Default)]
struct Work {
    cpu_ns: u64,
    children_cpu_ns: u64,
    /// Read and written. The kernel adds a child's to its parent's when that reaps it.
    io: Option<[u64; 2]>,
}

impl Entry {
    pub(super) fn new(pid: Pid) -> Option<Self> {
        Some(Self::with_clock(pid, CpuClock::of(pid)?))
    }

    fn with_clock(pid: Pid, clock: CpuClock) -> Self {
        let (work, work_at, marks) = Default::default();
        let process = Process { pid, ..Process::default() };
        Self {
            process,
            clock,
            folder: pid,
            stale: Parts::SELF_MADE,
            program_as_of: None,
            presence: Presence::Unread,
            work,
            work_at,
            marks,
        }
    }

    /// A process whose clock stands still has not run, so it has changed nothing about itself.
    pub(super) fn check_clock(&mut self, now: Duration) {
        let Some(cpu_ns) = self.clock.read() else {
            self.presence = Presence::Gone;
            return;
        };
        // The clock of a process that is on a core moves only at the scheduler's tick.
        if cpu_ns != self.work.cpu_ns || self.process.state == State::Run {
            self.doubt();
        }
        (self.work.cpu_ns, self.work_at) = (cpu_ns, now);
    }

    /// Has every part read again, if it is wanted.
    pub(super) fn doubt(&mut self) {
        self.stale = Parts::SELF_MADE;
    }

    /// Has the program read again, even if the process does not run.
    pub(super) fn doubt_program(&mut self) {
        self.stale |= Parts::PROGRAM;
        self.program_as_of = None;
    }

    /// What has to be read for `wanted` to be current, if anything.
    pub(super) fn order(&self, wanted: Parts) -> Option<Order> {
        let mut parts = wanted - (Parts::SELF_MADE - self.stale);
        // `stat` has the resident size too, but only roughly. That will do for a first sight.
        if parts.intersects(Parts::STAT | Parts::PROGRAM) && self.presence == Presence::Present {
            parts |= Parts::MEMORY;
        }
        let Self { clock, folder, program_as_of, .. } = *self;
        let order =
            Order { pid: self.process.pid, folder, clock, parts, program_as_of, careful: false };
        (!parts.is_empty() && self.presence != Presence::Gone).then_some(order)
    }

    pub(super) fn update(&mut self, survey: Survey, access: &mut Access, limited: &[Limited]) {
        let parts = survey.parts;
        if let Some(basics) = survey.basics {
            self.update_basics(&basics);
            self.folder = survey.folder;
        }
        if parts.intersects(Parts::SELF_MADE) {
            if survey.cpu_ns != self.work.cpu_ns {
                self.doubt();
            }
            (self.work.cpu_ns, self.work_at) = (survey.cpu_ns, survey.at);
            self.stale -= parts;
        }
        if survey.program_stands {
            self.stale -= Parts::PROGRAM;
        } else if parts.contains(Parts::PROGRAM) {
            // A running process can go on changing while its clock reads the same.
            self.program_as_of = Some(survey.cpu_ns).filter(|_| self.process.state != State::Run);
        }
        if parts.contains(Parts::IO) {
            self.work.io = survey.io;
        }

        let process = &mut self.process;
        if let Some(read) = survey.identity {
            let mut identity = Identity::clone(&process.program);
            if parts.contains(Parts::PROGRAM) {
                identity = Identity {
                    user: read.uid.and_then(|uid| access.user_name(uid)),
                    ..Identity::clone(&read)
                };
                process.descriptors = survey.descriptors;
            }
            if parts.contains(Parts::STAT) && !survey.program_stands {
                identity.name = read.name;
            }
            if parts.contains(Parts::EXE) {
                identity.exe = read.exe;
            }
            if parts.contains(Parts::CWD) {
                identity.cwd = read.cwd;
            }
            process.program.set(identity);
        }
        if parts.intersects(Parts::STAT | Parts::MEMORY) {
            process.memory = survey.memory;
        }
        if parts.contains(Parts::PROPORTIONAL_MEMORY) {
            process.proportional_memory = survey.proportional_memory;
        }
        if parts.contains(Parts::CGROUP) {
            let cgroups = survey.cgroups.unwrap_or_default();
            process.cgroup = cgroup::label(&cgroups);
            process.shares_limits = limited.iter().any(|limited| limited.contains(&cgroups));
        }
        if process.program.uid.is_some() && process.program.user.is_none() {
            access.unanswered.insert(process.pid);
            self.doubt_program();
        }
    }

    fn update_basics(&mut self, basics: &Basics) {
        // Another start time means that the pid has been reused.
        if self.presence == Presence::Unread || basics.started != self.process.started {
            *self = Self {
                presence: Presence::Present,
                ..Self::with_clock(self.process.pid, self.clock)
            };
            self.marks.mark(basics.started, Work { io: Some([0, 0]), ..Work::default() });
        }
        let process = &mut self.process;
        (process.state, process.kernel_thread) = (basics.state, basics.kernel_thread);
        (process.ppid, process.group, process.session) =
            (basics.ppid, basics.group, basics.session);
        (process.threads, process.started) = (basics.threads, basics.started);
        self.work.children_cpu_ns = basics.children_cpu_ns;
    }

    /// What could not be read again is unknown, not what it once was.
    pub(super) fn forget(&mut self, parts: Parts) {
        let process = &mut self.process;
        if parts.contains(Parts::STAT) {
            process.state = State::Unknown;
        }
        if parts.contains(Parts::PROGRAM) {
            process
                .program
                .set(Identity { name: process.program.name.clone(), ..Identity::default() });
        }
        process.memory = process.memory.filter(|_| !parts.contains(Parts::MEMORY));
        process.proportional_memory = None;
        self.work.io = self.work.io.filter(|_| !parts.contains(Parts::IO));
    }

    pub(super) fn mark(&mut self) {
        self.marks.mark(self.work_at, self.work);
    }

    /// Without this, a whole life's work would show as a spike of the parent that reaps it.
    pub(super) fn discount_child(&mut self, child: &Self) {
        self.marks.combine(&child.marks, |own, child| {
            own.children_cpu_ns += child.cpu_ns + child.children_cpu_ns;
            if let (Some(own), Some(child)) = (&mut own.io, child.io) {
                *own = [own[0] + child[0], own[1] + child[1]];
            }
        });
    }

    pub(super) fn update_rates(&mut self) {
        let Some((window, before)) = self.marks.start(self.work_at) else { return };
        let percent = |before, after| (window.per_second(before, after) / NS_PER_PERCENT) as f32;
        self.process.cpu = Some(percent(before.cpu_ns, self.work.cpu_ns));
        self.process.children_cpu = percent(before.children_cpu_ns, self.work.children_cpu_ns);
        self.process.io = before.io.zip(self.work.io).map(|(before, after)| IoRate {
            read_bytes_per_sec: window.per_second(before[0], after[0]) as u64,
            write_bytes_per_sec: window.per_second(before[1], after[1]) as u64,
        });
    }
}
