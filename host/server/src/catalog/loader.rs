//! Keeps the snapshot in step with the files, the config and the lock file.

use super::builder::check_isolation;
use super::component::prefix_of;
use super::lock::{Lock, Pin, pinned_listing};
use super::scan::{Stamp, scan};
use super::settings_files::SettingsFiles;
use super::snapshot::SetAside;
use super::watcher::Watcher;
use super::{
    Build, Builder, Component, FirstTier, Found, ListServer, Snapshot, Views, scan_existing, server_lists, shown,
};
use crate::config::{Config, Settings};
use anyhow::Result;
use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{Notify, watch};
use tokio::task::{AbortHandle, JoinSet};
use tokio::time::{Instant, MissedTickBehavior, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use toolcell_cell::Kind;
use toolcell_cell::child::confinement;
use toolcell_core::text::counted;
use toolcell_core::{ComponentName, Isolation, Limits, List, Supervisor, Totals};

/// Lets a burst of events pass, such as an editor's removing a file and writing it anew.
const SETTLE: Duration = Duration::from_millis(50);
/// Network and container mounts tell no watcher of changes that are made on their other side.
const SLOW_POLL: Duration = Duration::from_secs(5);
/// A snapshot costs as much as there are files. So while more are loading, the next one waits this many times as long
/// as the last took, and a cold start stays linear.
const PUBLISH_PAUSE: u32 = 20;

pub(super) struct Loader {
    settings: SettingsFiles,
    builder: Arc<Builder>,
    lister: Arc<dyn ListServer>,
    totals: Arc<Totals>,
    found: Found,
    tracked: BTreeMap<ComponentName, TrackedFile>,
    loads: JoinSet<Result<Loaded>>,
    warming: Option<AbortOnDropHandle<()>>,
    outlets: Outlets,
    reload: Arc<Notify>,
}

/// Where the loader puts what it has found.
pub(super) struct Outlets {
    pub(super) configs: watch::Sender<Arc<Config>>,
    pub(super) snapshots: watch::Sender<Arc<Snapshot>>,
    pub(super) views: Arc<Views>,
}

enum Loaded {
    File(Arc<Build>),
    /// A server that has been asked for its lists.
    Server(Result<Arc<Component>, String>),
}

/// What is known of the file that has one name.
#[derive(Default)]
struct TrackedFile {
    /// The file as it was when its last load began.
    seen: Option<(PathBuf, Option<Stamp>)>,
    loading: Option<AbortHandle>,
    /// The last good version.
    build: Option<Arc<Build>>,
    /// Replaces the baseline code of that version.
    optimising: Option<AbortOnDropHandle<()>>,
    failure: Option<String>,
    /// This is made anew when the build, the config or the lock file changes.
    component: Option<Arc<Component>>,
    /// While a server is asked for its lists, this has the settings that it runs with.
    being_listed: Option<(AbortHandle, Arc<Settings>)>,
    /// Why a server has listed nothing. It is not asked again until something changes.
    unlisted: Option<String>,
}

impl Loader {
    /// Fails on what the operator must mend before anything is served.
    pub(super) fn new(
        (builder, lister): (Arc<Builder>, Arc<dyn ListServer>),
        totals: Arc<Totals>,
        outlets: Outlets,
        reload: Arc<Notify>,
    ) -> Result<Self> {
        let config = outlets.configs.borrow().clone();
        Ok(Self {
            found: scan_existing(&config.inputs.tools)?,
            settings: SettingsFiles::new(config)?,
            builder,
            lister,
            totals,
            tracked: BTreeMap::new(),
            loads: JoinSet::new(),
            warming: None,
            outlets,
            reload,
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
        self.look(&mut watcher, false);
        let mut poll = tokio::time::interval_at(Instant::now() + SLOW_POLL, SLOW_POLL);
        poll.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            let start = Instant::now();
            self.publish();
            let next_publish = Instant::now() + start.elapsed() * PUBLISH_PAUSE;
            loop {
                tokio::select! {
                    Some(ended) = self.loads.join_next_with_id() => {
                        self.finish(ended)?;
                        while let Ok(Some(ended)) = timeout_at(next_publish, self.loads.join_next_with_id()).await {
                            self.finish(ended)?;
                        }
                        break;
                    }
                    () = watcher.changed(), if due.is_none() => due = Some(Instant::now() + SETTLE),
                    () = tokio::time::sleep_until(due.unwrap_or_else(Instant::now)), if due.is_some() => {
                        toolcell_core::failpoint::reach("loader");
                        due = None;
                        break self.look(&mut watcher, false);
                    }
                    _ = poll.tick(), if due.is_none() => {
                        if self.reread_settings(&watcher, false) || self.have_files_changed() {
                            break self.look(&mut watcher, false);
                        }
                    }
                    () = self.reload.notified() => break self.look(&mut watcher, true),
                }
            }
        }
    }

    fn have_files_changed(&self) -> bool {
        let is_as_seen = |(name, path): (&ComponentName, &PathBuf)| {
            let seen = self.tracked.get(name).and_then(|state| state.seen.as_ref());
            seen.is_some_and(|(_, stamp)| *stamp == Stamp::of(path))
        };
        scan(&self.settings.config.inputs.tools)
            .is_ok_and(|found| found != self.found || !found.files.iter().all(is_as_seen))
    }

    fn look(&mut self, watcher: &mut Watcher, is_forced: bool) {
        // Watching starts first, so that no change falls between the two. The files found before
        // are watched for the links that they are.
        self.watch(watcher);
        if self.reread_settings(watcher, is_forced) {
            self.watch(watcher);
        }
        match scan(&self.settings.config.inputs.tools) {
            Ok(found) if found.files == self.found.files => self.found = found,
            Ok(found) => {
                self.found = found;
                self.watch(watcher);
            }
            Err(error) => tracing::error!("the tools stay as they are, as they cannot be listed: {error}"),
        }
        for (name, state) in self.tracked.extract_if(.., |name, _| !self.found.files.contains_key(name)) {
            state.loading.inspect(AbortHandle::abort);
            state.being_listed.inspect(|(task, _)| task.abort());
            tracing::info!("`{name}` is gone");
        }
        let mut files: Vec<_> = self.found.files.iter().map(|(name, path)| (name, path, Stamp::of(path))).collect();
        // Small files go first, so that most tools are there before a large one has compiled.
        files.sort_by_key(|(.., stamp)| stamp.as_ref().map(|stamp| stamp.size));
        for (name, path, stamp) in files {
            let (state, seen) = (self.tracked.entry(name.clone()).or_default(), Some((path.clone(), stamp)));
            if state.seen != seen {
                let (builder, path, settings) =
                    (self.builder.clone(), path.clone(), self.settings.config.settings(name).clone());
                let load =
                    self.loads.spawn(async move { load(&builder, &path, settings.limits()).await.map(Loaded::File) });
                state.loading.replace(load).inspect(AbortHandle::abort);
                (state.seen, state.failure) = (seen, None);
            }
        }
    }

    fn watch(&self, watcher: &mut Watcher) {
        let settings = self.settings.paths();
        let links = self.found.files.values().filter(|file| file.is_symlink());
        watcher.watch(self.settings.config.inputs.tools.iter().chain(&settings).chain(links).map(PathBuf::as_path));
    }

    /// Says whether anything was read anew.
    fn reread_settings(&mut self, watcher: &Watcher, is_forced: bool) -> bool {
        if self.settings.paths().iter().any(|path| watcher.is_being_written(path)) {
            return false;
        }
        let reread = self.settings.reread(is_forced);
        let lock_before = reread.lock_before.as_ref().unwrap_or(&self.settings.lock);
        let config = &self.settings.config;
        if reread.config {
            self.outlets.configs.send_replace(config.clone());
        }
        for (name, state) in self.tracked.iter_mut().filter(|_| reread.config || reread.lock_before.is_some()) {
            let is_repinned = pin_in(lock_before.as_ref(), name) != pin_in(self.settings.lock.as_ref(), name);
            state.component.take_if(|it| is_repinned || !Arc::ptr_eq(&it.settings, config.settings(name)));
            let outdated = state.being_listed.take_if(|(_, it)| is_repinned || !Arc::ptr_eq(it, config.settings(name)));
            outdated.inspect(|(task, _)| task.abort());
            state.unlisted = None;
            // A higher limit may let it load now.
            if state.failure.is_some() {
                state.seen = None;
            }
        }
        reread.config || reread.lock_before.is_some()
    }

    fn finish(&mut self, ended: Result<(tokio::task::Id, Result<Loaded>), tokio::task::JoinError>) -> Result<()> {
        let (id, result) = match ended {
            Err(error) if error.is_cancelled() => return Ok(()),
            ended => ended?,
        };
        let result = match result {
            Ok(Loaded::Server(listed)) => {
                self.finish_listing(id, listed);
                return Ok(());
            }
            Ok(Loaded::File(build)) => Ok(build),
            Err(error) => Err(error),
        };
        let is_for = |state: &TrackedFile| state.loading.as_ref().is_some_and(|load| load.id() == id);
        let Some((name, state)) = self.tracked.iter_mut().find(|(_, state)| is_for(state)) else { return Ok(()) };
        state.loading = None;
        match result {
            Ok(build)
                if state.build.as_ref().is_some_and(|old| old.digest == build.digest && old.path == build.path) => {}
            Ok(build) => {
                state.being_listed.take().inspect(|(task, _)| task.abort());
                let limits = self.settings.config.settings(name).limits();
                let optimise = || tokio::spawn(self.builder.clone().optimise(build.clone(), limits.clone()));
                // An edit of a file's own files leaves its code as it was, and need not start the compiler again.
                if state.build.as_ref().is_none_or(|old| !old.shares_code_with(&build)) {
                    state.optimising = build.is_on_baseline().then(optimise).map(AbortOnDropHandle::new);
                }
                (state.build, state.component, state.unlisted) = (Some(build), None, None);
            }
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

    fn finish_listing(&mut self, id: tokio::task::Id, listed: Result<Arc<Component>, String>) {
        let is_for = |state: &&mut TrackedFile| state.being_listed.as_ref().is_some_and(|(task, _)| task.id() == id);
        let Some(state) = self.tracked.values_mut().find(is_for) else { return };
        listed.iter().for_each(|component| announce(component));
        (state.being_listed, state.component, state.unlisted) = (None, listed.clone().ok(), listed.err());
    }

    fn publish(&mut self) {
        let previous = self.outlets.snapshots.borrow().clone();
        let mut problems: Vec<_> = self.found.problems().collect();
        let (mut components, mut loading, mut set_aside) = (Vec::new(), Vec::new(), Vec::new());
        for (name, state) in &mut self.tracked {
            let settings = self.settings.config.settings(name);
            let mut put_aside = |why: &str| {
                set_aside.push(SetAside {
                    name: name.clone(),
                    prefix: prefix_of(name, settings).into(),
                    why: why.into(),
                })
            };
            problems.extend(state.failure.clone());
            if let Some(why) = &settings.set_aside {
                problems.push(format!("`{name}` is not served: {why}"));
                put_aside(why);
                continue;
            }
            if let Some(lacking) =
                (settings.limits().isolation == Isolation::Process).then(confinement::lacking).flatten()
            {
                let is_news = state.failure.is_none() && state.loading.is_none();
                problems.extend(
                    is_news
                        .then(|| format!("`{name}` is not served: it is to run in a confined process, but {lacking}")),
                );
                put_aside("it is to run in a confined process, which this machine cannot make");
            } else if state.failure.is_some() && state.build.is_none() {
                put_aside("its file has failed to load; toolcell's log says why");
            } else if let Some(Err(why)) =
                state.build.as_ref().map(|build| check_isolation(build.description.engine, settings.limits()))
            {
                problems.push(format!("`{name}` is not served: {why}"));
                put_aside(why);
            } else if let Some(why) = &state.unlisted {
                problems.push(format!("`{name}` is not served: {why}"));
                put_aside("it did not start with its settings; toolcell's log has what it said");
            } else if let (None, None, Some(build)) = (&state.component, &state.being_listed, &state.build) {
                match pinned_listing(self.settings.lock.as_ref(), &self.settings.config.signatures, name, build) {
                    Ok(pinned) => {
                        let component = Arc::new(Component::new(
                            &self.totals,
                            name.clone(),
                            settings.clone(),
                            build.clone(),
                            pinned,
                        ));
                        if component.kind == Kind::Server && !component.is_pinned {
                            let task = self.loads.spawn(list(self.builder.clone(), self.lister.clone(), component));
                            state.being_listed = Some((task, settings.clone()));
                        } else {
                            announce(&component);
                            state.component = Some(component);
                        }
                    }
                    Err(why) => {
                        problems.push(format!("{} is not served: {why}", shown(&build.path)));
                        put_aside(why);
                    }
                }
            }
            if let Some(component) = &state.component {
                problems.extend(component.notes.iter().map(|note| format!("{}: {note}", shown(&component.build.path))));
                components.push(component.clone());
            } else if state.loading.is_some() || state.being_listed.is_some() {
                loading.push(prefix_of(name, settings).to_owned());
            }
        }
        set_aside.extend(self.found.contested.keys().map(|name| SetAside {
            name: name.clone(),
            prefix: prefix_of(name, self.settings.config.settings(name)).into(),
            why: "two files come to its name".into(),
        }));
        let names = self.found.files.keys().chain(self.found.contested.keys());
        let prefixes: Vec<_> = names.map(|name| (name, prefix_of(name, self.settings.config.settings(name)))).collect();
        for name in
            self.settings.config.components.keys().filter(|name| prefixes.iter().all(|(present, _)| present != name))
        {
            problems
                .push(format!("the config has a section for `{name}`, and there is no {name}.wasm among the tools"));
        }
        let tokens = self.settings.config.listener.iter().flat_map(|(_, auth)| &auth.tokens);
        for (token, allow) in tokens.flat_map(|token| token.allow.iter().flatten().map(move |allow| (token, allow))) {
            if let Some(name) = allow.component.as_ref().filter(|name| !self.found.files.contains_key(name)) {
                problems.push(format!("the token `{}` is allowed `{name}`, which is not among the tools", token.name));
            }
        }

        let mut snapshot = Snapshot::new(components, &prefixes, loading);
        snapshot.set_aside = set_aside;
        snapshot.instructions = self.settings.config.instructions.clone();
        snapshot.problems.append(&mut problems);
        snapshot.settled = previous.settled || !snapshot.is_loading();
        let known: HashSet<_> = previous.problems.iter().collect();
        snapshot
            .problems
            .iter()
            .filter(|problem| !known.contains(problem))
            .for_each(|problem| tracing::warn!("{problem}"));
        let snapshot = Arc::new(snapshot);
        self.outlets.snapshots.send_replace(snapshot.clone());
        self.outlets.views.forget_snapshots();
        if snapshot.settled && !previous.settled {
            let tools = counted(snapshot.list(List::Tools).len(), "tool");
            tracing::info!("ready: {tools} from {}", counted(snapshot.components.len(), "component"));
        }
        self.warming = snapshot
            .settled
            .then(|| AbortOnDropHandle::new(tokio::spawn(warm(self.builder.clone(), snapshot.components.clone()))));
    }
}

/// Code that has just been compiled is made ready at once, while the cache is sure to have it.
async fn load(builder: &Builder, path: &Path, limits: &Limits) -> Result<Arc<Build>> {
    let build = Arc::new(builder.build(path, limits, FirstTier::Baseline).await?);
    if build.is_fresh() {
        builder.hold_ready(&build, limits).await?;
    }
    Ok(build)
}

async fn list(builder: Arc<Builder>, lister: Arc<dyn ListServer>, component: Arc<Component>) -> Result<Loaded> {
    let lists = server_lists::recent(&builder, &*lister, &component).await;
    Ok(Loaded::Server(lists.map(|lists| Arc::new(component.listed(lists.listing, lists.notes)))))
}

/// The outer `None` means that there is no lock file.
fn pin_in<'a>(lock: Option<&'a Lock>, name: &ComponentName) -> Option<Option<&'a Pin>> {
    lock.map(|lock| lock.components.get(name.as_str()))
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
    let grants = component.settings.grants();
    let grants = if grants.is_empty() { "nothing".into() } else { grants.join(", ") };
    let isolation = component.policy.limits().isolation.to_string();
    tracing::info!(isolation, "loaded `{}`: {}; granted {grants}", component.policy.name, offers.join(", "));
}

/// Loads the code that the lists did not need, before a call does and while the cache still has it.
async fn warm(builder: Arc<Builder>, components: Vec<Arc<Component>>) {
    for component in components {
        if let Err(error) = builder.hold_ready(&component.build, component.policy.limits()).await {
            tracing::error!("{} cannot be loaded: {error:#}", shown(&component.build.path));
        }
    }
}
