//! However a guest or the host's own code fails, it costs one call.

use crate::harness::{FRONTS, Front, STATELESS, Server, Site, assert_has, assert_lacks, guests, until};
use serde_json::json;

const WAYS: [(&str, &str, &str); 11] = [
    ("panic", "panic", "as you wished"),
    ("trap", "trap", "trapped"),
    ("stack_overflow", "stack_overflow", "stack"),
    ("exit", "exit", "exited with status 1"),
    ("spin", "timeout", "`timeout`"),
    ("sleep", "timeout", "`timeout`"),
    ("memory_bomb", "memory", "`memory`"),
    ("output_flood", "output", "`max-output`"),
    ("huge_result", "output", "`max-output`"),
    ("invalid_result", "invalid_result", "invalid result"),
    ("handle_leak", "resource", "`max-handles`"),
];

#[tokio::test]
async fn each_fault_ends_its_own_call_and_no_other() {
    for front in FRONTS {
        let site = Site::with(&["faulty", "puppet"]).config(
            r#"limits = { max-output = "1MiB", timeout = "10m" }
               components.hasty.timeout = "200ms"
               components.puppet.fs = [{ host = "signals", guest = "/signals" }]"#,
        );
        site.tool("hasty", guests::built("faulty"));
        site.write("signals/other", "");
        let server = site.serve(front).await;
        let bystander = server.running("puppet_act", json!({ "notices": 1, "await_file": "/signals/go" })).await;
        for (how, kind, says) in WAYS {
            let component = if kind == "timeout" { "hasty" } else { "faulty" };
            let reply = server.call(&format!("{component}_fail"), json!({ "how": how })).await;
            assert_has(reply.fault(kind), says);
            let data = &reply.0["error"]["data"];
            assert_eq!((&data["component"], &data["tool"]), (&json!(component), &json!("fail")));
            server.process.logged(data["incident"].as_str().unwrap()).await;
            assert_eq!(server.call("faulty_fail", json!({ "how": "not" })).await.text(), "Nothing went wrong.");
        }
        site.write("signals/go", "");
        assert_eq!(server.reply_to(&bystander).await.text(), "act");
    }
}

#[tokio::test]
async fn a_panic_gives_its_place_to_the_client_and_its_backtrace_to_the_log_alone() {
    let site = Site::with(&["faulty"]);
    let server = site.stdio().await;
    let reply = server.call("faulty_fail", json!({ "how": "panic" })).await;
    assert_has(reply.fault("panic"), "src/lib.rs:");
    assert_lacks(&reply, "core::panicking");
    server.process.logged("core::panicking").await;
}

#[tokio::test]
async fn an_err_is_a_result_for_the_model() {
    let site = Site::with(&["faulty"]);
    let reply = site.stdio().await.call("faulty_fail", json!({ "how": "error" })).await;
    assert_eq!(reply.tool_error(), "this is an ordinary error");
}

#[tokio::test]
async fn what_a_guest_prints_reaches_the_log_as_text_and_never_the_protocol() {
    let site = Site::with(&["faulty"]);
    let server = site.stdio().await;
    assert_eq!(server.call("faulty_fail", json!({ "how": "print" })).await.text(), "Nothing went wrong.");
    server.process.logged("forged").await;
    assert_lacks(server.process.logged("this would clear a terminal").await, "\x1b");
    assert_eq!(server.unread(), [] as [serde_json::Value; 0]);
}

#[tokio::test]
async fn a_small_result_that_is_huge_once_copied_is_not_copied() {
    for front in FRONTS {
        let site = Site::with(&["puppet"]).config(r#"limits.max-output = "4MiB""#);
        let server = site.serve(front).await;
        let before = server.process.usage().peak_mib;
        let reply = server.call("puppet_act", json!({ "aliases": 10_000, "length": 1 << 20 })).await;
        assert_has(reply.fault("output"), "`max-output`");
        assert!(server.process.usage().peak_mib < before + 64);
        assert_eq!(server.call("puppet_act", json!({})).await.text(), "act");
    }
}

#[tokio::test]
async fn a_start_function_is_held_to_the_same_limits() {
    let starts = [
        ("trap", "unreachable"),
        ("timeout", "(loop br 0)"),
        ("stack_overflow", "call $start"),
        ("memory", "(loop (br_if 0 (i32.ge_s (memory.grow (i32.const 100)) (i32.const 0)))) unreachable"),
    ];
    let site = Site::with(&["echo"]).config(r#"components.timeout.timeout = "200ms""#);
    for (kind, body) in starts {
        site.tool(kind, guests::running(&format!("(memory 1) (func $start {body}) (start $start)"), "i32.const 0"));
    }
    for front in FRONTS {
        let server = site.serve(front).await;
        for (kind, _) in starts {
            server.call(&format!("{}_run", kind.replace('_', "-")), json!({})).await.fault(kind);
            server.assert_serves().await;
        }
    }
}

#[tokio::test]
async fn a_guest_that_fails_to_describe_itself_is_set_aside() {
    let site = Site::with(&["echo"])
        .config("limits.timeout = '10m'\ncomponents = { sleep.timeout = '1s', spin.timeout = '1s' }");
    let ways =
        [("trap", "trapped"), ("exit", "exited"), ("sleep", "longer"), ("spin", "longer"), ("allocate", "memory")];
    for (how, _) in ways {
        site.tool(how, guests::puppet(json!({ "while_listing": how })));
    }
    let server = site.stdio().await;
    for (how, says) in ways {
        let line = server.process.logged(&format!("{how}.wasm is not served")).await;
        assert_has(&line, "while describing itself");
        assert_has(&line, says);
    }
    assert_eq!(server.tool_names().await, ["echo_echo"]);
}

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no failpoints")]
async fn a_panic_in_the_host_costs_one_request() {
    for front in FRONTS {
        let site = Site::with(&["echo"]).env("TOOLCELL_FAILPOINT", "prompts/list");
        let server = site.serve(front).await;
        server.request("prompts/list", json!({})).await.fault("host");
        server.assert_serves().await;
    }
}

#[tokio::test]
#[cfg_attr(not(debug_assertions), ignore = "a release build has no failpoints")]
async fn a_background_task_that_dies_stops_the_server() {
    for front in FRONTS {
        let site = Site::with(&["echo"]).env("TOOLCELL_FAILPOINT", "loader");
        let mut server = Server::start(site.serve_command(), front).await;
        server.process.logged("ready: ").await;
        site.tool("change", "");
        server.process.logged("a background task died").await;
        assert_eq!(server.process.exit().await.code(), Some(1));
    }
}

#[tokio::test]
async fn ping_is_answered_while_every_core_spins() {
    for front in FRONTS {
        let site = Site::with(&["faulty", "echo"]).config(r#"limits.timeout = "10m""#);
        let server = site.serve(front).await;
        server.speak("2025-11-25").await;
        for _ in 0..(2 * std::thread::available_parallelism().unwrap().get()).min(64) {
            server.running("faulty_fail", json!({ "how": "spin" })).await;
        }
        assert_eq!(server.request("ping", json!({})).await.result(), &json!({}));
        server.assert_serves().await;
    }
}

#[tokio::test]
async fn cancelling_a_spinning_call_frees_its_core_and_gets_no_reply() {
    for (front, revision) in FRONTS.into_iter().flat_map(|front| [(front, STATELESS), (front, "2025-11-25")]) {
        let site = Site::with(&["faulty", "echo"]).config(r#"limits = { timeout = "10m", max-calls = 1 }"#);
        let server = site.serve(front).await;
        server.speak(revision).await;
        let id = server.running("faulty_fail", json!({ "how": "spin" })).await;
        until("the guest to spin", async || server.process.is_busy()).await;
        server.cancel(&id).await;
        server.assert_serves().await;
        until("every thread to rest", async || !server.process.is_busy()).await;
        assert_eq!(server.unread(), [] as [serde_json::Value; 0]);
    }
}

#[tokio::test]
async fn nothing_of_one_call_is_visible_to_the_next() {
    let site = Site::with(&[]);
    // Each check sets a bit where it finds a trace, and then leaves one: in a page of data, a page of zeroes,
    // grown pages within and beyond what stays resident, a global, and an old and a grown slot of a table.
    let fields = r#"(memory 2) (data (i32.const 0) "\01") (table 2 funcref) (global $seen (mut i32) (i32.const 0))
        (elem declare func $mark)
        (func $mark (param $at i32) (param $fresh i32) (result i32)
          (i32.ne (i32.load8_u (local.get $at)) (local.get $fresh))
          (i32.store8 (local.get $at) (i32.const 9)))"#;
    let traces = [
        "(call $mark (i32.const 0) (i32.const 1))",
        "(call $mark (i32.const 70000) (i32.const 0))",
        "(i32.ne (memory.grow (i32.const 1000)) (i32.const 2))",
        "(call $mark (i32.const 200000) (i32.const 0))",
        "(call $mark (i32.const 60000000) (i32.const 0))",
        "(global.get $seen) (global.set $seen (i32.const 1))",
        "(i32.eqz (ref.is_null (table.get (i32.const 1)))) (table.set (i32.const 1) (ref.func $mark))",
        "(i32.ne (table.grow (ref.func $mark) (i32.const 5)) (i32.const 2))",
    ];
    let checks = traces.iter().enumerate().map(|(bit, trace)| format!("{trace} i32.const {bit} i32.shl i32.or "));
    let body = format!("i32.const 0 {}", checks.collect::<String>());
    site.tool("once", guests::running(fields, &body));
    site.tool(
        "twice",
        guests::running(&format!("{fields} (func $all (result i32) {body})"), "call $all drop call $all"),
    );
    for front in [Front::Stdio, Front::Http] {
        let server = site.serve(front).await;
        for _ in 0..50 {
            assert_eq!(
                server.call("twice_run", json!({})).await.text(),
                "255",
                "the checks find traces where there are some"
            );
            for _ in 0..3 {
                assert_eq!(server.call("once_run", json!({})).await.text(), "0");
            }
        }
        assert_lacks(server.process.log(), "no address space for a pool");
    }
}
