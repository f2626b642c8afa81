//! The ten alert rules. They are heuristics, judged afresh on every call.

mod circumstances;
mod commands;
mod placement;
mod profile;
mod programs;
mod sign;

use std::cmp::Reverse;
use std::sync::Mutex;

use serde::{Serialize, Serializer};

pub(crate) use placement::{is_adopted, is_stray};
pub(crate) use profile::Profiles;
use sign::{Rule, Sign};

use super::Severity;
use crate::machine::{Detail, Gap, Process};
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
    judge_these(&reading.processes(DETAILS)?, profiles, reading)
}

/// What the rules have against a few processes, without the cost of reading all.
pub(crate) fn judge_few(pids: &[Pid], reading: &Reading) -> Result<Vec<Alert>, Gap> {
    // The rule for orphans needs pid 1.
    let processes = reading.processes_among(pids.iter().copied().chain([1]), DETAILS)?;
    let mut alerts = judge_these(&processes, &Mutex::default(), reading)?.alerts;
    alerts.retain(|alert| pids.contains(&alert.pid));
    Ok(alerts)
}

fn judge_these(
    processes: &[Process],
    profiles: &Mutex<Profiles>,
    reading: &Reading,
) -> Result<Verdicts, Gap> {
    let mut judged = lock(profiles).of(processes);
    let doubtful = judged.iter().filter(|it| it.profile.placement.needs_a_closer_look());
    let doubtful = Vec::from_iter(doubtful.map(|it| it.process));
    // Asking for a rate may mean waiting for one.
    let again = match doubtful[..] {
        [] => Vec::new(),
        _ => reading.with_details(doubtful, &[Detail::Program, Detail::Exe, Detail::Cpu])?,
    };
    for process in &again {
        if let Ok(index) = judged.binary_search_by_key(&process.pid, |it| it.process.pid) {
            judged[index].update(process);
        }
    }
    let mut signs = circumstances::signs(processes, &judged, reading);

    fn key<'a>((process, sign): &'a (&Process, Sign)) -> impl Ord + 'a {
        (Reverse(sign.severity), sign.rule, &process.name, &sign.evidence)
    }
    signs.order_by(|a, b| key(a).cmp(&key(b)));
    let alike = signs.chunk_by(|a, b| key(a) == key(b));
    let folded =
        alike.flat_map(|run| run.chunks(if run.len() >= MIN_FOLD { run.len() } else { 1 }));
    let alerts = folded.filter_map(<[_]>::split_first).map(|((process, sign), others)| Alert {
        rule: sign.rule,
        severity: sign.severity,
        pid: process.pid,
        process: process.name.brief(),
        message: Message { sign: sign.clone(), others: others.len() },
    });
    Ok(Verdicts { alerts: alerts.collect(), processes: processes.len() })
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
