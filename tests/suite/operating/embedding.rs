//! `toolcell-server` as a library.

use crate::harness::{Client, Process, Site, assert_has, guests, program, repository};
use serde_json::json;
use std::path::Path;
use std::time::Duration;
use toolcell_server::{Caller, Component, Folder, Limits, Server, Time};

#[tokio::test]
async fn the_manuals_example_serves_beside_another_route_with_workers_of_its_own() {
    let read = |file| std::fs::read_to_string(repository().join(file)).unwrap();
    assert_has(read("docs/embedding.md"), &read("host/examples/embed.rs"));

    let site = Site::with(&["echo"]);
    site.write("data/file", "");
    let mut command = program(Path::new(env!("CARGO_BIN_EXE_toolcell")).with_file_name("examples/embed"));
    let process = Process::spawn(command.current_dir(site.path("")).env("XDG_CACHE_HOME", site.path("cache")));
    let origin = process.logged("listening on ").await.replace("listening on ", "");
    let client = Client::at(&format!("{origin}/mcp"));
    assert_eq!(client.web().get(&origin).send().await.unwrap().text().await.unwrap(), "Hello");

    let call = client.call_message("echo_echo", json!({ "text": "embedded" }));
    assert_eq!(client.post(&call).send().await.unwrap().status(), 401);
    client.follow(client.post(&call).header("x-user", "ada"));
    assert_eq!(client.reply_to(&call["id"]).await.text(), "embedded");
    assert_eq!(process.workers().len(), 1);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_server_that_is_built_from_bytes_and_values_is_called_directly() {
    let site = Site::with(&[]);
    site.write("data/file", "granted");
    let folder = Folder::new(site.path("data")).unwrap().at("/data").unwrap();
    let probe = Component::from_bytes("probe", guests::built("probe")).folder(folder).keyvalue();
    let builder = Server::builder().component(probe).store(site.path("store.sqlite"));
    let server = builder.child_program(env!("CARGO_BIN_EXE_toolcell")).build().unwrap();
    assert_eq!(server.ready().await, ["probe"]);

    let [ada, bob] = ["ada", "bob"].map(Caller::named);
    let read = server.call_tool(&ada, "probe_read", json!({ "path": "/data/file" })).await.unwrap();
    assert_eq!(read["content"][0]["text"], "granted");
    server.call_tool(&ada, "probe_set", json!({ "key": "k", "value": "v" })).await.unwrap();
    assert_eq!(server.call_tool(&bob, "probe_get", json!({ "key": "k" })).await.unwrap()["isError"], true);
    let fault = server.call_tool(&ada, "probe_panic_with", json!({ "message": "x", "times": 1 })).await.unwrap_err();
    assert_eq!((fault.code, &fault.data["kind"]), (-32603, &json!("panic")));
    let nobody = bob.allowed([]);
    assert_eq!(server.call_tool(&nobody, "probe_stdin", json!({})).await.unwrap_err().code, -32602);
    server.shut_down().await.unwrap();
    assert_has(server.call_tool(&ada, "probe_stdin", json!({})).await.unwrap_err(), "has stopped");
}

#[tokio::test]
async fn values_that_no_config_could_hold_are_refused() {
    let limits = Limits { timeout: Time(Duration::MAX), ..Limits::default() };
    let component = || Component::from_bytes("a", guests::returning(1));
    for component in [component().keep(Duration::MAX), component().limits(limits)] {
        let built = Server::builder().component(component).child_program(env!("CARGO_BIN_EXE_toolcell")).build();
        assert_has(format!("{:#}", built.err().unwrap()), "between zero and a year");
    }
}
