//! The settings.

use serde::Serialize;

use super::frame::{NoArgs, Spec};
use super::rows::OrUnknown;
use crate::reading::Reading;
use crate::state::{Config, State};
use crate::{Error, actions, lock};

pub(super) const SPEC: Spec = Spec::new(actions::CONFIG_GET, "Get settings")
    .described("xtop's own settings (theme, layout, interval_ms) and the hostname.");

#[derive(Serialize)]
pub(super) struct Settings {
    #[serde(flatten)]
    config: Config,
    hostname: OrUnknown,
}

pub(super) fn run(_: NoArgs, reading: &Reading, state: &State) -> Result<Settings, Error> {
    let hostname = OrUnknown(reading.hostname().noted(reading));
    Ok(Settings { config: lock(&state.config).clone(), hostname })
}
