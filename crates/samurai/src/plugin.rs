//! The plugin's state, and the way from an action to its answer.

use std::time::Duration;

use serde::Serialize;

use crate::answers::{self, Settings};
use crate::history::History;
use crate::request::Request;
use crate::{Error, Machine, Text, alerts};

/// The plugin, watching one machine.
#[derive(Debug)]
pub struct Samurai<M> {
    machine: M,
    settings: Settings,
    history: History,
    ticks: u64,
    last_action: Option<(String, Result<(), Error>)>,
}

impl<M: Machine> Samurai<M> {
    /// Reads nothing yet.
    pub fn new(machine: M) -> Self {
        let (settings, history) = Default::default();
        Self { machine, settings, history, ticks: 0, last_action: None }
    }

    /// The machine, for the kernel that keeps it.
    pub fn machine(&mut self) -> &mut M {
        &mut self.machine
    }

    /// How often the kernel should call [`record`](Self::record).
    pub fn interval(&self) -> Duration {
        self.settings.interval()
    }

    /// Counts a tick. Each action reads what it needs by itself.
    pub fn tick(&mut self) {
        self.ticks += 1;
    }

    /// Adds this moment to the history.
    pub fn record(&mut self) -> Result<(), Error> {
        self.history.record(&mut self.machine)
    }

    /// Runs an action. The answer is a line of JSON, and then a line `note: …` for each remark.
    pub fn execute(&mut self, action: &str, params: &str) -> Result<String, Error> {
        let mut notes = Vec::new();
        let answer =
            Request::parse(action, params).and_then(|request| self.answer(request, &mut notes));
        notes.append(&mut self.machine.take_notes());
        if !matches!(answer, Err(Error::UnknownAction)) {
            self.last_action =
                Some((action.into(), answer.as_ref().map(drop).map_err(Error::clone)));
        }
        Ok(notes.iter().fold(answer?, |answer, note| answer + "\nnote: " + note))
    }

    fn answer(&mut self, request: Request, notes: &mut Vec<String>) -> Result<String, Error> {
        let Self { machine, settings, history, .. } = self;
        match request {
            Request::SystemSummary => json(answers::summary(machine, settings.thresholds)?),
            Request::ProcessesTop(top) => match top.group_by {
                None => json(answers::top(machine, top, notes)?),
                Some(key) => json(answers::top_groups(machine, top, key, notes)?),
            },
            Request::ProcessesSearch { pattern, fields } => {
                json(answers::search(machine, pattern, &fields, notes)?)
            }
            Request::ProcessInfo(pid) => json(answers::info(machine, pid)?),
            Request::ProcessKill(kill) => json(answers::kill(machine, kill)?),
            Request::ThresholdSet(thresholds) => json(settings.set_thresholds(thresholds)),
            Request::ThresholdGet => json(settings.thresholds),
            Request::ConfigGet => json(settings.config(machine.hostname())),
            Request::ConfigSet(setting) => json(settings.set(setting, notes)),
            Request::ProcessAlerts => json(alerts::worst(machine, notes)?),
            Request::AlertsStatus => json(alerts::status(machine)?),
            Request::PluginStatus => json(self.status()?),
            Request::SystemDiagnose => {
                json(answers::diagnose(machine, settings.thresholds, history)?)
            }
            Request::NetworkPorts(port) => json(answers::ports(machine, port, notes)?),
            Request::DisksUsage => json(answers::disks(machine, notes)?),
            Request::FileHolders(path) => json(answers::holders(machine, path, notes)?),
            Request::ProcessesTree(pid) => json(answers::tree(machine, pid, notes)?),
            Request::SystemHistory(span) => {
                history.record(machine)?;
                json(history.report(span, notes))
            }
        }
    }

    fn status(&mut self) -> Result<impl Serialize, Error> {
        #[derive(Serialize)]
        struct Status<'a> {
            enabled: bool,
            ticks: u64,
            last_action: &'a str,
            last_result: Text,
            active_alerts: usize,
            critical_alerts: usize,
        }

        let alerts = alerts::status(&mut self.machine)?;
        let (last_action, last_result) = match &self.last_action {
            None => ("none", "none".into()),
            Some((action, Ok(()))) => (&**action, "ok".into()),
            Some((action, Err(error))) => (&**action, format!("error: {error}")),
        };
        Ok(Status {
            enabled: true,
            ticks: self.ticks,
            last_action,
            last_result: Text::new(last_result).cut(300),
            active_alerts: alerts.total,
            critical_alerts: alerts.critical,
        })
    }
}

fn json(answer: impl Serialize) -> Result<String, Error> {
    serde_json::to_string(&answer).map_err(|error| Error::Failed(error.to_string()))
}
