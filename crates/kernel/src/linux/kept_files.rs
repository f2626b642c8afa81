//! Files that are read again and again, kept open because opening one costs more than reading it.
//!
//! This suits only a file that the kernel writes anew for each read from its start, and that fails
//! once its process or module has gone.

use std::ffi::{CStr, CString};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd, RawFd};
use std::sync::Mutex;
use std::time::Duration;

use rustix::io::{Errno, fcntl_dupfd_cloexec};
use rustix::process::{Resource, getrlimit};
use xtop_plugin_samurai::lock;

/// Lower numbers are left to other reads, in case the limit on descriptors is lowered.
const FIRST_DESCRIPTOR: RawFd = 32;
/// Higher than any kept file's number, as a rule.
const LAST_DESCRIPTOR: RawFd = 255;
/// One set of kept files takes at most an eighth of the server's descriptors, or of this many.
const USUAL_LIMIT: u64 = 1024;
/// A file that nobody has read for this long makes room for another.
const MAX_IDLE: Duration = Duration::from_secs(5);

pub(super) struct KeptFiles(Mutex<State>);

struct State {
    files: Vec<Kept>,
    capacity: usize,
    /// When the current reading began.
    now: Duration,
}

struct Kept {
    path: CString,
    file: OwnedFd,
    read_at: Duration,
}

impl KeptFiles {
    /// Grows the table of descriptors now. Once a second thread shares it, the kernel waits for
    /// some 10 ms each time that it grows.
    pub(super) fn make_room(any_file: impl AsFd) {
        drop(fcntl_dupfd_cloexec(any_file, LAST_DESCRIPTOR));
    }

    pub(super) fn new(now: Duration) -> Self {
        let limit = getrlimit(Resource::Nofile).current.unwrap_or(USUAL_LIMIT);
        let capacity = limit.min(USUAL_LIMIT) as usize / 8;
        Self(Mutex::new(State { files: Vec::new(), capacity, now }))
    }

    pub(super) fn close_idle(&self, now: Duration) {
        let mut state = lock(&self.0);
        state.files.retain(|it| now < it.read_at + MAX_IDLE);
        state.now = now;
    }

    /// `None` if the file is not kept, or fails. Its path may then lead to another.
    pub(super) fn read<T>(
        &self,
        path: &CStr,
        read: impl FnOnce(BorrowedFd) -> Result<T, Errno>,
    ) -> Option<T> {
        // The read may block, so the file leaves the list meanwhile.
        let kept = lock(&self.0).take(path)?;
        let value = read(kept.file.as_fd()).ok()?;
        let State { files, now, .. } = &mut *lock(&self.0);
        files.push(Kept { read_at: *now, ..kept });
        Some(value)
    }

    /// Does nothing if there is no room.
    pub(super) fn keep(&self, path: &CStr, open: impl FnOnce() -> Result<OwnedFd, Errno>) {
        if lock(&self.0).has_room()
            && let Ok(file) = open().and_then(|file| fcntl_dupfd_cloexec(file, FIRST_DESCRIPTOR))
        {
            let State { files, now, .. } = &mut *lock(&self.0);
            files.push(Kept { path: path.into(), file, read_at: *now });
        }
    }
}

impl State {
    fn take(&mut self, path: &CStr) -> Option<Kept> {
        let index = self.files.iter().position(|kept| *kept.path == *path)?;
        Some(self.files.swap_remove(index))
    }

    fn has_room(&self) -> bool {
        self.files.len() < self.capacity
    }
}
