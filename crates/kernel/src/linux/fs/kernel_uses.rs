//! The files that the kernel itself keeps in use: behind a loop device, or as swap.

use std::path::Path;

use xtop_plugin_samurai::Text;
use xtop_plugin_samurai::machine::{DELETED, KernelUse};

use super::target::Target;
use crate::linux::access::Access;
use crate::linux::mounts::unescape;

/// Those at or under `target` or, without one, those that are deleted.
pub(super) fn kernel_uses(access: &mut Access, target: Option<&Target>) -> Vec<KernelUse> {
    // A system without sysfs or swap has none to show.
    let loops =
        std::fs::read_dir("/sys/block").into_iter().flatten().flatten().filter_map(|device| {
            let file = std::fs::read_to_string(device.path().join("loop/backing_file")).ok()?;
            Some((
                format!("/dev/{}", device.file_name().display()),
                file.trim_end_matches('\n').to_owned(),
            ))
        });
    let swaps = access.machine_file("swaps").unwrap_or_default();
    let swaps = swaps.lines().skip(1).filter_map(|line| line.split_ascii_whitespace().next());
    let swaps =
        swaps.map(|file| ("swap".to_owned(), unescape(file.as_bytes()).display().to_string()));
    let uses = loops.chain(swaps).filter_map(|(user, file)| {
        let (path, deleted) =
            file.strip_suffix(DELETED).map_or((&*file, false), |path| (path, true));
        let is_asked_for =
            target.map_or(deleted, |it| it.aliases_in(None).include(Path::new(path)));
        is_asked_for.then(|| KernelUse { by: Text::new(user), path: Text::new(path), deleted })
    });
    uses.collect()
}
