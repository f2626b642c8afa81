use xtop_extension_mcp::{McpExtension, Params};

fn main() {
    let session = McpExtension::new().session();
    let _ready = session.handle_initialize(Params::default());
    let _again = session.handle_initialize(Params::default()); // E0382
}
