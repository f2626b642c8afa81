//! The process and its pipes.

use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;
use xtop_plugin_samurai::tools::Effect;

use crate::support::server::{INITIALIZE, Server, supported_tools};
use crate::support::stage::{Child, XTOP};

const PING: &str = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#;

fn piped() -> std::process::Child {
    Command::new(&*XTOP)
        .arg("mcp")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap()
}

#[test]
fn a_piped_session_gets_every_reply_and_exits_quietly() {
    let server = piped();
    let call =
        r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"processes_top"}}"#;
    write!(server.stdin.as_ref().unwrap(), "{INITIALIZE}\n{{oops\n{call}").unwrap();
    let output = server.wait_with_output().unwrap();
    let replies: Vec<_> = str::from_utf8(&output.stdout).unwrap().lines().collect();
    assert!(
        replies.len() == 3 && replies[1].contains("-32700") && replies[2].contains("mem_bytes")
    );
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn no_input_and_a_closed_output_end_quietly() {
    let output = Command::new(&*XTOP).arg("mcp").stdin(Stdio::null()).output().unwrap();
    assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());

    let mut server = piped();
    drop(server.stdout.take());
    // The input stays open, so only the broken pipe can end the server.
    let mut input = server.stdin.take().unwrap();
    while writeln!(input, "{PING}").is_ok() {}
    let output = server.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

#[test]
fn a_200_megabyte_line_is_refused_in_little_memory() {
    let mut server = Server::start();
    let before = server.child.peak_kib();
    let megabyte = vec![b'x'; 1_000_000];
    (0..200).for_each(|_| server.child.0.stdin.as_ref().unwrap().write_all(&megabyte).unwrap());
    assert_eq!(server.ask("")["error"]["code"], -32600);
    assert_eq!(server.ask(PING)["result"], json!({}));
    let growth = server.child.peak_kib() - before;
    assert!(growth < 12_000, "{growth} KiB");
}

#[test]
fn read_only_has_no_kill() {
    let mut server = Server::start_as(Command::new(&*XTOP).args(["mcp", "--read-only"]));
    let tools =
        server.ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#)["result"]["tools"].take();
    let reading = supported_tools().filter(|spec| spec.effect == Effect::Reads);
    assert_eq!(tools.as_array().unwrap().len(), reading.count());
    let child = Child::actor(&[]);
    assert!(server.result("process_kill", json!({"pid": child.pid()})).is_null());
    assert_eq!(server.info(child.pid())["name"], "actor");
}

#[test]
fn non_blocking_streams_are_served() {
    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    let [input, output] = [theirs.try_clone().unwrap(), theirs].map(std::os::fd::OwnedFd::from);
    let server =
        Child(Command::new(&*XTOP).arg("mcp").stdin(input).stdout(output).spawn().unwrap());
    server.wait_for_state('S');
    // More replies than the socket holds, so that writing has to wait too.
    let list = r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#;
    write!(ours, "{INITIALIZE}\n{}", format!("{list}\n").repeat(100)).unwrap();
    ours.shutdown(std::net::Shutdown::Write).unwrap();
    server.wait_for_state('S');
    assert_eq!(std::io::read_to_string(ours).unwrap().matches(r#""tools":["#).count(), 100);
}

#[test]
fn a_key_that_a_client_adds_to_every_call_does_not_stop_a_kill() {
    let (mut server, child) = (Server::start(), Child::actor(&[]));
    let refusal = server.refusal("process_kill", json!({"pid": child.pid(), "dry_run": true}));
    assert!(refusal.contains("nothing was done"), "{refusal}");
    let kill = json!({"pid": child.pid(), "wait_for_previous": true});
    assert_eq!(server.call("process_kill", kill)["killed"], true);
}
