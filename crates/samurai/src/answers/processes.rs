//! Lists of processes: top, search and info.

use std::time::Duration;

use regex::{Regex, RegexBuilder};
use serde::Serialize;

use super::OrUnknown;
use crate::machine::{Detail, IoRate, Process, Scope, State};
use crate::request::{Field, Sort, Top};
use crate::units::tenths;
use crate::{Error, Machine, Pid, Text};

const MAX_MATCHES: usize = 100;
/// Matching is linear, but a large regex on long command lines is slow all the same.
const MAX_MATCHING_TIME: Duration = Duration::from_secs(1);
const MAX_REGEX_BYTES: usize = 1 << 20;
/// The rows of a list share this much command line, but each gets at least `MIN_CMD_BYTES`.
const LIST_CMD_BYTES: usize = 2000;
const MIN_CMD_BYTES: usize = 200;
const INFO_CMD_BYTES: usize = 8000;

#[derive(Serialize)]
pub(crate) struct Row {
    pid: Pid,
    name: Text,
    cpu: Option<f64>,
    mem_bytes: Option<u64>,
    #[serde(flatten)]
    io: Option<IoRate>,
    state: State,
    user: OrUnknown,
    uid: Option<u32>,
    ppid: Option<Pid>,
    threads: Option<u32>,
    run_time: u64,
    exe: OrUnknown,
    cwd: OrUnknown,
    cmd: OrUnknown,
}

impl Sort {
    pub(super) fn detail(self) -> Detail {
        match self {
            Self::Cpu => Detail::Cpu,
            Self::Memory => Detail::Memory,
            Self::Io => Detail::Io,
        }
    }

    pub(crate) fn weight(self, process: &Process) -> Option<f64> {
        match self {
            Self::Cpu => process.cpu.map(f64::from),
            Self::Memory => process.memory.map(|bytes| bytes as f64),
            Self::Io => process.io.map(|io| io.total() as f64),
        }
    }

    /// The weight, with that of the children that were gone before anyone could blame them.
    pub(crate) fn blame(self, process: &Process) -> f64 {
        let children = if self == Self::Cpu { process.children_cpu.into() } else { 0.0 };
        self.weight(process).unwrap_or_default() + children
    }
}

pub(crate) fn top(
    machine: &mut impl Machine,
    top: Top,
    notes: &mut Vec<String>,
) -> Result<Vec<Row>, Error> {
    let candidates = candidates(machine, top, &[], notes)?;
    let heaviest = heaviest(candidates, top.count, |process| top.sort.weight(process));
    let pids: Vec<_> = heaviest.iter().map(|process| process.pid).collect();
    rows(machine, &pids, top.sort)
}

/// The processes that pass `top`'s filter, read well enough to be ranked.
pub(super) fn candidates<'a>(
    machine: &'a mut impl Machine,
    top: Top,
    more: &[Detail],
    notes: &mut Vec<String>,
) -> Result<Vec<&'a Process>, Error> {
    let details = [&[Detail::Cpu, top.sort.detail()], more].concat();
    let found = match top.filter {
        Some(filter) => {
            let fields = [Field::Name, Field::Cmd, Field::Exe];
            matching(machine, &compile("filter", filter)?, &fields, details)?
        }
        None => {
            machine.read(Scope::All, &details)?;
            machine.processes().collect()
        }
    };
    if top.sort == Sort::Io {
        let unknown = found.iter().filter(|it| it.io.is_none() && !it.kernel_thread).count();
        notes.extend(
            (unknown > 0).then(|| {
                format!("The I/O of some processes ({unknown}) is hidden from this user.")
            }),
        );
    }
    Ok(found)
}

pub(crate) fn search(
    machine: &mut impl Machine,
    pattern: &str,
    fields: &[Field],
    notes: &mut Vec<String>,
) -> Result<Vec<Row>, Error> {
    let found = matching(machine, &compile("pattern", pattern)?, fields, vec![Detail::Cpu])?;
    if found.is_empty() && fields == [Field::Name] {
        notes.push(
            "Only names were searched. For a script or an argument, set fields to cmd.".into(),
        );
    }
    if found.len() > MAX_MATCHES {
        notes.push(format!("{} processes match; the list has only the busiest.", found.len()));
    }
    let busiest = heaviest(found, MAX_MATCHES, |process| Sort::Cpu.weight(process));
    let pids: Vec<_> = busiest.iter().map(|process| process.pid).collect();
    rows(machine, &pids, Sort::Cpu)
}

pub(crate) fn info(machine: &mut impl Machine, pid: Pid) -> Result<Row, Error> {
    machine.read(
        Scope::Only(&[pid]),
        &[Detail::Cpu, Detail::Program, Detail::Exe, Detail::Cwd, Detail::Memory],
    )?;
    let process = machine.process(pid).ok_or_else(|| Error::no_process(pid))?;
    Ok(Row::new(machine, process, INFO_CMD_BYTES))
}

/// The first `count` by falling weight. Unknown weights come last, and ties go in pid order.
pub(super) fn heaviest<'a>(
    processes: impl IntoIterator<Item = &'a Process>,
    count: usize,
    weight: impl Fn(&Process) -> Option<f64>,
) -> Vec<&'a Process> {
    let weighed = |process: &'a Process| (weight(process).unwrap_or(-1.0), process.pid, process);
    let mut ranked: Vec<_> = processes.into_iter().map(weighed).collect();
    let order = |a: &(f64, Pid, _), b: &(f64, Pid, _)| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1));
    if count < ranked.len() {
        ranked.select_nth_unstable_by(count, order);
        ranked.truncate(count);
    }
    ranked.sort_unstable_by(order);
    ranked.into_iter().map(|(.., process)| process).collect()
}

/// Leaves out the idle, and the server, whose own looking is no cause of what it is asked about.
pub(crate) fn most_to_blame(
    machine: &impl Machine,
    sort: Sort,
    count: usize,
    suspect: fn(&Process) -> bool,
) -> Vec<&Process> {
    let own_pid = machine.own_pid();
    let suspects =
        machine.processes().filter(|it| sort.blame(it) >= 1.0 && it.pid != own_pid && suspect(it));
    heaviest(suspects, count, |process| Some(sort.blame(process)))
}

fn rows(machine: &mut impl Machine, pids: &[Pid], sort: Sort) -> Result<Vec<Row>, Error> {
    machine
        .read(Scope::Only(pids), &[Detail::Program, Detail::Exe, Detail::Cwd, Detail::Memory])?;
    let cmd_bytes = (LIST_CMD_BYTES / pids.len().max(1)).max(MIN_CMD_BYTES);
    let row = |process: &Process| Row {
        io: process.io.filter(|_| sort == Sort::Io),
        ..Row::new(machine, process, cmd_bytes)
    };
    let shown = pids.iter().filter_map(|&pid| machine.process(pid));
    Ok(heaviest(shown, pids.len(), |process| sort.weight(process)).into_iter().map(row).collect())
}

impl Row {
    fn new(machine: &impl Machine, process: &Process, max_bytes: usize) -> Self {
        let program = &process.program;
        Self {
            pid: process.pid,
            name: program.name.cut(256),
            cpu: process.cpu.map(tenths),
            mem_bytes: process.memory,
            io: None,
            state: process.state,
            user: OrUnknown::cut(program.user.as_ref(), 64),
            uid: program.uid,
            ppid: process.ppid,
            threads: process.threads,
            run_time: machine.uptime().saturating_sub(process.started).as_secs(),
            exe: OrUnknown::cut(program.exe.as_ref(), max_bytes),
            cwd: OrUnknown::cut(program.cwd.as_ref(), max_bytes),
            cmd: OrUnknown::cut(program.cmd.as_ref(), max_bytes),
        }
    }
}

fn compile(argument: &str, pattern: &str) -> Result<Regex, Error> {
    RegexBuilder::new(pattern).case_insensitive(true).size_limit(MAX_REGEX_BYTES).build().map_err(
        |error| {
            let error = error.to_string();
            let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
            Error::Failed(format!("{argument} is not a valid regex: {cause}"))
        },
    )
}

fn matching<'a>(
    machine: &'a mut impl Machine,
    regex: &Regex,
    fields: &[Field],
    mut details: Vec<Detail>,
) -> Result<Vec<&'a Process>, Error> {
    details.extend(fields.iter().map(|field| match field {
        Field::Name | Field::State => Detail::Name,
        Field::Cmd | Field::User => Detail::Program,
        Field::Exe => Detail::Exe,
        Field::Cwd => Detail::Cwd,
    }));
    machine.read(Scope::All, &details)?;
    let own_pid = machine.own_pid();
    let has = |text: &Option<Text>| text.as_ref().is_some_and(|text| regex.is_match(text));
    let matches = |process: &Process, field: &Field| match field {
        Field::Name => regex.is_match(&process.program.name),
        // The command line of `xtop call` holds the pattern itself.
        Field::Cmd => process.pid != own_pid && has(&process.program.cmd),
        Field::User => {
            has(&process.program.user)
                || process.program.uid.is_some_and(|uid| regex.is_match(&uid.to_string()))
        }
        Field::State => regex.is_match(&format!("{:?}", process.state)),
        Field::Exe => has(&process.program.exe),
        Field::Cwd => has(&process.program.cwd),
    };
    let deadline = machine.uptime() + MAX_MATCHING_TIME;
    let mut found = Vec::new();
    for (index, process) in machine.processes().enumerate() {
        let is_long = process.program.cmd.as_ref().is_some_and(|cmd| cmd.len() > 500);
        if (is_long || index % 16 == 0) && machine.uptime() > deadline {
            return Err(Error::Failed(
                "the regex takes over a second to match; use a simpler one".into(),
            ));
        }
        found.extend(fields.iter().any(|field| matches(process, field)).then_some(process));
    }
    Ok(found)
}
