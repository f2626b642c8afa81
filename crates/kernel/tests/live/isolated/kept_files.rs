//! The files that a server keeps open must not show in an answer, or get in anyone's way.

use std::os::unix::process::CommandExt;
use std::process::Command;

use serde_json::json;

use super::namespaces::{NOBODY, as_nobody, in_namespaces, sleeper};
use crate::support::server::{Server, pids};
use crate::support::stage::{Child, output, wait_for};

/// How many of the server's descriptors lead to a path that starts like this.
fn kept(server: &Server, start: &str) -> usize {
    let descriptors = std::fs::read_dir(format!("/proc/{}/fd", server.child.pid())).unwrap();
    let links = descriptors.flatten().filter_map(|it| it.path().read_link().ok());
    links.filter(|link| link.starts_with(start)).count()
}

/// Has the server see a sleeper run, and then read it, which keeps its files if there is room.
pub fn watch(server: &mut Server, child: &Child) {
    server.info(child.pid());
    for (signal, state) in [("STOP", 'T'), ("CONT", 'S')] {
        child.signal(signal);
        child.wait_for_state(state);
        server.info(child.pid());
    }
}

#[test]
#[ignore = "needs root"]
fn few_files_are_kept_and_those_of_an_exited_process_are_closed() {
    in_namespaces(|| {
        let mut server = Server::start();
        let crowd = Vec::from_iter((0..30).map(|_| sleeper("sleep")));
        crowd.iter().for_each(|child| watch(&mut server, child));
        let folders = Vec::from_iter(crowd.iter().map(|child| format!("/proc/{}", child.pid())));
        let of_crowd: usize = folders.iter().map(|folder| kept(&server, folder)).sum();
        assert!((100..=128).contains(&of_crowd), "{of_crowd}");

        drop(crowd);
        assert!(!server.call("file_holders", json!({})).to_string().contains("/proc"));
        wait_for("closed files", || folders.iter().all(|folder| kept(&server, folder) == 0));
    });
}

#[test]
#[ignore = "needs root"]
fn the_machines_own_files_stay_open_while_idle_and_across_a_mount() {
    in_namespaces(|| {
        let (mut server, child) = (Server::start(), sleeper("sleep"));
        server.call("system_diagnose", json!({}));
        watch(&mut server, &child);
        let folder = format!("/proc/{}", child.pid());
        assert!(kept(&server, &folder) > 0);
        wait_for("closed files", || kept(&server, &folder) == 0);
        output("mkdir /mnt/disk && mount -t tmpfs disk /mnt/disk");
        server.call("system_summary", json!({}));
        assert_eq!(kept(&server, "/proc/sys/fs/file-nr"), 1);
    });
}

#[test]
#[ignore = "needs root"]
fn a_kept_link_does_not_hold_what_it_leads_to() {
    in_namespaces(|| {
        output("mkdir /mnt/disk && mount -t tmpfs disk /mnt/disk && cp /bin/sleep /mnt/disk");
        let (mut server, child) = (Server::start(), sleeper("/mnt/disk/sleep"));
        watch(&mut server, &child);
        assert_eq!(kept(&server, &format!("/proc/{}/exe", child.pid())), 1);
        assert_eq!(pids(&server.holders("/mnt/disk/sleep")), [child.pid()]);
        drop(child);
        output("umount /mnt/disk");
    });
}

#[test]
#[ignore = "needs root"]
fn a_mount_over_a_kept_file_takes_its_place_and_can_be_unmounted() {
    in_namespaces(|| {
        let (mut server, child) = (Server::start(), sleeper("sleep"));
        watch(&mut server, &child);
        let pid = child.pid();
        assert_eq!(kept(&server, &format!("/proc/{pid}/cmdline")), 1);
        output(&format!("printf other > /mnt/cmd && mount --bind /mnt/cmd /proc/{pid}/cmdline"));
        assert_eq!(server.info(pid)["cmd"], "other");
        watch(&mut server, &child);
        output(&format!("umount /proc/{pid}/cmdline"));
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_that_hidepid_takes_out_of_view_is_not_read_through_an_open_file() {
    in_namespaces(|| {
        output("mount -o remount,hidepid=2 /proc");
        // The call is PR_SET_DUMPABLE, after which even its own user may not look into it.
        let script = "import ctypes; print(); input(); ctypes.CDLL(None).prctl(4, 0); input()";
        let mut python = Command::new("/usr/bin/python3");
        let child = Child::ready(python.args(["-u", "-c", script]).uid(NOBODY).gid(NOBODY));
        let mut server = as_nobody("exec");
        watch(&mut server, &child);
        child.send_line();
        let script = format!("stat -c %u /proc/{}/status", child.pid());
        wait_for("a hidden process", || output(&script).trim() == "0");
        assert!(!pids(&server.call("processes_top", json!({}))).contains(&child.pid()));
    });
}
