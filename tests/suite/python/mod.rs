//! Servers that were written for CPython, and the runtime that they share with the SDK's tools.

mod building;
mod published;
mod runtime;

use super::cli::projects::shell;
use crate::harness::{Client, Finished, Site, repository, run};
use serde_json::json;
use tokio::sync::OnceCell;

async fn run_script(site: &Site, script: &str) -> Finished {
    run(&mut shell(site, "", script)).await
}

/// With `tests/programs/python/server` as the component `python`.
async fn with_checked_server() -> Site {
    static BUILT: OnceCell<Vec<u8>> = OnceCell::const_new();
    let site = Site::with(&[]);
    let build = async || {
        let sources = repository().join("tests/programs/python");
        let info = "local-1.dist-info";
        site.write(&format!("wheel/{info}/METADATA"), "Metadata-Version: 2.1\nName: local\nVersion: 1\n");
        site.write(&format!("wheel/{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n");
        site.write(&format!("wheel/{info}/RECORD"), "");
        // With fixed times it is the same wheel in each run, and the builder's cache serves again.
        let script = format!(
            "cp -r '{0}/server' . && cp '{0}'/dependency/*.py wheel
             (cd wheel && ls *.py | sed 's/$/,,/' > {info}/RECORD && find . -exec touch -t 202001010000 {{}} + &&
              python3 -m zipfile -c ../server/local-1-py3-none-any.whl *)
             echo ./local-1-py3-none-any.whl > server/requirements.txt
             toolcell build server -o built.wasm && toolcell list built.wasm",
            sources.display()
        );
        run_script(&site, &script).await.succeeded();
        std::fs::read(site.path("built.wasm")).unwrap()
    };
    site.tool("python", BUILT.get_or_init(build).await);
    site
}

/// Gives what `code` leaves in `result`, or its traceback.
async fn evaluate(client: &Client, code: &str) -> String {
    client.call("python_evaluate", json!({ "code": code })).await.text()
}
