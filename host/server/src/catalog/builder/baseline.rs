//! Serves a large file from a quick compile, and replaces that code once the optimising compiler is done.

use super::Builder;
use super::build::{Build, Compiled, NativeCode};
use crate::catalog::shown;
use anyhow::Result;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::task::spawn_blocking;
use toolcell_cell::{Description, EngineKind};
use toolcell_core::{Digest, Isolation, Limits};

/// The optimising compiler takes under a second over less code than this.
const WORTH_A_BASELINE: usize = 1 << 20;
/// The first calls, and the files that are still loading, have the processor to themselves for this long.
const HEAD_START: Duration = Duration::from_secs(2);

/// The code that a file may start with, if the cache does not have its optimised code.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum FirstTier {
    /// Whoever asks for this must see to [`Builder::optimise`].
    Baseline,
    Optimised,
}

/// The cache keeps baseline code too, for a program that starts again before the optimised code is there.
pub(super) fn baseline_key(code: &Digest) -> Digest {
    Digest::of(format!("baseline of {code}").as_bytes())
}

impl Builder {
    /// It gives `None` if the file must wait for the optimising compiler, which also has the last word on a faulty one.
    pub(super) async fn start_with_baseline(
        &self,
        code: &NativeCode,
        path: &Path,
        limits: &Limits,
    ) -> Option<Description> {
        if code.length < WORTH_A_BASELINE || limits.isolation == Isolation::Shared {
            return None;
        }
        let load = async {
            let (description, compiled) = self.baseline(code, path, limits).await?;
            *code.baseline.lock() = Some(spawn_blocking(|| compiled.into_nameless_file()).await??);
            anyhow::Ok(description)
        };
        load.await.inspect_err(|error| tracing::debug!("{} gets no baseline code: {error:#}", shown(path))).ok()
    }

    async fn baseline(&self, code: &NativeCode, path: &Path, limits: &Limits) -> Result<(Description, Compiled)> {
        let (cache, key) = (self.cache.clone(), baseline_key(&code.digest));
        let cached = spawn_blocking({
            let (cache, key) = (cache.clone(), key.clone());
            move || cache.and_then(|cache| cache.description(&key).zip(cache.code(&key)))
        });
        if let Some((description, copy)) = cached.await? {
            return Ok((description, Compiled::Copy(copy)));
        }
        let (description, native) = self.compile(EngineKind::Baseline, code, path, None, limits).await?;
        let store = move || {
            let stored = cache.filter(|cache| cache.store(&key, &description, &native).is_ok());
            (description, stored.and_then(|cache| cache.code(&key)).map_or(Compiled::Bytes(native), Compiled::Copy))
        };
        Ok(spawn_blocking(store).await?)
    }

    /// Gives each worker that starts from then on the optimised code. If that cannot be made, the baseline code stays.
    pub(crate) async fn optimise(self: Arc<Self>, build: Arc<Build>, limits: Limits) {
        tokio::time::sleep(HEAD_START).await;
        let _turn = self.optimising.lock().await;
        while self.is_compiling() {
            tokio::time::sleep(HEAD_START).await;
        }
        // Another file with the same code may have had its turn.
        if !build.is_on_baseline() {
            return;
        }
        match self.optimised_file(&build, &limits).await {
            Ok(_) => {
                *build.code.baseline.lock() = None;
                if self.has_place_for(&build.code) {
                    build.code.forget_code();
                }
                tracing::info!("optimised {}", shown(&build.path));
            }
            Err(error) => tracing::warn!("{} keeps its slower, unoptimised code: {error:#}", shown(&build.path)),
        }
    }
}
