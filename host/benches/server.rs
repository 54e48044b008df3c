//! A server under measurement, as a child process.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Duration;
use tempfile::{NamedTempFile, TempDir};

pub(crate) fn cache() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

/// A folder of tools with a config.
pub(crate) struct Tools(TempDir);

impl Tools {
    /// `echo` is served under that bare name, as the baselines serve theirs. The mode is `shared`, unless `config` or
    /// the variable `TOOLCELL_ISOLATION` names another.
    pub(crate) fn with_echo(guest: &str, config: &str) -> Self {
        let tools = Self(TempDir::new().unwrap());
        let mode = if config.contains("limits.isolation") { "" } else { "limits.isolation = 'shared'" };
        std::fs::write(tools.path("toolcell.toml"), format!("components.echo.prefix = ''\n{mode}\n{config}")).unwrap();
        tools.add("echo", std::fs::read(crate::guest(guest)).unwrap())
    }

    pub(crate) fn add(self, name: &str, component: Vec<u8>) -> Self {
        std::fs::write(self.path(&format!("{name}.wasm")), component).unwrap();
        self
    }

    pub(crate) fn path(&self, file: &str) -> PathBuf {
        self.0.path().join(file)
    }

    pub(crate) fn stdio(&self) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolcell"));
        command.arg("serve").arg(self.path("")).arg("--config").arg(self.path("toolcell.toml"));
        command.env("XDG_CACHE_HOME", cache()).env("XDG_DATA_HOME", self.path("data"));
        command
    }

    pub(crate) fn http(&self) -> Command {
        let mut command = self.stdio();
        command.args(["--http", "--listen", "127.0.0.1:0"]);
        command
    }
}

pub(crate) fn baseline(name: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args([crate::native_echo::FLAG, name]);
    command
}

pub(crate) struct Server {
    pub(crate) child: Child,
    log: NamedTempFile,
}

impl Server {
    pub(crate) fn start(mut command: Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(log.reopen().unwrap()).spawn().unwrap();
        Self { child, log }
    }

    /// Waits for `part` to be logged, and returns what follows it.
    pub(crate) fn logged(&mut self, part: &str) -> String {
        loop {
            let log = std::fs::read_to_string(self.log.path()).unwrap();
            if let Some((line, _)) = log.split_once(part).and_then(|(_, rest)| rest.split_once('\n')) {
                return line.into();
            }
            assert!(self.child.try_wait().unwrap().is_none(), "the server exited: {log}");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    pub(crate) fn address(&mut self) -> String {
        self.logged("listens on http://").split('/').next().unwrap().into()
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap()
    }

    pub(crate) fn workers(&self) -> Vec<u32> {
        let stats = std::fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.path().join("stat"));
        let child = |stat: String| {
            let parent: u32 = stat.rsplit_once(") ")?.1.split(' ').nth(1)?.parse().ok()?;
            stat.split(' ').next()?.parse().ok().filter(|_| parent == self.child.id())
        };
        stats.filter_map(|stat| child(std::fs::read_to_string(stat).ok()?)).collect()
    }

    pub(crate) fn descriptors(&self) -> usize {
        std::fs::read_dir(format!("/proc/{}/fd", self.child.id())).unwrap().count()
    }

    /// In user and kernel mode, to the kernel's tick of 10 ms. That of workers is not in it.
    pub(crate) fn cpu(&self) -> Duration {
        let stat = self.read("stat");
        let ticks =
            stat.rsplit_once(") ").unwrap().1.split(' ').skip(11).take(2).map(|ticks| ticks.parse::<u64>().unwrap());
        Duration::from_millis(10 * ticks.sum::<u64>())
    }

    fn megabytes(&self, field: &str) -> f64 {
        let kib = self.read("status").split_once(field).unwrap().1.split_whitespace().next().unwrap().parse::<f64>();
        kib.unwrap() * 1024.0 / 1e6
    }

    pub(crate) fn resident_mb(&self) -> f64 {
        self.megabytes("VmRSS:")
    }

    /// That of the server and its children together. A page that several of them share counts once.
    pub(crate) fn total_mb(&self) -> f64 {
        let share = |pid: u32| {
            let sums = std::fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).unwrap_or_default();
            sums.split_once("Pss:").map_or(0.0, |(_, rest)| rest.split_whitespace().next().unwrap().parse().unwrap())
        };
        self.workers().into_iter().chain([self.child.id()]).map(share).sum::<f64>() * 1024.0 / 1e6
    }

    pub(crate) fn peak_mb(&self) -> f64 {
        self.megabytes("VmHWM:")
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
