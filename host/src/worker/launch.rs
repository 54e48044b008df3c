//! Starts a worker process, and hands it all that it will ever have.

use super::frames::{Setup, Started};
use super::wire;
use crate::catalog::{Builder, Component};
use crate::config::WorkerSettings;
use crate::guest::{Description, Kind, Listing};
use crate::runtime::{child_process, failpoint};
use crate::sandbox::ScratchFolder;
use crate::text;
use anyhow::{Context, Result, anyhow, ensure};
use std::fs::File;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite, BufReader};
use tokio::process::Child;

const PATIENCE: Duration = Duration::from_secs(30);
const MAX_FIRST_FRAME: usize = 64 * 1024;

pub(super) type Input = BufReader<Box<dyn AsyncRead + Send + Unpin>>;
pub(super) type Output = Box<dyn AsyncWrite + Send + Unpin>;

/// A worker that is confined, and has loaded its code.
pub(super) struct Launched {
    pub(super) process: Child,
    pub(super) input: Input,
    pub(super) output: Output,
    pub(super) scratch: Option<ScratchFolder>,
}

pub(super) async fn launch(builder: &Builder, component: &Component) -> Result<Launched> {
    let limits = component.policy.limits();
    let code = builder.code_file(&component.build, limits).await?;
    let description = &component.build.description;
    let scratch = match description.kind {
        // Most commands get by without one, and any other is told when it needs it.
        Kind::Command => tokio::task::spawn_blocking(ScratchFolder::create).await?.ok(),
        _ => None,
    };
    let (settings, folders) = WorkerSettings::of(&component.policy.settings);
    let setup = Setup {
        name: component.policy.name.to_string(),
        settings,
        description: Description {
            kind: description.kind,
            functions: description.functions.clone(),
            endpoint: description.endpoint.clone(),
            imports: Vec::new(),
            listing: Listing::default(),
            notes: Vec::new(),
        },
        scratch: scratch.as_ref().map(|folder| folder.path.clone()),
        failpoint: failpoint::named(),
    };
    let mut command = child_process::without_environment(&builder.compiler, "work");
    command.args(limits.flags_for_child()).current_dir("/");
    let files: Vec<_> = [code].into_iter().chain(folders).collect();
    let start = async {
        let (process, mut input, output) = spawn(command, &serde_json::to_vec(&setup)?, &files).await?;
        let (_, length) = wire::read_header(&mut input).await.context("it ended before it was ready")?;
        ensure!(length <= MAX_FIRST_FRAME, "it sent a frame that cannot be read");
        let started: Started = postcard::from_bytes(&wire::read_body(&mut input, length).await?)?;
        started.map_err(|why| anyhow!(text::line(&why, 1000)))?;
        Ok(Launched { process, input, output, scratch })
    };
    tokio::time::timeout(PATIENCE, start).await.with_context(|| format!("it was not ready within {PATIENCE:?}"))?
}

/// The worker's stdin is a socket, over which it gets `setup` and then each file with one byte.
#[cfg(target_os = "linux")]
async fn spawn(mut command: tokio::process::Command, setup: &[u8], files: &[&File]) -> Result<(Child, Input, Output)> {
    use rustix::net::{SendAncillaryBuffer, SendAncillaryMessage, SendFlags, sendmsg};
    use std::os::fd::{AsFd, OwnedFd};
    use tokio::io::{AsyncWriteExt, Interest};

    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    let process = command.stdin(OwnedFd::from(theirs)).spawn()?;
    // The command has the worker's end, and its death would not show while that is open.
    drop(command);
    ours.set_nonblocking(true)?;
    let mut socket = tokio::net::UnixStream::from_std(ours)?;
    socket.write_u64_le(setup.len() as u64).await?;
    socket.write_all(setup).await?;
    for file in files {
        let send = || {
            let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
            let mut control = SendAncillaryBuffer::new(&mut space);
            let descriptors = [file.as_fd()];
            control.push(SendAncillaryMessage::ScmRights(&descriptors));
            Ok(sendmsg(&socket, &[std::io::IoSlice::new(&[0])], &mut control, SendFlags::NOSIGNAL)?)
        };
        socket.async_io(Interest::WRITABLE, send).await?;
    }
    let (input, output) = socket.into_split();
    Ok((process, BufReader::with_capacity(wire::BUFFER, Box::new(input)), Box::new(output)))
}

#[cfg(not(target_os = "linux"))]
async fn spawn(_: tokio::process::Command, _: &[u8], _: &[&File]) -> Result<(Child, Input, Output)> {
    anyhow::bail!("only Linux has workers")
}
