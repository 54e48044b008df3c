//! A machine that is short of address space or busy with other programs.

use crate::harness::{Front, Server, Site, assert_has, guests, program, until};
use futures_util::future::join_all;
use serde_json::json;

async fn under_ulimit(site: &Site, kib: u64) -> Server {
    let mut command = program("bash");
    command.args(["-c", &format!(r#"ulimit -v {kib}; exec "$@""#), "-"]).args(site.command_line());
    Server::start(command, Front::Stdio).await
}

#[tokio::test]
async fn without_room_for_the_pool_the_host_says_so_and_serves() {
    let site = Site::with(&["echo"]);
    let server = under_ulimit(&site, 40_000_000).await;
    server.assert_serves().await;
    server.process.logged("no address space for a pool").await;
}

#[tokio::test]
async fn four_gibibytes_of_address_space_are_enough_for_many_calls() {
    let site = Site::with(&["echo", "probe", "faulty"]).config("limits.timeout = '10m'");
    let server = under_ulimit(&site, 4 << 20).await;
    server.assert_serves().await;
    join_all((0..40).map(|_| server.running("probe_hold_memory", json!({ "mib": 8 })))).await;
    assert_has(server.call("faulty_fail", json!({ "how": "memory_bomb" })).await.fault("memory"), "`memory`");
    server.assert_serves().await;
}

#[tokio::test]
async fn memory_that_the_system_refuses_is_not_the_guests_fault() {
    let site = Site::with(&["echo"]).config("limits = { memory = '4GiB', total-memory = '16GiB' }");
    site.tool("initial", guests::running("(memory 60000)", "i32.const 0"));
    site.tool("growing", guests::running("(memory 1)", "(memory.grow (i32.const 60000))"));
    let server = under_ulimit(&site, 4 << 20).await;
    for tool in ["initial_run", "growing_run"] {
        assert_has(server.call(tool, json!({})).await.fault("host"), "ulimit");
    }
    server.assert_serves().await;
}

/// A thread with a higher `nice` gets a tenth of what each thread of another program gets.
#[tokio::test]
async fn long_work_keeps_its_share_of_the_processor() {
    let site = Site::with(&["faulty", "words"]).cold().config("limits.timeout = '10m'");
    let server = Server::start(site.serve_command(), Front::Stdio).await;
    server.running("faulty_fail", json!({ "how": "spin" })).await;
    until("the compiler to start", async || !server.process.children().is_empty()).await;
    let own = rustix::process::getpriority_process(None).unwrap();
    let processes = server.process.children().into_iter().chain([server.process.pid()]);
    let threads = processes.flat_map(|pid| std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().flatten());
    for stat in threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("stat")).ok()) {
        let nice = stat.rsplit_once(") ").unwrap().1.split(' ').nth(16).unwrap();
        assert_eq!(nice, own.to_string(), "{stat}");
    }
}
