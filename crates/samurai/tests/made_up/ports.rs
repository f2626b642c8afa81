use serde_json::json;
use xtop_plugin_samurai::actions::NETWORK_PORTS;

use crate::stage::{Run, ask, column, samurai, socket};

#[test]
fn connections_are_grouped_before_any_cut_so_that_every_client_program_shows() {
    let mut samurai = samurai();
    let machine = samurai.machine();
    machine.add(50, &["/bin/postgres"]);
    machine.sockets.push(socket(5432, None, &[50]));
    for index in 0..60_u16 {
        let (backend, client) = (100 + u32::from(index), 200 + u32::from(index));
        machine.add(backend, &["/bin/postgres"]);
        machine.add(client, &[if index == 59 { "/bin/psql" } else { "/bin/app" }]);
        machine.sockets.push(socket(5432, Some(40_000 + index), &[backend]));
        machine.sockets.push(socket(40_000 + index, Some(5432), &[client]));
    }
    let rows = ask(&mut samurai, NETWORK_PORTS, r#"{"port":5432}"#);
    assert_eq!(column(&rows, "name"), json!(["postgres", "postgres", "app", "psql"]));
    assert_eq!(column(&rows, "side"), json!([null, "server", "client", "client"]));
    assert_eq!(column(&rows, "count"), json!([null, 60, 59, null]));
}

#[test]
fn a_listener_that_many_share_has_their_count_and_a_mark_of_the_cut() {
    let mut samurai = samurai();
    let workers = Vec::from_iter(100..131);
    for &pid in &workers {
        samurai.machine().add(pid, &["/bin/nginx"]);
    }
    samurai.machine().sockets = vec![socket(80, None, &workers)];
    let row = ask(&mut samurai, NETWORK_PORTS, "")[0].take();
    assert_eq!(
        (&row["processes"], &row["other_pids"]),
        (&json!(31), &json!([101, 102, 103, 104, 105]))
    );
    assert!(samurai.run(NETWORK_PORTS, "").unwrap().contains("other_pids is cut"));
}

#[test]
fn one_program_with_many_listeners_hides_no_other() {
    let mut samurai = samurai();
    let machine = samurai.machine();
    machine.add(50, &["/bin/hoarder"]);
    machine.add(51, &["/bin/sshd"]);
    machine.sockets = (1000..1500).map(|port| socket(port, None, &[50])).collect();
    machine.sockets.push(socket(60_000, None, &[51]));
    assert_eq!(ask(&mut samurai, NETWORK_PORTS, "")[99]["name"], "sshd");
    assert!(
        samurai.run(NETWORK_PORTS, "").unwrap().ends_with("Showing 100 of 501 rows of sockets.")
    );
}
