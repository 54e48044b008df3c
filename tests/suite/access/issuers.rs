//! The tokens of five issuers, by their shapes, with the config that docs/http.md gives for each.

use crate::harness::issuer::{Issuer, Key, RESOURCE};
use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Client, Server, Site, assert_has, assert_lacks, repository};
use crate::suite::guest::serving::callers::status_with;
use serde_json::{Value, json};

struct Setup {
    key: Key,
    issuer: Issuer,
    server: Server,
    _site: Site,
}

impl Setup {
    async fn with(settings: &str) -> Self {
        let key = Key::new("first");
        let issuer = Issuer::start(&key).await;
        let config = format!("[auth.oauth]\nissuer = '{}'\nresource = '{RESOURCE}'\n{settings}", issuer.server.origin);
        let site = Site::with(&["echo", "probe"]).config(&format!("components.probe.keyvalue = true\n{config}"));
        Self { key, issuer, server: site.http().await, _site: site }
    }

    /// The manual's lines for an issuer, with this test's issuer and components.
    async fn as_documented(name: &str) -> Self {
        let manual = std::fs::read_to_string(repository().join("docs/http.md")).unwrap();
        let lines = manual.split(&format!("\n# {name}\n")).nth(1).unwrap().lines();
        let lines = lines
            .take_while(|line| !line.is_empty() && !line.starts_with("```"))
            .filter(|line| !line.starts_with("issuer"));
        let settings = lines.collect::<Vec<_>>().join("\n");
        Self::with(&settings.replace("weather/", "echo/").replace("https://mcp.example.com/mcp", RESOURCE)).await
    }

    /// A token with `claims` and then `changes`, where null removes a claim.
    fn token(&self, claims: &Value, changes: Value) -> String {
        let mut all = json!({ "aud": null, "sub": null, "scope": null });
        all.as_object_mut()
            .unwrap()
            .extend([claims, &changes].into_iter().flat_map(|it| it.as_object().unwrap().clone()));
        self.key.sign(&self.issuer.claims(all))
    }

    fn client(&self, claims: &Value) -> Client {
        self.server.connect().bearing(&self.token(claims, json!({})))
    }

    async fn expect(&self, claims: &Value, cases: impl IntoIterator<Item = (Value, u16)>) {
        for (changes, status) in cases {
            assert_eq!(status_with(&self.server, &self.token(claims, changes.clone())).await, status, "{changes}");
        }
    }

    async fn metadata(&self) -> Value {
        serde_json::from_str(&self.server.get("/.well-known/oauth-protected-resource/mcp").await.1).unwrap()
    }
}

/// The status and the challenge with which a call is refused.
async fn refusal(client: &Client, tool: &str) -> (u16, String) {
    let response = client.post(&client.call_message(tool, json!({}))).send().await.unwrap();
    let challenge = response.headers().get("www-authenticate").map(|value| value.to_str().unwrap().to_owned());
    (response.status().as_u16(), challenge.unwrap_or_default())
}

#[tokio::test]
async fn entra_is_asked_for_prefixed_scopes_and_sends_bare_ones() {
    let setup = Setup::as_documented("Entra ID").await;
    assert_has(refusal(&setup.server.connect(), "echo_echo").await.1, r#"scope="https://tools.example/mcp/use""#);
    assert_eq!(setup.metadata().await["scopes_supported"], json!(["https://tools.example/mcp/use"]));
    let person = json!({ "aud": "APP_ID", "sub": "AAAb1", "azp": "client", "scp": "User.Read use", "ver": "2.0" });
    let cases = [
        (json!({}), 200),
        (json!({ "scp": null, "idtyp": "app", "roles": ["Tools.Use"] }), 200),
        (json!({ "scp": "https://tools.example/mcp/use" }), 403),
        (json!({ "scp": null, "nonce": "n", "name": "an ID token, which does not say so" }), 403),
        (json!({ "scp": null, "azp": null, "roles": ["Tools.Use"] }), 401),
        (json!({ "scp": null, "nonce": "n", "roles": ["Tools.Use"] }), 401),
        (json!({ "scp": null, "roles": ["use"], "groups": ["use", "Tools.Use"] }), 403),
        (json!({ "scp": "Tools.Use" }), 403),
        (json!({ "aud": "00000003-0000-0000-c000-000000000000" }), 401),
    ];
    setup.expect(&person, cases).await;
}

#[tokio::test]
async fn cognito_has_a_client_id_in_place_of_an_audience() {
    let setup = Setup::as_documented("Cognito").await;
    let person = json!({
        "sub": "1f2e", "client_id": "CLIENT_ID", "token_use": "access", "auth_time": 1, "cognito:groups": ["analysts"],
    });
    let cases = [
        (json!({}), 200),
        (json!({ "aud": RESOURCE, "client_id": "other" }), 200),
        (json!({ "client_id": "other" }), 401),
        (json!({ "client_id": null }), 401),
        (json!({ "client_id": null, "aud": [] }), 401),
        (json!({ "client_id": ["CLIENT_ID"] }), 401),
        (json!({ "aud": "https://other.example" }), 401),
        (json!({ "aud": "CLIENT_ID", "client_id": null, "token_use": "id" }), 401),
        (json!({ "aud": RESOURCE, "token_use": "id" }), 401),
        (json!({ "cognito:groups": null, "scope": "analysts" }), 403),
    ];
    setup.expect(&person, cases).await;
    assert_eq!(setup.metadata().await.get("scopes_supported"), None);

    let without = Setup::with("").await;
    let (status, challenge) = refusal(&without.client(&person), "echo_echo").await;
    assert!(status == 401 && challenge.contains("`client-ids`"), "{challenge}");
    assert_has(without.server.process.logged("`client-ids`").await, "CLIENT_ID");
}

#[tokio::test]
async fn keycloak_has_machines_without_a_subject_and_says_which_tokens_are_id_tokens() {
    let setup = Setup::as_documented("Keycloak").await;
    let roles = json!({ "roles": ["tool-user"] });
    let person =
        json!({ "aud": ["toolcell", "account"], "sub": "job", "azp": "app", "typ": "Bearer", "realm_access": roles });
    let cases = [
        (json!({ "nonce": "n" }), 200),
        (json!({ "realm_access": null, "resource_access": { "toolcell": roles } }), 200),
        (json!({ "realm_access": null, "resource_access": { "account": roles } }), 403),
        (json!({ "typ": "ID" }), 401),
        (json!({ "typ": "Refresh" }), 401),
        (json!({ "aud": "account" }), 401),
        (json!({ "sub": null, "auth_time": 1 }), 401),
        (json!({ "sub": null, "sid": "s" }), 401),
        (json!({ "sub": null, "azp": null }), 401),
        (json!({ "sub": "" }), 401),
    ];
    setup.expect(&person, cases).await;

    let machine =
        json!({ "aud": "toolcell", "client_id": "job", "azp": "job", "typ": "Bearer", "realm_access": roles });
    setup.client(&machine).call("probe_set", json!({ "key": "k", "value": "the machine's" })).await.text();
    assert_eq!(setup.client(&machine).call("probe_get", json!({ "key": "k" })).await.text(), "the machine's");
    for subject in ["job", "client:job"] {
        let namesake = setup.server.connect().bearing(&setup.token(&person, json!({ "sub": subject })));
        assert_eq!(namesake.call("probe_get", json!({ "key": "k" })).await.tool_error(), "absent");
    }
}

#[tokio::test]
async fn auth0_has_rights_in_permissions() {
    let setup = Setup::as_documented("Auth0").await;
    let audiences = [RESOURCE, "https://tenant.example/userinfo"];
    let person = json!({ "aud": audiences, "sub": "auth0|1", "scope": "openid", "permissions": ["read:weather"] });
    assert_eq!(setup.client(&person).tool_names().await, ["echo_echo"]);
    let cases = [
        (json!({ "sub": "app@clients", "gty": "client-credentials" }), 200),
        (json!({ "permissions": [], "scope": "read:weather" }), 403),
        (json!({ "permissions": null, "roles": ["read:weather"] }), 403),
        (json!({ "aud": "app" }), 401),
    ];
    setup.expect(&person, cases).await;
}

#[tokio::test]
async fn okta_has_a_list_of_scopes_and_a_group_is_not_one_of_them() {
    let setup = Setup::as_documented("Okta").await;
    let person = json!({ "aud": "api://default", "sub": "ada@example.com", "cid": "app", "scp": ["mcp"], "groups": ["Everyone"] });
    assert_eq!(setup.client(&person).tool_names().await, ["echo_echo"]);
    let cases = [
        (json!({ "scp": [], "groups": ["Everyone", "mcp"] }), 403),
        (json!({ "groups": ["Everyone else"] }), 403),
        (json!({ "aud": "app", "scp": null }), 401),
    ];
    setup.expect(&person, cases).await;
}

#[tokio::test]
async fn a_call_that_a_wider_scope_would_allow_is_told_which() {
    let scopes = "required-scopes = ['mcp']\nscope-prefix = 'app/'\nscopes = { all = ['*'], talk = ['echo/*'], keep = ['probe/get'] }";
    let holding = |scope| json!({ "aud": RESOURCE, "sub": "one", "scope": scope });
    let setup = Setup::with(scopes).await;
    assert_has(refusal(&setup.server.connect(), "probe_get").await.1, r#"scope="app/all app/keep app/mcp app/talk""#);
    assert_eq!(refusal(&setup.client(&holding("mcp")), "probe_get").await.0, 403);
    let client = setup.client(&holding("mcp talk"));
    assert_eq!(client.tool_names().await, ["echo_echo"]);
    let (status, challenge) = refusal(&client, "probe_get").await;
    assert!(status == 403 && challenge.contains(r#"error="insufficient_scope""#), "{challenge}");
    assert_has(challenge, r#"scope="app/keep app/mcp app/talk""#);
    client.call("probe_absent", json!({})).await.error(-32602);

    let setup = Setup::with("step-up = true\nrequired-scopes = ['mcp']\nscopes = { talk = ['echo/*'] }").await;
    assert_has(refusal(&setup.server.connect(), "echo_echo").await.1, r#"scope="mcp""#);
    let client = setup.client(&holding("mcp"));
    assert_eq!(client.tool_names().await, ["echo_echo"]);
    assert_has(refusal(&client, "echo_echo").await.1, r#"scope="mcp talk""#);
    client.call("probe_get", json!({})).await.error(-32602);
    setup.client(&holding("mcp talk")).assert_serves().await;
}

#[tokio::test]
async fn discovery_tries_each_address_even_after_a_page_that_is_no_metadata() {
    let key = Key::new("first");
    let keys = Issuer::start(&key).await;
    for place in [
        "/.well-known/oauth-authorization-server/tenant",
        "/.well-known/openid-configuration/tenant",
        "/tenant/.well-known/openid-configuration",
    ] {
        let jwks = keys.server.url("/keys");
        let web = Upstream::start(move |request| {
            let issuer = format!("http://{}/tenant", request.headers()["host"].to_str().unwrap());
            ok(if request.uri() == place { json!({ "issuer": issuer, "jwks_uri": jwks }) } else { json!({}) }
                .to_string())
        });
        let web = web.await;
        let issuer = web.url("/tenant");
        let site = Site::with(&[]).config(&format!("auth.oauth = {{ issuer = '{issuer}', resource = '{RESOURCE}' }}"));
        assert_eq!(
            status_with(&site.http().await, &key.sign(&keys.claims(json!({ "iss": issuer })))).await,
            200,
            "{place}"
        );
    }
}

#[tokio::test]
async fn failed_logins_are_logged_with_their_cause_at_a_bounded_rate_and_without_the_token() {
    let mut setup = Setup::with("").await;
    let token = setup.token(&json!({ "aud": "elsewhere\n\u{1b}[0m", "sub": "one" }), json!({}));
    for _ in 0..300 {
        assert_eq!(status_with(&setup.server, &token).await, 401);
    }
    setup.server.process.terminate();
    setup.server.process.logged("stopping").await;
    setup.server.process.exit().await;
    let line = setup.server.process.logged("another audience").await;
    assert!(line.contains("elsewhere") && line.contains(RESOURCE), "{line}");
    let log = setup.server.process.log();
    assert!(log.matches("refused a login").count() < 150);
    assert_lacks(&log, '\u{1b}'.to_string().as_str());
    token.split('.').for_each(|part| assert_lacks(&log, part));
}
