//! `network_connections`, against `ss`.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::namespaces::{in_namespaces, without};
use crate::support::server::{Server, assert_contains, row};
use crate::support::stage::{Child, output};

#[test]
#[ignore = "needs root"]
fn the_sender_comes_first_with_its_peer_and_idle_connections_are_counted() {
    in_namespaces(|| {
        let sink = Child::python(
            "import socket; s = socket.create_server(('::', 7000), family=socket.AF_INET6, dualstack_ipv6=True)\n\
             print(); c, _ = s.accept()\nwhile c.recv(1 << 20): pass",
        );
        let sender = Child::python(
            "import socket; s = socket.create_connection(('127.0.0.1', 7000)); s.sendall(bytes(9)); print()\n\
             while True: s.sendall(bytes(1 << 16))",
        );
        let _listener = TcpListener::bind("127.0.0.1:7001").unwrap();
        let _idle = [(); 5].map(|()| TcpStream::connect("127.0.0.1:7001").unwrap());

        let mut server = Server::start();
        let rows = server.call("network_connections", json!({}));
        let (sending, receiving) = (row(&rows, "pid", sender.pid()), row(&rows, "pid", sink.pid()));
        assert_eq!(
            json!([sending["side"], sending["peer_pid"], receiving["peer_pid"]]),
            json!(["client", sink.pid(), sender.pid()])
        );
        assert!(
            sending["tx_bytes_per_sec"].as_u64() > Some(0) && sending["rx_bytes_per_sec"] == 0,
            "{rows}"
        );
        assert_eq!([&rows[0]["port"], &rows[1]["port"]], [7000; 2]);
        let by_ss = output("ss -Htn dport = 7001").lines().count();
        assert_eq!(server.call("network_connections", json!({"pid": 1}))[0]["count"], by_ss);
        assert_eq!(
            server.call("network_ports", json!({"port": 7001}))[0]["queue"]["waiting"],
            by_ss
        );
        assert_contains(
            &server.refusal("network_connections", json!({"pid": 9999})),
            "no process has pid",
        );

        let (rows, notes) =
            without("netlink").call_with_notes("network_connections", json!({"port": 7000}));
        assert_eq!(row(&rows, "pid", sender.pid())["tx_bytes_per_sec"], json!(null));
        assert_contains(&notes, "traffic of some connections");
    });
}

#[test]
#[ignore = "needs root"]
fn the_end_on_the_listeners_port_is_the_server_whichever_port_is_asked_for() {
    in_namespaces(|| {
        let listener = TcpListener::bind("127.0.0.1:50000").unwrap();
        let client = TcpStream::connect("127.0.0.1:50000").unwrap();
        let _accepted = listener.accept().unwrap();
        let rows = Server::start()
            .call("network_ports", json!({"port": client.local_addr().unwrap().port()}));
        assert_eq!(
            json!([rows.as_array().unwrap().len(), row(&rows, "port", 50_000)["side"]]),
            json!([2, "server"])
        );
    });
}
