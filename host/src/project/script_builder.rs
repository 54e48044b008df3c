//! Runs the script that builds a language, in the cache beside its pinned tools.

use super::embedded::unpack;
use super::program::{run, succeeds};
use anyhow::{Context, Result, ensure};
use include_dir::Dir;
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use toolcell_core::Digest;
use toolcell_server::config::cache_dir;

const TOOLS: &str = "build-tools.txt";
const NODE_OPTIONS: [&str; 2] = ["--experimental-strip-types", "--no-warnings"];
pub(super) const GET_NODE: &str = "Node 22.6 or later, with npm";

/// Node, set to run TypeScript.
pub(super) fn node() -> Command {
    let mut node = Command::new("node");
    node.args(NODE_OPTIONS);
    node
}

/// `./` keeps a name that starts with `-` from being an option. An absolute path replaces it.
pub(super) fn as_argument(source: &Path) -> OsString {
    Path::new(".").join(source).into()
}

/// The folder with an SDK and its tools. One build at a time uses it.
pub(super) struct Home {
    pub(super) folder: PathBuf,
    _lock: File,
}

impl Home {
    pub(super) fn for_node(name: &str, scripts: &Dir) -> Result<Self> {
        ensure!(succeeds("node", &[NODE_OPTIONS[0], "--eval", "0"]), "building this needs {GET_NODE}; install it");
        Self::prepare(name, scripts, |folder, tools| {
            let npm = ["install", "--no-save", "--no-audit", "--no-fund", "--loglevel=error"];
            run(Command::new("npm").args(npm).args(tools).current_dir(folder), GET_NODE)
        })
    }

    pub(super) fn prepare(
        language: &str,
        sdk: &Dir,
        install: impl FnOnce(&Path, &[&str]) -> Result<Vec<u8>>,
    ) -> Result<Self> {
        let tools = sdk.get_file(TOOLS).and_then(|file| file.contents_utf8()).context("this build has no SDK")?;
        let cache = cache_dir().context("there is no folder for caches; set XDG_CACHE_HOME")?;
        let folder = cache.join("build").join(format!("{language}-{}", &Digest::of(tools.as_bytes()).hex()[..12]));
        let mut private = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(&folder).with_context(|| format!("cannot create {}", folder.display()))?;
        let _lock = File::create(folder.join("lock"))?;
        _lock.lock()?;
        unpack(sdk, &folder, &str::to_owned)?;
        let installed = folder.join("installed");
        if !installed.exists() {
            let tools: Vec<_> = tools.lines().collect();
            eprintln!("Fetching {}, for this build and the next", tools.join(", "));
            install(&folder, &tools)?;
            File::create(installed)?;
        }
        Ok(Self { folder, _lock })
    }

    /// The script gets `source`, the file to write, and `last`.
    pub(super) fn build(&self, script: &mut Command, source: &OsStr, last: &Path, install: &str) -> Result<Vec<u8>> {
        let temporary = tempfile::tempdir()?;
        let output = temporary.path().join("component.wasm");
        run(script.arg(source).arg(&output).arg(last), install)?;
        Ok(fs::read(output)?)
    }
}
