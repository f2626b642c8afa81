//! What the readings mean: rankings, findings, alerts and history.

pub(crate) mod alerts;
pub(crate) mod ending;
pub(crate) mod findings;
pub(crate) mod forest;
pub(crate) mod groups;
pub(crate) mod history;
pub(crate) mod inspection;
pub(crate) mod managers;
pub(crate) mod matching;
mod needle;
pub(crate) mod network;
pub(crate) mod rank;
mod severity;
pub(crate) mod usage;

pub use severity::Severity;
pub(crate) use severity::Thresholds;
