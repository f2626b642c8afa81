//! Any lines get one-line JSON replies, and whatever the extension accepts, samurai can parse.
#![no_main]

use serde_json::value::RawValue;
use xtop_extension_api::{ExtensionContext, ExtensionError, ExtensionHost};
use xtop_extension_mcp::{Connection, McpExtension};
use xtop_plugin_samurai::tools::specs;

struct Echo;

impl ExtensionHost for Echo {
    fn tick(&mut self) {}

    fn execute_plugin(
        &mut self,
        _: &str,
        action: &str,
        params: &str,
    ) -> Result<String, ExtensionError> {
        let spec = specs().find(|spec| spec.action == action).expect("a known action");
        assert!(spec.arguments_from(params).is_ok(), "{action} {params:?}");
        // This puts the plugin's answer in the fuzzer's hands too.
        Ok(params.into())
    }
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let extension = McpExtension::new().keep_serving().with_extended_tools();
    let mut connection = Connection::Uninitialized(extension.session());
    for line in input.split(|&byte| byte == b'\n') {
        let (next, reply) = connection.handle_line(line, &mut ExtensionContext::new(&mut Echo));
        assert!(!matches!(next, Connection::Closed(_)));
        if let Some(reply) = reply {
            assert!(
                !reply.contains(['\n', '\r']) && serde_json::from_str::<&RawValue>(&reply).is_ok()
            );
        }
        connection = next;
    }
});
