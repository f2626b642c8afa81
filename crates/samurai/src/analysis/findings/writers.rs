//! Who fills a filesystem, going by the files that are open for writing.

use std::collections::{BTreeMap, HashMap};

use super::blame::Blame;
use super::finding::Finding;
use super::scene::Scene;
use crate::analysis::history::Trend;
use crate::analysis::inspection::Party;
use crate::analysis::rank::{Metric, heaviest};
use crate::machine::{FreeSpace, Process, Scope, WrittenFile, mount_above};
use crate::units::{counted, first_few, listing, size};

/// A writer may pause between bursts, so its files are watched for up to this many moments.
const MAX_LOOKS: usize = 4;

/// The files that have been found, and the process that answers for them if that can be told.
pub(super) struct Writing<'a> {
    fact: String,
    writer: Option<&'a Process>,
}

impl<'a> Writing<'a> {
    pub(super) fn explaining(self, finding: Finding) -> Finding {
        finding.because(self.fact).blaming(Blame::these(self.writer))
    }

    /// Of the process whose files among `files` take the most, if that is a quarter of `used`.
    pub(super) fn of_most(files: &[&WrittenFile], used: u64, scene: &'a Scene) -> Option<Self> {
        let mut by_writer = BTreeMap::<_, Vec<_>>::new();
        files.iter().for_each(|&file| by_writer.entry(file.pid).or_default().push(file));
        let total = |files: &[&WrittenFile]| files.iter().map(|file| file.bytes).sum::<u64>();
        let (pid, own) = by_writer.into_iter().max_by_key(|(_, own)| total(own))?;
        let largest = *own.iter().max_by_key(|file| file.bytes)?;
        let writer = scene.process(pid).filter(|_| total(&own) >= used / 4)?;
        let deleted =
            if largest.deleted { ", which is deleted but still takes that space" } else { "" };
        let (path, party) = (largest.path.cut(200), Party::of(writer));
        let fact = match largest.bytes >= used / 4 {
            true => format!(
                "{} of it is {path}{deleted}; {party} has it open for writing",
                size(largest.bytes)
            ),
            false => format!(
                "{} of it is in {} that {party} has open for writing, such as {path}{deleted}",
                size(total(&own)),
                counted(own.len(), "file")
            ),
        };
        Some(Self { fact, writer: Some(writer) })
    }

    /// Of the file on `space` that grows about as that fills. `all` are the other filesystems too.
    pub(super) fn of_growing(
        space: &FreeSpace,
        all: &[FreeSpace],
        trend: Trend,
        scene: &'a Scene,
    ) -> Option<Self> {
        let active = scene.suspects().filter(|process| !scene.is_still(process));
        let pids = Vec::from_iter(active.map(|process| process.pid));
        let reading = scene.reading;
        let look = || reading.gauge_list(|it| it.written_files(Scope::Only(&pids))).noted(reading);
        let before: HashMap<_, _> = look()?.into_iter().map(|file| (file.id, file.bytes)).collect();
        let growth = |file: &WrittenFile| {
            before.get(&file.id).map_or(0, |&bytes| file.bytes.saturating_sub(bytes))
        };
        let explains = |file: &&WrittenFile| {
            is_on(file, space, all)
                && growth(file) > trend.bytes_per_sec() / 10
                && file.bytes >= trend.amount / 4
        };
        (0..MAX_LOOKS).find_map(|_| {
            scene.wait_a_moment();
            let files = look()?;
            let file = files.iter().filter(explains).max_by_key(|file| growth(file))?;
            let holders = files.iter().filter(|other| other.id == file.id);
            Self::of_shared(file, holders.filter_map(|it| scene.process(it.pid)), scene)
        })
    }

    /// Of a shell and its child, or of a server's workers, the one that works writes the file.
    /// Among strangers, as around a database, that shows only if the others do much less.
    fn of_shared(
        file: &WrittenFile,
        holders: impl Iterator<Item = &'a Process>,
        scene: &Scene,
    ) -> Option<Self> {
        let work = |process: &Process| Metric::Cpu.weight(process).noted(scene.reading);
        let mut holders = heaviest(holders, usize::MAX, work);
        let busiest = *holders.first()?;
        let is_kin = |it: &Process| {
            it.name == busiest.name || it.ppid == Some(busiest.pid) || busiest.ppid == Some(it.pid)
        };
        let is_rival = |it: &Process| !is_kin(it) && work(it).map(|it| 4.0 * it) >= work(busiest);
        holders.retain(|it| it.pid == busiest.pid || is_rival(it));
        let deleted = if file.deleted { "deleted " } else { "" };
        let what = format!("the {deleted}file {}, now {}", file.path.cut(200), size(file.bytes));
        let parties = Vec::from_iter(holders.into_iter().map(Party::of));
        let named = listing(first_few(&parties, 3, |more| counted(more, "other")), "or");
        let writer = (parties.len() == 1).then_some(busiest);
        Some(Self { fact: format!("{named} writes {what}"), writer })
    }
}

/// Files that are written and closed at once leave no trace but their writer's count of bytes.
/// That includes pipes and sockets, so the clause is a lead and no blame.
pub(super) fn likely_writer(trend: Trend, scene: &Scene) -> Option<String> {
    let active = scene.shortlist().iter().filter(|process| scene.idle(process) < trend.span);
    let rates = active.filter_map(|process| {
        let bytes = scene.reading.gauge(|it| it.bytes_written(process.pid)).noted(scene.reading)?;
        let age = scene.reading.uptime().saturating_sub(process.started?);
        Some((bytes / age.as_secs().max(1), process)).filter(|_| bytes >= trend.amount)
    });
    let (rate, writer) = rates.max_by_key(|(rate, _)| *rate)?;
    (rate >= trend.bytes_per_sec() / 2).then(|| {
        format!(
            "the likeliest writer is {}, which has written {}/s since it started, pipes and sockets included",
            Party::of(writer),
            size(rate)
        )
    })
}

/// A file in a container's overlay has a device that none of the server's mounts has.
fn is_on(file: &WrittenFile, space: &FreeSpace, all: &[FreeSpace]) -> bool {
    let by_device = all.iter().find(|it| it.device == file.filesystem);
    let home = by_device.or_else(|| mount_above(&file.path, all, |it| &it.mount));
    home.is_some_and(|home| home.device == space.device)
}
