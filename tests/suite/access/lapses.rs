//! What has begun under a right ends with it.

use crate::harness::issuer::{Issuer, Key, RESOURCE};
use crate::harness::{Site, assert_has, patiently, until};
use crate::suite::guest::serving::callers::{both, status_with, with_two_callers};
use serde_json::json;

fn behind(issuer: &Issuer, resource: &str) -> Site {
    Site::with(&["echo"])
        .config(&format!("auth.oauth = {{ issuer = '{}', resource = '{resource}' }}", issuer.server.origin))
}

#[tokio::test]
async fn a_running_call_starts_no_nested_call_once_its_token_or_its_grant_is_gone() {
    for (withdrawn, says) in [("token", "its rights have been changed"), ("grant", "not-found")] {
        let limits = "limits = { timeout = '10m', max-nested-calls = 1000000 }\naudit.path = 'audit.jsonl'\n";
        let grant = "components.agent.calls = ['echo/*']";
        let site = with_two_callers(&["agent", "echo"], &format!("{limits}{grant}"));
        let server = site.http().await;
        let (_, two) = both(&server);
        let arguments = json!({ "name": "echo_echo", "arguments": { "text": "a" }, "times": 1_000_000 });
        // A plain JSON reply is no stream, so nothing cuts it off.
        let mut request = two.post(&two.call_message("agent_relay", arguments)).build().unwrap();
        request.headers_mut().insert("accept", "application/json".parse().unwrap());
        let reply = tokio::spawn(two.web().execute(request));
        until("a nested call", async || site.read("audit.jsonl").contains("echo")).await;
        match withdrawn {
            "token" => site.write("two", "another-token"),
            _ => site.write("toolcell.toml", site.read("toolcell.toml").replace(grant, "")),
        }
        assert_has(patiently("the call to end", reply).await.unwrap().unwrap().text().await.unwrap(), says);
    }
}

#[tokio::test]
async fn a_subscription_ends_when_its_token_expires() {
    let key = Key::new("first");
    let issuer = Issuer::start(&key).await;
    let site = behind(&issuer, RESOURCE);
    let server = site.http().await;
    for revision in ["2026-07-28", "2025-11-25"] {
        let token = key.sign(&issuer.claims(json!({ "exp": jsonwebtoken::get_current_timestamp() + 3 })));
        let client = server.connect().bearing(&token);
        client.speak(revision).await;
        let request = match revision {
            "2025-11-25" => client.http(reqwest::Method::GET),
            _ => client.post(
                &client.message("subscriptions/listen", json!({ "notifications": { "toolsListChanged": true } })),
            ),
        };
        let stream = request.send().await.unwrap().error_for_status().unwrap();
        patiently("the stream to end", stream.text()).await.unwrap();
    }
}

#[tokio::test]
async fn the_first_request_after_a_quiet_spell_does_not_get_the_old_keys() {
    let key = Key::new("first");
    let issuer = Issuer::start(&key).await;
    let site = behind(&issuer, RESOURCE);
    let (server, token) = (site.http().await, key.sign(&issuer.claims(json!({}))));
    assert_eq!(status_with(&server, &token).await, 200);
    issuer.rotate_to(&Key::new("second"));
    // The spell itself is what is tested. The issuer says that its keys are good for three seconds.
    tokio::time::sleep(std::time::Duration::from_millis(3100)).await;
    assert_eq!(status_with(&server, &token).await, 401);
}

#[tokio::test]
async fn the_resource_is_advertised_as_the_audience_is_written() {
    let issuer = Issuer::start(&Key::new("first")).await;
    let site = behind(&issuer, "https://tools.example");
    let metadata = site.http().await.get("/.well-known/oauth-protected-resource").await.1;
    assert_has(metadata, r#""resource":"https://tools.example","#);
}
