//! One version of one file: its description at once, and its code when that is needed.

use super::cache::Cache;
use super::compiler;
use crate::config::Digest;
use crate::config::{Limits, cache_dir};
use crate::guest::{Code, Description, GuestHost, Program};
use anyhow::{Context, Result, ensure};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use tokio::sync::{OnceCell, Semaphore};
use tokio::task::spawn_blocking;

const SLOW_TO_COMPILE: usize = 2 << 20;

pub struct Build {
    pub path: PathBuf,
    pub digest: Digest,
    pub description: Description,
    program: OnceCell<Program>,
}

pub struct Builder {
    pub host: Arc<GuestHost>,
    cache: Option<Arc<Cache>>,
    compiler: PathBuf,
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
            Some((digest, description)) => {
                Ok(Build { path: path.to_owned(), digest, description, program: OnceCell::new() })
            }
            None => self.compile(path, limits).await,
        }
    }

    /// Loads the code on first use, and compiles it again if its cache entry is gone or damaged.
    pub async fn program<'a>(&self, build: &'a Arc<Build>, limits: &Limits) -> Result<&'a Program> {
        if let Some(program) = build.program.get() {
            return Ok(program);
        }
        let load = async || {
            let host = self.host.clone();
            let cache = self.cache.clone();
            let this = build.clone();
            let cached = spawn_blocking(move || {
                let code = cache?.code(host.sandbox.engine(), &this.digest)?;
                Some(host.link(&code, &this.description))
            });
            if let Some(program) = cached.await? {
                return program;
            }
            let again = self.compile(&build.path, limits).await?;
            ensure!(again.digest == build.digest, "its cache entry is gone, and the file has changed");
            again.program.into_inner().context("a fresh build has its code")
        };
        Box::pin(build.program.get_or_try_init(load)).await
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
        let (description, code) = compiler::compile(&self.compiler, bytes, limits).await?;
        let host = self.host.clone();
        let cache = self.cache.clone();
        let path = path.to_owned();
        spawn_blocking(move || {
            let engine = host.sandbox.engine();
            let mapped = cache.and_then(|cache| {
                let stored = cache.store(&digest, &description, &code);
                stored.inspect_err(|error| tracing::warn!("{} is not cached: {error:#}", super::shown(&path))).ok()?;
                cache.code(engine, &digest)
            });
            #[expect(unsafe_code, reason = "Wasmtime cannot check native code")]
            // SAFETY: our own binary wrote these bytes to our own pipe, with the same engine settings.
            let code = mapped.map_or_else(|| unsafe { Code::deserialize(engine, &code) }, Ok)?;
            let program = host.link(&code, &description)?;
            Ok(Build { path, digest, description, program: program.into() })
        })
        .await?
    }
}

fn open(path: &Path, limits: &Limits) -> Result<std::io::Take<File>> {
    let (metadata, limit) = (path.metadata().context("it cannot be read")?, limits.max_component);
    ensure!(!metadata.is_dir(), "it is a folder; name one .wasm file");
    ensure!(metadata.is_file(), "it is a pipe or a device; use an ordinary file");
    ensure!(metadata.len() <= limit.0 as u64, "it is larger than {limit}; raise `max-component` if you trust the file");
    Ok(File::open(path).context("it cannot be read")?.take(limit.0 as u64))
}
