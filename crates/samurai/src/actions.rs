//! The action names. The first twelve are xtop's own; the rest exist only in this samurai.

/// CPU, memory and counts for the whole machine.
pub const SYSTEM_SUMMARY: &str = "system.summary";
/// The heaviest processes.
pub const PROCESSES_TOP: &str = "processes.top";
/// Processes that match a regex.
pub const PROCESSES_SEARCH: &str = "processes.search";
/// One process.
pub const PROCESS_INFO: &str = "process.info";
/// Ends one process.
pub const PROCESS_KILL: &str = "process.kill";
/// Changes the thresholds.
pub const THRESHOLD_SET: &str = "threshold.set";
/// Reads the thresholds.
pub const THRESHOLD_GET: &str = "threshold.get";
/// Reads the settings.
pub const CONFIG_GET: &str = "config.get";
/// Changes one setting.
pub const CONFIG_SET: &str = "config.set";
/// Suspicious processes.
pub const PROCESS_ALERTS: &str = "process.alerts";
/// Alert counts by severity.
pub const ALERTS_STATUS: &str = "alerts.status";
/// The plugin's own state.
pub const PLUGIN_STATUS: &str = "plugin.status";

/// Why the machine is slow.
pub const SYSTEM_DIAGNOSE: &str = "system.diagnose";
/// Listening sockets and their owners.
pub const NETWORK_PORTS: &str = "network.ports";
/// Space, inodes and I/O of each filesystem.
pub const DISKS_USAGE: &str = "disks.usage";
/// Who has a file open.
pub const FILE_HOLDERS: &str = "file.holders";
/// Ancestors and descendants.
pub const PROCESSES_TREE: &str = "processes.tree";
/// The recent past.
pub const SYSTEM_HISTORY: &str = "system.history";
/// Who talks to whom.
pub const NETWORK_CONNECTIONS: &str = "network.connections";
/// What fills a folder.
pub const FOLDER_USAGE: &str = "folder.usage";
