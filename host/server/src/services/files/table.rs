//! The table of paths: which folder stands behind each place in a guest's tree.

use super::guard::{Guard, Rule, Standing};
use super::metadata::{FileResult, file_error, open_folder};
use super::setup::FileSetup;
use crate::config::{Folder, PrivatePaths, Settings, Traced};
use crate::own_files::OwnFiles;
use std::cell::OnceCell;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use toolcell_core::services::files::FileError;
use toolcell_core::{CellSettings, HOME_FOLDER, OWN_FOLDER, SCRATCH_ASIDE};

/// The name of the private `/tmp`, in the guest's root and in the scratch folder alike.
pub(super) const TMP: &str = "tmp";

/// There is one for each call, so a granted folder that has been moved or made anew is found where it is now.
pub(super) struct PathTable {
    pub(super) rows: Vec<Row>,
    /// Where a relative path starts.
    pub(super) start: Vec<String>,
    pub(super) own_files: Option<Arc<OwnFiles>>,
    settings: Arc<Settings>,
    private: Arc<PrivatePaths>,
    guard: OnceCell<Guard>,
}

pub(super) struct Row {
    pub(super) path: Vec<String>,
    pub(super) backing: Backing,
    mount: OnceCell<Mount>,
}

pub(super) enum Backing {
    Grant(Folder),
    /// A command's own folder, whose files come back in its result.
    Scratch,
    Tmp,
    /// A server's home.
    Home,
    /// The files that the component carries.
    Own,
}

/// A grant that has been opened.
pub(super) struct Mount {
    /// The host's path for it, with no link in it.
    pub(super) real_path: PathBuf,
    /// The granted folder and `.`, or else the folder of a granted file and its name there.
    pub(super) entry: (Arc<File>, PathBuf),
    pub(super) rules: Vec<Rule>,
    pub(super) standing: Standing,
}

impl PathTable {
    pub(super) fn new(
        settings: Arc<Settings>,
        private: Arc<PrivatePaths>,
        cell: &CellSettings,
        setup: &FileSetup,
    ) -> Self {
        let row = |path: &str, backing| Row { path: names_of(path), backing, mount: OnceCell::new() };
        // Of two rows with one path the first holds, so a grant at `/` or at `/tmp` wins.
        let mut rows: Vec<_> = settings.folders.iter().map(|it| row(&it.guest, Backing::Grant(it.clone()))).collect();
        rows.push(row(TMP, Backing::Tmp));
        rows.extend(setup.home.as_ref().map(|_| row(HOME_FOLDER, Backing::Home)));
        rows.extend(setup.own_files.as_ref().map(|_| row(OWN_FOLDER, Backing::Own)));
        if setup.is_command {
            rows.extend([row("/", Backing::Scratch), row(SCRATCH_ASIDE, Backing::Scratch)]);
        }
        let is_program = setup.is_command || setup.home.is_some();
        let start = cell.command.workdir.as_deref().filter(|_| is_program).map(names_of).unwrap_or_default();
        Self { rows, start, own_files: setup.own_files.clone(), settings, private, guard: OnceCell::new() }
    }

    /// Forgets what it has found on the host, as a new table would not know it.
    pub(super) fn renew(&mut self, private: Arc<PrivatePaths>) {
        self.rows.iter_mut().for_each(|row| row.mount = OnceCell::new());
        (self.private, self.guard) = (private, OnceCell::new());
    }

    pub(super) fn row_at(&self, path: &[String]) -> Option<usize> {
        self.rows.iter().position(|row| row.path == path)
    }

    /// The row that the spelling of `path` puts it in.
    pub(super) fn row_around(&self, path: &[String]) -> Option<&Row> {
        (0..=path.len()).rev().find_map(|length| self.row_at(&path[..length])).map(|row| &self.rows[row])
    }

    pub(super) fn is_granted(&self, path: &[String]) -> bool {
        self.row_around(path).is_some_and(|row| row.grant().is_some())
    }

    /// The names in the folder at `path` by which it leads on to a grant, a home or the own files.
    pub(super) fn ways_from<'a>(&'a self, path: &'a [String]) -> impl Iterator<Item = &'a String> {
        let rows = self.rows.iter().filter(|row| !matches!(row.backing, Backing::Tmp | Backing::Scratch));
        rows.filter_map(move |row| row.path.strip_prefix(path)?.first())
    }

    pub(super) fn guard(&self) -> &Guard {
        self.guard.get_or_init(|| Guard::new(&self.private, &self.settings.folders))
    }

    /// Opens a grant on its first use. It gives `None` for a row that is no grant.
    pub(super) fn mount(&self, row: usize) -> FileResult<Option<&Mount>> {
        let row = &self.rows[row];
        let (Some(grant), None) = (row.grant(), row.mount.get()) else { return Ok(row.mount.get()) };
        let real_path = Traced::of(&grant.host).real;
        if self.private.holding(&real_path).is_some() {
            return Err(FileError::NotPermitted);
        }
        let (folder, name) = match real_path.parent().zip(real_path.file_name()).filter(|_| grant.is_file) {
            Some((folder, name)) => (folder, name.into()),
            None => (real_path.as_path(), ".".into()),
        };
        let entry = (Arc::new(open_folder(folder).map_err(file_error)?), name);
        let (rules, standing) = self.guard().rules_below(&real_path);
        Ok(Some(row.mount.get_or_init(|| Mount { real_path, entry, rules, standing })))
    }

    /// Where the guest sees this real path of the host's, if a grant covers it. Links are written in the host's paths.
    pub(super) fn guest_path_of(&self, host_path: &std::path::Path) -> Option<Vec<String>> {
        let covering = (0..self.rows.len()).filter_map(|place| {
            let (row, mount) = (&self.rows[place], self.mount(place).ok()??);
            let rest = host_path.strip_prefix(&mount.real_path).ok()?;
            Some((row, rest.iter().map(|name| name.to_str()).collect::<Option<Vec<_>>>()?))
        });
        let (row, rest) = covering.min_by_key(|(_, rest)| rest.len())?;
        Some(row.path.iter().map(String::as_str).chain(rest).map(String::from).collect())
    }
}

impl Row {
    pub(super) fn grant(&self) -> Option<&Folder> {
        if let Backing::Grant(folder) = &self.backing { Some(folder) } else { None }
    }
}

pub(super) fn names_of(path: &str) -> Vec<String> {
    path.split('/').filter(|name| !name.is_empty()).map(String::from).collect()
}

/// The names that are left once each `.` and `..` has been applied to the spelling.
pub(super) fn plain_names_of(path: &str) -> Vec<String> {
    let mut names = Vec::new();
    for name in names_of(path).into_iter().filter(|name| name != ".") {
        if name == ".." { drop(names.pop()) } else { names.push(name) }
    }
    names
}

/// Sentences that tell a model what a command can reach, each after a space. They give the guest's paths.
pub(crate) fn about_folders(settings: &Settings) -> String {
    let mut about = String::new();
    for (write, verb) in [(false, "read"), (true, "read and write")] {
        let paths: Vec<_> = settings.folders.iter().filter(|it| it.write == write).map(|it| &*it.guest).collect();
        about.extend((!paths.is_empty()).then(|| format!(" It can {verb} files in {}.", paths.join(", "))));
    }
    if let Some(start) = settings.cell.command.workdir.as_deref().or(settings.cell.has_grant_at_root().then_some("/")) {
        about += &format!(" Relative paths start in {start}, and the scratch folder is {SCRATCH_ASIDE}.");
    }
    about
}
