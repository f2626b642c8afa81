//! The machine-wide files of `/proc`, kept open because opening one costs more than reading it.

use std::os::fd::{AsFd, OwnedFd, RawFd};

use rustix::io::{Errno, fcntl_dupfd_cloexec};

use super::proc::{Proc, read_rows};

/// Lower numbers are left to other reads. So under a low limit on descriptors, no file is kept.
const FIRST_DESCRIPTOR: RawFd = 32;

#[derive(Default)]
pub(super) struct KeptFiles(Vec<(&'static str, OwnedFd)>);

impl KeptFiles {
    /// The kernel writes such a file anew for each read from its start.
    pub(super) fn read(&mut self, proc: &Proc, name: &'static str) -> Result<Vec<u8>, Errno> {
        if let Some(index) = self.0.iter().position(|(kept, _)| *kept == name) {
            match read_rows(self.0[index].1.as_fd()) {
                Ok(bytes) => return Ok(bytes),
                // Its module may have been unloaded, and loaded again.
                Err(_) => drop(self.0.swap_remove(index)),
            }
        }
        let file = proc.file(name)?;
        self.0.extend(fcntl_dupfd_cloexec(&file, FIRST_DESCRIPTOR).map(|copy| (name, copy)));
        read_rows(file.as_fd())
    }
}
