//! Changing one setting.

use serde::{Deserialize, Serialize};

use super::frame::{Argument, Effect, Kind, Spec};
use super::rows::Changed;
use crate::reading::Reading;
use crate::state::State;
use crate::{Error, actions, lock};

pub(super) const SPEC: Spec = Spec::new(actions::CONFIG_SET, "Change a setting")
    .with_effect(Effect::Configures)
    .described(
        "Change exactly one xtop setting, until the server exits. With no screen, theme and layout \
         are only remembered.",
    )
    .taking(&[
        Argument::optional(
            "interval_ms",
            Kind::Integer { min: 100, max: 60_000 },
            "Sampling period",
        )
        .alternative(),
        Argument::optional("theme", Kind::Text { max_chars: 64 }, "Theme name").alternative(),
        Argument::optional("layout", Kind::Text { max_chars: 64 }, "Layout name").alternative(),
    ]);

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Args {
    IntervalMs(u64),
    Theme(String),
    Layout(String),
}

pub(super) fn run(args: Args, reading: &Reading, state: &State) -> Result<Changed<Args>, Error> {
    let mut config = lock(&state.config);
    match &args {
        Args::IntervalMs(interval) => config.interval_ms = *interval,
        Args::Theme(theme) => config.theme.clone_from(theme),
        Args::Layout(layout) => config.layout.clone_from(layout),
    }
    if !matches!(args, Args::IntervalMs(_)) {
        reading.note("This xtop has no screen, so the value is only remembered.");
    }
    Ok(Changed::to(args))
}
