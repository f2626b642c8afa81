//! The thresholds.

use super::frame::{NoArgs, Spec};
use crate::analysis::Thresholds;
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions};

pub(super) const SPEC: Spec = Spec::new(actions::THRESHOLD_GET, "Get thresholds")
    .described("The cpu, mem and disk percentages from which use counts as too high.");

pub(super) fn run(_: NoArgs, _: &Reading, state: &State) -> Result<Thresholds, Error> {
    Ok(state.thresholds())
}
