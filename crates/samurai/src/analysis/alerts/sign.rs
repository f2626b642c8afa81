//! What one rule has against one process.

use std::borrow::Cow;

use serde::Serialize;

use crate::analysis::Severity;
use crate::{Pid, Text};

/// Alerts of one severity are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Rule {
    KnownThreatPattern,
    ProcessMasquerading,
    SuspiciousPipeOrDownload,
    PrivilegeEscalation,
    SuspiciousExePath,
    SuspiciousChildOfBrowser,
    RecentSpawnStorm,
    HighThreadAnomaly,
    SuspiciousFdAnomaly,
    OrphanProcess,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sign {
    pub(super) rule: Rule,
    pub(super) severity: Severity,
    /// It goes into the answer, so whatever it quotes must be masked.
    pub(super) evidence: Cow<'static, str>,
}

/// A sign, and the process that it is against.
pub(super) struct Charge {
    pub(super) pid: Pid,
    pub(super) name: Text,
    pub(super) sign: Sign,
}

impl Rule {
    pub(super) fn finds(self, severity: Severity, evidence: impl Into<Cow<'static, str>>) -> Sign {
        Sign { rule: self, severity, evidence: evidence.into() }
    }
}
