//! The state table in the docs is the server's, and the generator reaches all of it.

use std::collections::BTreeSet;

use proptest::strategy::{Strategy, ValueTree};
use proptest::test_runner::TestRunner;
use serde_json::{Value, json};

use crate::client::{Client, HANDSHAKE_VERSIONS, call, cancel, initialize, request, stateless};
use crate::generate::{lines, script};
use crate::host::{Answer, MockHost};
use crate::model::{Expected, Model, State};
use crate::properties::state_name;

const STATES: [&str; 3] = ["Uninitialized", "Ready", "Closed"];

fn messages() -> Vec<(&'static str, String)> {
    let messages = [
        ("valid `initialize`", initialize("2025-11-25")),
        ("mistyped `initialize`", request("initialize", json!({"protocolVersion": 1}))),
        ("`ping`", request("ping", json!({}))),
        ("`tools/list`", request("tools/list", json!({}))),
        ("`tools/call`", call("config_get", json!({}))),
        ("unknown method", request("resources/list", json!({}))),
        ("2026-07-28 request", stateless(call("config_get", json!({})))),
        ("notification", json!({"jsonrpc": "2.0", "method": "notifications/initialized"})),
        ("cancellation", cancel(json!(1))),
        ("response", json!({"jsonrpc": "2.0", "id": 1, "result": {}})),
        ("invalid request", json!({"id": 1})),
        ("batch", json!([request("ping", json!({}))])),
    ];
    let lines = messages.into_iter().map(|(row, message)| (row, message.to_string()));
    lines.chain([("line that is not JSON", "{".into())]).collect()
}

fn row(title: &str, event: impl Fn(&mut Client) -> Option<String>) -> String {
    let cells = STATES.map(|state| {
        let mut client = if state == "Ready" { Client::at("2025-11-25") } else { Client::new() };
        if state == "Closed" {
            client.end_input();
        }
        let reply = event(&mut client).map(|reply| serde_json::from_str::<Value>(&reply).unwrap());
        let said = match reply.map(|reply| reply["error"]["code"].as_i64()) {
            None => "no reply".into(),
            Some(None) => "result".into(),
            Some(Some(code)) => code.to_string(),
        };
        if client.state() == state { said } else { format!("{said} → **{}**", client.state()) }
    });
    format!("| {title} | {} |\n", cells.join(" | "))
}

#[test]
fn the_documented_table_is_what_the_server_does() {
    let mut table = format!("| Message | {} |\n|---|---|---|---|\n", STATES.join(" | "));
    for (title, line) in messages() {
        table += &row(title, |client| client.send(&line));
    }
    table += &row("call that the host answers with `Fatal`", |client| {
        client.host = MockHost::answering(Answer::Fatal(String::new()));
        client.send(stateless(call("config_get", json!({}))).to_string())
    });
    table += &row("end of input, broken pipe", |client| {
        client.end_input();
        None
    });
    let page = std::fs::read_to_string("docs/protocol.md").unwrap();
    assert!(page.contains(&(table.clone() + "\n")), "docs/protocol.md should have:\n{table}");
}

#[test]
fn the_generator_reaches_every_cell_and_every_kind_of_reply() {
    let (mut cells, mut replies) = (BTreeSet::new(), Vec::new());
    let mut runner = TestRunner::deterministic();
    let cases = (lines(), script());
    for case in 0..256 {
        let (lines, script) = cases.new_tree(&mut runner).unwrap().current();
        let mut model = Model { state: State::Uninitialized, keeps_serving: case % 3 > 0, script };
        for step in lines.iter().map(|line| model.step(&line.0)) {
            cells.extend(step.cells.iter().map(|(row, state)| (*row, state_name(*state))));
            replies.extend(step.replies.iter().map(|reply| reply.expected));
        }
    }
    let table = messages().into_iter().flat_map(|(row, _)| STATES.map(|state| (row, state)));
    assert_eq!(cells, table.collect());

    let mut kinds = [-32700, -32600, -32601, -32602, -32603, -32022].map(Expected::Error).to_vec();
    for version in HANDSHAKE_VERSIONS.into_iter().chain(["2026-07-28"]) {
        kinds.extend([Expected::Introduction(version), Expected::Tools(version)]);
        kinds.extend([true, false].map(|failed| Expected::Output { version, failed }));
    }
    kinds.retain(|kind| !replies.contains(kind));
    assert_eq!(kinds, []);
}
