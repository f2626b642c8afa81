//! What the server should do, written from the protocol page. It shares no code with the server.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use crate::client::{CAPABILITIES_KEY, HANDSHAKE_VERSIONS, STATELESS_VERSION, VERSION_KEY};
use crate::host::{Answer, Script};

/// Each tool, with its arguments. A `!` marks a required one.
pub const TOOLS: [(&str, &[&str]); 12] = [
    ("system_summary", &[]),
    ("processes_top", &["count", "filter"]),
    ("processes_search", &["!pattern", "fields"]),
    ("process_info", &["!pid"]),
    ("process_kill", &["!pid"]),
    ("threshold_set", &["!cpu", "!mem", "!disk"]),
    ("threshold_get", &[]),
    ("config_get", &[]),
    ("config_set", &["interval_ms", "theme", "layout"]),
    ("process_alerts", &[]),
    ("alerts_status", &[]),
    ("plugin_status", &[]),
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum State {
    Uninitialized,
    Ready(&'static str),
    Closed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Expected {
    Error(i64),
    Pong,
    Introduction(&'static str),
    Tools(&'static str),
    Output { version: &'static str, failed: bool },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    /// As written, if the reply has one.
    pub id: Option<String>,
    pub expected: Expected,
    /// The message's row of the state table.
    pub row: &'static str,
    /// What the host is asked, if anything.
    pub action: Option<String>,
    pub progress_token: Option<String>,
}

#[derive(Debug, Default)]
pub struct Step {
    pub replies: Vec<Reply>,
    pub in_array: bool,
    /// Each id that is cancelled, with how many of this step's replies came before it.
    pub cancellations: Vec<(String, usize)>,
    /// Each message's row of the state table, and the state that met it.
    pub cells: Vec<(&'static str, State)>,
}

pub struct Model {
    pub state: State,
    pub keeps_serving: bool,
    pub script: Script,
}

type Object<'a> = BTreeMap<String, &'a RawValue>;

fn object(value: &RawValue) -> Option<Object<'_>> {
    serde_json::from_str(value.get()).ok()
}

fn string(value: &RawValue) -> Option<String> {
    serde_json::from_str(value.get()).ok()
}

fn member<'a>(object: &Object<'a>, key: &str) -> Option<&'a RawValue> {
    object.get(key).copied().filter(|value| value.get() != "null")
}

/// Without a negative exponent, and with only zeros after the point.
fn is_integer(id: &str) -> bool {
    let decimals = id.chars().skip_while(|&it| it != '.').skip(1).take_while(char::is_ascii_digit);
    id.parse::<f64>().is_ok() && !id[1..].contains('-') && decimals.into_iter().all(|it| it == '0')
}

fn is_legal_id(id: &str) -> bool {
    id.starts_with('"') || is_integer(id)
}

/// A member that must be a string or an integer, as written.
fn id_in(parent: Option<&RawValue>, key: &str) -> Option<String> {
    Some(member(&object(parent?)?, key)?.get().to_owned()).filter(|id| is_legal_id(id))
}

impl Model {
    pub fn step(&mut self, line: &[u8]) -> Step {
        let mut step = Step::default();
        let text =
            std::str::from_utf8(line).map(|text| text.strip_prefix('\u{feff}').unwrap_or(text));
        if text.is_ok_and(|text| text.trim_ascii().is_empty()) {
            return step;
        }
        let Some(value) = text.ok().and_then(|text| serde_json::from_str::<&RawValue>(text).ok())
        else {
            self.reply(&mut step, "line that is not JSON", None, Expected::Error(-32700));
            if !self.keeps_serving {
                self.state = State::Closed;
            }
            return step;
        };
        match serde_json::from_str::<Vec<&RawValue>>(value.get()) {
            Ok(batch) if self.state == State::Ready("2025-03-26") && !batch.is_empty() => {
                step.in_array = true;
                batch.into_iter().for_each(|message| self.message(&mut step, message));
            }
            Ok(_) => self.reply(&mut step, "batch", None, Expected::Error(-32600)),
            Err(_) => self.message(&mut step, value),
        }
        step
    }

    fn reply(&self, step: &mut Step, row: &'static str, id: Option<&str>, expected: Expected) {
        step.cells.push((row, self.state));
        let null = matches!(self.state, State::Ready(version) if version <= "2025-06-18");
        if self.state != State::Closed {
            let id = id.or(null.then_some("null")).map(String::from);
            step.replies.push(Reply { id, expected, row, action: None, progress_token: None });
        }
    }

    fn message(&mut self, step: &mut Step, value: &RawValue) {
        let message = object(value).unwrap_or_default();
        let id = message.get("id").map(|id| id.get());
        let legal_id = id.filter(|id| is_legal_id(id));
        let is_response = member(&message, "method").is_none()
            && (message.contains_key("result") || member(&message, "error").is_some());
        let versioned = member(&message, "jsonrpc").and_then(string).as_deref() == Some("2.0");
        match member(&message, "method").and_then(string) {
            _ if is_response => step.cells.push(("response", self.state)),
            Some(method) if versioned && id.is_none() => {
                let cancelled = id_in(member(&message, "params"), "requestId")
                    .filter(|_| method == "notifications/cancelled");
                let row = if cancelled.is_some() { "cancellation" } else { "notification" };
                step.cells.push((row, self.state));
                if self.state != State::Closed {
                    step.cancellations.extend(cancelled.map(|id| (id, step.replies.len())));
                }
            }
            Some(method) if versioned && legal_id.is_some() => {
                let params = member(&message, "params").map_or(Some(Object::new()), object);
                let (row, expected, action) = self.request(&method, params.as_ref());
                self.reply(step, row, legal_id, expected);
                match (self.state, expected) {
                    (State::Closed, _) => return,
                    (_, Expected::Error(-32603)) => self.state = State::Closed,
                    (_, Expected::Introduction(version)) if version != STATELESS_VERSION => {
                        self.state = State::Ready(version);
                    }
                    _ => {}
                }
                let reply = step.replies.last_mut().unwrap();
                let meta = params.as_ref().and_then(|params| member(params, "_meta"));
                (reply.action, reply.progress_token) = (action, id_in(meta, "progressToken"));
            }
            _ => self.reply(step, "invalid request", legal_id, Expected::Error(-32600)),
        }
    }

    fn request(
        &self,
        method: &str,
        params: Option<&Object>,
    ) -> (&'static str, Expected, Option<String>) {
        let meta = params.and_then(|params| object(member(params, "_meta")?)).unwrap_or_default();
        let (version, capabilities) = (member(&meta, VERSION_KEY), member(&meta, CAPABILITIES_KEY));
        if version.is_some() || capabilities.is_some() || method == "server/discover" {
            let (expected, action) = match (version.and_then(string), capabilities.and_then(object))
            {
                (Some(version), _) if version != STATELESS_VERSION => {
                    (Expected::Error(-32022), None)
                }
                (None, _) | (_, None) => (Expected::Error(-32602), None),
                _ if method == "server/discover" => {
                    (Expected::Introduction(STATELESS_VERSION), None)
                }
                _ => self.tools(STATELESS_VERSION, method, params),
            };
            return ("2026-07-28 request", expected, action);
        }
        let refusal = Expected::Error(-32602);
        match (method, self.state) {
            ("initialize", state) => {
                let (row, expected) = match params.and_then(offered_version) {
                    Some(version) => ("valid `initialize`", Expected::Introduction(version)),
                    None => ("mistyped `initialize`", refusal),
                };
                let again = state != State::Uninitialized;
                (row, if again { Expected::Error(-32600) } else { expected }, None)
            }
            ("ping", _) => ("`ping`", params.map_or(refusal, |_| Expected::Pong), None),
            ("tools/list" | "tools/call", state) => {
                let row = if method == "tools/list" { "`tools/list`" } else { "`tools/call`" };
                let State::Ready(version) = state else { return (row, refusal, None) };
                let (expected, action) = self.tools(version, method, params);
                (row, expected, action)
            }
            _ => ("unknown method", Expected::Error(-32601), None),
        }
    }

    fn tools(
        &self,
        version: &'static str,
        method: &str,
        params: Option<&Object>,
    ) -> (Expected, Option<String>) {
        let refusal = (Expected::Error(-32602), None);
        let params = match (method, params) {
            ("tools/list", Some(params)) if member(params, "cursor").is_none() => {
                return (Expected::Tools(version), None);
            }
            ("tools/call", Some(params)) => params,
            ("tools/list" | "tools/call", _) => return refusal,
            _ => return (Expected::Error(-32601), None),
        };
        let name = member(params, "name").and_then(string).unwrap_or_default();
        let tool = TOOLS.iter().find(|(known, _)| *known == name);
        let arguments = member(params, "arguments").map_or(Some(Object::new()), object);
        let (Some((_, declared)), Some(arguments)) = (tool, arguments) else { return refusal };
        if !acceptable(&name, declared, &arguments) {
            let in_result = (Expected::Output { version, failed: true }, None);
            return if version >= "2025-11-25" { in_result } else { refusal };
        }
        let action = name.replace('_', ".");
        let expected = match self.script.answer(&action) {
            Answer::Fatal(_) => Expected::Error(-32603),
            Answer::Text(_) | Answer::Rows(_) => Expected::Output { version, failed: false },
            Answer::Recoverable(_) | Answer::Unknown(_) => {
                Expected::Output { version, failed: true }
            }
        };
        (expected, Some(action))
    }
}

fn offered_version(params: &Object) -> Option<&'static str> {
    for key in ["capabilities", "clientInfo"] {
        member(params, key).map_or(Some(Object::new()), object)?;
    }
    let asked = member(params, "protocolVersion").map_or(Some("2024-11-05".into()), string)?;
    Some(HANDSHAKE_VERSIONS.into_iter().find(|version| *version == asked).unwrap_or("2025-11-25"))
}

fn acceptable(tool: &str, declared: &[&str], given: &Object) -> bool {
    let plain = |name: &str| name.replace(['_', '-', ' '], "").to_ascii_lowercase();
    let (mut recognised, mut meant) = (0, 0);
    for argument in declared {
        let (name, required) = (argument.trim_start_matches('!'), argument.starts_with('!'));
        let values: Vec<_> = given.iter().filter(|(key, _)| plain(key) == plain(name)).collect();
        recognised += values.len();
        match values[..] {
            [] if !required => {}
            [(_, value)] => match verdict(name, required, value) {
                Some(true) => meant += 1,
                None if !required => {}
                _ => return false,
            },
            _ => return false,
        }
    }
    let changes = tool.ends_with("_set") || tool == "process_kill";
    (!changes || recognised == given.len()) && (tool != "config_set" || meant == 1)
}

/// Whether the value is allowed, or `None` if it counts as absent.
fn verdict(name: &str, required: bool, value: &RawValue) -> Option<bool> {
    let literal = value.get().parse::<f64>().ok();
    let text = match (string(value), serde_json::from_str::<Vec<String>>(value.get())) {
        (Some(text), _) => text,
        (_, Ok(items)) if items.is_empty() || name == "fields" => items.join(","),
        _ if value.get() == "null" || (literal == Some(0.0) && !required) => return None,
        _ if literal.is_some() => value.get().into(),
        _ => return Some(false),
    };
    let whole = |low: f64, high: f64| match text.trim().parse::<f64>() {
        Ok(0.0) if !required => None,
        number => Some(number.is_ok_and(|n| low <= n && n <= high && n % 1.0 == 0.0)),
    };
    match name {
        "pattern" | "filter" => (!text.is_empty()).then_some(true),
        _ if text.trim().is_empty() => None,
        "count" => whole(1.0, 1000.0),
        "pid" => whole(1.0, 2_147_483_647.0),
        "interval_ms" => whole(100.0, 60_000.0),
        "theme" | "layout" => Some(!text.trim().contains(char::is_control)),
        "fields" => {
            let fields = ["name", "cmd", "user", "state", "exe", "cwd"];
            let text = text.to_ascii_lowercase().replace(',', " ");
            Some(text.split_whitespace().all(|field| fields.contains(&field)))
        }
        _ => {
            let digits = text.trim().strip_suffix('%').unwrap_or(&text).trim();
            Some(digits.parse().is_ok_and(|percent: f64| (1.0..=100.0).contains(&percent)))
        }
    }
}
