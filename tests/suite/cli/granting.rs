//! `grant` of what a component has not declared, and `revoke`.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Site, assert_has, assert_lacks, program, run, until};
use serde_json::json;

fn site(config: &str) -> Site {
    let site = Site::with(&["probe"]).config(config).env("TOOLCELL_CONFIG", "toolcell.toml");
    site.write("notes/inner/a.txt", "a note");
    site
}

async fn toolcell(site: &Site, line: &str) -> crate::harness::Finished {
    site.run(&line.split(' ').collect::<Vec<_>>()).await
}

/// Runs the command on a terminal, on which these answers are typed.
async fn on_terminal(site: &Site, line: &str, answers: &str) -> String {
    site.write("answers", answers);
    let mut start = site.command_line();
    start.truncate(start.iter().position(|word| word == "serve").unwrap());
    let mut command = program("script");
    command.args(["-qec", &format!("{} {line}", shell_words::join(start)), "/dev/null"]).current_dir(site.path(""));
    command.env_remove("XDG_DATA_HOME");
    run(command.stdin(std::fs::File::open(site.path("answers")).unwrap())).await.succeeded()
}

#[tokio::test]
async fn a_running_server_follows_grant_and_revoke() {
    let web = Upstream::start(|_| ok("a page")).await;
    let site = site("# Mine.\n").env("MINE", "my value");
    let server = site.stdio().await;
    let grants = format!("--origin {} --folder notes --env MINE", web.origin);
    toolcell(&site, &format!("grant probe {grants} --env MODE=dry")).await.succeeded();
    let expected = format!(
        "[components.probe]\nhttp = [\"{}\"]\nfs = [{{ host = \"./notes\" }}]\nenv = {{ MINE = {{ from-env = \"MINE\" }}, MODE = \"dry\" }}\n",
        web.origin
    );
    assert_has(site.read("toolcell.toml"), &expected);
    let read = async || server.call("probe_read", json!({ "path": site.path("notes/inner/a.txt") })).await;
    until("the grant", async || read().await.to_string().contains("a note")).await;
    assert_has(server.call("probe_request", json!({ "url": web.url("/") })).await.text(), "a page");
    assert_has(server.call("probe_environment", json!({})).await.text(), "my value");

    toolcell(&site, &format!("revoke probe {grants}")).await.succeeded();
    until("its end", async || read().await.result()["isError"] == true).await;
    server.call("probe_request", json!({ "url": web.url("/") })).await.tool_error();
    assert_lacks(server.call("probe_environment", json!({})).await.text(), "my value");
    assert_has(site.read("toolcell.toml"), "# Mine.");
    assert_has(toolcell(&site, "revoke probe --env MINE").await.failed(), "it is granted env MODE");
}

#[tokio::test]
async fn what_was_denied_is_offered_to_a_person_one_at_a_time_and_never_to_yes() {
    let site = site("components.probe.fs = [{ host = 'notes', guest = '/notes', hide = ['secret'] }]");
    ["home/.ssh/key", "other/b.txt"].iter().for_each(|file| site.write(file, ""));
    let mut server = site.stdio().await;
    for path in ["home/.ssh/key", "home", "toolcell.toml", "other/b.txt"] {
        server.call("probe_read", json!({ "path": site.path(path) })).await.tool_error();
    }
    server.call("probe_change", json!({ "how": "write", "path": "/notes/new" })).await.tool_error();
    let denied = server.call("probe_request", json!({ "url": "https://api.example.test/" })).await.tool_error();
    assert_lacks(denied, "toolcell grant");
    server.process.logged("`toolcell grant probe`").await;
    server.close_input().await;
    server.process.exit().await;

    let before = site.read("toolcell.toml");
    assert_has(
        toolcell(&site, "grant probe --yes").await.stderr,
        "was denied HTTP requests to https://api.example.test",
    );
    assert_eq!(site.read("toolcell.toml"), before);
    let asked = on_terminal(&site, "grant probe", "n\ny\ny\n").await;
    assert_eq!((asked.matches("Grant it?").count(), asked.matches("not offered").count()), (3, 3), "{asked}");
    let written: toml::Value = toml::from_str(&site.read("toolcell.toml")).unwrap();
    let folders =
        json!([{ "host": "notes", "guest": "/notes", "hide": ["secret"], "write": true }, { "host": "./other/b.txt" }]);
    assert_eq!(json!(written["components"]["probe"]), json!({ "fs": folders }));

    site.tool("probe", crate::harness::guests::built("echo"));
    assert_lacks(toolcell(&site, "grant probe --yes").await.stderr, "was denied");
}

#[tokio::test]
async fn revoke_takes_any_grant_with_what_hangs_on_it_and_never_gives_more() {
    let site = site(
        "[components.probe]
         http = [
           'https://a.test',    # Stays.
           'https://b.test',
           'https://*.c.test',
         ]
         secrets = [{ origin = 'https://b.test', header = 'x-key', from-env = 'KEY' }]
         env.KEY = { from-env = 'KEY', only-to = 'https://b.test' }
         fs = [{ host = 'notes', write = true }, { host = 'notes/inner' }]
         keyvalue = true
         sampling = true
         confirm = true",
    );
    assert_has(toolcell(&site, "revoke probe --folder notes/inner").await.failed(), "restricts");
    assert_has(toolcell(&site, "revoke probe --origin https://x.c.test").await.failed(), "https://*.c.test");
    assert_has(toolcell(&site, "revoke probe").await.failed(), "--all");
    toolcell(&site, "revoke probe --origin https://b.test --key sampling").await.succeeded();
    ["b.test", "KEY", "sampling"].iter().for_each(|gone| assert_lacks(site.read("toolcell.toml"), gone));
    assert_has(site.read("toolcell.toml"), "'https://a.test',    # Stays.");
    on_terminal(&site, "revoke probe", "n\nn\nn\nn\ny\n").await;
    assert_lacks(site.read("toolcell.toml"), "keyvalue");
    toolcell(&site, "revoke probe --all").await.succeeded();
    assert_has(site.stdio().await.process.logged("loaded `probe`").await, "granted nothing");
    assert_has(site.read("toolcell.toml"), "confirm = true");
}

#[tokio::test]
async fn comments_stay_where_they_are() {
    let lines = |text: &str| text.split('|').map(|line| format!("{line}\n")).collect::<String>();
    for (before, command, after) in [
        ("#:schema s", "grant probe --env A=1", r#"#:schema s||[components.probe]|env = { A = "1" }"#),
        (
            "[components.probe]|http = [|  'http://a' # A.|]",
            "grant probe --origin http://b",
            r#"[components.probe]|http = [|  'http://a', # A.|  "http://b",|]"#,
        ),
        (
            "[components.probe]|http = [|  'http://a', # A.|  'http://b', # B.|  # 'http://c',|]",
            "revoke probe --origin http://b",
            "[components.probe]|http = [|  'http://a', # A.|  # 'http://c',|]",
        ),
        (
            "[components.probe]|# Why.|roots = true|keep = '1m'",
            "revoke probe --all",
            "[components.probe]|# Why.|keep = '1m'",
        ),
        ("# Head.|[[components.probe.fs]]|host = 'notes'", "revoke probe --folder notes", "# Head."),
    ] {
        let site = site(&lines(before));
        toolcell(&site, command).await.succeeded();
        assert_eq!(site.read("toolcell.toml"), lines(after));
    }
}

#[tokio::test]
async fn grant_gives_no_more_than_it_shows() {
    let before = "components.probe.fs = [{ host = '${PWD}' }, { host = 'notes', guest = '/notes', hide = ['inner'] }]";
    let site = site(before);
    assert_has(toolcell(&site, "grant probe --folder /notes=tools").await.failed(), "restricts");
    assert_has(toolcell(&site, "grant probe --folder . --write").await.failed(), "has a variable");
    assert_eq!(site.read("toolcell.toml"), before);
    assert_has(
        toolcell(&site, "revoke probe --folder .").await.stderr,
        "still reaches files there through `read notes`",
    );
}

#[tokio::test]
async fn a_bad_grant_changes_nothing_and_a_hidden_key_stays_hidden() {
    let site = site("");
    site.write("${HOME}/file", "");
    for (grant, says) in [
        ("--origin https://a.test/v1", "paths cannot be granted"),
        ("--folder missing", "no folder"),
        ("--folder ${HOME}", "for a variable"),
        ("--folder toolcell.toml", "toolcell's own"),
        ("--env KEY=sesame --only-to https://a.test", "does not belong in the config"),
    ] {
        assert_has(toolcell(&site, &format!("grant probe {grant}")).await.failed(), says);
    }
    assert_eq!(site.read("toolcell.toml"), "");
    toolcell(&site, "grant probe --env KEY --only-to https://a.test").await.succeeded();
    toolcell(&site, "grant probe --env KEY").await.succeeded();
    assert_has(site.read("toolcell.toml"), r#"only-to = "https://a.test""#);
}
