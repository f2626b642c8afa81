//! How bad something is.

use serde::{Deserialize, Serialize};

/// From here a full resource is Critical, whatever the threshold.
const NEARLY_FULL_PCT: f64 = 98.0;

/// How bad a finding or an alert is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Severity {
    /// Worth knowing, and usually harmless.
    Info,
    /// Trouble, or close to it.
    Warning,
    /// It needs attention now.
    Critical,
}

/// The percentages from which use counts as too high.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Thresholds {
    /// Of all cores together.
    pub(crate) cpu: f64,
    /// Of memory.
    pub(crate) mem: f64,
    /// Of any writable filesystem's space or inodes.
    pub(crate) disk: f64,
}

impl Default for Thresholds {
    fn default() -> Self {
        Self { cpu: 90.0, mem: 90.0, disk: 90.0 }
    }
}

impl Severity {
    /// For a resource that is already known to be too full.
    pub(crate) fn of_fullness(percent: f64) -> Self {
        if percent >= NEARLY_FULL_PCT { Self::Critical } else { Self::Warning }
    }
}
