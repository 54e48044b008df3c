//! Reads a command line that starts a package with `npx`, `uvx`, `uv tool run` or `pipx run`.

use anyhow::{Context, Result, bail};
use std::iter::Peekable;
use toolcell_core::text;

type Words = Peekable<std::vec::IntoIter<String>>;

/// The options of a runner, by what they do.
struct Runner {
    name: &'static str,
    /// These change nothing in what it runs.
    harmless: &'static [&'static str],
    harmless_with_value: &'static [&'static str],
    /// These name the package, and the first word is then its command.
    package: &'static [&'static str],
    further_requirement: &'static [&'static str],
}

const NPX: Runner = Runner {
    name: "npx",
    harmless: &["-y", "--yes", "-q", "--quiet", "--silent", "--no-install", "--prefer-offline", "--prefer-online"],
    harmless_with_value: &[],
    package: &["-p", "--package"],
    further_requirement: &[],
};
const UVX: Runner = Runner {
    name: "uvx",
    harmless: &[
        "-q",
        "--quiet",
        "-n",
        "--no-cache",
        "--refresh",
        "--isolated",
        "--native-tls",
        "--no-progress",
        "-U",
        "--upgrade",
    ],
    harmless_with_value: &["-p", "--python", "--refresh-package"],
    package: &["--from", "--spec"],
    further_requirement: &["-w", "--with"],
};

/// Gives the source as `toolcell add` takes it, and the server's arguments.
pub(crate) fn read(words: Vec<String>) -> Result<(String, Vec<String>)> {
    let mut words = words.into_iter().peekable();
    if words.next_if(|word| program(word) == "cmd").is_some() {
        words.next_if(|word| word.eq_ignore_ascii_case("/c"));
    }
    let started = program(&words.next().unwrap_or_default());
    let mut goes_on_with = |next: &str| words.next_if(|word| word == next).is_some();
    let (runner, scheme) = match started.as_str() {
        "npx" => (NPX, "npm"),
        "uvx" => (UVX, "pypi"),
        "uv" if goes_on_with("tool") && goes_on_with("run") => (UVX, "pypi"),
        "pipx" if goes_on_with("run") => (UVX, "pypi"),
        _ => bail!("it is started with `{}`, and not with `npx` or `uvx`", text::name(&started)),
    };
    let source = format!("{scheme}:{}", runner.read_package(&mut words)?);
    words.next_if(|word| word == "--" && scheme == "npm");
    Ok((source, words.collect()))
}

fn program(path: &str) -> String {
    path.rsplit(['/', '\\']).next().and_then(|name| name.split('.').next()).unwrap_or_default().to_lowercase()
}

impl Runner {
    fn read_package(&self, words: &mut Words) -> Result<String> {
        let (mut package, mut with) = (None, String::new());
        while let Some(word) = words.next_if(|word| word.starts_with('-')).filter(|word| word != "--") {
            let (option, value) = word.split_once('=').map_or((&*word, None), |(option, value)| (option, Some(value)));
            let mut value = || value.map(String::from).or_else(|| words.next()).unwrap_or_default();
            match option {
                _ if self.harmless.contains(&option) => {}
                _ if self.harmless_with_value.contains(&option) => drop(value()),
                _ if self.package.contains(&option) && package.is_none() => package = Some(value()),
                _ if self.further_requirement.contains(&option) => with += &format!(" --with {}", value()),
                _ => bail!("it gives `{}` the option `{}`", self.name, text::name(option)),
            }
        }
        let first = words.next().context("it names no package")?;
        Ok(package.map_or_else(|| first.clone(), |package| format!("{package}#{first}")) + &with)
    }
}
