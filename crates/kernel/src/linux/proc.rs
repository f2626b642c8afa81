//! Reading files under `/proc` with as few system calls as it allows.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use rustix::fs::{Mode, OFlags, RawDir};
use rustix::io::{Errno, retry_on_intr};
use rustix::path::Arg;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::Cause;

const PAGE_BYTES: usize = 4 << 10;

/// The folder `/proc`. No process's own files are kept open, so any number of processes can be read.
#[derive(Clone)]
pub(super) struct Proc(Arc<OwnedFd>);

/// What a failed system call means for the answer.
pub(super) fn cause(error: Errno) -> Cause {
    match error {
        Errno::ACCESS | Errno::PERM => Cause::Hidden,
        Errno::MFILE | Errno::NFILE | Errno::NOMEM | Errno::NOBUFS | Errno::AGAIN => {
            Cause::OutOfResources
        }
        Errno::NOSYS | Errno::OPNOTSUPP => Cause::Unsupported,
        Errno::NOTCONN
        | Errno::CONNABORTED
        | Errno::STALE
        | Errno::IO
        | Errno::HOSTDOWN
        | Errno::TIMEDOUT => Cause::NoAnswer,
        _ => Cause::Unreadable,
    }
}

/// Whether the error says that the process, or the thing in it, is not there.
pub(super) fn is_absent(error: Errno) -> bool {
    matches!(error, Errno::NOENT | Errno::SRCH)
}

pub(super) fn errno(error: &std::io::Error) -> Errno {
    Errno::from_io_error(error).unwrap_or(Errno::INVAL)
}

impl Proc {
    pub(super) fn open(root: &Path) -> Result<Self, Errno> {
        let folder = rustix::fs::open(root, OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        Ok(Self(Arc::new(folder)))
    }

    pub(super) fn file(&self, path: impl Arg) -> Result<OwnedFd, Errno> {
        rustix::fs::openat(self, path, OFlags::CLOEXEC, Mode::empty())
    }

    /// A file that the kernel writes in one piece, so that a short read is its end.
    pub(super) fn record(&self, path: impl Arg, max_bytes: usize) -> Result<Vec<u8>, Errno> {
        let (file, mut bytes) = (self.file(path)?, Vec::new());
        while append_page(file.as_fd(), &mut bytes)? == PAGE_BYTES && bytes.len() < max_bytes {}
        bytes.truncate(max_bytes);
        Ok(bytes)
    }

    /// A whole [`record`](Self::record) as text. An absolute `path` leads outside `/proc`.
    pub(super) fn text(&self, path: impl Arg) -> Result<String, Errno> {
        self.record(path, usize::MAX).map(lossy)
    }

    /// A file that the kernel writes a page of rows at a time.
    pub(super) fn rows(&self, path: impl Arg) -> Result<Vec<u8>, Errno> {
        read_rows(self.file(path)?.as_fd())
    }

    pub(super) fn link(&self, path: impl Arg) -> Result<Vec<u8>, Errno> {
        rustix::fs::readlinkat(self, path, Vec::new()).map(|target| target.into_bytes())
    }

    /// Visits each entry of a folder that is named by a number, until `visit` fails.
    pub(super) fn each_numbered(
        &self,
        path: impl Arg,
        mut visit: impl FnMut(BorrowedFd, &CStr, u32) -> Result<(), Errno>,
    ) -> Result<(), Errno> {
        let folder = self.file(path)?;
        let mut buffer = [MaybeUninit::uninit(); PAGE_BYTES];
        let mut entries = RawDir::new(&folder, &mut buffer);
        while let Some(entry) = entries.next().transpose()? {
            if let Some(number) = entry.file_name().to_str().ok().and_then(|name| name.parse().ok())
            {
                visit(folder.as_fd(), entry.file_name(), number)?;
            }
        }
        Ok(())
    }

    /// The numbers that name entries of a folder, in rising order.
    pub(super) fn numbers(&self, path: impl Arg) -> Result<Vec<u32>, Errno> {
        let mut numbers = Vec::new();
        self.each_numbered(path, |_, _, number| {
            numbers.push(number);
            Ok(())
        })?;
        numbers.sort_unstable();
        Ok(numbers)
    }

    pub(super) fn threads(&self, pid: Pid) -> Result<Vec<Pid>, Errno> {
        self.numbers(format!("{pid}/task"))
    }
}

impl AsFd for Proc {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

/// A file from its start. Unlike `read_to_end`, it does not ask for a size that these files lack.
pub(super) fn read_rows(file: BorrowedFd) -> Result<Vec<u8>, Errno> {
    let mut bytes = Vec::new();
    while append_page(file, &mut bytes)? > 0 {}
    Ok(bytes)
}

/// Reads on from where `bytes` ends, and gives the length of what it has added.
fn append_page(file: BorrowedFd, bytes: &mut Vec<u8>) -> Result<usize, Errno> {
    let mut page = [MaybeUninit::uninit(); PAGE_BYTES];
    retry_on_intr(|| {
        let (read, _) = rustix::io::pread(file, &mut page, bytes.len() as u64)?;
        bytes.extend_from_slice(read);
        Ok(read.len())
    })
}

pub(super) fn lossy(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes)
        .unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into_owned())
}

/// The words after `key`, on the line that starts with it.
pub(super) fn words_after<'a>(text: &'a str, key: &str) -> impl Iterator<Item = &'a str> {
    let after_key =
        |line: &'a str| line.strip_prefix(key).filter(|rest| rest.starts_with([' ', '\t']));
    text.lines().find_map(after_key).unwrap_or_default().split_ascii_whitespace()
}

/// The number after `name` in a line of `sockstat`, such as `TCP: inuse 4 orphan 0 tw 2`.
pub(super) fn sockstat_count(sockstat: &str, line: &str, name: &str) -> Option<u64> {
    words_after(sockstat, line).skip_while(|word| *word != name).nth(1)?.parse().ok()
}

/// The number after `key`, in a file of `key value` lines.
pub(super) fn field<T: FromStr>(text: &str, key: &str) -> Option<T> {
    words_after(text, key).next()?.parse().ok()
}

/// The word at `index`, as a number.
pub(super) fn column<T: FromStr>(text: &str, index: usize) -> Option<T> {
    text.split_ascii_whitespace().nth(index)?.parse().ok()
}

/// The threads of the whole machine, as `loadavg` counts them.
#[derive(Clone, Copy)]
pub(super) struct TaskCounts {
    pub(super) runnable: usize,
    pub(super) all: usize,
}

impl TaskCounts {
    pub(super) fn parse(loadavg: &str) -> Option<Self> {
        let (runnable, all) = loadavg.split(' ').nth(3)?.split_once('/')?;
        Some(Self { runnable: runnable.parse().ok()?, all: all.parse().ok()? })
    }
}
