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
    /// `None` for as long as there is no systemd, or the user is out of inotify instances.
    events: Option<OwnedFd>,
    managers: [Manager; 2],
}

/// The system's systemd, or the user's.
struct Manager {
    links: PathBuf,
    watch: Option<i32>,
    /// Where its units' files may be. Only their names are looked at.
    unit_folders: Vec<PathBuf>,
    /// How the control groups of its units start, as far as that tells the two apart.
    group: &'static str,
}

impl UnitStarts {
    pub(super) fn new() -> Self {
        Self { events: None, managers: [Manager::of_system(), Manager::of_user()] }
    }

    /// Those since the last call, each as the path of a control group.
    pub(super) fn take(&mut self) -> Vec<Text> {
        let started = self.events.as_ref().map(|events| self.started(events)).unwrap_or_default();
        self.renew_watches();
        started
    }

    fn started(&self, events: &OwnedFd) -> Vec<Text> {
        let mut buffer = [std::mem::MaybeUninit::uninit(); 4096];
        let (mut events, mut started) = (inotify::Reader::new(events, &mut buffer), Vec::new());
        while let Ok(event) = events.next() {
            let unit =
                event.file_name().and_then(|name| name.to_str().ok()?.strip_prefix("invocation:"));
            let manager = self.managers.iter().find(|manager| manager.watch == Some(event.wd()));
            if let (Some(unit), Some(manager)) = (unit, manager)
                && !manager.has_trigger_for(unit)
            {
                started.push(Text::new(format!("{}{unit}", manager.group)));
            }
        }
        started
    }

    /// A user's systemd comes and goes with their logins. A watch that still stands stays as it is.
    fn renew_watches(&mut self) {
        if self.events.is_none() && self.managers.iter().any(|it| it.links.is_dir()) {
            self.events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).ok();
        }
        let Some(events) = &self.events else { return };
        let flags = WatchFlags::CREATE | WatchFlags::MOVED_TO | WatchFlags::MASK_ADD;
        for manager in &mut self.managers {
            manager.watch = inotify::add_watch(events, &manager.links, flags).ok();
        }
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
            watch: None,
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
        Self { links: runtime.join("units"), watch: None, unit_folders, group: "/user@.service/" }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_systemd_that_comes_later_or_comes_back_is_watched() {
        let runtime = tempfile::tempdir().unwrap();
        let manager = |name| Manager { links: runtime.path().join(name), ..Manager::of_system() };
        let mut starts = UnitStarts { events: None, managers: ["system", "user"].map(manager) };
        let links = runtime.path().join("user");
        assert_eq!(starts.take(), []);
        for _login in 0..2 {
            std::fs::create_dir(&links).unwrap();
            assert_eq!(starts.take(), []);
            std::os::unix::fs::symlink("id", links.join("invocation:app.service")).unwrap();
            assert_eq!(starts.take(), [Text::new("/app.service")]);
            std::fs::remove_dir_all(&links).unwrap();
        }
    }
}
