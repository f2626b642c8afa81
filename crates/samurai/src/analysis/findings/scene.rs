//! What every check looks at.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;
use std::sync::Mutex;
use std::time::Duration;

use crate::analysis::history::{History, OomCounts};
use crate::analysis::{Thresholds, rank};
use crate::machine::{
    Confinement, Detail, Gap, KernelEvent, LimitScope, Limits, Observed, Process,
};
use crate::reading::Reading;
use crate::{Pid, lock};

/// Long enough for a burst to drain, and short enough for several in one call.
const MOMENT: Duration = Duration::from_millis(300);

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
}

impl<'a, 'm> Scene<'a, 'm> {
    pub(crate) fn new(
        reading: &'a Reading<'m>,
        thresholds: Thresholds,
        history: &'a Mutex<History>,
    ) -> Self {
        let processes =
            reading.processes(&[Detail::Cpu, Detail::Io, Detail::Program, Detail::Descriptors]);
        // Rates are read now, so that no check's wait comes between them and the processes'.
        let _ = (reading.cpu(), reading.disks());
        let (counts, now) = (OomCounts::read(reading), reading.uptime());
        let kernel_log = reading.gauge(|it| it.kernel_log());
        let own_pid = reading.own_pid();
        let mut locked = lock(history);
        locked.oom_kills.update(counts, now, None);
        let (watched, (undecided, limits)) = (locked.watched(now), Default::default());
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

    /// All of them in pid order, with their CPU, I/O and program.
    pub(super) fn processes(&self) -> Result<&[Process], Gap> {
        self.processes.as_deref().map_err(|gap| *gap)
    }

    /// Those that can be blamed: not the server, whose looking is no cause of what it is asked
    /// about. A finding stands without them, so a gap is only noted.
    pub(crate) fn suspects(&self) -> impl Iterator<Item = &Process> {
        let processes = self.processes().inspect_err(|&gap| self.reading.note_gap(gap));
        processes.unwrap_or_default().iter().filter(|process| process.pid != self.own_pid)
    }

    /// The suspects with more details.
    pub(super) fn suspects_with(&self, details: &[Detail]) -> Vec<Process> {
        let suspects = self.reading.with_details(self.suspects(), details);
        suspects.inspect_err(|&gap| self.reading.note_gap(gap)).unwrap_or_default()
    }
}
