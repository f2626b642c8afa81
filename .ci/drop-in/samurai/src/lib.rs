//! A foreign samurai: only what the extension may rely on.

pub const PLUGIN_ID: &str = "samurai";

pub mod actions {
    pub const SYSTEM_SUMMARY: &str = "system.summary";
    pub const PROCESSES_TOP: &str = "processes.top";
    pub const PROCESSES_SEARCH: &str = "processes.search";
    pub const PROCESS_INFO: &str = "process.info";
    pub const PROCESS_KILL: &str = "process.kill";
    pub const THRESHOLD_SET: &str = "threshold.set";
    pub const THRESHOLD_GET: &str = "threshold.get";
    pub const CONFIG_GET: &str = "config.get";
    pub const CONFIG_SET: &str = "config.set";
    pub const PROCESS_ALERTS: &str = "process.alerts";
    pub const ALERTS_STATUS: &str = "alerts.status";
    pub const PLUGIN_STATUS: &str = "plugin.status";
}
