//! Who answers for a finding. Blame needs evidence: a real share of the trouble.

use crate::Text;
use crate::analysis::groups::{Group, heaviest_groups};
use crate::analysis::rank::{Metric, heaviest};
use crate::machine::{Gap, Process};
use crate::reading::Reading;

const MAX_BLAMED: usize = 4;
/// The least part of the trouble that a program must have.
const REAL_SHARE: f64 = 0.1;

#[derive(Default)]
pub(crate) struct Blame {
    /// The culprit first. They have the details of `Scene::processes`.
    pub(crate) processes: Vec<Process>,
    /// Many processes of one name, when ending the heaviest would not help.
    pub(crate) crowd: Option<Crowd>,
}

pub(crate) struct Crowd {
    pub(crate) name: Text,
    pub(crate) metric: Metric,
    pub(crate) members: Vec<Process>,
}

/// How much there is to be explained, in the unit of `metric`.
pub(super) struct Trouble {
    pub(super) metric: Metric,
    pub(super) amount: f64,
    /// The part of it that is known not to be the suspects'.
    pub(super) elsewhere: f64,
}

impl Blame {
    /// For processes that are the trouble itself.
    pub(super) fn these<'a>(processes: impl IntoIterator<Item = &'a Process>) -> Self {
        Self { processes: processes.into_iter().take(MAX_BLAMED).cloned().collect(), crowd: None }
    }

    /// The heaviest processes, without bystanders that weigh under a tenth of the first.
    pub(crate) fn heaviest<'a>(
        processes: impl IntoIterator<Item = &'a Process>,
        metric: Metric,
        reading: &Reading,
    ) -> Self {
        let weight = |process: &Process| metric.weight(process).noted(reading);
        let ranked = heaviest(processes, MAX_BLAMED, weight);
        let floor = ranked.first().and_then(|first| weight(first)).unwrap_or_default() / 10.0;
        Self::these(ranked.into_iter().filter(|process| weight(process) >= Some(floor.max(1.0))))
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.processes.is_empty()
    }
}

impl Trouble {
    /// Workers of one name count together. A program that is dwarfed by what lies elsewhere is a
    /// bystander, even if it is the heaviest in view.
    pub(super) fn blame<'a>(
        &self,
        suspects: impl IntoIterator<Item = &'a Process>,
        reading: &Reading,
    ) -> Result<Blame, Gap> {
        let floor = (self.amount * REAL_SHARE).max(self.elsewhere / 2.0).max(1.0);
        let mut programs =
            heaviest_groups(suspects, |process| &process.name, self.metric, MAX_BLAMED, reading)?;
        programs.retain(|program| program.weight >= floor);
        let members = programs.iter().flat_map(|program| program.members.iter().copied());
        let crowd =
            programs.first().filter(|program| self.is_spread(program)).map(|program| Crowd {
                name: program.key.clone(),
                metric: self.metric,
                members: program.members.iter().copied().cloned().collect(),
            });
        Ok(Blame { crowd, ..Blame::heaviest(members, self.metric, reading) })
    }

    /// Whether the others together weigh at least half as much as the heaviest.
    fn is_spread(&self, program: &Group<&Text>) -> bool {
        // The group's total has noted the members whose weight is unknown.
        let weights =
            || program.members.iter().filter_map(|it| self.metric.weight(it).ignoring_gap());
        program.members.len() > MAX_BLAMED
            && weights().sum::<f64>() >= 1.5 * weights().fold(0.0, f64::max)
    }
}
