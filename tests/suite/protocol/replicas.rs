//! Two replicas behind nginx with TLS, set up as in examples/nginx.conf.

use super::approvals::{question_in, yes};
use super::clients::{Script, exercise};
use crate::harness::{Client, Process, Server, Site, assert_has, guests, repository, services, until};
use crate::suite::guest::capabilities::questions::{accept, answer};
use futures_util::future::join_all;
use serde_json::json;
use std::cell::Cell;

struct Deployment {
    site: Site,
    front: String,
    addresses: [String; 2],
    replicas: Vec<Server>,
    _services: [Process; 2],
}

impl Deployment {
    async fn start() -> Self {
        let [front, store, a, b] = [(); 4].map(|()| services::free_address());
        let site = Site::with(&["conformance", "faulty", "probe"]).env("KEY", "k".repeat(32)).config(&format!(
            "http.signing-key.from-env = 'KEY'
             limits.shutdown-timeout = '5m'
             keyvalue.url = 'redis://{store}'
             components.probe = {{ keyvalue = true, confirm = ['set'] }}
             components.conformance = {{ prefix = '', timeout = '10m', tasks.confirm_delete = 'at-once' }}"
        ));
        services::certify(&site, &front);
        let example = std::fs::read_to_string(repository().join("examples/nginx.conf")).unwrap();
        let example = example
            .replace("127.0.0.1:8001", &a)
            .replace("127.0.0.1:8002", &b)
            .replace("listen 443", &format!("listen {front}"));
        let _services = [services::redis(&store).await, services::nginx(&site, &example, &front).await];
        let mut deployment = Self { site, front, addresses: [a, b], replicas: Vec::new(), _services };
        deployment.replicas = vec![deployment.replica(0).await, deployment.replica(1).await];
        deployment
    }

    async fn replica(&self, index: usize) -> Server {
        let mut command = self.site.serve_command();
        command.args(["--replica", ["a", "b"][index]]);
        Server::listen(command, &self.addresses[index]).await
    }

    fn url(&self) -> String {
        format!("https://{}/mcp", self.front)
    }

    fn client(&self) -> Client {
        let authority = reqwest::Certificate::from_pem(self.site.read("ca.pem").as_bytes()).unwrap();
        Client::through(&self.url(), reqwest::Client::builder().tls_certs_only([authority]))
    }
}

#[tokio::test]
async fn an_official_client_of_each_era_is_served() {
    let deployment = Deployment::start().await;
    for script in [Script::TypeScript2, Script::TypeScript1, Script::TypeScript1] {
        exercise(script, &deployment.site, &[deployment.url()]).await;
    }
}

#[tokio::test]
async fn a_mirrored_header_with_any_name_gets_through() {
    let deployment = Deployment::start().await;
    let mirrored = |name| json!({ "type": "string", "x-mcp-header": name });
    let input = json!({ "type": "object", "properties": { "a": mirrored("user_id"), "b": mirrored("tenant.name") } });
    deployment.site.tool("puppet", guests::puppet(json!({ "tools": [{ "input": input }] })));
    for replica in &deployment.replicas {
        replica.process.logged("loaded `puppet`").await;
        until("the tool", async || replica.tool_names().await.contains(&"puppet_act".into())).await;
    }
    let client = deployment.client();
    let request = client.post(&client.call_message("puppet_act", json!({ "a": "1", "b": "2" })));
    let (status, body) =
        super::http::outcome(request.header("mcp-param-user_id", "1").header("mcp-param-tenant.name", "2")).await;
    assert_eq!(status, 200, "{body}");
}

#[tokio::test]
async fn one_replica_goes_on_with_the_rounds_of_another() {
    let Deployment { replicas, .. } = &Deployment::start().await;
    let tool = "test_input_required_result_elicitation";
    let asked = replicas[0].call(tool, json!({})).await;
    assert_eq!(
        answer(&replicas[1], tool, json!({}), &asked, accept(json!({ "name": "Ada" }))).await.text(),
        "Hello, Ada!"
    );
}

#[tokio::test]
async fn an_approval_that_one_replica_has_used_is_none_to_the_other() {
    let Deployment { replicas, .. } = &Deployment::start().await;
    let arguments = json!({ "key": "k", "value": "v" });
    let asked = replicas[0].call("probe_set", arguments.clone()).await;
    answer(&replicas[1], "probe_set", arguments.clone(), &asked, yes()).await.text();
    question_in(&answer(&replicas[0], "probe_set", arguments, &asked, yes()).await);
}

#[tokio::test]
async fn a_task_that_one_replica_began_is_polled_answered_and_cancelled_through_the_other() {
    let deployment = Deployment::start().await;
    let (front, [first, second]) = (deployment.client(), &deployment.replicas[..]) else { unreachable!() };
    let asking = first.start_task("confirm_delete", json!({ "filename": "a" })).await;
    asking.answer(second, json!({ "confirm": true })).await;
    assert_eq!(asking.when(&front, "completed").await.text(), "a: true");

    let slow = first.start_task("slow_compute", json!({ "seconds": 500 })).await;
    // A replica that is stopping finishes its tasks, and nginx sends all requests to the other.
    first.process.terminate();
    first.process.logged("stopping").await;
    assert_has(slow.ask(&front, "tasks/get").await.result(), "working");
    slow.ask(&front, "tasks/cancel").await.result();
    slow.when(&front, "cancelled").await;
    let mut first = deployment.replicas.into_iter().next().unwrap();
    assert!(first.process.exit().await.success());
    assert!(!first.process.log().contains("gave up"));
}

#[tokio::test]
async fn a_rolling_restart_under_load_loses_no_call() {
    let mut deployment = Deployment::start().await;
    let (client, calls, is_over) = (deployment.client(), Cell::new(0), Cell::new(false));
    let count = async || client.call("probe_increment", json!({ "key": "count" })).await.structured()["result"].clone();
    let load = join_all((0..16).map(|_| async {
        while !is_over.get() {
            count().await;
            calls.set(calls.get() + 1);
        }
    }));
    let restarts = async {
        for index in [0, 1, 0, 1] {
            let goal = calls.get() + 100;
            until("more calls", async || calls.get() > goal).await;
            deployment.replicas[index].process.terminate();
            assert!(deployment.replicas[index].process.exit().await.success());
            deployment.replicas[index] = deployment.replica(index).await;
        }
        is_over.set(true);
    };
    tokio::join!(load, restarts);
    assert_eq!(count().await, calls.get() + 1);
}
