//! Real filesystems on real block devices.

use serde_json::json;

use crate::stage::set_up;
use crate::support::server::{Server, assert_contains, finding, kinds, pids, row};
use crate::support::stage::{Child, output};

#[test]
fn ext4_that_an_error_has_stopped_is_critical_and_one_that_was_remounted_is_not() {
    let _disk = set_up(
        "mkfs.ext4 -qF /dev/vdb && mkdir -p /mnt/data && mount -o errors=remount-ro /dev/vdb /mnt/data",
        "umount /mnt/data",
    );
    let mut server = Server::start();
    output("mount -o remount,ro /mnt/data");
    assert!(!kinds(&server.diagnose()).contains(&"read_only"));

    output("mount -o remount,rw /mnt/data && echo test > /sys/fs/ext4/vdb/trigger_fs_error");
    assert_eq!(
        row(&server.call("disks_usage", json!({})), "mount", "/mnt/data")["read_only"],
        true
    );
    let diagnosis = server.diagnose();
    assert_eq!(finding(&diagnosis, "read_only")["severity"], "Critical");
    assert_contains(&diagnosis["verdict"], "/mnt/data has gone read-only");
}

#[test]
fn btrfs_that_loses_its_disk_under_a_running_server_is_critical() {
    let _disk = set_up(
        "vgcreate -qy vg /dev/vdc && lvcreate -qy -L 200M -n data vg && mkfs.btrfs -qf /dev/vg/data \
         && mkdir -p /mnt/data && mount /dev/vg/data /mnt/data",
        "umount /mnt/data && vgremove -qf vg",
    );
    let mut server = Server::start();
    assert!(!kinds(&server.diagnose()).contains(&"read_only"));

    output("dmsetup wipe_table vg-data && echo > /mnt/data/file && ! sync -f /mnt/data");
    assert_eq!(finding(&server.diagnose(), "read_only")["severity"], "Critical");
}

#[test]
fn btrfs_on_lvm_has_rates_and_a_mapped_file_is_found_by_its_hard_link() {
    let _disk = set_up(
        "vgcreate -qy vg /dev/vdc && lvcreate -qy -L 200M -n data vg && mkfs.btrfs -qf /dev/vg/data \
         && mkdir -p /mnt/data && mount /dev/vg/data /mnt/data && echo > /mnt/data/a && ln /mnt/data/a /mnt/data/link",
        "umount /mnt/data && vgremove -qf vg",
    );
    let mapper = Child::python(
        "import ctypes, os; f = os.open('/mnt/data/a', os.O_RDONLY); \
         ctypes.CDLL(None).mmap(None, 1, 1, 1, f, 0); os.close(f); print(); input()",
    );
    let mut server = Server::start();
    let disks = server.call("disks_usage", json!({}));
    assert!(row(&disks, "mount", "/mnt/data")["write_bytes_per_sec"].is_number(), "{disks}");
    assert_eq!(pids(&server.holders("/mnt/data/link")), [mapper.pid()]);
}

#[test]
fn a_full_btrfs_names_its_writer_even_in_another_mount_namespace() {
    let _disk = set_up(
        "mkfs.btrfs -qfM /dev/vdb && mkdir -p /mnt/data && mount /dev/vdb /mnt/data",
        "umount /mnt/data",
    );
    let writer = Child::python(
        "import ctypes, os; CLONE_NEWNS = 1 << 17; assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0; \
         f = open('/mnt/data/log', 'w'); disk = os.statvfs('/mnt/data'); \
         os.posix_fallocate(f.fileno(), 0, disk.f_bavail * disk.f_frsize * 3 // 4); \
         os.sync(); print(); input()",
    );
    let mut server = Server::start();
    server.call("threshold_set", json!({"cpu": 100, "mem": 100, "disk": 60}));
    assert_eq!(pids(&finding(&server.diagnose(), "disk_full")["blame"]), [writer.pid()]);
}

#[test]
fn a_deleted_image_behind_a_loop_device_is_held_by_the_kernel() {
    let _device =
        set_up("fallocate -l 9M /var/image; losetup -f /var/image; rm /var/image", "losetup -D");
    let held = Server::start().call("file_holders", json!({}))["held_by_kernel"].take();
    assert_eq!(held, json!([{"by": "/dev/loop0", "path": "/var/image", "deleted": true}]));
}
