//! What fills a folder.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Kind, Spec};
use crate::analysis::inspection::Party;
use crate::machine::{CrowdedFolder, FolderPart, FolderUsage, NumberedFiles, RecentFile, Scope};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, Text, actions};

pub(super) const SPEC: Spec = Spec::new(actions::FOLDER_USAGE, "Folder usage")
    .described(
        "What fills this folder or disk? Its total as du -sx counts, the largest folders and \
         files at any depth, and large files written lately, with their writers.",
    )
    .taking(&[Argument::required("path", Kind::Path, "Absolute path")])
    .thorough();

const REPORT_INTERVAL: Duration = Duration::from_millis(100);
const PATH_BYTES: usize = 300;
const MAX_WRITERS: usize = 3;

#[derive(Deserialize)]
pub(super) struct Args {
    path: String,
}

#[derive(Serialize)]
pub(super) struct Usage {
    path: Text,
    total_bytes: u64,
    /// Files and folders.
    entries: u64,
    /// If it is false, `total_bytes` is a lower bound.
    complete: bool,
    unreadable: u64,
    largest: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    most_entries: Option<CrowdedFolder>,
    recently_written: Vec<Recent>,
}

#[derive(Serialize)]
struct Part {
    path: Text,
    kind: &'static str,
    size_bytes: u64,
    /// What is in no other row, if that is not all of it.
    #[serde(skip_serializing_if = "Option::is_none")]
    rest_bytes: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    entries: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    numbered: Option<NumberedFiles>,
}

#[derive(Serialize)]
struct Recent {
    path: Text,
    size_bytes: u64,
    secs_ago: u64,
    /// The processes that have it open for writing now.
    writers: Vec<Party>,
}

pub(super) fn run(args: Args, reading: &Reading, _: &State) -> Result<Usage, Error> {
    let mut walk = reading.ask(|machine| machine.gauges().walk(&args.path))?;
    reading.release();
    while !walk.has_ended_within(REPORT_INTERVAL) && !reading.is_out_of_time() {
        reading.stop_if_cancelled()?;
        reading.caller().report(walk.entries(), None, "Counting files");
    }
    let usage = walk.finish()?;
    note_what_is_left_out(&usage, reading);
    Ok(Usage {
        path: usage.path,
        total_bytes: usage.bytes,
        entries: usage.entries,
        complete: usage.is_complete && usage.unreadable == 0,
        unreadable: usage.unreadable,
        largest: usage.largest.into_iter().map(Part::new).collect(),
        most_entries: usage.most_crowded,
        recently_written: with_writers(usage.recent, reading),
    })
}

fn note_what_is_left_out(usage: &FolderUsage, reading: &Reading) {
    if !usage.is_complete {
        reading.note("The walk was stopped at its time limit, so the sizes are lower bounds. Ask about a smaller folder.");
    }
    if usage.unreadable > 0 {
        reading.note(format!(
            "Partial view: could not read {} of the folders and files, so the sizes are lower \
             bounds; root can usually see more.",
            usage.unreadable
        ));
    }
    if usage.other_filesystems > 0 {
        reading.note(format!(
            "Other filesystems that are mounted below are not counted: {}.",
            usage.other_filesystems
        ));
    }
}

fn with_writers(files: Vec<RecentFile>, reading: &Reading) -> Vec<Recent> {
    let written = (!files.is_empty())
        .then(|| reading.gauge_list(|it| it.written_files(Scope::All)).noted(reading));
    let written = written.flatten().unwrap_or_default();
    let rows = files.into_iter().map(|file| {
        let writers = written.iter().filter(|it| Some(it.id) == file.id).map(|it| it.pid);
        let mut writers = Party::all(writers, reading);
        reading.keep_first(&mut writers, MAX_WRITERS, "writers of a file");
        Recent {
            path: file.path.cut(PATH_BYTES),
            size_bytes: file.bytes,
            secs_ago: file.age.as_secs(),
            writers,
        }
    });
    rows.collect()
}

impl Part {
    fn new(FolderPart { path, entries, bytes, own_bytes, numbered }: FolderPart) -> Self {
        Self {
            path: path.cut(PATH_BYTES),
            kind: if entries.is_some() { "folder" } else { "file" },
            size_bytes: bytes,
            rest_bytes: (own_bytes < bytes).then_some(own_bytes),
            entries,
            numbered,
        }
    }
}
