//! Asks a server for its lists, page by page.

use super::message::Message;
use super::received::{Reply, result_of};
use serde_json::json;
use toolcell_core::{CallScope, Fault, List, Offered};

/// A server can hand out cursors without end.
const MAX_PAGES: usize = 200;

/// A way to a server.
pub(super) trait Transport: Sync {
    fn ask(&self, message: Message) -> impl Future<Output = Result<Reply, Fault>> + Send;
}

/// A list that is refused is empty, and the first reason is kept.
pub(super) async fn list_all(server: &impl Transport, scope: &CallScope, lists: &[List]) -> Offered {
    let (mut offered, mut memory) = (Offered::default(), Vec::new());
    for list in lists {
        let (method, key) = match list {
            List::Tools => ("tools/list", "tools"),
            List::Prompts => ("prompts/list", "prompts"),
            List::Resources => ("resources/list", "resources"),
            List::Templates => ("resources/templates/list", "resourceTemplates"),
        };
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let reply = server.ask(Message::new(method, params.clone())).await;
            let note = |fault| offered.failure = offered.failure.take().or(Some(format!("to `{method}` it {fault}")));
            let Ok((mut page, paid)) = reply.and_then(|reply| result_of(scope, reply)).map_err(note) else { break };
            memory.push(paid);
            for entry in page[key].as_array_mut().map(std::mem::take).unwrap_or_default() {
                offered.add_value(*list, entry);
            }
            let next = json!({ "cursor": page["nextCursor"] });
            if !next["cursor"].is_string() || std::mem::replace(&mut params, next.clone()) == next {
                break;
            }
        }
    }
    offered
}
