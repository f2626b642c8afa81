//! Each tool, with each source withheld in turn. It must say so, and never answer as if it had looked.

use xtop_plugin_samurai::actions::*;
use xtop_plugin_samurai::machine::Source::{self, *};
use xtop_plugin_samurai::machine::{Cause, FileHolder};
use xtop_plugin_samurai::{Samurai, tools};

use crate::machine::MadeUp;
use crate::stage::*;

const CAUSES: [Cause; 5] =
    [Cause::Hidden, Cause::TimedOut, Cause::OutOfResources, Cause::Unsupported, Cause::Unreadable];

/// Every source that a made-up machine has.
const SOURCES: &[Source] = &[
    ProcessList,
    Status,
    Threads,
    CpuTime,
    CpuWait,
    Waits,
    Locks,
    KernelLog,
    KernelTables,
    DescriptorLimit,
    ResourceLimits,
    Scheduling,
    Io,
    Memory,
    SharedMemory,
    Program,
    CommandLine,
    Executable,
    WorkingDirectory,
    User,
    Cgroup,
    Descriptors,
    Hostname,
    UserNames,
    Cpu,
    Load,
    MachineMemory,
    MemoryUses,
    Stalls,
    Paging,
    Limits,
    Interfaces,
    Disks,
    Mounts,
    Size,
    Sockets,
    Path,
];

const ROW: &[Source] = &[
    Status,
    Threads,
    CpuTime,
    Memory,
    Program,
    CommandLine,
    Executable,
    WorkingDirectory,
    User,
    UserNames,
];
const ALERTS: &[Source] =
    &[ProcessList, Threads, Program, CommandLine, Executable, User, Descriptors];

/// Each call, and the sources that it depends on even when nothing is wrong.
const CALLS: &[(&str, &str, &[&[Source]])] = &[
    (
        SYSTEM_SUMMARY,
        "",
        &[ALERTS, &[Hostname, Cpu, Load, MachineMemory, Limits, Interfaces, Mounts, Size]],
    ),
    (PROCESSES_TOP, "", &[ROW, &[ProcessList]]),
    (PROCESSES_TOP, r#"{"sort":"io"}"#, &[ROW, &[Io]]),
    (PROCESSES_TOP, r#"{"filter":"none"}"#, &[&[ProcessList, Program, CommandLine, Executable]]),
    (PROCESSES_TOP, r#"{"group_by":"user"}"#, &[&[CpuTime, SharedMemory, User, UserNames]]),
    (PROCESSES_TOP, r#"{"group_by":"cgroup","sort":"memory"}"#, &[&[Cgroup, Memory, SharedMemory]]),
    (PROCESSES_SEARCH, "bash", &[ROW]),
    (PROCESSES_SEARCH, "none", &[&[ProcessList, Program, Executable]]),
    (
        PROCESSES_SEARCH,
        "none,fields=cmd,user,state,exe,cwd",
        &[&[CommandLine, User, UserNames, Status, Executable, WorkingDirectory]],
    ),
    (
        PROCESS_INFO,
        "50",
        &[
            ROW,
            &[
                Io,
                Waits,
                Descriptors,
                DescriptorLimit,
                MemoryUses,
                Cgroup,
                Limits,
                Locks,
                ResourceLimits,
            ],
        ],
    ),
    (PROCESS_KILL, "50", &[&[Program, User]]),
    (THRESHOLD_SET, "1,2,3", &[]),
    (THRESHOLD_GET, "", &[]),
    (CONFIG_GET, "", &[&[Hostname]]),
    (CONFIG_SET, "theme=a", &[]),
    (PROCESS_ALERTS, "", &[ALERTS]),
    (ALERTS_STATUS, "", &[ALERTS]),
    (PLUGIN_STATUS, "", &[ALERTS]),
    (
        SYSTEM_DIAGNOSE,
        "",
        &[
            &[
                ProcessList,
                CpuTime,
                Cpu,
                MachineMemory,
                Stalls,
                Paging,
                Limits,
                Disks,
                Mounts,
                Size,
            ],
            &[Locks, KernelLog, KernelTables, Sockets, Descriptors, DescriptorLimit],
        ],
    ),
    (NETWORK_PORTS, r#"{"port":80}"#, &[&[Sockets, Program, CommandLine, User, UserNames]]),
    (DISKS_USAGE, "", &[&[Mounts, Size, Disks]]),
    (FILE_HOLDERS, r#"{"path":"/a"}"#, &[&[Path, Descriptors, User]]),
    (NETWORK_CONNECTIONS, "", &[&[Sockets, ProcessList]]),
    (FOLDER_USAGE, r#"{"path":"/a"}"#, &[&[Path]]),
    (PROCESSES_TREE, "", &[&[ProcessList, CpuTime, Memory]]),
    (SYSTEM_HISTORY, "", &[&[ProcessList, CpuTime, Io, Memory, Cpu, MachineMemory]]),
];

fn healthy() -> Samurai<MadeUp> {
    let mut samurai = samurai();
    let machine = samurai.machine();
    machine.add(50, &["/tmp/xmrig", "--donate-level=1"]);
    machine.filesystems = vec![disk("/", 100, 50, 50)];
    machine.disks = vec![device(1.0, 1000)];
    machine.sockets = vec![socket(80, None, &[50])];
    machine.files = vec![FileHolder { pid: 50, count: 1, uses: vec![open_file("/a")] }];
    samurai
}

/// On this one, far more of the sources bear on the answers.
fn troubled() -> Samurai<MadeUp> {
    let mut samurai = healthy();
    let machine = samurai.machine();
    let hog = machine.process(50);
    (hog.cpu, hog.io, hog.cgroups) = (cpu(90.0), known(writing(GIB)), cgroup("/app"));
    (hog.threads, hog.descriptors) = (known(999), known(9999));
    holding(hog, 12 * GIB);
    (machine.pressure.cpu_stall, machine.thread_uses) =
        (known(80.0), vec![waiting_for_a_core(50, 80.0)]);
    (machine.memory.used, machine.pressure.oom_kills) = (15 * GIB, known(1));
    machine.limits.memory = vec![memory_limit("/app", 12 * GIB, 12 * GIB)];
    (machine.filesystems, machine.disks) = (vec![disk("/", 100, 0, 0)], vec![device(99.0, GIB)]);
    (100..130).for_each(|pid| machine.add(pid, &["/bin/job"]).ppid = Some(1));
    samurai
}

fn answer(
    mut samurai: Samurai<MadeUp>,
    gap: Option<(Source, Cause)>,
    action: &str,
    params: &str,
) -> String {
    samurai.machine().withheld = gap.map(|(source, cause)| source.gap(cause));
    samurai.run(action, params).unwrap_or_else(|failure| failure.to_string())
}

fn admits_a_gap(answer: &str) -> bool {
    ["could not read the", "cannot read the", " is unknown: "]
        .iter()
        .any(|words| answer.contains(words))
}

#[test]
fn the_table_has_every_tool() {
    let missing =
        tools::specs().filter(|spec| CALLS.iter().all(|(action, ..)| *action != spec.action));
    assert_eq!(Vec::from_iter(missing.map(|spec| spec.action)), [""; 0]);
}

#[test]
fn a_source_that_a_call_depends_on_gives_a_note_or_an_error() {
    for &(action, params, sources) in CALLS {
        assert!(!admits_a_gap(&answer(healthy(), None, action, params)), "{action}");
        for (source, cause) in
            sources.concat().into_iter().flat_map(|it| CAUSES.map(|cause| (it, cause)))
        {
            let answer = answer(healthy(), Some((source, cause)), action, params);
            assert!(admits_a_gap(&answer), "{action} {params} with {source:?} {cause:?}: {answer}");
        }
    }
}

#[test]
fn no_source_changes_an_answer_without_a_word() {
    for &source in SOURCES {
        let mut has_mattered = false;
        for (&(action, params, _), machine) in
            CALLS.iter().flat_map(|call| [(call, healthy as fn() -> _), (call, troubled)])
        {
            let withheld = answer(machine(), Some((source, Cause::Hidden)), action, params);
            let is_changed = withheld != answer(machine(), None, action, params);
            assert!(
                admits_a_gap(&withheld) || !is_changed,
                "{action} {params} with {source:?}: {withheld}"
            );
            has_mattered |= is_changed;
        }
        assert!(has_mattered, "no call depends on {source:?}");
    }
}

#[test]
fn a_diagnosis_that_could_not_look_does_not_say_nothing_wrong() {
    for (source, kind) in [
        (Cpu, "cpu"),
        (MachineMemory, "memory"),
        (Paging, "swap"),
        (Limits, "cgroup_memory"),
        (Disks, "io"),
        (Mounts, "disk_full"),
        (Size, "disk_full"),
        (ProcessList, "zombies"),
    ] {
        let mut samurai = healthy();
        samurai.machine().withheld = Some(source.gap(Cause::Unreadable));
        let diagnosis = ask(&mut samurai, SYSTEM_DIAGNOSE, "");
        let verdict = diagnosis["verdict"].as_str().unwrap();
        // Without the processes, there are too many kinds for a verdict to name.
        let named = if source == ProcessList { "memory_leak" } else { kind };
        assert!(verdict.contains("could not check") && verdict.contains(named), "{diagnosis}");
        assert!(diagnosis["not_checked"].as_array().unwrap().contains(&kind.into()));
    }
}

#[test]
fn a_hidden_process_is_not_called_missing() {
    let mut samurai = healthy();
    samurai.machine().hidden = vec![50];
    for action in [PROCESS_INFO, PROCESS_KILL, PROCESSES_TREE] {
        let failure = samurai.run(action, r#"{"pid":50}"#).unwrap_err().to_string();
        assert!(
            failure.starts_with("cannot read the status of pid 50: /proc is mounted with hidepid"),
            "{failure}"
        );
    }
}
