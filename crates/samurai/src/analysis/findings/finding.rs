//! One thing that is wrong.

use super::blame::Blame;
use crate::Text;
use crate::analysis::Severity;

pub(crate) struct Finding {
    pub(crate) severity: Severity,
    /// A few words for the verdict, without the culprit.
    pub(crate) headline: String,
    /// Each clause is a fact that supports it.
    evidence: Vec<String>,
    pub(crate) blame: Blame,
    /// One step that would mend it or tell more. Without one, its kind's usual step is given.
    pub(crate) next: Option<String>,
    /// The kinds of its effects, which have been folded into it.
    pub(crate) also: Vec<&'static str>,
    /// The unit, container or mount that it is about.
    subject: Option<Text>,
    /// Whether it only shows that something is wrong, so that any fitting cause explains it.
    pub(super) is_symptom: bool,
}

impl Finding {
    pub(super) fn warning(headline: impl Into<String>) -> Self {
        let (evidence, blame, next, also, subject, is_symptom) = Default::default();
        let (severity, headline) = (Severity::Warning, headline.into());
        Self { severity, headline, evidence, blame, next, also, subject, is_symptom }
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

    pub(super) fn then(self, next: impl Into<Option<String>>) -> Self {
        Self { next: next.into(), ..self }
    }

    pub(super) fn about(self, subject: impl Into<Option<Text>>) -> Self {
        Self { subject: subject.into(), ..self }
    }

    pub(super) fn symptom(self) -> Self {
        Self { is_symptom: true, ..self }
    }

    pub(super) fn is_about(&self, subject: &Text) -> bool {
        self.subject.as_ref() == Some(subject)
    }

    /// Whether it is a problem that has a culprit.
    pub(crate) fn accuses(&self) -> bool {
        self.severity > Severity::Info && !self.blame.is_empty()
    }

    pub(crate) fn evidence(&self) -> String {
        self.evidence.join("; ")
    }

    /// Whether the two are about the same thing. Old news explains nothing that goes on now.
    pub(super) fn explains(&self, effect: &Self) -> bool {
        let culprit = effect.blame.processes.first().map(|process| process.pid);
        let shares_culprit =
            self.blame.processes.iter().any(|process| Some(process.pid) == culprit);
        let shares_subject = self.subject.is_some() && self.subject == effect.subject;
        shares_culprit || self.severity > Severity::Info && (shares_subject || effect.is_symptom)
    }

    pub(super) fn absorb(&mut self, kind: &'static str, effect: Self) {
        // What is only worth knowing must not become the verdict.
        if self.severity == Severity::Info && effect.severity > Severity::Info {
            (self.headline, self.next) = (effect.headline, effect.next);
        }
        self.severity = self.severity.max(effect.severity);
        if !self.also.contains(&kind) {
            self.also.push(kind);
            self.evidence.extend(effect.evidence.into_iter().take(1));
        }
        if self.blame.is_empty() && !effect.is_symptom {
            self.blame = effect.blame;
        }
    }
}

/// The clause for a pressure stall, if it has reached `limit`.
pub(super) fn stalled(stall: Option<f64>, limit: f64, resource: &str) -> Option<String> {
    let stall = stall.filter(|&stall| stall >= limit)?;
    Some(format!("tasks stall on {resource} {stall:.0}% of the time"))
}
