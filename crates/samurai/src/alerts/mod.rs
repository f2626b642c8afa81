//! The ten alert rules. They are heuristics, judged afresh on every call.

mod circumstances;
mod commands;
mod profile;
mod programs;

use std::borrow::Cow;
use std::cmp::Reverse;

use serde::Serialize;

pub(crate) use circumstances::is_adopted;
pub(crate) use profile::Profile;

use crate::answers::keep_first;
use crate::machine::{Detail, Process, Scope};
use crate::{Error, Machine, Pid, Text};

const MAX_ALERTS: usize = 50;
const STATUS_ALERTS: usize = 5;
/// This many identical alerts become one.
const MIN_FOLD: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(crate) enum Severity {
    Info,
    Warning,
    Critical,
}

/// Alerts of one severity are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
enum Rule {
    KnownThreatPattern,
    ProcessMasquerading,
    SuspiciousPipeOrDownload,
    PrivilegeEscalation,
    SuspiciousExePath,
    SuspiciousChildOfBrowser,
    RecentSpawnStorm,
    HighThreadAnomaly,
    SuspiciousFdAnomaly,
    OrphanProcess,
}

/// What one rule has against one process.
#[derive(Clone, Debug, PartialEq)]
struct Sign {
    rule: Rule,
    severity: Severity,
    evidence: Cow<'static, str>,
}

impl Rule {
    fn finds(self, severity: Severity, evidence: impl Into<Cow<'static, str>>) -> Sign {
        Sign { rule: self, severity, evidence: evidence.into() }
    }
}

#[derive(Serialize)]
pub(crate) struct Alert {
    rule: Rule,
    severity: Severity,
    pid: Pid,
    process: Text,
    message: String,
}

#[derive(Serialize)]
pub(crate) struct Status {
    pub(crate) total: usize,
    pub(crate) critical: usize,
    warning: usize,
    info: usize,
    alerts: Vec<Alert>,
}

pub(crate) fn worst(
    machine: &mut impl Machine,
    notes: &mut Vec<String>,
) -> Result<Vec<Alert>, Error> {
    let mut alerts = all(machine)?;
    keep_first(&mut alerts, MAX_ALERTS, "alerts", notes);
    Ok(alerts)
}

pub(crate) fn status(machine: &mut impl Machine) -> Result<Status, Error> {
    let mut alerts = all(machine)?;
    let [critical, warning, info] = [Severity::Critical, Severity::Warning, Severity::Info]
        .map(|severity| alerts.iter().filter(|alert| alert.severity == severity).count());
    alerts.truncate(STATUS_ALERTS);
    Ok(Status { total: critical + warning + info, critical, warning, info, alerts })
}

fn all(machine: &mut impl Machine) -> Result<Vec<Alert>, Error> {
    machine.read(Scope::All, &[Detail::Program])?;
    // A deleted executable is evidence only in a scratch folder, so only those are checked again.
    let in_scratch =
        machine.processes().filter(|process| process.program.profile().scratch.is_some());
    let pids: Vec<_> = in_scratch.map(|process| process.pid).collect();
    machine.read(Scope::Only(&pids), &[Detail::Exe])?;

    let mut signs = circumstances::signs(machine);
    fn key<'a>((process, sign): &'a (&Process, Sign)) -> impl Ord + 'a {
        (Reverse(sign.severity), sign.rule, &process.program.name, &sign.evidence)
    }
    signs.sort_by(|a, b| key(a).cmp(&key(b)));
    let alike = signs.chunk_by(|a, b| key(a) == key(b));
    let folded =
        alike.flat_map(|run| run.chunks(if run.len() >= MIN_FOLD { run.len() } else { 1 }));
    let alerts = folded.filter_map(<[_]>::split_first).map(|((process, sign), others)| Alert {
        rule: sign.rule,
        severity: sign.severity,
        pid: process.pid,
        process: process.program.name.brief(),
        message: match others.len() {
            0 => sign.evidence.to_string(),
            more => format!("{} (and {more} more of this name)", sign.evidence),
        },
    });
    Ok(alerts.collect())
}
