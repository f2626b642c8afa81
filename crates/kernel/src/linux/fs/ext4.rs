//! Whether ext4 has stopped writing.
//!
//! Linux before 6.15, and later fixes of older releases, stop without any sign in the mount table.
//! What is left to go by is the record of errors in sysfs.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

use procfs::{FromRead, KernelVersion};
use rustix::time::{ClockId, clock_gettime};

use crate::linux::mounts::Mount;

static TABLE_SHOWS_A_STOP: LazyLock<bool> = LazyLock::new(|| {
    let version = rustix::system::uname().release().to_string_lossy().parse::<KernelVersion>();
    version.is_ok_and(|version| version >= KernelVersion::new(6, 15, 0))
});

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Errors {
    None,
    /// They were before this mount, or the filesystem is set to go on after them.
    Some,
    StoppedWrites,
}

/// `None` for another type of filesystem, if the mount table tells enough, or if sysfs does not tell.
pub(super) fn errors(mount: &Mount) -> Option<Errors> {
    if !mount.kind.starts_with("ext") || !mount.has_option("ro") && *TABLE_SHOWS_A_STOP {
        return None;
    }
    let (major, minor) = (rustix::fs::major(mount.device), rustix::fs::minor(mount.device));
    let link = std::fs::read_link(format!("/sys/dev/block/{major}:{minor}")).ok()?;
    let disk = link.file_name()?;
    let read = |folder: &str, file: &str| {
        std::fs::read_to_string(Path::new(folder).join(disk).join(file)).ok()
    };
    let number = |file| read("/sys/fs/ext4", file)?.trim().parse::<u64>().ok();
    if number("errors_count")? == 0 {
        return Some(Errors::None);
    }
    // The count is kept on the disk until a check, so only an error since the mount says anything.
    let is_recent = number("last_error_time")? >= mounted_at(number("journal_task")?)?;
    let stops = read("/proc/fs/ext4", "options")?.contains("errors=remount-ro")
        || read("/sys/fs/ext4", "last_error_func")?.starts_with("ext4_journal_check_start");
    Some(if is_recent && stops { Errors::StoppedWrites } else { Errors::Some })
}

/// In seconds since 1970. The journal's thread starts with the mount. Where that is out of view,
/// the boot stands in.
fn mounted_at(journal_thread: u64) -> Option<u64> {
    let uptime = Duration::try_from(clock_gettime(ClockId::Boottime)).ok()?;
    let boot = SystemTime::UNIX_EPOCH.elapsed().ok()?.checked_sub(uptime)?;
    let stat = procfs::process::Stat::from_file(format!("/proc/{journal_thread}/stat"));
    Some(boot.as_secs() + stat.map_or(0, |stat| stat.starttime / procfs::ticks_per_second()))
}
