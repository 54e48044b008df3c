//! `serve --search`: two tools that stand in for a list too long for a model's context.

use super::results;
use crate::apps;
use crate::catalog::{Item, Snapshot};
use crate::jsonrpc::Error;
use crate::mcp::request::{Handled, Request, host_fault, params, write_content};
use crate::mcp::revisions::lower;
use crate::outcome::Complete;
use indexmap::IndexMap;
use serde_json::json;
use serde_json::value::{RawValue, to_raw_value};
use std::sync::Arc;
use toolcell_core::text::counted;
use toolcell_core::{Entry, List, json, lane};

pub(super) const SEARCH: &str = "toolcell_search";
pub(super) const CALL: &str = "toolcell_call";
const USUAL_RESULTS: usize = 5;
const MAX_RESULTS: usize = 20;
/// No call pays for a result of the search, so it ends with the entry that takes it past this size.
const MAX_RESULT_BYTES: usize = 64 * 1024;
/// The names of components take at most this much of the description, so the list stays under 2 KB.
const MAX_OVERVIEW: usize = 800;
/// A search among more tools than this can take over a millisecond.
const MANY_TOOLS: usize = 2000;

pub(super) fn listed(request: &Request, snapshot: &Snapshot) -> Arc<[Box<RawValue>]> {
    let search = json!({
        "name": SEARCH,
        "description": format!("Finds the tools for a task, with their schemas. Call them with {CALL}. {}", overview(request, snapshot)),
        "inputSchema": {
            "type": "object",
            "properties": {
                "query": { "type": "string", "description": "What you want to do, in a few words." },
                "limit": { "type": "integer", "minimum": 1, "maximum": MAX_RESULTS, "default": USUAL_RESULTS },
            },
            "required": ["query"],
        },
        "annotations": { "readOnlyHint": true, "openWorldHint": false },
    });
    let call = json!({
        "name": CALL,
        "description": format!("Calls a tool that {SEARCH} has found."),
        "inputSchema": {
            "type": "object",
            "properties": {
                "name": { "type": "string" },
                "arguments": { "type": "object", "description": "As the tool's inputSchema says.", "additionalProperties": true },
            },
            "required": ["name"],
        },
    });
    let serialise = |entry| {
        let mut entry: Entry = serde_json::from_value(entry).expect("an entry is an object");
        if snapshot.has_pages {
            apps::hide_from_pages(&mut entry);
        }
        lower::entry(&mut entry, request.client.revision);
        to_raw_value(&entry).expect("a map with string keys is JSON")
    };
    [search, call].map(serialise).into()
}

/// Names the components with most tools, of those that the caller sees.
fn overview(request: &Request, snapshot: &Snapshot) -> String {
    let mut counts = IndexMap::<_, usize>::new();
    for item in snapshot.list(List::Tools).values().filter(|item| is_seen(request, item)) {
        *counts.entry(item.owner()).or_default() += 1;
    }
    counts.sort_by(|_, one, _, other| other.cmp(one));
    let mut overview = format!("This server has {}", counted(counts.values().sum(), "tool"));
    for (place, (component, count)) in counts.iter().enumerate() {
        let named = format!("{} {component} ({count})", if place == 0 { ", from" } else { "," });
        if overview.len() + named.len() > MAX_OVERVIEW {
            return format!("{overview} and {} more.", counts.len() - place);
        }
        overview += &named;
    }
    overview + "."
}

pub(super) async fn search(request: &Request<'_>) -> Handled {
    let services = &request.services;
    request.span.name_tool(SEARCH);
    let revision = request.client.revision;
    let asked = read_arguments(&request.params.arguments(services.limits.max_depth.0)?);
    let searching = async {
        match &asked {
            Ok((query, limit)) => Ok(find(request, query, *limit).await),
            Err(flaw) => lower::bad_arguments(format!("invalid arguments: {}", flaw.message), revision),
        }
    };
    let found = services.invoker.search(&request.exchange.caller, (request.params.arguments, asked.is_ok()), searching);
    let refused = |error| results::retryable_refusal(&error).unwrap_or_else(|| host_fault("refused a search").into());
    let mut result = found.await.map_err(refused)??;
    lower::result(&mut result, revision);
    Ok(request.respond_with(&result.members, 2 * result.size, |out| write_content(out, &result)))
}

fn read_arguments(json: &str) -> Result<(String, usize), Error> {
    let member = |name| {
        json::members(json.trim()).find(|(key, _)| key == name).map(|(_, value)| value).filter(|it| *it != "null")
    };
    // Models often send a number as a string.
    let limit = params::optional(member("limit").map(|json| json.trim_matches('"')), "limit")?;
    Ok((params::required(member("query"), "query")?, limit.unwrap_or(USUAL_RESULTS).clamp(1, MAX_RESULTS)))
}

async fn find(request: &Request<'_>, query: &str, limit: usize) -> Complete {
    let snapshot = request.services.catalog.loaded(&request.exchange.caller).await;
    let tools = snapshot.list(List::Tools);
    let entries = request.services.lists.entries(&snapshot, List::Tools, request.client.revision).await;
    let index = snapshot.search_index().await;
    if tools.len() > MANY_TOOLS || query.len() > 200 {
        lane::step_aside().await;
    }
    let exact = tools.get_index_of(query.trim());
    let ranked = exact.into_iter().chain(index.rank(query).filter(|place| Some(*place) != exact));
    let best = ranked.filter(|place| is_seen(request, &tools[*place])).take(limit).map(|place| entries[place].get());
    let mut size = 0;
    let found: Vec<_> = best
        .take_while(|entry| {
            let has_room = size < MAX_RESULT_BYTES;
            size += entry.len();
            has_room
        })
        .collect();
    let json = format!(r#"{{"tools":[{}]}}"#, found.join(","));
    let mut result = Complete::text(json.clone(), false);
    if found.is_empty() {
        result.push_text(format!("No tool has any of these words; try others. {}", overview(request, &snapshot)));
    }
    Complete { structured: RawValue::from_string(json).ok(), ..result }
}

fn is_seen(request: &Request, item: &Item) -> bool {
    request.exchange.caller.may_see(item.owner(), item.name()) && apps::is_for_model(item.entry())
}
