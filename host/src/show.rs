//! List entries, for a person to read.

use super::terminal::{BOLD, DIM};
use serde_json::Value;
use toolcell_core::{ComponentName, Entry, Listing, text, text_of};
use toolcell_server::config::Settings;
use toolcell_server::review::GENERIC_TOOL;

/// A command's own tool is listed under the name of its component, so a person is shown that name too.
pub(super) fn with_listed_names(listing: &Listing, name: &ComponentName, settings: &Settings) -> Listing {
    let mut listing = listing.clone();
    if let [tool] = &mut listing.tools[..]
        && text_of(tool, "name") == GENERIC_TOOL
        && tool
            .get("inputSchema")
            .is_some_and(|it| ["args", "stdin"].iter().all(|key| it["properties"][key].is_object()))
    {
        tool["name"] = settings.prefix.as_deref().filter(|prefix| !prefix.is_empty()).unwrap_or(name.as_str()).into();
    }
    listing
}

/// The entries of each list that has any, under its heading.
pub(super) fn listing(listing: &Listing) -> String {
    let filled = listing.lists().into_iter().filter(|(_, entries)| !entries.is_empty());
    let section = |(noun, entries): (&str, &[Entry])| {
        let entries: Vec<_> = entries.iter().map(entry).collect();
        format!("{BOLD}{}{}s{BOLD:#}\n{}", noun[..1].to_uppercase(), &noun[1..], indent(&entries.join("\n"), 2))
    };
    filled.map(section).collect::<Vec<_>>().join("\n\n")
}

/// Its name, all of its description, and a line for each argument.
fn entry(entry: &Entry) -> String {
    let uri = text::line(&[text_of(entry, "uri"), text_of(entry, "uriTemplate")].concat(), 400);
    let mut lines = vec![format!("{BOLD}{}{BOLD:#} {uri}", text::name(text_of(entry, "name"))).trim_end().to_owned()];
    lines.push(indent(&text::block(text_of(entry, "description")), 4));

    let (schema, declared) = (entry.get("inputSchema").unwrap_or(&Value::Null), entry.get("arguments"));
    let of_tool = schema["properties"].as_object().into_iter().flatten().map(|(name, property)| {
        (name.as_str(), property, schema["required"].as_array().is_some_and(|all| all.iter().any(|it| it == name)))
    });
    let of_prompt = declared.and_then(Value::as_array).into_iter().flatten();
    let of_prompt = of_prompt.map(|it| (it["name"].as_str().unwrap_or_default(), it, it["required"] == true));
    for (name, property, is_required) in of_tool.chain(of_prompt) {
        let (mark, about) = (if is_required { "" } else { "?" }, property["description"].as_str().unwrap_or_default());
        let ty = if declared.is_some() { "string".into() } else { type_of(property) };
        let line = format!("- {}{mark}: {DIM}{ty}{DIM:#}  {}", text::name(name), text::block(about));
        lines.push(indent(line.trim_end(), 4));
    }
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

/// A schema in a word or two.
pub(super) fn type_of(schema: &Value) -> String {
    let alternatives =
        ["enum", "anyOf", "oneOf", "type"].into_iter().find_map(|key| Some((key, schema[key].as_array()?)));
    let words = match (alternatives, schema["type"].as_str()) {
        (Some((key, all)), _) => {
            let word = |it: &Value| match key {
                "enum" => it.to_string(),
                "type" => it.as_str().unwrap_or_default().into(),
                _ => it.get("const").map_or_else(|| type_of(it), Value::to_string),
            };
            all.iter().map(word).filter(|word| word != "null").collect::<Vec<_>>().join(" | ")
        }
        (None, Some("array")) => format!("[{}]", type_of(&schema["items"])),
        (None, name) => name.unwrap_or("any").into(),
    };
    text::line(&words, 100)
}

pub(super) fn indent(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}", "")).collect::<Vec<_>>().join("\n")
}
