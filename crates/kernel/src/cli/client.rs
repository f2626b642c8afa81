//! A one-request MCP client, so that `xtop call` meets the same checks as an assistant.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use xtop_extension_api::{ExtensionContext, ExtensionHost};
use xtop_extension_mcp::{Connection, McpExtension};

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub struct Answer {
    pub json: String,
    pub notes: Option<String>,
    /// Why the call did not achieve what it was for, though it has an answer.
    pub shortfall: Option<String>,
}

pub fn call(
    extension: &McpExtension,
    host: &mut impl ExtensionHost,
    name: &str,
    arguments: impl Serialize,
) -> Outcome<Answer> {
    #[derive(Serialize)]
    struct Call<'a, A> {
        name: &'a str,
        arguments: A,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct CallResult {
        content: Vec<Content>,
        is_error: bool,
        #[serde(rename = "_meta")]
        meta: Meta,
    }
    #[derive(Deserialize)]
    struct Meta {
        #[serde(rename = "xtop/failed")]
        shortfall: Option<String>,
    }
    #[derive(Deserialize)]
    struct Content {
        text: String,
    }

    let result: CallResult = request(extension, host, "tools/call", Call { name, arguments })?;
    let mut texts = result.content.into_iter().map(|content| content.text);
    if result.is_error {
        return Err(Vec::from_iter(texts).join("\n").into());
    }
    let json = texts.next().unwrap_or_default();
    Ok(Answer { json, notes: texts.next(), shortfall: result.meta.shortfall })
}

pub fn request<T: DeserializeOwned>(
    extension: &McpExtension,
    host: &mut impl ExtensionHost,
    method: &str,
    params: impl Serialize,
) -> Outcome<T> {
    #[derive(Serialize)]
    struct Params<P> {
        #[serde(flatten)]
        params: P,
        _meta: Value,
    }
    #[derive(Deserialize)]
    struct Reply<T> {
        result: Option<T>,
        #[serde(default)]
        error: Refusal,
    }
    #[derive(Default, Deserialize)]
    struct Refusal {
        message: String,
    }

    let _meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    let params = serde_json::to_string(&Params { params, _meta })?;
    let line = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"{method}","params":{params}}}"#);
    let connection = Connection::Uninitialized(extension.session());
    let (_, reply) = connection.handle_line(line.as_bytes(), &mut ExtensionContext::new(host));
    let reply: Reply<T> = serde_json::from_str(&reply.unwrap_or_default())?;
    reply.result.ok_or_else(|| reply.error.message.into())
}
