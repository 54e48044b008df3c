//! The worker process: it takes its files, confines itself, loads its code, and then runs calls until the host is gone.

mod link;
#[cfg(debug_assertions)]
mod mischief;
mod serve;

use super::frames::{Setup, Started};
use super::wire;
use crate::config::{ComponentName, Limits, Store, open_folder};
use crate::guest::schema::CheckerPool;
use crate::guest::{self, Code, GuestHost};
use crate::runtime::confinement::{self, Reachable};
use crate::runtime::lane::SlowLane;
use crate::runtime::{Supervisor, child_process, trimmer};
use crate::sandbox::{Sandbox, ScratchFolder};
use anyhow::{Result, ensure};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, recvmsg};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serve::Cells;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use tokio::runtime::Runtime;

/// The worker's runtimes and its code take this many descriptors beside those of its calls.
const OWN_DESCRIPTORS: usize = 64;

pub fn run(limits: Limits) -> Result<()> {
    // If the host died before this line, the worker ends as soon as it reads from its socket or writes to it.
    child_process::die_with_parent()?;
    confinement::close_inherited_descriptors()?;
    let mut socket = UnixStream::from(io::stdin().as_fd().try_clone_to_owned()?);
    let started = start(&mut socket, limits);
    let said: Started = started.as_ref().map(drop).map_err(|error| format!("{error:#}"));
    socket.write_all(&wire::encode(0, &said))?;
    let (cells, stream, [runtime, _slow_lane]) = started?;
    runtime.block_on(cells.serve(stream));
    // Nobody is left to wait for what still runs.
    std::process::exit(0)
}

fn start(socket: &mut UnixStream, limits: Limits) -> Result<(Arc<Cells>, tokio::net::UnixStream, [Runtime; 2])> {
    let setup = read_setup(socket)?;
    let code = receive_file(socket)?;
    let settings = Arc::new(setup.settings.resolve(limits.clone(), || receive_file(socket))?);
    let scratch = setup.scratch.as_deref().map(open_folder).transpose()?;
    setup.scratch.into_iter().for_each(ScratchFolder::make_all_in);
    let mut reachable = Reachable { readable: vec![&code], writable: scratch.iter().collect() };
    for folder in &settings.folders {
        if folder.write { &mut reachable.writable } else { &mut reachable.readable }.push(&folder.handle);
    }
    ensure!(confinement::lacking().is_none(), "the kernel no longer has what confines it");
    let is_confined = !confinement::is_turned_off(setup.failpoint.as_deref());
    limit_resources(limits.total_descriptors.0 + settings.folders.len())?;
    if is_confined {
        confinement::restrict_files(&reachable)?;
    }

    let supervisor = Supervisor::default();
    let sandbox = Sandbox::new(&limits, Store::Sqlite(None), &supervisor)?;
    let policy = sandbox.policy(ComponentName::from_key(&setup.name), settings.clone());
    // The host checks the schemas, so no checker is ever started.
    let host = Arc::new(GuestHost::new(sandbox, CheckerPool::new(Default::default(), supervisor.clone()))?);
    let trim_soon = trimmer::start(&supervisor)?;
    let (slow_lane, slow_runtime) = SlowLane::start({
        let trim_soon = trim_soon.clone();
        move || {
            guest::tear_down_finished();
            trim_soon();
        }
    })?;
    let when_idle = {
        let host = host.clone();
        move || {
            guest::prepare_next(&host.sandbox);
            trim_soon();
        }
    };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().on_thread_park(when_idle).build()?;
    let stream = socket.try_clone()?;
    stream.set_nonblocking(true)?;
    let stream = runtime.block_on(async { tokio::net::UnixStream::from_std(stream) })?;
    if is_confined {
        confinement::restrict_system_calls(&reachable)?;
    }

    #[expect(unsafe_code, reason = "Wasmtime cannot check native code")]
    // SAFETY: the file has no name, and nobody has it open to write. If the compiler was taken over and wrote an
    // attacker's code, that runs here, which is what the confinement above is for.
    let code =
        unsafe { Code::map_file(host.sandbox.engine(), format!("/proc/self/fd/{}", code.as_raw_fd()).as_ref()) }?;
    let program = host.link(&code, &setup.description)?;
    Ok((Cells::new(host, program, policy, slow_lane, setup.failpoint), stream, [runtime, slow_runtime]))
}

fn read_setup(socket: &mut UnixStream) -> Result<Setup> {
    let mut length = [0; 8];
    socket.read_exact(&mut length)?;
    let mut json = vec![0; u64::from_le_bytes(length).try_into()?];
    socket.read_exact(&mut json)?;
    Ok(serde_json::from_slice(&json)?)
}

fn receive_file(socket: &UnixStream) -> io::Result<File> {
    let mut space = [std::mem::MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    recvmsg(socket, &mut [io::IoSliceMut::new(&mut [0])], &mut control, RecvFlags::CMSG_CLOEXEC)?;
    let descriptor = control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut descriptors) => descriptors.next(),
        _ => None,
    });
    descriptor.map(File::from).ok_or_else(|| io::Error::other("the host sent no file"))
}

fn limit_resources(descriptors: usize) -> io::Result<()> {
    let descriptors = (descriptors + OWN_DESCRIPTORS) as u64;
    let limits = [(Resource::Nofile, descriptors), (Resource::Memlock, 0), (Resource::Nice, 0), (Resource::Rtprio, 0)];
    for (resource, wanted) in limits {
        let limit = Some(wanted.min(getrlimit(resource).maximum.unwrap_or(u64::MAX)));
        setrlimit(resource, Rlimit { current: limit, maximum: limit })?;
    }
    Ok(())
}
