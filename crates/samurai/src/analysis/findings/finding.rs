//! One thing that is wrong.

use super::blame::Blame;
use crate::analysis::Severity;

pub(crate) struct Finding {
    pub(crate) severity: Severity,
    /// A few words for the verdict, without the culprit.
    pub(crate) headline: String,
    /// Each clause is a fact that supports it.
    evidence: Vec<String>,
    pub(crate) blame: Blame,
}

impl Finding {
    pub(super) fn warning(headline: impl Into<String>) -> Self {
        let (evidence, blame) = Default::default();
        Self { severity: Severity::Warning, headline: headline.into(), evidence, blame }
    }

    pub(super) fn with_severity(self, severity: Severity) -> Self {
        Self { severity, ..self }
    }

    /// Adds a clause, or nothing for `None`.
    pub(super) fn because(mut self, clause: impl Into<Option<String>>) -> Self {
        self.evidence.extend(clause.into());
        self
    }

    pub(super) fn blaming(self, blame: Blame) -> Self {
        Self { blame, ..self }
    }

    pub(crate) fn evidence(&self) -> String {
        self.evidence.join("; ")
    }
}

/// The clause for a pressure stall, if it has reached `limit`.
pub(super) fn stalled(stall: Option<f64>, limit: f64, resource: &str) -> Option<String> {
    let stall = stall.filter(|&stall| stall >= limit)?;
    Some(format!("tasks stall on {resource} {stall:.0}% of the time"))
}
