//! What a component says it offers. It is found out once, cached, and pinned by the lock file.

use super::plain::Function;
use super::{Shape, schema, strip_protocol_meta};
use crate::text;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use std::collections::HashSet;

pub(super) const MAX_ENTRIES: usize = 2000;
const MAX_ENTRY_BYTES: usize = 256 * 1024;
const MAX_LISTING_BYTES: usize = 4 << 20;
const MAX_NOTES: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Toolcell,
    Plain,
    Command,
}

/// One entry of a list, as MCP's newest revision writes it, under its author's name.
pub type Entry = Map<String, Value>;

pub fn text_of<'a>(entry: &'a Entry, key: &str) -> &'a str {
    entry.get(key).and_then(Value::as_str).unwrap_or_default()
}

/// Everything of a component that a model reads in a list.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Listing {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub tools: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub prompts: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub resources: Vec<Entry>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub templates: Vec<Entry>,
}

impl Listing {
    /// Each list, with the noun for one of its entries.
    pub fn lists(&self) -> [(&'static str, &[Entry]); 4] {
        [("tool", &self.tools), ("prompt", &self.prompts), ("resource", &self.resources), ("template", &self.templates)]
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Description {
    pub kind: Kind,
    /// The interfaces that it imports.
    pub imports: Vec<String>,
    pub listing: Listing,
    /// What stands behind the tools of a plain component.
    pub functions: Vec<Function>,
    /// What was left out, and why.
    pub notes: Vec<String>,
}

/// Takes a guest's entries one by one, and sets aside those that would spoil a client's whole list.
#[derive(Default)]
pub(super) struct Vetting {
    listing: Listing,
    notes: Vec<String>,
    left_out: usize,
    names: HashSet<(Shape, String)>,
    bytes: usize,
}

impl Vetting {
    /// Whether the entry was taken.
    pub(super) fn add(&mut self, shape: Shape, name: &str, entry: Result<Entry, String>) -> bool {
        match entry.and_then(|entry| self.vet(shape, entry)) {
            Ok(entry) => {
                let Listing { tools, prompts, resources, templates } = &mut self.listing;
                match shape {
                    Shape::Tool => tools.push(entry),
                    Shape::Prompt => prompts.push(entry),
                    Shape::Resource => resources.push(entry),
                    _ => templates.push(entry),
                }
                true
            }
            Err(why) => {
                self.left_out += 1;
                if self.left_out <= MAX_NOTES {
                    self.notes.push(format!("`{}` is left out: {}", text::name(name), text::line(&why, 400)));
                }
                false
            }
        }
    }

    pub(super) fn is_full(&self) -> bool {
        self.names.len() >= MAX_ENTRIES
    }

    pub(super) fn finish(mut self) -> (Listing, Vec<String>) {
        if self.left_out > MAX_NOTES {
            self.notes.push(format!("{} more are left out", self.left_out - MAX_NOTES));
        }
        (self.listing, self.notes)
    }

    fn vet(&mut self, shape: Shape, mut entry: Entry) -> Result<Entry, String> {
        strip_protocol_meta(&mut entry);
        // Whether a call becomes a task is for the host to say.
        entry.shift_remove("execution");
        let key = (shape, text_of(&entry, "name").to_owned());
        let entry = Value::Object(entry);
        let bytes = entry.to_string().len();
        if self.is_full() || self.bytes + bytes > MAX_LISTING_BYTES {
            return Err(format!("a component lists at most {MAX_ENTRIES} entries and {MAX_LISTING_BYTES} bytes"));
        }
        if bytes > MAX_ENTRY_BYTES {
            return Err(format!("its description and schemas are longer than {MAX_ENTRY_BYTES} bytes"));
        }
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if matches!(shape, Shape::Tool | Shape::Prompt)
            && !((1..=64).contains(&key.1.len()) && key.1.chars().all(is_legal))
        {
            return Err("a name has 1 to 64 ASCII letters, digits, `_`, `-` and `.`".into());
        }
        if self.names.contains(&key) {
            return Err("an earlier entry has the same name".into());
        }
        shape.check(&entry)?;
        if shape == Shape::Tool {
            schema::vet(&entry)?;
        }
        self.names.insert(key);
        self.bytes += bytes;
        Ok(serde_json::from_value(entry).unwrap_or_default())
    }
}
