//! From a call's arguments to samurai's `params`.

use super::argument::{Argument, Need, Unfit};
use super::{Effect, Tool, Toolset, tool_name};
use crate::protocol::error::{quoted, shortened};
use crate::protocol::json::{self, Members};

/// A call's arguments, after every check.
pub(crate) struct Checked {
    pub(crate) action: &'static str,
    pub(crate) params: String,
    pub(crate) notes: Vec<String>,
}

impl Tool {
    pub(crate) fn check(&self, toolset: Toolset, given: Members) -> Result<Checked, String> {
        let notes = self.check_names(toolset, &given)?.into_iter().collect();
        let mut parts = Vec::new();
        for argument in self.arguments(toolset) {
            let value = match (value_of(argument, &given)?, argument.need) {
                (Some(value), _) => value,
                (None, Need::Default(value)) => value.to_owned(),
                (None, Need::Optional | Need::Alternative) => continue,
                (None, Need::Required) => {
                    return Err(format!("{} is required: {}", argument.name, argument.kind));
                }
            };
            parts.push(if argument.positional { value } else { [argument.name, &value].join("=") });
        }
        let has_alternatives = self.arguments.iter().any(|each| each.need == Need::Alternative);
        if has_alternatives && parts.len() != 1 {
            return Err(format!(
                "give exactly one of {}, not 0 or empty",
                self.argument_names(toolset)
            ));
        }
        Ok(Checked { action: self.action, params: parts.join(","), notes })
    }

    /// A reading can go ahead without an argument. A change cannot: it may have been `dry_run`.
    fn check_names(&self, toolset: Toolset, given: &Members) -> Result<Option<String>, String> {
        let known = |name: &str| self.arguments(toolset).any(|argument| argument.answers_to(name));
        let unknown = given.0.iter().filter(|(name, _)| !known(name));
        let names: Vec<_> = unknown.take(10).map(|(name, _)| quoted(name)).collect();
        if names.is_empty() {
            return Ok(None);
        }
        let (names, tool) = (names.join(", "), tool_name(self.action));
        let complaint = format!("argument {names}: {tool} takes {}", self.argument_names(toolset));
        match self.effect {
            Effect::Reads => Ok(Some(format!("Ignored the unknown {complaint}."))),
            _ => Err(format!("unknown {complaint}; nothing was done")),
        }
    }

    fn argument_names(&self, toolset: Toolset) -> String {
        let names: Vec<_> = self.arguments(toolset).map(|argument| argument.name).collect();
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
