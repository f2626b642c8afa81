//! The extension as a kernel sees it.

use std::io::{self, BufRead, Write};

use xtop_extension_api::{Extension, ExtensionContext, ExtensionError, ExtensionManifest};

use crate::session::{Session, Settings, Uninitialized};
use crate::tools::AnswerSize;
use crate::transport::{self, Server};

const SERVER_ID: &str = "mcp";

/// The MCP server, as an xtop extension.
#[derive(Clone, Debug, Default)]
pub struct McpExtension {
    settings: Settings,
}

impl McpExtension {
    /// Serves xtop's twelve tools, and stops at the first line that is not JSON, as xtop expects.
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps serving after it has answered a line that is not JSON.
    #[must_use]
    pub fn keep_serving(mut self) -> Self {
        self.settings.survives_malformed_lines = true;
        self
    }

    /// Neither lists nor runs the tools that change something.
    #[must_use]
    pub fn read_only(mut self) -> Self {
        self.settings.toolset.read_only = true;
        self
    }

    /// Neither lists nor runs the tools of these actions, which the host cannot answer.
    #[must_use]
    pub fn without(mut self, actions: &'static [&'static str]) -> Self {
        self.settings.toolset.unsupported = actions;
        self
    }

    /// Passes answers on whole. Their size is limited for a model's sake, so this is for others.
    #[must_use]
    pub fn with_whole_answers(mut self) -> Self {
        self.settings.answer_size = AnswerSize::Whole;
        self
    }

    /// Serves the tools and arguments of this project's samurai, which has more than xtop's.
    #[cfg(feature = "extended-tools")]
    #[must_use]
    pub fn with_extended_tools(mut self) -> Self {
        self.settings.toolset.extended = true;
        self
    }

    /// Opens a session, for a host that moves the lines itself.
    pub fn session(&self) -> Session<Uninitialized> {
        Session::new(self.settings)
    }
}

impl Extension for McpExtension {
    fn manifest(&self) -> ExtensionManifest {
        ExtensionManifest {
            id: SERVER_ID.into(),
            name: "xtop MCP server".into(),
            version: env!("CARGO_PKG_VERSION").into(),
            description: env!("CARGO_PKG_DESCRIPTION").into(),
            servers: vec![SERVER_ID.into()],
        }
    }

    fn run_server(
        &mut self,
        server_id: &str,
        ctx: &mut ExtensionContext,
    ) -> Result<(), ExtensionError> {
        if server_id != SERVER_ID {
            let message = format!("no server named {server_id:?}; there is only {SERVER_ID:?}");
            return Err(ExtensionError::Unknown(message));
        }
        Server::new(io::stdout()).serve(self.session(), || io::stdin().lock(), ctx)
    }
}

/// Serves one client, a line at a time, until its session closes.
///
/// Nothing is read while a call runs, so no call can be cancelled. [`Server`] reads ahead.
/// A client that goes away is a normal end.
///
/// # Errors
///
/// `Recoverable` after a line that is not JSON, unless [`McpExtension::keep_serving`] was asked
/// for. `Fatal` if the host said so, or if a stream failed.
pub fn run_mcp_server(
    extension: &McpExtension,
    reader: impl BufRead,
    mut writer: impl Write,
    ctx: &mut ExtensionContext,
) -> Result<(), ExtensionError> {
    let write = |reply| transport::write_line(&mut writer, reply);
    transport::serve_in_turn(extension.session(), reader, write, ctx)
}
