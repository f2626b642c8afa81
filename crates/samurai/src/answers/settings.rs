//! Thresholds and settings. They last as long as the process.

use std::time::Duration;

use serde::Serialize;

use super::OrUnknown;
use crate::Text;
use crate::request::{Setting, Thresholds};

#[derive(Debug)]
pub(crate) struct Settings {
    pub(crate) thresholds: Thresholds,
    config: Config,
}

#[derive(Debug, Serialize)]
struct Config {
    theme: String,
    layout: String,
    interval_ms: u64,
}

#[derive(Serialize)]
struct Changed<T> {
    #[serde(flatten)]
    to: T,
    set: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            thresholds: Thresholds { cpu: 90.0, mem: 90.0, disk: 90.0 },
            config: Config { theme: "x".into(), layout: "Dashboard".into(), interval_ms: 1000 },
        }
    }
}

impl Settings {
    pub(crate) fn interval(&self) -> Duration {
        Duration::from_millis(self.config.interval_ms)
    }

    pub(crate) fn config(&self, hostname: Option<Text>) -> impl Serialize {
        #[derive(Serialize)]
        struct WithHostname<'a> {
            #[serde(flatten)]
            config: &'a Config,
            hostname: OrUnknown,
        }

        WithHostname { config: &self.config, hostname: OrUnknown(hostname) }
    }

    pub(crate) fn set_thresholds(&mut self, thresholds: Thresholds) -> impl Serialize {
        self.thresholds = thresholds;
        Changed { to: thresholds, set: true }
    }

    pub(crate) fn set(&mut self, setting: Setting, notes: &mut Vec<String>) -> impl Serialize {
        match setting {
            Setting::IntervalMs(ms) => self.config.interval_ms = ms,
            Setting::Theme(theme) => self.config.theme = theme.into(),
            Setting::Layout(layout) => self.config.layout = layout.into(),
        }
        if !matches!(setting, Setting::IntervalMs(_)) {
            notes.push("This xtop has no screen, so the value is only remembered.".into());
        }
        Changed { to: setting, set: true }
    }
}
