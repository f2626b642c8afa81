//! Cancellation, `ping` and progress, behind a real slow call: the kill of a process that survives it.

use serde_json::{Value, json};

use crate::support::server::Server;
use crate::support::stage::Child;

const SURVIVOR: &str = "trap '' TERM; echo; read line";

fn kill(id: u32, pid: u32, meta: &Value) -> Value {
    let params = json!({"name": "process_kill", "arguments": {"pid": pid}, "_meta": meta});
    json!({"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params})
}

fn cancel(id: u32) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

#[test]
fn a_queued_kill_that_is_cancelled_leaves_its_target_alive() {
    let stateless = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    for mut meta in [json!({}), stateless] {
        let (mut server, survivor, mut target) =
            (Server::start(), Child::script(SURVIVOR), Child::actor(&[]));
        let queued = kill(3, target.pid(), &meta);
        meta["progressToken"] = json!("slow");
        // Its first report shows that the slow call is running.
        let report = server.ask(kill(2, survivor.pid(), &meta));
        assert_eq!(report["params"]["progressToken"], "slow", "{report}");

        server.send(queued);
        server.send(cancel(3));
        server.send(r#"{"jsonrpc":"2.0","id":4,"method":"tools/list"}"#);
        server.send(r#"{"jsonrpc":"2.0","id":5,"method":"ping"}"#);
        let ids = std::iter::repeat_with(|| server.reply()["id"].take()).filter(|id| !id.is_null());
        assert_eq!(Vec::from_iter(ids.take(3)), [5, 2, 4]);
        assert!(server.finish().success() && target.0.try_wait().unwrap().is_none());
    }
}

#[test]
fn a_running_kill_that_is_cancelled_stops_waiting_and_gets_no_reply() {
    let (mut server, survivor) = (Server::start(), Child::script(SURVIVOR));
    server.ask(kill(2, survivor.pid(), &json!({"progressToken": 1})));
    server.send(cancel(2));
    server.send(
        r#"{"jsonrpc":"2.0","id":3,"method":"tools/call","params":{"name":"plugin_status"}}"#,
    );
    let reply =
        std::iter::repeat_with(|| server.reply()).find(|line| !line["id"].is_null()).unwrap();
    let status = &reply["result"]["structuredContent"];
    assert_eq!(
        [&reply["id"], &status["last_result"]],
        [&json!(3), &json!("error: the call was cancelled")]
    );
}
