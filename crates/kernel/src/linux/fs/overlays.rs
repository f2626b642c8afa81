//! A file in a layer of an overlay is used under the overlay's own paths.

use std::path::Path;

use xtop_plugin_samurai::distinct;
use xtop_plugin_samurai::machine::Refusal;

use super::aliases::Region;
use super::locate::{unanswered, without_links};
use crate::linux::access::Access;
use crate::linux::mounts::Mount;
use crate::probe::Subject;

/// The parts of the overlays among `mounts` that have a layer at, under or above `path`.
pub(super) fn through_overlays<'a>(
    access: &mut Access,
    path: &Path,
    mounts: impl Iterator<Item = &'a Mount>,
) -> Result<Vec<Region>, Refusal> {
    let layers = mounts.flat_map(|mount| mount.layers().map(|layer| (mount.device, layer)));
    let layers = distinct(layers);
    if layers.is_empty() {
        return Ok(Vec::new());
    }
    let (own, path) = (access.mounts()?, path.to_owned());
    let regions = access.prober.read_one(Subject::Machine("overlays"), move || {
        let regions = layers.iter().filter_map(|(device, layer)| {
            // Docker names its layers by short links. Inside a container, they lead nowhere.
            let layer = without_links(layer, &own)?;
            let inside = path.strip_prefix(&layer).ok();
            let inside = inside.or(layer.starts_with(&path).then_some("".as_ref()))?;
            Some(Region { device: *device, path: Path::new("/").join(inside) })
        });
        let mut regions = Vec::from_iter(regions);
        regions.dedup();
        regions
    });
    regions.map_err(unanswered)
}
