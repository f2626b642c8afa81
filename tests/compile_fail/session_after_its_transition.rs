use xtop_extension_mcp::McpExtension;

fn main() {
    let session = McpExtension::new().session();
    let _ready = session.handle_initialize(None);
    let _again = session.handle_initialize(None);
}
