//! The four list methods.

use crate::catalog::List;
use crate::jsonrpc::Error;
use crate::mcp::request::{Handled, Request, params};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::Map;

const MAX_PAGE_BYTES: usize = 4 << 20;

pub(in crate::mcp) async fn list(request: &Request<'_>, list: List) -> Handled {
    let services = &request.services;
    let caller = &request.exchange.caller;
    let cursor: Option<String> = params::optional(request.params.cursor, "cursor")?;
    let snapshot = services.catalog.loaded().await;
    if !snapshot.settled {
        services.changes.listed_early();
    }
    let entries = services.lists.entries(&snapshot, list, request.client.revision).await;
    if let Some(outbox) = &request.exchange.outbox {
        outbox.room().await;
    }

    let all = snapshot.list(list).iter().zip(&*entries);
    let mut visible = all
        .filter(|((_, item), _)| caller.may_use(item.owner(), item.name()))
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
    let mut members = Map::new();
    while let Some((key, json)) = visible.next() {
        page.push(json);
        size += json.get().len() + 1;
        if (page.len() >= services.limits.page_size.0 || size >= MAX_PAGE_BYTES) && visible.peek().is_some() {
            members.insert("nextCursor".into(), BASE64_URL_SAFE_NO_PAD.encode(key).into());
            break;
        }
    }
    if request.client.revision.is_stateless() {
        // A file can be dropped in at any moment.
        members.insert("ttlMs".into(), 0.into());
        members.insert("cacheScope".into(), if caller.id.is_some() { "private" } else { "public" }.into());
    }
    let key = match list {
        List::Tools => "tools",
        List::Prompts => "prompts",
        List::Resources => "resources",
        List::Templates => "resourceTemplates",
    };
    Ok(request.respond_with(&members, size, |out| out.key(key).array(page, |out, json| out.raw(json.get()))))
}
