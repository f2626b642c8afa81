//! The starts of systemd's units, however briefly they then run.
//!
//! systemd makes a link `invocation:NAME` at each start, in a folder that anyone may list.

use std::os::fd::OwnedFd;
use std::path::PathBuf;

use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use xtop_plugin_samurai::Text;

/// A service that has one of these beside it is started whenever that fires, which is no restart.
const TRIGGERS: [&str; 2] = ["timer", "path"];

pub(super) struct UnitStarts {
    events: OwnedFd,
    /// Each with its watch.
    managers: Vec<(i32, Manager)>,
}

/// The system's systemd, or the user's.
struct Manager {
    links: PathBuf,
    /// Where its units' files may be. Only their names are looked at.
    unit_folders: Vec<PathBuf>,
    /// How the control groups of its units start, as far as that tells the two apart.
    group: &'static str,
}

impl UnitStarts {
    /// `None` without systemd.
    pub(super) fn watch() -> Option<Self> {
        let managers = [Manager::of_system(), Manager::of_user()];
        let flags = CreateFlags::NONBLOCK | CreateFlags::CLOEXEC;
        let events =
            managers.iter().any(|it| it.links.is_dir()).then(|| inotify::init(flags))?.ok()?;
        let managers = managers.into_iter().filter_map(|manager| {
            let watch = inotify::add_watch(
                &events,
                &manager.links,
                WatchFlags::CREATE | WatchFlags::MOVED_TO,
            );
            Some((watch.ok()?, manager))
        });
        Some(Self { managers: managers.collect(), events })
    }

    /// Those since the last call, each as the path of a control group.
    pub(super) fn take(&self) -> Vec<Text> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let (mut events, mut started) =
            (inotify::Reader::new(&self.events, &mut buffer), Vec::new());
        while let Ok(event) = events.next() {
            let unit =
                event.file_name().and_then(|name| name.to_str().ok()?.strip_prefix("invocation:"));
            let watched = self.managers.iter().find(|(watch, _)| *watch == event.wd());
            if let (Some(unit), Some((_, manager))) = (unit, watched)
                && !manager.has_trigger_for(unit)
            {
                started.push(Text::new(format!("{}{unit}", manager.group)));
            }
        }
        started
    }
}

impl Manager {
    fn of_system() -> Self {
        let folders = [
            "/run/systemd/transient",
            "/run/systemd/system",
            "/etc/systemd/system",
            "/usr/lib/systemd/system",
            "/lib/systemd/system",
        ];
        Self {
            links: "/run/systemd/units".into(),
            unit_folders: folders.map(PathBuf::from).into(),
            group: "/",
        }
    }

    fn of_user() -> Self {
        let runtime =
            PathBuf::from(format!("/run/user/{}/systemd", rustix::process::getuid().as_raw()));
        let own = std::env::home_dir().unwrap_or_default().join(".config/systemd/user");
        let unit_folders = vec![
            runtime.join("transient"),
            own,
            "/etc/systemd/user".into(),
            "/usr/lib/systemd/user".into(),
        ];
        Self { links: runtime.join("units"), unit_folders, group: "/user@.service/" }
    }

    /// `a@b.service` may have its timer from the template `a@.timer`.
    fn has_trigger_for(&self, unit: &str) -> bool {
        let name = unit.trim_end_matches(".service");
        let names = [name, name.split_inclusive('@').next().unwrap_or(name)];
        let mut files =
            names.into_iter().flat_map(|name| TRIGGERS.map(|kind| format!("{name}.{kind}")));
        files.any(|file| self.unit_folders.iter().any(|folder| folder.join(&file).exists()))
    }
}
