//! Decides which of a guest's entries are listed.

use super::McpType;
use super::for_clients::cases_of;
use super::validator::try_to_compile;
use serde_json::Value;
use std::collections::HashSet;
use toolcell_cell::Description;
use toolcell_core::{
    About, Entry, List, Listing, Offer, Offered, check_header_annotations, strip_protocol_meta, text, text_of,
};

const MAX_ENTRIES: usize = 2000;
const MAX_ENTRY_BYTES: usize = 256 * 1024;
const MAX_LISTING_BYTES: usize = 4 << 20;
const MAX_NOTES: usize = 50;
const MAX_LINES: usize = 2000;

/// This runs in the compiler's process, which has just asked the guest.
pub(crate) fn vet(offered: Offered) -> (Listing, Vec<String>) {
    vet_with(Vetting::default(), offered)
}

/// This runs in the host. A server on stdio is asked for a resource by its URI, so several may have one name.
pub(crate) fn vet_for_server(mut offered: Offered) -> (Listing, Vec<String>) {
    // Some servers leave out the type, which can only be this one. Many clients take them all the same.
    let entries = offered.offers.iter_mut().filter_map(|offer| offer.entry.as_mut().ok());
    for schema in entries.filter_map(|entry| entry.get_mut("inputSchema")?.as_object_mut()) {
        schema.entry("type").or_insert("object".into());
    }
    vet_with(Vetting { skips_schemas: true, knows_resources_by_uri: true, ..Vetting::default() }, offered)
}

fn vet_with(mut vetting: Vetting, offered: Offered) -> (Listing, Vec<String>) {
    for Offer { list, name, entry } in offered.offers {
        vetting.add(list, &name, entry);
    }
    let (mut listing, mut notes) = vetting.finish();
    notes.extend(offered.failure.filter(|_| listing == Listing::default()));
    listing.about = offered.about.map(|json| About::read(&json, &mut notes)).unwrap_or_default();
    (listing, notes)
}

/// Holds what the compiler's process has sent to the bounds that an honest one keeps. It has run the guest, and may have
/// been taken over.
pub(crate) fn vet_again(mut description: Description) -> Description {
    let Listing { tools, prompts, resources, templates, about } = description.listing;
    let mut vetting = Vetting { skips_schemas: true, ..Vetting::default() };
    for (list, entries) in List::ALL.into_iter().zip([tools, prompts, resources, templates]) {
        for entry in entries.into_iter().take(MAX_ENTRIES) {
            vetting.add(list, "", Ok(entry));
        }
    }
    let about = About::read(&serde_json::to_string(&about).unwrap_or_default(), &mut Vec::new());
    description.listing = Listing { about, ..vetting.listing };
    let lines = |texts: &[String], length| texts.iter().take(MAX_LINES).map(|it| text::line(it, length)).collect();
    description.imports = lines(&description.imports, 1000);
    description.notes = lines(&description.notes, 16_000);
    description
}

/// Takes a guest's entries one by one, and sets aside those that would spoil a client's whole list.
#[derive(Default)]
struct Vetting {
    listing: Listing,
    notes: Vec<String>,
    left_out: usize,
    names: HashSet<(McpType, String)>,
    bytes: usize,
    /// Compiling a schema can take without end, so the host leaves that to the compiler's process.
    skips_schemas: bool,
    knows_resources_by_uri: bool,
}

impl Vetting {
    fn add(&mut self, list: List, name: &str, entry: Result<Entry, String>) {
        let mcp_type = [McpType::Tool, McpType::Prompt, McpType::Resource, McpType::Template][list as usize];
        match entry.and_then(|entry| self.vet(mcp_type, entry)) {
            Ok(entry) => {
                let Listing { tools, prompts, resources, templates, .. } = &mut self.listing;
                [tools, prompts, resources, templates][list as usize].push(entry);
            }
            Err(why) => {
                self.left_out += 1;
                if self.left_out <= MAX_NOTES {
                    self.notes.push(format!("`{}` is left out: {}", text::name(name), text::line(&why, 400)));
                }
            }
        }
    }

    fn is_full(&self) -> bool {
        self.names.len() >= MAX_ENTRIES
    }

    fn finish(mut self) -> (Listing, Vec<String>) {
        if self.left_out > MAX_NOTES {
            self.notes.push(format!("{} more are left out", self.left_out - MAX_NOTES));
        }
        (self.listing, self.notes)
    }

    fn vet(&mut self, mcp_type: McpType, mut entry: Entry) -> Result<Entry, String> {
        strip_protocol_meta(&mut entry);
        // Whether a call becomes a task is for the host to say.
        entry.shift_remove("execution");
        // A choice among objects is an object too, and MCP wants that said.
        for (_, schema) in entry.iter_mut().filter(|(key, it)| key.ends_with("putSchema") && cases_of(it).is_some()) {
            schema.as_object_mut().map(|schema| schema.entry("type").or_insert("object".into()));
        }
        // An author may write a space into a template, but no URI has one.
        if let Some(Value::String(template)) = entry.get_mut("uriTemplate") {
            *template = template.replace(' ', "%20");
        }
        let known_by = match mcp_type {
            McpType::Resource if self.knows_resources_by_uri => "uri",
            McpType::Template if self.knows_resources_by_uri => "uriTemplate",
            _ => "name",
        };
        let key = (mcp_type, text_of(&entry, known_by).to_owned());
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
            return Err(format!("an earlier entry has the same {known_by}"));
        }
        mcp_type.check(&entry)?;
        if mcp_type == McpType::Tool {
            if !self.skips_schemas {
                compile_schemas(&entry)?;
            }
            check_header_annotations(&entry["inputSchema"])?;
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
            try_to_compile(schema).map_err(|why| format!("its {key} is not valid: {why}"))?;
        }
    }
    Ok(())
}
