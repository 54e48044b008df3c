//! Builds Python and TypeScript. Each SDK has a script for that, which runs in the cache beside its pinned tools.

use super::embedded::unpack;
use super::program::{run, succeeds};
use anyhow::{Context, Result, ensure};
use include_dir::{Dir, include_dir};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;
use toolcell_core::Digest;
use toolcell_server::config::cache_dir;

static PYTHON: Dir = include_dir!("$CARGO_MANIFEST_DIR/builders/python");
static TYPESCRIPT: Dir = include_dir!("$CARGO_MANIFEST_DIR/builders/typescript");

const TOOLS: &str = "build-tools.txt";
const GET_PYTHON: &str = "uv, or Python 3.11 or later with its `venv` module";
const GET_NODE: &str = "Node 22.6 or later, with npm";

pub(super) fn python(source: &Path) -> Result<Vec<u8>> {
    const INTERPRETER: &str = if cfg!(windows) { "tools/Scripts/python.exe" } else { "tools/bin/python" };
    let home = Home::prepare("python", &PYTHON, |folder, tools| {
        let in_home = |program: &Path, arguments: &[&str]| {
            run(Command::new(program).args(arguments).current_dir(folder), GET_PYTHON)
        };
        if succeeds("uv", &["--version"]) {
            in_home("uv".as_ref(), &["venv", "-q", "--seed", "--python", ">=3.11", "tools"])?;
        } else {
            let check = "import ensurepip, tomllib";
            ensure!(succeeds("python3", &["-c", check]), "building Python needs {GET_PYTHON}; install one");
            in_home("python3".as_ref(), &["-m", "venv", "tools"])?;
        }
        let pip = ["-m", "pip", "--disable-pip-version-check", "install", "-q"];
        in_home(&folder.join(INTERPRETER), &[&pip, tools].concat())
    })?;
    // Isolated, so that no file of the author's can stand in for a module of the script's.
    home.build(
        Command::new(home.folder.join(INTERPRETER)).arg("-I").arg(home.folder.join("build.py")),
        source,
        GET_PYTHON,
    )
}

pub(super) fn typescript(source: &Path) -> Result<Vec<u8>> {
    let node = ["--experimental-strip-types", "--no-warnings"];
    ensure!(succeeds("node", &[node[0], "--eval", "0"]), "building TypeScript needs {GET_NODE}; install it");
    let home = Home::prepare("typescript", &TYPESCRIPT, |folder, tools| {
        let npm = ["install", "--no-save", "--no-audit", "--no-fund", "--loglevel=error"];
        run(Command::new("npm").args(npm).args(tools).current_dir(folder), GET_NODE)
    })?;
    home.build(Command::new("node").args(node).arg(home.folder.join("build.ts")), source, GET_NODE)
}

/// The folder with an SDK and its tools. One build at a time uses it.
struct Home {
    folder: PathBuf,
    _lock: File,
}

impl Home {
    fn prepare(language: &str, sdk: &Dir, install: impl FnOnce(&Path, &[&str]) -> Result<Vec<u8>>) -> Result<Self> {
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

    fn build(&self, script: &mut Command, source: &Path, install: &str) -> Result<Vec<u8>> {
        let temporary = tempfile::tempdir()?;
        let output = temporary.path().join("component.wasm");
        // `./` keeps a name that starts with `-` from being an option. An absolute path replaces it.
        run(script.arg(Path::new(".").join(source)).arg(&output).arg(self.folder.join("packages")), install)?;
        Ok(fs::read(output)?)
    }
}
