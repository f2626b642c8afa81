//! A foreign contract crate: only what the extension may rely on.

pub trait Extension: std::fmt::Debug + Send {
    fn manifest(&self) -> ExtensionManifest;
    fn run_server(&mut self, id: &str, ctx: &mut ExtensionContext) -> Result<(), ExtensionError>;
}

pub trait ExtensionHost {
    fn tick(&mut self);
    fn execute_plugin(&mut self, plugin: &str, action: &str, params: &str) -> Result<String, ExtensionError>;
}

pub struct ExtensionContext<'a>(&'a mut dyn ExtensionHost);

impl<'a> ExtensionContext<'a> {
    pub fn new(host: &'a mut dyn ExtensionHost) -> Self {
        Self(host)
    }

    pub fn tick(&mut self) {
        self.0.tick();
    }

    pub fn execute_plugin(&mut self, plugin: &str, action: &str, params: &str) -> Result<String, ExtensionError> {
        self.0.execute_plugin(plugin, action, params)
    }
}

pub struct ExtensionManifest {
    pub id: String,
    pub name: String,
    pub version: String,
    pub description: String,
    pub servers: Vec<String>,
}

#[derive(Debug)]
pub enum ExtensionError {
    Recoverable(String),
    Fatal(String),
    Unknown(String),
}
