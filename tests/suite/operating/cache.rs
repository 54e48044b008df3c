//! The cache of compiled code.

use crate::harness::{Site, assert_has, guests, until};
use futures_util::future::join_all;
use serde_json::json;
use std::os::unix::fs::PermissionsExt;

fn site() -> Site {
    let site = Site::with(&[]).cold();
    site.tool("a", guests::returning(1));
    site
}

/// The log of a server that served the right code.
async fn serve(site: &Site) -> String {
    let server = site.stdio().await;
    assert_eq!(server.call("a_run", json!({})).await.text(), "1");
    server.process.log()
}

#[tokio::test]
async fn several_processes_fill_one_private_cache_and_the_next_compiles_nothing() {
    let site = site();
    join_all((0..4).map(|_| serve(&site))).await;
    assert_eq!(site.files("cache/toolcell").len(), 2);
    assert_eq!(site.path("cache/toolcell").metadata().unwrap().permissions().mode() & 0o077, 0);
    serve(&site.env("TOOLCELL_COMPILE_TIMEOUT", "1ms")).await;
}

#[tokio::test]
async fn a_damaged_entry_is_rebuilt_and_never_run() {
    let site = site();
    serve(&site).await;
    let damages: [fn(&mut Vec<u8>); 3] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(100),
        |bytes| {
            let middle = bytes.len() / 2;
            bytes[middle] ^= 1;
        },
    ];
    for (file, damage) in site.files("cache/toolcell").iter().flat_map(|file| damages.map(|damage| (file, damage))) {
        let path = format!("cache/toolcell/{file}");
        let mut bytes = std::fs::read(site.path(&path)).unwrap();
        damage(&mut bytes);
        site.write(&path, &bytes);
        serve(&site).await;
        assert!(std::fs::read(site.path(&path)).unwrap() != bytes);
    }
}

#[tokio::test]
async fn a_cache_that_others_may_write_is_not_used() {
    let site = site();
    serve(&site).await;
    std::fs::set_permissions(site.path("cache/toolcell"), std::fs::Permissions::from_mode(0o777)).unwrap();
    assert_has(serve(&site).await, "going without a cache");
}

#[tokio::test]
async fn precompiled_code_in_the_tools_folder_is_never_loaded() {
    let site = site();
    serve(&site).await;
    let code = site.files("cache/toolcell").into_iter().find(|file| file.ends_with(".code")).unwrap();
    site.tool("b", std::fs::read(site.path("cache/toolcell").join(code)).unwrap());
    assert_has(serve(&site).await, "b.wasm is not served");
}

#[tokio::test]
async fn overwriting_an_entry_in_place_does_not_harm_a_running_server() {
    let site = site();
    // The second server finds the entry damaged, and builds it again.
    for _ in 0..2 {
        let server = site.stdio().await;
        assert_eq!(server.call("a_run", json!({})).await.text(), "1");
        for file in site.files("cache/toolcell").iter().filter(|file| file.ends_with(".code")) {
            let path = site.path("cache/toolcell").join(file);
            std::fs::set_permissions(&path, std::fs::Permissions::from_mode(0o600)).unwrap();
            std::fs::write(path, "").unwrap();
        }
        assert_eq!(server.call("a_run", json!({})).await.text(), "1");
    }
}

#[tokio::test]
async fn a_file_whose_digests_are_remembered_is_hashed_again_once_it_changes() {
    let empty_archive = [&b"\0\x25\x0etoolcell:filesPK\x05\x06"[..], &[0; 18]].concat();
    let site = site();
    site.tool("a", [guests::returning(1), empty_archive.clone()].concat());
    let is_remembered = async || {
        serve(&site).await;
        site.files("cache/toolcell").iter().any(|file| file.ends_with(".digests"))
    };
    until("the file to be old enough", is_remembered).await;
    serve(&site).await;

    // The file keeps its identity, its size and the time that a program can set.
    let mut file = std::fs::File::options().write(true).open(site.path("tools/a.wasm")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    std::io::Write::write_all(&mut file, &[guests::returning(2), empty_archive].concat()).unwrap();
    file.set_modified(modified).unwrap();
    assert_eq!(site.stdio().await.call("a_run", json!({})).await.text(), "2");
}
