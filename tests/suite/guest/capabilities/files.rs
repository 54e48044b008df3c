//! Folders: a guest gets what is granted, within limits, and no way out.

use crate::harness::{Site, assert_has, guests};
use crate::suite::guest::limits::hostile::Watched;
use serde_json::json;
use std::os::unix::fs::symlink;

fn site(limits: &str) -> Site {
    let site = Site::with(&["echo", "probe"]).config(&format!(
        "limits = {{ {limits} }}
         components.probe.fs = [{{ host = 'out', guest = '/out', write = true }}, {{ host = 'in', guest = '/in' }}]
         components.reader.fs = [{{ host = 'in', guest = '/in' }}]"
    ));
    for (file, text) in [("in/file", "given"), ("out/file", "own"), ("outside", "private")] {
        site.write(file, text);
    }
    site.tool("reader", guests::built("probe"));
    site
}

#[tokio::test]
async fn a_folder_is_read_only_unless_write_is_granted() {
    let site = site("");
    let server = Watched::start(&site).await;
    assert_eq!(server.call("probe_read", json!({ "path": "/in/file" })).await.text(), "given");
    for (tool, how, path, to) in [
        ("probe", "write", "/in/file", "changed"),
        ("probe", "write", "/in/new", ""),
        ("probe", "truncate", "/in/file", ""),
        ("probe", "remove", "/in/file", ""),
        ("probe", "mkdir", "/in/new", ""),
        ("probe", "rename", "/in/file", "/out/taken"),
        ("probe", "rename", "/out/file", "/in/new"),
        ("probe", "link", "/in/file", "/out/linked"),
        ("reader", "symlink", "new", "file"),
        ("reader", "touch", "file", ""),
    ] {
        server.call(&format!("{tool}_change"), json!({ "how": how, "path": path, "to": to })).await.tool_error();
    }
    assert_eq!(
        (site.files("in"), site.files("out"), site.read("in/file")),
        (vec!["file".into()], vec!["file".into()], "given".into())
    );
    server.0.process.logged("write = true").await;
}

#[tokio::test]
async fn there_is_no_way_out_of_a_folder() {
    let site = site("");
    symlink("../outside", site.path("out/relative")).unwrap();
    symlink(site.path("outside"), site.path("out/absolute")).unwrap();
    symlink("..", site.path("out/up")).unwrap();
    let (server, outside) = (Watched::start(&site).await, site.path("outside"));
    for path in ["/out/../outside", "/out/relative", "/out/absolute", "/out/up/outside", outside.to_str().unwrap()] {
        server.call("probe_read", json!({ "path": path })).await.tool_error();
        server.call("probe_change", json!({ "how": "write", "path": path })).await.tool_error();
    }
    for (how, path, to) in [
        ("rename", "/out/file", "/out/../moved"),
        ("rename", "/out/file", "/out/up/moved"),
        ("rename", "/out/up/outside", "/out/taken"),
        ("link", "/out/up/outside", "/out/taken"),
        ("symlink", "planted", "../outside"),
    ] {
        server.call("probe_change", json!({ "how": how, "path": path, "to": to })).await.tool_error();
    }
    assert_eq!((site.read("outside"), site.files("out").len()), ("private".into(), 4));
}

#[tokio::test]
async fn max_write_holds_for_every_way_of_growing_a_file() {
    let site = site("max-write = '64KiB'");
    let server = Watched::start(&site).await;
    for how in ["write", "append", "seek", "set-size", "write-at", "zeroes", "splice"] {
        let size = || site.path("out/grown").metadata().unwrap().len();
        site.write("out/grown", "");
        server.call("probe_grow", json!({ "how": how, "bytes": 32 << 10 })).await.text();
        assert_eq!(size(), 32 << 10, "{how}");
        site.write("out/grown", "");
        assert_has(server.call("probe_grow", json!({ "how": how, "bytes": 128 << 10 })).await, "`max-write`");
        assert!(size() <= 64 << 10, "{how}");
    }
}

#[tokio::test]
async fn files_created_and_files_held_open_are_bounded() {
    for folders in [false, true] {
        let site = site("max-files = 20");
        let reply = Watched::start(&site)
            .await
            .call("probe_create_many", json!({ "folder": "/out", "folders": folders }))
            .await;
        assert_has(reply, "`max-files`");
        assert_eq!(site.files("out").len(), 21);
    }
    for (limits, setting) in [("", "`max-handles`"), ("total-descriptors = 100", "`total-descriptors`")] {
        let site = site(limits);
        assert_has(Watched::start(&site).await.call("probe_open_many", json!({ "path": "/in/file" })).await, setting);
    }
}

#[tokio::test]
async fn listings_held_in_the_host_count_as_the_guests_memory() {
    let site = site("memory = '16MiB'");
    (0..1000).for_each(|number| site.write(&format!("out/{number:0200}"), ""));
    assert_has(Watched::start(&site).await.call("probe_list_many", json!({})).await, "`memory`");
}

#[tokio::test]
async fn a_fifo_holds_no_thread() {
    let site = site("timeout = '10m'");
    rustix::fs::mkfifoat(rustix::fs::CWD, site.path("out/fifo"), rustix::fs::Mode::RWXU).unwrap();
    symlink("fifo", site.path("out/link")).unwrap();
    let server = Watched::start(&site).await;
    for path in ["/out/fifo", "/out/link"] {
        server.call("probe_read", json!({ "path": path })).await.tool_error();
        server.call("probe_change", json!({ "how": "write", "path": path })).await.tool_error();
        server.call("probe_change", json!({ "how": "touch", "path": path["/out/".len()..] })).await.tool_error();
    }
}

#[tokio::test]
async fn another_component_cannot_slip_a_fifo_between_check_and_open() {
    let folder = "fs = [{ host = 'out', guest = '/out', write = true }]";
    let site = Site::with(&["probe"])
        .config(&format!("limits.timeout = '2m'\ncomponents.probe.{folder}\ncomponents.mover.{folder}"));
    site.tool("mover", guests::built("probe"));
    site.write("out/file", "");
    rustix::fs::mkfifoat(rustix::fs::CWD, site.path("out/fifo"), rustix::fs::Mode::RWXU).unwrap();
    let server = site.stdio().await;
    server.running("mover_shuffle", json!({ "first": "/out/file", "second": "/out/fifo" })).await;
    let (tries, meetings) = (json!({ "path": "/out/contested", "times": 200 }), std::cell::Cell::new(0));
    let have_met = async || {
        let opened = server.call("probe_try_to_open", tries.clone()).await;
        meetings.set(meetings.get() + opened.structured()["result"].as_u64().unwrap());
        meetings.get() > 50
    };
    crate::harness::until("the two to meet", have_met).await;
}
