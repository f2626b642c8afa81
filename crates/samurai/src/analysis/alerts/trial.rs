//! Judging in two steps: nearly all processes at a glance, and then the doubtful with their CPU use.

use std::sync::Arc;
use std::time::Duration;

use super::circumstances::Company;
use super::profile::{Judged, Profile, Profiles};
use super::sign::Charge;
use crate::Pid;
use crate::analysis::rank;
use crate::machine::{Detail, Gap, Process};
use crate::reading::Reading;

const CLOSER_DETAILS: &[Detail] = &[Detail::Program, Detail::Exe, Detail::Cpu];

#[derive(Default)]
pub(super) struct Trial {
    /// How many there were in all.
    pub(super) processes: usize,
    company: Company,
    charges: Vec<Charge>,
    gaps: Vec<Gap>,
    /// In pid order, those whose place needs a closer look.
    doubtful: Vec<(Pid, Arc<Profile>)>,
}

impl Trial {
    /// Judges all but the doubtful. `processes` must be in pid order.
    pub(super) fn of(processes: &[&Process], profiles: &mut Profiles, now: Duration) -> Self {
        let all = profiles.of(processes);
        let company = Company::of(processes, &all, now);
        let mut trial = Self { processes: processes.len(), company, ..Self::default() };
        for judged in all {
            if judged.profile.placement.needs_a_closer_look() {
                trial.doubtful.push((judged.process.pid, judged.profile));
            } else {
                trial.charge(&judged);
            }
        }
        trial
    }

    pub(super) fn doubtful(&self) -> Vec<Pid> {
        self.doubtful.iter().map(|(pid, _)| *pid).collect()
    }

    /// Judges the doubtful, which must be among `processes`, and gives the charges against all.
    pub(super) fn finish(
        mut self,
        processes: &[Process],
        reading: &Reading,
    ) -> Result<Vec<Charge>, Gap> {
        let doubtful = std::mem::take(&mut self.doubtful).into_iter();
        let doubtful = Vec::from_iter(doubtful.filter_map(|(pid, profile)| {
            Some(Judged { process: rank::find(processes, pid)?, profile, cpu: None })
        }));
        // Asking for a rate may mean waiting for one.
        let again = match doubtful[..] {
            [] => Vec::new(),
            _ => reading.with_details(doubtful.iter().map(|it| it.process), CLOSER_DETAILS)?,
        };
        for mut judged in doubtful {
            if let Some(later) = rank::find(&again, judged.process.pid) {
                judged.update(later);
            }
            self.charge(&judged);
        }
        self.gaps.into_iter().for_each(|gap| reading.note_gap(gap));
        self.charges.extend(self.company.into_storms());
        Ok(self.charges)
    }

    fn charge(&mut self, judged: &Judged) {
        let Process { pid, name, .. } = judged.process;
        for sign in self.company.signs(judged, &mut self.gaps) {
            self.charges.push(Charge { pid: *pid, name: name.clone(), sign });
        }
    }
}
