use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use serde_json::json;
use xtop_plugin_samurai::actions::PROCESS_KILL;
use xtop_plugin_samurai::machine::{Caller, Cause, Detail, Owner, Process, Signal, State};
use xtop_plugin_samurai::{Error, Samurai};

use crate::machine::MadeUp;
use crate::stage::{CLIENT, Run, SERVER, SHELL, ask, edit, known, samurai};

fn assert_refused(params: &str, stage: fn(&mut Process), reason: &str) {
    let mut samurai = samurai();
    stage(samurai.machine().add(50, &["/usr/bin/vim"]));
    let refusal = samurai.run(PROCESS_KILL, params).unwrap_err().to_string();
    assert!(refusal.contains(reason), "{refusal}");
    assert_eq!(samurai.machine().signals(), []);
}

#[test]
fn the_server_is_spared() {
    assert_refused(&json!({"pid": SERVER, "force": true}).to_string(), |_| {}, "it is this server");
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
    samurai.machine().add(50, &["/usr/bin/vim"]).started = Some(Duration::from_secs(1));
    let refusal = samurai.run(PROCESS_KILL, &SHELL.to_string()).unwrap_err();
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
    let of_another = |process: &mut Process| {
        edit(process, |it| it.owner = known(Owner::Uid { real: 7, effective: 7 }))
    };
    assert_refused("50", of_another, "another user (user7)");
    assert_refused(
        "50",
        |it| it.withhold(Detail::Program, Cause::Hidden),
        "may belong to another user",
    );
}

#[test]
fn a_process_of_another_name_is_spared() {
    assert_refused(r#"{"pid":50,"expect_name":"vi"}"#, |_| {}, "its name is not vi");
}

#[test]
fn a_missing_process_is_named() {
    assert_refused("51", |_| {}, "no process has pid 51");
}

#[test]
fn sigkill_is_sent_only_when_asked_and_survival_is_reported() {
    let mut samurai = samurai();
    samurai.machine().add(50, &["/usr/bin/vim"]).state = known(State::Stop);
    samurai.machine().survives_signals = true;
    let answer = ask(&mut samurai, PROCESS_KILL, r#"{"pid":50,"expect_name":"VIM"}"#);
    assert_eq!((&answer["killed"], &answer["name"]), (&json!(false), &json!("vim")));
    assert!(answer["outcome"].as_str().unwrap().contains("stopped"));

    assert_eq!(
        std::mem::take(&mut *samurai.machine().signals.lock().unwrap()),
        [(50, Signal::Terminate)]
    );

    samurai.machine().survives_signals = false;
    assert_eq!(ask(&mut samurai, PROCESS_KILL, r#"{"pid":50,"force":true}"#)["killed"], true);
    assert_eq!(samurai.machine().signals(), [(50, Signal::Kill)]);
}

/// On macOS, Terminal starts `login`, which is root's and so shows no parent.
#[test]
fn an_ancestor_without_a_start_time_cuts_the_lineage_short() {
    let mut samurai = samurai();
    samurai.machine().add(5, &["/Applications/Terminal"]).ppid = Some(1);
    let login = samurai.machine().add(6, &["/usr/bin/login"]);
    (login.started, login.ppid) = (None, None);
    samurai.machine().process(SHELL).ppid = Some(6);
    assert!(samurai.run(PROCESS_KILL, "5").unwrap_err().to_string().contains("may be an ancestor"));
}

/// Cancels after so many progress reports, and takes a sample at each.
struct Impatient {
    samurai: Arc<Samurai<MadeUp>>,
    reports_left: AtomicU32,
}

impl Caller for Impatient {
    fn is_cancelled(&self) -> bool {
        self.reports_left.load(Ordering::SeqCst) == 0
    }

    fn report(&self, _: u64, _: Option<u64>, _: &str) {
        // This would never return if the wait held the machine.
        self.samurai.sample(Instant::now());
        self.reports_left.fetch_sub(1, Ordering::SeqCst);
    }
}

#[test]
fn a_cancellation_stops_the_signal_or_the_wait_and_the_wait_lets_the_sampler_run() {
    for (reports, signals) in [(0, vec![]), (3, vec![(50, Signal::Terminate)])] {
        let mut samurai = samurai();
        samurai.machine().add(50, &["/usr/bin/vim"]);
        samurai.machine().survives_signals = true;
        let samurai = Arc::new(samurai);
        let caller = Arc::new(Impatient { samurai: samurai.clone(), reports_left: reports.into() });
        let failure = samurai.execute(PROCESS_KILL, "50", Instant::now(), caller).unwrap_err();
        let mut samurai = Arc::into_inner(samurai).unwrap();
        assert_eq!((failure.error, samurai.machine().signals()), (Error::Cancelled, signals));
        assert_eq!(samurai.machine().samples, reports);
    }
}
