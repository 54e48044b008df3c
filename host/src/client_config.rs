//! Reads the servers in an MCP client's config file, and tells which can be made components.

use anyhow::{Context, Result, bail, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

/// The options of `npx` that change nothing in what it runs.
const HARMLESS: [&str; 8] =
    ["-y", "--yes", "-q", "--quiet", "--silent", "--no-install", "--prefer-offline", "--prefer-online"];

/// One entry that starts a package with `npx`.
pub(crate) struct NpxServer {
    /// As `toolcell add` takes it.
    pub(crate) source: String,
    pub(crate) args: Vec<String>,
    pub(crate) env: IndexMap<String, String>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Entry {
    command: Option<String>,
    args: Vec<Value>,
    env: IndexMap<String, Value>,
    disabled: bool,
}

/// Gives each entry by its name, or the reason why it cannot be taken. Editors allow comments in such files.
pub(crate) fn read(text: &str) -> Result<Vec<(String, Result<NpxServer>)>> {
    let file: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
    let lists = [&file["mcpServers"], &file["servers"], &file["mcp"]["servers"]];
    let servers =
        lists.into_iter().find_map(Value::as_object).context("it has no `mcpServers`; name the client's own config")?;
    Ok(servers.iter().map(|(name, entry)| (name.clone(), NpxServer::read(entry))).collect())
}

impl NpxServer {
    fn read(entry: &Value) -> Result<Self> {
        // serde's own message would quote the value, which may be a secret.
        let entry =
            Entry::deserialize(entry).ok().context("its `command`, `args` or `env` is not of the usual form")?;
        ensure!(!entry.disabled, "it is disabled");
        let command = entry.command.context("it is a remote server, which the client reaches by itself")?;
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let is_whole_line = entry.args.is_empty() && command.starts_with("npx ");
        let mut words = if is_whole_line { shell_words::split(&command)? } else { vec![command] };
        words.extend(entry.args.iter().map(text));
        let program =
            |word: &str| word.rsplit(['/', '\\']).next().and_then(|it| it.split('.').next()).map(str::to_lowercase);
        let mut words = words.into_iter().peekable();
        if words.next_if(|word| program(word).as_deref() == Some("cmd")).is_some() {
            words.next_if(|word| word.eq_ignore_ascii_case("/c"));
        }
        let started = words.next().and_then(|word| program(&word)).unwrap_or_default();
        ensure!(started == "npx", "it is started with `{}`, and not with `npx`", toolcell_core::text::name(&started));
        let mut package = None;
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            match option.split_once('=') {
                None if option == "--" => break,
                None if HARMLESS.contains(&option.as_str()) => {}
                None if package.is_none() && ["-p", "--package"].contains(&option.as_str()) => package = words.next(),
                Some(("--package", name)) if package.is_none() => package = Some(name.into()),
                other => {
                    bail!("it gives `npx` the option `{}`", toolcell_core::text::name(other.map_or(&option, |it| it.0)))
                }
            }
        }
        let first = words.next().context("it names no package")?;
        let source = package.map_or_else(|| format!("npm:{first}"), |package| format!("npm:{package}#{first}"));
        words.next_if(|word| word == "--");
        let env = entry.env.iter().filter(|(_, value)| !value.is_null());
        Ok(Self { source, args: words.collect(), env: env.map(|(name, value)| (name.clone(), text(value))).collect() })
    }
}
