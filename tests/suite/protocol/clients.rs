//! The official clients, the conformance suite and the Inspector.

use crate::harness::{FRONTS, Front, Site, assert_has, guests, patiently, program, repository, run, until};
use rmcp::model::{CallToolRequestParams, ClientConfig, ElicitRequestParams, ElicitResult, ElicitationAction};
use rmcp::model::{CallToolResponse, GetTaskParams, Implementation, ProgressNotificationParam, ProtocolVersion};
use rmcp::service::{ClientLifecycleMode, NotificationContext, RequestContext, serve_client_with_lifecycle};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::async_rw::AsyncRwTransport;
use rmcp::{ClientHandler, ErrorData, RoleClient, ServiceError};
use serde_json::{Value, json};
use std::process::Stdio;
use tokio::sync::mpsc;

#[derive(Clone, Copy)]
pub(crate) enum Script {
    TypeScript1,
    TypeScript2,
    Python,
}

fn site() -> Site {
    let site = Site::conformance();
    for name in ["faulty", "text", "json", "markdown"] {
        site.tool(name, guests::built(name));
    }
    site
}

fn npm(name: &str) -> tokio::process::Command {
    program(repository().join("tests/clients/node_modules/.bin").join(name))
}

/// Runs a client of tests/clients against `target`, a URL or a command line, and checks what it reports.
pub(crate) async fn exercise(script: Script, site: &Site, target: &[String]) {
    let (runner, file, revision) = match script {
        Script::TypeScript1 => ("node".into(), "sdk1.ts", "2025-11-25"),
        Script::TypeScript2 => ("node".into(), "client2.ts", "2026-07-28"),
        Script::Python => (repository().join("target/programs/python/bin/python"), "client.py", "2026-07-28"),
    };
    let mut command = program(runner);
    command
        .arg(repository().join("tests/clients").join(file))
        .args(target)
        .env("NODE_EXTRA_CA_CERTS", site.path("ca.pem"));
    let seen: Value = serde_json::from_str(&run(&mut command).await.succeeded()).unwrap();
    assert_has(&seen["tools"], "\"faulty_fail\"");
    let expected = json!({
        "revision": revision,
        "tools": seen["tools"],
        "progress": [0, 50, 100],
        "greeting": "Hello, Ada!",
        "trap": -32603,
        "after": "Nothing went wrong.",
    });
    assert_eq!(seen, expected);
}

async fn exercise_on_both_fronts(script: Script) {
    let site = site();
    let server = site.http().await;
    exercise(script, &site, &[server.url("/mcp")]).await;
    exercise(script, &site, &site.command_line()).await;
}

#[tokio::test]
async fn typescript_sdk_1_is_served() {
    exercise_on_both_fronts(Script::TypeScript1).await;
}

#[tokio::test]
async fn typescript_client_2_is_served() {
    exercise_on_both_fronts(Script::TypeScript2).await;
}

#[tokio::test]
async fn python_is_served() {
    exercise_on_both_fronts(Script::Python).await;
}

struct Ada(mpsc::UnboundedSender<f64>);

impl ClientHandler for Ada {
    fn get_info(&self) -> ClientConfig {
        let able = serde_json::from_value(json!({ "elicitation": { "form": {} } })).unwrap();
        ClientConfig::new(able, Implementation::new("test", "0")).with_protocol_version(ProtocolVersion::V_2025_11_25)
    }

    async fn on_progress(&self, report: ProgressNotificationParam, _: NotificationContext<RoleClient>) {
        self.0.send(report.progress).unwrap();
    }

    async fn create_elicitation(
        &self,
        _: ElicitRequestParams,
        _: RequestContext<RoleClient>,
    ) -> Result<ElicitResult, ErrorData> {
        Ok(ElicitResult::new(ElicitationAction::Accept).with_content(json!({ "name": "Ada" })))
    }
}

#[tokio::test]
async fn rmcp_is_served_in_both_eras() {
    let site = site();
    let server = site.http().await;
    for (front, revision) in FRONTS
        .into_iter()
        .flat_map(|front| [(front, ProtocolVersion::V_2026_07_28), (front, ProtocolVersion::V_2025_11_25)])
    {
        let era = match revision == ProtocolVersion::V_2026_07_28 {
            true => ClientLifecycleMode::Auto { preferred_versions: vec![revision.clone()], legacy_version: None },
            false => ClientLifecycleMode::Initialize,
        };
        let (reports, mut progress) = mpsc::unbounded_channel();
        let mut child =
            site.serve_command().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        let client = if front == Front::Stdio {
            let pipes = AsyncRwTransport::new_client(child.stdout.take().unwrap(), child.stdin.take().unwrap());
            serve_client_with_lifecycle(Ada(reports), pipes, era).await.unwrap()
        } else {
            serve_client_with_lifecycle(Ada(reports), StreamableHttpClientTransport::from_uri(server.url("/mcp")), era)
                .await
                .unwrap()
        };
        assert_eq!(client.peer_info().unwrap().protocol_version, revision);
        assert!(client.list_all_tools().await.unwrap().iter().any(|tool| tool.name == "text_diff"));
        let call = async |tool: &'static str, arguments: Value| {
            let params = CallToolRequestParams::new(tool).with_arguments(serde_json::from_value(arguments).unwrap());
            client.call_tool(params).await.map(|result| json!(result)["content"][0]["text"].to_string())
        };

        call("test_tool_with_progress", json!({})).await.unwrap();
        for done in [0.0, 50.0, 100.0] {
            assert_eq!(patiently("progress", progress.recv()).await, Some(done));
        }
        assert_has(call("test_input_required_result_elicitation", json!({})).await.unwrap(), "Hello, Ada!");
        let trapped = call("faulty_fail", json!({ "how": "trap" })).await;
        assert!(matches!(&trapped, Err(ServiceError::McpError(error)) if error.code.0 == -32603), "{trapped:?}");
        assert_has(call("text_diff", json!({ "old": "a\n", "new": "b\n" })).await.unwrap(), r"-a\n+b");
        assert_has(call("json_query", json!({ "filter": ".a | add", "json": r#"{"a":[40,2]}"# })).await.unwrap(), "42");
        assert_has(call("markdown_to_html", json!({ "markdown": "*a*" })).await.unwrap(), "<em>a</em>");
    }
}

struct TakesTasks;

impl ClientHandler for TakesTasks {
    fn get_info(&self) -> ClientConfig {
        let able = serde_json::from_value(json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } })).unwrap();
        ClientConfig::new(able, Implementation::new("test", "0"))
    }
}

#[tokio::test]
async fn the_official_clients_finish_a_task_and_outlast_a_silent_call() {
    let site = Site::conformance();
    let server = site.http().await;
    let typescript = async |way: &str| {
        let script = repository().join("tests/clients/long_calls.ts");
        let printed = run(program("node").arg(script).args([&server.url("/mcp"), way])).await.succeeded();
        assert_has(printed, &format!("Computed {way}."));
    };
    let rust = async {
        let era =
            ClientLifecycleMode::Auto { preferred_versions: vec![ProtocolVersion::V_2026_07_28], legacy_version: None };
        let transport = StreamableHttpClientTransport::from_uri(server.url("/mcp"));
        let client = serve_client_with_lifecycle(TakesTasks, transport, era).await.unwrap();
        let arguments = serde_json::from_value(json!({ "seconds": 1, "label": "it" })).unwrap();
        let started = client.call_tool_once(CallToolRequestParams::new("slow_compute").with_arguments(arguments)).await;
        let Ok(CallToolResponse::Task(started)) = started else { panic!("expected a task: {started:?}") };
        let poll = async || json!(client.get_task(GetTaskParams::new(&started.task.task_id)).await.unwrap());
        until("its end", async || poll().await["status"] != "working").await;
        assert_eq!(poll().await["result"]["content"][0]["text"], "Computed it.");
    };
    tokio::join!(typescript("task"), typescript("silence"), rust);
}

#[tokio::test]
async fn the_inspector_lists_and_calls_the_examples() {
    let site = site();
    let server = site.http().await;
    let (command, arguments) =
        site.command_line().split_first().map(|(first, rest)| (first.clone(), rest.to_vec())).unwrap();
    site.write(
        "servers.json",
        json!({ "mcpServers": { "toolcell": { "command": command, "args": arguments } } }).to_string(),
    );
    for target in [vec!["--config", "servers.json", "--server", "toolcell"], vec![&server.url("/mcp")]] {
        let inspect = async |more: &[&str]| {
            let mut command = npm("mcp-inspector");
            command.current_dir(site.path("")).env("HOME", site.path("home"));
            run(command.arg("--cli").args(&target).arg("--method").args(more)).await.succeeded()
        };
        assert_has(inspect(&["tools/list"]).await, "json_query");
        assert_has(
            inspect(&["tools/call", "--tool-name", "markdown_to_html", "--tool-arg", "markdown=*a*"]).await,
            "<em>a</em>",
        );
    }
}

/// What the suite prints for a run that it passes.
async fn conformance(selection: &[&str]) -> String {
    let site = Site::conformance();
    let server = site.http().await;
    let mut command = npm("conformance");
    run(command.current_dir(site.path("")).args(["server", "--url", &server.url("/mcp")]).args(selection))
        .await
        .succeeded()
}

/// The summary ticks each scenario that passed, and then again those that are not scored.
fn scored_passes(report: &str) -> usize {
    let (all, unscored) = report.split_once("=== SUMMARY ===").unwrap().1.split_once("Not scored").unwrap();
    all.matches('✓').count() - unscored.matches('✓').count()
}

#[tokio::test]
async fn conformance_to_2025_11_25() {
    assert_eq!(scored_passes(&conformance(&["--requirements", "2025-11-25"]).await), 30);
}

#[tokio::test]
async fn conformance_to_2026_07_28_and_to_the_tasks_extension() {
    let report = conformance(&["--requirements", "2026-07-28"]).await;
    assert_eq!(scored_passes(&report), 37);
    assert_eq!(report.split_once("Not scored").unwrap().1.matches("✓ tasks-").count(), 10, "{report}");
}

#[tokio::test]
async fn conformance_to_the_unscored_scenarios() {
    for scenario in ["http-header-validation", "http-custom-header-server-validation", "json-schema-2020-12"] {
        assert_has(conformance(&["--scenario", scenario]).await, " 0 failed");
    }
}
