//! From a call's arguments to samurai's `params`.

use serde_json::Value;

use super::argument::{Argument, Given, Need, Unfit};
use super::tool::{Effect, Tool, tool_name};
use super::xtop_syntax;
use crate::protocol::error::{quoted, shortened};
use crate::protocol::json::{self, Members};

/// A call's arguments, after every check.
pub(crate) struct Checked {
    pub(crate) action: &'static str,
    pub(crate) params: String,
    pub(crate) notes: Vec<String>,
}

/// Gemini CLI adds this to any call, for its own scheduling. It asks nothing of the tool.
const CLIENT_ARGUMENT: &str = "wait_for_previous";

impl Tool {
    /// `takes_json` says whether the host's samurai reads a JSON object as `params`.
    pub(crate) fn check(&self, members: Members, takes_json: bool) -> Result<Checked, String> {
        let notes = self.check_names(&members)?.into_iter().collect();
        let mut given = Vec::new();
        for argument in self.arguments {
            match value_of(argument, &members)? {
                Some(value) => given.push(Given { argument, value }),
                None if argument.need == Need::Required => {
                    return Err(format!("{} is required: {}", argument.name, argument.kind));
                }
                None => {}
            }
        }
        let has_alternatives = self.arguments.iter().any(|each| each.need == Need::Alternative);
        if has_alternatives && given.len() != 1 {
            return Err(format!("give exactly one of {}, not 0 or empty", self.argument_names()));
        }
        // A pattern that opens with a brace must not pass for JSON.
        let in_xtop_syntax = xtop_syntax::params(self.action, &given)
            .filter(|params| !(takes_json && params.starts_with('{')));
        let params = in_xtop_syntax.unwrap_or_else(|| {
            Value::from_iter(given.iter().map(|it| (it.argument.name, it.to_json()))).to_string()
        });
        Ok(Checked { action: self.action, params, notes })
    }

    /// A reading can go ahead without an argument. A change cannot: it may have been `dry_run`.
    fn check_names(&self, members: &Members) -> Result<Option<String>, String> {
        let is_known = |name: &str| {
            name == CLIENT_ARGUMENT
                || self.arguments.iter().any(|argument| argument.answers_to(name))
        };
        let unknown = members.0.iter().filter(|(name, _)| !is_known(name));
        let names: Vec<_> = unknown.take(10).map(|(name, _)| quoted(name)).collect();
        if names.is_empty() {
            return Ok(None);
        }
        let (names, tool) = (names.join(", "), tool_name(self.action));
        let complaint = format!("argument {names}: {tool} takes {}", self.argument_names());
        match self.effect {
            Effect::Reads => Ok(Some(format!("Ignored the unknown {complaint}."))),
            _ => Err(format!("unknown {complaint}; nothing was done")),
        }
    }

    fn argument_names(&self) -> String {
        let names: Vec<_> = self.arguments.iter().map(|argument| argument.name).collect();
        if names.is_empty() { "none".into() } else { names.join(", ") }
    }
}

fn value_of(argument: &Argument, given: &Members) -> Result<Option<String>, String> {
    let Argument { name, kind, .. } = argument;
    let mut values = given.0.iter().filter(|(key, _)| argument.answers_to(key));
    match (values.next(), values.next()) {
        (None, _) => Ok(None),
        (Some(_), Some(_)) => Err(format!("{name} is given twice")),
        (Some((_, value)), None) => argument.read(value).map_err(|Unfit| {
            let text = json::read(value).unwrap_or_else(|| shortened(value.get(), 100));
            format!("{name} must be {kind}, not {}", quoted(&text))
        }),
    }
}
