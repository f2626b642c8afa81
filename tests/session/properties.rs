//! Arbitrary line sequences, against the model and against themselves.

use std::collections::BTreeMap;
use std::io::ErrorKind;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{FileFailurePersistence, RngSeed};
use serde_json::Value;
use serde_json::value::RawValue;
use xtop_extension_api::ExtensionError;
use xtop_extension_mcp::{MAX_LIST_BYTES, McpExtension};

use crate::client::{Client, STATELESS_VERSION};
use crate::generate::{Line, lines, script, stateless_request};
use crate::host::{Answer, Event, MockHost, Script};
use crate::model::{Expected, Model, Reply, State, Step};
use crate::streams::{Pieces, Sink, serve};

/// Seeded, unless `PROPTEST_RNG_SEED` picks another seed.
pub fn config(regressions: &'static str) -> ProptestConfig {
    let mut config =
        ProptestConfig::with_failure_persistence(FileFailurePersistence::Direct(regressions));
    if config.rng_seed == RngSeed::Random {
        config.rng_seed = RngSeed::Fixed(0);
    }
    config
}

pub fn extension(keeps_serving: bool) -> McpExtension {
    if keeps_serving { McpExtension::new().keep_serving() } else { McpExtension::new() }
}

pub fn state_name(state: State) -> &'static str {
    match state {
        State::Uninitialized => "Uninitialized",
        State::Ready(_) => "Ready",
        State::Closed => "Closed",
    }
}

pub fn check_replies(reply: Option<String>, step: &Step) {
    let Some(reply) = reply else { return assert_eq!(step.replies, []) };
    assert!(!reply.contains(['\n', '\r']));
    let array = if step.in_array { reply } else { format!("[{reply}]") };
    let replies: Vec<BTreeMap<&str, &RawValue>> = serde_json::from_str(&array).unwrap();
    assert_eq!(replies.len(), step.replies.len(), "{array}");
    assert!(!replies.is_empty());
    for (mut reply, Reply { id, expected, .. }) in replies.into_iter().zip(&step.replies) {
        assert_eq!(reply.remove("jsonrpc").unwrap().get(), r#""2.0""#);
        assert_eq!(reply.remove("id").map(RawValue::get), id.as_deref());
        let (key, body) = reply.pop_first().unwrap();
        assert!(reply.is_empty());
        assert_eq!(key == "error", matches!(expected, Expected::Error(_)), "{expected:?}: {body}");
        check_body(&serde_json::from_str(body.get()).unwrap(), *expected);
    }
}

/// Exact key sets, because the official schemas would let a newer field into an older revision.
fn check_body(body: &Value, expected: Expected) {
    let (version, mut keys) = match expected {
        Expected::Error(code) => return assert_eq!(body["code"], code, "{body}"),
        Expected::Pong => ("", vec![]),
        Expected::Introduction(STATELESS_VERSION) => {
            let keys =
                vec!["supportedVersions", "capabilities", "instructions", "ttlMs", "cacheScope"];
            (STATELESS_VERSION, keys)
        }
        Expected::Introduction(version) => {
            assert_eq!(body["protocolVersion"], version);
            (version, vec!["protocolVersion", "serverInfo", "capabilities", "instructions"])
        }
        Expected::Tools(version) => {
            for tool in body["tools"].as_array().unwrap() {
                assert_eq!(tool.get("annotations").is_some(), version >= "2025-03-26");
                assert_eq!(tool["annotations"].get("title").is_some(), version == "2025-03-26");
                assert_eq!(tool.get("title").is_some(), version >= "2025-06-18");
            }
            let cached = version == STATELESS_VERSION;
            (version, if cached { vec!["tools", "ttlMs", "cacheScope"] } else { vec!["tools"] })
        }
        Expected::Output { version, failed } => {
            assert_eq!(body["isError"], failed, "{body}");
            assert!(body["content"][0]["text"].as_str().unwrap().len() <= MAX_LIST_BYTES);
            let structured = version >= "2025-06-18" && !failed;
            assert_eq!(body["structuredContent"].is_object(), structured);
            let keys =
                ["content", "isError"].into_iter().chain(structured.then_some("structuredContent"));
            (version, keys.collect())
        }
    };
    if version == STATELESS_VERSION {
        keys.extend(["resultType", "_meta"]);
    }
    let mut actual: Vec<_> = body.as_object().unwrap().keys().collect();
    actual.sort();
    keys.sort_unstable();
    assert_eq!(actual, keys);
}

fn check_host(events: &[Event], step: &Step) {
    let actions: Vec<_> = step.replies.iter().flat_map(|reply| &reply.action).collect();
    assert_eq!(events.len(), 2 * actions.len(), "{events:?}");
    for (pair, expected) in events.chunks(2).zip(actions) {
        let [Event::Tick, Event::Execute { plugin, action, .. }] = pair else { panic!("{pair:?}") };
        assert_eq!((&**plugin, action), ("samurai", expected));
    }
}

/// Only the handshake, a fatal host and a malformed line may move a session, and only forwards.
fn check_transition(before: &str, step: &Step, after: &str) {
    let moved_by =
        |cause: fn(Expected) -> bool| step.replies.iter().any(|reply| cause(reply.expected));
    match (before, after) {
        _ if before == after => {}
        ("Uninitialized", "Ready") => {
            assert!(moved_by(|reply| matches!(reply, Expected::Introduction(_))));
        }
        (_, "Closed") => {
            assert!(moved_by(|reply| matches!(reply, Expected::Error(-32603 | -32700))))
        }
        _ => panic!("{before:?} became {after:?}"),
    }
}

pub fn never_fatal(Script(answers): Script) -> Script {
    let tame = |answer| match answer {
        Answer::Fatal(reason) => Answer::Recoverable(reason),
        other => other,
    };
    Script(answers.into_iter().map(tame).collect())
}

fn stream(lines: &[Line]) -> Vec<u8> {
    lines.iter().flat_map(|line| line.0.iter().chain(b"\n")).copied().collect()
}

/// The replies and host events when each line is handed over by itself.
fn line_by_line(input: &[u8], script: &Script) -> (Vec<u8>, Vec<Event>) {
    let mut client = Client::with(&extension(true), MockHost::new(script.clone()));
    let replies = input.split(|&byte| byte == b'\n').filter_map(|line| client.send(line));
    (replies.flat_map(|reply| (reply + "\n").into_bytes()).collect(), client.host.events)
}

fn stream_failure() -> impl Strategy<Value = ErrorKind> {
    select(&[ErrorKind::BrokenPipe, ErrorKind::ConnectionReset, ErrorKind::StorageFull])
}

fn check_ending(result: &Result<(), ExtensionError>, failure: ErrorKind) {
    match failure {
        ErrorKind::StorageFull => assert!(matches!(result, Err(ExtensionError::Fatal(_)))),
        _ => assert!(result.is_ok()),
    }
}

proptest! {
    #![proptest_config(config("proptest-regressions/sequences.txt"))]

    #[test]
    fn every_step_matches_the_model(
        lines in lines(),
        script in script(),
        keeps_serving in prop::bool::weighted(0.7),
    ) {
        let mut client = Client::with(&extension(keeps_serving), MockHost::new(script.clone()));
        let mut model = Model { state: State::Uninitialized, keeps_serving, script };
        for Line(line) in lines {
            let before = client.state();
            let step = model.step(&line);
            check_replies(client.send(&line), &step);
            check_host(&std::mem::take(&mut client.host.events), &step);
            prop_assert_eq!(client.state(), state_name(model.state));
            check_transition(before, &step, client.state());
        }
    }

    #[test]
    fn the_two_eras_do_not_see_each_other(
        lines in lines(),
        inserted in vec((any::<Index>(), stateless_request()), 1..6),
        script in script().prop_map(never_fatal),
    ) {
        let mut mixed: Vec<_> = lines.into_iter().map(|line| (0, line)).collect();
        for (place, request) in inserted {
            mixed.insert(place.index(mixed.len() + 1), (1, request.into()));
        }
        let client = || Client::with(&extension(true), MockHost::new(script.clone()));
        let (mut together, mut apart) = (client(), [client(), client()]);
        for (era, Line(line)) in mixed {
            prop_assert_eq!(together.send(&line), apart[era].send(&line));
        }
    }

    #[test]
    fn the_size_of_reads_does_not_matter(
        lines in lines(),
        script in script(),
        sizes in vec(0..40_usize, 0..200),
        ends_in_newline: bool,
    ) {
        let input = stream(&lines);
        let bytes = input.strip_suffix(b"\n").filter(|_| !ends_in_newline).unwrap_or(&input);
        let (mut output, mut host) = (Sink::endless(), MockHost::new(script.clone()));
        let pieces = Pieces { bytes, sizes: sizes.into_iter(), failure: None };
        let _ = serve(&extension(true), pieces, &mut output, &mut host);
        prop_assert_eq!((output.flushed, host.events), line_by_line(&input, &script));
    }

    #[test]
    fn a_read_failure_ends_after_the_last_whole_line(
        lines in lines(),
        script in script().prop_map(never_fatal),
        place: Index,
        failure in stream_failure(),
    ) {
        let input = stream(&lines);
        let bytes = &input[..place.index(input.len() + 1)];
        let (mut output, mut host) = (Sink::endless(), MockHost::new(script.clone()));
        let pieces = Pieces { bytes, sizes: Vec::new().into_iter(), failure: Some(failure) };
        check_ending(&serve(&extension(true), pieces, &mut output, &mut host), failure);
        let whole_lines = &bytes[..bytes.iter().rposition(|&byte| byte == b'\n').unwrap_or(0)];
        prop_assert_eq!((output.flushed, host.events), line_by_line(whole_lines, &script));
    }

    #[test]
    fn a_write_failure_ends_before_the_next_line(
        mut lines in lines(),
        script in script().prop_map(never_fatal),
        place: Index,
        failure in stream_failure(),
    ) {
        lines.push(Line(b"always answered".into()));
        let input = stream(&lines);
        let room = place.index(line_by_line(&input, &script).0.len());
        let (mut output, mut host) = (Sink::failing(room, failure), MockHost::new(script.clone()));
        check_ending(&serve(&extension(true), &input[..], &mut output, &mut host), failure);
        let up_to = |count| line_by_line(&stream(&lines[..count]), &script);
        let failing = (1..).find(|&count| up_to(count).0.len() > room).unwrap();
        prop_assert_eq!((output.flushed, host.events), (up_to(failing - 1).0, up_to(failing).1));
    }
}
