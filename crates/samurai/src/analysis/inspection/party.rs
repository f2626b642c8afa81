//! Another process that an answer names.

use std::fmt;

use serde::Serialize;

use crate::machine::{Detail, Observed, Process};
use crate::reading::Reading;
use crate::{Pid, Text};

#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Party {
    pub(crate) pid: Pid,
    pub(crate) name: Text,
}

impl Party {
    pub(crate) fn of(process: &Process) -> Self {
        Self { pid: process.pid, name: process.name.cut(64) }
    }

    /// Those that still exist, in pid order.
    pub(crate) fn all(pids: impl IntoIterator<Item = Pid>, reading: &Reading) -> Vec<Self> {
        let processes = reading.processes_among(pids, &[Detail::Name]);
        Observed::from(processes).noted(reading).iter().flatten().map(Self::of).collect()
    }
}

impl fmt::Display for Party {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} (pid {})", self.name, self.pid)
    }
}
