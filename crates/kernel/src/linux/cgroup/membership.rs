//! Which groups a process is in.

use std::path::Path;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{Cause, Cgroups};

/// The text of `/proc/<pid>/cgroup`.
#[derive(Clone, Copy)]
pub(in crate::linux) struct Membership<'a>(&'a str);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Version {
    V1,
    V2,
}

impl<'a> Membership<'a> {
    /// Those that [`cgroups`](Self::cgroups) goes by. The empty one stands for the v2 tree.
    pub(super) const CONTROLLERS: [&'static str; 5] = ["", "name=systemd", "memory", "cpu", "pids"];

    pub(in crate::linux) fn parse(text: &'a str) -> Result<Self, Cause> {
        text.contains(':').then_some(Self(text)).ok_or(Cause::Unreadable)
    }

    pub(in crate::linux) fn cgroups(self) -> Cgroups {
        let path = |controller| self.group(controller).map_or("/", |(_, path)| path);
        // v1 has several trees, and the first that is not at its root says the most.
        let telling =
            ["", "name=systemd", "memory", "cpu"].map(path).into_iter().find(|it| *it != "/");
        let telling = telling.unwrap_or("/");
        let shared = Text::new(telling);
        let text = |controller| match path(controller) {
            path if path == telling => shared.clone(),
            other => Text::new(other),
        };
        Cgroups { memory: text("memory"), cpu: text("cpu"), pids: text("pids"), path: shared }
    }

    /// The group in the v1 tree that has the controller or, if none does, in the v2 tree.
    pub(super) fn group(self, controller: &str) -> Option<(Version, &'a str)> {
        let find = |wanted: &str| {
            let mut lines =
                self.0.lines().filter_map(|line| line.split_once(':')?.1.split_once(':'));
            let (_, path) = lines.find(|(its, _)| its.split(',').any(|each| each == wanted))?;
            Some(path)
        };
        let in_v1 = find(controller).filter(|_| !controller.is_empty());
        in_v1.map(|path| (Version::V1, path)).or_else(|| Some((Version::V2, find("")?)))
    }

    pub(super) fn path(self, controller: &str) -> Option<(Version, &'a Path)> {
        self.group(controller).map(|(version, path)| (version, Path::new(path)))
    }
}
