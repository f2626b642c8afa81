//! From whatever a host answers to a tool result.

use serde_json::{Value, json};
use xtop_extension_mcp::{MAX_LIST_BYTES, MAX_NESTING, MAX_OUTPUT_BYTES, McpExtension};

use crate::client::{Client, call, stateless};
use crate::host::{Answer, MockHost};

fn result_for(answer: Answer) -> Value {
    let mut client = Client::with(&McpExtension::new(), MockHost::answering(answer));
    let reply = client.send(stateless(call("processes_top", json!({}))).to_string()).unwrap();
    assert!(!reply.contains(['\n', '\r']));
    serde_json::from_str::<Value>(&reply).unwrap()["result"].take()
}

fn text(answer: &str) -> Value {
    result_for(Answer::Text(answer.into()))
}

#[test]
fn structured_content_is_always_an_object() {
    for (answer, expected) in [
        (r#"{"a":1}"#, json!({"a": 1})),
        (r#"{"notes":1}"#, json!({"notes": 1})),
        ("[1,\n 2]", json!({"items": [1, 2]})),
        ("[1,\r 2]", json!({"items": [1, 2]})),
        ("7", json!({"value": 7})),
        ("no JSON\nat all", json!({"text": "no JSON\nat all"})),
        ("[1]\nnote: a\nnote: b", json!({"items": [1], "notes": ["a", "b"]})),
        ("{\"notes\":1}\nnote: a", json!({"value": {"notes": 1}, "notes": ["a"]})),
    ] {
        assert_eq!(text(answer)["structuredContent"], expected);
    }
}

#[test]
fn the_plugins_notes_leave_the_first_block_pure_json() {
    let content = &text("[1]\nnote: a\nnote: b")["content"];
    assert_eq!(
        *content,
        json!([{"type": "text", "text": "[1]"}, {"type": "text", "text": "a\nb"}])
    );
}

#[test]
fn json_too_deep_for_clients_is_passed_as_text() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(text(&nested(MAX_NESTING))["structuredContent"]["items"].is_array());
    assert!(text(&nested(MAX_NESTING + 1))["structuredContent"]["text"].is_string());
}

#[test]
fn a_long_list_loses_whole_rows_and_says_so() {
    let result = result_for(Answer::Rows(5000));
    let shown: Vec<Value> =
        serde_json::from_str(result["content"][0]["text"].as_str().unwrap()).unwrap();
    assert_eq!(shown.len(), 15);
    assert_eq!(result["structuredContent"]["items"], json!(shown));
    assert_eq!(
        result["content"][1]["text"],
        "List cut to its first 15 of 5000 rows, to fit 16 KB."
    );
    assert_eq!(result["structuredContent"]["notes"][0], result["content"][1]["text"]);
}

#[test]
fn the_list_limit_is_exact() {
    let rows_kept = |size: usize, spacing: &str| {
        let result = text(&format!(r#"[0,{spacing}"{}"]"#, "x".repeat(size - 6)));
        let rows = result["structuredContent"]["items"].as_array().unwrap().len();
        (rows, result["content"].as_array().unwrap().len())
    };
    assert_eq!(rows_kept(MAX_LIST_BYTES, ""), (2, 1));
    assert_eq!(rows_kept(MAX_LIST_BYTES, " "), (2, 1));
    assert_eq!(rows_kept(MAX_LIST_BYTES + 1, ""), (1, 2));
}

#[test]
fn a_huge_answer_without_rows_is_an_error() {
    assert_eq!(text(&"x".repeat(MAX_OUTPUT_BYTES))["isError"], false);
    let result = text(&"x".repeat(MAX_OUTPUT_BYTES + 1));
    assert_eq!(result["isError"], true);
    assert!(result["content"][0]["text"].as_str().unwrap().contains("over the limit of 256000"));
}

#[test]
fn a_host_error_is_bounded_text() {
    for error in [Answer::Recoverable, Answer::Unknown] {
        let result = result_for(error("no such process".into()));
        assert_eq!(result["content"], json!([{"type": "text", "text": "no such process"}]));
        assert_eq!((&result["isError"], result.get("structuredContent")), (&json!(true), None));
        assert!(result_for(error("x".repeat(1 << 20))).to_string().len() < 3000);
    }
}

#[test]
fn a_row_that_cannot_fit_is_noted_and_spares_the_others() {
    let result = text(&format!(r#"[{{"pid":7,"cmd":"{}"}},{{"pid":8}}]"#, "x".repeat(17_000)));
    assert_eq!(result["structuredContent"]["items"], json!([{"pid": 8}]));
    let note = result["content"][1]["text"].as_str().unwrap();
    assert!(note.starts_with("Left out 1 of 2 rows") && note.contains(r#"pid\":7"#), "{note}");
}

#[test]
fn an_error_keeps_its_notes() {
    let result = result_for(Answer::Recoverable("no such process\nnote: partial".into()));
    let texts = [&result["content"][0]["text"], &result["content"][1]["text"]];
    assert_eq!(
        (texts, &result["isError"]),
        ([&json!("no such process"), &json!("partial")], &json!(true))
    );
}

#[test]
fn an_answer_that_falls_short_says_so_in_meta_at_every_revision() {
    let answer = Answer::Text("{\"killed\":false}\nfailed: still there\nnote: a".into());
    let host = MockHost::answering(answer.clone());
    let mut old = Client::with(&McpExtension::new(), host).initialized("2024-11-05");
    for result in
        [result_for(answer), old.ask(call("process_kill", json!({"pid": 7})))["result"].take()]
    {
        assert_eq!(
            (&result["_meta"]["xtop/failed"], &result["isError"]),
            (&json!("still there"), &json!(false))
        );
        assert_eq!(result["content"][0]["text"], r#"{"killed":false}"#);
    }
}
