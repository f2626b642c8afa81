//! The kernel's log. `Documentation/ABI/testing/dev-kmsg` has its format.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::time::Duration;

use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::Errno;
use rustix::time::{ClockId, clock_gettime};
use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Cause, Gap, KernelEvent, KernelEventKind, Source};

use super::proc::cause;

const REACH: Duration = Duration::from_secs(3600);
const MAX_EVENTS: usize = 512;
/// The kernel refuses a read that is too short for its record.
const RECORD_BYTES: usize = 8 << 10;
/// What comes before the device's name in a line about a failure.
const IO_ERRORS: [&str; 7] = [
    " error, dev ",
    "I/O error on dev ",
    "I/O error on device ",
    "-fs error (device ",
    "BTRFS error (device ",
    "BTRFS: error (device ",
    "XFS (",
];
/// Empty floppy and optical drives fail whenever something probes them.
const REMOVABLE: [&str; 2] = ["fd0", "sr0"];

/// Each call reads on from where the last one stopped.
#[derive(Default)]
pub(super) struct KernelLog {
    file: Option<OwnedFd>,
    parser: Parser,
    /// Their times are the log's own, which stand still while the machine is suspended.
    events: VecDeque<KernelEvent>,
}

/// A kill is told in several lines, of which only the last is always there.
#[derive(Default)]
struct Parser {
    limit: Option<u64>,
    group: Option<Text>,
}

impl KernelLog {
    /// Those of the last hour, oldest first.
    pub(super) fn events(&mut self, uptime: Duration) -> Result<Vec<KernelEvent>, Gap> {
        let now = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default();
        self.read_on(now.saturating_sub(REACH)).map_err(|cause| Source::KernelLog.gap(cause))?;
        self.events.retain(|event| now < event.at + REACH);
        let dated = |event: &KernelEvent| KernelEvent {
            at: uptime.saturating_sub(now.saturating_sub(event.at)),
            ..event.clone()
        };
        Ok(self.events.iter().map(dated).collect())
    }

    fn read_on(&mut self, since: Duration) -> Result<(), Cause> {
        let file = self.file.take().map_or_else(open, Ok)?;
        let (file, mut record) = (self.file.insert(file), [0; RECORD_BYTES]);
        loop {
            let length = match rustix::io::read(&*file, &mut record) {
                Err(Errno::AGAIN) => return Ok(()),
                // Records have been overwritten, and the next read gives the oldest that is left.
                Err(Errno::PIPE | Errno::INTR) => continue,
                Ok(0) => return Err(Cause::Unreadable),
                read => read.map_err(cause)?,
            };
            self.events
                .extend(self.parser.record(&String::from_utf8_lossy(&record[..length]), since));
            self.events.drain(..self.events.len().saturating_sub(MAX_EVENTS));
        }
    }
}

/// A container may have a pipe or a console in its place.
fn open() -> Result<OwnedFd, Cause> {
    let device = rustix::fs::stat("/dev/kmsg").map_err(cause)?;
    if FileType::from_raw_mode(device.st_mode) != FileType::CharacterDevice
        || device.st_rdev != rustix::fs::makedev(1, 11)
    {
        return Err(Cause::Unreadable);
    }
    rustix::fs::open("/dev/kmsg", OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty()).map_err(cause)
}

impl Parser {
    fn record(&mut self, record: &str, since: Duration) -> Option<KernelEvent> {
        let (header, text) = record.split_once(';')?;
        let at = Some(Duration::from_micros(header.split(',').nth(2)?.parse().ok()?))
            .filter(|&at| at >= since)?;
        let (subject, kind) = self.line(text.lines().next()?)?;
        Some(KernelEvent { at, subject: Text::new(subject), kind })
    }

    fn line<'a>(&mut self, line: &'a str) -> Option<(&'a str, KernelEventKind)> {
        let between = |start: &str, end: &str| Some(line.split_once(start)?.1.split_once(end)?.0);
        if line.starts_with("memory: usage ") {
            self.limit =
                between("limit ", "kB").and_then(|kib| kib.parse::<u64>().ok()?.checked_mul(1024));
        } else if line.starts_with("oom-kill:") {
            self.group = between("task_memcg=", ",task=").map(Text::new);
        } else if let Some((cause, victim)) = line
            .split_once("ut of memory")
            .and_then(|(cause, rest)| Some((cause, rest.split_once("Killed process ")?.1)))
        {
            let (pid, name) = victim.rsplit_once(") total-vm")?.0.split_once(" (")?;
            let is_of_group = cause.contains("cgroup");
            let limit = self.limit.take().filter(|_| is_of_group);
            return Some((
                name,
                KernelEventKind::OomKill {
                    pid: pid.parse().ok()?,
                    group: self.group.take(),
                    limit,
                    is_of_group,
                },
            ));
        } else if let Some(task) = between("INFO: task ", " blocked for more than") {
            return Some((task.rsplit_once(':')?.0, KernelEventKind::HungTask));
        } else if let Some((task, _)) =
            line.split_once("]: segfault at ").or(line.split_once("] general protection"))
        {
            return Some((
                task.trim_start_matches("traps: ").rsplit_once('[')?.0,
                KernelEventKind::Segfault,
            ));
        } else if line.contains("rror") && (!line.starts_with("XFS") || line.contains("I/O")) {
            let (_, rest) = IO_ERRORS.iter().find_map(|start| line.split_once(start))?;
            let device =
                rest.split([',', ')', ' ', ':']).next().filter(|it| !REMOVABLE.contains(it))?;
            return Some((device, KernelEventKind::IoError(Text::message(line))));
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_line_gives_its_subject() {
        let mut parser = Parser::default();
        let lines = [
            "memory: usage 40960kB, limit 40960kB, failcnt 7",
            "oom-kill:constraint=CONSTRAINT_MEMCG,oom_memcg=/a,task_memcg=/a/b.service,task=my app,pid=9,uid=0",
            "Memory cgroup out of memory: Killed process 9 (my app) total-vm:1kB, anon-rss:1kB",
            "I/O error, dev fd0, sector 0 op 0x0:(READ)",
            "critical medium error, dev sda, sector 8 token=hunter2",
            "EXT4-fs error (device dm-0): ext4_lookup:1: inode #2",
            "XFS (sdb): Mounting V5 Filesystem",
            "INFO: task kworker/0:1:77 blocked for more than 120 seconds.",
            "app[12]: segfault at 0 ip 1 sp 2 error 4 in app[55+1000]",
        ];
        let events = Vec::from_iter(
            lines
                .iter()
                .filter_map(|it| parser.record(&format!("3,1,5,-;{it}\n KEY=x"), Duration::ZERO)),
        );
        assert_eq!(
            Vec::from_iter(events.iter().map(|it| &*it.subject)),
            ["my app", "sda", "dm-0", "kworker/0:1", "app"]
        );
        let group = Some(Text::new("/a/b.service"));
        assert_eq!(
            events[0].kind,
            KernelEventKind::OomKill { pid: 9, group, limit: Some(40 << 20), is_of_group: true }
        );
        assert!(!format!("{:?}", events[1]).contains("hunter2"));
    }
}
