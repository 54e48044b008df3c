//! toolcell's entry in a client's file. All else in the file stays as it is, and so do the entry's other members.

use super::Client;
use crate::toml_edits;
use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use toml_edit::Array;

const NAME: &str = "toolcell";
const IS_REMOTE: &str = "its entry `toolcell` is for a server at a URL; rename or remove that";
const URL_KEYS: [&str; 2] = ["url", "httpUrl"];

pub(crate) struct Entry {
    pub(crate) command: String,
    pub(crate) args: Vec<String>,
}

impl Entry {
    /// `text` is the client's file, which may be empty.
    pub(crate) fn merged_into(&self, text: &str, client: Client) -> Result<String> {
        if client == Client::Codex { self.in_toml(text, client) } else { self.in_json(text, client) }
    }

    fn in_json(&self, text: &str, client: Client) -> Result<String> {
        let (root, key) = (CstRootNode::parse(text, &Default::default())?, client.key_of_servers());
        let file = root.object_value_or_create().context("it holds no JSON object")?;
        let servers = file.object_value_or_create(key).with_context(|| format!("its `{key}` is no object"))?;
        let entry = servers.object_value_or_create(NAME).context("its entry `toolcell` is no object")?;
        ensure!(URL_KEYS.iter().all(|key| entry.get(key).is_none()), IS_REMOTE);
        let args = CstInputValue::Array(self.args.iter().map(|word| word.as_str().into()).collect());
        let members = [("command", self.command.as_str().into()), ("args", args)];
        for (key, value) in members.into_iter().chain(client.has_type().then(|| ("type", "stdio".into()))) {
            match entry.get(key) {
                Some(member) => member.set_value(value),
                None => drop(entry.append(key, value)),
            }
        }
        Ok(root.to_string())
    }

    fn in_toml(&self, text: &str, client: Client) -> Result<String> {
        let mut file = toml_edits::parse(text)?;
        let entry = toml_edits::table(&mut file, client.key_of_servers(), NAME)?;
        ensure!(!URL_KEYS.iter().any(|key| entry.contains_key(key)), IS_REMOTE);
        toml_edits::set(entry, "command", self.command.as_str().into());
        toml_edits::set(entry, "args", Array::from_iter(&self.args).into());
        Ok(toml_edits::with_comments_of(text, &file))
    }
}
