//! Traces, as a collector gets them.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Process, Site, assert_has, assert_lacks, services};
use serde_json::{Value, json};

pub(crate) const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
pub(crate) const PARENT: &str = "00f067aa0ba902b7";

pub(crate) fn exporting_to(site: Site, address: &str) -> Site {
    site.env("OTEL_EXPORTER_OTLP_ENDPOINT", format!("http://{address}")).env("OTEL_BSP_SCHEDULE_DELAY", 20)
}

/// The first span whose JSON holds `part`.
pub(crate) async fn span(collector: &Process, part: &str) -> Value {
    serde_json::from_str(&collector.logged(part).await).unwrap()
}

#[tokio::test]
async fn spans_follow_the_conventions_and_hold_no_argument_or_result() {
    let web = Upstream::start(|_| ok("PRIVATE")).await;
    let address = services::free_address();
    let collector = services::collector(&address).await;
    let site = Site::with(&["probe", "faulty"]).config(&format!("components.probe.http = ['{}']", web.origin));
    let site = exporting_to(site, &address);
    let server = site.stdio().await;
    let arguments = json!({ "url": web.url("/PRIVATE?PRIVATE") });
    let meta = json!({ "traceparent": format!("00-{TRACE}-{PARENT}-01") });
    let id =
        server.begin("tools/call", json!({ "name": "probe_request", "arguments": arguments, "_meta": meta })).await;
    let call = span(&collector, r#""name":"tools/call probe_request""#).await;
    assert_eq!(
        [&call["trace"], &call["parent"], &call["kind"], &call["service"]],
        [TRACE, PARENT, "SPAN_KIND_SERVER", "toolcell"]
    );
    let expected = json!({
        "mcp.method.name": "tools/call",
        "gen_ai.tool.name": "probe_request",
        "gen_ai.operation.name": "execute_tool",
        "jsonrpc.request.id": id.to_string(),
        "mcp.protocol.version": "2026-07-28",
        "network.transport": "pipe",
        "toolcell.component": "probe",
        "toolcell.outcome": "ok",
    });
    assert_eq!(call["attributes"], expected);
    let request = span(&collector, "SPAN_KIND_CLIENT").await;
    assert_eq!((&request["parent"], &request["attributes"]["http.response.status_code"]), (&call["id"], &json!(200)));
    assert!(!web.requests()[0].headers().contains_key("traceparent"));

    server.call("probe_request", json!({ "url": "http://127.0.0.1:1/PRIVATE" })).await.tool_error();
    server.call("faulty_fail", json!({ "how": "trap" })).await.fault("trap");
    server.call("PRIVATE", json!({})).await.error(-32602);
    for error in ["tool_error", "HttpRequestDenied", "-32603", "-32602"] {
        assert_eq!(span(&collector, &format!(r#""error.type":"{error}""#)).await["failed"], true);
    }
    assert_lacks(collector.log(), "PRIVATE");
}

#[tokio::test]
async fn a_collector_that_hangs_or_is_down_holds_up_no_call_and_no_exit() {
    let silent = Upstream::raw(b"", false).await;
    for (address, timeout) in [(&silent.origin[7..], 600_000), (&*services::free_address(), 1000)] {
        let site = exporting_to(Site::with(&["echo"]), address).env("OTEL_EXPORTER_OTLP_TIMEOUT", timeout);
        let site = site.env("OTEL_BSP_MAX_QUEUE_SIZE", 16);
        let mut server = site.stdio().await;
        for _ in 0..200 {
            server.assert_serves().await;
        }
        if timeout == 1000 {
            server.process.logged("spans are dropped").await;
        }
        server.close_input().await;
        assert!(server.process.exit().await.success());
    }
    assert_ne!(silent.connections(), 0);
}

#[tokio::test]
async fn a_protocol_that_is_not_supported_is_named_and_the_server_goes_on() {
    let site =
        exporting_to(Site::with(&["echo"]), &services::free_address()).env("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc");
    let server = site.stdio().await;
    assert_has(server.process.logged("traces are not exported").await, "http/protobuf");
    server.assert_serves().await;
}

#[tokio::test]
async fn the_variables_for_certificates_count_and_a_timeout_of_0_is_none() {
    let [inner, front] = [(); 2].map(|()| services::free_address());
    let collector = services::collector(&inner).await;
    let mut site = exporting_to(Site::with(&["echo"]), &inner).env("OTEL_EXPORTER_OTLP_TIMEOUT", 0);
    services::certify(&site, &front);
    for (setting, value) in [
        ("ENDPOINT", &*format!("https://{front}")),
        ("CERTIFICATE", "ca.pem"),
        ("CLIENT_CERTIFICATE", "cert.pem"),
        ("CLIENT_KEY", "key.pem"),
    ] {
        site = site.env(&format!("OTEL_EXPORTER_OTLP_{setting}"), value);
    }
    let tls =
        "ssl_certificate cert.pem; ssl_certificate_key key.pem; ssl_client_certificate ca.pem; ssl_verify_client on;";
    let config = format!("server {{ listen {front} ssl; {tls} location / {{ proxy_pass http://{inner}; }} }}");
    let _nginx = services::nginx(&site, &config, &front).await;
    let server = site.stdio().await;
    server.assert_serves().await;
    assert_eq!(span(&collector, "tools/call echo_echo").await["service"], "toolcell");
}
