//! The examples, with the config that `examples/serve` uses.

use super::projects::shell;
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Site, assert_has, repository, run};
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::json;

#[tokio::test]
async fn the_examples_work_with_their_grants() {
    let web = Upstream::start(|_| ok("A page.")).await;
    let config = std::fs::read_to_string(repository().join("examples/toolcell.toml")).unwrap();
    let site = Site::with(&["faulty", "fetch", "files", "notes"]);
    let site = site.config(&config.replace("../target", "target").replace("https://example.com", &web.origin));
    site.write("data/hello.txt", "Hello.");
    site.write("target/out/other", "");
    for source in ["python/stats.py", "typescript/words.ts"] {
        let source = repository().join("examples").join(source);
        run(&mut shell(&site, "", &format!("toolcell build '{}'", source.display()))).await.succeeded();
    }
    let server = site.stdio().await;

    assert_has(server.call("fetch_get", json!({ "url": web.url("/") })).await.text(), "A page.");
    assert_eq!(server.call("files_read", json!({ "path": "/data/hello.txt" })).await.text(), "Hello.");
    server.call("files_write", json!({ "path": "/out/new", "text": "Written." })).await.text();
    assert_eq!(site.read("target/out/new"), "Written.");

    server.call("notes_add", json!({ "text": "Buy milk." })).await.text();
    assert_has(server.request("resources/read", json!({ "uri": "notes://1" })).await.result(), "Buy milk.");
    let asked = server.call("notes_delete", json!({ "number": 1 })).await;
    assert_eq!(
        answer(&server, "notes_delete", json!({ "number": 1 }), &asked, accept(json!({ "sure": true }))).await.text(),
        "Deleted."
    );

    let counted = server.call("words_count", json!({ "text": "b a ü a" })).await;
    assert_eq!(counted.structured(), &json!({ "words": 4, "commonest": ["a", "b", "ü"] }));
    assert_eq!(
        server.call("stats_describe", json!({ "numbers": [1, 2, 6] })).await.structured()["median"].as_f64(),
        Some(2.0)
    );
}
