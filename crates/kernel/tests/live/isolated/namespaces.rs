//! Running a test where it can see and touch nothing else.

use std::fs::File;
use std::io::{Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::support::server::Server;
use crate::support::stage::{Child, XTOP, alone, copy, example, output};

pub const NOBODY: u32 = 65534;

/// Reruns the current test as pid 1 of new namespaces, with a tmpfs on `/mnt`.
pub fn in_namespaces(test: impl FnOnce()) {
    if std::process::id() == 1 {
        output("mount -t tmpfs -o size=256m scratch /mnt && ip link set lo up");
        // The build folder may be closed to other users.
        copy(XTOP.as_ref(), "/mnt/xtop".as_ref());
        return test();
    }
    let _turn = alone();
    let mut command = Command::new("unshare");
    command.args(["-pfn", "--kill-child", "--mount-proc"]).arg(std::env::current_exe().unwrap());
    let inner = command
        .args(["--ignored", "--exact", std::thread::current().name().unwrap()])
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&inner.stdout) + String::from_utf8_lossy(&inner.stderr);
    assert!(inner.status.success() && report.contains("1 passed"), "{report}");
}

/// `prefix` may be `ulimit …; exec` or a wrapper.
pub fn as_nobody(prefix: &str) -> Server {
    let mut command = Command::new("sh");
    command
        .args(["-c", &format!("{prefix} /mnt/xtop mcp")])
        .uid(NOBODY)
        .gid(NOBODY)
        .current_dir("/");
    Server::start_as(&mut command)
}

pub fn as_nobody_with_64_descriptors() -> Server {
    as_nobody("ulimit -n 64; exec")
}

pub fn sleeper(program: &str) -> Child {
    Child(Command::new(program).arg("1000").stdin(Stdio::null()).spawn().unwrap())
}

pub fn threads(server: &Server) -> usize {
    std::fs::read_dir(format!("/proc/{}/task", server.child.pid())).unwrap().count()
}

/// Mounts a FUSE filesystem, and returns the daemon's end.
pub fn mount_fuse(point: &Path) -> File {
    let mut device = File::options().read(true).write(true).open("/dev/fuse").unwrap();
    let options = format!("fd={},rootmode=40000,user_id=0,group_id=0", device.as_raw_fd());
    std::fs::create_dir(point).unwrap();
    let options = std::ffi::CString::new(options).unwrap();
    rustix::mount::mount("dead", point, "fuse.dead", rustix::mount::MountFlags::empty(), &*options)
        .unwrap();
    let mut request = vec![0; 1 << 20];
    assert!(device.read(&mut request).unwrap() > 16);
    // The reply to INIT: its length, no error, the request's id, and protocol 7.31.
    let head = [
        &80_u32.to_ne_bytes(),
        &[0; 4],
        &request[8..16],
        &7_u32.to_ne_bytes(),
        &31_u32.to_ne_bytes(),
    ]
    .concat();
    device.write_all(&[head, vec![0; 56]].concat()).unwrap();
    device
}

/// Makes the daemon take every request and answer none.
pub fn hang(mut device: File) {
    std::thread::spawn(move || while device.read(&mut vec![0; 1 << 20]).is_ok() {});
}

/// A server with one group of system calls refused, as `examples/sandbox.rs` names them.
pub fn without(system_calls: &str) -> Server {
    Server::start_after(&format!("exec {} {system_calls}", example("sandbox").display()))
}
