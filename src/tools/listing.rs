//! A tool as `tools/list` shows it.
//!
//! Schemas stay flat, with one plain type each: some model vendor rejects each richer keyword.

use serde::{Serialize, Serializer};

use super::argument::{Argument, Kind, Need, PERCENT};
use super::tool::{Effect, Tool, tool_name};
use crate::protocol::revision::Revision;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Listing {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'static str>,
    description: &'static str,
    input_schema: InputSchema,
    #[serde(skip_serializing_if = "Option::is_none")]
    annotations: Option<Annotations>,
}

/// Every hint is explicit, because the defaults call a tool destructive and open-world.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Annotations {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'static str>,
    read_only_hint: bool,
    destructive_hint: bool,
    idempotent_hint: bool,
    open_world_hint: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "object")]
struct InputSchema {
    #[serde(serialize_with = "by_name")]
    properties: &'static [Argument],
    #[serde(skip_serializing_if = "Vec::is_empty")]
    required: Vec<&'static str>,
}

#[derive(Serialize)]
struct Property {
    #[serde(flatten)]
    values: Values,
    description: String,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
enum Values {
    Integer {
        minimum: u32,
        maximum: u32,
    },
    Number {
        minimum: u32,
        maximum: u32,
    },
    Boolean,
    String {
        #[serde(rename = "enum", skip_serializing_if = "<[_]>::is_empty")]
        choices: &'static [&'static str],
    },
}

impl Listing {
    pub(crate) fn new(tool: &Tool, revision: &Revision) -> Self {
        let required = tool.arguments.iter().filter(|argument| argument.need == Need::Required);
        Self {
            name: tool_name(tool.action),
            title: revision.titles.then_some(tool.title),
            description: tool.description,
            input_schema: InputSchema {
                properties: tool.arguments,
                required: required.map(|argument| argument.name).collect(),
            },
            annotations: revision.annotations.then_some(Annotations {
                title: (!revision.titles).then_some(tool.title),
                read_only_hint: tool.effect == Effect::Reads,
                // False would promise "only additive updates" (`schema.ts`), and a setter overwrites.
                destructive_hint: tool.effect != Effect::Reads,
                // A second kill may find another process behind the pid.
                idempotent_hint: tool.effect != Effect::Destroys,
                open_world_hint: false,
            }),
        }
    }
}

fn by_name<S: Serializer>(arguments: &[Argument], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(arguments.iter().map(|argument| (argument.name, property(argument))))
}

fn property(argument: &Argument) -> Property {
    let Argument { kind, description, need, .. } = *argument;
    let values = match kind {
        Kind::Integer { min, max } => Values::Integer { minimum: min, maximum: max },
        Kind::Percent => Values::Number { minimum: PERCENT.0, maximum: PERCENT.1 },
        Kind::Flag => Values::Boolean,
        Kind::OneOf(choices) => Values::String { choices },
        Kind::SomeOf(_) | Kind::Text { .. } | Kind::Regex | Kind::Path => {
            Values::String { choices: &[] }
        }
    };
    let description = match (kind, need) {
        (Kind::SomeOf(_), Need::Default(value)) => {
            format!("{description}; {kind}; default {value}")
        }
        (Kind::SomeOf(_), _) => format!("{description}; {kind}"),
        (_, Need::Default(value)) => format!("{description}; default {value}"),
        _ => description.to_owned(),
    };
    Property { values, description }
}
