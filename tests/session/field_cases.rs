//! Input that broke other MCP servers. The cases about streams are in `streams`.

use serde_json::{Value, json};

use crate::client::{Client, call, initialize, request, stateless};

fn params(tool: &str, arguments: Value) -> Result<String, String> {
    Client::new().params_for(tool, arguments)
}

#[test]
fn notifications_get_no_output() {
    for mut client in [Client::new(), Client::at("2025-11-25")] {
        for method in ["notifications/initialized", "notifications/invented", "tools/call"] {
            let params = json!({"name": "process_kill", "arguments": {"pid": 7}});
            let notification = json!({"jsonrpc": "2.0", "method": method, "params": params});
            assert_eq!(client.send(notification.to_string()), None);
        }
        assert_eq!(client.host.events, []);
    }
}

#[test]
fn tools_are_served_without_the_initialized_notification() {
    let reply = Client::at("2025-11-25").ask(request("tools/list", json!({})));
    assert_eq!(reply["result"]["tools"].as_array().unwrap().len(), 12);
}

#[test]
fn a_discover_probe_does_not_bind_the_session() {
    let mut client = Client::new();
    let discovered = client.ask(stateless(request("server/discover", json!({}))));
    assert_eq!(discovered["result"]["supportedVersions"], json!(["2026-07-28"]));
    assert_eq!(client.ask(initialize("2024-11-05"))["result"]["protocolVersion"], "2024-11-05");
    let result = &client.ask(call("threshold_get", json!({})))["result"];
    assert_eq!(
        *result,
        json!({"content": [{"type": "text", "text": r#"{"ok":true}"#}], "isError": false})
    );
}

#[test]
fn an_error_response_without_an_id_is_not_answered() {
    let mut client = Client::new();
    assert_eq!(client.send(r#"{"jsonrpc":"2.0","error":{"code":-32700,"message":"x"}}"#), None);
    assert_eq!(client.ask(request("ping", json!({})))["result"], json!({}));
}

#[test]
fn numbers_are_read_however_they_are_spelled() {
    for count in [json!(10), json!(10.0), json!("10"), json!(" 10 "), json!("1e1")] {
        assert_eq!(params("processes_top", json!({"count": count})).unwrap(), "10");
    }
    assert_eq!(params("processes_search", json!({"pattern": 8080})).unwrap(), "8080");
    assert_eq!(params("processes_search", json!({"pattern": 0})).unwrap(), "0");
}

#[test]
fn numbers_out_of_range_are_refused_with_the_range() {
    for count in [json!(10.5), json!(-1), json!(1e30), json!("NaN"), json!(true), json!([1])] {
        let refusal = params("processes_top", json!({"count": count})).unwrap_err();
        assert!(refusal.starts_with("count must be a whole number from 1 to 1000"), "{refusal}");
    }
    let refusal = params("threshold_set", json!({"cpu": 80, "mem": 900, "disk": 80}));
    assert_eq!(refusal.unwrap_err(), r#"mem must be a percentage from 1 to 100, not "900""#);
}

#[test]
fn zero_filled_optional_arguments_count_as_absent() {
    for zero in [json!(null), json!(""), json!(0), json!([])] {
        assert_eq!(params("processes_top", json!({"count": zero, "filter": zero})).unwrap(), "10");
        assert_eq!(
            params("processes_search", json!({"pattern": "a", "fields": zero})).unwrap(),
            "a"
        );
        let one_setting = json!({"interval_ms": zero, "theme": "dark", "layout": zero});
        assert_eq!(params("config_set", one_setting).unwrap(), "theme=dark");
    }
}

#[test]
fn missing_or_null_arguments_and_cursor_are_empty() {
    let mut client = Client::at("2025-11-25");
    for params in [json!({"name": "config_get"}), json!({"name": "config_get", "arguments": null})]
    {
        assert_eq!(client.ask(request("tools/call", params))["result"]["isError"], false);
    }
    assert!(
        client.ask(request("tools/list", json!({"cursor": null})))["result"]["tools"].is_array()
    );
}

#[test]
fn fields_are_a_string_or_a_list_in_any_case() {
    let search = |fields| params("processes_search", json!({"pattern": "a", "fields": fields}));
    for fields in [json!("Name, CMD"), json!(["name", "cmd"]), json!("name cmd,name,")] {
        assert_eq!(search(fields).unwrap(), "a,fields=name,cmd");
    }
    assert!(search(json!("nmae")).unwrap_err().contains("name, cmd, user, state, exe, cwd"));
}

#[test]
fn a_reading_tool_notes_an_unknown_argument_in_both_halves() {
    let result =
        &Client::at("2025-11-25").ask(call("processes_top", json!({"limit": 3})))["result"];
    let note = r#"Ignored the unknown argument "limit": processes_top takes count, filter."#;
    assert_eq!(result["content"][1]["text"], note);
    assert_eq!(result["structuredContent"], json!({"ok": true, "notes": [note]}));
}

#[test]
fn a_changing_tool_refuses_an_unknown_argument() {
    for (tool, arguments) in [
        ("process_kill", json!({"pid": 7, "dry_run": true})),
        ("config_set", json!({"theme": "x", "dry_run": true})),
        ("threshold_set", json!({"cpu": 1, "mem": 1, "disk": 1, "dry_run": true})),
    ] {
        assert!(params(tool, arguments).unwrap_err().starts_with(r#"unknown argument "dry_run""#));
    }
}

#[test]
fn config_set_takes_exactly_one_value() {
    for arguments in [json!({}), json!({"theme": "x", "interval_ms": 500})] {
        let refusal = params("config_set", arguments).unwrap_err();
        assert_eq!(refusal, "give exactly one of interval_ms, theme, layout, not 0 or empty");
    }
}

#[test]
fn a_pattern_cannot_smuggle_an_option() {
    let sent = params("processes_search", json!({"pattern": "sleep,fields=name"}));
    assert_eq!(sent.unwrap(), r"sleep,fields\x3Dname");
    let sent = params("processes_top", json!({"filter": "a,filter=b"}));
    assert_eq!(sent.unwrap(), r"10,filter=a,filter\x3Db");
}

#[test]
fn impossible_pids_never_reach_the_host() {
    for pid in [0_i64, -1, 2_147_483_648, 4_294_967_295] {
        for tool in ["process_kill", "process_info"] {
            let refusal = params(tool, json!({"pid": pid})).unwrap_err();
            assert!(refusal.starts_with("pid must be a whole number from 1 to 2147483647"));
        }
    }
}

#[test]
fn geminis_scheduling_key_is_ignored_even_on_a_kill() {
    assert_eq!(params("process_kill", json!({"pid": 7, "wait_for_previous": true})).unwrap(), "7");
    assert!(
        params("process_kill", json!({"pid": 7, "wait_for_previous": true, "dry_run": true}))
            .is_err()
    );
}
