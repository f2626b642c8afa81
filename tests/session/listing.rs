//! What the extension says about itself and its tools.

use serde_json::{Value, json};
use xtop_extension_api::{Extension, ExtensionContext, ExtensionError};
use xtop_extension_mcp::{McpExtension, TOOL_ACTIONS, action_for_tool, tool_name};

use crate::client::{Client, call, request, stateless};
use crate::host::MockHost;
use crate::model::TOOLS;

fn listed(extension: &McpExtension) -> Vec<Value> {
    let mut client = Client::with(extension, MockHost::default());
    let reply = client.ask(stateless(request("tools/list", json!({}))));
    reply["result"]["tools"].as_array().unwrap().clone()
}

fn names(tools: &[Value]) -> Vec<&str> {
    tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect()
}

#[test]
fn the_manifest_offers_one_server() {
    let manifest = McpExtension::default().manifest();
    assert_eq!((&*manifest.id, &*manifest.name), ("mcp", "xtop MCP server"));
    assert_eq!(manifest.version, env!("CARGO_PKG_VERSION"));
    assert_eq!(manifest.servers, ["mcp"]);

    let mut host = MockHost::default();
    let result = McpExtension::new().run_server("http", &mut ExtensionContext::new(&mut host));
    assert!(matches!(result, Err(ExtensionError::Unknown(_))));
}

#[test]
fn the_default_is_xtops_twelve_tools_in_order() {
    let expected = TOOLS.map(|(name, _)| name);
    assert_eq!(names(&listed(&McpExtension::new())), expected);
    assert_eq!(TOOL_ACTIONS.map(tool_name), expected);
    assert_eq!(expected.map(action_for_tool), TOOL_ACTIONS.map(Some));
    assert_eq!(action_for_tool("system.summary"), None);
    assert_eq!(action_for_tool("system_diagnose"), None);
}

#[test]
fn read_only_neither_lists_nor_runs_a_change() {
    let extension = McpExtension::new().read_only();
    let changes = ["process_kill", "threshold_set", "config_set"];
    let readers: Vec<_> =
        TOOLS.iter().map(|(name, _)| *name).filter(|name| !changes.contains(name)).collect();
    assert_eq!(names(&listed(&extension)), readers);

    let mut client = Client::with(&extension, MockHost::default());
    let error = &client.ask(stateless(call("process_kill", json!({"pid": 7}))))["error"];
    assert_eq!(error["code"], -32602);
    assert!(error["message"].as_str().unwrap().contains("read-only"));
    assert_eq!(client.host.events, []);
}

#[test]
fn hints_tell_readings_from_changes() {
    for tool in listed(&McpExtension::new()) {
        let name = tool["name"].as_str().unwrap();
        let kills = name == "process_kill";
        let changes = kills || name.ends_with("_set");
        let expected = json!({
            "readOnlyHint": !changes,
            "destructiveHint": changes,
            "idempotentHint": !kills,
            "openWorldHint": false,
        });
        assert_eq!(tool["annotations"], expected, "{name}");
    }
}

#[test]
fn schemas_state_what_the_checks_enforce() {
    let tools = listed(&McpExtension::new());
    assert_eq!(tools[0]["inputSchema"], json!({"type": "object", "properties": {}}));
    assert_eq!(
        tools[1]["inputSchema"]["properties"]["count"],
        json!({"type": "integer", "minimum": 1, "maximum": 1000, "description": "Rows, as many as fit 16 KB; default 10"})
    );
    assert_eq!(tools[2]["inputSchema"]["required"], json!(["pattern"]));
    let fields = tools[2]["inputSchema"]["properties"]["fields"]["description"].as_str().unwrap();
    assert!(fields.contains("name, cmd, user, state, exe, cwd"));
}

#[cfg(feature = "extended-tools")]
#[test]
fn at_most_twenty_flat_tools_fit_ten_kilobytes_at_every_revision() {
    let extension = McpExtension::new().with_extended_tools();
    let list = request("tools/list", json!({}));
    for version in crate::client::HANDSHAKE_VERSIONS {
        let mut client = Client::with(&extension, MockHost::default()).initialized(version);
        for request in [list.clone(), stateless(list.clone())] {
            let size = client.send(request.to_string()).unwrap().len();
            assert!(size <= 10_000, "{size} bytes at {version}");
        }
    }
    let tools = listed(&extension);
    assert!(tools.len() == xtop_plugin_samurai::tools::specs().count() && tools.len() <= 20);
    let promises_a_wait = |kill: &Value| kill["description"].as_str().unwrap().contains("2 s");
    assert!(promises_a_wait(&tools[4]) && !promises_a_wait(&listed(&McpExtension::new())[4]));
    assert!(tools[12..].iter().all(|tool| tool["annotations"]["readOnlyHint"] == true));
    for property in tools.iter().flat_map(|tool| tool["inputSchema"]["properties"].as_object()) {
        for schema in property.values() {
            let portable = ["type", "description", "enum", "minimum", "maximum"];
            assert!(schema.as_object().unwrap().keys().all(|key| portable.contains(&&**key)));
            assert!(schema["type"].is_string());
        }
    }
}

/// xtop's twelve stand both in samurai's registry and in the table for a foreign samurai.
#[cfg(feature = "extended-tools")]
#[test]
fn the_extended_tools_start_with_xtops_and_accept_all_that_those_do() {
    let extended = listed(&McpExtension::new().with_extended_tools());
    for (plain, extended) in listed(&McpExtension::new()).iter().zip(&extended) {
        for pointer in ["/name", "/title", "/annotations", "/inputSchema/required"] {
            assert_eq!(plain.pointer(pointer), extended.pointer(pointer));
        }
        for (name, schema) in plain["inputSchema"]["properties"].as_object().unwrap() {
            let other = &extended["inputSchema"]["properties"][name];
            for key in ["type", "minimum", "maximum", "enum"] {
                assert_eq!(schema[key], other[key], "{name}");
            }
        }
    }
}

/// Under xtop's own kernel, `cmd` is only the program.
#[test]
fn only_the_extended_tools_promise_a_commands_arguments() {
    let text = json!(listed(&McpExtension::new())).to_string();
    assert!(!text.contains("an argument") && !text.contains("command line"), "{text}");
}
