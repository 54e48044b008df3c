//! A project's folder, or a single file, and the language that it is in.

use anyhow::{Context, Result, bail};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use toolcell_core::ComponentName;

/// A folder is in the language of the first of these files that it has.
const MARKS: [(&str, Language); 7] = [
    ("Cargo.toml", Language::Rust),
    ("pyproject.toml", Language::Python),
    ("package.json", Language::Ts),
    ("requirements.txt", Language::Python),
    ("server.py", Language::Python),
    ("main.py", Language::Python),
    ("app.py", Language::Python),
];
const NOT_SOURCES: [&str; 4] = ["target", "node_modules", "__pycache__", "venv"];
const MAX_LEVELS: usize = 6;

#[derive(Clone, Copy, clap::ValueEnum)]
pub(crate) enum Language {
    Rust,
    #[value(aliases = ["typescript", "js", "javascript"])]
    Ts,
    #[value(alias = "py")]
    Python,
}

pub(crate) struct Source {
    pub path: PathBuf,
    pub language: Language,
    pub name: ComponentName,
}

impl Source {
    pub(crate) fn at(path: &Path) -> Result<Self> {
        let shown = path.display();
        let real = path.canonicalize().with_context(|| format!("cannot build {shown}"))?;
        let language = match (real.is_dir(), path.extension().and_then(|extension| extension.to_str())) {
            (true, _) => MARKS.iter().find(|(file, _)| path.join(file).exists()).map(|(_, language)| *language).with_context(|| {
                format!("{shown} has no Cargo.toml, pyproject.toml or package.json; name a .py or .ts file, or run `toolcell new`")
            })?,
            (false, Some("py")) => Language::Python,
            (false, Some("ts" | "mts" | "js" | "mjs")) => Language::Ts,
            (false, _) => bail!("cannot build {shown}; name a project's folder, or a .py or .ts file"),
        };
        let stem = if real.is_dir() { real.file_name() } else { path.file_stem() };
        let name = ComponentName::from_key(&stem.unwrap_or_default().to_string_lossy());
        Ok(Self { path: path.to_owned(), language, name })
    }

    /// Each file that may go into a build, with the time of its last change. A single file imports those beside it.
    pub(crate) fn stamps(&self) -> Vec<(PathBuf, Option<SystemTime>)> {
        let extensions: &[&str] = match self.language {
            Language::Rust => &["rs", "toml", "wit"],
            Language::Python => &["py", "toml", "txt"],
            Language::Ts => &["ts", "mts", "js", "mjs", "json"],
        };
        let root = Path::new(".").join(&self.path);
        let root = if root.is_dir() { root.as_path() } else { root.parent().unwrap_or(&root) };
        let (mut stamps, mut folders) = (Vec::new(), vec![(root.to_owned(), 1)]);
        while let Some((folder, level)) = folders.pop() {
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let (path, name) = (entry.path(), entry.file_name().to_string_lossy().into_owned());
                if name.starts_with('.') || NOT_SOURCES.contains(&&*name) {
                    continue;
                }
                if path.is_dir() {
                    folders.extend((level < MAX_LEVELS).then_some((path, level + 1)));
                } else if path.extension().is_some_and(|found| extensions.iter().any(|wanted| found == *wanted)) {
                    let changed = path.metadata().and_then(|metadata| metadata.modified()).ok();
                    stamps.push((path, changed));
                }
            }
        }
        stamps.sort();
        stamps
    }
}
