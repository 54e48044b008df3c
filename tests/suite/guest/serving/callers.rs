//! Who may come in over HTTP, what each may use, and how much of it.

use crate::harness::issuer::{Issuer, Key, RESOURCE};
use crate::harness::{Client, Server, Site, assert_has, assert_lacks, until};
use crate::suite::guest::capabilities::questions::{accept, answer};
use crate::suite::protocol::http::outcome;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{EncodingKey, Header};
use reqwest::Method;
use serde_json::{Value, json};

pub(crate) const ONE: &str = "first-token-0123456789abcdef";
const TWO: &str = "second-token-0123456789abcdef";

pub(crate) fn with_two_callers(guests: &[&str], config: &str) -> Site {
    let tokens = r#"auth.tokens = [{ name = "one", from-env = "ONE" }, { name = "two", from-file = "two" }]"#;
    let site = Site::with(guests).env("ONE", ONE).config(&format!("{tokens}\n{config}"));
    site.write("two", format!("{TWO}\n"));
    site
}

pub(crate) fn both(server: &Server) -> (Client, Client) {
    (server.connect().bearing(ONE), server.connect().bearing(TWO))
}

fn behind(issuer: &Issuer, more: &str) -> Site {
    let oauth = format!(
        "[auth.oauth]\nissuer = '{}'\nresource = '{RESOURCE}'\nrequired-scopes = ['mcp']",
        issuer.server.origin
    );
    with_two_callers(&["echo", "puppet"], "")
        .config(&format!("[[auth.tokens]]\nname = 'one'\nfrom-env = 'ONE'\n{oauth}\n{more}"))
}

pub(crate) async fn status_with(server: &Server, token: &str) -> u16 {
    let client = server.connect().bearing(token);
    outcome(client.post(&client.message("tools/list", json!({})))).await.0
}

#[tokio::test]
async fn bad_credentials_are_refused_with_the_right_challenge() {
    let key = Key::new("first");
    let issuer = Issuer::start(&key).await;
    let site = behind(&issuer, "");
    let server = site.http().await;
    let (good, now) = (issuer.claims(json!({})), jsonwebtoken::get_current_timestamp());
    let signed = |changes| key.sign(&issuer.claims(changes));
    let encode = |part: &Value| BASE64_URL_SAFE_NO_PAD.encode(part.to_string());
    let invalid = [
        ("a wrong token", format!("{ONE}x")),
        ("the start of a token", ONE[..10].into()),
        ("expired", signed(json!({ "exp": now - 3600 }))),
        ("no expiry", signed(json!({ "exp": null }))),
        ("not yet valid", signed(json!({ "nbf": now + 3600 }))),
        ("another audience", signed(json!({ "aud": "https://other.example" }))),
        ("no audience", signed(json!({ "aud": null }))),
        ("another issuer", signed(json!({ "iss": "https://other.example" }))),
        ("no subject", signed(json!({ "sub": null }))),
        ("alg: none", format!("{}.{}.", encode(&json!({ "alg": "none", "kid": "first" })), encode(&good))),
        (
            "a symmetric algorithm",
            jsonwebtoken::encode(&Header::default(), &good, &EncodingKey::from_secret(&[0; 32]).unwrap()).unwrap(),
        ),
        ("an unknown key", Key::new("other").sign(&good)),
        ("another key of the same name", Key::new("first").sign(&good)),
    ];
    let invalid = invalid.map(|(what, token)| (what, Some(token), 401, "invalid_token"));
    let others = [
        ("none", None, 401, "Bearer"),
        ("a missing scope", Some(signed(json!({ "scope": "mcpx" }))), 403, "insufficient_scope"),
    ];
    for (what, token, status, challenge) in invalid.into_iter().chain(others) {
        let client = token.iter().fold(server.connect(), |client, token| client.bearing(token));
        let response = client.post(&client.call_message("echo_echo", json!({ "text": "" }))).send().await.unwrap();
        assert_eq!(response.status(), status, "{what}");
        let header = response.headers()["www-authenticate"].to_str().unwrap();
        assert_has(header, challenge);
        assert_has(header, "resource_metadata=\"https://tools.example/.well-known/oauth-protected-resource");
        assert!(token.is_none_or(|token| !server.process.log().contains(&token)), "{what} was logged");
    }
    for token in [ONE, &key.sign(&good)] {
        let client = server.connect().bearing(token);
        assert_lacks(client.call("puppet_act", json!({ "meta": true })).await.text(), token);
    }
    let metadata: Value =
        serde_json::from_str(&server.get("/.well-known/oauth-protected-resource/mcp").await.1).unwrap();
    assert_eq!(
        (&metadata["resource"], &metadata["authorization_servers"]),
        (&json!(RESOURCE), &json!([issuer.server.origin]))
    );
    assert_eq!((server.get("/metrics").await.0, server.get("/healthz").await.0), (401, 200));
}

#[tokio::test]
async fn the_issuers_keys_are_cached_and_rotate() {
    let (old, new) = (Key::new("old"), Key::new("new"));
    let issuer = Issuer::start(&old).await;
    let site = behind(&issuer, "");
    let (server, claims) = (site.http().await, issuer.claims(json!({})));
    assert_eq!(status_with(&server, &old.sign(&claims)).await, 200);
    let fetches = issuer.server.requests().len();
    assert_eq!(status_with(&server, &old.sign(&claims)).await, 200);
    assert_eq!(issuer.server.requests().len(), fetches);

    issuer.rotate_to(&new);
    until("the new key to count", async || status_with(&server, &new.sign(&claims)).await == 200).await;
    assert_eq!(status_with(&server, &old.sign(&claims)).await, 401);
}

#[tokio::test]
async fn scopes_decide_what_a_caller_sees() {
    let key = Key::new("first");
    let issuer = Issuer::start(&key).await;
    let site = behind(&issuer, "scopes = { talk = ['echo/*'], act = ['puppet/*'] }");
    let server = site.http().await;
    let client = server.connect().bearing(&key.sign(&issuer.claims(json!({ "scope": "mcp talk" }))));
    assert_eq!(client.tool_names().await, ["echo_echo"]);
    assert!(client.call("puppet_act", json!({})).await.0["error"].is_object());
}

#[tokio::test]
async fn a_caller_sees_and_uses_only_what_it_is_allowed() {
    let site = with_two_callers(&["echo", "notes"], "").config(
        r#"auth.tokens = [{ name = "one", from-env = "ONE", allow = ["echo/*"] }, { name = "two", from-file = "two" }]"#,
    );
    let server = site.http().await;
    let (one, two) = both(&server);
    assert_eq!(one.tool_names().await, ["echo_echo"]);
    for list in ["tools/list", "prompts/list", "resources/templates/list"] {
        assert_lacks(one.request(list, json!({})).await, "notes");
        assert_has(two.request(list, json!({})).await, "notes");
    }
    let reference = json!({ "type": "ref/prompt", "name": "notes_summarise" });
    for (method, params) in [
        ("tools/call", json!({ "name": "notes_list" })),
        ("prompts/get", json!({ "name": "notes_summarise" })),
        ("resources/read", json!({ "uri": "notes://1" })),
        ("completion/complete", json!({ "ref": reference, "argument": { "name": "a", "value": "" } })),
    ] {
        one.request(method, params).await.error(-32602);
    }
    assert_lacks(one.call("notes_lisp", json!({})).await, "notes_list");
}

#[tokio::test]
async fn sessions_and_state_belong_to_their_caller() {
    let site = with_two_callers(&["conformance"], "");
    let server = site.http().await;
    let (one, two) = both(&server);
    let (tool, name) = ("conformance_test_input_required_result_elicitation", accept(json!({ "name": "Ada" })));
    let asked = one.call(tool, json!({})).await;
    answer(&two, tool, json!({}), &asked, name.clone()).await.error(-32602);
    assert_eq!(answer(&one, tool, json!({}), &asked, name.clone()).await.text(), "Hello, Ada!");

    one.speak("2025-11-25").await;
    two.speak("2025-11-25").await;
    let id = one.begin("tools/call", json!({ "name": tool })).await;
    let question = one.hear("elicitation/create").await;
    two.cancel(&id).await;
    two.tell(json!({ "jsonrpc": "2.0", "id": question["id"], "result": accept(json!({ "name": "Eve" })) })).await;
    for method in [Method::POST, Method::GET, Method::DELETE] {
        let request =
            two.web().request(method, server.url("/mcp")).bearer_auth(TWO).header("mcp-session-id", one.session());
        assert_eq!(outcome(request.json(&json!({ "jsonrpc": "2.0", "id": 1, "method": "ping" }))).await.0, 404);
    }
    one.tell(json!({ "jsonrpc": "2.0", "id": question["id"], "result": name })).await;
    assert_eq!(one.reply_to(&id).await.text(), "Hello, Ada!");
}

#[tokio::test]
async fn binding_beyond_loopback_needs_authentication() {
    let refusal = Site::with(&[]).run(&["serve", "tools", "--http", "--listen", "0.0.0.0:0"]).await.failed();
    assert_has(refusal, "--allow-anonymous");
}

#[tokio::test]
async fn a_token_that_cannot_be_read_stops_start_up() {
    let site = Site::with(&[]).config("auth.tokens = [{ name = 'a', from-file = 'absent' }]");
    let refusal = site.run(&["serve", "tools", "--config", "toolcell.toml", "--http", "--listen", "127.0.0.1:0"]).await;
    assert_has(refusal.failed(), "toolcell.toml:1");
}

#[tokio::test]
async fn a_callers_rate_is_its_own() {
    let site = with_two_callers(&["echo"], r#"limits.caller-rate = "2/h""#);
    let server = site.http().await;
    let (one, two) = both(&server);
    one.assert_serves().await;
    one.assert_serves().await;
    let refused = one.post(&one.call_message("echo_echo", json!({ "text": "" }))).send().await.unwrap();
    assert!(refused.status() == 429 && refused.headers().contains_key("retry-after"));
    assert_has(refused.text().await.unwrap(), "`caller-rate`");
    two.assert_serves().await;
}

#[tokio::test]
async fn a_caller_that_hangs_its_calls_leaves_room_for_others() {
    let limits = r#"limits = { caller-calls = 2, timeout = "10m", queue-timeout = "100ms" }"#;
    let site = with_two_callers(&["echo", "faulty"], limits);
    let server = site.http().await;
    let (one, two) = both(&server);
    for _ in 0..2 {
        one.running("faulty_fail", json!({ "how": "sleep" })).await;
    }
    let refused = one.post(&one.call_message("echo_echo", json!({ "text": "" }))).send().await.unwrap();
    assert!(matches!(refused.status().as_u16(), 429 | 503) && refused.headers().contains_key("retry-after"));
    assert_has(refused.text().await.unwrap(), "`queue-timeout`");
    two.assert_serves().await;
}

#[tokio::test]
async fn a_full_queue_refuses_at_once() {
    let site = Site::with(&["faulty"])
        .config(r#"limits = { max-calls = 1, max-queue = 1, timeout = "10m", queue-timeout = "10m" }"#);
    let server = site.http().await;
    server.running("faulty_fail", json!({ "how": "sleep" })).await;
    server.begin("tools/call", json!({ "name": "faulty_fail", "arguments": { "how": "not" } })).await;
    until("the call to queue", async || server.get("/metrics").await.1.contains("toolcell_calls_queued 1")).await;
    let refused = server.post(&server.call_message("faulty_fail", json!({ "how": "not" }))).send().await.unwrap();
    assert!(matches!(refused.status().as_u16(), 429 | 503) && refused.headers().contains_key("retry-after"));
    assert_has(refused.text().await.unwrap(), "`max-queue`");
}

#[tokio::test]
async fn one_caller_cannot_take_all_of_a_components_share() {
    for limit in ["", "components.faulty.max-calls = 4"] {
        let config = format!("limits = {{ timeout = '10m', queue-timeout = '10m' }}\n{limit}");
        let site = with_two_callers(&["faulty"], &config);
        let server = site.http().await;
        let (one, two) = both(&server);
        for _ in 0..120 {
            one.begin("tools/call", json!({ "name": "faulty_fail", "arguments": { "how": "sleep" } })).await;
        }
        let have_arrived = async || {
            let metrics = one.web().get(server.url("/metrics")).bearer_auth(ONE).send().await.unwrap();
            let metrics = metrics.text().await.unwrap();
            let gauge = |name| metrics.lines().find_map(|line| line.strip_prefix(name)?.parse::<u32>().ok()).unwrap();
            gauge("toolcell_calls_running ") + gauge("toolcell_calls_queued ") == 120
        };
        until("the calls to run or wait", have_arrived).await;
        assert_eq!(two.call("faulty_fail", json!({ "how": "not" })).await.text(), "Nothing went wrong.");
    }
}

#[tokio::test]
async fn one_caller_cannot_take_all_of_a_components_memory() {
    let site = with_two_callers(&["probe"], "limits = { memory = '32MiB', total-memory = '128MiB', timeout = '10m' }");
    let server = site.http().await;
    let (one, two) = both(&server);
    for _ in 0..3 {
        one.running("probe_hold_memory", json!({ "mib": 20 })).await;
    }
    assert_has(one.call("probe_hold_memory", json!({ "mib": 20 })).await.fault("memory"), "`total-memory`");
    two.running("probe_hold_memory", json!({ "mib": 20 })).await;
}

#[tokio::test]
async fn a_forbidden_call_is_recorded_and_counted_and_looks_like_one_of_nothing() {
    let site = with_two_callers(&["echo", "notes"], "").config(
        r#"auth.tokens = [{ name = "one", from-env = "ONE", allow = ["echo/*"] }]
           audit.path = "audit.jsonl"
           limits.caller-rate = "4/h""#,
    );
    let server = site.http().await;
    let one = server.connect().bearing(ONE);
    assert_eq!(one.call("notes_list", json!({})).await.error(-32602), "there is no tool `notes_list`");
    assert_eq!(one.call("notes_add", json!(7)).await.error(-32602), "there is no tool `notes_add`");
    one.request("resources/read", json!({ "uri": "notes://1" })).await.error(-32602);
    assert_eq!(one.call("notes_lisp", json!({})).await.error(-32602), "there is no tool `notes_lisp`");
    for tool in ["notes_lisp", "notes_list", "echo_echo"] {
        assert_has(one.call(tool, json!({ "text": "" })).await.error(429), "`caller-rate`");
    }
    until("five records", async || site.read("audit.jsonl").lines().count() == 5).await;
    let records: Vec<Value> =
        site.read("audit.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let outcomes: Vec<_> = records.iter().map(|record| &record["outcome"]).collect();
    assert_eq!(outcomes, ["forbidden", "forbidden", "forbidden", "throttled", "throttled"]);
    assert_eq!((&records[0]["caller"], &records[0]["tool"]), (&json!("token:one"), &json!("list")));
}
