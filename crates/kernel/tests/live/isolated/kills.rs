//! Kills that leave something behind, come back, or take a whole tree.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use super::namespaces::{NOBODY, in_namespaces};
use crate::support::server::{Server, assert_contains, pids};
use crate::support::stage::{Child, XTOP, output, wait_for};

/// The states of the processes of this name that have not exited.
fn living(name: &str) -> String {
    output(&format!("ps -o state= -C {name} | grep -v Z | tr -d '\\n'"))
}

#[test]
#[ignore = "needs root"]
fn a_tree_that_keeps_forking_ends_whole_with_few_descriptors_to_spare() {
    in_namespaces(|| {
        let forker = Child::script(
            "for i in $(seq 100); do sleep 1000 & done; echo; while :; do sleep 1000 & sleep 0.002; done",
        );
        let mut server = Server::start_after("ulimit -n 64; exec");
        let answer = server.call("process_kill", json!({"pid": forker.pid(), "tree": true}));
        assert_eq!(json!([answer["killed"], living("sleep")]), json!([true, ""]), "{answer}");
    });
}

#[test]
#[ignore = "needs root"]
fn a_descendant_that_ignores_the_signal_is_a_survivor_and_the_tree_is_not_killed() {
    in_namespaces(|| {
        let parent = Child::script("(trap '' TERM; echo; exec sleep 1000) & wait");
        let stubborn = parent.children();
        let answer =
            Server::start().call("process_kill", json!({"pid": parent.pid(), "tree": true}));
        assert_eq!(
            json!([answer["killed"], pids(&answer["survivors"]), living("sleep")]),
            json!([false, stubborn, "S"])
        );
    });
}

#[test]
#[ignore = "needs root"]
fn one_guarded_process_spares_its_whole_tree_unless_any_user_may_be_killed() {
    in_namespaces(|| {
        let parent = Child::script(&format!(
            "sleep 1000 & setpriv --reuid={NOBODY} sleep 1000 & echo; wait"
        ));
        wait_for("both to sleep", || living("sleep") == "SS");
        let (mut server, tree) = (Server::start(), json!({"pid": parent.pid(), "tree": true}));
        assert_contains(&server.refusal("process_kill", tree.clone()), "belongs to another user");
        assert_contains(
            &server.refusal("process_kill", json!({"pid": 1, "tree": true})),
            "init process",
        );
        assert_eq!(living("sleep"), "SS");

        let with_flag = |uid| {
            Server::start_as(Command::new("/mnt/xtop").args(["mcp", "--kill-any-user"]).uid(uid))
        };
        assert_contains(
            &with_flag(NOBODY).refusal("process_kill", tree.clone()),
            "belongs to another user",
        );
        assert_eq!(with_flag(0).call("process_kill", tree)["killed"], true);
        assert_eq!(living("sleep"), "");
    });
}

#[test]
#[ignore = "needs root"]
fn a_tree_that_holds_the_server_is_refused() {
    in_namespaces(|| {
        let mut server = Server::start_as(
            Command::new("sh").args(["-c", &format!("sleep 1000 & {} mcp; :", *XTOP)]),
        );
        wait_for("the sleeper", || living("sleep") == "S");
        let refusal =
            server.refusal("process_kill", json!({"pid": server.child.pid(), "tree": true}));
        assert_contains(&refusal, "ancestor of this server");
        assert_eq!(living("sleep"), "S");
    });
}

#[test]
#[ignore = "needs root"]
fn a_shell_loop_is_named_as_the_restarter_and_the_suggested_command_stops_it() {
    in_namespaces(|| {
        let looping = Child::shell("while :; do sleep 1000; done");
        wait_for("the first", || living("sleep") == "S");
        let restarted = Server::start().call("process_kill", json!({"pid": looping.children()[0]}))
            ["restarted"]
            .take();
        assert_eq!(
            json!([restarted["pid"], restarted["by"]]),
            json!([looping.children()[0], format!("sh (pid {})", looping.pid())])
        );
        output(restarted["stop_command"].as_str().unwrap());
        wait_for("the end", || living("sleep").is_empty());
    });
}
