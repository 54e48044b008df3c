//! Says when the files may have changed. What did change is found by looking at them.

use notify::event::{EventKind, ModifyKind};
use notify::{EventKindMask, RecommendedWatcher, RecursiveMode, Watcher as _};
use parking_lot::Mutex;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use tokio::sync::Notify;

/// Used only where the system cannot watch.
const POLL: Duration = Duration::from_millis(500);
const MAX_LINKS: usize = 16;
/// A writer that keeps a file open, and has written nothing for this long, is taken to have finished.
const WRITER_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Watcher {
    system: Option<RecommendedWatcher>,
    shared: Arc<Shared>,
    watched: HashSet<PathBuf>,
}

#[derive(Default)]
struct Shared {
    /// Folders of tools, and every entry that one of our paths leads through.
    interests: Mutex<HashSet<PathBuf>>,
    /// The files among them that a writer has changed and not yet closed, and when it last did. Only Linux tells.
    unfinished: Mutex<HashMap<PathBuf, Instant>>,
    changed: Notify,
}

impl Watcher {
    pub(super) fn new() -> Self {
        let shared = Arc::<Shared>::default();
        let state = shared.clone();
        let on_event = move |event: notify::Result<notify::Event>| {
            let interests = state.interests.lock();
            let is_new_tool = |path: &Path| {
                super::scan::is_component(path) && path.parent().is_some_and(|parent| interests.contains(parent))
            };
            // An event on a folder above one of them may be that folder's replacement.
            let matters = |path: &PathBuf| is_new_tool(path) || interests.iter().any(|ours| ours.starts_with(path));
            if let (Ok(event), true) = (&event, cfg!(target_os = "linux")) {
                let mut unfinished = state.unfinished.lock();
                for path in event.paths.iter().filter(|path| interests.contains(*path)) {
                    match event.kind {
                        EventKind::Modify(ModifyKind::Data(_)) => drop(unfinished.insert(path.clone(), Instant::now())),
                        EventKind::Modify(ModifyKind::Metadata(_)) => {}
                        _ => drop(unfinished.remove(path)),
                    }
                }
            }
            if event.map_or(true, |event| event.need_rescan() || event.paths.iter().any(matters)) {
                state.changed.notify_one();
            }
        };
        let kinds = EventKindMask::CORE | EventKindMask::ACCESS_CLOSE;
        let system = RecommendedWatcher::new(on_event, notify::Config::default().with_event_kinds(kinds));
        let mut watcher = Self { system: None, shared, watched: HashSet::new() };
        match system {
            Ok(system) => watcher.system = Some(system),
            Err(error) => watcher.fall_back(&error),
        }
        watcher
    }

    /// Watches `paths`, and each link on the way to them, as Kubernetes swaps a link in the middle.
    pub(super) fn watch<'a>(&mut self, paths: impl Iterator<Item = &'a Path>) {
        let mut interests = HashSet::new();
        paths
            .filter_map(|path| std::path::absolute(path).ok())
            .for_each(|path| trace(&path, &mut interests, MAX_LINKS));
        let folders = interests.iter().flat_map(|path| path.parent().into_iter().chain([path.as_path()]));
        let folders: HashSet<_> = folders
            .collect::<HashSet<_>>()
            .into_iter()
            .filter(|path| path.is_dir() && !path.is_symlink())
            .map(Path::to_owned)
            .collect();
        *self.shared.interests.lock() = interests;
        let Some(system) = &mut self.system else { return };
        for gone in self.watched.difference(&folders) {
            let _ = system.unwatch(gone);
        }
        // Each again, since a folder may have been replaced by another of the same name.
        let failure = folders
            .iter()
            .find_map(|folder| system.watch(folder, RecursiveMode::NonRecursive).err().filter(|_| folder.exists()));
        self.watched = folders;
        if let Some(error) = failure {
            self.fall_back(&error);
        }
    }

    /// Whether a writer has yet to close the file. That will count as a change too.
    pub(super) fn is_being_written(&self, path: &Path) -> bool {
        let Ok(path) = path.canonicalize() else { return false };
        self.shared.unfinished.lock().get(&path).is_some_and(|last| last.elapsed() < WRITER_PATIENCE)
    }

    pub(super) async fn changed(&self) {
        match self.system {
            Some(_) => self.shared.changed.notified().await,
            None => tokio::time::sleep(POLL).await,
        }
    }

    fn fall_back(&mut self, error: &notify::Error) {
        tracing::warn!("looking for changes every {POLL:?}, as the files cannot be watched: {error}");
        self.system = None;
    }
}

/// Adds the entry that `path` ends at, each link on the way, and the first entry that is missing.
fn trace(path: &Path, entries: &mut HashSet<PathBuf>, links_left: usize) {
    for step in path.ancestors() {
        let Some((parent, name)) = step.parent().and_then(|parent| parent.canonicalize().ok()).zip(step.file_name())
        else {
            continue;
        };
        let entry = parent.join(name);
        if let (Ok(target), 1..) = (entry.read_link(), links_left) {
            if entries.insert(entry) {
                trace(&parent.join(target), entries, links_left - 1);
            }
        } else if step == path || !entry.exists() {
            entries.insert(entry);
        }
    }
    entries.extend(path.canonicalize());
}
