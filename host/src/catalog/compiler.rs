//! Runs [`super::child`], and hears how it ended.

use super::child::Verdict;
use crate::config::Limits;
use crate::guest::Description;
use anyhow::{Context, Result, anyhow, bail};
use std::path::Path;
use std::process::Stdio;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

/// `program` is toolcell's binary.
pub(super) async fn compile(program: &Path, file: &[u8], limits: &Limits) -> Result<(Description, Vec<u8>)> {
    let mut command = tokio::process::Command::new(program);
    command.args(["compile", "--max-calls=1"]).args([
        format!("--timeout={}", limits.timeout),
        format!("--memory={}", limits.memory),
        format!("--max-output={}", limits.max_output.max(Limits::default().max_output)),
        format!("--max-handles={}", limits.max_handles),
        format!("--compile-memory={}", limits.compile_memory),
    ]);
    // The environment holds secrets. Windows cannot start a program without this one variable.
    command.env_clear().envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    // Left alone the allocator reserves a gibibyte at once, which `compile-memory` would not count.
    command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true);
    // Ctrl-C is for the server, which then ends the child itself.
    #[cfg(unix)]
    command.process_group(0);
    let mut child = command.spawn().context("the compiler cannot be started")?;

    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("the compiler has no pipes")?;
    let (mut verdict, mut code) = (String::new(), Vec::new());
    let exchange = async {
        // If the child has died, its status says more than a broken pipe does.
        let _ = stdin.write_all(file).await;
        drop(stdin);
        let mut stdout = BufReader::new(stdout.take(limits.compile_memory.0 as u64));
        stdout.read_line(&mut verdict).await?;
        stdout.read_to_end(&mut code).await?;
        drop(stdout);
        child.wait().await
    };
    let Ok(status) = tokio::time::timeout(limits.compile_timeout.0, exchange).await else {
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
    let verdict: Verdict = serde_json::from_str(&verdict).context("the compiler's answer cannot be read")?;
    Ok((verdict.map_err(|why| anyhow!(why))?, code))
}
