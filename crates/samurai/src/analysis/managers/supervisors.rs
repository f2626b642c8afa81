//! The programs that start others and keep them running.

use std::path::Path;

use super::{Manager, Restart, Stop, quoted};
use crate::machine::{Detail, Process};
use crate::patterns::{listed, program_name};
use crate::reading::Reading;
use crate::{Pid, Text};

pub(super) const MASTER: &str = "master";
/// Servers whose first process forks its workers, and replaces those that end.
const PRE_FORKING: &str =
    "nginx php-fpm gunicorn uwsgi apache2 httpd postgres unicorn celery haproxy";

struct Supervisor {
    kind: &'static str,
    /// The starts of its names, or of those of the script that an interpreter runs.
    names: &'static [&'static str],
    restart: Restart,
    stop: fn(&Job) -> Stop,
}

/// What there is to go by for a command that stops a job.
struct Job<'a> {
    /// The supervisor's child.
    pid: Pid,
    /// The supervisor's own arguments.
    arguments: Vec<&'a str>,
    /// Its working directory, if that is in view.
    folder: Option<&'a str>,
}

const SUPERVISORS: [Supervisor; 5] = [
    Supervisor {
        kind: "supervisord",
        names: &["supervisord"],
        restart: Restart::If("unless the program sets autorestart=false"),
        stop: |job| job.by_supervisorctl(),
    },
    Supervisor {
        kind: "pm2",
        names: &["PM2 ", "pm2-runtime"],
        restart: Restart::If("unless it was started with --no-autorestart"),
        stop: |_| Stop::Advice("find its name with `pm2 list`, and run `pm2 stop NAME`"),
    },
    Supervisor {
        kind: "runit",
        names: &["runsv"],
        restart: Restart::Always,
        stop: |job| job.by_folder("sv down"),
    },
    Supervisor {
        kind: "s6",
        names: &["s6-supervise"],
        restart: Restart::Always,
        stop: |job| job.by_folder("s6-svc -d"),
    },
    Supervisor {
        kind: "cron",
        names: &["cron", "CRON", "anacron"],
        restart: Restart::OnSchedule,
        stop: |_| Stop::Advice("remove its line with `crontab -e`, or from /etc/cron.d"),
    },
];

/// `launcher` is the nearest ancestor of the managed process that is no mere wrapper.
pub(super) fn supervisor(
    ancestor: &Process,
    child: Pid,
    launcher: Option<&Process>,
    reading: &Reading,
) -> Option<Manager> {
    let arguments =
        Vec::from_iter(cmd(ancestor, reading).into_iter().flat_map(|cmd| cmd.split(' ')));
    let script = arguments.iter().skip(1).take(2).filter(|_| ancestor.name.starts_with("python"));
    let names = Vec::from_iter(script.map(|path| program_name(path)).chain([&*ancestor.name]));
    let is_named = |start: &&str| {
        // `runsvdir` and `crontab` are other programs.
        let is_whole = |rest: &str| matches!(rest, "" | "d") || start.ends_with(' ');
        names.iter().any(|name| name.strip_prefix(start).is_some_and(is_whole))
    };
    let known = SUPERVISORS.iter().find(|it| it.names.iter().any(is_named))?;
    // The command can do without the folder.
    let with_folder = reading.process(ancestor.pid, &[Detail::Cwd]).ok();
    let folder = with_folder.as_ref().and_then(|it| it.cwd.as_ref().ignoring_gap()?.as_deref());
    Some(Manager {
        kind: known.kind,
        name: Text::new(known.kind),
        pid: Some(ancestor.pid),
        is_direct: launcher.is_some_and(|launcher| launcher.pid == ancestor.pid),
        restart: known.restart,
        stop: (known.stop)(&Job { pid: child, arguments, folder }),
    })
}

/// Whether a process of this name may be one that restarts its children.
pub(crate) fn may_supervise(name: &str) -> bool {
    let restarting = SUPERVISORS.iter().filter(|it| it.restart != Restart::OnSchedule);
    restarting.flat_map(|it| it.names).any(|start| name.starts_with(start))
}

pub(super) fn master(process: &Process, parent: &Process, reading: &Reading) -> Option<Manager> {
    let program = parent
        .name
        .split([':', ' '])
        .next()?
        .trim_end_matches(|it: char| it.is_ascii_digit() || it == '.');
    let says_so = || {
        cmd(parent, reading).is_some_and(|cmd| cmd.contains(": master") || cmd.starts_with("puma "))
    };
    let is_master =
        process.name.starts_with(program) && (listed(PRE_FORKING, program) || says_so());
    // PostgreSQL has a worker for each client, and replaces none.
    let is_for_one_client = program == "postgres";
    is_master.then(|| Manager {
        kind: MASTER,
        name: Text::new(program),
        pid: Some(parent.pid),
        is_direct: true,
        restart: if is_for_one_client { Restart::Never } else { Restart::Always },
        stop: Stop::Command(format!(
            "kill {}",
            if is_for_one_client { process.pid } else { parent.pid }
        )),
    })
}

fn cmd<'a>(process: &'a Process, reading: &Reading) -> Option<&'a Text> {
    process.cmd().noted(reading)?
}

impl Job<'_> {
    /// A program's name is only in its environment and in supervisord, so the command asks that.
    fn by_supervisorctl(&self) -> Stop {
        let mut options =
            self.arguments.iter().skip_while(|it| !matches!(**it, "-c" | "--configuration"));
        let config =
            options.nth(1).map(|file| Path::new(self.folder.unwrap_or_default()).join(file));
        let option = config.map(|file| format!(" -c {}", quoted(&file.to_string_lossy())));
        let control = format!("supervisorctl{}", option.unwrap_or_default());
        let advice = "find its name with `supervisorctl status`, and run `supervisorctl stop NAME`";
        Stop::CommandByPid {
            advice,
            command: format!(
                "{control} stop \"$({control} status | awk '$4 == \"{},\" {{print $1}}')\"",
                self.pid
            ),
        }
    }

    /// runit and s6 work in the service's folder, and are given its name.
    fn by_folder(&self, command: &str) -> Stop {
        Stop::command(command, self.folder.or(self.arguments.last().copied()).unwrap_or_default())
    }
}
