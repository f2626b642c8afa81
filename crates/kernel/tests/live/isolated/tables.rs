//! Tables of the kernel that fill up.

use super::namespaces::{NOBODY, in_namespaces};
use crate::support::server::{Server, assert_contains, finding, kinds, pids};
use crate::support::stage::{Child, output};

#[test]
#[ignore = "needs root"]
fn a_user_who_has_nearly_all_inotify_instances_is_found_and_inherited_ones_count_once() {
    in_namespaces(|| {
        let limit: u32 =
            output("cat /proc/sys/fs/inotify/max_user_instances").trim().parse().unwrap();
        // No other test has this user.
        let watcher = |instances: u32| {
            let script = format!(
                "import ctypes, os, resource; files = resource.RLIMIT_NOFILE; \
                 resource.setrlimit(files, [resource.getrlimit(files)[1]] * 2); \
                 libc = ctypes.CDLL(None); os.setuid({}); \
                 [libc.inotify_add_watch(libc.inotify_init(), b'/', 2) for _ in range({instances})]; \
                 os.dup(3); os.fork() and (libc.inotify_init(), print()); input()",
                NOBODY - 8
            );
            Child::python(&script)
        };
        let greedy = watcher(limit * 7 / 8);
        assert!(!kinds(&Server::start().diagnose()).contains(&"inotify"));
        let _modest = watcher(limit / 16);
        let found = finding(&Server::start().diagnose(), "inotify").clone();
        assert_eq!(pids(&found["blame"]), [greedy.pid()]);
        assert_contains(&found["evidence"], &format!("of {limit} inotify instances"));
    });
}
