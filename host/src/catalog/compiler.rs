//! Runs [`super::compiler_process`], and hears how it ended.

use super::compiler_process::Described;
use crate::config::{Count, Limits};
use crate::guest::Description;
use crate::runtime::{child_process, failpoint, system};
use crate::text;
use anyhow::{Context, Result, anyhow, bail};
use std::path::Path;
use std::time::Duration;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

const MAX_DESCRIPTION: u64 = 16 << 20;
/// The child has this much before its own limit starts to count.
const OWN_MEMORY: usize = 192 << 20;

/// `program` is toolcell's binary. The child runs the guest, so nothing that it sends is taken on trust.
pub(super) async fn compile(program: &Path, file: &[u8], limits: &Limits) -> Result<(Description, Vec<u8>)> {
    let mut command = child_process::command(program, "compile");
    let max_output = limits.max_output.max(Limits::default().max_output);
    let total_memory = limits.total_memory.max(limits.memory);
    command.args(
        Limits { max_calls: Count(1), max_kept: Count(1), max_output, total_memory, ..limits.clone() }
            .flags_for_child(),
    );
    // Once it is confined, it cannot read how many cores its control group has.
    command.env("RAYON_NUM_THREADS", system::cores().to_string());
    command.envs(failpoint::named().map(|name| (failpoint::VARIABLE, name)));
    let mut child = command.spawn().context("the compiler cannot be started")?;

    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("the compiler has no pipes")?;
    let overgrown = exceeds(child.id().unwrap_or_default(), limits.compile_memory.0.saturating_add(OWN_MEMORY));
    let mut described = String::new();
    let mut code = Vec::new();
    let exchange = async {
        // If the child has died, its status says more than a broken pipe does.
        let _ = stdin.write_all(file).await;
        drop(stdin);
        let mut stdout = BufReader::new(stdout.take(limits.compile_memory.0 as u64));
        (&mut stdout).take(MAX_DESCRIPTION).read_line(&mut described).await?;
        stdout.read_to_end(&mut code).await?;
        drop(stdout);
        child.wait().await
    };
    let ended = tokio::select! {
        ended = tokio::time::timeout(limits.compile_timeout.0, exchange) => ended,
        () = overgrown => bail!("the compiler took more than {}; raise `compile-memory` if you trust the file", limits.compile_memory),
    };
    let Ok(status) = ended else {
        bail!(
            "compiling it took longer than {}; raise `compile-timeout` if you trust the file",
            limits.compile_timeout
        );
    };
    let status = status?;
    if !status.success() {
        let limit = limits.compile_memory;
        bail!(
            "the compiler died ({status}), most likely for want of more than {limit}; raise `compile-memory` if you trust the file"
        );
    }
    let described: Described = serde_json::from_str(&described).context("the compiler's answer cannot be read")?;
    let description = described.map_err(|why| anyhow!(text::line(&why, 2000)))?;
    Ok((tokio::task::spawn_blocking(|| description.vetted()).await?, code))
}

/// The child limits its own memory, but one that has been taken over can get around that.
async fn exceeds(process: u32, limit: usize) {
    let held = || system::private_memory(&std::fs::read_to_string(format!("/proc/{process}/status")).ok()?);
    while held().is_none_or(|bytes| bytes <= limit) {
        tokio::time::sleep(Duration::from_millis(250)).await;
    }
}
