//! What lasts from one action to the next. It is kept in memory, for the life of the process.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use serde::Serialize;

use crate::analysis::Thresholds;
use crate::analysis::alerts::Profiles;
use crate::analysis::history::History;
use crate::{Error, lock};

/// The sampler takes the machine and then these. So nobody may read while holding one of them.
#[derive(Default)]
pub(crate) struct State {
    pub(crate) thresholds: Mutex<Thresholds>,
    pub(crate) config: Mutex<Config>,
    pub(crate) activity: Mutex<Activity>,
    pub(crate) history: Mutex<History>,
    pub(crate) profiles: Mutex<Profiles>,
    pub(crate) kills_any_user: AtomicBool,
}

#[derive(Clone, Debug, Serialize)]
pub(crate) struct Config {
    pub(crate) theme: String,
    pub(crate) layout: String,
    pub(crate) interval_ms: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Activity {
    pub(crate) ticks: u64,
    pub(crate) last_action: Option<(&'static str, Result<(), Error>)>,
}

impl Default for Config {
    fn default() -> Self {
        Self { theme: "x".into(), layout: "Dashboard".into(), interval_ms: 1000 }
    }
}

impl State {
    pub(crate) fn thresholds(&self) -> Thresholds {
        *lock(&self.thresholds)
    }

    pub(crate) fn interval(&self) -> Duration {
        Duration::from_millis(lock(&self.config).interval_ms)
    }
}
