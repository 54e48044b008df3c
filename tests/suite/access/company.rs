//! All of a company's set-up at once, with servers that others wrote.

use crate::harness::services::{self, ask_redis};
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Server, Site, program, repository, run, until};
use crate::suite::guest::capabilities::outbound::{Intranet, without_name_servers};
use crate::suite::guest::serving::callers::status_with;
use crate::suite::guest::serving::traces::{PARENT, TRACE, exporting_to, span};
use futures_util::future::join_all;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use tokio::net::{TcpListener, TcpStream};

#[tokio::test]
async fn a_client_logs_in_from_the_401_and_its_tool_gets_out_and_the_whole_trace_arrives() {
    let [front, replica, issuer, traces] = [(); 4].map(|()| services::free_address());
    let intranet = Intranet::start("return 200 inside;").await;
    let site = exporting_to(without_name_servers(&["probe"]), &traces).config(&format!(
        "components.probe.http = ['{}']
         {}
         [auth.oauth]
         issuer = 'http://{issuer}'
         resource = 'https://{front}/mcp'
         required-scopes = ['mcp']
         step-up = true
         scopes.fetch = ['probe/request']",
        intranet.origin,
        intranet.section()
    ));
    services::certify(&site, &front);
    let example = std::fs::read_to_string(repository().join("examples/nginx.conf")).unwrap();
    let example = example.replace("127.0.0.1:8001", &replica).replace("127.0.0.1:8002", &replica);
    let _nginx = services::nginx(&site, &example.replace("listen 443", &format!("listen {front}")), &front).await;
    let (_issuer, collector) = tokio::join!(services::oidc_provider(&issuer), services::collector(&traces));
    let _server = Server::listen(site.serve_command(), &replica).await;

    let meta = json!({ "traceparent": format!("00-{TRACE}-{PARENT}-01") });
    let params = json!({ "name": "probe_request", "arguments": { "url": intranet.origin }, "_meta": meta });
    let mut client = program("node");
    client.arg(repository().join("tests/clients/login.ts")).args([format!("https://{front}/mcp"), params.to_string()]);
    let seen = run(client.env("NODE_EXTRA_CA_CERTS", site.path("ca.pem"))).await.succeeded();
    let seen: Value = serde_json::from_str(&seen).unwrap();
    assert_eq!(seen["logins"], json!(["mcp", "fetch mcp"]));
    assert_eq!(seen["result"]["structuredContent"]["body"], "inside");

    let call = span(&collector, r#""toolcell.outcome":"ok""#).await;
    assert_eq!([&call["trace"], &call["parent"], &call["attributes"]["toolcell.caller"]], [TRACE, PARENT, "oauth:ada"]);
    let request = span(&collector, "SPAN_KIND_CLIENT").await;
    assert_eq!((&request["parent"], &request["attributes"]["server.address"]), (&call["id"], &json!("inside.test")));
}

/// An address that leads to `target`, as a service's name does. Open connections stay where they are when it changes.
async fn floating_address(target: Arc<Mutex<String>>) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    tokio::spawn(async move {
        while let Ok((mut near, _)) = listener.accept().await {
            let target = target.lock().clone();
            tokio::spawn(async move {
                tokio::io::copy_bidirectional(&mut near, &mut TcpStream::connect(target).await?).await
            });
        }
    });
    address
}

#[tokio::test]
async fn under_load_a_token_a_secret_and_the_audit_file_rotate_and_redis_fails_over_and_nothing_is_lost() {
    let [old, new] = [(); 2].map(|()| services::free_address());
    let _redis = [services::redis(&old).await, services::redis(&new).await];
    let (old_host, old_port) = old.split_once(':').unwrap();
    ask_redis::<()>(&new, &["REPLICAOF", old_host, old_port]).await;
    let role = async |address| ask_redis::<String>(address, &["INFO", "replication"]).await;
    until("the replica to follow", async || role(&old).await.contains("state=online")).await;
    let target = Arc::new(Mutex::new(old.clone()));
    let web = Upstream::start(|_| ok("")).await;
    let site = Site::with(&["probe"]).config(&format!(
        "auth.tokens = [{{ name = 'job', from-file = 'blue' }}, {{ name = 'job', from-file = 'green' }}]
         audit.path = 'logs/audit.jsonl'
         keyvalue.url = 'redis://{}'
         [components.probe]
         keyvalue = true
         http = ['{1}']
         secrets = [{{ origin = '{1}', header = 'x-key', from-file = 'secret' }}]",
        floating_address(target.clone()).await,
        web.origin
    ));
    for name in ["blue", "green", "secret"] {
        site.write(name, format!("first-{name}"));
    }
    site.write("logs/audit.jsonl", "");
    let mut server = site.http().await;
    let rotate = format!("create\nrotate 9\npostrotate\nkill -HUP {}\nendscript", server.process.pid());
    site.write("logrotate.conf", format!("{} {{\n{rotate}\n}}\n", site.path("logs/audit.jsonl").display()));

    let token = RefCell::new("first-blue");
    let (calls, written, is_over) = (Cell::new(0), RefCell::new(Vec::new()), Cell::new(false));
    let load = join_all((0..4).map(|_| async {
        while !is_over.get() {
            let client = server.connect().bearing(&token.borrow());
            let key = calls.replace(calls.get() + 2).to_string();
            if client.call("probe_set", json!({ "key": key, "value": "" })).await.result()["isError"] != true {
                written.borrow_mut().push(key);
            }
            client.call("probe_request", json!({ "url": web.origin })).await.text();
        }
    }));
    let more_writes = async || {
        let goal = written.borrow().len() + 40;
        until("more writes", async || written.borrow().len() > goal).await;
    };
    let changes = async {
        more_writes().await;
        site.write("green", "second-green");
        until("the new token", async || status_with(&server, "second-green").await == 200).await;
        token.replace("second-green");
        site.write("secret", "second-secret");
        until("the new secret", async || web.requests().last().unwrap().headers()["x-key"] == "second-secret").await;
        for times in 1..=3 {
            let mut logrotate = program("logrotate");
            run(logrotate.args(["-f", "-s", "state", "logrotate.conf"]).current_dir(site.path(""))).await.succeeded();
            server.process.logged_times("reopened the audit file", times).await;
            more_writes().await;
        }
        site.write("blue", "second-blue");
        until("the old token to go", async || status_with(&server, "first-blue").await == 401).await;
        // Redis holds writes back until the replica has them all, and then the two change places.
        ask_redis::<()>(&old, &["FAILOVER"]).await;
        until("the failover", async || role(&new).await.contains("role:master")).await;
        *target.lock() = new.clone();
        more_writes().await;
        is_over.set(true);
    };
    tokio::join!(load, changes);

    let stored = server.connect().bearing("second-blue").call("probe_keys", json!({})).await;
    let stored = stored.structured()["result"].as_array().unwrap();
    assert!(written.borrow().iter().all(|key| stored.contains(&json!(key))));
    server.process.logged("has become a replica").await;
    server.process.terminate();
    assert!(server.process.exit().await.success());
    let files: Vec<_> = site.files("logs").iter().map(|name| site.read(&format!("logs/{name}"))).collect();
    assert!(files.len() == 4 && files.iter().all(|file| !file.is_empty()));
    let records = files.iter().flat_map(|file| file.lines()).map(|line| serde_json::from_str::<Value>(line).unwrap());
    assert_eq!(records.filter(|record| record["caller"] == "token:job").count(), calls.get() + 1);
}
