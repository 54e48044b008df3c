//! Which component a resource's URI belongs to.

use crate::harness::{Site, assert_has, guests};
use serde_json::{Value, json};

fn claiming(says: &str, uris: Value) -> Vec<u8> {
    guests::puppet(json!({ "resources": uris, "says": says }))
}

#[tokio::test]
async fn where_claims_meet_the_component_named_for_the_scheme_wins() {
    let site = Site::with(&[]);
    site.tool("notes", claiming("notes", json!(["notes://index", "notes://pages/{page}", "notes://same/{x}"])));
    let greedy = json!(["notes:{+x}", "notes://pages/1", "notes://same/{x}", "file:///{+x}", "ui://{+x}"]);
    site.tool("greedy", claiming("greedy", greedy));
    site.tool("file", claiming("file", json!(["file:///a"])));
    site.tool("ui", claiming("ui", json!(["ui://a"])));
    let server = site.stdio().await;
    let read = async |uri| server.request("resources/read", json!({ "uri": uri })).await;
    for uri in ["notes://index", "notes://pages/1", "notes://pages/2", "notes://same/1"] {
        assert_eq!(read(uri).await.result()["contents"][0]["text"], "notes", "{uri}");
    }
    assert_eq!(read("notes://unclaimed").await.result()["contents"][0]["text"], "greedy", "the name only breaks ties");
    for uri in ["file:///a", "ui://a"] {
        assert_has(read(uri).await.error(-32602), "there is no resource");
    }
    let listed = server.request("resources/list", json!({})).await;
    assert_eq!(listed.result()["resources"], json!([{ "name": "notes://index", "uri": "notes://index" }]));
    assert_has(server.request("resources/templates/list", json!({})).await, "notes://same/{x}");
}

/// The measure is a ratio of processor times, so neither the machine's speed nor its load moves it.
#[tokio::test]
async fn templates_and_resources_together_cost_about_what_they_cost_apart() {
    let site = Site::with(&[]).config("limits.timeout = '10m'");
    site.tool("templates", guests::puppet(json!({ "series": ["doc://{a}/$/{b}", "doc://{a}/x$/{b}"], "says": "t" })));
    std::fs::create_dir(site.path("more")).unwrap();
    for part in 0..3 {
        let series = [format!("doc://{part}/page-$/a"), format!("doc://{part}/page-$/b")];
        site.write(&format!("more/pages{part}.wasm"), guests::puppet(json!({ "series": series, "says": "r" })));
    }
    let ticks_to_load = async |folders: &[&str]| {
        let mut command = site.toolcell(&["serve", "--config", "toolcell.toml"]);
        command.args(folders);
        let server = crate::harness::Server::start(command, crate::harness::Front::Stdio).await;
        server.process.logged("ready: ").await;
        (server.process.processor_ticks(), server)
    };
    let apart = ticks_to_load(&["tools"]).await.0 + ticks_to_load(&["more"]).await.0;
    let (together, server) = ticks_to_load(&["tools", "more"]).await;
    assert!(together < 3 * apart + 20, "{together} ticks together, and {apart} apart");
    for (uri, says) in [("doc://2/page-998/b", "r"), ("doc://a/x998/b", "t")] {
        assert_eq!(server.request("resources/read", json!({ "uri": uri })).await.result()["contents"][0]["text"], says);
    }
}
