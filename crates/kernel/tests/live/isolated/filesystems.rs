//! Filesystems that are full or dead.

use std::io::{Read, Write};

use serde_json::json;

use super::namespaces::{as_nobody, hang, in_namespaces, mount_fuse, threads};
use crate::support::server::{Server, assert_contains, finding, kinds, row};
use crate::support::stage::{Child, output, wait_for};

const FILL: &str =
    "mount -t tmpfs -o size=400k small /mnt/full && head -c 400k /dev/zero > /mnt/full/a";

#[test]
#[ignore = "needs root"]
fn which_disk_is_full_and_df_agrees() {
    in_namespaces(|| {
        let mut server = Server::start();
        server.call("disks_usage", json!({}));
        output(
            "cd /mnt && mkdir full again1 again2 image && mount -t tmpfs -o size=400k,nr_inodes=50 small full \
             && head -c 388k /dev/zero > full/a && mount --bind full again1 && mount --bind full again2 \
             && mount -t tmpfs -o size=4k image image && echo > image/a && mount -o remount,ro image",
        );
        let disks = server.call("disks_usage", json!({}));
        assert_eq!(
            disks.as_array().unwrap().iter().filter(|disk| disk["device"] == "small").count(),
            1
        );
        let keys = [
            "total_bytes",
            "used_bytes",
            "available_bytes",
            "used_pct",
            "inodes_total",
            "inodes_used",
            "inodes_pct",
        ];
        let df = output(
            "df -B1 --output=size,used,avail,pcent,itotal,iused,ipcent /mnt/full | tail -1 | tr -d %",
        );
        let full = row(&disks, "mount", "/mnt/full");
        assert_eq!(keys.map(|key| full[key].to_string()), *Vec::from_iter(df.split_whitespace()));
        let findings = server.call("system_diagnose", json!({}))["findings"].to_string();
        assert!(
            findings.contains("/mnt/full has used 97%") && !findings.contains("/mnt/image"),
            "{findings}"
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_full_filesystem_is_found_behind_a_read_only_bind() {
    in_namespaces(|| {
        output(&format!("mkdir /mnt/full && {FILL} && mount -o bind,ro /mnt/full /mnt/full"));
        assert_contains(
            &finding(&Server::start().diagnose(), "disk_full")["evidence"],
            "/mnt/full",
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_running_server_sees_a_remount_that_is_made_in_another_mount_namespace() {
    in_namespaces(|| {
        output("mkdir /mnt/data && mount -t tmpfs -o size=1m data /mnt/data");
        let mut server = Server::start();
        let mut is_read_only = || {
            row(&server.call("disks_usage", json!({})), "mount", "/mnt/data")["read_only"] == true
        };
        assert!(!is_read_only());
        output("unshare -m mount -o remount,ro /mnt/data");
        assert!(is_read_only());
    });
}

#[test]
#[ignore = "needs root"]
fn a_running_server_follows_a_mount_when_a_folder_above_it_is_renamed() {
    in_namespaces(|| {
        output("mkdir -p /mnt/old/data && mount -t tmpfs -o size=1m data /mnt/old/data");
        let mut server = Server::start();
        server.call("disks_usage", json!({}));
        output("mv /mnt/old /mnt/new");
        let notes = server.call_with_notes("folder_usage", json!({"path": "/mnt/new"})).1;
        assert_contains(&notes, "are not counted: 1");
        let disks = server.call("disks_usage", json!({}));
        assert_eq!(row(&disks, "mount", "/mnt/new/data")["device"], "data");
    });
}

#[test]
#[ignore = "needs root"]
fn a_summary_follows_a_full_filesystem_through_changes_that_make_no_event() {
    in_namespaces(|| {
        output("mkdir -p /mnt/old/data && mount -t tmpfs -o size=1m data /mnt/old/data");
        let mut server = Server::start();
        // A sample would read the mount table too.
        server.call("config_set", json!({"interval_ms": 60_000}));
        server.call("threshold_set", json!({"cpu": 100, "mem": 100, "disk": 100}));
        let mut is_full = || {
            let summary = server.call("system_summary", json!({}));
            summary["thresholds_exceeded"].as_array().unwrap().contains(&json!("disk"))
        };
        assert!(!is_full());
        output("mv /mnt/old /mnt/new; mkdir -p /mnt/old/data; fallocate -l 1M /mnt/new/data/big");
        assert!(is_full());
        output("unshare -m mount -o remount,ro /mnt/new/data");
        assert!(!is_full());
        output("unshare -m mount -o remount,rw /mnt/new/data");
        assert!(is_full());
    });
}

#[test]
#[ignore = "needs root"]
fn a_full_filesystem_is_found_in_another_mount_namespace_by_every_tool() {
    in_namespaces(|| {
        let inside = Child::script(&format!(
            "mkdir /mnt/full; exec unshare -m sh -c '{FILL}; echo; read line'"
        ));
        let mut server = Server::start();
        let evidence = finding(&server.diagnose(), "disk_full")["evidence"].clone();
        assert_contains(&evidence, &format!("/mnt/full (as mounted for sh, pid {})", inside.pid()));
        let disks = server.call("disks_usage", json!({}));
        assert_eq!(row(&disks, "mount", "/mnt/full")["mount_namespace_of_pid"], inside.pid());
        assert_contains(&server.call("system_summary", json!({}))["thresholds_exceeded"], "disk");
    });
}

#[test]
#[ignore = "needs root"]
fn a_mount_whose_daemon_has_died_is_reported() {
    in_namespaces(|| {
        drop(mount_fuse("/mnt/gone".as_ref()));
        assert!(
            Server::start()
                .call_with_notes("disks_usage", json!({}))
                .1
                .contains("/mnt/gone does not answer")
        );
    });
}

#[test]
#[ignore = "needs root"]
fn a_dead_mount_spares_the_rest_and_does_not_keep_the_server() {
    in_namespaces(|| {
        hang(mount_fuse("/mnt/dead".as_ref()));
        let mut server = Server::start();
        for _ in 0..20 {
            let result = server.result("disks_usage", json!({}));
            let rows = &result["structuredContent"]["items"];
            assert!(row(rows, "mount", "/mnt/dead")["used_pct"].is_null());
            assert_eq!(row(rows, "mount", "/mnt")["total_bytes"], 256 << 20);
            assert!(result["content"][1]["text"].to_string().contains("/mnt/dead does not answer"));
        }
        row(&server.call("system_diagnose", json!({}))["findings"], "kind", "dead_mount");
        assert!(threads(&server) <= 8, "{} threads", threads(&server));
        assert!(server.finish().success());
    });
}

#[test]
#[ignore = "needs root"]
fn a_server_that_cannot_fork_does_not_call_a_fuse_mount_dead() {
    in_namespaces(|| {
        hang(mount_fuse("/mnt/cloud".as_ref()));
        let (diagnosis, notes) =
            as_nobody("exec prlimit --nproc=1").call_with_notes("system_diagnose", json!({}));
        assert!(!kinds(&diagnosis).contains(&"dead_mount"), "{diagnosis}");
        assert_contains(&notes, "size of /mnt/cloud is unknown: the server is out of");
    });
}

/// Answers the requests that mounting something on a folder takes, and returns once that is done.
fn mount_tmpfs_below(device: &mut std::fs::File, folder: &str) {
    const LOOKUP: u32 = 1;
    const ENOSYS: i32 = 38;
    let mut mounting = Child::spawn(
        std::process::Command::new("mount").args(["-c", "-t", "tmpfs", "below", folder]),
    );
    rustix::fs::fcntl_setfl(&*device, rustix::fs::OFlags::NONBLOCK).unwrap();
    wait_for("the mount", || {
        let mut request = vec![0; 1 << 20];
        if device.read(&mut request).is_ok() {
            // A folder with the node id 2, which is valid for no time, so that each walk asks again.
            let mut entry = [0; 128];
            (entry[0], entry[40]) = (2, 2);
            entry[100..104].copy_from_slice(&0o40755_u32.to_ne_bytes());
            let is_lookup = request[4..8] == LOOKUP.to_ne_bytes();
            let (error, body) = if is_lookup { (0, &entry[..]) } else { (-ENOSYS, &[][..]) };
            let length = 16 + body.len() as u32;
            let _ = device.write(
                &[&length.to_ne_bytes(), &error.to_ne_bytes(), &request[8..16], body].concat(),
            );
        }
        mounting.0.try_wait().unwrap().inspect(|status| assert!(status.success())).is_some()
    });
    rustix::fs::fcntl_setfl(&*device, rustix::fs::OFlags::empty()).unwrap();
}

#[test]
#[ignore = "needs root"]
fn nothing_below_a_hung_fuse_mount_keeps_the_server_and_each_mount_has_one_named_waiter() {
    in_namespaces(|| {
        let mut device = mount_fuse("/mnt/dead".as_ref());
        mount_tmpfs_below(&mut device, "/mnt/dead/below");
        hang(device);
        output("ln -s /mnt/dead/file /mnt/link");
        for _ in 0..3 {
            let mut server = Server::start();
            server.call("system_summary", json!({}));
            for path in ["/mnt/dead/file", "/mnt/dead/below/file"] {
                assert_contains(
                    &server.refusal("file_holders", json!({"path": path})),
                    "does not answer",
                );
            }
            server.child.0.stdin.take();
            wait_for("the server's exit", || server.child.0.try_wait().unwrap().is_some());
        }
        let waiting =
            output("ps -o comm=,args= --ppid 1 | grep -v '^ps\\|^sh\\|^grep' | tr -s ' ' | sort");
        let waiter = |mount| format!("xtop-fuse-wait xtop wait-for-mount {mount}\n");
        assert_eq!(waiting, waiter("/mnt/dead") + &waiter("/mnt/dead/below"));

        // A link can lead there from a healthy filesystem, which must not be called dead for it.
        let mut server = Server::start();
        assert_contains(
            &server.refusal("file_holders", json!({"path": "/mnt/link"})),
            "does not answer",
        );
        assert_eq!(server.holders("/mnt/xtop"), json!([]));
        assert!(server.finish().success());
    });
}

#[test]
#[ignore = "needs root"]
fn a_walk_passes_a_hung_mount_and_counts_what_it_may_not_read() {
    in_namespaces(|| {
        output(
            "mkdir -p /mnt/a/closed; head -c 1M /dev/zero > /mnt/a/closed/x; chmod 700 /mnt/a/closed",
        );
        let whole = crate::folders::du("/mnt/a");
        hang(mount_fuse("/mnt/a/hung".as_ref()));
        let (usage, notes) =
            Server::start().call_with_notes("folder_usage", json!({"path": "/mnt/a"}));
        assert_eq!(json!([usage["total_bytes"], usage["complete"]]), json!([whole, true]));
        assert_contains(&notes, "are not counted: 1");
        assert_contains(
            &Server::start().refusal("folder_usage", json!({"path": "/mnt/a/hung"})),
            "does not answer",
        );

        let (usage, notes) =
            as_nobody("exec").call_with_notes("folder_usage", json!({"path": "/mnt/a"}));
        assert_eq!(json!([usage["unreadable"], usage["complete"]]), json!([1, false]));
        assert_contains(&notes, "lower bounds");
    });
}

#[test]
#[ignore = "needs root"]
fn a_process_that_waits_for_a_hung_mount_names_it() {
    in_namespaces(|| {
        let device = mount_fuse("/mnt/dead".as_ref());
        let waiter = Child::shell("exec stat /mnt/dead/file");
        waiter.wait_until_in(&["request_wait", "fuse"]);
        let waiting = Server::start().info(waiter.pid())["waiting"].take();
        drop(device);
        assert_eq!(waiting["on"], "mount");
        assert_contains(&waiting["what"], "no answer comes from /mnt/dead");
    });
}
