//! Reads the servers in an MCP client's config file, and tells which can be made components.

use crate::package_runner;
use anyhow::{Context, Result, ensure};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

/// One entry that starts a package with `npx` or `uvx`.
pub(crate) struct PackageServer {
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
pub(crate) fn read(text: &str) -> Result<Vec<(String, Result<PackageServer>)>> {
    let file: Value = jsonc_parser::parse_to_serde_value(text, &Default::default())?;
    let lists = [&file["mcpServers"], &file["servers"], &file["mcp"]["servers"]];
    let servers =
        lists.into_iter().find_map(Value::as_object).context("it has no `mcpServers`; name the client's own config")?;
    Ok(servers.iter().map(|(name, entry)| (name.clone(), PackageServer::read(entry))).collect())
}

impl PackageServer {
    fn read(entry: &Value) -> Result<Self> {
        // serde's own message would quote the value, which may be a secret.
        let entry =
            Entry::deserialize(entry).ok().context("its `command`, `args` or `env` is not of the usual form")?;
        ensure!(!entry.disabled, "it is disabled");
        let command = entry.command.context("it is a remote server, which the client reaches by itself")?;
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), String::from);
        let is_whole_line =
            entry.args.is_empty() && ["npx ", "uvx ", "uv ", "pipx "].iter().any(|it| command.starts_with(it));
        let mut words = if is_whole_line { shell_words::split(&command)? } else { vec![command] };
        words.extend(entry.args.iter().map(text));
        let (source, args) = package_runner::read(words)?;
        let env = entry.env.iter().filter(|(_, value)| !value.is_null());
        Ok(Self { source, args, env: env.map(|(name, value)| (name.clone(), text(value))).collect() })
    }
}
