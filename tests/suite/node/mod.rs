//! Servers that were written for Node, and the runtime that they get.

mod building;
mod keys;
mod published;
pub(super) mod runtime;

use super::cli::projects::shell;
use crate::harness::{Client, Reply, Site, repository, run};
use serde_json::json;
use tokio::sync::OnceCell;

/// With `tests/programs/node` as the component `node`.
async fn with_evaluator() -> Site {
    static BUILT: OnceCell<Vec<u8>> = OnceCell::const_new();
    let site = Site::with(&[]);
    let build = async || {
        let source = repository().join("tests/programs/node");
        run(&mut shell(&site, "", &format!("toolcell build '{}' -o built.wasm", source.display()))).await.succeeded();
        // This compiles the runtime, once for all tests.
        run(&mut shell(&site, "", "toolcell list built.wasm")).await.succeeded();
        std::fs::read(site.path("built.wasm")).unwrap()
    };
    site.tool("node", BUILT.get_or_init(build).await);
    site
}

/// `code` is the body of an async function.
async fn evaluate(client: &Client, code: &str) -> Reply {
    client.call("node_evaluate", json!({ "code": code })).await
}

/// Runs a script that builds something, once the runtime has been compiled.
async fn run_script(site: &Site, script: &str) -> crate::harness::Finished {
    with_evaluator().await;
    run(&mut shell(site, "", script)).await
}
