//! Core modules: they run as under `wasmtime run`, and within all that holds for a component.

use crate::harness::guests::{self, assemble};
use crate::harness::{Site, assert_has, assert_lacks};
use crate::suite::guest::limits::hostile::Watched;
use serde_json::{Value, json};
use std::os::unix::fs::symlink;

/// The C program as a core module, and as a component.
pub(crate) const KINDS: [&str; 2] = ["module", "component"];

/// Both kinds of the C program, each with the `settings` of a component.
pub(crate) fn shells(settings: &str) -> Site {
    let sections = KINDS.map(|kind| format!("[components.{kind}]\n{}\n", settings.replace("KIND", kind)));
    let site = Site::with(&["echo"]).config(&sections.concat());
    site.tool("module", guests::built("shell"));
    site.tool("component", guests::adapted(&guests::built("shell")));
    site
}

fn with_folders(limits: &str) -> Site {
    let folders = "fs = [{ host = 'out', guest = '/out', write = true }, { host = 'in', guest = '/in' }]";
    let site = shells(&format!("{folders}\n{limits}"));
    for (file, text) in [("in/file", "given"), ("out/file", "own"), ("outside", "private")] {
        site.write(file, text);
    }
    site
}

pub(crate) fn args(line: &str) -> Value {
    json!({ "args": line.split(' ').collect::<Vec<_>>() })
}

/// A command whose `_start` is `body`. It may call `$print` with a place and a length.
fn command(wasi: &str, fields: &str, body: &str) -> Vec<u8> {
    assemble(&format!(
        r#"(module
             (import "{wasi}" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
             {fields}
             (memory (export "memory") 1)
             (func $print (param i32 i32)
               (i32.store (i32.const 0) (local.get 0))
               (i32.store (i32.const 4) (local.get 1))
               (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8))))
             (func (export "_start") {body}))"#
    ))
}

fn preview1(fields: &str, body: &str) -> Vec<u8> {
    command("wasi_snapshot_preview1", fields, body)
}

#[tokio::test]
async fn go_grows_its_heap_and_each_exit_status_is_the_true_one() {
    let site = Site::with(&["gopher", "shell"]);
    let clear = "(memory.fill (i32.const 0) (i32.const 97) (i32.mul (memory.size) (i32.const 65536)))";
    site.tool(
        "owner",
        preview1(
            "",
            &format!("(call $print (i32.const 0) (i32.const 0)) {clear} (call $print (i32.const 99) (i32.const 2))"),
        ),
    );
    let server = site.stdio().await;
    assert_eq!(server.call("gopher", args("grow")).await.text(), "40");
    assert_eq!(server.call("gopher", args("random")).await.text(), "3145728");
    assert_eq!(server.call("owner", json!({})).await.text(), "aa");
    for (tool, status) in [("gopher", 2), ("shell", 10), ("shell", 200)] {
        let error = server.call(tool, args(&format!("exit {status}"))).await.tool_error();
        assert_eq!(error, format!("The command failed with exit status {status}."));
    }
}

#[tokio::test]
async fn wasi_unstable_has_its_own_layouts() {
    let imports = r#"
        (import "wasi_unstable" "path_open" (func $open (param i32 i32 i32 i32 i32 i64 i64 i32 i32) (result i32)))
        (import "wasi_unstable" "fd_seek" (func $seek (param i32 i64 i32 i32) (result i32)))
        (import "wasi_unstable" "fd_filestat_get" (func $stat (param i32 i32) (result i32)))
        (import "wasi_unstable" "path_filestat_get" (func $stat_at (param i32 i32 i32 i32 i32) (result i32)))
        (import "wasi_unstable" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))
        (data (i32.const 16) "f")
        (data (i32.const 400) "u") (data (i32.const 416) "\ff\ff\ff\ff\ff\ff\ff\ff\01\00\00\00\00\00\00\00\10")"#;
    // It prints the place of the last byte, the size twice, and the mark of a clock's event.
    let body = "
        (drop (call $open (i32.const 3) (i32.const 0) (i32.const 16) (i32.const 1) (i32.const 0)
                          (i64.const 2) (i64.const 0) (i32.const 0) (i32.const 20)))
        (drop (call $seek (i32.load (i32.const 20)) (i64.const -1) (i32.const 1) (i32.const 104)))
        (drop (call $stat (i32.load (i32.const 20)) (i32.const 200)))
        (drop (call $stat_at (i32.const 3) (i32.const 0) (i32.const 16) (i32.const 1) (i32.const 304)))
        (drop (call $poll (i32.const 400) (i32.const 504) (i32.const 1) (i32.const 24)))
        (call $print (i32.const 104) (i32.const 1)) (call $print (i32.const 224) (i32.const 1))
        (call $print (i32.const 328) (i32.const 1)) (call $print (i32.const 504) (i32.const 1))";
    let site = Site::with(&[]);
    site.tool("old", command("wasi_unstable", imports, body));
    let files = json!({ "files": { "f": "x".repeat(usize::from(b'B')) } });
    assert_eq!(site.stdio().await.call("old", files).await.text(), "ABBu");
}

#[tokio::test]
async fn finished_features_and_large_tables_run_within_the_memory_limit() {
    let garbage = "(local $n i32) (loop (drop (array.new_default $bytes (i32.const 100000)))
        (br_if 0 (i32.lt_u (local.tee $n (i32.add (local.get $n) (i32.const 1))) (i32.const 2000))))";
    let list = "(type $node (struct (field (ref null $node)) (field i64)))";
    let hoard =
        "(local $l (ref null $node)) (loop (local.set $l (struct.new $node (local.get $l) (i64.const 0))) (br 0))";
    let wide = |body: &str| assemble(&format!(r#"(module (memory i64 1) (func (export "_start") {body}))"#));
    let fitting = [
        ("table", preview1("(table 800000 funcref)", "")),
        ("collected", preview1("(type $bytes (array i8))", garbage)),
        (
            "thrown",
            preview1("(tag $oops)", "(block $caught (try_table (catch $oops $caught) (throw $oops)) unreachable)"),
        ),
        ("wide", wide("(drop (i32.load (i64.const 0)))")),
        ("atomic", preview1("", "(drop (i32.atomic.rmw.add (i32.const 0) (i32.const 1)))")),
    ];
    let greedy = [
        ("tables", preview1("(table 9000000 funcref)", "")),
        ("hoarded", preview1(list, hoard)),
        ("vast", wide("(drop (memory.grow (i64.const 100000)))")),
    ];
    let site = Site::with(&["echo"]).config("limits.memory = '16MiB'");
    fitting.iter().chain(&greedy).for_each(|(name, module)| site.tool(name, module));
    let server = Watched::start(&site).await;
    for (name, _) in fitting {
        assert_eq!(server.call(name, json!({})).await.text(), "", "{name}");
    }
    for (name, _) in greedy {
        assert_has(server.call(name, json!({})).await.fault("memory"), "`memory`");
    }
}

#[tokio::test]
async fn an_import_that_toolcell_lacks_fails_only_when_it_is_called() {
    let imports =
        r#"(import "env" "draw" (func $draw)) (import "wasi_snapshot_preview1" "sock_accept" (func (param i32)))"#;
    let site = Site::with(&[]);
    site.tool("idle", preview1(imports, ""));
    site.tool("needy", preview1(imports, "(call $draw)"));
    let server = site.stdio().await;
    server.call("idle", json!({})).await.text();
    assert_has(server.call("needy", json!({})).await.fault("trap"), "`env::draw`");
    let listed = "env::draw, wasi_snapshot_preview1::sock_accept";
    assert_has(server.process.logged("idle.wasm: toolcell lacks").await, listed);
    assert_has(site.run(&["inspect", "tools/idle.wasm"]).await.succeeded(), listed);
}

#[tokio::test]
async fn each_kind_of_fault_is_that_of_a_component() {
    let random = r#"(import "wasi_snapshot_preview1" "random_get" (func $random (param i32 i32) (result i32)))"#;
    let poll = r#"(import "wasi_snapshot_preview1" "poll_oneoff" (func $poll (param i32 i32 i32 i32) (result i32)))"#;
    let cases = [
        ("trap", "", "unreachable"),
        ("trap", "", "(call $print (i32.const 65000) (i32.const 1000))"),
        ("trap", random, "(drop (call $random (i32.const 0) (i32.const -1)))"),
        ("resource", poll, "(drop (call $poll (i32.const 0) (i32.const 0) (i32.const -1) (i32.const 0)))"),
        ("timeout", "", "(loop (br 0))"),
        ("timeout", "", "(loop (call $print (i32.const 0) (i32.const 0)) (br 0))"),
        ("timeout", "(func $early (loop (br 0))) (start $early)", ""),
        ("memory", "", "(loop (drop (memory.grow (i32.const 100))) (br 0))"),
        ("stack_overflow", "(func $again (call $again))", "(call $again)"),
    ];
    let site = shells("").config(&format!(
        "limits.timeout = '1s'\n{}",
        KINDS.map(|kind| format!("components.{kind}.max-output = '1MiB'\n")).concat()
    ));
    for (number, (_, fields, body)) in cases.iter().enumerate() {
        site.tool(&format!("case{number}"), preview1(fields, body));
    }
    let server = Watched::start(&site).await;
    for (number, (kind, ..)) in cases.iter().enumerate() {
        server.call(&format!("case{number}"), json!({})).await.fault(kind);
    }
    for kind in KINDS {
        server.call(kind, args("flood")).await.fault("output");
        server.call(kind, args("sleep 100")).await.fault("timeout");
    }
}

#[tokio::test]
async fn both_kinds_see_only_their_variables_and_work_with_their_folders() {
    let site = with_folders("env.GIVEN = 'yes'").env("PRIVATE", "no");
    let names: Vec<_> = (0..300).map(|number| format!("{number:0100}")).collect();
    names.iter().for_each(|name| site.write(&format!("in/many/{name}"), ""));
    let long = "0123456789".repeat(100_000);
    site.write("in/long", &long);
    let server = Watched::start(&site).await;
    for kind in KINDS {
        let run = async |line: &str| server.call(kind, args(line)).await.text();
        assert_eq!(run("env").await, "GIVEN=yes\n");
        for line in
            ["mkdir /out/a", "copy /in/long /out/a/b", "append /out/a/b !", "rename /out/a/b /out/c", "touch /out/c"]
        {
            run(line).await;
        }
        assert!(run("cat /out/c").await == format!("{long}!"));
        let mut listed: Vec<_> = run("list /in/many").await.lines().map(String::from).collect();
        listed.sort();
        assert_eq!(listed, names);
        run("remove /out/c").await;
        std::fs::remove_dir(site.path("out/a")).unwrap();
    }
}

#[tokio::test]
async fn neither_kind_changes_a_read_only_folder_leaves_a_folder_or_waits_on_a_fifo() {
    let site = with_folders("timeout = '10m'");
    symlink("../outside", site.path("out/relative")).unwrap();
    symlink("..", site.path("out/up")).unwrap();
    rustix::fs::mkfifoat(rustix::fs::CWD, site.path("out/fifo"), rustix::fs::Mode::RWXU).unwrap();
    let server = Watched::start(&site).await;
    let read_only = [
        "write /in/file x",
        "write /in/new x",
        "truncate /in/file",
        "remove /in/file",
        "mkdir /in/new",
        "touch /in/file",
    ];
    let moves = ["rename /in/file /out/new", "rename /out/file /in/new", "link /in/file /out/new"];
    let escapes = ["cat /out/relative", "write /out/up/outside x"];
    let fifo = ["cat /out/fifo", "write /out/fifo x", "touch /out/fifo"];
    for (lines, denial) in [
        (&read_only[..], "read-only folder"),
        (&moves, "read-only folder"),
        (&escapes, "leads out of its folder"),
        (&["cat /out/../outside", "cat ../outside"], "No such file"),
        (&fifo, "out/fifo`"),
        (&["symlink ../outside /out/new", "symlink /etc link"], "symbolic link"),
    ] {
        for (kind, line) in KINDS.into_iter().flat_map(|kind| lines.iter().map(move |line| (kind, line))) {
            let reply = server.call(kind, args(line)).await;
            reply.tool_error();
            assert_has(&reply, denial);
            assert_lacks(&reply, "private");
        }
    }
    assert_eq!((site.read("in/file"), site.read("outside")), ("given".into(), "private".into()));
    assert_eq!((site.files("in").len(), site.files("out").len()), (1, 4));
}

#[tokio::test]
async fn the_quotas_on_files_hold_for_both_kinds() {
    let site = with_folders("max-write = '64KiB'\nmax-files = 20\nmemory = '32MiB'");
    (0..1000).for_each(|number| site.write(&format!("in/{number:0200}"), ""));
    let server = Watched::start(&site).await;
    for kind in KINDS {
        for how in ["write", "append", "seek", "set-size", "write-at"] {
            let size = || site.path("out/grown").metadata().unwrap().len();
            site.write("out/grown", "");
            server.call(kind, args(&format!("grow {how} /out/grown 32768"))).await.text();
            assert_eq!(size(), 32 << 10, "{kind} {how}");
            site.write("out/grown", "");
            for path in ["/out/grown", "scratch"] {
                let reply = server.call(kind, args(&format!("grow {how} {path} 131072"))).await;
                assert_has(reply.fault("resource"), "`max-write`");
            }
            assert!(size() <= 64 << 10, "{kind} {how}");
        }
        assert_has(server.call(kind, args("create-many .")).await.fault("resource"), "`max-files`");
    }
    assert_has(server.call("module", args("open-many /in/file")).await.fault("resource"), "`max-handles`");
    assert_has(server.call("module", args("list-many /in")).await.fault("memory"), "`memory`");
}
