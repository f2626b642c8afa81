//! Files that look unused, and are not.

use std::os::unix::net::{UnixDatagram, UnixListener};

use serde_json::json;

use super::namespaces::in_namespaces;
use crate::support::server::{Server, assert_contains, pids, row};
use crate::support::stage::{Child, example, output, wait_for};

#[test]
#[ignore = "needs root"]
fn a_unix_socket_is_held_by_its_listener_and_its_clients() {
    in_namespaces(|| {
        let (listener, _log) =
            (UnixListener::bind("/mnt/db").unwrap(), UnixDatagram::bind("/mnt/log").unwrap());
        let client = |kind, path| {
            Child::python(&format!(
                "from socket import *; s = socket(AF_UNIX, {kind}); s.connect('{path}'); print(); input()"
            ))
        };
        let accepted = client("SOCK_STREAM", "/mnt/db");
        let _connection = listener.accept().unwrap();
        let (waiting, logger) =
            (client("SOCK_STREAM", "/mnt/db"), client("SOCK_DGRAM", "/mnt/log"));
        let mut server = Server::start();
        let holders = server.holders("/mnt/db");
        assert_eq!(pids(&holders), [1, accepted.pid(), waiting.pid()]);
        assert_eq!([&holders[0]["how"], &holders[1]["how"]], ["listening", "connected"]);
        assert_eq!(pids(&server.holders("/mnt/log")), [1, logger.pid()]);
        assert_eq!(row(&server.holders("/mnt"), "pid", logger.pid())["path"], "/mnt/log");
    });
}

#[test]
#[ignore = "needs root"]
fn a_volume_is_held_under_the_path_that_a_container_has_for_it() {
    in_namespaces(|| {
        output(
            "mkdir /mnt/volume /mnt/inside /mnt/private && echo > /mnt/volume/db && echo > /mnt/private/x",
        );
        let container = Child::script(&format!(
            "exec unshare -m sh -c 'mount --bind /mnt/volume /mnt/inside && mount -t tmpfs own /mnt/private \
             && echo > /mnt/private/x && exec {} open:/mnt/inside/db open:/mnt/private/x'",
            example("actor").display()
        ));
        let on_host = Child::actor(&["open:/mnt/private/x"]);
        let mut server = Server::start();
        assert_eq!(
            row(&server.holders("/mnt/volume"), "pid", container.pid())["path"],
            "/mnt/inside/db"
        );
        for path in ["/mnt/private", "/mnt/private/x"] {
            assert_eq!(pids(&server.holders(path)), [on_host.pid()], "{path}");
            let inside = format!("/proc/{}/root{path}", container.pid());
            assert_eq!(pids(&server.holders(&inside)), [container.pid()], "{inside}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn twenty_processes_with_19900_descriptors_each_are_all_found_in_little_memory() {
    in_namespaces(|| {
        output("head -c 4096 /dev/zero > /mnt/a");
        let hoard = format!(
            "ulimit -n 20000; exec {} open:/mnt/a copies:19900",
            example("actor").display()
        );
        let hoarders: Vec<_> = (0..20).map(|_| Child::script(&hoard)).collect();
        let listener =
            Child::python("import socket; s = socket.create_server(('', 7000)); print(); input()");
        output("rm /mnt/a");
        let mut server = Server::start();
        let (answer, notes) = server.call_with_notes("file_holders", json!({"path": "/mnt/a"}));
        assert_eq!(
            (pids(&answer["holders"]), &*notes),
            (hoarders.iter().map(Child::pid).collect(), "")
        );
        assert_eq!(answer["deleted_bytes"], 4096);
        assert_eq!(pids(&server.call("network_ports", json!({}))), [listener.pid()]);
        assert!(server.child.peak_kib() < 30_000, "{} KiB", server.child.peak_kib());
    });
}

#[test]
#[ignore = "needs root"]
fn a_socket_that_was_bound_through_a_link_holds_the_real_folder() {
    in_namespaces(|| {
        output("mkdir /mnt/run; ln -s run /mnt/link");
        let listener = Child::python(
            "import socket; s = socket.socket(socket.AF_UNIX); s.bind('/mnt/link/s'); s.listen(); print(); input()",
        );
        assert_eq!(Server::start().holders("/mnt/run")[0]["pid"], listener.pid());
    });
}

#[test]
#[ignore = "needs root"]
fn a_socket_with_a_relative_path_holds_its_folder_or_the_answer_says_that_it_may() {
    in_namespaces(|| {
        output("mkdir /mnt/app /mnt/run");
        let listener = Child::python(
            "import os, socket; os.chdir('/mnt/app'); s = socket.socket(socket.AF_UNIX); s.bind('../run/s'); s.listen()\n\
             print(); input(); os.chdir('/'); input()",
        );
        let mut server = Server::start();
        assert_eq!(row(&server.holders("/mnt/run"), "pid", listener.pid())["path"], "/mnt/run/s");
        listener.send_line();
        wait_for("the move", || output(&format!("readlink /proc/{}/cwd", listener.pid())) == "/\n");
        let (_, notes) = server.call_with_notes("file_holders", json!({"path": "/mnt/run"}));
        assert_contains(&notes, "socket with a relative path");
    });
}

#[test]
#[ignore = "needs root"]
fn a_layer_of_an_overlay_is_held_by_whoever_uses_it_through_the_overlay() {
    in_namespaces(|| {
        output(
            "cd /mnt; mkdir -p layers/lower/etc layers/upper layers/work merged other; ln -s layers/lower link
             echo > layers/lower/etc/a; echo > layers/lower/etc/b
             mount -t overlay -o lowerdir=/mnt/link,upperdir=/mnt/layers/upper,workdir=/mnt/layers/work o merged",
        );
        let (reader, mut server) = (Child::actor(&["open:/mnt/merged/etc/a"]), Server::start());
        for path in ["/mnt/layers", "/mnt/layers/lower/etc", "/mnt/layers/lower/etc/a"] {
            assert_eq!(pids(&server.holders(path)), [reader.pid()], "{path}");
        }
        for path in ["/mnt/other", "/mnt/layers/lower/etc/b"] {
            assert_eq!(server.holders(path), json!([]), "{path}");
        }
    });
}

#[test]
#[ignore = "needs root"]
fn what_only_one_thread_has_open_is_found() {
    in_namespaces(|| {
        output("mkdir /mnt/folder");
        let child = Child::python(
            "import ctypes, os, socket, threading\n\
             def apart():\n ctypes.CDLL(None).unshare(0x600); os.chdir('/mnt/folder')\n \
             kept = open('/mnt/a', 'w'), socket.create_server(('', 7000)); print(); input()\n\
             threading.Thread(target=apart).start()",
        );
        let mut server = Server::start();
        let ports = server.call("network_ports", json!({"port": 7000}));
        for rows in [server.holders("/mnt/a"), server.holders("/mnt/folder"), ports] {
            assert_eq!(pids(&rows), [child.pid()]);
        }
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_below_a_chroot_in_mounts_of_its_own_is_noted() {
    in_namespaces(|| {
        output("mkdir /mnt/jail");
        let _jailed = Child::script(
            "exec unshare -m python3 -uc \"import os; os.chroot('/mnt/jail'); print(); input()\"",
        );
        let (_, notes) = Server::start().call_with_notes("file_holders", json!({"path": "/mnt"}));
        assert_contains(&notes, "container mounts of 1 process");
    });
}
