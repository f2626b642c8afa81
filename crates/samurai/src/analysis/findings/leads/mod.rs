//! What is unusual, but may be meant so.
//!
//! A backup that holds a lock and a pool of idle connections are both normal, until someone says
//! that saving hangs. Only whoever knows the complaint can tell, so these are no findings.

mod connections;
mod files;
mod growth;
mod links;
mod titles;
mod waits;

use std::collections::HashSet;

use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::inspection::{Party, Story};
use crate::machine::{Detail, Process};
use crate::{OrderBy, Pid};

const CMD_BYTES: usize = 120;
const MAX_LEADS: usize = 6;
/// Beside a finding that names a culprit.
const MAX_FURTHER_LEADS: usize = 3;

pub(crate) struct Lead {
    pub(crate) pid: Pid,
    /// A sentence without its subject.
    pub(crate) what: String,
}

/// A lead whose story has not been read.
struct Sign {
    oddity: Oddity,
    pid: Pid,
    what: String,
    /// The process whose waits tell more.
    leads_to: Option<Pid>,
}

/// The rarest on a healthy machine come first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
enum Oddity {
    HeldUp,
    Unanswered,
    PilingUp,
    Growing,
    BusyForAClient,
    WritesOldFile,
    IdleConnections,
    HoldsLock,
    OddPlace,
    WaitsForInput,
}

pub(crate) fn leads<'a>(scene: &Scene, findings: impl Iterator<Item = &'a Finding>) -> Vec<Lead> {
    let blamed = Vec::from_iter(
        findings.filter(|it| it.accuses()).filter_map(|it| Some(it.blame.processes.first()?.pid)),
    );
    let most = if blamed.is_empty() { MAX_LEADS } else { MAX_FURTHER_LEADS };
    let kinds = [
        waits::signs,
        files::signs,
        growth::signs,
        titles::signs,
        connections::signs,
        links::signs,
    ];
    let mut signs = Vec::from_iter(kinds.into_iter().flat_map(|signs| signs(scene)));
    // A finding tells what its culprit waits for.
    signs.retain(|sign| sign.oddity != Oddity::WaitsForInput || !blamed.contains(&sign.pid));
    signs.order_by_key(|sign| sign.oddity);
    // One worker stands for the others of its name.
    let mut told = HashSet::new();
    signs.retain(|sign| {
        scene.process(sign.pid).is_some_and(|it| told.insert((&it.name, sign.oddity)))
    });
    scene.reading.keep_first(&mut signs, most, "leads");
    signs.into_iter().map(|sign| sign.with_story(scene)).collect()
}

/// A clause with the command line of `process`, or nothing.
pub(super) fn running(process: &Process, scene: &Scene) -> String {
    let read = scene.reading.process(process.pid, &[Detail::Program]).ok();
    let cmd = read.as_ref().and_then(|process| process.cmd().noted(scene.reading)?);
    cmd.map(|cmd| format!(", running `{}`", cmd.abridged(CMD_BYTES))).unwrap_or_default()
}

impl Sign {
    fn with_story(self, scene: &Scene) -> Lead {
        let other = self.leads_to.and_then(|pid| scene.process(pid));
        let story = other.and_then(|other| Story::of(Party::of(other), scene.reading).text());
        let what = story.iter().fold(self.what, |what, story| what + "; " + story);
        Lead { pid: self.pid, what }
    }
}
