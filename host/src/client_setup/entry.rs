//! toolcell's entry in a client's file. All else in the file stays as it is, and so do the entry's other members.

use super::Client;
use crate::text_file::set_in_toml;
use anyhow::{Context, Result, ensure};
use jsonc_parser::cst::{CstInputValue, CstRootNode};
use toml_edit::{Array, DocumentMut, InlineTable, Item, Table};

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
        let (mut file, key): (DocumentMut, _) = (text.parse()?, client.key_of_servers());
        let mut implicit = Table::new();
        implicit.set_implicit(true);
        let servers = file.entry(key).or_insert(implicit.into());
        let empty =
            if servers.is_inline_table() { Item::Value(InlineTable::new().into()) } else { Table::new().into() };
        let servers = servers.as_table_like_mut().with_context(|| format!("its `{key}` is no table"))?;
        let entry =
            servers.entry(NAME).or_insert(empty).as_table_like_mut().context("its entry `toolcell` is no table")?;
        ensure!(!URL_KEYS.iter().any(|key| entry.contains_key(key)), IS_REMOTE);
        set_in_toml(entry, "command", self.command.as_str().into());
        set_in_toml(entry, "args", Array::from_iter(&self.args).into());
        Ok(file.to_string())
    }
}
