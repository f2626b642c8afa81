//! The contract between an xtop kernel and its extensions.
//!
//! An independent implementation of the xtop project's interface of the same name. A real xtop
//! kernel swaps in its own copy, so nothing may be added here.

use std::fmt;

/// Something that a kernel hosts, and that may run a server.
pub trait Extension: fmt::Debug + Send {
    /// Describes the extension.
    fn manifest(&self) -> ExtensionManifest;

    /// Runs one of the manifest's servers until it ends.
    fn run_server(
        &mut self,
        server_id: &str,
        _ctx: &mut ExtensionContext,
    ) -> Result<(), ExtensionError> {
        Err(ExtensionError::Unknown(format!("no server named {server_id:?}")))
    }
}

/// What a kernel offers its extensions.
pub trait ExtensionHost {
    /// Makes the next action see the machine as it is now.
    fn tick(&mut self);

    /// Runs a plugin's action and returns its answer.
    fn execute_plugin(
        &mut self,
        plugin_id: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError>;
}

/// An extension's access to its host.
pub struct ExtensionContext<'a> {
    host: &'a mut dyn ExtensionHost,
}

impl<'a> ExtensionContext<'a> {
    /// Lends `host` to an extension.
    pub fn new(host: &'a mut dyn ExtensionHost) -> Self {
        Self { host }
    }

    /// See [`ExtensionHost::tick`].
    pub fn tick(&mut self) {
        self.host.tick();
    }

    /// See [`ExtensionHost::execute_plugin`].
    pub fn execute_plugin(
        &mut self,
        plugin_id: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        self.host.execute_plugin(plugin_id, action, params)
    }
}

/// How an extension presents itself to the kernel.
#[derive(Clone, Debug)]
pub struct ExtensionManifest {
    /// A short name for programs.
    pub id: String,
    /// A name for people.
    pub name: String,
    /// The extension's own version.
    pub version: String,
    /// What it does, in a line.
    pub description: String,
    /// The ids that [`Extension::run_server`] accepts.
    pub servers: Vec<String>,
}

/// A failure on either side of the contract.
#[derive(Debug)]
pub enum ExtensionError {
    /// This attempt failed; another may work.
    Recoverable(String),
    /// Nothing more can be done.
    Fatal(String),
    /// No such server, plugin or action.
    Unknown(String),
}

impl fmt::Display for ExtensionError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Recoverable(message) | Self::Fatal(message) | Self::Unknown(message)) = self;
        formatter.write_str(message)
    }
}

impl std::error::Error for ExtensionError {}
