//! Makes a [`Build`] of a file, from the cache or by compiling it, and gets its code ready to run.

use super::build::{Build, Compiled};
use super::cache::Cache;
use super::compiler;
use crate::config::cache_dir;
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use toolcell_cell::child::{Launcher, confinement};
use toolcell_cell::{GuestHost, LocalExecutor};
use toolcell_core::{Budget, Digest, Isolation, Limits, Supervisor, system};

const SLOW_TO_COMPILE: usize = 2 << 20;
/// Code that is held ready costs a descriptor. It gets an eighth as many as the guests do, and no more than this.
const MAX_HELD_READY: usize = 1024;

pub(crate) struct Builder {
    pub(crate) launcher: Launcher,
    host: Arc<GuestHost>,
    cache: Option<Arc<Cache>>,
    readers: Semaphore,
    compilers: Semaphore,
    held_ready: Arc<Budget>,
}

impl Builder {
    /// `program` is the one that turns into toolcell's children.
    pub(crate) fn new(program: PathBuf, limits: &Limits, supervisor: &Supervisor) -> Result<Self> {
        // A write past `ulimit -f` must fail, and not end the process. The handler outlives what is dropped here.
        #[cfg(unix)]
        drop(tokio::signal::unix::signal(rustix::process::Signal::XFSZ.as_raw().into())?);
        let host = GuestHost::new(limits, supervisor)?;
        let cache = cache_dir().context("there is no cache directory; set XDG_CACHE_HOME");
        let cache = cache.and_then(|folder| Cache::open(folder, host.engine_hash(), limits.max_cache));
        let cache =
            cache.inspect_err(|error| tracing::warn!("going without a cache, so every start compiles: {error:#}"));
        Ok(Self {
            launcher: Launcher::new(program, supervisor)?,
            host: Arc::new(host),
            cache: cache.ok().map(Arc::new),
            readers: Semaphore::new(system::cores()),
            // Each uses every core. There are several so that a slow file does not hold up the rest.
            compilers: Semaphore::new(4),
            held_ready: Budget::new(MAX_HELD_READY.min(limits.total_descriptors.0 / 8)),
        })
    }

    pub(crate) async fn build(&self, path: &Path, limits: &Limits) -> Result<Build> {
        let cached = {
            let _turn = self.readers.acquire().await?;
            let (file, cache) = (open(path, limits)?, self.cache.clone());
            spawn_blocking(move || {
                let digest = Digest::read(file)?;
                anyhow::Ok(cache.and_then(|cache| cache.description(&digest)).map(|description| (digest, description)))
            })
            .await??
        };
        match cached {
            Some((digest, description)) => Ok(Build::new(path, digest, description, None)),
            None => self.compile(path, limits).await,
        }
    }

    /// Takes the code out of the cache ahead of its first call, so that the call neither waits for that nor depends on
    /// the cache still having it. Past the budget of descriptors, that is left to the call.
    pub(super) async fn hold_ready(&self, build: &Arc<Build>, limits: &Limits) -> Result<()> {
        let Some(place) = build.place.get().is_none().then(|| self.held_ready.clone().charge(1)) else { return Ok(()) };
        let Some(place) = place else {
            build.forget_code_if_cached();
            return Ok(());
        };
        if limits.isolation == Isolation::Shared {
            self.local_executor(build, limits).await?;
        } else {
            let file = self.code_file(build, limits).await?;
            build.code_file.get_or_init(|| file);
        }
        build.place.get_or_init(|| place);
        build.forget_code();
        Ok(())
    }

    /// Loads the code into this process, on first use.
    pub(crate) async fn local_executor(&self, build: &Arc<Build>, limits: &Limits) -> Result<Arc<LocalExecutor>> {
        if let Some(executor) = build.local_executor.get() {
            return Ok(executor.clone());
        }
        let load = async || {
            let compiled = self.compiled(build, limits).await?;
            let (host, build) = (self.host.clone(), build.clone());
            let link = move || LocalExecutor::new(&host, &compiled.load(&host)?, &build.description).map(Arc::new);
            spawn_blocking(link).await?
        };
        Box::pin(build.local_executor.get_or_try_init(load)).await.cloned()
    }

    /// The code in a file that has no name and cannot be written, for a worker. This process never looks into it.
    pub(crate) async fn code_file(&self, build: &Build, limits: &Limits) -> Result<File> {
        if let Some(file) = build.code_file.get() {
            return Ok(file.try_clone()?);
        }
        let compiled = self.compiled(build, limits).await?;
        Ok(spawn_blocking(|| compiled.into_nameless_file()).await??)
    }

    /// Compiles the file again if its cache entry is gone or damaged.
    async fn compiled(&self, build: &Build, limits: &Limits) -> Result<Compiled> {
        let cached = async || {
            let (cache, digest) = (self.cache.clone(), build.digest.clone());
            spawn_blocking(move || cache?.code(&digest).map(Compiled::Copy)).await
        };
        if let Some(compiled) = cached().await?.or_else(|| build.code_in_memory()) {
            return Ok(compiled);
        }
        let again = self.compile(&build.path, limits).await?;
        ensure!(again.digest == build.digest, "its cache entry is gone, and the file has changed");
        cached().await?.or_else(|| again.code_in_memory()).context("a fresh build has its code")
    }

    async fn compile(&self, path: &Path, limits: &Limits) -> Result<Build> {
        let _turn = self.compilers.acquire().await?;
        let mut file = open(path, limits)?;
        let (digest, bytes) = spawn_blocking(move || {
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes).map(|_| (Digest::of(&bytes), bytes))
        })
        .await??;
        self.compile_bytes(path, digest, &bytes, limits).await
    }

    /// `path` is where the file is, or will be.
    pub(crate) async fn compile_bytes(
        &self,
        path: &Path,
        digest: Digest,
        bytes: &[u8],
        limits: &Limits,
    ) -> Result<Build> {
        if bytes.len() > SLOW_TO_COMPILE {
            tracing::info!("compiling {}, which takes a while the first time", super::shown(path));
        }
        if let Some(lacking) = confinement::lacking() {
            ensure!(limits.isolation == Isolation::Shared, "it is to run in a confined process, but {lacking}");
        }
        let (description, code) = compiler::compile(&self.launcher, bytes, limits).await?;
        let cache = self.cache.clone();
        let path = path.to_owned();
        let store = move || {
            let stored = cache.map(|cache| cache.store(&digest, &description, &code));
            if let Some(Err(error)) = &stored {
                tracing::warn!("{} is not cached: {error:#}", super::shown(&path));
            }
            Build::new(&path, digest, description, Some((code, matches!(stored, Some(Ok(()))))))
        };
        Ok(spawn_blocking(store).await?)
    }
}

fn open(path: &Path, limits: &Limits) -> Result<std::io::Take<File>> {
    let (metadata, limit) = (path.metadata().context("it cannot be read")?, limits.max_component);
    ensure!(!metadata.is_dir(), "it is a folder; name one .wasm file");
    ensure!(metadata.is_file(), "it is a pipe or a device; use an ordinary file");
    ensure!(metadata.len() <= limit.0 as u64, "it is larger than {limit}; raise `max-component` if you trust the file");
    Ok(File::open(path).context("it cannot be read")?.take(limit.0 as u64))
}
