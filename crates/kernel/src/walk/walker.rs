//! The parallel walk. A folder is summed up, and forgotten, as soon as all below it is.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fs::{DirEntry, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use rayon::Scope;
use xtop_plugin_samurai::lock;
use xtop_plugin_samurai::machine::FileId;

use super::series::AllSeries;
use super::tally::{Amount, Batch, LargeFile, Tally};

/// The entries of a wide folder are shared out in batches of this many.
const BATCH_ENTRIES: usize = 512;
/// With this many tasks waiting, more are done in place. That bounds memory, and open folders.
const MAX_WAITING_FOLDERS: usize = 8192;
const MAX_WAITING_BATCHES: usize = 8;
/// From here a folder may matter for its inodes, however small its files are.
const CROWDED_ENTRIES: u64 = 500;

pub(super) struct Walker {
    pub(super) tally: Mutex<Tally>,
    root: PathBuf,
    mount_points: HashSet<PathBuf>,
    began: SystemTime,
    is_stopped: AtomicBool,
    waiting_folders: AtomicUsize,
    waiting_batches: AtomicUsize,
    /// For each file with several names that has been counted, how many have not been met.
    unmet_links: Mutex<HashMap<FileId, u64>>,
}

/// A folder that is being walked. Whoever lets go of it last adds it to its parent.
struct Folder {
    path: PathBuf,
    device: Option<u64>,
    parent: Option<Arc<Self>>,
    amount: Mutex<Amount>,
    series: Mutex<AllSeries>,
}

/// What the walk needs of a file's metadata.
struct Size {
    bytes: u64,
    id: Option<FileId>,
    names: u64,
}

impl Walker {
    pub(super) fn new(root: PathBuf, mount_points: HashSet<PathBuf>) -> Self {
        let (is_stopped, waiting_folders, waiting_batches, unmet_links) = Default::default();
        let (tally, began) = (Mutex::new(Tally::new(&root)), SystemTime::now());
        Self {
            tally,
            root,
            mount_points,
            began,
            is_stopped,
            waiting_folders,
            waiting_batches,
            unmet_links,
        }
    }

    pub(super) fn stop(&self) {
        self.is_stopped.store(true, Relaxed);
    }

    pub(super) fn run(&self) {
        let metadata = self.root.metadata().and_then(|metadata| match metadata.is_dir() {
            true => self.root.read_dir().map(|_| metadata),
            false => Err(ErrorKind::NotADirectory.into()),
        });
        match metadata {
            Ok(metadata) => rayon::scope(|scope| {
                self.walk(self.root.clone(), &Size::of(&metadata), None, scope)
            }),
            Err(error) => lock(&self.tally).refuse(&error),
        }
    }

    fn walk<'s>(
        &'s self,
        path: PathBuf,
        own: &Size,
        parent: Option<Arc<Folder>>,
        scope: &Scope<'s>,
    ) {
        let device = own.id.map(|id| id.device);
        let (amount, series) = Default::default();
        let folder = Arc::new(Folder { path, device, parent, amount, series });
        let mut batch =
            Batch { amount: Amount { bytes: own.bytes, entries: 1 }, ..Batch::default() };
        let listing = (!self.is_stopped.load(Relaxed))
            .then(|| batch.readable(folder.path.read_dir()))
            .flatten();
        let (mut entries, mut listed) = (Vec::new(), 0);
        for entry in listing.into_iter().flatten().take_while(|_| !self.is_stopped.load(Relaxed)) {
            entries.extend(batch.readable(entry));
            listed += 1;
            if entries.len() == BATCH_ENTRIES {
                let (entries, folder) = (std::mem::take(&mut entries), folder.clone());
                share(&self.waiting_batches, MAX_WAITING_BATCHES, scope, move |scope| {
                    self.count(entries, Batch::default(), folder, scope)
                });
            }
        }
        batch.crowded = (listed >= CROWDED_ENTRIES).then(|| (listed, folder.path.clone().into()));
        self.count(entries, batch, folder, scope);
    }

    fn count<'s>(
        &'s self,
        entries: Vec<DirEntry>,
        mut batch: Batch,
        folder: Arc<Folder>,
        scope: &Scope<'s>,
    ) {
        let has_mounts = self.mount_points.iter().any(|point| point.parent() == Some(&folder.path));
        let mut subfolders = Vec::new();
        for entry in entries.into_iter().take_while(|_| !self.is_stopped.load(Relaxed)) {
            if has_mounts && self.mount_points.contains(&entry.path()) {
                batch.other_filesystems += 1;
                continue;
            }
            let Some(metadata) = batch.readable(entry.metadata()) else { continue };
            let size = Size::of(&metadata);
            if !metadata.is_dir() {
                self.count_file(&entry, &metadata, &size, &mut batch);
            } else if size.id.map(|id| id.device) == folder.device {
                subfolders.push((entry.path(), size));
            } else {
                batch.other_filesystems += 1;
            }
        }
        *lock(&folder.amount) += batch.amount;
        for file in &batch.large_files {
            let name = Path::new(&file.path).file_name().unwrap_or_default();
            lock(&folder.series).add(name, file.bytes);
        }
        lock(&self.tally).add(batch);
        for (path, size) in subfolders {
            let parent = Some(folder.clone());
            share(&self.waiting_folders, MAX_WAITING_FOLDERS, scope, move |scope| {
                self.walk(path, &size, parent, scope)
            });
        }
        self.let_go(folder);
    }

    fn count_file(&self, entry: &DirEntry, metadata: &Metadata, size: &Size, batch: &mut Batch) {
        if size.names > 1 && size.id.is_some_and(|id| !self.is_first_link(id, size.names)) {
            return;
        }
        batch.amount += Amount { bytes: size.bytes, entries: 1 };
        if size.bytes >= LargeFile::MIN_BYTES {
            // A file that was written during the walk is newer than its start.
            let age = metadata
                .modified()
                .ok()
                .map(|at| self.began.duration_since(at).unwrap_or_default());
            batch.large_files.push(LargeFile {
                path: entry.path().into(),
                bytes: size.bytes,
                id: size.id,
                age,
            });
        }
    }

    fn is_first_link(&self, id: FileId, names: u64) -> bool {
        match lock(&self.unmet_links).entry(id) {
            Entry::Vacant(first) => *first.insert(names - 1) > 0,
            Entry::Occupied(mut later) => {
                *later.get_mut() -= 1;
                if *later.get() == 0 {
                    later.remove();
                }
                false
            }
        }
    }

    fn let_go(&self, folder: Arc<Folder>) {
        let mut held = Some(folder);
        while let Some(Folder { path, parent, amount, series, .. }) = held.and_then(Arc::into_inner)
        {
            let amount = *lock(&amount);
            parent.iter().for_each(|parent| *lock(&parent.amount) += amount);
            lock(&self.tally).add_folder(path, amount, lock(&series).take_largest(amount.bytes));
            held = parent;
        }
    }
}

/// Leaves `task` to any thread, unless `most` are `waiting` already.
fn share<'s>(
    waiting: &'s AtomicUsize,
    most: usize,
    scope: &Scope<'s>,
    task: impl FnOnce(&Scope<'s>) + Send + 's,
) {
    if waiting.load(Relaxed) >= most {
        return task(scope);
    }
    waiting.fetch_add(1, Relaxed);
    scope.spawn(move |scope| {
        waiting.fetch_sub(1, Relaxed);
        task(scope);
    });
}

impl Batch {
    /// What has been deleted since it was listed takes no space, and so is no gap.
    fn readable<T>(&mut self, read: io::Result<T>) -> Option<T> {
        read.inspect_err(|error| self.unreadable += u64::from(error.kind() != ErrorKind::NotFound))
            .ok()
    }
}

impl Size {
    #[cfg(unix)]
    fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        let id = FileId { device: metadata.dev(), number: metadata.ino() };
        Self { bytes: metadata.blocks().saturating_mul(512), id: Some(id), names: metadata.nlink() }
    }

    /// Windows tells more only of a file that is opened. Its mounts are links, and not followed.
    #[cfg(not(unix))]
    fn of(metadata: &Metadata) -> Self {
        Self { bytes: metadata.len(), id: None, names: 1 }
    }
}
