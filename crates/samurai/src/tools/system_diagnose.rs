//! What is wrong with the machine: findings, worst first, each with the processes to blame.

use std::time::Duration;

use serde::Serialize;

use super::frame::{NoArgs, Spec};
use super::rows::{CpuColumns, GroupKey, GroupRow, OrUnknown, user};
use crate::analysis::Severity;
use crate::analysis::findings::{self, Blame, Finding, Findings, Lead, Scene};
use crate::analysis::groups::heaviest_groups;
use crate::analysis::managers::Managers;
use crate::analysis::rank::{self, Metric};
use crate::machine::{Detail, Gap, IoRate, Process};
use crate::reading::Reading;
use crate::state::State;
use crate::units::{counted, first_few, listing, percent, tenths};
use crate::{Error, Pid, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::SYSTEM_DIAGNOSE, "Diagnose the machine").described(
    "What is wrong with this machine? Start here, for anything slow, hung or failing. Checks CPU, \
     memory, disks, limits of units and containers, leaks, locks, sockets, crash loops and the \
     kernel log. Gives findings, worst first, with evidence, the culprit and a next step, \
     then leads and the active programs, which matter only if they fit the complaint.",
);

const MAX_FINDINGS: usize = 8;
const MAX_NAMED_KINDS: usize = 4;
const CMD_BYTES: usize = 100;
/// The groups are for its managers, and cost less in the same batch.
const BLAMED_DETAILS: [Detail; 3] = [Detail::Memory, Detail::Program, Detail::Cgroups];
const TRENDS_NEED: Duration = Duration::from_secs(20);

#[derive(Serialize)]
pub(super) struct Diagnosis {
    verdict: String,
    cpu_pct: Option<f64>,
    mem_pct: Option<f64>,
    /// Leaks, filling disks and crash loops show only within this time.
    watched_secs: u64,
    findings: Vec<FindingRow>,
    /// What is unusual, but may be meant so.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    leads: Vec<LeadRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    active: Vec<LeadRow>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_checked: Vec<&'static str>,
    /// Given when no problem is blamed on anyone: one thread can be slow on an idle machine.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    busiest: Vec<Blamed>,
}

#[derive(Serialize)]
struct FindingRow {
    severity: Severity,
    kind: &'static str,
    /// The kinds of its effects.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    also: Vec<&'static str>,
    evidence: String,
    next: Option<String>,
    blame: Vec<Blamed>,
    #[serde(skip_serializing_if = "Option::is_none")]
    blame_group: Option<GroupRow>,
}

#[derive(Serialize)]
struct LeadRow {
    pid: Pid,
    name: Text,
    user: OrUnknown,
    mem_bytes: Option<u64>,
    cwd: OrUnknown,
    cmd: OrUnknown,
    what: String,
}

#[derive(Serialize)]
struct Blamed {
    pid: Pid,
    name: Text,
    ppid: Option<Pid>,
    #[serde(flatten)]
    cpu: CpuColumns,
    mem_bytes: Option<u64>,
    #[serde(flatten)]
    io: Option<IoRate>,
    cmd: OrUnknown,
    #[serde(skip_serializing_if = "Option::is_none")]
    managed_by: Option<Text>,
}

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Diagnosis, Error> {
    let scene = Scene::new(reading, state.thresholds(), &state.history);
    let mut findings = findings::check_all(&scene);
    let verdict = verdict(&findings);
    if scene.watched < TRENDS_NEED {
        reading.note(format!(
            "Leaks, filling disks and crash loops show only after some 20 s of watching; this server has watched for {} s.",
            scene.watched.as_secs()
        ));
    }
    reading.keep_first(&mut findings.found, MAX_FINDINGS, "findings");
    let busiest = match findings.found.iter().all(|(_, finding)| !finding.accuses()) {
        true => Blame::heaviest(scene.suspects(), Metric::Cpu, reading),
        false => Blame::default(),
    };
    let leads = findings::leads(&scene, findings.found.iter().map(|(_, finding)| finding));
    let active = findings::active_programs(&scene, findings.found.len(), leads.len());
    let rows = findings.found.iter().map(|(kind, finding)| FindingRow::new(kind, finding, reading));
    Ok(Diagnosis {
        verdict,
        cpu_pct: reading.cpu().noted(reading).map(|cpu| tenths(cpu.used)),
        mem_pct: reading.memory().noted(reading).map(|memory| percent(memory.used, memory.total)),
        watched_secs: scene.watched.as_secs(),
        findings: rows.collect::<Result<_, _>>()?,
        leads: lead_rows(leads, reading)?,
        active: lead_rows(active, reading)?,
        not_checked: findings.not_checked,
        busiest: blamed(&busiest, reading)?,
    })
}

fn verdict(Findings { found, not_checked }: &Findings) -> String {
    let mut problems = found.iter().filter(|(_, finding)| finding.severity > Severity::Info);
    let Some((_, Finding { headline, blame, .. })) = problems.next() else {
        if not_checked.is_empty() {
            return "nothing wrong".into();
        }
        let named = first_few(not_checked, MAX_NAMED_KINDS, |more| format!("{more} more"));
        let kinds = listing(named, "or");
        return format!("No problem found, but could not check {kinds}.");
    };
    let culprit = match (&blame.crowd, blame.processes.first()) {
        (Some(crowd), _) => {
            format!(", because of {} processes named {}", crowd.members.len(), crowd.name.cut(64))
        }
        (None, Some(first)) => format!(", because of {} (pid {})", first.name.cut(64), first.pid),
        (None, None) => String::new(),
    };
    match problems.count() {
        0 => format!("{headline}{culprit}."),
        more => format!("{headline}{culprit}; and {}.", counted(more, "more problem")),
    }
}

impl FindingRow {
    fn new(kind: &'static str, finding: &Finding, reading: &Reading) -> Result<Self, Gap> {
        Ok(Self {
            severity: finding.severity,
            kind,
            also: finding.also.clone(),
            evidence: finding.evidence(),
            next: finding.next.clone(),
            blame: blamed(&finding.blame, reading)?,
            blame_group: blamed_group(&finding.blame, reading)?,
        })
    }
}

fn lead_rows(leads: Vec<Lead>, reading: &Reading) -> Result<Vec<LeadRow>, Gap> {
    let pids = leads.iter().map(|lead| lead.pid);
    let processes =
        reading.processes_among(pids, &[Detail::Memory, Detail::Program, Detail::Cwd])?;
    let rows = leads.into_iter().filter_map(|Lead { pid, what }| {
        let process = rank::find(&processes, pid)?;
        Some(LeadRow {
            pid,
            name: process.name.brief(),
            user: user(process, reading),
            mem_bytes: process.memory.noted(reading),
            cwd: OrUnknown::cut(
                process.cwd.as_ref().noted(reading).and_then(Option::as_ref),
                CMD_BYTES,
            ),
            cmd: abridged_cmd(process, reading),
            what,
        })
    });
    Ok(rows.collect())
}

fn blamed(blame: &Blame, reading: &Reading) -> Result<Vec<Blamed>, Gap> {
    let processes = reading.with_details(&blame.processes, &BLAMED_DETAILS)?;
    let managers = Managers::of(processes.iter().map(|process| process.pid), reading);
    let rows = processes.iter().map(|process| Blamed {
        managed_by: managers.name(process.pid),
        pid: process.pid,
        name: process.name.brief(),
        ppid: process.ppid,
        cpu: CpuColumns::new(process, reading),
        mem_bytes: process.memory.noted(reading),
        io: process.io.noted(reading).filter(|io| io.total() > 0),
        cmd: abridged_cmd(process, reading),
    });
    Ok(rows.collect())
}

fn abridged_cmd(process: &Process, reading: &Reading) -> OrUnknown {
    OrUnknown(process.cmd().noted(reading).flatten().map(|cmd| cmd.abridged(CMD_BYTES)))
}

fn blamed_group(blame: &Blame, reading: &Reading) -> Result<Option<GroupRow>, Gap> {
    let Some(crowd) = &blame.crowd else { return Ok(None) };
    let key = GroupKey::Name(OrUnknown::cut(Some(&crowd.name), 200));
    let group = heaviest_groups(&crowd.members, |_| (), crowd.metric, 1, reading)?.pop();
    group.map(|group| GroupRow::new(key, &group, reading)).transpose()
}
