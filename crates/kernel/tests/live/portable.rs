//! What differs with the reader of macOS and Windows.

use std::net::{TcpListener, TcpStream, UdpSocket};

use serde_json::json;

use crate::isolated::namespaces::{as_nobody, in_namespaces};
use crate::support::server::{Server, assert_contains, pids, row};

#[test]
fn a_tool_that_cannot_work_is_neither_listed_nor_run() {
    let mut server = Server::start();
    let listed = server.ask(r#"{"jsonrpc":"2.0","id":1,"method":"tools/list"}"#).to_string();
    assert!(listed.contains("network_ports") && !listed.contains("file_holders"), "{listed}");
    assert!(server.result("file_holders", json!({})).is_null());
}

#[test]
fn a_udp_port_has_its_owner() {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port();
    let rows = Server::start().call("network_ports", json!({"port": port}));
    assert_eq!(row(&rows, "protocol", "udp")["pid"], std::process::id());
}

#[test]
fn a_connection_has_its_peer_and_says_that_it_has_no_rates() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _ends = (TcpStream::connect(address).unwrap(), listener.accept().unwrap());
    let arguments = json!({"port": address.port()});
    let (rows, notes) = Server::start().call_with_notes("network_connections", arguments);
    let client = row(&rows, "side", "client");
    assert_eq!([&client["pid"], &client["peer_pid"]], [std::process::id(); 2]);
    assert!(client["tx_bytes_per_sec"].is_null());
    assert_contains(&notes, "traffic of some connections: not available on this system");
}

#[test]
fn a_diagnosis_names_the_checks_that_it_could_not_make() {
    let diagnosis = Server::start().diagnose();
    assert_contains(&diagnosis["not_checked"], "accept_queue");
    assert_ne!(diagnosis["verdict"], "nothing wrong");
}

#[test]
#[ignore = "needs root"]
fn a_port_that_another_user_may_hold_is_not_called_free() {
    in_namespaces(|| {
        let _listener = TcpListener::bind("127.0.0.1:7000").unwrap();
        let (rows, notes) = Server::start().call_with_notes("network_ports", json!({"port": 7000}));
        assert_eq!((pids(&rows), &*notes), (vec![1], ""));
        let (_, notes) = as_nobody("exec").call_with_notes("network_ports", json!({"port": 7000}));
        assert_contains(&notes, "sockets of 1 process: hidden from this user");
    });
}
