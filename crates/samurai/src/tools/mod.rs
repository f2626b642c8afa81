//! The tools. Each is one file, with a `SPEC`, its `Args` and a `run`, and one line of the registry.

mod frame;
mod rows;

pub(crate) use frame::Tool;
pub use frame::{Argument, Effect, Kind, Need, Spec};

/// Declares each tool's module, and lists them in the order of `tools/list`.
macro_rules! registry {
    ($($tool:ident,)*) => {
        $(mod $tool;)*

        static TOOLS: &[Tool] = &[$(Tool::new(&$tool::SPEC, |arguments, reading, state| {
            frame::to_json(&$tool::run(frame::typed(arguments)?, reading, state)?)
        })),*];
    };
}

registry! {
    system_summary,
    processes_top,
    processes_search,
    process_info,
    process_kill,
    threshold_set,
    threshold_get,
    config_get,
    config_set,
    process_alerts,
    alerts_status,
    plugin_status,
    system_diagnose,
    network_ports,
    disks_usage,
    file_holders,
    processes_tree,
    system_history,
    network_connections,
    folder_usage,
}

/// Every tool, as data for a server to list and check.
pub fn specs() -> impl Iterator<Item = &'static Spec> {
    TOOLS.iter().map(|tool| tool.spec)
}

pub(crate) fn for_action(action: &str) -> Option<&'static Tool> {
    TOOLS.iter().find(|tool| tool.spec.action == action)
}
