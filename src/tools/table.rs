//! xtop's twelve tools, for a host with xtop's own samurai. They promise only what that does.

use xtop_plugin_samurai::actions;

use super::argument::{Argument, Kind, Need};
use super::tool::{Effect, Tool};

const PID: Kind = Kind::Integer { min: 1, max: i32::MAX.unsigned_abs() };

pub(super) const XTOP_TOOLS: &[Tool; 12] = &[
    Tool::reading(
        actions::SYSTEM_SUMMARY,
        "System summary",
        "Machine overview: CPU (% of all cores), memory (GiB), uptime, and counts of processes, \
         disks and alerts.",
    ),
    Tool::reading(
        actions::PROCESSES_TOP,
        "Top processes",
        "The heaviest processes now. cpu is % of one core; mem_bytes is resident.",
    )
    .taking(&[
        Argument::new("count", Kind::Integer { min: 1, max: 1000 }, "Rows, as many as fit 16 KB")
            .need(Need::Default("10")),
        Argument::new("filter", Kind::Regex, "Regex on name, cmd or exe"),
    ]),
    Tool::reading(
        actions::PROCESSES_SEARCH,
        "Search processes",
        "Find processes by regex, busiest first, at most 100.",
    )
    .taking(&[
        Argument::new("pattern", Kind::Regex, "Regex").required(),
        Argument::new(
            "fields",
            Kind::SomeOf(&["name", "cmd", "user", "state", "exe", "cwd"]),
            "Default name",
        ),
    ]),
    Tool::reading(
        actions::PROCESS_INFO,
        "Process details",
        "One process: program, user, state, parent, CPU, memory, threads, run_time (seconds).",
    )
    .taking(&[Argument::new("pid", PID, "Process id").required()]),
    Tool::new(
        Effect::Destroys,
        actions::PROCESS_KILL,
        "Kill a process",
        "End one process. Unsaved work is lost: use it only when the user asks.",
    )
    .taking(&[Argument::new("pid", PID, "Process id").required()]),
    Tool::new(
        Effect::Configures,
        actions::THRESHOLD_SET,
        "Set thresholds",
        "Set all three percentages from which use counts as too high, until the server exits.",
    )
    .taking(&[
        Argument::new("cpu", Kind::Percent, "% of all cores").required(),
        Argument::new("mem", Kind::Percent, "% of memory").required(),
        Argument::new("disk", Kind::Percent, "% of a filesystem").required(),
    ]),
    Tool::reading(
        actions::THRESHOLD_GET,
        "Get thresholds",
        "The cpu, mem and disk percentages from which use counts as too high.",
    ),
    Tool::reading(
        actions::CONFIG_GET,
        "Get settings",
        "xtop's own settings (theme, layout, interval_ms) and the hostname.",
    ),
    Tool::new(
        Effect::Configures,
        actions::CONFIG_SET,
        "Change a setting",
        "Change exactly one xtop setting, until the server exits.",
    )
    .taking(&[
        Argument::new("interval_ms", Kind::Integer { min: 100, max: 60_000 }, "Sampling period")
            .need(Need::Alternative),
        Argument::new("theme", Kind::Text { max_chars: 64 }, "Theme name").need(Need::Alternative),
        Argument::new("layout", Kind::Text { max_chars: 64 }, "Layout name")
            .need(Need::Alternative),
    ]),
    Tool::reading(
        actions::PROCESS_ALERTS,
        "Suspicious processes",
        "Is anything suspicious? Up to 50 security alerts: miners, disguised programs, downloads \
         piped to a shell and the like. Heuristics, not proof.",
    ),
    Tool::reading(
        actions::ALERTS_STATUS,
        "Alert counts",
        "Counts of security alerts by severity, with the first five.",
    ),
    Tool::reading(
        actions::PLUGIN_STATUS,
        "Plugin status",
        "The monitoring plugin's own state: ticks, last action, alert counts.",
    ),
];
