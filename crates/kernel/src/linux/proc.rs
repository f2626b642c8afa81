//! Reading files under `/proc` with as few system calls as it allows.

use std::collections::HashMap;
use std::ffi::CStr;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::Errno;
use rustix::path::Arg;
use rustix::time::{ClockId, clock_gettime};
use xtop_plugin_samurai::{Error, Pid, Text};

use crate::probe::{Prober, Subject};

/// The time since boot, which is also what `/proc` gives start times in.
pub(super) fn uptime() -> Duration {
    clock_gettime(ClockId::Boottime).try_into().unwrap_or_default()
}

pub(super) fn unreadable(what: &str, error: impl std::fmt::Display) -> Error {
    Error::Failed(format!("cannot read {what}: {error}"))
}

/// The folder `/proc`. It is the only descriptor kept, however many processes there are.
#[derive(Clone)]
pub(super) struct Proc(Arc<OwnedFd>);

impl Proc {
    pub(super) fn open() -> Result<Self, Error> {
        let folder = rustix::fs::open("/proc", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty());
        let proc = Self(Arc::new(folder.map_err(|error| unreadable("/proc", error))?));
        // Clocks and signals go by our own namespace's pids, so another's /proc would mislead.
        if proc.link("self") != Ok(std::process::id().to_string().into()) {
            return Err(unreadable("/proc", "it is not mounted for this pid namespace"));
        }
        Ok(proc)
    }

    fn file(&self, path: impl Arg) -> Result<OwnedFd, Errno> {
        rustix::fs::openat(self, path, OFlags::CLOEXEC, Mode::empty())
    }

    /// A file that the kernel writes in one piece, so that a short read is its end.
    pub(super) fn record(&self, path: impl Arg, max_bytes: usize) -> Result<Vec<u8>, Errno> {
        let (file, mut bytes) = (self.file(path)?, Vec::new());
        while bytes.len() == bytes.capacity() && bytes.len() < max_bytes {
            bytes.reserve_exact(bytes.len().max(1000).min(max_bytes - bytes.len()));
            rustix::io::read(&file, rustix::buffer::spare_capacity(&mut bytes))?;
        }
        Ok(bytes)
    }

    /// A whole [`record`](Self::record) as text. An absolute `path` leads outside `/proc`.
    pub(super) fn text(&self, path: impl Arg) -> Result<String, Errno> {
        self.record(path, usize::MAX).map(|bytes| String::from_utf8_lossy(&bytes).into_owned())
    }

    /// A file that the kernel writes a page of rows at a time.
    pub(super) fn rows(&self, path: impl Arg) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(8 << 10);
        // `take` keeps `File` from asking for a size that these files do not have.
        let read =
            self.file(path).map(|file| File::from(file).take(u64::MAX).read_to_end(&mut bytes));
        if matches!(read, Ok(Ok(_))) { bytes } else { Vec::new() }
    }

    pub(super) fn link(&self, path: impl Arg) -> Result<Vec<u8>, Errno> {
        rustix::fs::readlinkat(self, path, Vec::new()).map(|target| target.into_bytes())
    }

    /// Visits each entry of a folder that is named by a number.
    pub(super) fn each_numbered(
        &self,
        path: impl Arg,
        mut visit: impl FnMut(BorrowedFd, &CStr, u32),
    ) -> Result<(), Errno> {
        let folder = self.file(path)?;
        let mut buffer = [std::mem::MaybeUninit::uninit(); 16 << 10];
        let mut entries = RawDir::new(&folder, &mut buffer);
        while let Some(entry) = entries.next().transpose()? {
            if let Some(number) = entry.file_name().to_str().ok().and_then(|name| name.parse().ok())
            {
                visit(folder.as_fd(), entry.file_name(), number);
            }
        }
        Ok(())
    }

    /// When the main thread exits first, `/proc/<pid>` goes blank. Another thread's folder does not.
    pub(super) fn other_thread(&self, pid: Pid) -> Option<Pid> {
        let mut other = None;
        self.each_numbered(format!("{pid}/task"), |_, _, id| {
            other = other.or(Some(id).filter(|&id| id != pid))
        })
        .ok()?;
        other
    }

    /// Visits each descriptor of a process. Returns the id of the folder that had them.
    pub(super) fn each_descriptor(
        &self,
        pid: Pid,
        mut visit: impl FnMut(BorrowedFd, &CStr),
    ) -> Result<Pid, Errno> {
        let mut count = 0;
        let listed = self.each_numbered(format!("{pid}/fd"), |folder, name, _| {
            count += 1;
            visit(folder, name);
        });
        match (count == 0).then(|| self.other_thread(pid)).flatten() {
            Some(id) => self
                .each_numbered(format!("{id}/fd"), |folder, name, _| visit(folder, name))
                .map(|()| id),
            None => listed.map(|()| pid),
        }
    }

    /// In rising order, and without threads.
    pub(super) fn pids(&self) -> Result<Vec<Pid>, Error> {
        let mut pids = Vec::new();
        self.each_numbered(".", |_, _, pid| pids.push(pid))
            .map_err(|error| unreadable("/proc", error))?;
        Ok(pids)
    }
}

impl AsFd for Proc {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// The words after `key`, on the line that starts with it.
pub(super) fn words_after<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let after_key =
        |line: &'a str| line.strip_prefix(key).filter(|rest| rest.starts_with([' ', '\t']));
    text.lines().find_map(after_key).unwrap_or_default().split_ascii_whitespace()
}

/// The number after `key`, in a file of `key value` lines.
pub(super) fn field<T: FromStr>(text: &str, key: &str) -> Option<T> {
    words_after(text, key).next()?.parse().ok()
}

/// The word at `index`, as a number.
pub(super) fn column<T: FromStr>(text: &str, index: usize) -> Option<T> {
    text.split_ascii_whitespace().nth(index)?.parse().ok()
}

/// User names. The lookup may go to a directory server, so it is probed and remembered.
#[derive(Default)]
pub(super) struct Users(HashMap<u32, Text>);

impl Users {
    /// The number stands in for a name that does not exist. `None` if the lookup is late.
    pub(super) fn name(&mut self, prober: &mut Prober, uid: u32) -> Option<Text> {
        if let Some(name) = self.0.get(&uid) {
            return Some(name.clone());
        }
        let found =
            prober.read_one(Subject::User(uid), move || nix::unistd::User::from_uid(uid.into()))?;
        let name = Text::new(found.ok().flatten().map_or(uid.to_string(), |user| user.name));
        Some(self.0.entry(uid).or_insert(name).clone())
    }
}
