//! The `params` syntax: an action and its string become a typed [`Request`].

use std::ops::RangeInclusive;
use std::str::FromStr;
use std::time::Duration;

use serde::de::{DeserializeOwned, IntoDeserializer, value};
use serde::{Deserialize, Serialize};

use crate::{Error, Pid, actions};

/// An action with its checked arguments. Each variant is named after its constant in [`actions`].
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the constants in `actions` describe the variants")]
pub enum Request<'a> {
    SystemSummary,
    ProcessesTop(Top<'a>),
    ProcessesSearch { pattern: &'a str, fields: Vec<Field> },
    ProcessInfo(Pid),
    ProcessKill(Kill<'a>),
    ThresholdSet(Thresholds),
    ThresholdGet,
    ConfigGet,
    ConfigSet(Setting<'a>),
    ProcessAlerts,
    AlertsStatus,
    PluginStatus,
    SystemDiagnose,
    NetworkPorts(Option<u16>),
    DisksUsage,
    FileHolders(Option<&'a str>),
    ProcessesTree(Option<Pid>),
    SystemHistory(Duration),
}

/// `<count>[,sort=<key>][,group_by=<key>][,filter=<regex>]`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Top<'a> {
    /// How many rows to return.
    pub count: usize,
    /// What makes a row heavy.
    pub sort: Sort,
    /// What the processes of one row share, if rows are groups.
    pub group_by: Option<GroupBy>,
    /// A regex that the name, command or executable must match.
    pub filter: Option<&'a str>,
}

/// `<pid>[,force=true][,expect_name=<name>]`
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Kill<'a> {
    /// The process to end.
    pub pid: Pid,
    /// Whether to send SIGKILL in place of SIGTERM.
    pub force: bool,
    /// The name that the process must have.
    pub expect_name: Option<&'a str>,
}

/// `<cpu>,<mem>,<disk>`: the percentages from which use counts as too high.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Thresholds {
    /// Of all cores together.
    pub cpu: f64,
    /// Of memory.
    pub mem: f64,
    /// Of any writable filesystem's space or inodes.
    pub disk: f64,
}

/// `<key>=<value>`
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Setting<'a> {
    /// The time between background samples.
    IntervalMs(u64),
    /// The colour theme of a kernel that has a screen.
    Theme(&'a str),
    /// The layout of a kernel that has a screen.
    Layout(&'a str),
}

/// The order of `processes.top`.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sort {
    /// CPU use.
    Cpu,
    /// Resident memory.
    Memory,
    /// Bytes read from and written to storage.
    Io,
}

/// What the processes of a group share.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GroupBy {
    /// The process name.
    Name,
    /// The user.
    User,
    /// The control group.
    Cgroup,
}

/// A part of a process that a search can look at.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Field {
    /// The process name.
    Name,
    /// The command line, as masked.
    Cmd,
    /// The user's name or number.
    User,
    /// The scheduling state.
    State,
    /// The executable's path.
    Exe,
    /// The working directory.
    Cwd,
}

impl<'a> Request<'a> {
    /// Reads an action's `params`. Free text always comes last, because nothing is escaped.
    pub fn parse(action: &str, params: &'a str) -> Result<Self, Error> {
        let given = Some(params).filter(|params| !params.is_empty());
        Ok(match action {
            actions::SYSTEM_SUMMARY => Self::SystemSummary,
            actions::PROCESSES_TOP => Self::ProcessesTop(top(params)?),
            actions::PROCESSES_SEARCH => search(params)?,
            actions::PROCESS_INFO => Self::ProcessInfo(pid(params)?),
            actions::PROCESS_KILL => Self::ProcessKill(kill(params)?),
            actions::THRESHOLD_SET => Self::ThresholdSet(thresholds(params)?),
            actions::THRESHOLD_GET => Self::ThresholdGet,
            actions::CONFIG_GET => Self::ConfigGet,
            actions::CONFIG_SET => Self::ConfigSet(setting(params)?),
            actions::PROCESS_ALERTS => Self::ProcessAlerts,
            actions::ALERTS_STATUS => Self::AlertsStatus,
            actions::PLUGIN_STATUS => Self::PluginStatus,
            actions::SYSTEM_DIAGNOSE => Self::SystemDiagnose,
            actions::NETWORK_PORTS => {
                Self::NetworkPorts(given.map(|port| number("port", port, 1..=65535)).transpose()?)
            }
            actions::DISKS_USAGE => Self::DisksUsage,
            actions::FILE_HOLDERS => Self::FileHolders(given),
            actions::PROCESSES_TREE => Self::ProcessesTree(given.map(pid).transpose()?),
            actions::SYSTEM_HISTORY => {
                let seconds = number("seconds", given.unwrap_or("300"), 1..=3600)?;
                Self::SystemHistory(Duration::from_secs(seconds))
            }
            _ => return Err(Error::UnknownAction),
        })
    }
}

fn top(params: &str) -> Result<Top<'_>, Error> {
    let (rest, filter) = split_option(params, ",filter=");
    let (rest, group_by) = split_option(rest, ",group_by=");
    let (count, sort) = split_option(rest, ",sort=");
    Ok(Top {
        count: if count.is_empty() { 10 } else { number("count", count, 1..=1000)? },
        sort: sort.map_or(Ok(Sort::Cpu), |sort| keyword("sort", sort))?,
        group_by: group_by.map(|key| keyword("group_by", key)).transpose()?,
        filter,
    })
}

fn search(params: &str) -> Result<Request<'_>, Error> {
    let (pattern, fields) = split_option(params, ",fields=");
    if pattern.is_empty() {
        return Err(Error::Failed("pattern is required".into()));
    }
    let fields = fields.unwrap_or("name").split(',').map(|field| keyword("fields", field));
    Ok(Request::ProcessesSearch { pattern, fields: fields.collect::<Result<_, _>>()? })
}

fn kill(params: &str) -> Result<Kill<'_>, Error> {
    let (rest, expect_name) = split_option(params, ",expect_name=");
    let unforced = rest.strip_suffix(",force=true");
    Ok(Kill { pid: pid(unforced.unwrap_or(rest))?, force: unforced.is_some(), expect_name })
}

fn thresholds(params: &str) -> Result<Thresholds, Error> {
    let mut parts = params.splitn(3, ',');
    let mut percent = |name| number(name, parts.next().unwrap_or_default(), 1.0..=100.0);
    Ok(Thresholds { cpu: percent("cpu")?, mem: percent("mem")?, disk: percent("disk")? })
}

fn setting(params: &str) -> Result<Setting<'_>, Error> {
    match params.split_once('=') {
        Some((key @ "interval_ms", ms)) => number(key, ms, 100..=60_000).map(Setting::IntervalMs),
        Some(("theme", theme)) if !theme.is_empty() => Ok(Setting::Theme(theme)),
        Some(("layout", layout)) if !layout.is_empty() => Ok(Setting::Layout(layout)),
        _ => Err(Error::Failed("give one of interval_ms, theme and layout a value".into())),
    }
}

fn pid(text: &str) -> Result<Pid, Error> {
    number("pid", text, 1..=i32::MAX.unsigned_abs())
}

fn split_option<'a>(params: &'a str, marker: &str) -> (&'a str, Option<&'a str>) {
    params.split_once(marker).map_or((params, None), |(rest, value)| (rest, Some(value)))
}

fn number<T>(name: &str, text: &str, range: RangeInclusive<T>) -> Result<T, Error>
where
    T: FromStr + PartialOrd + std::fmt::Display,
{
    text.trim().parse().ok().filter(|number| range.contains(number)).ok_or_else(|| {
        Error::Failed(format!("{name} must be a number from {} to {}", range.start(), range.end()))
    })
}

fn keyword<T: DeserializeOwned>(name: &str, text: &str) -> Result<T, Error> {
    T::deserialize(text.trim().into_deserializer())
        .map_err(|error: value::Error| Error::Failed(format!("{name}: {error}")))
}
