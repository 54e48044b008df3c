//! The server's end: the one way in which a child is started.

use super::channel::{self, Receiver, Sender};
use super::role::Role;
use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::process::Stdio;
use std::sync::mpsc;
use tokio::process::Command;
use tokio::runtime::Handle;
use tokio::sync::oneshot;
use toolcell_core::{Supervisor, failpoint, system};

type Job = Box<dyn FnOnce() + Send>;

/// Starts children from a thread of its own. The kernel ends a child when the thread that started it ends, and the
/// threads of a runtime come and go.
#[derive(Clone)]
pub struct Launcher {
    pub program: PathBuf,
    jobs: mpsc::Sender<Job>,
}

/// The process is killed when it is dropped.
pub struct Child {
    pub process: tokio::process::Child,
    pub sender: Sender,
    pub receiver: Receiver,
}

impl Launcher {
    /// `program` must turn into a child when its command line says so. The children end with the last clone of this.
    pub fn new(program: PathBuf, supervisor: &Supervisor) -> io::Result<Self> {
        let (jobs, queue) = mpsc::channel::<Job>();
        supervisor.thread("launcher", move || {
            queue.into_iter().for_each(|job| job());
            Ok(())
        })?;
        Ok(Self { program, jobs })
    }

    /// The child has no variables and no open files of the server's. A worker gets its `code` in place of stdout.
    pub async fn start(&self, role: Role, code: Option<File>) -> io::Result<Child> {
        let mut command = Command::new(&self.program);
        command.args(role.arguments()).arg(std::process::id().to_string()).args(failpoint::named());
        // The environment holds secrets. Windows cannot start a program without this one variable.
        command.env_clear().envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
        if role != Role::Worker {
            // Left alone mimalloc reserves a gibibyte at once, which a `MemoryLimit` would not count.
            command.env("MIMALLOC_ARENA_RESERVE", "32MiB");
            // Once it is confined, a child cannot read how many cores its control group has.
            command.env("RAYON_NUM_THREADS", system::cores().to_string());
        }
        command.stdout(code.map_or_else(Stdio::null, Stdio::from)).stderr(Stdio::null()).kill_on_drop(true);

        let (runtime, (answer, started)) = (Handle::current(), oneshot::channel());
        let job = move || {
            let _context = runtime.enter();
            let _ = answer.send(spawn(command));
        };
        self.jobs.send(Box::new(job)).map_err(|_| io::ErrorKind::BrokenPipe)?;
        started.await.map_err(|_| io::ErrorKind::BrokenPipe)?
    }
}

/// One socket serves for both directions, so a child costs the server few descriptors.
#[cfg(unix)]
fn spawn(mut command: Command) -> io::Result<Child> {
    keep_descriptors_from_children();
    let (ours, theirs) = std::os::unix::net::UnixStream::pair()?;
    // In a group of its own the child does not get Ctrl-C, which is for the server.
    let process = command.stdin(std::os::fd::OwnedFd::from(theirs)).process_group(0).spawn()?;
    ours.set_nonblocking(true)?;
    let (input, output) = tokio::net::UnixStream::from_std(ours)?.into_split();
    let (sender, receiver) = channel::open(input, output);
    Ok(Child { process, sender, receiver })
}

#[cfg(not(unix))]
fn spawn(mut command: Command) -> io::Result<Child> {
    let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
    let (input, output) = process.stdout.take().zip(process.stdin.take()).ok_or(io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = channel::open(input, output);
    Ok(Child { process, sender, receiver })
}

/// Marks every descriptor close-on-exec, as Rust does for its own. This program's parent may have left others open.
///
/// A kernel that is too old for this has no Landlock either, and then no worker is started.
pub fn keep_descriptors_from_children() {
    #[cfg(target_os = "linux")]
    #[expect(unsafe_code, reason = "neither the standard library nor rustix wraps this system call")]
    // SAFETY: with this flag the call closes nothing, so every owner keeps its descriptor.
    unsafe {
        libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC)
    };
}
