//! The plugin's own state.

use serde::Serialize;

use super::frame::{NoArgs, Spec};
use crate::analysis::{Severity, alerts};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, Text, actions, lock};

pub(super) const SPEC: Spec = Spec::new(actions::PLUGIN_STATUS, "Plugin status")
    .described("The monitoring plugin's own state: ticks, last action, alert counts.");

#[derive(Serialize)]
pub(super) struct Status {
    enabled: bool,
    ticks: u64,
    last_action: &'static str,
    last_result: Text,
    active_alerts: usize,
    critical_alerts: usize,
}

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Status, Error> {
    let verdicts = alerts::judge(reading, &state.profiles)?;
    let activity = lock(&state.activity);
    let (last_action, last_result) = match &activity.last_action {
        None => ("none", "none".into()),
        Some((action, Ok(()))) => (*action, "ok".into()),
        Some((action, Err(error))) => (*action, format!("error: {error}")),
    };
    Ok(Status {
        enabled: true,
        ticks: activity.ticks,
        last_action,
        last_result: Text::message(last_result).cut(300),
        active_alerts: verdicts.alerts.len(),
        critical_alerts: verdicts.count(Severity::Critical),
    })
}
