//! Ports that look free, and are not.

use std::net::{TcpListener, TcpStream};

use serde_json::json;

use super::namespaces::{as_nobody, in_namespaces};
use crate::support::server::{Server, assert_contains, pids, row};
use crate::support::stage::{Child, output};

const SOCKET: &str = "import os, socket, sys; s = socket.socket()";

#[test]
#[ignore = "needs root"]
fn a_listener_in_another_network_namespace_is_found_and_marked() {
    in_namespaces(|| {
        let script = format!("{SOCKET}; s.bind(('', 7000)); s.listen(); print(); input()");
        let inside = Child::script(&format!("exec unshare -n python3 -uc \"{script}\""));
        for arguments in [json!({"port": 7000}), json!({})] {
            let socket = Server::start().call("network_ports", arguments)[0].take();
            assert_eq!([&socket["pid"], &socket["network_namespace_of_pid"]], [inside.pid(); 2]);
        }
        assert_eq!(
            as_nobody("exec").call("network_ports", json!({"port": 7000}))[0]["owner"],
            "hidden"
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_socket_that_is_only_bound_is_found_or_the_answer_says_that_it_cannot_be() {
    in_namespaces(|| {
        let bound = Child::python(&format!("{SOCKET}; s.bind(('', 7000)); print(); input()"));
        let (rows, notes) = Server::start().call_with_notes("network_ports", json!({"port": 7000}));
        match pids(&rows)[..] {
            [] => assert_contains(&notes, "bound but not listening"),
            _ => assert_eq!(row(&rows, "state", "Bound")["pid"], bound.pid()),
        }
    });
}

#[test]
#[ignore = "needs root"]
fn sixty_clients_of_a_forking_server_are_two_rows_beside_the_shared_listener() {
    in_namespaces(|| {
        let script = "s.bind(('', 7000)); s.listen(99); print()\n\
            while True:\n c, _ = s.accept()\n if not os.fork(): c.send(b'x'); c.recv(1); os._exit(0)\n c.close()";
        let _server = Child::python(&format!("{SOCKET}; {script}"));
        let connect =
            |_| TcpStream::connect("127.0.0.1:7000").inspect(|it| drop(it.peek(&mut [0]))).unwrap();
        let _clients: Vec<_> = (0..60).map(connect).collect();
        let _other = TcpListener::bind("127.0.0.1:7001").unwrap();
        let (rows, notes) = Server::start().call_with_notes("network_ports", json!({"port": 7000}));
        assert_eq!(rows.as_array().unwrap().len(), 3, "{rows}");
        assert_eq!(row(&rows, "state", "Listen")["processes"], 61);
        assert_eq!(
            [&row(&rows, "side", "client")["pid"], &row(&rows, "side", "client")["count"]],
            [1, 60]
        );
        assert_eq!(row(&rows, "side", "server")["count"], 60);
        assert_contains(&notes, "other_pids is cut");
    });
}

#[test]
#[ignore = "needs root"]
fn a_listener_in_a_named_namespace_that_has_no_process_is_found() {
    in_namespaces(|| {
        output("touch /mnt/blue; unshare --net=/mnt/blue true");
        let outside = Child::python(
            "import ctypes, os, socket; enter = lambda it: ctypes.CDLL(None).setns(os.open(it, 0), 0)\n\
             enter('/mnt/blue'); s = socket.create_server(('', 7000)); enter('/proc/1/ns/net'); print(); input()",
        );
        let socket = Server::start().call("network_ports", json!({"port": 7000}))[0].take();
        let namespace = output("stat -c %i /mnt/blue").trim().parse::<u64>().unwrap();
        assert_eq!(
            json!([socket["pid"], socket["network_namespace"]]),
            json!([outside.pid(), namespace])
        );
        let (_, notes) = as_nobody("exec").call_with_notes("network_ports", json!({"port": 7000}));
        assert_contains(&notes, "named network namespaces");
    });
}
