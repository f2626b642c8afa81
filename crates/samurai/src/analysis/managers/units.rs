//! The systemd unit or the container that a control group's path names.

use super::{Manager, Restart, Stop};
use crate::Text;
use crate::machine::Process;

/// `docker ps` shows this much of an id.
const SHORT_ID: usize = 12;
/// The parents of containers' first processes.
const RUNTIMES: [&str; 5] = ["containerd-shim", "conmon", "lxc-start", "systemd-nspawn", "runc"];

/// `launcher` is the nearest ancestor that is no mere wrapper.
pub(super) fn of_group(path: &str, launcher: Option<&Process>) -> Option<Manager> {
    let groups = Vec::from_iter(path.split('/'));
    let was_launched_by = |names: &[&str]| {
        launcher.is_some_and(|it| names.iter().any(|name| it.name.starts_with(name)))
    };
    match container(&groups) {
        Some(container) => Some(Manager { is_direct: was_launched_by(&RUNTIMES), ..container }),
        None => {
            unit(&groups).map(|unit| Manager { is_direct: was_launched_by(&["systemd"]), ..unit })
        }
    }
}

fn manager(kind: &'static str, name: &str, restart: Restart, stop: Stop) -> Manager {
    Manager { kind, name: Text::new(name), pid: None, is_direct: false, restart, stop }
}

fn container(groups: &[&str]) -> Option<Manager> {
    let by_policy = Restart::If("if the container has a restart policy");
    let named = |kind, stop, name| Some(manager(kind, name, by_policy, Stop::command(stop, name)));
    if groups.iter().any(|group| group.contains("kubepods")) {
        return pod(groups);
    }
    groups.windows(2).find_map(|pair| {
        let [parent, group] = [pair[0], pair[1].trim_end_matches(".scope")];
        let after = |prefix| group.strip_prefix(prefix);
        let child_of = |name| (parent == name).then_some(group);
        if let Some(id) = after("docker-").or(child_of("docker")).and_then(short_id) {
            named("docker", "docker stop", id)
        } else if let Some(id) = after("libpod-").and_then(short_id) {
            named("podman", "podman stop", id)
        } else if let Some(name) = after("lxc.payload.").or(child_of("lxc")) {
            named("lxc", "lxc-stop -n", name)
        } else {
            let name =
                after("machine-").filter(|_| parent == "machine.slice")?.replace(r"\x2d", "-");
            Some(manager(
                "machine",
                &name,
                Restart::Never,
                Stop::command("machinectl terminate", &name),
            ))
        }
    })
}

fn short_id(id: &str) -> Option<&str> {
    id.get(..SHORT_ID).filter(|_| id.bytes().all(|byte| byte.is_ascii_hexdigit()))
}

/// The path has only the pod's uid. Under systemd, its dashes are written as underscores.
fn pod(groups: &[&str]) -> Option<Manager> {
    let uids =
        groups.iter().filter_map(|group| group.trim_end_matches(".slice").rsplit_once("pod"));
    let (_, uid) = uids.rev().find(|(_, uid)| uid.len() >= 32)?;
    let restart = Restart::If("unless the pod's restartPolicy is Never");
    let stop =
        Stop::Advice("find the pod with this uid through kubectl, and scale down what owns it");
    Some(manager("kubernetes", &format!("pod {}", uid.replace('_', "-")), restart, stop))
}

fn unit(groups: &[&str]) -> Option<Manager> {
    let is_user_manager = |group: &&str| group.starts_with("user@");
    let is_unit = |group: &&&str| group.ends_with(".service") || group.ends_with(".scope");
    let name = groups.iter().rev().find(is_unit)?;
    // These only hold whatever a person or the manager itself has started.
    let is_catch_all = ["session-", "init.", "user@", "vte-spawn-", "tmux-spawn-"]
        .iter()
        .any(|it| name.starts_with(it));
    let stop =
        if groups.iter().any(is_user_manager) { "systemctl --user stop" } else { "systemctl stop" };
    let restart = if name.ends_with(".scope") {
        Restart::Never
    } else {
        Restart::If("if the unit sets Restart=")
    };
    (!is_catch_all).then(|| manager("systemd", name, restart, Stop::command(stop, name)))
}
