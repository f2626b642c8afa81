use serde_json::json;
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::actions::PROCESS_KILL;
use xtop_plugin_samurai::machine::{Process, Signal, State};

use crate::machine::{CLIENT, SERVER, SHELL, ask, edit, samurai};

fn assert_refused(params: &str, stage: fn(&mut Process), reason: &str) {
    let mut samurai = samurai();
    stage(samurai.machine().add(50, &["/usr/bin/vim"]));
    let refusal = samurai.execute(PROCESS_KILL, params).unwrap_err().to_string();
    assert!(refusal.contains(reason), "{refusal}");
    assert_eq!(samurai.machine().signals, []);
}

#[test]
fn the_server_is_spared() {
    assert_refused(&format!("{SERVER},force=true"), |_| {}, "it is this server");
}

#[test]
fn every_ancestor_is_spared() {
    assert_refused(&CLIENT.to_string(), |_| {}, "claude (pid 11): it is an ancestor");
    assert_refused(&SHELL.to_string(), |_| {}, "bash (pid 10): it is an ancestor");
}

#[test]
fn behind_a_hidden_ancestor_every_older_process_is_spared() {
    let mut samurai = samurai();
    samurai.machine().hidden = vec![CLIENT];
    samurai.machine().add(50, &["/usr/bin/vim"]).started = std::time::Duration::from_secs(1);
    let refusal = samurai.execute(PROCESS_KILL, &SHELL.to_string()).unwrap_err();
    assert!(refusal.to_string().contains("may be an ancestor"));
    assert_eq!(ask(&mut samurai, PROCESS_KILL, "50")["killed"], true);
}

#[test]
fn pid_1_is_spared() {
    assert_refused("1", |_| {}, "the init process");
}

#[test]
fn a_kernel_thread_is_spared() {
    assert_refused("50", |process| process.kernel_thread = true, "kernel thread");
}

#[test]
fn another_or_an_unknown_users_process_is_spared() {
    let of_bob = |process: &mut Process| {
        edit(process, |it| (it.uid, it.user) = (Some(7), Some(Text::new("bob"))))
    };
    assert_refused("50", of_bob, "another user (bob)");
    assert_refused(
        "50",
        |process| edit(process, |it| (it.uid, it.user) = (None, None)),
        "another user (unknown)",
    );
}

#[test]
fn a_process_of_another_name_is_spared() {
    assert_refused("50,expect_name=vi", |_| {}, "its name is not vi");
}

#[test]
fn a_missing_process_is_named() {
    assert_refused("51", |_| {}, "no process has pid 51");
}

#[test]
fn sigkill_is_sent_only_when_asked_and_survival_is_reported() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/usr/bin/vim"]).state = State::Stop;
    samurai.machine().survives_signals = true;
    let answer = ask(&mut samurai, PROCESS_KILL, "50,expect_name=VIM");
    assert_eq!((&answer["killed"], &answer["name"]), (&json!(false), &json!("vim")));
    assert!(answer["outcome"].as_str().unwrap().contains("stopped"));

    samurai.machine().survives_signals = false;
    assert_eq!(ask(&mut samurai, PROCESS_KILL, "50,force=true")["killed"], true);
    assert_eq!(samurai.machine().signals, [(50, Signal::Terminate), (50, Signal::Kill)]);
}
