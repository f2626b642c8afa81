//! The one place that turns gaps into sentences.

use std::collections::{BTreeMap, BTreeSet};

use crate::machine::{Cause, Gap, Source};
use crate::units::{counted, listing};
use crate::{Pid, Text};

#[derive(Default)]
pub(super) struct Notes {
    sentences: Vec<String>,
    /// One note for each cause, so that an answer has few.
    by_cause: BTreeMap<Cause, Unread>,
    by_name: BTreeMap<Gap, BTreeSet<Text>>,
}

#[derive(Default)]
struct Unread {
    of_machine: BTreeSet<Source>,
    of_processes: BTreeSet<Source>,
    pids: Vec<Pid>,
}

impl Notes {
    pub(super) fn add_sentence(&mut self, sentence: String) {
        if !self.sentences.contains(&sentence) {
            self.sentences.push(sentence);
        }
    }

    pub(super) fn add_gap(&mut self, gap: Gap) {
        let unread = self.by_cause.entry(gap.cause).or_default();
        let sources =
            if gap.pid().is_some() { &mut unread.of_processes } else { &mut unread.of_machine };
        sources.insert(gap.source);
        unread.pids.extend(gap.pid());
    }

    pub(super) fn add_named(&mut self, gap: Gap, name: &Text) {
        self.by_name.entry(gap).or_default().insert(name.brief());
    }

    pub(super) fn has_gaps_in(&self, pid: Pid) -> bool {
        self.by_cause.values().any(|unread| unread.pids.contains(&pid))
    }

    pub(super) fn into_sentences(self) -> Vec<String> {
        let unread = self.by_cause.into_iter().map(|(cause, unread)| unread.sentence(cause));
        let named = self.by_name.into_iter().filter_map(|(gap, names)| about_names(gap, &names));
        unread.chain(named).chain(self.sentences).collect()
    }
}

impl Unread {
    fn sentence(mut self, cause: Cause) -> String {
        self.pids.sort_unstable();
        self.pids.dedup();
        let nouns = |sources: &BTreeSet<Source>| listing(sources.iter().map(|it| it.noun()), "or");
        let of_machine = (!self.of_machine.is_empty()).then(|| nouns(&self.of_machine));
        let of_processes = (!self.pids.is_empty()).then(|| {
            format!("{} of {}", nouns(&self.of_processes), counted(self.pids.len(), "process"))
        });
        let what = Vec::from_iter(of_machine.into_iter().chain(of_processes)).join(", nor the ");
        format!("Partial view: could not read the {what}: {}.", cause.explanation())
    }
}

fn about_names(gap: Gap, names: &BTreeSet<Text>) -> Option<String> {
    let (first, noun) = (names.first()?, gap.source.noun());
    let sentence = match gap.cause {
        Cause::NoAnswer => format!("{first} does not answer, so its {noun} is unknown."),
        cause => format!("The {noun} of {first} is unknown: {}.", cause.explanation()),
    };
    Some(match names.len() - 1 {
        0 => sentence,
        others => format!("{sentence} The same goes for {others} more."),
    })
}
