//! Published servers at pinned versions, with no line of theirs changed.

use super::run_script;
use crate::harness::{Site, assert_has, assert_lacks};
use crate::suite::guest::capabilities::outbound::{Intranet, without_name_servers};
use serde_json::{Value, json};

/// It sets no upper bound on `mcp`, and does not start with version 2.
#[tokio::test]
async fn a_server_on_mcp_is_imported_from_a_uvx_entry_with_the_framework_of_its_day() {
    let site = Site::with(&[]);
    let args =
        ["--python", "3.12", "--from", "mcp-server-sqlite@2025.4.25", "mcp-server-sqlite", "--db-path", "~/shop.db"];
    site.write("client.json", json!({ "mcpServers": { "db": { "command": "uvx", "args": args } } }).to_string());
    let script = "toolcell import client.json --config toolcell.toml 2>&1";
    let said = run_script(&site, script).await.succeeded();
    assert_has(&said, "built with mcp<2");
    assert_lacks(&said, "error");
    assert_has(site.read("toolcell.toml"), "--db-path");

    let server = site.stdio().await;
    server.call("db_create_table", json!({ "query": "create table stock(name)" })).await.text();
    server.call("db_write_query", json!({ "query": "insert into stock values ('crème')" })).await.text();
    let later = site.stdio().await;
    assert_eq!(
        later.call("db_read_query", json!({ "query": "select * from stock" })).await.text(),
        "[{'name': 'crème'}]"
    );
}

#[tokio::test]
async fn a_server_on_fastmcp_is_pinned_and_uses_a_key_that_it_never_sees() {
    let reply = r#"default_type application/json; return 200 '{"key": "AB-1", "watchers": [], "watchCount": 0}';"#;
    let intranet = Intranet::start(&format!(
        r#"if ($http_authorization != "Bearer sesame-0123456789") {{ return 401; }} {reply}"#
    ))
    .await;
    let origin = &intranet.origin;
    let site = without_name_servers(&["echo"]).env("KEY", "sesame-0123456789").config(&format!(
        "{}[components.atlassian]
         http = ['{origin}']
         env = {{ JIRA_URL = '{origin}', JIRA_PERSONAL_TOKEN = {{ from-env = 'KEY', only-to = '{origin}' }} }}",
        intranet.section()
    ));
    let script = "export TOOLCELL_CONFIG=toolcell.toml KEY=sesame-0123456789
        toolcell lock tools --yes; toolcell add pypi:mcp-atlassian==0.23.1 --with fastmcp==3.4.18 --yes";
    run_script(&site, script).await.succeeded();
    let lock: Value = serde_json::from_str(&site.read("toolcell.lock")).unwrap();
    let pin = &lock["components"]["atlassian"];
    assert_eq!(pin["source"], "pypi:mcp-atlassian==0.23.1 --with fastmcp==3.4.18");
    assert_eq!([&pin["package"]["name"], &pin["package"]["version"]], ["mcp-atlassian", "0.23.1"]);
    assert_has(&pin["package"]["integrity"], "sha256:");

    let server = site.stdio().await;
    assert_has(
        server.call("atlassian_jira_get_issue_watchers", json!({ "issue_key": "AB-1" })).await.text(),
        "watcher_count",
    );
    assert_lacks(server.process.log(), "sesame");
}
