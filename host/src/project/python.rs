//! Builds Python: a tool for the SDK, a server's project, or a published server. `builders/python` does the work.

use super::program::{run, succeeds};
use super::script_builder::{Home, as_argument};
use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use std::ffi::OsStr;
use std::path::Path;
use std::process::Command;

static BUILDER: Dir = include_dir!("$CARGO_MANIFEST_DIR/builders/python");
/// It is empty unless this binary was built for a package. `build.rs` puts it there.
static CARRIED_SHIM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/python-shim.wasm"));

const GET_PYTHON: &str = "uv, or Python 3.11 or later with its `venv` module";
const INTERPRETER: &str = if cfg!(windows) { "tools/Scripts/python.exe" } else { "tools/bin/python" };

pub(super) fn build(source: &Path) -> Result<Vec<u8>> {
    let home = prepare()?;
    home.build(script(&home)?.arg("project"), &as_argument(source), &home.folder, GET_PYTHON)
}

/// `package` is a requirement, and perhaps `#COMMAND`. `failure` is what an earlier build of it said as it failed to
/// start. With that, the builder takes the `attempt`th older framework, and gives nothing if it knows of none.
pub(crate) fn build_published(package: &str, with: &[String], retry: Option<(usize, &str)>) -> Result<Vec<u8>> {
    let home = prepare()?;
    let mut script = script(&home)?;
    script.arg("published").args(with.iter().map(|requirement| format!("--with={requirement}")));
    script.args(
        retry
            .into_iter()
            .flat_map(|(attempt, failure)| [format!("--attempt={attempt}"), format!("--failure={failure}")]),
    );
    home.build(&mut script, OsStr::new(package), &home.folder, GET_PYTHON)
}

/// All that the index has of a package.
pub(crate) fn versions(name: &str) -> Result<Vec<String>> {
    let listed = run(script(&prepare()?)?.args(["versions", name]), GET_PYTHON)?;
    Ok(String::from_utf8_lossy(&listed).split_whitespace().map(String::from).collect())
}

fn script(home: &Home) -> Result<Command> {
    let mut script = Command::new(home.folder.join(INTERPRETER));
    // Isolated, so that no file of the author's can stand in for a module of the script's.
    script.arg("-I").arg(home.folder.join("build.py")).env("TOOLCELL_PROGRAM", std::env::current_exe()?);
    Ok(script)
}

fn prepare() -> Result<Home> {
    let home = Home::prepare("python", &BUILDER, |folder, tools| {
        let in_home = |program: &Path, arguments: &[&str]| {
            run(Command::new(program).args(arguments).current_dir(folder), GET_PYTHON)
        };
        if succeeds("uv", &["--version"]) {
            in_home("uv".as_ref(), &["venv", "-q", "--clear", "--seed", "--python", ">=3.11", "tools"])?;
        } else {
            let check = "import ensurepip, tomllib";
            ensure!(succeeds("python3", &["-I", "-c", check]), "building Python needs {GET_PYTHON}; install one");
            in_home("python3".as_ref(), &["-I", "-m", "venv", "tools"])?;
        }
        let pip = ["-m", "pip", "--disable-pip-version-check", "install", "-q"];
        in_home(&folder.join(INTERPRETER), &[&pip, tools].concat())
    })?;
    std::fs::write(home.folder.join("carried-shim.wasm"), CARRIED_SHIM)?;
    Ok(home)
}
