//! One version of one file: its description at once, and its code when that is needed.

use super::cache::Cache;
use super::compiler;
use crate::config::Digest;
use crate::config::{Isolation, Limits, cache_dir};
use crate::guest::{Code, Description, GuestHost, Program};
use crate::runtime::confinement;
use anyhow::{Context, Result, ensure};
use parking_lot::Mutex;
use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Once};
use tempfile::NamedTempFile;
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::spawn_blocking;

const SLOW_TO_COMPILE: usize = 2 << 20;

pub struct Build {
    pub path: PathBuf,
    pub digest: Digest,
    pub description: Description,
    /// What the compiler has just made, until it is first needed. The cache may have no room for it.
    fresh: Mutex<Option<Vec<u8>>>,
    program: OnceCell<Program>,
    code_file: OnceCell<File>,
}

/// Native code that nobody can change.
enum Compiled {
    Copy(NamedTempFile),
    Bytes(Vec<u8>),
}

impl Build {
    fn new(path: &Path, digest: Digest, description: Description, fresh: Option<Vec<u8>>) -> Self {
        let path = path.to_owned();
        Self {
            path,
            digest,
            description,
            fresh: Mutex::new(fresh),
            program: OnceCell::new(),
            code_file: OnceCell::new(),
        }
    }

    pub(super) fn is_fresh(&self) -> bool {
        self.fresh.lock().is_some()
    }
}

pub struct Builder {
    pub host: Arc<GuestHost>,
    cache: Option<Arc<Cache>>,
    /// This is toolcell's binary.
    pub compiler: PathBuf,
    readers: Semaphore,
    compilers: Semaphore,
}

impl Builder {
    /// `compiler` is toolcell's binary.
    pub fn new(host: GuestHost, compiler: PathBuf, limits: &Limits) -> Self {
        let cache = cache_dir().context("there is no cache directory; set XDG_CACHE_HOME");
        let cache = cache.and_then(|folder| Cache::open(folder, host.sandbox.engine(), limits.max_cache));
        let cache =
            cache.inspect_err(|error| tracing::warn!("going without a cache, so every start compiles: {error:#}"));
        let cores = crate::runtime::system::cores();
        Self {
            host: Arc::new(host),
            cache: cache.ok().map(Arc::new),
            compiler,
            readers: Semaphore::new(cores),
            // Each uses every core. There are several so that a slow file does not hold up the rest.
            compilers: Semaphore::new(4),
        }
    }

    pub async fn build(&self, path: &Path, limits: &Limits) -> Result<Build> {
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

    /// Gets the code ready for the process that will run it.
    pub(super) async fn prepare(&self, build: &Arc<Build>, limits: &Limits) -> Result<()> {
        match limits.isolation {
            Isolation::Shared => self.program(build, limits).await.map(drop),
            Isolation::Process => self.code_file(build, limits).await.map(drop),
        }
    }

    /// Loads the code into this process, on first use.
    pub async fn program<'a>(&self, build: &'a Arc<Build>, limits: &Limits) -> Result<&'a Program> {
        if let Some(program) = build.program.get() {
            return Ok(program);
        }
        let load = async || {
            let compiled = self.compiled(build, limits).await?;
            let (host, build) = (self.host.clone(), build.clone());
            spawn_blocking(move || host.link(&load(&compiled, &host)?, &build.description)).await?
        };
        Box::pin(build.program.get_or_try_init(load)).await
    }

    /// The code in a file that has no name and cannot be written, for workers. This process never looks into it.
    pub async fn code_file<'a>(&self, build: &'a Arc<Build>, limits: &Limits) -> Result<&'a File> {
        let open = async || {
            let compiled = self.compiled(build, limits).await?;
            let open = || match compiled {
                Compiled::Copy(copy) => File::open(copy.path()),
                Compiled::Bytes(bytes) => {
                    let mut copy = tempfile::Builder::new().suffix(".code.tmp").tempfile()?;
                    copy.write_all(&bytes).and_then(|()| File::open(copy.path()))
                }
            };
            anyhow::Ok(spawn_blocking(open).await??)
        };
        build.code_file.get_or_try_init(open).await
    }

    /// Compiles the file again if its cache entry is gone or damaged.
    async fn compiled(&self, build: &Build, limits: &Limits) -> Result<Compiled> {
        let cached = async || {
            let (cache, digest) = (self.cache.clone(), build.digest.clone());
            spawn_blocking(move || cache?.code(&digest).map(Compiled::Copy)).await
        };
        let from_cache = cached().await?;
        let fresh = build.fresh.lock().take();
        if let Some(compiled) = from_cache.or(fresh.map(Compiled::Bytes)) {
            return Ok(compiled);
        }
        let again = self.compile(&build.path, limits).await?;
        ensure!(again.digest == build.digest, "its cache entry is gone, and the file has changed");
        cached().await?.or(again.fresh.into_inner().map(Compiled::Bytes)).context("a fresh build has its code")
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
    pub async fn compile_bytes(&self, path: &Path, digest: Digest, bytes: &[u8], limits: &Limits) -> Result<Build> {
        if bytes.len() > SLOW_TO_COMPILE {
            tracing::info!("compiling {}, which takes a while the first time", super::shown(path));
        }
        if let Some(lacking) = confinement::lacking() {
            ensure!(limits.isolation == Isolation::Shared, "it is to run in a confined process, but {lacking}");
            static NOTE: Once = Once::new();
            NOTE.call_once(|| tracing::info!("the compiler is not fully confined, as {lacking}"));
        }
        let (description, code) = compiler::compile(&self.compiler, bytes, limits).await?;
        let cache = self.cache.clone();
        let path = path.to_owned();
        let store = move || {
            if let Some(Err(error)) = cache.map(|cache| cache.store(&digest, &description, &code)) {
                tracing::warn!("{} is not cached: {error:#}", super::shown(&path));
            }
            Build::new(&path, digest, description, Some(code))
        };
        Ok(spawn_blocking(store).await?)
    }
}

#[expect(unsafe_code, reason = "Wasmtime cannot check native code")]
fn load(compiled: &Compiled, host: &GuestHost) -> Result<Code> {
    let engine = host.sandbox.engine();
    // SAFETY: these are the bytes that our own compiler wrote, with the same engine settings: from its pipe, or from a
    // folder that only this user can write and no grant can cover, with their checksum. The copy loses its name next.
    Ok(unsafe {
        match compiled {
            // Windows cannot remove a file that is mapped, so each start would leave a copy behind.
            Compiled::Copy(copy) if cfg!(windows) => Code::deserialize(engine, &std::fs::read(copy.path())?),
            Compiled::Copy(copy) => Code::map_file(engine, copy.path()),
            Compiled::Bytes(bytes) => Code::deserialize(engine, bytes),
        }
    }?)
}

fn open(path: &Path, limits: &Limits) -> Result<std::io::Take<File>> {
    let (metadata, limit) = (path.metadata().context("it cannot be read")?, limits.max_component);
    ensure!(!metadata.is_dir(), "it is a folder; name one .wasm file");
    ensure!(metadata.is_file(), "it is a pipe or a device; use an ordinary file");
    ensure!(metadata.len() <= limit.0 as u64, "it is larger than {limit}; raise `max-component` if you trust the file");
    Ok(File::open(path).context("it cannot be read")?.take(limit.0 as u64))
}
