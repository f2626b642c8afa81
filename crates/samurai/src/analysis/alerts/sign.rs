//! What one rule has against one process.

use std::borrow::Cow;

use serde::Serialize;

use crate::analysis::Severity;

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

impl Rule {
    pub(super) fn finds(self, severity: Severity, evidence: impl Into<Cow<'static, str>>) -> Sign {
        Sign { rule: self, severity, evidence: evidence.into() }
    }
}
