//! Leads in the files that a process has locked, writes to or runs from.

use super::{Oddity, Sign};
use crate::Text;
use crate::analysis::findings::scene::Scene;
use crate::machine::{
    DELETED, Detail, HeldLock, Hint, Observed, Process, Scope, Writability, WrittenFile,
    mount_above,
};
use crate::patterns::listed;
use crate::units::{listing, size};

/// Looking into a process takes a few reads for each descriptor.
const MAX_DESCRIPTORS: u32 = 256;
const PATH_BYTES: usize = 200;

pub(super) fn signs(scene: &Scene) -> Vec<Sign> {
    let reading = scene.reading;
    let processes = reading.with_details(scene.shortlist(), &[Detail::Exe, Detail::Cwd]);
    let processes = Observed::from(processes).noted(reading).unwrap_or_default();
    let has_few =
        |it: &&Process| it.descriptors.noted(reading).is_some_and(|open| open <= MAX_DESCRIPTORS);
    let with_files = scene.with_hint(Hint::HasFiles, processes.iter().filter(has_few));
    let pids = Vec::from_iter(with_files.iter().map(|process| process.pid));
    let written = reading.gauge_list(|it| it.written_files(Scope::Only(&pids))).noted(reading);

    let locks = with_files.iter().filter_map(|process| holding_locks(process, scene));
    let logs = written.iter().flatten().filter_map(writing_unseen);
    let places =
        processes.iter().flat_map(|it| outdated(it, scene).or_else(|| cannot_write(it, scene)));
    locks.chain(logs).chain(places).collect()
}

/// Whoever wants such a lock may give up at once, as SQLite's clients do, and never show as waiting.
fn holding_locks(process: &Process, scene: &Scene) -> Option<Sign> {
    let (pid, reading) = (process.pid, scene.reading);
    process.descriptors.noted(reading).filter(|&open| open > 3)?;
    let is_exclusive = |held: &HeldLock| held.lock.exclusive == Some(true);
    let mut locks = reading.gauge(|it| it.held_locks(pid)).noted(reading)?;
    // A daemon locks its pid file for life, and nobody else can reach a deleted file.
    locks.retain(|held| !held.path.ends_with(".pid") && !held.path.ends_with(DELETED));
    locks.retain(|held| is_exclusive(held) || scene.is_still(process));
    let held = locks.iter().take(2).map(|held| {
        let kind = if is_exclusive(held) { "an exclusive" } else { "a shared" };
        format!("{kind} lock on {}", held.path.cut(PATH_BYTES))
    });
    let what = format!("holds {}", listing(held, "and"));
    (!locks.is_empty()).then_some(Sign {
        oddity: Oddity::HoldsLock,
        pid,
        what,
        leads_to: Some(pid),
    })
}

/// A program that is not told of a rotation or a mount goes on writing where nobody reads.
fn writing_unseen(file: &WrittenFile) -> Option<Sign> {
    let suffix = file.path.rsplit_once(".log").or(file.path.rsplit_once(".out")).map(|it| it.1);
    let is_number = |suffix: &str| {
        suffix.len() > 1 && suffix.chars().all(|it| it.is_ascii_digit() || ".-_".contains(it))
    };
    let fate = match suffix {
        _ if file.covered => "been hidden by a mount over its folder",
        Some(_) if file.deleted => "been deleted",
        Some(suffix) if is_number(suffix) || suffix == ".old" => "the name of a rotated log",
        _ => return None,
    };
    let what = format!(
        "still has {} open for writing, which has {fate} ({})",
        file.path.cut(PATH_BYTES),
        size(file.bytes)
    );
    Some(Sign { oddity: Oddity::WritesOldFile, pid: file.pid, what, leads_to: None })
}

/// It goes on with the old version after a deployment.
fn outdated(process: &Process, scene: &Scene) -> Option<Sign> {
    let places = [("executable", &process.exe), ("working directory", &process.cwd)];
    let what = places.into_iter().find_map(|(name, path)| {
        let path = path.as_ref().noted(scene.reading)?.as_ref()?.strip_suffix(DELETED)?;
        Some(format!("has had its {name} deleted or replaced: {}", Text::new(path).cut(PATH_BYTES)))
    })?;
    Some(Sign { oddity: Oddity::OddPlace, pid: process.pid, what, leads_to: None })
}

/// Images and a container's root are read-only by design, and seldom where a program saves.
fn cannot_write(process: &Process, scene: &Scene) -> Option<Sign> {
    let folder = process.cwd.as_ref().noted(scene.reading)?.as_ref()?;
    let own = scene
        .reading
        .filesystems()
        .noted(scene.reading)?
        .iter()
        .filter(|it| it.mounted_by.is_none());
    let home = mount_above(folder, own, |filesystem| &filesystem.mount)?;
    let is_by_design = &*home.mount == "/" || listed("squashfs erofs iso9660", &home.kind);
    (home.writability != Writability::Writable && !is_by_design).then(|| Sign {
        oddity: Oddity::OddPlace,
        pid: process.pid,
        what: format!(
            "works in {}, and {} is mounted read-only",
            folder.cut(PATH_BYTES),
            home.mount.brief()
        ),
        leads_to: None,
    })
}
