//! Has a child process compile a file, and hears how that ended.

use crate::schema::vet_again;
use anyhow::{Context, Result, bail};
use bytes::Bytes;
use std::io;
use std::time::Duration;
use toolcell_cell::child::compiler::{CompilerReply, Described};
use toolcell_cell::child::{Child, Launcher, Role};
use toolcell_cell::{Description, EngineKind};
use toolcell_core::json::AsJson;
use toolcell_core::{Count, Isolation, Limits, system, text};

const MAX_DESCRIPTION: usize = 16 << 20;
/// The child has this much before its own limit starts to count.
const OWN_MEMORY: usize = 192 << 20;

/// What a compiler has made of a file.
enum Outcome {
    Built(Box<Description>, Bytes),
    NeedsAsyncEngine,
    Refused(String),
}

/// Compiles with `engine`, or with the async one if the file turns out to need that.
///
/// The child runs the guest once it has sent the code, so the description that follows is not taken on trust.
pub(super) async fn compile(
    launcher: &Launcher,
    mut engine: EngineKind,
    file: &[u8],
    limits: &Limits,
) -> Result<(Description, Bytes)> {
    let mut outcome = run_compiler(launcher, engine, file, limits).await?;
    if let (Outcome::NeedsAsyncEngine, EngineKind::Standard) = (&outcome, engine) {
        engine = EngineKind::Async;
        check_isolation(engine, limits).map_err(anyhow::Error::msg)?;
        outcome = run_compiler(launcher, engine, file, limits).await?;
    }
    match outcome {
        Outcome::Built(mut description, code) => {
            description.engine = if engine == EngineKind::Baseline { EngineKind::Standard } else { engine };
            Ok((tokio::task::spawn_blocking(|| vet_again(*description)).await?, code))
        }
        Outcome::NeedsAsyncEngine => bail!("it needs an engine for WASI 0.3"),
        Outcome::Refused(why) => bail!(text::line(&why, 2000)),
    }
}

/// Says why code for this engine may not run under these limits.
pub(in crate::catalog) fn check_isolation(engine: EngineKind, limits: &Limits) -> Result<(), &'static str> {
    const WHY: &str = "it uses WASI 0.3, which Wasmtime calls experimental, so it runs only in a confined worker; \
        on Linux set `isolation = \"process\"`, or build it for WASI 0.2";
    if engine == EngineKind::Async && limits.isolation == Isolation::Shared { Err(WHY) } else { Ok(()) }
}

async fn run_compiler(launcher: &Launcher, engine: EngineKind, file: &[u8], limits: &Limits) -> Result<Outcome> {
    let mut child = launcher.start(Role::Compiler, None).await.context("the compiler cannot be started")?;
    let overgrown = exceeds(child.process.id().unwrap_or_default(), limits.compile_memory.0.saturating_add(OWN_MEMORY));
    let (time, memory) = (limits.compile_timeout, limits.compile_memory);
    let ended = tokio::select! {
        ended = tokio::time::timeout(time.0, exchange(&mut child, engine, file, limits)) => ended,
        () = overgrown => bail!("the compiler took more than {memory}; raise `compile-memory` if you trust the file"),
    };
    let Ok(ended) = ended else {
        bail!("compiling it took longer than {time}; raise `compile-timeout` if you trust the file");
    };
    let Ok(outcome) = ended else {
        let _ = child.process.start_kill();
        let status = child.process.wait().await?;
        bail!(
            "the compiler died ({status}), most likely for want of more than {memory}; raise `compile-memory` if you trust the file"
        );
    };
    Ok(outcome)
}

async fn exchange(child: &mut Child, engine: EngineKind, file: &[u8], limits: &Limits) -> io::Result<Outcome> {
    let max_output = limits.max_output.max(Limits::default().max_output);
    let for_describing = Limits { max_calls: Count(1), max_kept: Count(1), max_output, ..limits.clone() };
    child.sender.send(&(engine, AsJson(for_describing))).await?;
    child.sender.send(&serde_bytes::Bytes::new(file)).await?;
    let code = match child.receiver.receive::<CompilerReply>(limits.compile_memory.0).await? {
        CompilerReply::Code(code) => code.into_vec().into(),
        CompilerReply::NeedsAsyncEngine => return Ok(Outcome::NeedsAsyncEngine),
        CompilerReply::Refused(why) => return Ok(Outcome::Refused(why)),
    };
    let described: Described = child.receiver.receive(MAX_DESCRIPTION).await?;
    Ok(described.map_or_else(Outcome::Refused, |AsJson(description)| Outcome::Built(description.into(), code)))
}

/// The child limits its own memory, but one that has been taken over can get around that.
async fn exceeds(process: u32, limit: usize) {
    let held = || system::private_memory(&std::fs::read_to_string(format!("/proc/{process}/status")).ok()?);
    while held().is_none_or(|bytes| bytes <= limit) {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
