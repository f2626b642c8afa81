//! The rules that look at a process's parent, size and company, and the weighing of weak signs.

use std::collections::HashMap;
use std::time::Duration;

use super::Rule::{
    HighThreadAnomaly, OrphanProcess, RecentSpawnStorm, SuspiciousChildOfBrowser,
    SuspiciousExePath, SuspiciousFdAnomaly,
};
use super::Severity::{Critical, Info, Warning};
use super::Sign;
use super::profile::Scratch;
use super::programs::{self, listed_without_version};
use crate::machine::Process;
use crate::patterns::{listed, program_name};
use crate::{Machine, Text};

const MANY_THREADS: u32 = 500;
const MANY_DESCRIPTORS: u32 = 1000;
const STORM_WINDOW: Duration = Duration::from_secs(120);
const STORM_SIZE: usize = 20;

/// Every sign against every process, in pid order.
pub(super) fn signs(machine: &impl Machine) -> Vec<(&Process, Sign)> {
    let judged =
        || machine.processes().filter(|process| !process.kernel_thread && !process.has_exited());
    let (init, now) = (machine.process(1), machine.uptime());
    let is_new = |process: &Process| now < process.started + STORM_WINDOW;
    let browsers: Vec<_> =
        judged().filter(|process| process.program.profile().is_browser).collect();
    let mut storms = HashMap::<&Text, (&Process, usize)>::new();
    let new: Vec<_> = judged().filter(|process| is_new(process)).collect();
    for run in new.chunk_by(|a, b| a.program.name == b.program.name) {
        storms.entry(&run[0].program.name).or_insert((run[0], 0)).1 += run.len();
    }
    storms.retain(|_, (_, count)| *count >= STORM_SIZE);

    let mut found = Vec::new();
    for process in judged() {
        let (profile, first) = (process.program.profile(), found.len());
        let mut add = |sign: Option<Sign>| found.extend(sign.map(|sign| (process, sign)));
        let adopted = is_adopted(process, init);
        add(adopted.then(|| {
            OrphanProcess.finds(Info, "was adopted by pid 1, and does not look like a service")
        }));
        add(many_threads(process));
        add(many_descriptors(process));
        let browser = browsers.binary_search_by_key(&process.ppid, |browser| Some(browser.pid));
        add(browser.ok().and_then(|index| child_of_browser(process, browsers[index])));
        if let Some(scratch) = profile.scratch {
            let in_storm = is_new(process) && storms.contains_key(&process.program.name);
            found.push((process, in_scratch_folder(process, scratch, &found[first..], in_storm)));
        }
        found.extend(profile.signs.iter().map(|sign| (process, sign.clone())));
    }
    found.extend(storms.into_values().map(|(first, count)| {
        let evidence = format!(
            "{count} processes of this name started in the last {} s",
            STORM_WINDOW.as_secs()
        );
        (first, RecentSpawnStorm.finds(Info, evidence))
    }));
    found
}

/// Whether pid 1 has taken in a process that it did not start and that is no daemon.
pub(crate) fn is_adopted(process: &Process, init: Option<&Process>) -> bool {
    if process.ppid != Some(1) || process.kernel_thread || process.has_exited() {
        return false;
    }
    let (profile, own) = (process.program.profile(), Some(process.pid));
    let is_service =
        profile.is_installed_service || process.session == own && profile.scratch.is_none();
    // A container's entry point keeps its own children in its session.
    let is_own_child = init.is_some_and(|init| {
        process.session == init.session && (process.group == init.group || process.group == own)
    });
    // Another user's daemon hides its executable, and then nothing tells it from an orphan.
    !is_service && !is_own_child && process.program.exe.is_some()
}

fn many_threads(process: &Process) -> Option<Sign> {
    let count = process.threads.filter(|&count| count >= MANY_THREADS)?;
    let usual = [programs::MANY_THREADS, programs::BROWSERS];
    is_none_of(process, &usual)
        .then(|| HighThreadAnomaly.finds(Info, format!("has {count} threads")))
}

fn many_descriptors(process: &Process) -> Option<Sign> {
    let count = process.descriptors.filter(|&count| count >= MANY_DESCRIPTORS)?;
    let usual = [programs::MANY_DESCRIPTORS, programs::MANY_THREADS, programs::BROWSERS];
    is_none_of(process, &usual)
        .then(|| SuspiciousFdAnomaly.finds(Info, format!("has {count} open descriptors")))
}

fn is_none_of(process: &Process, lists: &[&str]) -> bool {
    !lists.iter().any(|list| listed(list, program_name(&process.program.name)))
}

fn child_of_browser(child: &Process, browser: &Process) -> Option<Sign> {
    let (exe, browser_exe) = (child.program.exe.as_deref()?, browser.program.exe.as_deref()?);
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
    let cmd = child.program.cmd.as_ref()?;
    let runs_inline_code =
        is_tool && cmd.split(' ').nth(1).is_none_or(|flag| listed("-c -e -i -r", flag));
    let severity =
        if runs_inline_code || listed(programs::NETWORK_TOOLS, file) { Warning } else { Info };
    let evidence = format!(
        "was started by {}, but is none of its helpers: {}",
        browser.program.name.brief(),
        cmd.brief()
    );
    Some(SuspiciousChildOfBrowser.finds(severity, evidence))
}

/// A scratch folder alone is weak. Each further weak sign raises it a level.
fn in_scratch_folder(
    process: &Process,
    scratch: Scratch,
    others: &[(&Process, Sign)],
    in_storm: bool,
) -> Sign {
    let mut further: Vec<&str> = others.iter().map(|(_, sign)| &*sign.evidence).collect();
    further.extend(scratch.deleted.then_some("has no file on disk"));
    further.extend(scratch.hidden.then_some("has a hidden path"));
    further.extend(in_storm.then_some("is one of many new processes of its name"));
    let severity = match further.len() {
        _ if scratch.explained => Info,
        0 => Info,
        1 => Warning,
        _ => Critical,
    };
    let exe = process.program.exe.as_ref().map(Text::brief).unwrap_or_default();
    let place = format!("runs from a place where anyone can write: {exe}");
    SuspiciousExePath.finds(severity, further.iter().fold(place, |all, more| all + "; " + more))
}
