//! Arguments, from the client's JSON to what samurai parses.

use proptest::prelude::*;
use serde_json::{Value, json};
use xtop_plugin_samurai::tools::specs;

use crate::client::Client;
use crate::properties::config;

/// What samurai makes of the `params` that a call gives the host.
fn received(client: &mut Client, tool: &str, arguments: Value) -> Value {
    let params = client.params_for(tool, arguments).unwrap();
    let spec = specs().find(|spec| xtop_extension_mcp::tool_name(spec.action) == tool).unwrap();
    spec.arguments_from(&params).unwrap_or_else(|error| panic!("{params}: {error}")).into()
}

#[test]
fn each_tool_spells_its_params_as_xtop_does() {
    for (tool, arguments, expected) in [
        ("system_summary", json!({}), ""),
        ("processes_top", json!({"count": 1000, "filter": " a "}), "1000,filter= a "),
        ("processes_top", json!({"COUNT": "0", "Filter": "0"}), "10,filter=0"),
        ("process_kill", json!({"pid": 2_147_483_647}), "2147483647"),
        ("threshold_set", json!({"disk": "100 %", "mem": 1, "cpu": 80.5}), "80.5,1,100"),
        ("config_set", json!({"intervalMs": 100}), "interval_ms=100"),
        ("config_set", json!({"layout": " A=b,c ", "theme": " "}), "layout=A=b,c"),
    ] {
        assert_eq!(Client::new().params_for(tool, arguments).unwrap(), expected);
    }
}

#[test]
fn refusals_name_the_argument_and_what_is_allowed() {
    for (tool, arguments, expected) in [
        ("process_info", json!({}), "pid is required: a whole number from 1 to 2147483647"),
        ("process_kill", json!({"pid": 7, "PID": 8}), "pid is given twice"),
        ("process_kill", json!({"pid": 7, "force": true}), "process_kill takes pid;"),
        ("threshold_set", json!({"cpu": 0.9, "mem": 9, "disk": 9}), "cpu must be a percentage"),
        ("config_set", json!({"theme": "a\nb"}), "theme must be one line of at most 64"),
        ("config_set", json!({"theme": "é".repeat(65)}), "theme must be one line of at most 64"),
        ("processes_search", json!({"pattern": true}), "pattern must be a regex"),
        ("processes_search", json!({"pattern": ["a"]}), "pattern must be a regex"),
        ("processes_search", json!({"pattern": "a".repeat(1001)}), "at most 1000 characters"),
    ] {
        let refusal = Client::new().params_for(tool, arguments).unwrap_err();
        assert!(refusal.contains(expected) && refusal.len() < 250, "{refusal}");
    }
}

#[cfg(feature = "extended-tools")]
#[test]
fn extended_arguments_reach_samurai_typed() {
    let extension = xtop_extension_mcp::McpExtension::new().with_extended_tools();
    let mut client = Client::with(&extension, Default::default());
    let (filter, name) = ("a,filter=b", "a,force=true");
    for (tool, given, expected) in [
        (
            "processes_top",
            json!({"sort": " IO", "groupBy": "Cgroup", "filter": filter}),
            json!({"count": 10, "sort": "io", "group_by": "cgroup", "filter": filter}),
        ),
        ("process_kill", json!({"pid": 7, "force": "True"}), json!({"pid": 7, "force": true})),
        (
            "process_kill",
            json!({"pid": 7, "force": "0", "expect_name": name}),
            json!({"pid": 7, "expect_name": name}),
        ),
        (
            "processes_search",
            json!({"pattern": r#"{"pattern":"a"}"#}),
            json!({"pattern": r#"{"pattern":"a"}"#, "fields": ["name"], "count": 100}),
        ),
        ("network_ports", json!({"port": "80"}), json!({"port": 80})),
        ("file_holders", json!({"path": "/a,b "}), json!({"path": "/a,b "})),
        ("processes_tree", json!({"pid": 0}), json!({})),
    ] {
        assert_eq!(received(&mut client, tool, given), expected);
    }
    assert_eq!(client.params_for("processes_top", json!({"filter": "a"})).unwrap(), "10,filter=a");

    let refusal = client.params_for("process_kill", json!({"pid": 7, "force": "maybe"}));
    assert_eq!(refusal.unwrap_err(), r#"force must be true or false, not "maybe""#);
}

#[cfg(feature = "extended-tools")]
#[test]
fn samurai_takes_every_extreme_that_a_schema_allows() {
    let extension = xtop_extension_mcp::McpExtension::new().with_extended_tools();
    let mut client = Client::with(&extension, Default::default());
    let list = crate::client::stateless(crate::client::request("tools/list", json!({})));
    for tool in client.ask(list)["result"]["tools"].as_array().unwrap() {
        let name = tool["name"].as_str().unwrap();
        for end in ["minimum", "maximum"] {
            let schemas = tool["inputSchema"]["properties"].as_object().unwrap().iter();
            let value = |(key, schema): (&String, &serde_json::Value)| match &**key {
                _ if schema[end].is_null() && tool["inputSchema"]["required"][0] == **key => {
                    (key.clone(), json!("a"))
                }
                _ => (key.clone(), schema[end].clone()),
            };
            let sent: Value = schemas.map(value).collect();
            let received = received(&mut client, name, sent.clone());
            let mut given = sent.as_object().unwrap().iter().filter(|(_, value)| !value.is_null());
            assert!(given.all(|(key, value)| received[key] == *value), "{sent} {received}");
        }
    }
}

/// Regex text that is thick with the characters that `params` gives a meaning.
fn regex_text() -> impl Strategy<Value = String> {
    let pieces = vec![",fields=", ",filter=", ",", "=", "fields", "\\", "[", "]", " ", "*", "(?x)"];
    let piece = prop_oneof![
        4 => prop::sample::select(pieces).prop_map(str::to_owned),
        1 => any::<char>().prop_map(String::from),
    ];
    prop::collection::vec(piece, 1..8).prop_map(|pieces| pieces.concat())
}

fn same_regex(left: &str, right: &str) -> bool {
    regex_syntax::parse(left).ok() == regex_syntax::parse(right).ok()
}

proptest! {
    #![proptest_config(config("proptest-regressions/arguments.txt"))]

    #[test]
    fn any_regex_survives_the_params_syntax(regex in regex_text(), count in 1..=1000_usize) {
        let mut client = Client::new();
        let search = json!({"pattern": regex, "fields": "cwd,user"});
        let search = received(&mut client, "processes_search", search);
        prop_assert!(same_regex(search["pattern"].as_str().unwrap(), &regex), "{search}");
        prop_assert_eq!(&search["fields"], &json!(["cwd", "user"]));

        let top = received(&mut client, "processes_top", json!({"count": count, "filter": regex}));
        prop_assert!(same_regex(top["filter"].as_str().unwrap(), &regex), "{top}");
        prop_assert_eq!(&top["count"], count);
    }
}
