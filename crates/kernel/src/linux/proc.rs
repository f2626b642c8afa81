//! Reading files under `/proc` with as few system calls as it allows.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::path::Path;
use std::sync::Arc;

use rustix::fs::{AtFlags, Mode, OFlags, RawDir, openat, readlinkat, statat};
use rustix::io::{Errno, retry_on_intr};
use rustix::path::Arg;
use xtop_plugin_samurai::Pid;
use xtop_plugin_samurai::machine::Cause;

use super::kept_files::KeptFiles;

const PAGE_BYTES: usize = 4 << 10;

/// The folder `/proc`.
#[derive(Clone)]
pub(super) struct Proc {
    folder: Arc<OwnedFd>,
    kept_files: Option<Arc<KeptFiles>>,
}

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
        Ok(Self { folder: Arc::new(folder), kept_files: None })
    }

    /// The same folder, but what is read through it stays open in `files`.
    pub(super) fn keeping(&self, files: Arc<KeptFiles>) -> Self {
        Self { folder: self.folder.clone(), kept_files: Some(files) }
    }

    pub(super) fn file(&self, path: impl Arg) -> Result<OwnedFd, Errno> {
        openat(self, path, OFlags::CLOEXEC, Mode::empty())
    }

    /// A file that the kernel writes in one piece, so that a short read is its end.
    pub(super) fn record(&self, path: impl Arg, max_bytes: usize) -> Result<Vec<u8>, Errno> {
        self.contents(path, &|file| {
            let mut bytes = Vec::new();
            while append_page(file, &mut bytes)? == PAGE_BYTES && bytes.len() < max_bytes {}
            bytes.truncate(max_bytes);
            Ok(bytes)
        })
    }

    /// A whole [`record`](Self::record) as text. An absolute `path` leads outside `/proc`.
    pub(super) fn text(&self, path: impl Arg) -> Result<String, Errno> {
        self.record(path, usize::MAX).map(lossy)
    }

    /// A file that the kernel writes a page of rows at a time.
    pub(super) fn rows(&self, path: impl Arg) -> Result<Vec<u8>, Errno> {
        self.contents(path, &read_rows)
    }

    pub(super) fn link(&self, path: impl Arg) -> Result<Vec<u8>, Errno> {
        self.inspect(path, |at, path| Ok(readlinkat(at, path, Vec::new())?.into_bytes()))
    }

    pub(super) fn size(&self, path: impl Arg) -> Result<i64, Errno> {
        self.inspect(path, |at, path| Ok(statat(at, path, AtFlags::EMPTY_PATH)?.st_size))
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

    fn contents(
        &self,
        path: impl Arg,
        read: &dyn Fn(BorrowedFd) -> Result<Vec<u8>, Errno>,
    ) -> Result<Vec<u8>, Errno> {
        path.into_with_c_str(|path| {
            self.kept_or_anew(path, OFlags::RDONLY, read, &|| read(self.file(path)?.as_fd()))
        })
    }

    /// For a system call that takes a folder and a path, where an empty path means a file itself.
    fn inspect<T>(
        &self,
        path: impl Arg,
        call: fn(BorrowedFd, &CStr) -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        let flags = OFlags::PATH | OFlags::NOFOLLOW;
        path.into_with_c_str(|path| {
            self.kept_or_anew(path, flags, &|file| call(file, c""), &|| call(self.as_fd(), path))
        })
    }

    fn kept_or_anew<T>(
        &self,
        path: &CStr,
        flags: OFlags,
        read_kept: &dyn Fn(BorrowedFd) -> Result<T, Errno>,
        read_anew: &dyn Fn() -> Result<T, Errno>,
    ) -> Result<T, Errno> {
        let Some(files) = &self.kept_files else { return read_anew() };
        if let Some(value) = files.read(path, read_kept) {
            return Ok(value);
        }
        let open = || openat(self, path, flags | OFlags::CLOEXEC, Mode::empty());
        read_anew().inspect(|_| files.keep(path, open))
    }
}

impl AsFd for Proc {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.folder.as_fd()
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
