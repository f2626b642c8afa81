//! What the kernel has logged.

use std::time::Duration;

use crate::{Pid, Text};

/// Something in the kernel's log that a diagnosis may need.
#[derive(Clone, Debug)]
pub struct KernelEvent {
    /// The machine's uptime when it happened.
    pub at: Duration,
    /// The program or the device that it is about.
    pub subject: Text,
    /// What happened.
    pub kind: KernelEventKind,
}

/// What the kernel has logged.
#[derive(Clone, Debug, PartialEq)]
pub enum KernelEventKind {
    /// It killed the program for lack of memory.
    OomKill {
        /// As the host numbers it.
        pid: Pid,
        /// The victim's control group.
        group: Option<Text>,
        /// Whether a group had run out, and not the whole machine.
        is_of_group: bool,
        /// That group's limit.
        limit: Option<u64>,
    },
    /// The device, or a filesystem on it, failed. This is the kernel's own sentence.
    IoError(Text),
    /// The program was in state D for minutes.
    HungTask,
    /// The program crashed.
    Segfault,
}
