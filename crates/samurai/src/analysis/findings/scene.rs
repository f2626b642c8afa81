//! What every check looks at.

use std::cell::{OnceCell, RefCell};
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use crate::analysis::history::{History, OomCounts};
use crate::analysis::{Thresholds, rank};
use crate::machine::{
    Confinement, CpuUse, Detail, Gap, Hint, KernelEvent, LimitScope, Limits, Observed, Process,
    Scope, Socket, SocketQuery, State, UnixListener,
};
use crate::reading::Reading;
use crate::{OrderBy, Pid, lineage, lock};

/// Long enough for a burst to drain, and short enough for several in one call.
const MOMENT: Duration = Duration::from_millis(300);

const SHORTLIST: usize = 48;

pub(crate) struct Scene<'a, 'm> {
    pub(super) reading: &'a Reading<'m>,
    pub(super) thresholds: Thresholds,
    /// Nothing may be read while this is locked.
    pub(super) history: &'a Mutex<History>,
    pub(super) kernel_log: Observed<Vec<KernelEvent>>,
    /// For how long the sampler has watched.
    pub(crate) watched: Duration,
    /// The kinds for which it has not watched long enough to judge what it sees.
    pub(super) undecided: RefCell<BTreeSet<&'static str>>,
    own_pid: Pid,
    processes: Result<Vec<Process>, Gap>,
    limits: OnceCell<Result<Limits, Gap>>,
    sockets: OnceCell<Result<Vec<Socket>, Gap>>,
    unix_listeners: OnceCell<Vec<UnixListener>>,
    with_holdings: OnceCell<Vec<Pid>>,
    held_up: OnceCell<Vec<Pid>>,
    shortlist: OnceCell<Vec<Process>>,
}

impl<'a, 'm> Scene<'a, 'm> {
    pub(crate) fn new(
        reading: &'a Reading<'m>,
        thresholds: Thresholds,
        history: &'a Mutex<History>,
    ) -> Self {
        let processes =
            reading.processes(&[Detail::Cpu, Detail::Io, Detail::Threads, Detail::Descriptors]);
        // Rates are read now, so that no check's wait comes between them and the processes'.
        let _ = (reading.cpu(), reading.disks());
        let (counts, now) = (OomCounts::read(reading), reading.uptime());
        let kernel_log = reading.gauge(|it| it.kernel_log());
        let own_pid = reading.own_pid();
        let mut locked = lock(history);
        locked.oom_kills.update(counts, now, None);
        let watched = locked.watched(now);
        let (undecided, limits, held_up, shortlist, with_holdings) = Default::default();
        let (sockets, unix_listeners) = Default::default();
        Self {
            reading,
            thresholds,
            history,
            kernel_log,
            watched,
            undecided,
            own_pid,
            processes,
            limits,
            held_up,
            shortlist,
            with_holdings,
            sockets,
            unix_listeners,
        }
    }

    /// Those of every group in view, and the cores that the server is confined to.
    pub(super) fn limits(&self) -> Result<&Limits, Gap> {
        let limits = self.limits.get_or_init(|| {
            let mut all = self.reading.limits_of(LimitScope::All).required()?;
            let own =
                self.reading.limits().noted(self.reading).into_iter().flat_map(|own| &own.cpu);
            all.cpu.retain(|limit| matches!(limit.confinement, Confinement::Quota(_)));
            all.cpu.extend(
                own.filter(|limit| matches!(limit.confinement, Confinement::Cores(_))).cloned(),
            );
            Ok(all)
        });
        limits.as_ref().map_err(|gap| *gap)
    }

    /// A suspect.
    pub(super) fn process(&self, pid: Pid) -> Option<&Process> {
        rank::find(self.processes().ok()?, pid).filter(|_| pid != self.own_pid)
    }

    /// For how long the process is known not to have run.
    pub(super) fn idle(&self, process: &Process) -> Duration {
        process.cpu.noted(self.reading).map(CpuUse::idle).unwrap_or_default()
    }

    pub(super) fn is_still(&self, process: &Process) -> bool {
        self.idle(process) >= CpuUse::STILL
    }

    /// Until a wait can have lasted, it matters only in a process with files or threads of its own.
    pub(super) fn possible_waiters(&self) -> Scope<'_> {
        if self.watched >= CpuUse::STILL { Scope::All } else { Scope::Only(self.with_holdings()) }
    }

    /// Those that may have more than one thread and their three standard streams, in pid order.
    pub(super) fn with_holdings(&self) -> &[Pid] {
        self.with_holdings.get_or_init(|| {
            let has_more = |it: &&Process| {
                it.descriptors.noted(self.reading).is_none_or(|open| open > 3)
                    || it.threads.noted(self.reading) > Some(1)
            };
            self.suspects().filter(has_more).map(|process| process.pid).collect()
        })
    }

    /// A first look for all checks. Listing connections is slow, so it is done only if someone has any.
    pub(super) fn sockets(&self) -> Result<&[Socket], Gap> {
        let sockets = self.sockets.get_or_init(|| match self.with_holdings() {
            [] => self.reading.sockets(SocketQuery::BackedUp),
            pids => self
                .reading
                .gauge_list(|it| it.sockets(SocketQuery::All, Scope::Only(pids)))
                .required(),
        });
        sockets.as_deref().map_err(|gap| *gap)
    }

    /// The same sockets, for a sentence that can do without them.
    pub(super) fn known_sockets(&self) -> &[Socket] {
        Observed::from(self.sockets()).noted(self.reading).unwrap_or_default()
    }

    pub(super) fn unix_listeners(&self) -> &[UnixListener] {
        self.unix_listeners.get_or_init(|| match self.with_holdings() {
            [] => Vec::new(),
            pids => {
                let read = self.reading.gauge_list(|it| it.unix_listeners(Scope::Only(pids)));
                read.noted(self.reading).unwrap_or_default()
            }
        })
    }

    /// Those that wait for room to write, or for a named pipe's other end, in pid order.
    pub(super) fn held_up(&self) -> &[Pid] {
        self.held_up.get_or_init(|| self.hinted(Hint::HeldUp, self.possible_waiters()))
    }

    /// Those of `processes` that have the hint, in the same order.
    pub(super) fn with_hint<'p>(
        &self,
        hint: Hint,
        processes: impl IntoIterator<Item = &'p Process>,
    ) -> Vec<&'p Process> {
        let mut processes = Vec::from_iter(processes);
        let pids = Vec::from_iter(processes.iter().map(|process| process.pid));
        let hinted = self.hinted(hint, Scope::Only(&pids));
        processes.retain(|process| hinted.binary_search(&process.pid).is_ok());
        processes
    }

    fn hinted(&self, hint: Hint, scope: Scope) -> Vec<Pid> {
        self.reading.gauge_list(|it| it.hinted(hint, scope)).noted(self.reading).unwrap_or_default()
    }

    /// The few suspects that get a closer look. Trouble is likeliest in what has run lately, and
    /// hardly possible in a process that has nothing but its three standard streams.
    pub(super) fn shortlist(&self) -> &[Process] {
        self.shortlist.get_or_init(|| {
            let mut parents = Vec::from_iter(self.suspects().filter_map(|process| process.ppid));
            parents.dedup();
            parents.sort_unstable();
            let has_something = |it: &&Process| {
                self.with_holdings().binary_search(&it.pid).is_ok()
                    || matches!(it.last_state, State::Stop | State::Tracing)
                    || parents.binary_search(&it.pid).is_ok()
                    || self.held_up().binary_search(&it.pid).is_ok()
            };
            let ours = Vec::from_iter(lineage(self.own_pid, |pid| {
                rank::find(self.processes().ok()?, pid)?.ppid
            }));
            let is_other =
                |it: &&Process| !it.kernel_thread && !it.is_zombie && !ours.contains(&it.pid);
            let mut all = Vec::from_iter(self.suspects().filter(is_other).filter(has_something));
            all.order_by_key(|it| (self.idle(it).as_secs() / 30, Reverse(it.started)));
            all.into_iter().take(SHORTLIST).cloned().collect()
        })
    }

    pub(super) fn wait_a_moment(&self) {
        self.reading.release();
        if !self.reading.is_out_of_time() && !self.reading.caller().is_cancelled() {
            self.reading.caller().pause(MOMENT);
        }
    }

    /// For a state that would be a finding if it had `lasted` for as long as is `needed`. If it is
    /// as old as the watch, it may be much older, and the answer says so.
    pub(super) fn too_soon_to_tell<T>(
        &self,
        kind: &'static str,
        lasted: Duration,
        state: &str,
        needed: Duration,
    ) -> Option<T> {
        if self.watched < needed && lasted >= self.watched {
            self.undecided.borrow_mut().insert(kind);
            self.reading.note(format!(
                "Just now {state}. That may be brief; a server that has run for {} s can tell.",
                needed.as_secs()
            ));
        }
        None
    }

    /// All of them in pid order, with their CPU, I/O, and counts of threads and descriptors.
    pub(super) fn processes(&self) -> Result<&[Process], Gap> {
        self.processes.as_deref().map_err(|gap| *gap)
    }

    /// Those that can be blamed: not the server, whose looking is no cause of what it is asked
    /// about. A finding stands without them, so a gap is only noted.
    pub(crate) fn suspects(&self) -> impl Iterator<Item = &Process> {
        let processes = Observed::from(self.processes()).noted(self.reading);
        processes.unwrap_or_default().iter().filter(|process| process.pid != self.own_pid)
    }

    /// The suspects of one name, with their programs.
    pub(super) fn suspects_named(&self, name: &str) -> Vec<Process> {
        let named = self.suspects().filter(|process| &*process.name == name);
        let named = self.reading.with_details(named, &[Detail::Program]);
        Observed::from(named).noted(self.reading).unwrap_or_default()
    }

    /// The suspects with more details.
    pub(super) fn suspects_with(&self, details: &[Detail]) -> Vec<Process> {
        let suspects = self.reading.with_details(self.suspects(), details);
        Observed::from(suspects).noted(self.reading).unwrap_or_default()
    }
}
