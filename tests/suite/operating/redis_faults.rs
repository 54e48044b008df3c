//! A Redis that is out of memory, or that evicts keys.

use crate::harness::services::{self, ask_redis};
use crate::harness::{Process, Server, Site, assert_has};
use serde_json::json;

async fn start() -> (String, Server, (Site, Process)) {
    let address = services::free_address();
    let redis = services::redis(&address).await;
    let site = Site::with(&["probe"])
        .config(&format!("keyvalue.url = 'redis://{address}'\ncomponents.probe.keyvalue.quota = '4KiB'"));
    (address, site.stdio().await, (site, redis))
}

async fn fits(server: &Server, key: &str) -> bool {
    server.call("probe_set", json!({ "key": key, "value": "x".repeat(1500) })).await.result()["isError"] != true
}

async fn keys(server: &Server) -> serde_json::Value {
    server.call("probe_keys", json!({})).await.structured()["result"].clone()
}

#[tokio::test]
async fn whichever_keys_are_evicted_the_list_and_the_quota_follow_the_values() {
    for evicted in
        [&["usage"][..], &["keys"], &["values"], &["values", "keys"], &["usage", "keys"], &["usage", "values"]]
    {
        let (address, server, _running) = start().await;
        assert!(fits(&server, "a").await && fits(&server, "b").await);
        for kind in evicted {
            let found: Vec<String> = ask_redis(&address, &["KEYS", &format!("*}}:{kind}*")]).await;
            assert_eq!(ask_redis::<u8>(&address, &["DEL", &found[0]]).await, 1);
        }
        if !evicted.contains(&"values") {
            assert_eq!(keys(&server).await, json!(["a", "b"]), "{evicted:?}");
            assert!(!fits(&server, "c").await, "{evicted:?}");
            for key in ["a", "b"] {
                server.call("probe_delete", json!({ "key": key })).await.text();
            }
        }
        let fitted = [fits(&server, "c").await, fits(&server, "d").await, fits(&server, "e").await];
        assert_eq!((fitted, keys(&server).await), ([true, true, false], json!(["c", "d"])), "{evicted:?}");
    }
}

#[tokio::test]
async fn out_of_memory_a_write_fails_whole_and_a_deletion_works() {
    let (address, server, _running) = start().await;
    assert!(fits(&server, "a").await && fits(&server, "b").await);
    ask_redis::<()>(&address, &["CONFIG", "SET", "maxmemory", "1"]).await;
    assert_has(server.call("probe_set", json!({ "key": "c", "value": "" })).await.tool_error(), "unavailable");
    assert_has(server.call("probe_increment", json!({ "key": "n" })).await.tool_error(), "unavailable");
    server.process.logged("maxmemory").await;
    server.call("probe_delete", json!({ "key": "a" })).await.text();
    ask_redis::<()>(&address, &["CONFIG", "SET", "maxmemory", "0"]).await;
    assert_eq!([fits(&server, "d").await, fits(&server, "e").await], [true, false]);
    assert_eq!(keys(&server).await, json!(["b", "d"]));
}

#[tokio::test]
async fn an_evicting_policy_is_warned_of() {
    let (address, server, _running) = start().await;
    ask_redis::<()>(&address, &["CONFIG", "SET", "maxmemory-policy", "allkeys-lru"]).await;
    assert!(fits(&server, "a").await);
    server.process.logged("noeviction").await;
}

#[tokio::test]
async fn ca_file_counts_for_rediss_and_a_cluster_is_named_as_one() {
    let tls = "port 0\ntls-port PORT\ntls-cert-file cert.pem\ntls-key-file key.pem\ntls-auth-clients no";
    for (scheme, settings) in [("rediss", tls), ("redis", "port PORT\ncluster-enabled yes\ncluster-port 17946")] {
        let address = services::free_address();
        let site = Site::with(&["probe"]).config(&format!(
            "keyvalue.url = '{scheme}://{address}'\noutbound.ca-file = 'ca.pem'\ncomponents.probe.keyvalue = true"
        ));
        services::certify(&site, &address);
        let settings = settings.replace("PORT", address.split_once(':').unwrap().1);
        let _redis = services::redis_with(&site, &address, &settings).await;
        let server = site.stdio().await;
        let reply = server.call("probe_set", json!({ "key": "k", "value": "v" })).await;
        if scheme == "rediss" {
            reply.text();
        } else {
            reply.tool_error();
            server.process.logged("it is a Redis cluster").await;
        }
    }
}
