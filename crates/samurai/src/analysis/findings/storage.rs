//! Disks that are busy, full or broken.

use super::blame::Trouble;
use super::finding::{Finding, stalled};
use super::scene::Scene;
use super::writers::Writing;
use crate::analysis::Severity;
use crate::analysis::groups::total;
use crate::analysis::managers::quoted;
use crate::analysis::rank::{self, Metric};
use crate::machine::{
    Capacity, Cause, Detail, Disk, Filesystem, Gap, Scope, Sizes, State, Writability,
};
use crate::units::{MIB, counted, size};

const STALL_PCT: f64 = 25.0;
const BUSY_PCT: f64 = 80.0;
/// A disk below both of these is too idle to be what tasks stall on.
const WORKING_PCT: f64 = 20.0;
const WORKING_BYTES_PER_SEC: u64 = MIB;

pub(super) fn saturation(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let stall = scene.reading.pressure().io_stall.noted(scene.reading);
    let stall = stalled(stall, STALL_PCT, "I/O");
    let disks = match scene.reading.disks() {
        disks if stall.is_some() => disks.noted(scene.reading),
        disks => Some(disks.required()?),
    };
    let working = disks
        .into_iter()
        .flatten()
        .filter(|disk| disk.busy >= WORKING_PCT || disk.io.total() >= WORKING_BYTES_PER_SEC);
    let finding = match (working.max_by(|a, b| a.busy.total_cmp(&b.busy)), stall) {
        (Some(disk), stall) if disk.busy >= BUSY_PCT || stall.is_some() => {
            Some(busy_disk(scene, disk)?.because(stall))
        }
        (_, Some(stall)) => stall_with_idle_disks(scene, stall),
        (_, None) => None,
    };
    Ok(Vec::from_iter(finding))
}

fn busy_disk(scene: &Scene, disk: &Disk) -> Result<Finding, Gap> {
    let mut filesystems = scene.reading.filesystems().noted(scene.reading).into_iter().flatten();
    let name = match filesystems.find(|filesystem| filesystem.disk == Some(disk.number)) {
        Some(filesystem) => format!("disk of {}", filesystem.mount.brief()),
        None => format!("disk {}", disk.name.brief()),
    };
    let amount = disk.io.total() as f64;
    let in_view: f64 = total(scene.suspects().map(|it| Metric::Io.weight(it)), scene.reading);
    // Writes reach a disk later than they are made, and a journal multiplies small ones. So what
    // the processes do not explain is no evidence against the heaviest of them.
    let trouble = Trouble { metric: Metric::Io, amount: amount.max(in_view), elsewhere: 0.0 };
    let blame = trouble.blame(scene.suspects(), scene.reading)?;
    let rest = "no program in view causes much of that: it is earlier writes being flushed, \
                swap, or a process outside this container or hidden";
    let finding = Finding::warning(format!("Programs are waiting for the {name}"));
    Ok(if blame.is_empty() { finding.symptom() } else { finding }
        .because(format!("the {name} is {:.0}% busy, at {}/s", disk.busy, size(disk.io.total())))
        .because(blame.is_empty().then(|| rest.to_owned()))
        .blaming(blame))
}

/// The kernel also counts an idle wait on an `io_uring` as a stall. A real one leaves a task in D.
fn stall_with_idle_disks(scene: &Scene, stall: String) -> Option<Finding> {
    let mut waiting = scene.suspects_with(&[Detail::State]);
    waiting.retain(|it| it.state.noted(scene.reading) == Some(State::UninterruptibleDiskSleep));
    let first = waiting.first()?;
    Some(Finding::warning("Tasks are waiting for storage").symptom().because(stall).because(
        format!(
            "no local disk is busy, so a network filesystem or a failing device may be the cause; \
         waiting in state D: {}, such as {} (pid {})",
            counted(waiting.len(), "process"),
            first.name.brief(),
            first.pid
        ),
    ))
}

pub(super) fn read_only(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    each_filesystem(scene, |filesystem, place| {
        (filesystem.writability == Writability::Failed).then(|| {
            Finding::warning(format!("{place} has gone read-only"))
                .with_severity(Severity::Critical)
                .because(format!(
                    "the kernel has stopped writing to {place} ({}) after an error; dmesg shows \
                     it, and the filesystem needs a check",
                    filesystem.device.brief()
                ))
        })
    })
}

pub(super) fn dead_mounts(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    each_filesystem(scene, |filesystem, place| {
        let gap = filesystem.sizes.required().err()?;
        (gap.cause == Cause::NoAnswer).then(|| {
            Finding::warning(format!("{place} does not answer"))
                .because(format!("{place} does not answer; programs that touch it hang or fail"))
        })
    })
}

pub(super) fn full_space(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    let findings = full(scene, "space", |sizes| Some(sizes.space), |left| size(left).to_string())?;
    if findings.is_empty() {
        return Ok(findings);
    }
    let written = scene
        .reading
        .gauge_list(|it| it.written_files(Scope::All))
        .noted(scene.reading)
        .unwrap_or_default();
    let spaces = scene.reading.gauge(|it| it.free_space()).noted(scene.reading).unwrap_or_default();
    let filesystems = scene.reading.filesystems().required()?;
    let writing = |finding: &Finding| {
        let space = spaces.iter().find(|it| finding.is_about(&it.mount))?;
        let own = filesystems.iter().find(|it| it.mounted_by.is_none() && it.mount == space.mount);
        let files = Vec::from_iter(written.iter().filter(|it| it.filesystem == space.device));
        Writing::of_most(&files, own?.sizes.ignoring_gap()?.space.used(), scene)
    };
    let explained = findings.into_iter().map(|finding| match writing(&finding) {
        Some(writing) => writing.explaining(finding),
        None => finding,
    });
    Ok(explained.collect())
}

pub(super) fn full_inodes(scene: &Scene) -> Result<Vec<Finding>, Gap> {
    full(scene, "inodes", |sizes| sizes.inodes, |left| left.to_string())
}

fn full(
    scene: &Scene,
    what: &str,
    capacity: fn(Sizes) -> Option<Capacity>,
    amount: fn(u64) -> String,
) -> Result<Vec<Finding>, Gap> {
    let threshold = scene.thresholds.disk;
    // If no size is known, nothing has been checked. A dead mount is a finding of its own.
    let sizes = scene.reading.filesystems().required()?.iter().map(|it| it.sizes.required());
    if let Some(Err(gap)) =
        sizes.reduce(Result::or).filter(|it| it.is_err_and(|gap| gap.cause != Cause::NoAnswer))
    {
        return Err(gap);
    }
    each_filesystem(scene, |filesystem, place| {
        let capacity = capacity(filesystem.sizes.noted_for(&filesystem.mount, scene.reading)?)?;
        let used = f64::from(capacity.percent());
        (used >= threshold && filesystem.writability != Writability::ReadOnly).then(|| {
            Finding::warning(format!("{place} is running out of {what}"))
                .with_severity(Severity::of_fullness(used))
                .because(format!(
                    "{place} has used {used}% of its {what}, with {} left (threshold {threshold}%)",
                    amount(capacity.available)
                ))
                .about(filesystem.mounted_by.is_none().then(|| filesystem.mount.clone()))
                .then(format!(
                    "folder_usage with path {} shows what fills it, and file_holders what is deleted but still open.",
                    quoted(&path_from_here(filesystem))
                ))
        })
    })
}

/// `check` gets each filesystem with a phrase that says where it is.
fn each_filesystem(
    scene: &Scene,
    check: impl Fn(&Filesystem, &str) -> Option<Finding>,
) -> Result<Vec<Finding>, Gap> {
    let filesystems = scene.reading.filesystems().required()?;
    let findings = filesystems.iter().filter_map(|filesystem| {
        let mount = filesystem.mount.brief();
        let Some(pid) = filesystem.mounted_by else { return check(filesystem, &mount) };
        let inside = rank::find(scene.processes().unwrap_or_default(), pid);
        let name = inside.map(|process| format!("{}, ", process.name.brief())).unwrap_or_default();
        check(filesystem, &format!("{mount} (as mounted for {name}pid {pid})"))
    });
    Ok(findings.collect())
}

fn path_from_here(filesystem: &Filesystem) -> String {
    let root = filesystem.mounted_by.map(|pid| format!("/proc/{pid}/root")).unwrap_or_default();
    root + &filesystem.mount.brief()
}
