//! Alert counts by severity.

use serde::Serialize;

use super::frame::{NoArgs, Spec};
use crate::analysis::Severity;
use crate::analysis::alerts::{self, Alert};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions};

pub(super) const SPEC: Spec = Spec::new(actions::ALERTS_STATUS, "Alert counts")
    .described("Counts of security alerts by severity, with the first five.");

const MAX_ALERTS: usize = 5;

#[derive(Serialize)]
pub(super) struct Status {
    total: usize,
    critical: usize,
    warning: usize,
    info: usize,
    alerts: Vec<Alert>,
}

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Status, Error> {
    let verdicts = alerts::judge(reading, &state.profiles)?;
    Ok(Status {
        total: verdicts.alerts.len(),
        critical: verdicts.count(Severity::Critical),
        warning: verdicts.count(Severity::Warning),
        info: verdicts.count(Severity::Info),
        alerts: verdicts.alerts.into_iter().take(MAX_ALERTS).collect(),
    })
}
