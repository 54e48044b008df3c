//! A granted folder.

use super::Traced;
use super::file::Source;
use super::flaw::Absent;
use anyhow::{Context, Result, bail, ensure};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Component, Path, PathBuf};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct FolderEntry {
    /// The folder on the host, or one file. `${NAME}` is a variable, and `${PWD}` the folder that toolcell started in.
    host: String,
    /// The absolute path at which the guest sees it (default: the host's own).
    guest: Option<String>,
    /// Whether the guest may change it.
    #[serde(default)]
    write: bool,
    /// Paths inside it that the guest neither sees nor creates.
    #[serde(default)]
    hide: Vec<PathBuf>,
}

/// A folder, or one file, that a component may use.
#[derive(Clone, Debug, PartialEq)]
pub struct Folder {
    /// It is absolute and may lead through links. Each call follows it anew.
    pub(crate) host: PathBuf,
    pub(crate) guest: String,
    pub(crate) write: bool,
    pub(crate) hide: Vec<PathBuf>,
    pub(crate) is_file: bool,
}

impl FolderEntry {
    pub(super) fn in_words(&self) -> String {
        format!("{} {}", if self.write { "write" } else { "read" }, self.host)
    }

    pub(super) fn resolve(&self, source: &Source) -> Result<Folder> {
        let folder = Folder::new(source.resolve(expand_variables(&self.host)?.as_ref()))?;
        let mut folder = self.hide.iter().try_fold(folder, Folder::hide)?;
        folder.write = self.write;
        self.guest.iter().try_fold(folder, |folder, guest| folder.at(&expand_variables(guest)?))
    }
}

impl Folder {
    /// Grants reading. The guest sees it at the host's own path, so a path from an agent means the same to the tool.
    pub fn new(host: impl AsRef<Path>) -> Result<Self> {
        let host = host.as_ref();
        let missing =
            || Absent::folder(host, format!("cannot open the folder {}; create it, or correct `host`", host.display()));
        // A config in the current folder makes `.` an empty path.
        let mut host = std::path::absolute(Path::new(".").join(host)).with_context(missing)?;
        let metadata = host.metadata().with_context(missing)?;
        ensure!(metadata.is_dir() || metadata.is_file(), "{} is neither a folder nor a file", host.display());
        if host.components().any(|step| step == Component::ParentDir) {
            host = Traced::of(&host).real;
        }
        let host: PathBuf = host.components().collect();
        Ok(Self { guest: guest_path_for(&host), host, write: false, hide: Vec::new(), is_file: metadata.is_file() })
    }

    /// Lets the guest change it.
    pub fn writable(self) -> Self {
        Self { write: true, ..self }
    }

    /// Has the guest see it at this absolute path.
    pub fn at(self, guest: &str) -> Result<Self> {
        let guest = normalized(guest).context("`guest` must be an absolute path with no `..`, like \"/data\"")?;
        ensure!(!self.is_file || guest != "/", "a file cannot be the guest's root; grant the folder that holds it");
        Ok(Self { guest, ..self })
    }

    /// Hides a path inside it.
    pub fn hide(mut self, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let inner: PathBuf = path.components().filter(|step| *step != Component::CurDir).collect();
        let is_inside = inner.components().all(|step| matches!(step, Component::Normal(_)));
        let shown = path.display();
        ensure!(
            is_inside && inner.file_name().is_some(),
            "`hide` has `{shown}`; name a path inside the folder, like \".env\""
        );
        ensure!(
            !path.to_string_lossy().contains(['*', '?']),
            "`hide` has `{shown}`, and takes no patterns; name each path"
        );
        self.hide.push(inner);
        Ok(self)
    }

    /// What an entry of `fs` with this `host` and `guest` grants, in the config at `config`.
    pub fn of_entry(config: &Path, host: &str, guest: Option<&str>) -> Result<Self> {
        let entry = FolderEntry { host: host.into(), guest: guest.map(String::from), write: false, hide: Vec::new() };
        entry.resolve(&Source::new(config, ""))
    }

    /// A file has none, since a C library would take it for a folder. The guest reaches it from the root.
    pub(crate) fn preopen(&self) -> Option<String> {
        (!self.is_file).then(|| self.guest.clone())
    }

    /// Its absolute path on the host.
    pub fn host(&self) -> &Path {
        &self.host
    }

    /// The path at which the guest sees it.
    pub fn guest(&self) -> &str {
        &self.guest
    }
}

/// Checks that `path`, as a guest with these grants sees it, is a folder for its relative paths to start in.
pub(super) fn workdir(path: &str, grants: &[Folder]) -> Result<String> {
    let guest =
        normalized(&expand_variables(path)?).context("it must be an absolute path in the guest, like \"/data\"")?;
    let inside = grants.iter().filter_map(|grant| Some((grant, Path::new(&guest).strip_prefix(&grant.guest).ok()?)));
    let (grant, rest) = (inside.max_by_key(|(grant, _)| grant.guest.len()))
        .with_context(|| format!("{guest} is in no granted folder; add one to this component's `fs`"))?;
    let host = grant.host.join(rest);
    let missing = || format!("cannot open the folder {} inside its grant; create it", host.display());
    host.read_dir().with_context(|| Absent::folder(&host, missing()))?;
    ensure!(
        guest == "/" || grants.iter().all(|grant| grant.guest != "/"),
        "most programs start relative paths in the folder that is granted at \"/\"; grant it at another path"
    );
    Ok(guest)
}

fn normalized(guest: &str) -> Option<String> {
    let names: Vec<_> = guest.strip_prefix('/')?.split('/').filter(|name| !["", "."].contains(name)).collect();
    (!names.contains(&"..")).then(|| format!("/{}", names.join("/")))
}

/// A guest's paths have no drives, so `C:\work` becomes `/C/work`.
fn guest_path_for(host: &Path) -> String {
    let text = host.to_string_lossy();
    if cfg!(windows) {
        return format!(
            "/{}",
            text.trim_start_matches(['\\', '?']).replace(':', "").replace('\\', "/").trim_end_matches('/')
        );
    }
    text.into_owned()
}

pub(super) fn expand_variables(text: &str) -> Result<String> {
    let (mut expanded, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once("${") {
        let (name, after) = after.split_once('}').with_context(|| format!("a `${{` in `{text}` is never closed"))?;
        expanded.extend([before, &variable(name)?]);
        rest = after;
    }
    Ok(expanded + rest)
}

fn variable(name: &str) -> Result<String> {
    if name != "PWD" {
        let value = std::env::var(name).ok().filter(|value| !value.is_empty());
        let unset = || Absent::value(format!("the variable {name} is not set; set it, or write the path itself"));
        return value.with_context(unset);
    }
    // The variable of that name is only what some shell has once set, and a client passes it on unchanged.
    let folder = std::env::current_dir().context("the folder that toolcell was started in is gone")?;
    if folder.parent().is_none() {
        let (root, remedy) = (folder.display(), "write the project's own path");
        bail!(Absent::value(format!("`${{PWD}}` is {root}, where some clients start their servers; {remedy}")));
    }
    folder.into_os_string().into_string().ok().context("the name of the current folder is not Unicode")
}
