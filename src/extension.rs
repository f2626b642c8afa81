//! The extension as a kernel sees it.

use std::io;

use xtop_extension_api::{Extension, ExtensionContext, ExtensionError, ExtensionManifest};

use crate::session::{Session, Settings, Uninitialized};
use crate::stdio::run_mcp_server;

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

    /// Adds the six tools and four arguments that only this project's samurai understands.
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
        run_mcp_server(self, io::stdin().lock(), io::stdout().lock(), ctx)
    }
}
