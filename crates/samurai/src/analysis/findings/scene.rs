//! What every check looks at.

use std::sync::Mutex;

use crate::analysis::Thresholds;
use crate::analysis::history::{History, OomCounts, OomKills};
use crate::machine::{Detail, Gap, Process};
use crate::reading::Reading;
use crate::{Pid, lock};

pub(crate) struct Scene<'a, 'm> {
    pub(super) reading: &'a Reading<'m>,
    pub(super) thresholds: Thresholds,
    pub(super) oom_kills: OomKills,
    own_pid: Pid,
    processes: Result<Vec<Process>, Gap>,
}

impl<'a, 'm> Scene<'a, 'm> {
    pub(crate) fn new(
        reading: &'a Reading<'m>,
        thresholds: Thresholds,
        history: &Mutex<History>,
    ) -> Self {
        let processes = reading.processes(&[Detail::Cpu, Detail::Io, Detail::Program]);
        let (counts, now) = (OomCounts::read(reading), reading.uptime());
        let oom_kills = {
            let mut history = lock(history);
            history.oom_kills.update(counts, now);
            history.oom_kills
        };
        Self { reading, thresholds, oom_kills, own_pid: reading.own_pid(), processes }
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
