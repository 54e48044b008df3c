//! A tool's SQLite, beside a native one.

use super::{Language, with_habits};
use crate::harness::{Client, Reply, assert_has, until};
use rusqlite::Connection;
use serde_json::json;
use std::time::Duration;

const FILE: &str = "/data/a.db";
const WRITING: &str = "insert into users values ('pending')";

async fn sql(client: &Client, script: &str) -> Reply {
    client.call("sql", json!({ "file": FILE, "script": script })).await
}

fn count(database: &Connection) -> u32 {
    database.query_row("select count(*) from users", [], |row| row.get(0)).unwrap()
}

#[tokio::test]
async fn a_lock_ends_with_its_holder() {
    for settings in ["timeout = '3s'", "timeout = '3s'\nkeep = false"] {
        let site = with_habits(Language::Python, settings).await;
        let server = site.stdio().await;
        sql(&server, "create table users(email unique); insert into users values ('a')").await.text();
        assert_has(sql(&server, &format!("{WRITING}; {WRITING}")).await.tool_error(), "IntegrityError");
        sql(&server, "insert into users values ('b')").await.text();

        let stuck = json!({ "file": FILE, "script": WRITING, "then": "never" });
        server.cancel(&server.running("sql", stuck.clone()).await).await;
        // This call may come before the cancelled one has let go.
        until("a timeout", async || server.call("sql", stuck.clone()).await.to_string().contains("`timeout`")).await;
        let insert = async || !sql(&server, "insert into users values ('c')").await.to_string().contains("locked");
        until("the lock to end", insert).await;
        assert_has(sql(&server, "select group_concat(email) from users").await.text(), r#""a,b,c""#);
        assert_eq!(site.files("data"), ["a.db", "file"]);
    }
}

#[tokio::test]
async fn a_tool_and_a_native_program_respect_each_others_locks() {
    let site = with_habits(Language::Python, "").await;
    let (server, native) = (site.stdio().await, Connection::open(site.path("data/a.db")).unwrap());
    native.busy_timeout(Duration::ZERO).unwrap();
    native.execute_batch("create table users(email); begin exclusive").unwrap();
    assert_has(sql(&server, "select * from users").await.tool_error(), "database is locked");
    native.execute_batch("commit").unwrap();

    let id = server.running("sql", json!({ "file": FILE, "script": WRITING, "then": "go" })).await;
    assert_has(native.execute("insert into users values ('native')", []).unwrap_err(), "locked");
    site.write("data/go", "");
    server.reply_to(&id).await.text();
    native.execute("insert into users values ('native')", []).unwrap();
    assert_eq!(count(&native), 2);

    server.cancel(&server.running("hold", json!({ "file": FILE, "script": WRITING })).await).await;
    until("the lock to end", async || native.execute("insert into users values ('native')", []).is_ok()).await;
    assert_eq!(count(&native), 3);
}

#[tokio::test]
async fn a_file_in_wal_mode_opens_unless_another_program_has_it_open() {
    let site = with_habits(Language::Python, "").await;
    let (server, open) = (site.stdio().await, || Connection::open(site.path("data/a.db")).unwrap());
    let native = open();
    native.execute_batch("pragma journal_mode = wal; create table users(email); insert into users values (1)").unwrap();
    let refused = sql(&server, "select * from users").await.tool_error();
    ["WAL mode", "close the program"].iter().for_each(|part| assert_has(&refused, part));
    let read = async |client: &Client, file: &str| {
        client.call("sql", json!({ "file": file, "script": "select * from users" })).await
    };
    assert_has(read(&server, &format!("{FILE}?nolock=1")).await.tool_error(), "WAL mode");
    site.write(
        "toolcell.toml",
        site.read("toolcell.toml").replace("fs = [", "fs = [{ host = 'data/a.db', guest = '/alone.db' }, "),
    );
    let alone = site.stdio().await;
    assert_has(read(&alone, "/alone.db").await.tool_error(), "WAL mode");
    drop(native);

    for file in ["/alone.db", "/data/a.db?immutable=1"] {
        assert_has(read(&alone, file).await.text(), "[[1]]");
    }
    assert_has(sql(&server, &format!("{WRITING}; select count(*) from users")).await.text(), "[[2]]");
    let native = open();
    let pragma = |name| native.pragma_query_value(None, name, |row| row.get::<_, String>(0)).unwrap();
    assert_eq!((count(&native), pragma("journal_mode"), pragma("integrity_check")), (2, "wal".into(), "ok".into()));
}
