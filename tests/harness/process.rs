//! Child processes: what they log, what they use, and how they end.

use super::{PATIENCE, patiently, repository};
use rustix::process::{Pid, Signal, kill_process};
use std::process::{ExitStatus, Stdio};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::sync::watch;

/// A program that `scripts/install-programs` provides.
pub(crate) fn program(name: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(name);
    let path = format!("{}/target/programs/bin:{}:/usr/sbin", repository().display(), std::env::var("PATH").unwrap());
    command.env("PATH", path).env("NO_PROXY", "*").env("no_proxy", "*");
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

#[derive(Debug)]
pub(crate) struct Finished {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl Finished {
    /// The stdout of a run that must have succeeded.
    #[track_caller]
    pub(crate) fn succeeded(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self.stdout
    }

    /// The stderr of a run that must have failed, and not by a panic or a signal.
    #[track_caller]
    pub(crate) fn failed(self) -> String {
        assert!(matches!(self.code, Some(1 | 2)), "{self:?}");
        self.stderr
    }
}

pub(crate) async fn run(command: &mut Command) -> Finished {
    let what = format!("{:?}", command.as_std().get_program());
    let output = tokio::time::timeout(3 * PATIENCE, command.output()).await;
    let output = output.unwrap_or_else(|_| panic!("{what} did not end"));
    let output = output.unwrap_or_else(|error| panic!("cannot start {what}: {error}; tests/run installs it"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    Finished { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

pub(crate) struct Process {
    pub(crate) child: Child,
    pid: u32,
    log: watch::Receiver<String>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Usage {
    pub(crate) mib: u64,
    pub(crate) peak_mib: u64,
    pub(crate) threads: u64,
    /// Without those that a live worker takes: its socket and its process.
    pub(crate) descriptors: usize,
    /// Not among the descriptors: each component's is opened in the background, some time after the server is ready.
    pub(crate) code_files: usize,
}

impl Process {
    pub(crate) fn spawn(command: &mut Command) -> Self {
        let mut child = command.stderr(Stdio::piped()).spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let mut lines = BufReader::new(child.stderr.take().unwrap()).lines();
        let (writer, log) = watch::channel(String::new());
        tokio::spawn(async move {
            while let Ok(Some(line)) = lines.next_line().await {
                writer.send_modify(|log| log.extend([&line, "\n"]));
            }
        });
        Self { pid: child.id().unwrap(), child, log }
    }

    pub(crate) fn log(&self) -> String {
        self.log.borrow().clone()
    }

    /// The first line of stderr that holds `part`.
    pub(crate) async fn logged(&self, part: &str) -> String {
        self.logged_times(part, 1).await
    }

    pub(crate) async fn logged_times(&self, part: &str, times: usize) -> String {
        let find = |log: &String| log.lines().filter(|line| line.contains(part)).nth(times - 1).map(String::from);
        let mut log = self.log.clone();
        let _ = tokio::time::timeout(PATIENCE, log.wait_for(|log| find(log).is_some())).await;
        find(&self.log()).unwrap_or_else(|| panic!("{part:?} was not logged {times} times"))
    }

    pub(crate) fn terminate(&self) {
        signal(self.pid, Signal::TERM);
    }

    pub(crate) fn hang_up(&self) {
        signal(self.pid, Signal::HUP);
    }

    pub(crate) async fn exit(&mut self) -> ExitStatus {
        patiently("the process to exit", self.child.wait()).await.unwrap()
    }

    pub(crate) fn usage(&self) -> Usage {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.pid)).unwrap();
        let field = |name: &str| -> u64 {
            let line = status.lines().find_map(|line| line.strip_prefix(name)).unwrap();
            line.split_whitespace().next().unwrap().parse().unwrap()
        };
        let open = std::fs::read_dir(format!("/proc/{}/fd", self.pid)).unwrap().flatten();
        let (code, others): (Vec<_>, Vec<_>) = open
            .filter_map(|entry| entry.path().read_link().ok())
            .partition(|target| target.to_string_lossy().contains(".code"));
        Usage {
            mib: (field("RssAnon:") + field("RssShmem:")) / 1024,
            peak_mib: field("VmHWM:") / 1024,
            threads: field("Threads:"),
            descriptors: others.len().saturating_sub(2 * self.workers().len()),
            code_files: code.len(),
        }
    }

    pub(crate) fn pid(&self) -> u32 {
        self.pid
    }

    pub(crate) fn workers(&self) -> Vec<u32> {
        self.all_children().into_iter().filter(|child| is_worker(*child)).collect()
    }

    /// The compilers and checkers that it has started and that are still alive.
    pub(crate) fn children(&self) -> Vec<u32> {
        self.all_children().into_iter().filter(|child| !is_worker(*child)).collect()
    }

    fn all_children(&self) -> Vec<u32> {
        let processes = std::fs::read_dir("/proc").unwrap().flatten();
        let stats = processes.filter_map(|process| std::fs::read_to_string(process.path().join("stat")).ok());
        let child = |stat: String| {
            let (pid, fields) = (stat.split(' ').next()?, stat.rsplit_once(") ")?.1);
            let (state, parent) = (fields.split(' ').next()?, fields.split(' ').nth(1)?);
            (state != "Z" && parent == self.pid.to_string()).then(|| pid.parse().unwrap())
        };
        stats.filter_map(child).collect()
    }

    /// The time that its own threads have run, in hundredths of a second.
    pub(crate) fn processor_ticks(&self) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.pid)).unwrap();
        stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap()).sum()
    }

    /// Whether any thread of its own or of its workers runs or wants to.
    pub(crate) fn is_busy(&self) -> bool {
        let threads_of = |pid| std::fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let threads = self.workers().into_iter().chain([self.pid]).flat_map(threads_of);
        threads
            .filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok())
            .any(|s| s.contains(") R "))
    }
}

fn is_worker(pid: u32) -> bool {
    std::fs::read(format!("/proc/{pid}/cmdline"))
        .is_ok_and(|line| line.split(|byte| *byte == 0).nth(1) == Some(b"work"))
}

pub(crate) fn signal(pid: u32, signal: Signal) {
    kill_process(Pid::from_raw(pid as i32).unwrap(), signal).unwrap();
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("--- stderr of process {}\n{:.6000}", self.pid, self.log());
        }
    }
}
