//! WASI commands that speak MCP on their standard streams.

mod callers;
mod hostile;
mod life;
mod lists;
mod questions;

use crate::harness::{Client, Reply, Site, guests};
use serde_json::json;

/// With the guest `line-server` as `server`, and `settings` in its section.
fn site(settings: &str) -> Site {
    let site = Site::with(&["echo"]).config(&format!("[components.server]\n{settings}"));
    site.tool("server", guests::built("line-server"));
    site
}

async fn act(client: &Client, action: &str) -> Reply {
    client.call("server_act", json!({ "do": action })).await
}

/// A note that state was lost comes after the server's own text.
async fn count(client: &Client) -> String {
    act(client, "count").await.text().lines().next().unwrap().into()
}
