//! From an action's `params` to arguments that keep to its [`Spec`].
//!
//! The MCP extension has checked them already, but a host may call the plugin directly.

use serde_json::{Map, Value};

use super::spec::{Argument, Kind, Need, Spec};
use super::xtop_syntax;
use crate::Error;
use crate::units::listing;

pub(in crate::tools) type Arguments = Map<String, Value>;

impl Spec {
    /// `params` is one JSON object or, for xtop's own actions, may be in xtop's syntax.
    /// The result has every default filled in.
    pub fn arguments_from(&self, params: &str) -> Result<Arguments, Error> {
        let object = params.starts_with('{').then(|| serde_json::from_str(params).ok()).flatten();
        let mut given: Arguments = match object {
            Some(object) => object,
            None => self.spelled_out(params)?,
        };
        let mut arguments = Arguments::new();
        for argument in self.arguments {
            let value = match (given.remove(argument.name), argument.need) {
                (Some(value), _) => value,
                (None, Need::Default(value)) => argument.kind.parse(value),
                (None, Need::Optional | Need::Alternative) => continue,
                (None, Need::Required) => return Err(argument.refusal()),
            };
            if !argument.kind.accepts(&value) {
                return Err(argument.refusal());
            }
            arguments.insert(argument.name.into(), value);
        }
        let alternatives = self.arguments.iter().filter(|it| it.need == Need::Alternative);
        let names: Vec<_> = alternatives.map(|argument| argument.name).collect();
        if !names.is_empty() && arguments.len() != 1 {
            return Err(Error::Failed(format!("give one of {} a value", listing(names, "and"))));
        }
        match given.is_empty() {
            true => Ok(arguments),
            false => Err(Error::Failed(format!("{} has no such argument", self.action))),
        }
    }

    fn spelled_out(&self, params: &str) -> Result<Arguments, Error> {
        let pairs = xtop_syntax::split(self.action, params)
            .ok_or_else(|| Error::Failed("params must be a JSON object".into()))?;
        let given = pairs.into_iter().filter(|(_, text)| !text.is_empty()).map(|(name, text)| {
            let argument = self.arguments.iter().find(|argument| argument.name == name);
            (name.to_owned(), argument.map_or(Value::Null, |argument| argument.kind.parse(text)))
        });
        Ok(given.collect())
    }
}

impl Argument {
    fn refusal(&self) -> Error {
        Error::Failed(format!("{} must be {}", self.name, self.kind))
    }
}

impl Kind {
    /// Text that is not of this kind gives a value that [`accepts`](Self::accepts) refuses.
    fn parse(self, text: &str) -> Value {
        match self {
            Self::Integer { .. } | Self::Percent | Self::Flag => {
                serde_json::from_str(text).unwrap_or_default()
            }
            Self::SomeOf(_) => text.split(',').map(str::trim).collect(),
            Self::OneOf(_) | Self::Text { .. } | Self::Regex | Self::Path => text.into(),
        }
    }

    fn accepts(self, value: &Value) -> bool {
        let is_among = |choices: &[&str], value: &Value| choices.iter().any(|it| value == it);
        match self {
            Self::Integer { min, max } => {
                value.as_u64().is_some_and(|number| (min.into()..=max.into()).contains(&number))
            }
            Self::Percent => value.as_f64().is_some_and(|number| (1.0..=100.0).contains(&number)),
            Self::Flag => value.is_boolean(),
            Self::OneOf(choices) => is_among(choices, value),
            Self::SomeOf(choices) => {
                value.as_array().is_some_and(|items| items.iter().all(|it| is_among(choices, it)))
            }
            Self::Text { .. } | Self::Regex | Self::Path => value.is_string(),
        }
    }
}
