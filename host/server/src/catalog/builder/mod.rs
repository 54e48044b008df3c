//! Makes a [`Build`] of a file, from the cache or by compiling it, and gets its code ready to run.

mod baseline;
mod build;
mod cache;
mod compiler;
pub(crate) mod optimiser;
mod parts;

use crate::config::cache_dir;
use anyhow::{Context, Result, ensure};
pub(crate) use baseline::FirstTier;
use baseline::baseline_key;
pub(crate) use build::Build;
use build::{Compiled, NativeCode};
use bytes::Bytes;
use cache::Cache;
pub(super) use compiler::check_isolation;
use parts::Parts;
use std::fs::File;
use std::io::{Cursor, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use toolcell_cell::child::{Launcher, confinement};
use toolcell_cell::{Description, EngineKind, GuestHost, Kind, LocalExecutor};
use toolcell_core::{Budget, Digest, Isolation, Limits, Supervisor, WeakMap, system};

const SLOW_TO_COMPILE: usize = 2 << 20;
/// Code that is held ready costs a descriptor. It gets an eighth as many as the guests do, and no more than this.
const MAX_HELD_READY: usize = 1024;

const COMPILERS: usize = 4;

pub(crate) struct Builder {
    pub(crate) launcher: Launcher,
    host: Arc<GuestHost>,
    pub(super) cache: Option<Arc<Cache>>,
    shared_code: WeakMap<Digest, NativeCode>,
    readers: Semaphore,
    compilers: Semaphore,
    /// It is held while baseline code is being replaced, which one file at a time has the processor for.
    optimising: tokio::sync::Mutex<()>,
    held_ready: Arc<Budget>,
}

impl Builder {
    /// `program` is the one that turns into toolcell's children.
    pub(crate) fn new(program: PathBuf, limits: &Limits, supervisor: &Supervisor) -> Result<Self> {
        // A write past `ulimit -f` must fail, and not end the process. The handler outlives what is dropped here.
        #[cfg(unix)]
        drop(tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into())?);
        let host = GuestHost::new(EngineKind::Standard, limits, supervisor)?;
        let cache = cache_dir().context("there is no cache directory; set XDG_CACHE_HOME");
        let cache = cache.and_then(|folder| Cache::open(folder, host.engine_hash(), limits.max_cache));
        let cache =
            cache.inspect_err(|error| tracing::warn!("going without a cache, so every start compiles: {error:#}"));
        Ok(Self {
            launcher: Launcher::new(program, supervisor)?,
            host: Arc::new(host),
            cache: cache.ok().map(Arc::new),
            shared_code: WeakMap::default(),
            readers: Semaphore::new(system::cores()),
            // Each uses every core. There are several so that a slow file does not hold up the rest.
            compilers: Semaphore::new(COMPILERS),
            optimising: Default::default(),
            held_ready: Budget::new(MAX_HELD_READY.min(limits.total_descriptors.0 / 8)),
        })
    }

    pub(crate) async fn build(&self, path: &Path, limits: &Limits, tier: FirstTier) -> Result<Build> {
        let parts = {
            let _turn = self.readers.acquire().await?;
            let (file, limit) = (open(path, limits)?, limits.max_component.0);
            match self.cache.clone() {
                Some(cache) => spawn_blocking(move || Parts::read_or_recall(file, limit, &cache)).await??,
                None => self.read_parts(file, limits).await?,
            }
        };
        self.build_from(path, parts, None, limits, tier).await
    }

    /// `path` is where the file will be.
    pub(crate) async fn build_bytes(&self, path: &Path, bytes: Bytes, limits: &Limits) -> Result<Build> {
        let parts = self.read_parts(Cursor::new(bytes.clone()), limits).await?;
        self.build_from(path, parts, Some(bytes), limits, FirstTier::Optimised).await
    }

    async fn read_parts(&self, file: impl Read + Seek + Send + 'static, limits: &Limits) -> Result<Parts> {
        let folder = self.cache.as_ref().map_or_else(std::env::temp_dir, |cache| cache.folder.clone());
        let limit = limits.max_component.0;
        spawn_blocking(move || Parts::read(file, limit, &folder)).await?
    }

    async fn build_from(
        &self,
        path: &Path,
        parts: Parts,
        bytes: Option<Bytes>,
        limits: &Limits,
        tier: FirstTier,
    ) -> Result<Build> {
        let Parts { digest, code, own_files } = parts;
        let own_files = own_files.map(|(files, _)| files);
        let code = match own_files {
            Some(_) => self.shared_code.get_or_insert_with(code.0.clone(), || NativeCode::new(code)),
            None => Arc::new(NativeCode::new(code)),
        };
        let describe = async || {
            let (cache, digest) = (self.cache.clone(), code.digest.clone());
            if let Some(description) = spawn_blocking(move || cache?.description(&digest)).await? {
                return Ok(description);
            }
            if tier == FirstTier::Baseline
                && let Some(description) = self.start_with_baseline(&code, path, limits).await
            {
                return Ok(description);
            }
            self.compile_optimised(&code, path, bytes, limits).await
        };
        let mut description = code.description.get_or_try_init(describe).await?.clone();
        check_isolation(description.engine, limits).map_err(anyhow::Error::msg)?;
        if let Some(manifest) = own_files.as_ref().map(|files| &files.manifest) {
            let kind = manifest.sdk.map(|_| Kind::Server).or(manifest.kind.filter(|kind| kind.is_program()));
            description = description.as_kind(kind.unwrap_or(description.kind));
            if description.kind == Kind::Server {
                description.listing.about.keep = manifest.sdk.map(|sdk| sdk.keep);
            }
        }
        Ok(Build { path: path.to_owned(), digest, description, own_files, code })
    }

    /// Takes the code out of the cache ahead of its first call, so that the call neither waits for that nor depends on
    /// the cache still having it. Past the budget of descriptors, that is left to the call.
    pub(super) async fn hold_ready(&self, build: &Arc<Build>, limits: &Limits) -> Result<()> {
        if !self.has_place_for(&build.code) {
            build.code.forget_code_if_cached();
            return Ok(());
        }
        if limits.isolation == Isolation::Shared {
            self.local_executor(build, limits).await?;
        } else {
            self.code_file(build, limits).await?;
        }
        build.code.forget_code();
        Ok(())
    }

    fn has_place_for(&self, code: &NativeCode) -> bool {
        let take = || self.held_ready.clone().charge(1).map(|place| code.place.get_or_init(|| place));
        code.place.get().or_else(take).is_some()
    }

    /// Loads the code into this process, on first use.
    pub(crate) async fn local_executor(&self, build: &Arc<Build>, limits: &Limits) -> Result<Arc<LocalExecutor>> {
        if let Some(executor) = build.code.local_executor.get() {
            return Ok(executor.clone());
        }
        let load = async || {
            check_isolation(build.description.engine, limits).map_err(anyhow::Error::msg)?;
            let compiled = self.compiled(build, limits).await?;
            let (host, build) = (self.host.clone(), build.clone());
            let link = move || LocalExecutor::new(&host, &compiled.load(&host)?, &build.description).map(Arc::new);
            spawn_blocking(link).await?
        };
        Box::pin(build.code.local_executor.get_or_try_init(load)).await.cloned()
    }

    /// The code in a file that has no name and cannot be written, for a worker. This process never looks into it.
    pub(crate) async fn code_file(&self, build: &Build, limits: &Limits) -> Result<(File, EngineKind)> {
        if let Some(file) = &*build.code.baseline.lock() {
            return Ok((file.try_clone()?, EngineKind::Baseline));
        }
        Ok((self.optimised_file(build, limits).await?, build.description.engine))
    }

    async fn optimised_file(&self, build: &Build, limits: &Limits) -> Result<File> {
        let mut held = build.code.file.lock().await;
        if let Some(file) = &*held {
            return Ok(file.try_clone()?);
        }
        let compiled = self.compiled(build, limits).await?;
        let file = spawn_blocking(|| compiled.into_nameless_file()).await??;
        *held = self.has_place_for(&build.code).then(|| file.try_clone()).transpose()?;
        Ok(file)
    }

    /// The optimised code. The file is compiled if the cache has no sound entry for it.
    async fn compiled(&self, build: &Build, limits: &Limits) -> Result<Compiled> {
        let found = async || {
            let (cache, digest) = (self.cache.clone(), build.code.digest.clone());
            let cached = spawn_blocking(move || cache?.code(&digest).map(Compiled::Copy)).await?;
            anyhow::Ok(cached.or_else(|| build.code.code_in_memory()))
        };
        if let Some(compiled) = found().await? {
            return Ok(compiled);
        }
        self.compile_optimised(&build.code, &build.path, None, limits)
            .await
            .context("the cache does not have its code")?;
        let compiled = found().await?.context("a fresh build has its code");
        build.code.forget_code_if_cached();
        compiled
    }

    fn is_compiling(&self) -> bool {
        self.compilers.available_permits() < COMPILERS
    }

    async fn compile_optimised(
        &self,
        code: &Arc<NativeCode>,
        path: &Path,
        bytes: Option<Bytes>,
        limits: &Limits,
    ) -> Result<Description> {
        if code.length > SLOW_TO_COMPILE {
            tracing::info!("compiling {}, which takes a while the first time", super::shown(path));
        }
        let (description, native) = self.compile(EngineKind::Standard, code, path, bytes, limits).await?;
        let (cache, code, path) = (self.cache.clone(), code.clone(), path.to_owned());
        let store = move || {
            // The baseline code goes first, so that no other entry has to make room in its place.
            cache.iter().for_each(|cache| cache.remove(&baseline_key(&code.digest)));
            let stored = cache.map(|cache| cache.store(&code.digest, &description, &native));
            if let Some(Err(error)) = &stored {
                tracing::warn!("{} is not cached: {error:#}", super::shown(&path));
            }
            *code.fresh.lock() = Some((native, matches!(stored, Some(Ok(())))));
            description
        };
        Ok(spawn_blocking(store).await?)
    }

    /// Without `bytes` it reads the file at `path`. The compiler gets none of the file's own files.
    async fn compile(
        &self,
        engine: EngineKind,
        code: &NativeCode,
        path: &Path,
        bytes: Option<Bytes>,
        limits: &Limits,
    ) -> Result<(Description, Bytes)> {
        let _turn = self.compilers.acquire().await?;
        let wasm = match bytes {
            Some(bytes) => bytes.slice(..code.length),
            None => {
                let (mut file, digest) = (open(path, limits)?.take(code.length as u64), code.digest.clone());
                let read = move || {
                    let mut bytes = Vec::new();
                    file.read_to_end(&mut bytes)?;
                    ensure!(Digest::of(&bytes) == digest, "the file has changed");
                    Ok(Bytes::from(bytes))
                };
                spawn_blocking(read).await??
            }
        };
        if let Some(lacking) = confinement::lacking() {
            ensure!(limits.isolation == Isolation::Shared, "it is to run in a confined process, but {lacking}");
        }
        compiler::compile(&self.launcher, engine, &wasm, limits).await
    }
}

fn open(path: &Path, limits: &Limits) -> Result<File> {
    let (metadata, limit) = (path.metadata().context("it cannot be read")?, limits.max_component);
    ensure!(!metadata.is_dir(), "it is a folder; name one .wasm file");
    ensure!(metadata.is_file(), "it is a pipe or a device; use an ordinary file");
    ensure!(metadata.len() <= limit.0 as u64, "it is larger than {limit}; raise `max-component` if you trust the file");
    File::open(path).context("it cannot be read")
}
