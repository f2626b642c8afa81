//! Real signals, to the test's own children. The guards for other processes are in `isolated`.

use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use serde_json::json;

use crate::support::server::Server;
use crate::support::stage::Child;

#[test]
fn a_child_that_nobody_reaps_counts_as_exited() {
    let (mut server, mut child) = (Server::start(), Child::actor(&[]));
    for signal in [json!("SIGTERM"), json!(null)] {
        let answer =
            server.call("process_kill", json!({"pid": child.pid(), "expect_name": "actor"}));
        assert_eq!(
            [&answer["killed"], &answer["name"], &answer["signal"]],
            [&json!(true), &json!("actor"), &signal]
        );
    }
    assert_eq!(server.info(child.pid())["state"], "Zombie");
    assert_eq!(child.0.wait().unwrap().signal(), Some(15));
}

#[test]
fn a_child_that_ignores_sigterm_lives_until_force_is_asked_for() {
    let mut server = Server::start();
    let mut child = Child::ready(Command::new("sh").args(["-c", "trap '' TERM; echo; read line"]));
    assert_eq!(server.call("process_kill", json!({"pid": child.pid()}))["killed"], false);
    assert!(child.0.try_wait().unwrap().is_none());
    assert_eq!(
        server.call("process_kill", json!({"pid": child.pid(), "force": true}))["killed"],
        true
    );
    assert_eq!(child.0.wait().unwrap().signal(), Some(9));
}

#[test]
#[cfg_attr(feature = "portable", ignore = "needs threads")]
fn a_thread_a_wrong_name_and_the_server_itself_are_refused() {
    let (mut server, mut child) = (Server::start(), Child::actor(&["threads:2"]));
    let threads = std::fs::read_dir(format!("/proc/{}/task", child.pid())).unwrap();
    let mut ids = threads.map(|thread| thread.unwrap().file_name().into_string().unwrap());
    let thread = ids.find(|id| *id != child.pid().to_string()).unwrap();
    for (arguments, reason) in [
        (json!({"pid": thread}), "it is a thread of process"),
        (json!({"pid": child.pid(), "expect_name": "vim"}), "its name is not vim"),
        (json!({"pid": server.child.pid()}), "it is this server"),
    ] {
        let refusal = server.refusal("process_kill", arguments);
        assert!(refusal.contains(reason), "{refusal}");
    }
    assert!(child.0.try_wait().unwrap().is_none());
}
