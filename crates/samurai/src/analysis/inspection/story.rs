//! What a process waits for, what that one waits for in turn, and so on for a few steps.

use super::party::Party;
use super::waiting::Waiting;
use crate::reading::Reading;

const MAX_STEPS: usize = 4;

pub(crate) struct Story {
    steps: Vec<(Party, Waiting)>,
}

impl Waiting {
    pub(crate) fn with_further_waits(mut self, reading: &Reading) -> Self {
        self.further = self.party.clone().and_then(|party| Story::of(party, reading).text());
        self
    }
}

impl Story {
    pub(crate) fn of(first: Party, reading: &Reading) -> Self {
        let (mut steps, mut next) = (Vec::<(Party, Waiting)>::new(), Some(first));
        while let Some(party) =
            next.filter(|it| steps.len() < MAX_STEPS && steps.iter().all(|(told, _)| told != it))
            && let Some(waiting) = Waiting::of_process(party.pid, reading)
        {
            next = waiting.party.clone();
            steps.push((party, waiting));
        }
        Self { steps }
    }

    /// `None` if the first process is at work.
    pub(crate) fn text(&self) -> Option<String> {
        let sentences =
            self.steps.iter().map(|(party, waiting)| format!("{party} {}", waiting.what));
        sentences.reduce(|story, sentence| story + "; " + &sentence)
    }

    /// The processes, if each waits for the next alone and the last for the first.
    pub(crate) fn ring(&self) -> Option<Vec<&Party>> {
        let is_certain =
            |(_, it): &(Party, Waiting)| matches!(it.on, "pipe" | "child") && it.others.is_empty();
        let closes = self.steps.last()?.1.party.as_ref() == Some(&self.steps.first()?.0);
        (closes && self.steps.iter().all(is_certain))
            .then(|| self.steps.iter().map(|(party, _)| party).collect())
    }
}
