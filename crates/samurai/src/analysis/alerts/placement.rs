//! What the place of an executable says about it.

use super::programs;
use crate::RawText;
use crate::machine::{DELETED, Observed, Process, Program};
use crate::patterns::has_any;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Placement {
    pub(super) scratch: Option<Scratch>,
    /// Whether it is where the system's daemons are installed.
    pub(super) is_service: bool,
    /// Whether it is there, or where other packaged programs are.
    pub(super) is_packaged: bool,
    pub(super) is_in_a_home: bool,
}

/// An executable in a place where anyone can write.
#[derive(Clone, Copy, Debug)]
pub(super) struct Scratch {
    /// Whether a build tool or an application bundle explains it.
    pub(super) explained: bool,
    pub(super) deleted: bool,
    pub(super) hidden: bool,
}

impl Placement {
    pub(super) fn of(exe: &RawText) -> Self {
        let exe = exe.for_rules();
        let is_under = |folders: &[&str]| folders.iter().any(|folder| exe.starts_with(folder));
        // runc copies itself into memory to guard its own file.
        let in_memory = exe.starts_with("/memfd:") && !exe.starts_with("/memfd:runc");
        let scratch = (in_memory || is_under(&programs::SCRATCH_FOLDERS)).then(|| Scratch {
            explained: has_any(exe, &programs::TOOL_FOLDERS),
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
        }
    }
}

/// Whether pid 1 has taken in a process that it did not start and that is no daemon.
///
/// Without the executable, nothing tells another user's daemon from an orphan.
pub(crate) fn is_adopted(process: &Process, init: Option<&Process>) -> Observed<bool> {
    let own = Some(process.pid);
    // A container's entry point keeps its own children in its session.
    let is_own_child = init.is_some_and(|init| {
        process.session == init.session && (process.group == init.group || process.group == own)
    });
    if process.ppid != Some(1) || process.kernel_thread || process.is_zombie || is_own_child {
        return Observed::known(false);
    }
    let exe = process.program.as_ref().and_then(|program| Program::exe_for_rules(program));
    exe.map(|exe| {
        exe.map(Placement::of).is_some_and(|place| {
            !(place.is_service || process.session == own && place.scratch.is_none())
        })
    })
}

impl Program {
    pub(super) fn exe_for_rules(&self) -> Observed<Option<&RawText>> {
        self.last_exe.as_ref().map(Option::as_ref)
    }
}
