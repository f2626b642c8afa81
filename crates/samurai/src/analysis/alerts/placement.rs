//! What the place of an executable says about it.

use super::programs;
use crate::RawText;
use crate::machine::{DELETED, Observed, Process, Program};
use crate::patterns::has_any;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Placement {
    pub(super) scratch: Option<Scratch>,
    /// Whether it is where the system's daemons are installed.
    pub(super) is_service: bool,
    /// Whether it is there, or where other packaged programs are.
    pub(super) is_packaged: bool,
    pub(super) is_in_a_home: bool,
    /// What is odd about it, if that is enough for an alert.
    pub(super) oddity: Option<Oddity>,
    /// What is odd about it, if that is enough only in a busy process.
    pub(super) doubt: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Oddity {
    HiddenName,
    /// With a phrase for the folder.
    Folder(&'static str),
}

/// An executable in a place where anyone can write.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scratch {
    /// Whether a build tool or an application bundle explains it.
    pub(super) explained: bool,
    pub(super) deleted: bool,
    pub(super) hidden: bool,
    /// Whether its name says that it is a test or a benchmark, which is busy for a good reason.
    pub(super) is_trial: bool,
}

impl Placement {
    pub(super) fn of(exe: &RawText) -> Self {
        let exe = exe.for_rules();
        let is_under = |folders: &[&str]| folders.iter().any(|folder| exe.starts_with(folder));
        let (folder, file) = exe.trim_end_matches(DELETED).rsplit_once('/').unwrap_or_default();
        let explained = has_any(exe, &programs::TOOL_FOLDERS);
        // runc and crun copy themselves into memory to guard their own files.
        let in_memory = exe.starts_with("/memfd:") && !is_under(&["/memfd:runc", "/memfd:crun"]);
        let scratch = (in_memory || is_under(&programs::SCRATCH_FOLDERS)).then(|| Scratch {
            explained,
            is_trial: has_any(file, &programs::TRIAL_NAMES) || folder.contains("/bench"),
            deleted: exe.ends_with(DELETED),
            // Test libraries make their folders as `.tmpXXXXXX`.
            hidden: exe.split('/').any(|part| part.starts_with('.') && !part.starts_with(".tmp")),
        });
        let is_service = is_under(&programs::SERVICE_FOLDERS);
        Self {
            scratch,
            is_service,
            is_packaged: is_service || is_under(&programs::PACKAGE_FOLDERS),
            is_in_a_home: is_under(&["/home/"]),
            oddity: Oddity::of(exe, folder, file).filter(|_| !explained && scratch.is_none()),
            doubt: doubt(folder, file).filter(|_| !explained),
        }
    }

    /// Whether a deleted file or a busy process would make it suspicious.
    pub(super) fn needs_a_closer_look(self) -> bool {
        self.scratch.is_some() || self.doubt.is_some()
    }
}

fn doubt(folder: &str, file: &str) -> Option<&'static str> {
    // Tools keep their programs deeper, as in `.cargo/bin`.
    let hidden = is_hidden_folder(folder).then_some("runs from a hidden folder");
    hidden.or(looks_generated(file).then_some("has an executable with a random name"))
}

/// Hex, or letters and digits that alternate more than they do in `sha256sum` or `mp4box2`.
fn looks_generated(name: &str) -> bool {
    let name = name.as_bytes();
    let is_switch = |pair: &&[u8]| pair.iter().filter(|it| it.is_ascii_digit()).count() == 1;
    let switches = name.windows(2).filter(is_switch).count();
    let least = if name.iter().all(u8::is_ascii_hexdigit) { 1 } else { 4 };
    name.len() >= 6 && name.iter().all(u8::is_ascii_alphanumeric) && switches >= least
}

/// libtool runs the programs that it has built from `.libs`.
fn is_hidden_folder(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    name.starts_with(['.', ' ']) && ![".libs", ".dropbox-dist"].contains(&name)
}

impl Oddity {
    fn of(exe: &str, folder: &str, file: &str) -> Option<Self> {
        // Nix wraps programs so, and NFS and FUSE rename a file that is deleted while in use.
        let is_usual = file.contains("-wrapped") || has_any(file, &[".nfs", ".fuse_hidden"]);
        if file.starts_with('.') && !is_usual {
            return Some(Self::HiddenName);
        }
        let of_data = programs::DATA_FOLDERS.iter().find(|(_, folders)| has_any(exe, folders));
        let bare = || programs::BARE_FOLDERS.into_iter().find(|bare| *bare == folder);
        let is_named_for_data = programs::DATA_FOLDER_NAMES.iter().any(|it| folder.ends_with(it));
        // Debian keeps one mail suite there, against the standard.
        let is_nested = programs::FLAT_FOLDERS.iter().any(|it| folder.starts_with(it))
            && folder != "/usr/bin/mh";
        let phrase = (of_data.map(|(phrase, _)| *phrase).or_else(bare))
            .or(is_named_for_data.then_some("a folder for logs or uploads"))
            .or(is_nested.then_some("a folder that someone has added among the system's commands"));
        phrase.map(Self::Folder)
    }
}

/// Whether it is a living child of pid 1, and not one of a container's entry point, which keeps its
/// own children in its session.
pub(crate) fn is_stray(process: &Process, init: Option<&Process>) -> bool {
    let is_own_child = |init: &Process| {
        process.session == init.session && [init.group, Some(process.pid)].contains(&process.group)
    };
    process.ppid == Some(1)
        && !process.kernel_thread
        && !process.is_zombie
        && !init.is_some_and(is_own_child)
}

/// Whether pid 1 has taken in a process that it did not start and that is no daemon.
///
/// Without the executable, nothing tells another user's daemon from an orphan.
pub(crate) fn is_adopted(process: &Process, init: Option<&Process>) -> Observed<bool> {
    if !is_stray(process, init) {
        return Observed::known(false);
    }
    let own = Some(process.pid);
    let exe = process.program.as_ref().and_then(|program| Program::exe_for_rules(program));
    exe.map(|exe| {
        exe.map(Placement::of).is_some_and(|place| {
            !(place.is_service || process.session == own && place.scratch.is_none())
        })
    })
}

impl Program {
    pub(super) fn exe_for_rules(&self) -> Observed<Option<&RawText>> {
        self.exe.as_ref().map(Option::as_ref)
    }
}
