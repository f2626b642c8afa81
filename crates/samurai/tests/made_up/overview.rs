//! What a diagnosis says of the active programs, and of their links to others.

use std::time::Duration;

use serde_json::{Value, json};
use xtop_plugin_samurai::actions::{NETWORK_CONNECTIONS, SYSTEM_DIAGNOSE};
use xtop_plugin_samurai::machine::*;

use crate::machine::MadeUp;
use crate::stage::*;

fn ask_about(action: &str, stage: impl FnOnce(&mut MadeUp)) -> Value {
    let mut samurai = samurai();
    for pid in [50, 51] {
        samurai.machine().add(pid, &["/bin/app"]).descriptors = known(9);
    }
    stage(samurai.machine());
    ask(&mut samurai, action, "")
}

fn connection(pid: u32, transferred: Transferred) -> Socket {
    let remote = Some(([192, 0, 2, 1], 443).into());
    Socket {
        transferred: Some(transferred),
        remote,
        ..socket(40_000 + pid as u16, Some(443), &[pid])
    }
}

#[test]
fn a_server_is_one_row_with_its_workers_its_children_and_its_sockets() {
    let diagnosis = ask_about(SYSTEM_DIAGNOSE, |machine| {
        (machine.process(51).ppid, machine.process(51).cpu) = (Some(50), cpu(7.0));
        machine.add(52, &["/bin/convert"]).ppid = Some(51);
        let closed = socket(40_001, Some(80), &[]);
        machine.sockets = vec![
            socket(80, None, &[50, 51]),
            socket(80, Some(40_000), &[51]),
            Socket { state: SocketState::TimeWait, owner: SocketOwner::Nobody, ..closed },
            connection(51, Transferred { sent: 3 << 20, ..Transferred::default() }),
        ];
    });
    let what = "up 2h 46m; 7% of a core; 1 worker; runs convert; listens on 127.0.0.1:80; 1 client; \
        1 client gone in the last minute; 1 connection to 192.0.2.1:443; its open connections have sent 3.0 MiB";
    assert_eq!(
        json!(["pid", "what"].map(|key| column(&diagnosis["active"], key))),
        json!([[50], [what]])
    );
}

#[test]
fn many_copies_of_one_program_hide_no_other_and_a_long_command_keeps_its_end() {
    let diagnosis = ask_about(SYSTEM_DIAGNOSE, |machine| {
        (20..40).for_each(|pid| machine.add(pid, &["/bin/copy"]).descriptors = known(9));
        machine.add(60, &["/bin/java", &"-Dkey=value ".repeat(30), "Shop"]).threads = known(9);
    });
    assert_eq!(column(&diagnosis["active"], "pid"), json!([20, 21, 22, 23, 24, 50, 51, 60]));
    let cmd = diagnosis["active"][7]["cmd"].as_str().unwrap();
    assert!(cmd.starts_with("/bin/java") && cmd.ends_with(" Shop") && cmd.len() < 120, "{cmd}");
}

#[test]
fn the_heaviest_user_of_a_congested_link_is_a_lead_and_a_distant_peer_is_not() {
    let with_round_trips = |millis| {
        let round_trip = Duration::from_millis(millis);
        let sending = move |sent| Transferred { sent, round_trip, ..Transferred::default() };
        move |machine: &mut MadeUp| {
            machine.sockets = vec![connection(50, sending(999)), connection(51, sending(GIB))];
        }
    };
    let leads = ask_about(SYSTEM_DIAGNOSE, with_round_trips(900))["leads"].take();
    assert_eq!(column(&leads, "pid"), json!([51]));
    assert_eq!(ask_about(SYSTEM_DIAGNOSE, with_round_trips(300))["leads"], Value::Null);
    let shown = |millis| {
        ask_about(NETWORK_CONNECTIONS, with_round_trips(millis))[0]["round_trip_ms"].take()
    };
    assert_eq!([shown(300), shown(1)], [json!(300), Value::Null]);
}

#[test]
fn an_address_that_has_most_of_many_connections_is_named_beside_those_that_wait() {
    let diagnosis = ask_about(SYSTEM_DIAGNOSE, |machine| {
        let client = |port: u16| Socket {
            remote: Some(([203, 0, 113, port.min(3) as u8], 40_000 + port).into()),
            ..socket(80, Some(40_000 + port), &[50])
        };
        let queue = Some(AcceptQueue { waiting: 2, limit: Some(511) });
        machine.sockets = (0..12).map(client).collect();
        machine.sockets.push(Socket { queue, ..socket(80, None, &[50]) });
    });
    let what = diagnosis["active"][0]["what"].as_str().unwrap();
    assert!(
        what.ends_with("12 clients, 9 of them from 203.0.113.3; 2 waiting to be accepted"),
        "{what}"
    );
}

#[test]
fn a_request_that_does_not_arrive_is_not_called_unanswered() {
    let idle = Duration::from_secs(30);
    let lost = Transferred { idle, awaits_answer: true, failed_tries: 9, ..Transferred::default() };
    for (other, words) in [
        (Transferred { idle, ..Transferred::default() }, "it is gone"),
        (Transferred::default(), "MTU"),
    ] {
        let diagnosis = ask_about(SYSTEM_DIAGNOSE, |machine| {
            machine.sockets = vec![connection(50, lost), connection(51, other)];
        });
        assert!(diagnosis["leads"][0]["what"].as_str().unwrap().contains(words), "{diagnosis}");
    }
}
