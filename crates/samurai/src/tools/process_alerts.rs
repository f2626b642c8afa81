//! Suspicious processes.

use super::frame::{NoArgs, Spec};
use crate::analysis::alerts::{self, Alert};
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions};

pub(super) const SPEC: Spec = Spec::new(actions::PROCESS_ALERTS, "Suspicious processes").described(
    "Is anything suspicious? Up to 50 security alerts: miners, disguised programs, downloads piped \
     to a shell and the like. Heuristics, not proof. Worst first; Info is usually harmless.",
);

const MAX_ALERTS: usize = 50;

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Vec<Alert>, Error> {
    let mut alerts = alerts::judge(reading, &state.profiles)?.alerts;
    reading.keep_first(&mut alerts, MAX_ALERTS, "alerts");
    Ok(alerts)
}
