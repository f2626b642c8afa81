//! The tools as the server lists them. Help, completions and suggestions all come from here.

use serde::{Deserialize, Serialize, Serializer};
use serde_json::{Map, Value};
use xtop_extension_api::ExtensionHost;
use xtop_extension_mcp::McpExtension;

use super::client::{self, Outcome};

/// How alike two names must be, by Jaro's measure, for one to be taken for a slip of the other.
const ALIKE: f64 = 0.8;

#[derive(Deserialize)]
pub struct Catalog {
    pub tools: Vec<Tool>,
}

#[derive(Deserialize)]
#[serde(try_from = "Value")]
pub struct Tool {
    pub name: String,
    pub title: String,
    pub description: String,
    pub arguments: Vec<Argument>,
    /// Whether all that it does is to replace a setting.
    pub is_setter: bool,
    listing: Value,
}

#[derive(Deserialize)]
pub struct Argument {
    #[serde(skip)]
    pub key: String,
    #[serde(skip)]
    pub is_required: bool,
    pub description: String,
    #[serde(flatten)]
    pub values: Values,
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Values {
    #[serde(alias = "integer")]
    Number {
        minimum: u32,
        maximum: u32,
    },
    Boolean,
    String {
        #[serde(default, rename = "enum")]
        choices: Vec<String>,
    },
}

impl Catalog {
    pub fn of(extension: &McpExtension, host: &mut impl ExtensionHost) -> Outcome<Self> {
        client::request(extension, host, "tools/list", ())
    }

    /// The tool of that name, in any letter case and with `-` or `.` for `_`.
    pub fn find(&self, typed: &str) -> Result<&Tool, String> {
        let name = typed.trim().to_lowercase().replace(['-', '.'], "_");
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let hint = match self.resembling(&name)[..] {
                [] => "`xtop tools` lists them".into(),
                ref names => format!("did you mean {}?", names.join(" or ")),
            };
            format!("no tool {typed:?}; {hint}")
        })
    }

    /// The tools that have `name` in theirs, as `top` is in `processes_top`, or else the nearest.
    fn resembling(&self, name: &str) -> Vec<&str> {
        let names = self.tools.iter().map(|tool| &*tool.name);
        let containing =
            Vec::from_iter(names.clone().filter(|it| name.len() > 1 && it.contains(name)));
        if !containing.is_empty() {
            return containing;
        }
        let likeness = |tool: &str| {
            tool.split('_').chain([tool]).map(|it| strsim::jaro(it, name)).fold(0.0, f64::max)
        };
        let nearest = names.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
        Vec::from_iter(nearest.filter(|it| likeness(it) >= ALIKE))
    }
}

impl TryFrom<Value> for Tool {
    type Error = serde_json::Error;

    fn try_from(listing: Value) -> Result<Self, Self::Error> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Listing {
            name: String,
            title: String,
            description: String,
            input_schema: InputSchema,
            annotations: Annotations,
        }
        #[derive(Deserialize)]
        struct InputSchema {
            properties: Map<String, Value>,
            #[serde(default)]
            required: Vec<String>,
        }
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Annotations {
            read_only_hint: bool,
            idempotent_hint: bool,
        }

        let Listing { name, title, description, input_schema, annotations } =
            Listing::deserialize(&listing)?;
        let arguments = input_schema.properties.into_iter().map(|(key, schema)| {
            let is_required = input_schema.required.contains(&key);
            Ok(Argument { key, is_required, ..Argument::deserialize(schema)? })
        });
        let arguments = arguments.collect::<Result<_, Self::Error>>()?;
        let is_setter = !annotations.read_only_hint && annotations.idempotent_hint;
        Ok(Self { name, title, description, arguments, is_setter, listing })
    }
}

impl Serialize for Tool {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.listing.serialize(serializer)
    }
}
