//! Changes to the folder and the config while the server runs.

use crate::harness::{Client, Front, Server, Site, guests, until};
use futures_util::future::join_all;
use serde_json::json;
use std::cell::Cell;
use std::os::unix::fs::symlink;

async fn until_it_returns(client: &Client, tool: &str, number: u32) {
    let text = json!(number.to_string());
    until(&format!("{tool} to return {number}"), async || {
        client.call(tool, json!({})).await.0["result"]["content"][0]["text"] == text
    })
    .await;
}

#[tokio::test]
async fn adding_and_removing_a_file_is_announced() {
    let site = Site::with(&[]);
    let server = site.stdio().await;
    server.speak("2025-11-25").await;
    for noise in [".hidden.wasm", "a.wasm~", "a.wasm.swp", "a.wasm.part", "#a.wasm#", "notes.txt"] {
        site.write(&format!("tools/{noise}"), guests::returning(0));
    }
    for file in ["My Tool.WASM", "инструмент.wasm"] {
        site.write(&format!("tools/{file}"), guests::returning(1));
        server.hear("notifications/tools/list_changed").await;
        let [tool] = &server.tool_names().await[..] else { panic!("expected one tool") };
        assert_eq!(server.call(tool, json!({})).await.text(), "1");
        std::fs::remove_file(site.path("tools").join(file)).unwrap();
        server.hear("notifications/tools/list_changed").await;
        assert!(server.tools().await.is_empty());
    }
}

#[tokio::test]
async fn a_call_in_flight_finishes_on_its_own_version() {
    let site = Site::with(&[]).config("components.a.fs = [{ host = 'signals', guest = '/signals' }]");
    site.write("signals/other", "");
    site.tool("a", guests::puppet(json!({ "says": "1" })));
    let server = site.stdio().await;
    let id = server.running("a_act", json!({ "notices": 1, "await_file": "/signals/go" })).await;
    site.tool("a", guests::puppet(json!({ "says": "2" })));
    until_it_returns(&server, "a_act", 2).await;
    site.write("signals/go", "");
    assert_eq!(server.reply_to(&id).await.text(), "1");
}

#[tokio::test]
async fn a_half_written_replacement_leaves_the_last_good_version() {
    let site = Site::with(&[]);
    site.tool("a", guests::returning(1));
    let (server, next) = (site.stdio().await, guests::returning(2));
    std::fs::write(site.path("tools/a.wasm"), &next[..next.len() / 2]).unwrap();
    server.process.logged("its last good version stays").await;
    assert_eq!(server.call("a_run", json!({})).await.text(), "1");
    std::fs::write(site.path("tools/a.wasm"), next).unwrap();
    until_it_returns(&server, "a_run", 2).await;
}

#[tokio::test]
async fn symlinks_are_followed_as_kubernetes_swaps_them() {
    let site = Site::with(&[]);
    let publish = |version: u32| {
        site.write(&format!("tools/..{version}/a.wasm"), guests::returning(version));
        symlink(format!("..{version}"), site.path("tools/..data_tmp")).unwrap();
        std::fs::rename(site.path("tools/..data_tmp"), site.path("tools/..data")).unwrap();
    };
    publish(1);
    symlink("..data/a.wasm", site.path("tools/a.wasm")).unwrap();
    let server = site.stdio().await;
    for version in 2..=3 {
        publish(version);
        std::fs::remove_dir_all(site.path(&format!("tools/..{}", version - 1))).unwrap();
        until_it_returns(&server, "a_run", version).await;
    }
}

#[tokio::test]
async fn a_single_file_and_a_folder_that_is_made_anew_are_watched_too() {
    for path in ["tools/a.wasm", "tools"] {
        let site = Site::with(&[]);
        site.tool("a", guests::returning(1));
        let server = Server::start(site.toolcell(&["serve", path]), Front::Stdio).await;
        for version in 1..=3 {
            until_it_returns(&server, "a_run", version).await;
            std::fs::remove_dir_all(site.path("tools")).unwrap();
            site.tool("a", guests::returning(version + 1));
        }
    }
}

#[tokio::test]
async fn an_edit_of_the_config_applies_and_a_bad_one_adds_nothing() {
    let site = Site::with(&["probe"]).config("components.probe.env.KEY = 'first'");
    let server = site.stdio().await;
    let sees = async |value| server.call("probe_environment", json!({})).await.text().contains(value);
    site.write("toolcell.toml", "components.probe.env.KEY = 'second'");
    until("the edit to apply", async || sees("second").await).await;
    site.write("toolcell.toml", "components.probe = { env = { KEY = 'second', MORE = 'third' }, tiemout = '1s' }");
    server.process.logged("the edit of the config is not applied").await;
    assert!(sees("second").await && !sees("third").await);
}

#[tokio::test]
async fn the_configs_folder_may_be_swapped_and_its_pins_hold_meanwhile() {
    let site = Site::with(&["probe"]).env("TOOLCELL_CONFIG", "settings/a.toml");
    site.write("settings/a.toml", "components.probe.env.KEY = 'granted'");
    site.run(&["lock", "tools", "--yes"]).await.succeeded();
    let server = Server::start(site.toolcell(&["serve", "tools"]), Front::Stdio).await;
    server.process.logged("ready: ").await;
    std::fs::rename(site.path("settings"), site.path("old")).unwrap();
    server.process.logged("the edit of the config is not applied").await;
    site.tool("newcomer", guests::returning(1));
    server.process.logged("the lock file does not have it").await;
    site.write("settings/a.toml", "# no grant");
    until("the grant to go", async || !server.call("probe_environment", json!({})).await.text().contains("granted"))
        .await;
}

#[tokio::test]
async fn two_hundred_replacements_lose_no_call_and_keep_no_memory() {
    // Each version holds a mebibyte, so that keeping them would show.
    let version = |number| {
        guests::running(
            &format!(r#"(memory 17) (data (i32.const 0) "{}")"#, "x".repeat(1 << 20)),
            &format!("i32.const {number}"),
        )
    };
    let site = Site::with(&[]).cold().config("limits.max-cache = '8MiB'");
    site.tool("a", version(0));
    let (server, is_over) = (site.stdio().await, Cell::new(false));
    let calls = join_all((0..2).map(|_| async {
        let mut last = 0;
        while !is_over.get() {
            let now = server.call("a_run", json!({})).await.text().parse().unwrap();
            assert!(now >= std::mem::replace(&mut last, now));
            tokio::time::sleep(std::time::Duration::from_millis(5)).await;
        }
    }));
    let replacements = async {
        let mut early = server.process.usage();
        for number in 1..=200 {
            site.tool("a", version(number));
            until_it_returns(&server, "a_run", number).await;
            early = if number == 20 { server.process.usage() } else { early };
        }
        is_over.set(true);
        let late = server.process.usage();
        let [open_early, open_late] = [&early, &late].map(|usage| usage.descriptors + usage.code_files);
        assert!(late.peak_mib < early.peak_mib + 20 && open_late < open_early + 10, "{early:?} {late:?}");
    };
    tokio::join!(calls, replacements);
    let size = |name| site.path("cache/toolcell").join(name).metadata().map_or(0, |file| file.len());
    assert!(site.files("cache/toolcell").into_iter().map(size).sum::<u64>() <= 8 << 20);
}
