//! Has a child process compile a file, and hears how that ended.

use crate::schema::vet_again;
use anyhow::{Context, Result, anyhow, bail};
use bytes::Bytes;
use std::io;
use std::time::Duration;
use toolcell_cell::Description;
use toolcell_cell::child::compiler::{Compiled, Described};
use toolcell_cell::child::{Child, Launcher, Role};
use toolcell_core::json::AsJson;
use toolcell_core::{Count, Limits, system, text};

const MAX_DESCRIPTION: usize = 16 << 20;
/// The child has this much before its own limit starts to count.
const OWN_MEMORY: usize = 192 << 20;

/// The child runs the guest once it has sent the code, so the description that follows is not taken on trust.
pub(super) async fn compile(launcher: &Launcher, file: &[u8], limits: &Limits) -> Result<(Description, Bytes)> {
    let mut child = launcher.start(Role::Compiler, None).await.context("the compiler cannot be started")?;
    let overgrown = exceeds(child.process.id().unwrap_or_default(), limits.compile_memory.0.saturating_add(OWN_MEMORY));
    let (time, memory) = (limits.compile_timeout, limits.compile_memory);
    let ended = tokio::select! {
        ended = tokio::time::timeout(time.0, exchange(&mut child, file, limits)) => ended,
        () = overgrown => bail!("the compiler took more than {memory}; raise `compile-memory` if you trust the file"),
    };
    let Ok(ended) = ended else {
        bail!("compiling it took longer than {time}; raise `compile-timeout` if you trust the file");
    };
    let Ok(built) = ended else {
        let _ = child.process.start_kill();
        let status = child.process.wait().await?;
        bail!(
            "the compiler died ({status}), most likely for want of more than {memory}; raise `compile-memory` if you trust the file"
        );
    };
    let (description, code) = built.map_err(|why| anyhow!(text::line(&why, 2000)))?;
    Ok((tokio::task::spawn_blocking(|| vet_again(description)).await?, code))
}

async fn exchange(child: &mut Child, file: &[u8], limits: &Limits) -> io::Result<Result<(Description, Bytes), String>> {
    let max_output = limits.max_output.max(Limits::default().max_output);
    let for_describing = Limits { max_calls: Count(1), max_kept: Count(1), max_output, ..limits.clone() };
    child.sender.send(&AsJson(for_describing)).await?;
    child.sender.send(&serde_bytes::Bytes::new(file)).await?;
    let code = match child.receiver.receive::<Compiled>(limits.compile_memory.0).await? {
        Ok(code) => code.into_vec().into(),
        Err(why) => return Ok(Err(why)),
    };
    let described: Described = child.receiver.receive(MAX_DESCRIPTION).await?;
    Ok(described.map(|AsJson(description)| (description, code)))
}

/// The child limits its own memory, but one that has been taken over can get around that.
async fn exceeds(process: u32, limit: usize) {
    let held = || system::private_memory(&std::fs::read_to_string(format!("/proc/{process}/status")).ok()?);
    while held().is_none_or(|bytes| bytes <= limit) {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
