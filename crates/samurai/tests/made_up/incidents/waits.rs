//! Waits for locks, and for servers.

use super::*;

#[test]
fn a_lock_wait_counts_after_five_seconds_and_a_first_look_leaves_it_open() {
    let waiting = |seconds, idle_secs| {
        watched(seconds, move |machine, _| {
            machine.add(51, &["/bin/backup"]).cpu =
                known(CpuUse { idle_secs, ..CpuUse::default() });
            machine.lock_waits = vec![LockWait {
                waiter: 51,
                path: Some(Text::new("/db")),
                holders: vec![50],
                runs: 1,
            }];
        })
    };
    let found =
        assert_finds(waiting(10, 6.0), "blocked", "Warning", "lock on /db, held by app (pid 50)");
    assert_eq!(column(&found["blame"], "pid"), json!([50, 51]));
    assert_eq!(ask(&mut waiting(10, 0.5), SYSTEM_DIAGNOSE, "")["verdict"], "nothing wrong");
    assert_eq!(ask(&mut waiting(0, 0.1), SYSTEM_DIAGNOSE, "")["not_checked"], json!(["blocked"]));
}

fn idle_for(idle_secs: f32) -> Observed<CpuUse> {
    known(CpuUse { idle_secs, ..CpuUse::default() })
}

#[test]
fn a_few_waiting_clients_count_only_if_their_server_does_not_run() {
    let server = |idle_secs| {
        watched(10, move |machine, _| {
            machine.process(50).cpu = idle_for(idle_secs);
            let queue = Some(AcceptQueue { waiting: 3, limit: Some(511) });
            machine.sockets = vec![Socket { queue, ..socket(80, None, &[50]) }];
        })
    };
    assert_finds(server(9.0), "accept_queue", "Warning", "3 connections wait on port 80");
    assert_eq!(findings(server(0.0)), json!([]));
}

#[test]
fn a_postgresql_session_that_is_idle_in_a_transaction_counts_only_if_others_wait() {
    let database = |other: &'static str| {
        watched(10, move |machine, _| {
            machine.add(60, &["postgres", "app db [local] idle in transaction"]).cpu =
                idle_for(9.0);
            machine.add(61, &["postgres", other]).cpu = idle_for(8.0);
        })
    };
    assert_eq!(
        assert_finds(database("app db [local] INSERT waiting"), "blocked", "Warning", "session 60")
            ["blame"][0]["pid"],
        60
    );
    assert_eq!(findings(database("app db [local] idle")), json!([]));
}

#[test]
fn a_queue_behind_a_change_of_schema_names_the_one_running_query_and_its_client() {
    let database = watched(10, |machine, _| {
        machine.process(50).descriptors = known(4);
        let activities = ["SELECT waiting", "ALTER TABLE waiting", "SELECT", "idle"];
        for (pid, activity) in (60..).zip(activities) {
            machine.add(pid, &["postgres", "app db ::1(40000)", activity]).cpu = idle_for(9.0);
        }
        machine.sockets =
            vec![socket(5432, Some(40_000), &[62]), socket(40_000, Some(5432), &[50])];
    });
    let words = "session 61 waits to run ALTER TABLE, and later queries queue behind it; \
        session 62, for app (pid 50), running `/bin/app --serve`, is at `SELECT`";
    let found = assert_finds(database, "blocked", "Warning", words);
    assert_eq!(found["blame"], json!([]));
}
