//! Guests that go for the host's memory, threads and descriptors. After each case these are back where they were.

use crate::harness::{Reply, Server, Site, assert_has, assert_lacks, guests, until};
use futures_util::future::join_all;
use serde_json::{Value, json};

/// A server with the guest `echo` among others, whose every call is checked for what it leaves behind.
pub(crate) struct Watched(pub(crate) Server);

impl Watched {
    pub(crate) async fn start(site: &Site) -> Self {
        Self(site.stdio().await)
    }

    pub(crate) async fn call(&self, tool: &str, arguments: Value) -> Reply {
        self.assert_restored_after(self.0.call(tool, arguments)).await
    }

    /// The margins are for what is kept on purpose: a warm slot, a pooled connection, a blocking thread or two.
    pub(crate) async fn assert_restored_after<T>(&self, case: impl Future<Output = T>) -> T {
        self.0.assert_serves().await;
        let before = self.0.process.usage();
        let outcome = case.await;
        let is_restored = async || {
            self.0.assert_serves().await;
            let now = self.0.process.usage();
            now.mib <= before.mib + 16
                && now.threads <= before.threads + 2
                && now.descriptors <= before.descriptors + 2
                && now.code_files <= self.0.process.log().matches("loaded `").count()
        };
        until(&format!("a return to {before:?}"), is_restored).await;
        outcome
    }
}

#[tokio::test]
async fn memories_and_tables_share_one_limit() {
    let grow = |what: &str| format!("(loop (br_if 0 (i32.ge_s {what} (i32.const 0)))) unreachable");
    let site = Site::with(&["echo"]).config("limits.memory = '64MiB'\ncomponents.table.memory = '512KiB'");
    site.tool(
        "filled",
        guests::running(
            "(memory 1000)",
            &format!(
                "(memory.fill (i32.const 0) (i32.const 1) (i32.const 65000000)) {}",
                grow("(memory.grow (i32.const 1))")
            ),
        ),
    );
    site.tool("table", guests::running("(table 1 funcref)", &grow("(table.grow (ref.null func) (i32.const 10000))")));
    site.tool("initial", guests::running("(memory 2000)", "i32.const 0"));
    let pair = r#"(component (core module $m (memory 600) (func (export "run")))
        (core instance (instantiate $m)) (core instance $i (instantiate $m)) (func (export "run") (canon lift (core func $i "run"))))"#;
    site.tool("pair", guests::assemble(pair));
    let server = Watched::start(&site).await;
    for tool in ["filled_run", "table_run", "initial_run", "pair_run"] {
        server.call(tool, json!({})).await.fault("memory");
    }
}

#[tokio::test]
async fn what_would_evade_the_limiter_or_take_the_pool_is_not_loaded() {
    let many = |module: &str| {
        format!(
            r#"(component (core module $m {module} (func (export "run"))) {}
        (core instance $i (instantiate $m)) (func (export "run") (canon lift (core func $i "run"))))"#,
            "(core instance (instantiate $m))".repeat(900)
        )
    };
    let files = [
        ("shared", guests::running("(memory 1 1 shared)", "i32.const 0")),
        ("instances", guests::assemble(&many(""))),
        ("memories", guests::assemble(&many("(memory 1)"))),
        ("tables", guests::running("(table 90000000 funcref)", "i32.const 0")),
    ];
    let site = Site::with(&["echo"]);
    let server = Watched::start(&site).await;
    for (name, component) in files {
        site.tool(name, component);
        server.assert_restored_after(server.0.process.logged(&format!("{name}.wasm is not served"))).await;
    }
}

#[tokio::test]
async fn wasi_cannot_be_made_to_allocate_or_spin_for_a_guest() {
    let site = Site::with(&["echo", "probe", "faulty"]).config("components.hasty.timeout = '300ms'");
    site.tool("hasty", guests::built("probe"));
    let server = Watched::start(&site).await;
    server.call("probe_random", json!({ "bytes": 1u64 << 30 })).await.fault("trap");
    server.call("probe_write_zeroes", json!({ "bytes": 1u64 << 40 })).await.fault("trap");
    server.call("probe_poll_many", json!({ "count": 30_000_000 })).await.fault("output");
    server.call("hasty_write_nothing_forever", json!({})).await.fault("timeout");
    server.call("probe_hoard_headers", json!({ "name_count": 1, "value_bytes": 10_000 })).await.fault("resource");
    server.call("probe_hoard_headers", json!({ "name_count": 1, "value_bytes": 10_000_000 })).await.fault("trap");
    server.call("probe_hoard_headers", json!({ "name_count": 100_000, "value_bytes": 0 })).await.fault("trap");
    for (how, kind) in [
        ("memory_bomb", "memory"),
        ("output_flood", "output"),
        ("huge_result", "output"),
        ("handle_leak", "resource"),
        ("stack_overflow", "stack_overflow"),
    ] {
        server.call("faulty_fail", json!({ "how": how })).await.fault(kind);
    }
}

#[tokio::test]
async fn a_guests_own_resources_are_counted() {
    let site = Site::with(&["echo"]);
    let minting = r#"(component (type $r (resource (rep i32))) (core func $new (canon resource.new $r))
        (core module $m (import "" "new" (func $new (param i32) (result i32)))
          (func (export "run") (loop (drop (call $new (i32.const 0))) br 0)))
        (core instance $i (instantiate $m (with "" (instance (export "new" (func $new))))))
        (func (export "run") (canon lift (core func $i "run"))))"#;
    site.tool("minting", guests::assemble(minting));
    Watched::start(&site).await.call("minting_run", json!({})).await.fault("resource");
}

#[tokio::test]
async fn a_guest_cannot_read_the_protocol_or_the_hosts_environment() {
    let site = Site::with(&["echo", "probe"]);
    let server = Watched::start(&site).await;
    assert_eq!(server.call("probe_stdin", json!({})).await.text(), "");
    assert_lacks(server.call("probe_environment", json!({})).await.text(), "HOME");
}

#[tokio::test]
async fn a_guests_words_are_bounded_and_stay_text() {
    let site = Site::with(&["echo", "probe", "puppet"]);
    let server = Watched::start(&site).await;
    let panicked =
        server.call("probe_panic_with", json!({ "message": "\u{1b}[2J\nERROR forged ", "times": 500_000 })).await;
    assert!(panicked.fault("panic").len() < 2000);
    server.call("puppet_act", json!({ "not_utf8": true })).await.fault("invalid_result");
    server.call("puppet_act", json!({ "aliases": 1_000_000, "length": 1000 })).await.fault("output");
    for result in ["{\"content\":[]},\"id\":1", "[]", &"[".repeat(100_000)] {
        server.call("puppet_act", json!({ "result": result })).await.fault("invalid_result");
    }
    server.call("puppet_act", json!({ "result": { "content": [], "messages": [1] } })).await.text();
    server.call("puppet_act", json!({ "result": "{\"content\":\r\n[]}" })).await.text();

    let meta = json!({ "progressToken": 1, "io.modelcontextprotocol/logLevel": "debug" });
    let flood = json!({ "name": "puppet_act", "arguments": { "notices": 100_000 }, "_meta": meta });
    server.assert_restored_after(server.0.request("tools/call", flood)).await.text();
    assert!((1..10_000).contains(&server.0.unread().len()));

    let log = server.0.process.log();
    assert!(log.len() < 100_000 && !log.contains('\u{1b}') && !log.contains("\nERROR forged"));
}

#[tokio::test]
async fn a_schema_can_neither_overflow_the_stack_nor_hold_a_thread() {
    let to = |level: usize| json!({ "$ref": format!("#/$defs/{level}") });
    let chain = |length: usize, link: &dyn Fn(Value) -> Value, last: Value| {
        let links = (0..length).map(|level| (level.to_string(), link(to(level + 1))));
        let definitions = Value::from_iter(links.chain([(length.to_string(), last)]));
        let input = json!({ "type": "object", "$ref": "#/$defs/0", "$defs": definitions });
        guests::puppet(json!({ "tools": [{ "input": input }] }))
    };
    let bury = |next| (0..20).fold(next, |inner, _| json!({ "allOf": [inner], "minProperties": 0 }));
    let tree = json!({ "type": "object", "properties": { "x": to(0) } });
    let site = Site::with(&["echo"]);
    // Optimised code has smaller frames.
    site.tool("deep", chain(if cfg!(debug_assertions) { 10 } else { 30 }, &bury, tree.clone()));
    site.tool("wide", chain(40, &|next| json!({ "anyOf": [next, next] }), json!({ "type": "string" })));
    site.tool("honest", chain(1, &|next| next, tree));
    let server = Watched::start(&site).await;
    let nested = |last| (0..90).fold(last, |inner, _| json!({ "x": inner }));
    assert_has(server.call("deep_act", nested(json!({}))).await.tool_error(), "takes too long");
    assert_has(server.call("wide_act", json!({})).await.tool_error(), "schema");
    assert_eq!(server.call("honest_act", nested(json!({}))).await.text(), "act");
    assert_has(server.call("honest_act", json!({ "x": { "x": 1 } })).await.tool_error(), "`x.x`");
}

#[tokio::test]
async fn calls_cancelled_at_any_point_leave_nothing_behind() {
    let site = Site::with(&["echo", "faulty"]).config("limits.timeout = '10m'");
    site.tool("starting", guests::running("(func $start (loop br 0)) (start $start)", "i32.const 0"));
    let watched = Watched::start(&site).await;
    let server = &watched.0;
    for (tool, arguments) in [("starting_run", json!({})), ("faulty_fail", json!({ "how": "sleep" }))] {
        let storm = async {
            for _ in 0..300 {
                let id = server.begin("tools/call", json!({ "name": tool, "arguments": arguments })).await;
                server.assert_serves().await;
                server.cancel(&id).await;
            }
            until("every thread to rest", async || !server.process.is_busy()).await;
        };
        watched.assert_restored_after(storm).await;
    }
}

#[tokio::test]
async fn a_component_that_hangs_cannot_hold_every_slot() {
    let site =
        Site::with(&["echo", "faulty"]).config("limits = { max-calls = 4, timeout = '10m', queue-timeout = '10m' }");
    let server = site.http().await;
    for _ in 0..20 {
        server.begin("tools/call", json!({ "name": "faulty_fail", "arguments": { "how": "sleep" } })).await;
    }
    until("all to have arrived", async || server.get("/metrics").await.1.contains("toolcell_calls_queued 17")).await;
    server.assert_serves().await;
}

#[tokio::test]
async fn all_calls_share_the_hosts_memory_budget() {
    let site = Site::with(&["echo", "probe"])
        .config("limits = { memory = '64MiB', total-memory = '128MiB', timeout = '10m' }");
    let watched = Watched::start(&site).await;
    let (server, hoard) = (&watched.0, json!({ "mib": 40 }));
    let hoarding = async {
        let held = [
            server.running("probe_hold_memory", hoard.clone()).await,
            server.running("probe_hold_memory", hoard.clone()).await,
        ];
        assert_has(server.call("probe_hold_memory", hoard.clone()).await.fault("memory"), "`total-memory`");
        server.assert_serves().await;
        for id in held {
            server.cancel(&id).await;
        }
    };
    watched.assert_restored_after(hoarding).await;
    // Nothing announces that a cancellation has been carried out, so the next call may still find the memory taken.
    let has_room = async || {
        let params = json!({ "name": "probe_hold_memory", "arguments": hoard, "_meta": { "progressToken": "last" } });
        let id = server.begin("tools/call", params).await;
        server.take("news", |it| it["id"] == id || it["params"]["progressToken"] == "last").await["id"].is_null()
    };
    crate::harness::until("the memory to be free", has_room).await;
}

#[tokio::test]
async fn what_commands_print_and_tools_return_counts_against_the_total() {
    let site = Site::with(&["command", "puppet"]).config("limits = { total-memory = '64MiB', timeout = '10m' }");
    let server = site.stdio().await;
    server.call("command", json!({})).await.text();
    let before = server.process.usage().peak_mib;
    let floods = join_all((0..24).map(|_| server.call("command", json!({ "args": ["flood"] })))).await;
    let is_of_kind = |reply: &&Reply, kind: &str| reply.0["error"]["data"]["kind"] == kind;
    assert_has(floods.iter().find(|reply| is_of_kind(reply, "memory")).unwrap(), "`total-memory`");
    assert!(floods.iter().all(|reply| is_of_kind(&reply, "memory") || is_of_kind(&reply, "output")));
    assert!(server.process.usage().peak_mib < before + 128);
    // The guest holds one mebibyte, and the host would hold thirty as a result and thirty more as a reply.
    let aliased = server.call("puppet_act", json!({ "aliases": 30, "length": 1 << 20 })).await;
    assert_has(aliased.fault("memory"), "`total-memory`");
}

#[tokio::test]
async fn an_instance_made_ahead_of_its_call_has_seen_nothing_and_done_nothing() {
    // The start function stores the size of the environment, which differs outside a call.
    let component = r#"(component
        (import "wasi:cli/environment@0.2.0" (instance $env (export "get-environment" (func (result (list (tuple string string)))))))
        (core module $heap (memory (export "memory") 1)
          (func (export "realloc") (param i32 i32 i32 i32) (result i32) i32.const 64))
        (core instance $heap (instantiate $heap))
        (core func $get (canon lower (func $env "get-environment")
          (memory (core memory $heap "memory")) (realloc (core func $heap "realloc"))))
        (core module $m (import "" "get" (func $get (param i32))) (import "heap" "memory" (memory 1))
          (func $start (call $get (i32.const 0))) (start $start)
          (func (export "run") (result i32) (i32.load (i32.const 4))))
        (core instance $i (instantiate $m (with "" (instance (export "get" (func $get)))) (with "heap" (instance $heap))))
        (func (export "run") (result u32) (canon lift (core func $i "run"))))"#;
    let site = Site::with(&[]).config("components.eager.env.KEY = 'granted'");
    site.tool("eager", guests::assemble(component));
    let server = site.stdio().await;
    for _ in 0..20 {
        assert_eq!(server.call("eager_run", json!({})).await.text(), "1");
    }
}
