//! Every tool, once. The descriptions are for a model that must pick one, and cost its user tokens.

use xtop_plugin_samurai::actions;

use super::argument::{Argument, Kind, Need};
use super::{Effect, Tool};

const PID: Kind = Kind::Integer { min: 1, max: i32::MAX.unsigned_abs() };

pub(super) const CORE: &[Tool; 12] = &[
    Tool::reading(
        actions::SYSTEM_SUMMARY,
        "System summary",
        "Machine overview: CPU (% of all cores), memory (GiB), uptime, and counts of processes, \
         disks and alerts.",
    )
    .extended(
        " Also load, swap, network rates, exceeded thresholds and container (cgroup) limits.",
    ),
    Tool::reading(
        actions::PROCESSES_TOP,
        "Top processes",
        "The heaviest processes now. cpu is % of one core; mem_bytes is resident.",
    )
    .extended(" Finds what uses CPU, eats memory or writes to disk.")
    .taking(&[
        Argument::new("count", Kind::Integer { min: 1, max: 1000 }, "Rows, as many as fit 16 KB")
            .need(Need::Default("10"))
            .positional(),
        Argument::new("sort", Kind::OneOf(&["cpu", "memory", "io"]), "Default cpu").extended(),
        Argument::new(
            "group_by",
            Kind::OneOf(&["name", "user", "cgroup"]),
            "Totals per group, for many small workers",
        )
        .extended(),
        Argument::new("filter", Kind::Regex, "Regex on name, cmd or exe"),
    ]),
    Tool::reading(
        actions::PROCESSES_SEARCH,
        "Search processes",
        "Find processes by regex, busiest first, at most 100. For a script or an argument, \
         search cmd.",
    )
    .extended(" Ignores case. Secrets read ***.")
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
        "One process: command line, user, state, parent, CPU, memory, threads, run_time (seconds).",
    )
    .taking(&[Argument::new("pid", PID, "Process id").required()]),
    Tool::new(
        Effect::Destroys,
        actions::PROCESS_KILL,
        "Kill a process",
        "End one process. Unsaved work is lost: use it only when the user asks.",
    )
    .extended(
        " Sends SIGTERM and waits up to 2 s; killed says whether it exited. Refuses this server, \
         its ancestors, pid 1 and other users' processes.",
    )
    .taking(&[
        Argument::new("pid", PID, "Process id").required(),
        Argument::new("force", Kind::Flag, "SIGKILL instead; only if the user asks").extended(),
        Argument::new(
            "expect_name",
            Kind::Text { max_chars: 256 },
            "Refuse unless it has this name",
        )
        .extended(),
    ]),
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
    .extended(" With no screen, theme and layout are only remembered.")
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
    )
    .extended(" Worst first; Info is usually harmless."),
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

#[cfg(not(feature = "extended-tools"))]
pub(super) const EXTENDED: &[Tool] = &[];

#[cfg(feature = "extended-tools")]
pub(super) const EXTENDED: &[Tool] = &[
    Tool::reading(
        actions::SYSTEM_DIAGNOSE,
        "Diagnose slowness",
        "Why is the machine slow? Start here. Checks CPU, memory, swap, I/O, stalls, full disks, \
         container limits, OOM kills and zombies. Gives findings, worst first, with evidence and \
         the processes to blame.",
    ),
    Tool::reading(
        actions::NETWORK_PORTS,
        "Network ports",
        "What holds a port? Listening TCP and UDP sockets, with address and owning process.",
    )
    .taking(&[Argument::new(
        "port",
        Kind::Integer { min: 1, max: 65_535 },
        "Only this port, with its connections",
    )
    .positional()]),
    Tool::reading(
        actions::DISKS_USAGE,
        "Disk usage",
        "Which disk is full? Space, inodes and I/O rates of each filesystem, fullest first.",
    ),
    Tool::reading(
        actions::FILE_HOLDERS,
        "File holders",
        "Who has a file, or anything under a folder, open, mapped or as working directory? \
         Without path: deleted files that still take space.",
    )
    .taking(&[Argument::new("path", Kind::Path, "Absolute path").positional()]),
    Tool::reading(
        actions::PROCESSES_TREE,
        "Process tree",
        "What started a process, and what did it start? Ancestors and descendants, with subtree \
         totals, folded to fit.",
    )
    .taking(&[Argument::new("pid", PID, "Omit for the whole machine").positional()]),
    Tool::reading(
        actions::SYSTEM_HISTORY,
        "Recent history",
        "What spiked earlier? A timeline of CPU, memory and I/O since this server started, with \
         the peaks, who caused them (even if exited) and the largest memory growth.",
    )
    .taking(&[Argument::new("seconds", Kind::Integer { min: 1, max: 3600 }, "How far back")
        .need(Need::Default("300"))
        .positional()]),
];

impl Tool {
    const fn new(
        effect: Effect,
        action: &'static str,
        title: &'static str,
        description: &'static str,
    ) -> Self {
        Self { action, title, description, extended_description: "", effect, arguments: &[] }
    }

    const fn reading(action: &'static str, title: &'static str, description: &'static str) -> Self {
        Self::new(Effect::Reads, action, title, description)
    }

    const fn extended(self, extended_description: &'static str) -> Self {
        Self { extended_description, ..self }
    }

    const fn taking(self, arguments: &'static [Argument]) -> Self {
        Self { arguments, ..self }
    }
}
