//! What the release df2a583 wrote, and what was built for it. The samples in tests/released came from that binary.

use crate::harness::{Site, assert_has, guests, program, repository, run, services};
use crate::suite::guest::capabilities::questions::{accept, answer};
use serde_json::{Value, json};
use toolcell_core::Digest;

fn sample(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/released").join(name)).unwrap()
}

#[tokio::test]
async fn a_guest_of_the_released_contract_runs_unchanged() {
    let site = Site::with(&["released"]);
    let server = site.stdio().await;
    let asked = server.call("released_ask", json!({})).await;
    let answered = answer(&server, "released_ask", json!({}), &asked, accept(json!({}))).await.text();
    assert!(answered.contains("accept") && answered.contains("remembered"), "{answered}");
    assert_has(server.call("released_ask", json!({ "panic": 1 })).await.fault("panic"), "as asked");
    let page = server.request("resources/read", json!({ "uri": "released://7" })).await;
    assert_eq!(page.result()["contents"][0]["text"], r#"[("id", "7")]"#);
    let prompt = server.request("prompts/get", json!({ "name": "released_greet" })).await;
    assert_eq!(prompt.result()["messages"][0]["content"]["text"], "greet");
    let target = json!({ "type": "ref/resource", "uri": "released://{id}" });
    let params = json!({ "ref": target, "argument": { "name": "id", "value": "1" } });
    assert_eq!(server.request("completion/complete", params).await.result()["completion"]["values"], json!(["10"]));
}

#[tokio::test]
async fn a_config_of_version_1_with_every_key_is_read() {
    let site = Site::with(&["probe"]).config(&sample("config-1.toml")).env("TOKEN", "0123456789abcdef0123456789abcdef");
    site.write("data/file", "given");
    site.write("secret", "fedcba9876543210fedcba9876543210");
    let server = site.http().await;
    let client = server.connect().bearing("0123456789abcdef0123456789abcdef");
    assert_eq!(client.tool_names().await, ["p_read"]);
    assert_eq!(client.call("p_read", json!({ "path": "/data/file" })).await.text(), "given");
}

#[tokio::test]
async fn a_lock_file_of_version_1_pins_what_it_pinned() {
    let site = Site::with(&["released"]).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.tool("number", guests::returning(1));
    site.tool("cat", guests::assemble(&sample("cat.wat")));
    // The files are built here, so their digests and a guest's imports depend on the toolchain.
    let mut lock: Value = serde_json::from_str(&sample("lock-1.json")).unwrap();
    for (name, pin) in lock["components"].as_object_mut().unwrap() {
        pin["digest"] = json!(Digest::of(&std::fs::read(site.path(&format!("tools/{name}.wasm"))).unwrap()));
    }
    let report = site.run(&["inspect", "tools/released.wasm", "--json"]).await.succeeded();
    lock["components"]["released"]["imports"] = serde_json::from_str::<Value>(&report).unwrap()["imports"].take();
    site.write("toolcell.lock", lock.to_string());

    site.run(&["lock", "tools", "--check"]).await.succeeded();
    site.tool("newcomer", guests::returning(2));
    let server = site.stdio().await;
    assert_eq!(server.tool_names().await, ["cat", "number_run", "released_ask"]);
    assert_eq!(server.call("cat", json!({ "stdin": "meow", "args": null })).await.text(), "meow");

    // A command's listing is the host's own text, so the pin does not hold it to the old one.
    assert_eq!(server.call("cat", json!({ "stdin": "meow", "files": { "a": "" } })).await.text(), "meow");
}

async fn assert_holds_the_samples_data(site: &Site) {
    let server = site.stdio().await;
    assert_eq!(server.call("probe_get", json!({ "key": "greeting" })).await.text(), "hello");
    assert_eq!(server.call("probe_increment", json!({ "key": "count" })).await.structured()["result"], 3);
    assert_eq!(server.call("probe_keys", json!({})).await.structured()["result"], json!(["count", "greeting"]));
    let reply = server.call("probe_set", json!({ "key": "more", "value": "x".repeat(60) })).await;
    assert_has(reply.tool_error(), "quota");
}

const SMALL_QUOTA: &str = "components.probe.keyvalue.quota = 256";

#[tokio::test]
async fn an_sqlite_store_of_version_1_opens_whole() {
    let site = Site::with(&["probe"]).config(&format!("keyvalue.path = 'data.sqlite'\n{SMALL_QUOTA}"));
    rusqlite::Connection::open(site.path("data.sqlite")).unwrap().execute_batch(&sample("sqlite-1.sql")).unwrap();
    assert_holds_the_samples_data(&site).await;
}

#[tokio::test]
async fn a_redis_store_of_version_1_opens_whole() {
    let address = services::free_address();
    let _redis = services::redis(&address).await;
    let commands = std::fs::File::open(repository().join("tests/released/redis-1.txt")).unwrap();
    run(program("redis-cli").args(["-u", &format!("redis://{address}")]).stdin(commands)).await.succeeded();
    let site = Site::with(&["probe"]).config(&format!("keyvalue.url = 'redis://{address}'\n{SMALL_QUOTA}"));
    assert_holds_the_samples_data(&site).await;
}

#[tokio::test]
async fn audit_records_keep_every_member_of_version_1() {
    let site = Site::with(&["probe", "faulty"]).config("audit = { path = 'audit.jsonl', arguments = true }");
    let old = sample("audit-1.jsonl");
    site.write("audit.jsonl", &old);
    let mut server = site.stdio().await;
    let records = |text: &str| text.lines().map(|line| serde_json::from_str(line).unwrap()).collect::<Vec<Value>>();
    for record in records(&old) {
        let name = format!("{}_{}", record["component"].as_str().unwrap(), record["tool"].as_str().unwrap());
        let meta = json!({ "traceparent": record["traceparent"] });
        server.request("tools/call", json!({ "name": name, "arguments": record["arguments"], "_meta": meta })).await;
    }
    server.close_input().await;
    server.process.exit().await;

    let new = records(site.read("audit.jsonl").strip_prefix(&old).unwrap());
    assert_eq!(new.len(), 3);
    for (old, new) in records(&old).iter().zip(&new) {
        for (key, value) in old.as_object().unwrap() {
            if ["time", "digest", "duration_ms", "peak_memory", "incident"].contains(&key.as_str()) {
                assert_eq!(std::mem::discriminant(&new[key]), std::mem::discriminant(value), "{key}");
            } else {
                assert_eq!(&new[key], value, "{key}");
            }
        }
    }
}
