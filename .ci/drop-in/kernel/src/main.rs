//! A foreign kernel, which answers each action with what it was asked.

use xtop_extension_api::{Extension, ExtensionContext, ExtensionError, ExtensionHost};
use xtop_extension_mcp::McpExtension;

struct Kernel;

impl ExtensionHost for Kernel {
    fn tick(&mut self) {}

    fn execute_plugin(&mut self, plugin: &str, action: &str, params: &str) -> Result<String, ExtensionError> {
        assert_eq!(plugin, xtop_plugin_samurai::PLUGIN_ID);
        Ok(format!(r#"{{"asked":"{action} {params}"}}"#))
    }
}

fn main() -> Result<(), ExtensionError> {
    McpExtension::new().run_server("mcp", &mut ExtensionContext::new(&mut Kernel))
}
