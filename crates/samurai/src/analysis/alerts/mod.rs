//! The ten alert rules. They are heuristics, judged afresh on every call.

mod circumstances;
mod commands;
mod placement;
mod profile;
mod programs;
mod sign;
mod trial;

use std::cmp::Reverse;
use std::sync::Mutex;

use serde::{Serialize, Serializer};

pub(crate) use placement::{is_adopted, is_stray};
pub(crate) use profile::Profiles;
use sign::{Charge, Rule, Sign};
use trial::Trial;

use super::Severity;
use crate::machine::{Detail, Gap};
use crate::reading::Reading;
use crate::{OrderBy, Pid, Text, lock};

/// This many identical alerts become one.
const MIN_FOLD: usize = 5;
const DETAILS: &[Detail] = &[Detail::Program, Detail::Threads, Detail::Descriptors];

#[derive(Serialize)]
pub(crate) struct Alert {
    rule: Rule,
    pub(crate) severity: Severity,
    pub(crate) pid: Pid,
    process: Text,
    message: Message,
}

struct Message {
    sign: Sign,
    /// How many more processes it stands for.
    others: usize,
}

pub(crate) struct Verdicts {
    /// The worst first.
    pub(crate) alerts: Vec<Alert>,
    /// How many processes there are, judged or not.
    pub(crate) processes: usize,
}

pub(crate) fn judge(reading: &Reading, profiles: &Mutex<Profiles>) -> Result<Verdicts, Gap> {
    let (mut trial, now) = (Trial::default(), reading.uptime());
    let doubtful = reading.chosen_processes(DETAILS, |all| {
        trial = Trial::of(all, &mut lock(profiles), now);
        trial.doubtful()
    })?;
    let processes = trial.processes;
    Ok(Verdicts { alerts: folded(trial.finish(&doubtful, reading)?), processes })
}

/// What the rules have against a few processes, without the cost of reading all.
pub(crate) fn judge_few(pids: &[Pid], reading: &Reading) -> Result<Vec<Alert>, Gap> {
    // The rule for orphans needs pid 1.
    let processes = reading.processes_among(pids.iter().copied().chain([1]), DETAILS)?;
    let trial = Trial::of(&Vec::from_iter(&processes), &mut Profiles::default(), reading.uptime());
    let mut alerts = folded(trial.finish(&processes, reading)?);
    alerts.retain(|alert| pids.contains(&alert.pid));
    Ok(alerts)
}

/// The worst first, and many that are alike as one.
fn folded(mut charges: Vec<Charge>) -> Vec<Alert> {
    fn key(Charge { name, sign, .. }: &Charge) -> impl Ord {
        (Reverse(sign.severity), sign.rule, name, &sign.evidence)
    }
    charges.order_by(|a, b| key(a).cmp(&key(b)).then(a.pid.cmp(&b.pid)));
    let alike = charges.chunk_by(|a, b| key(a) == key(b));
    let runs = alike.flat_map(|run| run.chunks(if run.len() >= MIN_FOLD { run.len() } else { 1 }));
    let alerts = runs.filter_map(<[_]>::split_first).map(|(first, others)| Alert {
        rule: first.sign.rule,
        severity: first.sign.severity,
        pid: first.pid,
        process: first.name.brief(),
        message: Message { sign: first.sign.clone(), others: others.len() },
    });
    alerts.collect()
}

impl Alert {
    /// A sentence without its subject.
    pub(crate) fn evidence(&self) -> &str {
        &self.message.sign.evidence
    }
}

impl Verdicts {
    pub(crate) fn count(&self, severity: Severity) -> usize {
        self.alerts.iter().filter(|alert| alert.severity == severity).count()
    }
}

impl Serialize for Message {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let evidence = &self.sign.evidence;
        match self.others {
            0 => serializer.serialize_str(evidence),
            more => {
                serializer.collect_str(&format_args!("{evidence} (and {more} more of this name)"))
            }
        }
    }
}
