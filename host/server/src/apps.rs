//! MCP Apps: the pages that a client shows beside a tool's result.
//!
//! A page runs in the user's client and not in a cell. So what it asks that client for is held to the grants here.

use std::collections::HashSet;

use crate::config::Settings;
use crate::outcome::{Block, Complete};
use serde_json::{Map, Value};
use toolcell_core::{ComponentName, Denial, Entry, MAX_DENIALS, Origin, Remedy, text, text_of};

pub(crate) const EXTENSION: &str = "io.modelcontextprotocol/ui";
pub(crate) const MEDIA_TYPE: &str = "text/html;profile=mcp-app";
/// A component does not know the name that it is served under, so it starts the URIs of its pages with this.
const OWN_AUTHORITY: &str = "ui://./";
const CSP_LISTS: [&str; 4] = ["connectDomains", "resourceDomains", "frameDomains", "baseUriDomains"];
/// Under these keys of `_meta`, some clients take the same requests in another form.
const OTHER_FORMS: [&str; 5] = ["ui/csp", "ui/permissions", "ui/domain", "openai/widgetCSP", "openai/widgetDomain"];

/// Gives a listed entry's own URIs the component's name, and holds what it asks for to the grants.
pub(crate) fn prepare_entry(
    entry: &mut Entry,
    component: &ComponentName,
    settings: &Settings,
    denials: &mut Vec<Denial>,
) {
    resolve_uris(entry, &["uri", "uriTemplate"], component);
    if let Some(Value::Object(meta)) = entry.get_mut("_meta") {
        resolve_uris(meta, &["ui/resourceUri"], component);
        if let Some(Value::Object(ui)) = meta.get_mut("ui") {
            resolve_uris(ui, &["resourceUri"], component);
        }
    }
    restrict(entry, settings, denials);
}

/// The URIs that a tool names as its page, in the present form and the earlier one.
pub(crate) fn pages_of(tool: &Entry) -> impl Iterator<Item = &str> {
    let meta = tool.get("_meta").into_iter();
    meta.flat_map(|meta| [&meta["ui"]["resourceUri"], &meta["ui/resourceUri"]]).filter_map(Value::as_str)
}

/// An entry for each page that a tool names and `listed` lacks. It has the tool's name, so whoever may call the tool
/// may read the page.
pub(crate) fn unlisted_pages(tools: &[Entry], listed: &[Entry]) -> Vec<Entry> {
    let mut known: HashSet<_> = listed.iter().map(|resource| text_of(resource, "uri")).collect();
    let named = tools.iter().flat_map(|tool| pages_of(tool).map(move |uri| (text_of(tool, "name"), uri)));
    let page = |(name, uri): (&str, &str)| Entry::from_iter([("name".into(), name.into()), ("uri".into(), uri.into())]);
    named.filter(|(_, uri)| uri.starts_with("ui://") && known.insert(uri)).map(page).collect()
}

/// A tool is for the model and for pages, unless it says otherwise.
pub(crate) fn is_for_model(tool: &Entry) -> bool {
    let audiences = tool.get("_meta").and_then(|meta| meta["ui"]["visibility"].as_array());
    audiences.is_none_or(|audiences| audiences.iter().any(|audience| audience == "model"))
}

/// Has the client refuse this tool to every page. To the client, the pages of all components are of one server.
pub(crate) fn hide_from_pages(tool: &mut Entry) {
    let visibility = Value::from_iter(is_for_model(tool).then_some("model"));
    let mut holder = tool;
    for key in ["_meta", "ui"] {
        let inner = holder.entry(key).or_insert(Value::Null);
        if !inner.is_object() {
            *inner = Map::new().into();
        }
        holder = inner.as_object_mut().expect("it has just been made an object");
    }
    holder.insert("visibility".into(), visibility);
}

fn resolve_uris(holder: &mut Map<String, Value>, keys: &[&str], component: &ComponentName) {
    for (_, uri) in holder.iter_mut().filter(|(key, _)| keys.contains(&key.as_str())) {
        if let Some(path) = uri.as_str().and_then(|uri| uri.strip_prefix(OWN_AUTHORITY)) {
            *uri = format!("ui://{component}/{path}").into();
        }
    }
}

/// Takes out of an entry's `_meta` whatever it asks for beyond the grants, and adds that to `denials`.
fn restrict(entry: &mut Entry, settings: &Settings, denials: &mut Vec<Denial>) {
    let Some(Value::Object(meta)) = entry.get_mut("_meta") else { return };
    meta.retain(|key, _| !OTHER_FORMS.contains(&key.as_str()));
    let Some(Value::Object(ui)) = meta.get_mut("ui") else { return };
    let mut deny = |request: String, remedy: String| {
        if denials.len() < MAX_DENIALS {
            denials.push(Denial { request, remedy: Remedy::Grant(remedy) });
        }
        false
    };
    // With an origin of its own choice, a page could share cookies and storage with another's.
    ui.retain(|key, value| key != "domain" && (value.is_object() || !["csp", "permissions"].contains(&key.as_str())));
    if let Some(Value::Object(csp)) = ui.get_mut("csp") {
        csp.retain(|key, list| CSP_LISTS.contains(&key.as_str()) && list.is_array());
        for list in csp.values_mut().filter_map(Value::as_array_mut) {
            list.retain(|source| {
                let source = source.as_str().unwrap_or_default();
                let shown = || text::line(source, 200);
                is_granted(source, settings)
                    || deny(format!("its page's use of {}", shown()), format!("http = [{:?}]", shown()))
            });
        }
    }
    if let Some(Value::Object(permissions)) = ui.get_mut("permissions") {
        permissions.retain(|key, _| {
            let name = || text::name(key).replace("clipboardWrite", "clipboard");
            settings.page_permissions.iter().any(|granted| granted.key() == key)
                || deny(format!("its page's use of the {}", name()), format!("page-permissions = [{:?}]", name()))
        });
    }
}

/// Does the same wherever a result can hold a resource.
pub(crate) fn restrict_result(result: &mut Complete, settings: &Settings) -> Vec<Denial> {
    let mut denials = Vec::new();
    let blocks = result.content.iter_mut().flatten().filter_map(|block| match block {
        Block::Other(other) => Some(other),
        Block::Text(_) => None,
    });
    let mut values: Vec<&mut Value> = blocks.collect();
    if result.members.contains_key("_meta") {
        restrict(&mut result.members, settings, &mut denials);
    }
    let holds_resources = |key: &str| ["contents", "resources", "messages", "content", "resource"].contains(&key);
    values.extend(result.members.iter_mut().filter(|(key, _)| holds_resources(key)).map(|(_, value)| value));
    while let Some(value) = values.pop() {
        match value {
            Value::Array(items) => values.extend(items),
            Value::Object(members) => {
                restrict(members, settings, &mut denials);
                values.extend(members.iter_mut().filter(|(key, _)| holds_resources(key)).map(|(_, value)| value));
            }
            _ => {}
        }
    }
    denials
}

/// Tells each page what goes before the names of its component's tools. A client looks for a page's requests on its
/// contents, so those of the `listed` entry are copied there. That is done once, as the guest has paid for no copy.
pub(crate) fn finish_pages(result: &mut Complete, listed: &Entry, prefix: &str) {
    let parts = result.members.get_mut("contents").and_then(Value::as_array_mut).into_iter().flatten();
    let mut listed_meta = listed.get("_meta");
    for page in parts.filter_map(Value::as_object_mut).filter(|part| text_of(part, "mimeType") == MEDIA_TYPE) {
        if let Some(meta) = listed_meta.take() {
            page.entry("_meta").or_insert_with(|| meta.clone());
        }
        if let Some(Value::String(html)) = page.get_mut("text") {
            // Anything before the doctype would put the page into quirks mode.
            let start = html.trim_start_matches(|c: char| c.is_whitespace() || c == '\u{feff}');
            let has_doctype = start.get(..9).is_some_and(|start| start.eq_ignore_ascii_case("<!doctype"));
            let at = html.find('>').filter(|_| has_doctype).map_or(0, |end| end + 1);
            let separator = if prefix.is_empty() { "" } else { "_" };
            let tag = format!(r#"<meta name="toolcell-prefix" content="{prefix}{separator}">"#);
            html.insert_str(at, &tag);
            result.size += tag.len();
        }
    }
}

fn is_granted(source: &str, settings: &Settings) -> bool {
    // The client pastes it into a header, where a space or a semicolon would start another source or directive.
    let is_plain = source.bytes().all(|byte| byte.is_ascii_alphanumeric() || b":/.-_*[]".contains(&byte));
    let as_http = source.strip_prefix("ws").map_or_else(|| source.to_owned(), |rest| format!("http{rest}"));
    let covers =
        |wanted: &Origin, granted: &Origin| granted == wanted || (!wanted.is_wildcard() && granted.covers(wanted));
    is_plain && as_http.parse().is_ok_and(|wanted| settings.http.iter().any(|grant| covers(&wanted, &grant.origin)))
}
