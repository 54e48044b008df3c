//! The four list methods.

use super::{current_resources, search};
use crate::catalog::Item;
use crate::jsonrpc::Error;
use crate::mcp::request::{Handled, Request, params};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use indexmap::IndexMap;
use serde_json::Map;
use serde_json::value::RawValue;
use toolcell_core::List;

const MAX_PAGE_BYTES: usize = 4 << 20;

pub(in crate::mcp) async fn list(request: &Request<'_>, list: List) -> Handled {
    let services = &request.services;
    let caller = &request.exchange.caller;
    let cursor: Option<String> = params::optional(request.params.cursor, "cursor")?;
    if list == List::Resources && cursor.is_none() {
        Box::pin(current_resources::ask_servers(request)).await;
    }
    let snapshot = services.catalog.loaded(caller).await;
    if !snapshot.settled {
        services.changes.listed_early();
    }
    let is_searched = list == List::Tools && services.searches;
    let entries = match is_searched {
        true => search::listed(request, &snapshot),
        false => services.lists.entries(&snapshot, list, request.client.revision).await,
    };
    if let Some(outbox) = &request.exchange.outbox {
        outbox.room().await;
    }

    let Page { entries: page, mut size, next_cursor } = match is_searched {
        true => Page { entries: entries.iter().map(|json| &**json).collect(), size: 0, next_cursor: None },
        false => page(request, snapshot.list(list), &entries, cursor)?,
    };
    let mut members = Map::from_iter(next_cursor.map(|cursor| ("nextCursor".to_owned(), cursor.into())));
    let is_last_of_resources = list == List::Resources && !members.contains_key("nextCursor");
    let current =
        if is_last_of_resources { Box::pin(current_resources::list(request, &snapshot)).await } else { Vec::new() };
    size += current.iter().map(String::len).sum::<usize>();
    let page = page.into_iter().map(|json| json.get()).chain(current.iter().map(String::as_str));
    if request.client.revision.is_stateless() {
        // A file can be dropped in at any moment.
        members.insert("ttlMs".into(), 0.into());
        members.insert(
            "cacheScope".into(),
            if caller.id.is_some() || snapshot.has_servers { "private" } else { "public" }.into(),
        );
    }
    let key = match list {
        List::Tools => "tools",
        List::Prompts => "prompts",
        List::Resources => "resources",
        List::Templates => "resourceTemplates",
    };
    Ok(request.respond_with(&members, size, |out| out.key(key).array(page, |out, json| out.raw(json))))
}

struct Page<'a> {
    entries: Vec<&'a RawValue>,
    size: usize,
    next_cursor: Option<String>,
}

/// `entries` are the `items` as JSON, in the same order.
fn page<'a>(
    request: &Request,
    items: &IndexMap<String, Item>,
    entries: &'a [Box<RawValue>],
    cursor: Option<String>,
) -> Result<Page<'a>, Error> {
    let caller = &request.exchange.caller;
    let all = items.iter().zip(entries);
    let mut visible = all
        .filter(|((_, item), _)| caller.may_see(item.owner(), item.name()))
        .map(|((key, _), json)| (key, &**json))
        .peekable();
    // A cursor names the last entry sent, so it holds across replicas and changes to other entries.
    if let Some(cursor) = cursor.filter(|cursor| !cursor.is_empty()) {
        let last = BASE64_URL_SAFE_NO_PAD.decode(cursor).unwrap_or_default();
        let stale =
            || Error::invalid_params("the cursor is not valid, or the list has changed; list again from the start");
        visible.find(|(key, _)| key.as_bytes() == last).ok_or_else(stale)?;
    }
    let mut page = Vec::new();
    let mut size = 0;
    while let Some((key, json)) = visible.next() {
        page.push(json);
        size += json.get().len() + 1;
        if (page.len() >= request.services.limits.page_size.0 || size >= MAX_PAGE_BYTES) && visible.peek().is_some() {
            return Ok(Page { entries: page, size, next_cursor: Some(BASE64_URL_SAFE_NO_PAD.encode(key)) });
        }
    }
    Ok(Page { entries: page, size, next_cursor: None })
}
