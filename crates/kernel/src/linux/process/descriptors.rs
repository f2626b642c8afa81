//! Looking into every process's descriptors.

use std::ffi::CStr;
use std::os::fd::{AsFd, BorrowedFd};

use rustix::fs::{AtFlags, FileType, Mode};
use rustix::io::Errno;
use rustix::path::DecInt;
use xtop_plugin_samurai::machine::{Cause, Gap, Opened, PipeEnd, Source};
use xtop_plugin_samurai::{Pid, Text};

use super::namespaces::Member;
use super::tasks::{Resource, Tasks};
use crate::linux::access::Access;
use crate::linux::inode::Inode;
use crate::linux::proc::{Proc, cause, is_absent};
use crate::probe::Subject;

/// Linux cuts the path in a link here.
const PATH_MAX: usize = 4096;
const TERMINALS: [&str; 4] = ["/dev/pts/", "/dev/tty", "/dev/console", "/dev/ptmx"];

pub(in crate::linux) struct Descriptor<'a> {
    /// A thread that has it, that thread's `fd` folder, and the descriptor's name in it.
    pub(in crate::linux) task_id: Pid,
    pub(in crate::linux) folder: BorrowedFd<'a>,
    pub(in crate::linux) name: &'a CStr,
    pub(in crate::linux) number: u32,
    /// A path, or something like `socket:[123]`.
    pub(in crate::linux) link: &'a [u8],
}

/// What connects processes and has no path, by its inode.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(in crate::linux) enum Channel {
    Socket(u64),
    Pipe(u64),
}

impl Descriptor<'_> {
    /// Looks at one descriptor of a task.
    pub(in crate::linux) fn visit<T>(
        proc: &Proc,
        task_id: Pid,
        number: u32,
        look: impl FnOnce(Descriptor) -> T,
    ) -> Result<T, Errno> {
        let folder = proc.file(format!("{task_id}/fd"))?;
        let name = DecInt::new(number);
        let link = rustix::fs::readlinkat(&folder, name.as_c_str(), Vec::new())?;
        Ok(look(Descriptor {
            task_id,
            folder: folder.as_fd(),
            name: name.as_c_str(),
            number,
            link: link.as_bytes(),
        }))
    }

    pub(in crate::linux) fn channel(&self) -> Option<Channel> {
        let inode = |kind: &[u8]| {
            str::from_utf8(self.link.strip_prefix(kind)?.strip_suffix(b"]")?).ok()?.parse().ok()
        };
        inode(b"socket:[").map(Channel::Socket).or_else(|| inode(b"pipe:[").map(Channel::Pipe))
    }

    /// Whether it has a path and is no device. The link alone shows a named pipe as a file.
    pub(in crate::linux) fn is_file(&self) -> bool {
        self.is_under(&["/"]) && (!self.is_under(&["/dev/"]) || self.is_under(&["/dev/shm/"]))
    }

    /// Whether it is a file, and not one that the kernel makes up.
    pub(super) fn is_stored_file(&self) -> bool {
        self.is_file() && self.link != b"/proc" && !self.is_under(&["/proc/", "/sys/"])
    }

    pub(in crate::linux) fn is_inotify(&self) -> bool {
        self.link == b"anon_inode:inotify"
    }

    fn is_under(&self, starts: &[&str]) -> bool {
        starts.iter().any(|start| self.link.starts_with(start.as_bytes()))
    }

    pub(super) fn opened(&self) -> Opened {
        match self.channel() {
            Some(Channel::Socket(inode)) => Opened::Socket(inode),
            Some(Channel::Pipe(inode)) => Opened::Pipe(inode),
            None if self.is_file() => Opened::File(Text::new(self.link)),
            None if self.is_under(&TERMINALS) => Opened::Terminal(Text::new(self.link)),
            None if self.is_under(&["/"]) => Opened::Device(Text::new(self.link)),
            None => {
                let link = String::from_utf8_lossy(self.link);
                Opened::Other(Text::new(
                    link.trim_start_matches("anon_inode:").trim_matches(['[', ']']),
                ))
            }
        }
    }

    pub(super) fn opened_exactly(&self) -> Opened {
        match self.opened() {
            Opened::File(path) if self.inode().is_ok_and(|it| it.kind() == FileType::Fifo) => {
                Opened::NamedPipe(path)
            }
            opened => opened,
        }
    }

    pub(in crate::linux) fn inode(&self) -> Result<Inode, Errno> {
        Inode::at(self.folder, self.name)
    }

    /// Its file in `fdinfo`.
    pub(in crate::linux) fn info(&self, proc: &Proc) -> Result<String, Errno> {
        proc.text(format!("{}/fdinfo/{}", self.task_id, self.number))
    }

    /// Whether it is open for reading, or for writing. The link's own permissions say so.
    pub(in crate::linux) fn has(&self, end: PipeEnd) -> Result<bool, Errno> {
        let link = rustix::fs::statat(self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW)?;
        let mode = if end == PipeEnd::Write { Mode::WUSR } else { Mode::RUSR };
        Ok(Mode::from_raw_mode(link.st_mode).contains(mode))
    }
}

pub(in crate::linux) fn each_descriptor(
    proc: &Proc,
    tasks: Tasks,
    visit: impl FnMut(Descriptor) -> Result<(), Errno>,
) -> Result<(), Errno> {
    each_descriptor_but(proc, tasks, &[], visit)
}

/// `skipped` are numbers in the first task's table, in rising order.
pub(in crate::linux) fn each_descriptor_but(
    proc: &Proc,
    tasks: Tasks,
    skipped: &[u32],
    mut visit: impl FnMut(Descriptor) -> Result<(), Errno>,
) -> Result<(), Errno> {
    let mut buffer = [0; PATH_MAX];
    for task_id in tasks.with_own(Resource::Descriptors, proc) {
        let listed = proc.each_numbered(format!("{task_id}/fd"), |folder, name, number| {
            if task_id == tasks.first && skipped.binary_search(&number).is_ok() {
                return Ok(());
            }
            let visited =
                rustix::fs::readlinkat_raw(folder, name, &mut buffer).and_then(|length| {
                    visit(Descriptor { task_id, folder, name, number, link: &buffer[..length] })
                });
            // A descriptor can be closed at any moment, and a path can be too long to be shown.
            match visited {
                Err(error) if is_absent(error) || error == Errno::NAMETOOLONG => Ok(()),
                visited => visited,
            }
        });
        // Any other thread may end, or be hidden as it does so, while its process lives on.
        match listed {
            Err(Errno::NOENT | Errno::SRCH | Errno::ACCESS) if task_id != tasks.first => {}
            listed => listed?,
        }
    }
    Ok(())
}

/// Runs `look` on each process, on probe workers. One that has exited drops out, and each other
/// that fails gets the cause.
pub(in crate::linux) fn scan<T: Send + 'static>(
    access: &mut Access,
    members: &[Member],
    subject: fn(Pid) -> Subject,
    look: impl Fn(&Proc, Member) -> Result<T, Errno> + Send + Sync + 'static,
) -> Vec<(Member, Result<T, Cause>)> {
    let proc = access.proc.clone();
    let inputs = members.iter().map(|&member| (subject(member.pid), member));
    let results = access.prober.read(inputs, move |member| look(&proc, member));
    let outcomes = members.iter().zip(results).filter_map(|(&member, result)| match result {
        Ok(Err(error)) if is_absent(error) => None,
        result => Some((member, result.and_then(|looked| looked.map_err(cause)))),
    });
    outcomes.collect()
}

impl Member {
    /// What was found in it, or else `None` and a gap in `source`.
    pub(in crate::linux) fn or_gap<T>(
        self,
        result: Result<T, Cause>,
        source: Source,
        gaps: &mut Vec<Gap>,
    ) -> Option<T> {
        result.inspect_err(|&cause| gaps.push(source.gap(cause).of(self.pid))).ok()
    }
}
