//! What the rules know about particular programs and folders.

use crate::patterns::listed;

pub(super) const MALWARE: &str = "xmrig xmr-stak kinsing kdevtmpfsi minerd cpuminer ccminer \
    cgminer bfgminer ethminer nbminer lolminer nanominer phoenixminer teamredminer srbminer t-rex \
    sysrv sysrv-hello kthreaddi kthreaddk kerberods khugepageds watchbog sustes perfctl \
    networkservice dbused xmrigdaemon xmrigminer xmrigcc gminer bzminer wildrig sysguard phpguard \
    phpupdate bashirc pnscan ddgs wntkyg imwbr1 dhpcd httpgd pg_mem perfcc uplugplay";

/// Bots look for their next victims with these. People seldom run them on a server.
pub(super) const MASS_SCANNERS: &str = "masscan zmap zgrab zgrab2 pscan pscan2 ssh-scan";

/// Names that malware borrows.
pub(super) const SYSTEM_PROGRAMS: &str = "sshd systemd systemd-journald systemd-logind \
    systemd-networkd systemd-resolved systemd-udevd cron crond atd rsyslogd syslogd dbus-daemon \
    agetty auditd polkitd acpid irqbalance NetworkManager launchd svchost lsass csrss winlogon";
/// Names that bots give themselves, though no interpreter or deleted file has a reason to.
pub(super) const BORROWED_SERVERS: &str = "rsync httpd apache2 getty";
/// Likewise, but no other program at all has a reason to.
pub(super) const BORROWED_TOOLS: &str =
    "bash ps cat ls top netstat ifconfig route id who whoami uptime grep sleep pwd echo";

/// Programs that run under many names.
pub(super) const MULTI_CALL: &str =
    "busybox toybox coreutils uu-coreutils uutils systemd systemd-executor udevadm";
pub(super) const KERNEL_THREADS: &str = "kworker kthreadd ksoftirqd kswapd kcompactd khugepaged \
    kdevtmpfs kauditd ksmd kblockd khungtaskd kintegrityd kthrotld kstrp \
    kpsmoused kverityd ksuspend_usbd kaluad kmpathd kdmflush kjournald";

pub(super) const USUAL_SETUID: &str = "sudo sudo-rs su doas pkexec passwd chsh chfn newgrp gpasswd \
    mount umount mount.nfs mount.cifs ntfs-3g fusermount fusermount3 ping ping6 crontab at login \
    unix_chkpwd ssh-keysign Xorg Xorg.wrap newuidmap newgidmap bwrap firejail snap-confine \
    chrome-sandbox chrome_sandbox dbus-daemon-launch-helper polkit-agent-helper-1 exim4 top ps \
    mtr-packet traceroute slock VirtualBoxVM VBoxHeadless vmware-vmx";

pub(super) use crate::patterns::SHELLS;
pub(super) const INTERPRETERS: &str = "python perl ruby php node lua";
pub(super) const NETWORK_TOOLS: &str = "curl wget nc ncat netcat socat";
/// Their arguments are text to look for or at, not something that they do.
pub(super) const TEXT_TOOLS: &str = "grep egrep rg ag ack pgrep pkill find fd vi vim nvim nano emacs \
    code less man cat tail git echo xtop";

pub(super) const BROWSERS: &str = "chrome chromium chromium-browser firefox firefox-bin firefox-esr \
    msedge brave opera vivaldi-bin safari";
/// Helpers that live outside a browser's own folder.
pub(super) const BROWSER_HELPERS: &str = "cat bwrap xdg-open xdg-settings xdg-mime gio \
    keepassxc-proxy plasma-browser-integration-host gnome-browser-connector-host";

pub(super) const MANY_THREADS: &str = "java dotnet mono beam.smp mysqld mariadbd mongod clickhouse \
    clickhouse-server dockerd containerd kubelet qemu-system-x86_64 qemu-kvm sqlservr ceph-osd \
    envoy varnishd cache-main idea";
pub(super) const MANY_DESCRIPTORS: &str = "nginx haproxy apache2 httpd caddy traefik squid postgres \
    pgbouncer redis-server valkey-server memcached node systemd dbus-broker prometheus etcd code";

/// Where the system's daemons are installed.
pub(super) const SERVICE_FOLDERS: [&str; 9] = [
    "/usr/sbin/",
    "/usr/local/sbin/",
    "/usr/lib",
    "/sbin/",
    "/lib",
    "/snap/",
    "/nix/store/",
    "/System/",
    r"C:\Windows\",
];
/// Where other packaged programs are.
pub(super) const PACKAGE_FOLDERS: [&str; 4] = ["/usr/", "/bin/", "/opt/", "/gnu/store/"];
pub(super) const SCRATCH_FOLDERS: [&str; 7] = [
    "/tmp/",
    "/var/tmp/",
    "/dev/shm/",
    "/run/shm/",
    "/run/lock/",
    "/private/tmp/",
    "/private/var/tmp/",
];
/// Folders of data, under which no program belongs at any depth.
pub(super) const DATA_FOLDERS: [(&str, &[&str]); 4] = [
    (
        "a database's data folder",
        &[
            "/var/lib/postgresql/",
            "/var/lib/pgsql/",
            "/pgdata/",
            "/var/lib/mysql/",
            "/var/lib/redis/",
            "/var/lib/mongodb/",
            "/var/lib/elasticsearch/",
        ],
    ),
    (
        "a web root",
        &[
            "/var/www/html/",
            "/nginx/html/",
            "/public_html/",
            "/htdocs/",
            "/wp-content/",
            "/webapps/",
        ],
    ),
    ("a folder for logs or queues", &["/var/log/", "/var/spool/", "/var/mail/", "/dev/mqueue/"]),
    ("a folder for fonts or manuals", &["/usr/share/fonts/", "/usr/share/man/"]),
];

/// No program belongs directly in these, though some do further down.
pub(super) const BARE_FOLDERS: [&str; 8] =
    ["/etc", "/dev", "/boot", "/var", "/var/lib", "/var/www", "/srv/www", "/srv/http"];

/// Programs belong directly in these, and the FHS allows no folders in them.
pub(super) const FLAT_FOLDERS: [&str; 4] = ["/usr/bin/", "/usr/sbin/", "/bin/", "/sbin/"];

/// The ends of folders' paths that say that they are for data.
pub(super) const DATA_FOLDER_NAMES: [&str; 4] = ["/log", "/logs", "/upload", "/uploads"];

/// Parts of the paths of programs that people run from a scratch folder for a good reason.
pub(super) const TRIAL_NAMES: [&str; 5] = ["a.out", "test", "bench", "fuzz", "installer"];

/// Parts of the paths from which build tools and self-mounting applications run.
pub(super) const TOOL_FOLDERS: [&str; 19] = [
    "/go-build",
    "/.mount_",
    "/_MEI",
    "/appimage_extracted_",
    "/cargo-install",
    "/target/debug/",
    "/target/release/",
    "/build/",
    "/pip-",
    "/python-build.",
    "/rustdoctest",
    "/pytest-of-",
    "/node_modules/",
    "/.venv/",
    "/venv/",
    "/nix-build-",
    "/_bazel_",
    "/.tox/",
    "/.terraform/",
];

/// Like `listed`, but `python3.12` is `python`.
pub(super) fn listed_without_version(list: &str, name: &str) -> bool {
    listed(list, name.trim_end_matches(|last: char| last.is_ascii_digit() || last == '.'))
}
