//! Decides which of a guest's entries are listed.

use super::schema::{self, McpType};
use super::{About, Entry, Listing, strip_protocol_meta, text_of};
use crate::text;
use serde_json::Value;
use std::collections::HashSet;

const MAX_ENTRIES: usize = 2000;
const MAX_ENTRY_BYTES: usize = 256 * 1024;
const MAX_LISTING_BYTES: usize = 4 << 20;
const MAX_NOTES: usize = 50;

/// Takes a guest's entries one by one, and sets aside those that would spoil a client's whole list.
#[derive(Default)]
pub(super) struct Vetting {
    listing: Listing,
    notes: Vec<String>,
    left_out: usize,
    names: HashSet<(McpType, String)>,
    bytes: usize,
    /// Compiling a schema can take without end, so the host leaves that to the compiler's process.
    skips_schemas: bool,
}

impl Vetting {
    /// Vets a listing again in the host. The process that made it has run the guest, and may have been taken over.
    pub(super) fn again(listing: Listing) -> Listing {
        let Listing { tools, prompts, resources, templates, about } = listing;
        let mut vetting = Self { skips_schemas: true, ..Self::default() };
        let lists = [
            (McpType::Tool, tools),
            (McpType::Prompt, prompts),
            (McpType::Resource, resources),
            (McpType::Template, templates),
        ];
        for (mcp_type, entries) in lists {
            for entry in entries.into_iter().take(MAX_ENTRIES) {
                vetting.add(mcp_type, "", Ok(entry));
            }
        }
        let about = About::read(&serde_json::to_string(&about).unwrap_or_default(), &mut Vec::new());
        Listing { about, ..vetting.listing }
    }

    /// Whether the entry was taken.
    pub(super) fn add(&mut self, mcp_type: McpType, name: &str, entry: Result<Entry, String>) -> bool {
        match entry.and_then(|entry| self.vet(mcp_type, entry)) {
            Ok(entry) => {
                let Listing { tools, prompts, resources, templates, .. } = &mut self.listing;
                match mcp_type {
                    McpType::Tool => tools.push(entry),
                    McpType::Prompt => prompts.push(entry),
                    McpType::Resource => resources.push(entry),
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

    fn is_full(&self) -> bool {
        self.names.len() >= MAX_ENTRIES
    }

    pub(super) fn finish(mut self) -> (Listing, Vec<String>) {
        if self.left_out > MAX_NOTES {
            self.notes.push(format!("{} more are left out", self.left_out - MAX_NOTES));
        }
        (self.listing, self.notes)
    }

    fn vet(&mut self, mcp_type: McpType, mut entry: Entry) -> Result<Entry, String> {
        strip_protocol_meta(&mut entry);
        // Whether a call becomes a task is for the host to say.
        entry.shift_remove("execution");
        let key = (mcp_type, text_of(&entry, "name").to_owned());
        let entry = Value::Object(entry);
        let bytes = entry.to_string().len();
        if self.is_full() || self.bytes + bytes > MAX_LISTING_BYTES {
            return Err(format!("a component lists at most {MAX_ENTRIES} entries and {MAX_LISTING_BYTES} bytes"));
        }
        if bytes > MAX_ENTRY_BYTES {
            return Err(format!("its description and schemas are longer than {MAX_ENTRY_BYTES} bytes"));
        }
        let is_legal = |c: char| c.is_ascii_alphanumeric() || "_-.".contains(c);
        if matches!(mcp_type, McpType::Tool | McpType::Prompt)
            && !((1..=64).contains(&key.1.len()) && key.1.chars().all(is_legal))
        {
            return Err("a name has 1 to 64 ASCII letters, digits, `_`, `-` and `.`".into());
        }
        if self.names.contains(&key) {
            return Err("an earlier entry has the same name".into());
        }
        mcp_type.check(&entry)?;
        if mcp_type == McpType::Tool {
            if !self.skips_schemas {
                compile_schemas(&entry)?;
            }
            schema::check_header_annotations(&entry["inputSchema"])?;
        }
        self.names.insert(key);
        self.bytes += bytes;
        Ok(serde_json::from_value(entry).unwrap_or_default())
    }
}

/// Refuses a tool whose schemas the host could not enforce.
fn compile_schemas(tool: &Value) -> Result<(), String> {
    for key in ["inputSchema", "outputSchema"] {
        if let Some(schema) = tool.get(key) {
            schema::try_to_compile(schema).map_err(|why| format!("its {key} is not valid: {why}"))?;
        }
    }
    Ok(())
}
