//! Runs [`super::compiler_process`], and hears how it ended.

use super::compiler_process::Described;
use crate::config::Limits;
use crate::guest::Description;
use crate::runtime::child_process;
use anyhow::{Context, Result, anyhow, bail};
use std::path::Path;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};

/// `program` is toolcell's binary.
pub(super) async fn compile(program: &Path, file: &[u8], limits: &Limits) -> Result<(Description, Vec<u8>)> {
    let mut command = child_process::command(program, "compile");
    command.arg("--max-calls=1").args([
        format!("--timeout={}", limits.timeout),
        format!("--memory={}", limits.memory),
        format!("--max-output={}", limits.max_output.max(Limits::default().max_output)),
        format!("--max-handles={}", limits.max_handles),
        format!("--compile-memory={}", limits.compile_memory),
    ]);
    let mut child = command.spawn().context("the compiler cannot be started")?;

    let (mut stdin, stdout) = child.stdin.take().zip(child.stdout.take()).context("the compiler has no pipes")?;
    let mut described = String::new();
    let mut code = Vec::new();
    let exchange = async {
        // If the child has died, its status says more than a broken pipe does.
        let _ = stdin.write_all(file).await;
        drop(stdin);
        let mut stdout = BufReader::new(stdout.take(limits.compile_memory.0 as u64));
        stdout.read_line(&mut described).await?;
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
    let described: Described = serde_json::from_str(&described).context("the compiler's answer cannot be read")?;
    Ok((described.map_err(|why| anyhow!(why))?, code))
}
