//! Changing the thresholds.

use super::frame::{Argument, Effect, Kind, Spec};
use super::rows::Changed;
use crate::analysis::Thresholds;
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions, lock};

pub(super) const SPEC: Spec = Spec::new(actions::THRESHOLD_SET, "Set thresholds")
    .with_effect(Effect::Configures)
    .described(
        "Set all three percentages from which use counts as too high, until the server exits.",
    )
    .taking(&[
        Argument::required("cpu", Kind::Percent, "% of all cores"),
        Argument::required("mem", Kind::Percent, "% of memory"),
        Argument::required("disk", Kind::Percent, "% of a filesystem"),
    ]);

pub(super) fn run(
    args: Thresholds,
    _: &Reading,
    state: &State,
) -> Result<Changed<Thresholds>, Error> {
    *lock(&state.thresholds) = args;
    Ok(Changed::to(args))
}
