//! Runs a program of an author's toolchain.

use anyhow::{Result, anyhow, ensure};
use std::process::{Command, Stdio};

/// Gives its stdout. `install` says how to get the program if it is missing.
pub(super) fn run(command: &mut Command, install: &str) -> Result<Vec<u8>> {
    let name = command.get_program().to_string_lossy().into_owned();
    let output = command.stdin(Stdio::null()).stderr(Stdio::inherit()).output();
    let output = output.map_err(|error| anyhow!("cannot run `{name}` ({error}); install {install}"))?;
    ensure!(output.status.success(), "the build failed, for the reason above");
    Ok(output.stdout)
}

pub(super) fn succeeds(program: &str, arguments: &[&str]) -> bool {
    Command::new(program).args(arguments).output().is_ok_and(|output| output.status.success())
}
