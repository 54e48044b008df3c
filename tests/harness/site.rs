//! A temporary folder with tools and a config, as an operator would set one up.

use super::{Finished, Front, Server, guests, run};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use tempfile::TempDir;
use tokio::process::Command;

pub(crate) struct Site {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Site {
    /// With these built guests in `tools/`.
    pub(crate) fn with(names: &[&str]) -> Self {
        let site = Self { folder: TempDir::new().unwrap(), variables: Vec::new() };
        std::fs::create_dir(site.path("tools")).unwrap();
        for name in names {
            site.tool(name, guests::built(name));
        }
        let shared_cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache");
        let home = site.path("home");
        let site = if super::is_in_workers() { site } else { site.env("TOOLCELL_ISOLATION", "shared") };
        site.config("").env("XDG_CACHE_HOME", shared_cache.display()).env("HOME", home.display())
    }

    pub(crate) fn conformance() -> Self {
        let config = std::fs::read_to_string(super::repository().join("target/fixtures/toolcell.toml")).unwrap();
        Self::with(&["conformance"]).config(&config)
    }

    pub(crate) fn config(self, text: &str) -> Self {
        self.write("toolcell.toml", text);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.variables.push((name.into(), value.to_string()));
        self
    }

    /// With an empty cache of its own, at `cache/toolcell`.
    pub(crate) fn cold(self) -> Self {
        let cache = self.path("cache");
        self.env("XDG_CACHE_HOME", cache.display())
    }

    pub(crate) fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    /// Renames the file into place.
    pub(crate) fn write(&self, relative: &str, content: impl AsRef<[u8]>) {
        let (path, draft) = (self.path(relative), self.path("draft"));
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&draft, content).unwrap();
        std::fs::rename(draft, path).unwrap();
    }

    pub(crate) fn tool(&self, name: &str, component: impl AsRef<[u8]>) {
        self.write(&format!("tools/{name}.wasm"), component);
    }

    pub(crate) fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    pub(crate) fn files(&self, relative: &str) -> Vec<String> {
        let entries = std::fs::read_dir(self.path(relative)).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }

    /// The binary, in this folder and with none of the test's own environment.
    pub(crate) fn toolcell(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_toolcell"));
        command.args(arguments).current_dir(self.folder.path()).env_clear().envs(self.variables.clone());
        command.stdin(Stdio::null()).kill_on_drop(true);
        command
    }

    pub(crate) async fn run(&self, arguments: &[&str]) -> Finished {
        run(&mut self.toolcell(arguments)).await
    }

    /// The command line of a stdio server, for a client to start.
    pub(crate) fn command_line(&self) -> Vec<String> {
        let path = |relative| self.path(relative).display().to_string();
        let variables = self.variables.iter().map(|(name, value)| format!("{name}={value}"));
        let serve = [env!("CARGO_BIN_EXE_toolcell"), "serve", &path("tools"), "--config", &path("toolcell.toml")];
        ["env".into()].into_iter().chain(variables).chain(serve.map(String::from)).collect()
    }

    pub(crate) fn serve_command(&self) -> Command {
        self.toolcell(&["serve", "tools", "--config", "toolcell.toml"])
    }

    /// What `serve` says when it must refuse to start.
    pub(crate) async fn refusal(&self) -> String {
        run(&mut self.serve_command()).await.failed()
    }

    /// A server that has loaded its components.
    pub(crate) async fn serve(&self, front: Front) -> Server {
        let server = Server::start(self.serve_command(), front).await;
        server.process.logged("ready: ").await;
        server
    }

    pub(crate) async fn stdio(&self) -> Server {
        self.serve(Front::Stdio).await
    }

    pub(crate) async fn http(&self) -> Server {
        self.serve(Front::Http).await
    }
}
