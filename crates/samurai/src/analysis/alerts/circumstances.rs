//! The rules that look at a process's parent, size and company, and the weighing of weak signs.

use std::collections::HashMap;
use std::time::Duration;

use super::placement::{Scratch, is_adopted};
use super::profile::Judged;
use super::programs::{self, listed_without_version};
use super::sign::Rule::{
    HighThreadAnomaly, OrphanProcess, RecentSpawnStorm, SuspiciousChildOfBrowser,
    SuspiciousExePath, SuspiciousFdAnomaly,
};
use super::sign::{Charge, Sign};
use crate::analysis::Severity::{Critical, Info, Warning};
use crate::analysis::rank;
use crate::machine::{CpuUse, Gap, Process, Program};
use crate::patterns::{listed, program_name};
use crate::{Pid, RawText, Text};

const MANY_THREADS: u32 = 500;
const MANY_DESCRIPTORS: u32 = 1000;
const STORM_WINDOW: Duration = Duration::from_secs(120);
const STORM_SIZE: usize = 20;
/// A process is busy if it has this much of a core now, and has had this much time on one.
const BUSY_PCT: f32 = 30.0;
const BUSY_SECS: f32 = 1.0;
const BUSY: &str = "keeps a core busy";

/// What the rules need to know of the other processes, to judge one.
#[derive(Default)]
pub(super) struct Company {
    now: Duration,
    init: Option<Process>,
    /// In pid order.
    browsers: Vec<Process>,
    /// For each name that many new processes have, the first of them and their count.
    storms: HashMap<Text, (Pid, usize)>,
}

impl Company {
    pub(super) fn of(processes: &[&Process], judged: &[Judged], now: Duration) -> Self {
        let mut storms = HashMap::new();
        let new = Vec::from_iter(judged.iter().map(|it| it.process).filter(|it| is_new(it, now)));
        for run in new.chunk_by(|a, b| a.name == b.name) {
            storms.entry(run[0].name.clone()).or_insert((run[0].pid, 0)).1 += run.len();
        }
        storms.retain(|_, (_, count)| *count >= STORM_SIZE);
        let init = processes.iter().take_while(|it| it.pid <= 1).find(|it| it.pid == 1);
        let browsers = judged.iter().filter(|it| it.profile.is_browser);
        Self {
            now,
            init: init.map(|&init| init.clone()),
            browsers: browsers.map(|it| it.process.clone()).collect(),
            storms,
        }
    }

    /// Every sign against one process.
    pub(super) fn signs(&self, judged: &Judged, gaps: &mut Vec<Gap>) -> Vec<Sign> {
        let &Judged { process, ref profile, cpu } = judged;
        gaps.extend(&profile.gaps);
        let mut signs = Vec::new();
        if is_adopted(process, self.init.as_ref()).noted_in(gaps) == Some(true) {
            let evidence = "was adopted by pid 1, and does not look like a service";
            signs.push(OrphanProcess.finds(Info, evidence));
        }
        signs.extend(many_threads(process, gaps));
        signs.extend(many_descriptors(process, gaps));
        if let Some(browser) = process.ppid.and_then(|ppid| rank::find(&self.browsers, ppid)) {
            signs.extend(child_of_browser(process, browser));
        }
        let is_busy = cpu.and_then(|cpu| cpu.noted_in(gaps)).is_some_and(is_sustained);
        if let Some(scratch) = profile.placement.scratch {
            let in_storm = is_new(process, self.now) && self.storms.contains_key(&process.name);
            signs.push(in_scratch_folder(process, scratch, &signs, in_storm, is_busy));
        } else if let Some(doubt) = profile.placement.doubt.filter(|_| is_busy) {
            let evidence = format!("{doubt}: {}; {BUSY}", shown_exe(process));
            signs.push(SuspiciousExePath.finds(Warning, evidence));
        }
        signs.extend_from_slice(&profile.signs);
        signs
    }

    /// One for each storm, against its first process.
    pub(super) fn into_storms(self) -> impl Iterator<Item = Charge> {
        self.storms.into_iter().map(|(name, (pid, count))| {
            let evidence = format!(
                "{count} processes of this name started in the last {} s",
                STORM_WINDOW.as_secs()
            );
            Charge { pid, name, sign: RecentSpawnStorm.finds(Info, evidence) }
        })
    }
}

fn is_new(process: &Process, now: Duration) -> bool {
    process.started.is_some_and(|at| now < at + STORM_WINDOW)
}

/// The process's profile has noted any gap in its program.
fn program(process: &Process) -> Option<&Program> {
    process.program.as_ref().ignoring_gap().map(|program| &**program)
}

fn exe(process: &Process) -> Option<&RawText> {
    program(process)?.exe_for_rules().ignoring_gap()?
}

fn shown_exe(process: &Process) -> Text {
    exe(process).map(|exe| exe.masked().brief()).unwrap_or_default()
}

fn is_sustained(cpu: CpuUse) -> bool {
    cpu.own >= BUSY_PCT && cpu.lifetime_secs >= BUSY_SECS
}

fn many_threads(process: &Process, gaps: &mut Vec<Gap>) -> Option<Sign> {
    let count = process.threads.noted_in(gaps).filter(|&count| count >= MANY_THREADS)?;
    let usual = [programs::MANY_THREADS, programs::BROWSERS];
    is_none_of(process, &usual)
        .then(|| HighThreadAnomaly.finds(Info, format!("has {count} threads")))
}

fn many_descriptors(process: &Process, gaps: &mut Vec<Gap>) -> Option<Sign> {
    let count = process.descriptors.noted_in(gaps).filter(|&count| count >= MANY_DESCRIPTORS)?;
    let usual = [programs::MANY_DESCRIPTORS, programs::MANY_THREADS, programs::BROWSERS];
    is_none_of(process, &usual)
        .then(|| SuspiciousFdAnomaly.finds(Info, format!("has {count} open descriptors")))
}

fn is_none_of(process: &Process, lists: &[&str]) -> bool {
    !lists.iter().any(|list| listed(list, program_name(&process.name)))
}

fn child_of_browser(child: &Process, browser: &Process) -> Option<Sign> {
    let (exe, browser_exe) = (exe(child)?.for_rules(), exe(browser)?.for_rules());
    let (file, browser_file) = (program_name(exe), program_name(browser_exe));
    let home = browser_exe.strip_suffix(browser_file).filter(|home| !home.ends_with("/bin/"));
    let is_tool = [programs::SHELLS, programs::INTERPRETERS, programs::NETWORK_TOOLS]
        .iter()
        .any(|list| listed_without_version(list, file));
    let is_helper = exe == browser_exe
        || !is_tool && home.is_some_and(|home| exe.starts_with(home))
        || !is_none_of(child, &[programs::BROWSER_HELPERS]);
    // A launcher script is named after the browser too, and its children are the browser's set-up.
    if is_helper || listed(programs::SHELLS, browser_file) {
        return None;
    }
    // Native messaging hosts are often scripts, but are files: not inline code, not a bare shell.
    let cmd = program(child)?.cmd.as_ref().ignoring_gap()?.as_ref()?;
    let runs_inline_code =
        is_tool && cmd.for_rules().split(' ').nth(1).is_none_or(|flag| listed("-c -e -i -r", flag));
    let severity =
        if runs_inline_code || listed(programs::NETWORK_TOOLS, file) { Warning } else { Info };
    let evidence = format!(
        "was started by {}, but is none of its helpers: {}",
        browser.name.brief(),
        cmd.masked().brief()
    );
    Some(SuspiciousChildOfBrowser.finds(severity, evidence))
}

/// A scratch folder alone is weak. Each further weak sign raises it a level. Builds and benchmarks
/// are busy too, so that sign never makes it Critical.
fn in_scratch_folder(
    process: &Process,
    scratch: Scratch,
    others: &[Sign],
    in_storm: bool,
    is_busy: bool,
) -> Sign {
    let mut further: Vec<&str> = others.iter().map(|sign| &*sign.evidence).collect();
    further.extend(scratch.deleted.then_some("has no file on disk"));
    further.extend(scratch.hidden.then_some("has a hidden path"));
    further.extend(in_storm.then_some("is one of many new processes of its name"));
    let severity = match further.len() {
        _ if scratch.explained => Info,
        0 if is_busy && !scratch.is_trial => Warning,
        0 => Info,
        1 => Warning,
        _ => Critical,
    };
    further.extend(is_busy.then_some(BUSY));
    let place = format!("runs from a place where anyone can write: {}", shown_exe(process));
    SuspiciousExePath.finds(severity, further.iter().fold(place, |all, more| all + "; " + more))
}
