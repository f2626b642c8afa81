//! Cancellations, pings and progress, interleaved with running calls.

use proptest::collection::vec;
use proptest::prelude::*;
use serde_json::{Value, json};
use xtop_extension_api::ExtensionError;
use xtop_extension_mcp::{MAX_READ_AHEAD_BYTES, McpExtension};

use crate::backlog::{Backlog, Due};
use crate::client::{call, cancel, initialize, request, stateless};
use crate::generate::{Line, lines, script};
use crate::held::Held;
use crate::host::{Answer, MockHost};
use crate::model::{Model, State};
use crate::properties::{check_replies, config, extension, never_fatal};

fn with_id(mut request: Value, id: impl Into<Value>) -> String {
    request["id"] = id.into();
    request.to_string()
}

fn kill() -> Value {
    call("process_kill", json!({"pid": 7}))
}

/// A session at 2025-11-25 in which the call with the id `"slow"` is running.
fn busy(host: MockHost) -> Held {
    let server = Held::start(&McpExtension::new(), host);
    server.send(initialize("2025-11-25").to_string());
    server.line();
    server.send(with_id(call("system_summary", json!({})), "slow"));
    assert_eq!(server.started(), "system.summary");
    server
}

#[test]
fn a_queued_kill_that_is_cancelled_never_reaches_the_host_in_either_era() {
    for kill in [kill(), stateless(kill())] {
        let server = busy(MockHost::default());
        server.send(with_id(kill, 2));
        server.send(with_id(request("tools/list", json!({})), 3));
        server.send(cancel(json!(2)).to_string());
        server.send(with_id(request("ping", json!({})), 4));
        assert_eq!(server.reply()["id"], 4);
        assert!(!server.release());
        assert_eq!([&server.reply()["id"], &server.reply()["id"]], [&json!("slow"), &json!(3)]);
        server.finish().unwrap();
    }
}

#[test]
fn a_cancellation_in_the_same_write_as_its_call_comes_in_time() {
    let server = busy(MockHost::default());
    server.send(format!("{}\n{}", with_id(kill(), 2), cancel(json!(2))));
    server.send(r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"\u0073low"}}"#);
    assert!(server.release());
    server.finish().unwrap();
}

#[test]
fn a_quick_reply_does_not_wait_for_the_slow_call_behind_it() {
    let server = busy(MockHost::default());
    server.send(with_id(request("no/such/method", json!({})), 2));
    server.send(with_id(kill(), 3));
    server.release();
    assert_eq!(server.started(), "process.kill");
    assert_eq!([&server.reply()["id"], &server.reply()["id"]], [&json!("slow"), &json!(2)]);
    server.release();
    assert_eq!(server.reply()["id"], 3);
    server.finish().unwrap();
}

#[test]
fn a_fatal_answer_drops_what_waits_even_if_its_call_was_cancelled() {
    for is_cancelled in [false, true] {
        let server = busy(MockHost::answering(Answer::Fatal("on fire".into())));
        server.send(with_id(kill(), 2));
        if is_cancelled {
            server.send(cancel(json!("slow")).to_string());
        }
        assert_eq!(server.release(), is_cancelled);
        if !is_cancelled {
            assert_eq!(server.reply()["error"]["code"], -32603);
        }
        assert!(matches!(server.finish(), Err(ExtensionError::Fatal(_))));
    }
}

#[test]
fn a_flood_behind_a_slow_call_is_left_unread_and_then_served_in_order() {
    let server = busy(MockHost::default());
    // Each reply has thousands of bytes, so the pong is the last thing that fits.
    let list = |id: usize| with_id(request("tools/list", json!({})), id) + "\n";
    let (fitting, all) = (MAX_READ_AHEAD_BYTES / 10_000, MAX_READ_AHEAD_BYTES / 500);
    let ping = |id: &str| with_id(request("ping", json!({})), id) + "\n";
    let flood = (0..fitting).map(list).chain([ping("early")]).chain((fitting..all).map(list));
    server.send_without_waiting(flood.chain([ping("late")]).collect::<String>().into());
    assert_eq!(server.reply()["id"], "early");
    assert!(!server.has_read_everything());

    server.release();
    let mut ids: Vec<_> = (0..all + 2).map(|_| server.reply()["id"].take()).collect();
    // The late ping could be read only once most of the flood had been answered.
    let late = ids.iter().position(|id| id == "late").unwrap();
    assert!(late > all / 2, "the pong was reply {late} of {all}");
    ids.remove(late);
    assert_eq!(ids, Vec::from_iter([json!("slow")].into_iter().chain((0..all).map(Value::from))));
    server.finish().unwrap();
}

fn expect(server: &Held, due: Vec<Due>) {
    for due in due {
        match due {
            Due::Line(step) => check_replies(Some(server.line()), &step),
            Due::Start(action) => assert_eq!(server.started(), action),
        }
    }
}

/// Says whether a call was running.
fn finish_call(server: &Held, backlog: &mut Backlog) -> bool {
    let Some(call) = backlog.running() else { return false };
    assert_eq!(server.release(), call.cancelled);
    if let Some(params) = call.progress() {
        let report =
            json!({"jsonrpc": "2.0", "method": "notifications/progress", "params": params});
        assert_eq!(server.reply(), report);
    }
    expect(server, backlog.finish_call());
    true
}

proptest! {
    #![proptest_config(config("proptest-regressions/interleavings.txt"))]

    #[test]
    fn every_interleaving_matches_the_model(
        lines in lines(),
        calls_ending in vec(prop_oneof![4 => Just(0), 1 => 1..4], 20),
        script in script().prop_map(never_fatal),
        keeps_serving in prop::bool::weighted(0.9),
    ) {
        let server = Held::start(&extension(keeps_serving), MockHost::new(script.clone()));
        let mut model = Model { state: State::Uninitialized, keeps_serving, script };
        let mut backlog = Backlog::default();
        for (Line(line), calls_ending) in lines.iter().zip(calls_ending) {
            server.send(line);
            expect(&server, backlog.receive(model.step(line)));
            for _ in 0..calls_ending {
                finish_call(&server, &mut backlog);
            }
        }
        while finish_call(&server, &mut backlog) {}
        prop_assert_eq!(server.finish().is_err(), model.state == State::Closed);
    }
}
