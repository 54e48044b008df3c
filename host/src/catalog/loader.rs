//! Keeps the snapshot in step with the files, the config and the lock file.

use super::component::prefix_of;
use super::lock::Lock;
use super::scan::Stamp;
use super::watcher::Watcher;
use super::{Build, Builder, Component, Found, List, Snapshot, scan, scan_existing, shown};
use crate::config::{ComponentName, Config, lock_path};
use crate::runtime::Supervisor;
use crate::text::counted;
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::watch;
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::Instant;
use tokio_util::task::AbortOnDropHandle;

/// Lets a burst of events pass, such as an editor's removing a file and writing it anew.
const SETTLE: Duration = Duration::from_millis(50);

pub(super) struct Loader {
    config: Config,
    lock: Option<Lock>,
    /// The stamps of the config and the lock file when they were last read.
    stamps: [Option<Stamp>; 2],
    builder: Arc<Builder>,
    found: Found,
    tracked: BTreeMap<ComponentName, TrackedFile>,
    loads: JoinSet<Result<Build>>,
    warming: Option<AbortOnDropHandle<()>>,
    snapshots: watch::Sender<Arc<Snapshot>>,
}

/// What is known of the file that has one name.
#[derive(Default)]
struct TrackedFile {
    /// The file as it was when its last load began.
    seen: Option<(PathBuf, Option<Stamp>)>,
    loading: Option<AbortHandle>,
    /// The last good version.
    build: Option<Arc<Build>>,
    failure: Option<String>,
    /// This is made anew when the build, the config or the lock file changes.
    component: Option<Arc<Component>>,
}

impl Loader {
    /// Fails on what the operator must mend before anything is served.
    pub(super) fn new(config: Config, builder: Arc<Builder>, snapshots: watch::Sender<Arc<Snapshot>>) -> Result<Self> {
        let found = scan_existing(&config.inputs.tools)?;
        let lock = config.inputs.file.as_deref().map(|file| Lock::read(&lock_path(file))).transpose()?.flatten();
        let stamps = stamps(&config);
        Ok(Self {
            config,
            lock,
            stamps,
            builder,
            found,
            tracked: BTreeMap::new(),
            loads: JoinSet::new(),
            warming: None,
            snapshots,
        })
    }

    pub(super) fn start(self, supervisor: &Supervisor) -> Result<()> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .thread_keep_alive(Duration::from_secs(1))
            .build()?;
        let stop = supervisor.clone();
        supervisor.thread("loader", move || {
            runtime.block_on(async {
                tokio::select! {
                    result = self.run() => result,
                    () = stop.stopping() => Ok(()),
                }
            })
        })?;
        Ok(())
    }

    async fn run(mut self) -> Result<()> {
        let (mut watcher, mut due) = (Watcher::new(), None);
        self.look(&mut watcher);
        loop {
            self.publish();
            loop {
                tokio::select! {
                    Some(ended) = self.loads.join_next_with_id() => {
                        self.finish(ended)?;
                        while let Some(ended) = self.loads.try_join_next_with_id() {
                            self.finish(ended)?;
                        }
                        break;
                    }
                    () = watcher.changed(), if due.is_none() => due = Some(Instant::now() + SETTLE),
                    () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                        crate::runtime::failpoint::reach("loader");
                        due = None;
                        break self.look(&mut watcher);
                    }
                }
            }
        }
    }

    fn look(&mut self, watcher: &mut Watcher) {
        // Watching starts first, so that no change falls between the two. The files found before
        // are watched for the links that they are.
        self.watch(watcher);
        self.reread_settings();
        match scan(&self.config.inputs.tools) {
            Ok(found) if found.files == self.found.files => self.found = found,
            Ok(found) => {
                self.found = found;
                self.watch(watcher);
            }
            Err(error) => tracing::error!("the tools stay as they are, as they cannot be listed: {error}"),
        }
        for (name, state) in self.tracked.extract_if(.., |name, _| !self.found.files.contains_key(name)) {
            state.loading.inspect(AbortHandle::abort);
            tracing::info!("`{name}` is gone");
        }
        let mut files: Vec<_> = self.found.files.iter().map(|(name, path)| (name, path, Stamp::of(path))).collect();
        // Small files go first, so that most tools are there before a large one has compiled.
        files.sort_by_key(|(.., stamp)| stamp.as_ref().map(|stamp| stamp.size));
        for (name, path, stamp) in files {
            let (state, seen) = (self.tracked.entry(name.clone()).or_default(), Some((path.clone(), stamp)));
            if state.seen != seen {
                let (builder, path, settings) =
                    (self.builder.clone(), path.clone(), self.config.settings(name).clone());
                let load = self.loads.spawn(async move { builder.build(&path, &settings.limits).await });
                state.loading.replace(load).inspect(AbortHandle::abort);
                (state.seen, state.failure) = (seen, None);
            }
        }
    }

    fn watch(&self, watcher: &mut Watcher) {
        let settings =
            self.config.inputs.file.iter().flat_map(|file| [file.clone(), lock_path(file)]).collect::<Vec<_>>();
        let links = self.found.files.values().filter(|file| file.is_symlink());
        watcher.watch(self.config.inputs.tools.iter().chain(&settings).chain(links).map(PathBuf::as_path));
    }

    /// A bad edit is reported and changes nothing.
    fn reread_settings(&mut self) {
        let now = stamps(&self.config);
        let Some(file) = self.config.inputs.file.clone().filter(|_| now != self.stamps) else { return };
        if now[0] != self.stamps[0] {
            match self.config.reload() {
                Ok((config, needs_restart)) => {
                    self.config = config;
                    tracing::info!("applied the components' settings of {}", file.display());
                    if needs_restart {
                        tracing::warn!(
                            "{} changed outside [components]; restart toolcell to apply that",
                            file.display()
                        );
                    }
                }
                Err(error) => tracing::error!("the edit of the config is not applied: {error:#}"),
            }
        }
        match Lock::read(&lock_path(&file)) {
            // The config's grants stay in force, so its pins must too.
            Ok(None) if !file.exists() => {}
            Ok(None) if self.lock.take().is_some() => {
                tracing::warn!("the lock file is gone, so nothing is pinned any more")
            }
            Ok(lock) => self.lock = lock,
            Err(error) => {
                tracing::error!("the change of the lock file is not applied: {error:#}");
                self.lock.get_or_insert_default();
            }
        }
        self.stamps = now;
        for state in self.tracked.values_mut() {
            state.component = None;
            // A higher limit may let it load now.
            if state.failure.is_some() {
                state.seen = None;
            }
        }
    }

    fn finish(&mut self, ended: Result<(tokio::task::Id, Result<Build>), tokio::task::JoinError>) -> Result<()> {
        let (id, result) = match ended {
            Err(error) if error.is_cancelled() => return Ok(()),
            ended => ended?,
        };
        let is_for = |state: &TrackedFile| state.loading.as_ref().is_some_and(|load| load.id() == id);
        let Some((name, state)) = self.tracked.iter_mut().find(|(_, state)| is_for(state)) else { return Ok(()) };
        state.loading = None;
        match result {
            Ok(build)
                if state.build.as_ref().is_some_and(|old| old.digest == build.digest && old.path == build.path) => {}
            Ok(build) => (state.build, state.component) = (Some(Arc::new(build)), None),
            Err(error) => {
                let outcome = if state.build.is_some() {
                    "cannot be used, so its last good version stays"
                } else {
                    "is not served"
                };
                state.failure = Some(format!("{} {outcome}: {error:#}", shown(&self.found.files[name])));
            }
        }
        Ok(())
    }

    fn publish(&mut self) {
        let previous = self.snapshots.borrow().clone();
        let mut problems: Vec<_> = self.found.problems().collect();
        let (mut components, mut loading) = (Vec::new(), Vec::new());
        for (name, state) in &mut self.tracked {
            let settings = self.config.settings(name);
            problems.extend(state.failure.clone());
            if let (None, Some(build)) = (&state.component, &state.build) {
                match pinned_listing(self.lock.as_ref(), name, build) {
                    Ok(listing) => {
                        let policy = self.builder.host.sandbox.policy(name.clone(), settings.clone());
                        let component = Component::new(policy, build.clone(), listing);
                        announce(&component);
                        state.component = Some(Arc::new(component));
                    }
                    Err(why) => problems
                        .push(format!("{} is not served: {why}; review it with `toolcell lock`", shown(&build.path))),
                }
            }
            if let Some(component) = &state.component {
                problems.extend(component.notes.iter().map(|note| format!("{}: {note}", shown(&component.build.path))));
                components.push(component.clone());
            } else if state.loading.is_some() {
                loading.push(prefix_of(name, settings).to_owned());
            }
        }
        let names = self.found.files.keys().chain(self.found.contested.keys());
        let prefixes: Vec<_> = names.map(|name| (name, prefix_of(name, self.config.settings(name)))).collect();
        for name in self.config.components.keys().filter(|name| prefixes.iter().all(|(present, _)| present != name)) {
            problems
                .push(format!("the config has a section for `{name}`, and there is no {name}.wasm among the tools"));
        }
        let tokens = self.config.listener.iter().flat_map(|(_, auth)| &auth.tokens);
        for (token, allow) in tokens.flat_map(|token| token.allow.iter().flatten().map(move |allow| (token, allow))) {
            if let Some(name) = allow.component.as_ref().filter(|name| !self.found.files.contains_key(name)) {
                problems.push(format!("the token `{}` is allowed `{name}`, which is not among the tools", token.name));
            }
        }

        let mut snapshot = Snapshot::new(components, &prefixes, loading);
        snapshot.instructions = self.config.instructions.clone();
        snapshot.problems.append(&mut problems);
        snapshot.settled = previous.settled || !snapshot.is_loading();
        let known: HashSet<_> = previous.problems.iter().collect();
        snapshot
            .problems
            .iter()
            .filter(|problem| !known.contains(problem))
            .for_each(|problem| tracing::warn!("{problem}"));
        let snapshot = Arc::new(snapshot);
        self.snapshots.send_replace(snapshot.clone());
        if snapshot.settled && !previous.settled {
            let tools = counted(snapshot.list(List::Tools).len(), "tool");
            tracing::info!("ready: {tools} from {}", counted(snapshot.components.len(), "component"));
        }
        self.warming = snapshot
            .settled
            .then(|| AbortOnDropHandle::new(tokio::spawn(warm(self.builder.clone(), snapshot.components.clone()))));
    }
}

fn stamps(config: &Config) -> [Option<Stamp>; 2] {
    let file: Option<&Path> = config.inputs.file.as_deref();
    [file.and_then(Stamp::of), file.and_then(|file| Stamp::of(&lock_path(file)))]
}

fn pinned_listing(
    lock: Option<&Lock>,
    name: &ComponentName,
    build: &Build,
) -> Result<crate::guest::Listing, &'static str> {
    let Some(lock) = lock else { return Ok(build.description.listing.clone()) };
    let pin = lock.components.get(name.as_str()).ok_or("the lock file does not have it")?;
    (pin.digest == build.digest).then(|| pin.listing.clone()).ok_or("it is not the version that the lock file pins")
}

fn announce(component: &Component) {
    let counts = [
        (List::Tools, "tool"),
        (List::Prompts, "prompt"),
        (List::Resources, "resource"),
        (List::Templates, "template"),
    ];
    let counts = counts.map(|(list, noun)| (component.len(list), noun)).into_iter().filter(|(count, _)| *count > 0);
    let offers: Vec<_> = counts.map(|(count, noun)| counted(count, noun)).collect();
    let grants = component.policy.settings.grants();
    let grants = if grants.is_empty() { "nothing".into() } else { grants.join(", ") };
    tracing::info!("loaded `{}`: {}; granted {grants}", component.policy.name, offers.join(", "));
}

/// Loads the code that the lists did not need, before a call does and while the cache still has it.
async fn warm(builder: Arc<Builder>, components: Vec<Arc<Component>>) {
    for component in components {
        if let Err(error) = builder.program(&component.build, component.policy.limits()).await {
            tracing::error!("{} cannot be loaded: {error:#}", shown(&component.build.path));
        }
    }
}
