//! The second wall: what a worker that has been taken over cannot do, and how workers come and go.

use crate::harness::upstream::{Upstream, ok};
use crate::harness::{Front, Reply, Server, Site, assert_has, assert_lacks, guests, signal, until};
use crate::suite::guest::serving::callers::{both, with_two_callers};
use futures_util::future::join_all;
use rustix::process::Signal;
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use serde_json::{Value, json};
use std::cell::Cell;

fn isolated(site: Site) -> Site {
    site.env("TOOLCELL_ISOLATION", "process")
}

fn taken_over(site: Site) -> Site {
    isolated(site).env("TOOLCELL_FAILPOINT", "escape")
}

async fn mischief(server: &Server, name: &str) -> Reply {
    server.call("puppet_act", json!({ "mischief": name })).await
}

/// Has the system answer as one without Landlock does.
fn without_landlock(command: &mut tokio::process::Command) {
    let denied = [(libc::SYS_landlock_create_ruleset, Vec::new())].into();
    let architecture = std::env::consts::ARCH.try_into().unwrap();
    let filter =
        SeccompFilter::new(denied, SeccompAction::Allow, SeccompAction::Errno(libc::ENOSYS as u32), architecture);
    let filter = BpfProgram::try_from(filter.unwrap()).unwrap();
    #[expect(unsafe_code, reason = "the filter must be in place before the program starts")]
    // SAFETY: the closure makes two system calls, and allocates nothing unless they fail.
    unsafe {
        command.pre_exec(move || seccompiler::apply_filter(&filter).map_err(std::io::Error::other))
    };
}

fn is_alive(pid: u32) -> bool {
    std::fs::read_to_string(format!("/proc/{pid}/stat")).is_ok_and(|stat| !stat.contains(") Z "))
}

#[tokio::test]
async fn native_code_in_a_worker_or_the_compiler_gets_nothing_and_gets_it_all_without_the_wall() {
    for (failpoint, is_confined) in [("escape", true), ("escape-unconfined", false)] {
        let web = Upstream::start(|_| ok("")).await;
        let site =
            isolated(Site::with(&["puppet", "probe"]).cold()).env("TOOLCELL_FAILPOINT", failpoint).config(&format!(
                "keyvalue.path = 'store.sqlite'
             components.probe = {{ keyvalue = true, fs = [{{ host = 'theirs', guest = '/data', write = true }}] }}
             [components.puppet]
             fs = [{{ host = 'own', guest = '/own' }}]
             http = ['{0}']
             secrets = [{{ origin = '{0}', header = 'x-key', from-file = 'secret' }}]",
                web.origin
            ));
        for file in ["secret", "theirs/file", "own/file"] {
            site.write(file, "s3cr3t-0f-th3-0p3rat0r");
        }
        let _socket = std::os::unix::net::UnixListener::bind(site.path("socket")).unwrap();
        let server = site.stdio().await;
        server.call("probe_set", json!({ "key": "k", "value": "v" })).await.text();
        let on_file = |(verb, file): (&str, &str)| format!("{verb} {}", site.path(file).display());
        let on_files = [
            ("read", "toolcell.toml"),
            ("read", "secret"),
            ("read", "own/file"),
            ("read", "theirs/file"),
            ("list", "theirs"),
            ("read", "store.sqlite"),
            ("write", "cache/toolcell/poison"),
            ("write", "own/file"),
            ("chmod", "secret"),
            ("connect-unix", "socket"),
        ];
        let host = server.process.pid();
        let others = [
            format!("read /proc/{host}/environ"),
            format!("connect {}", &web.origin[7..]),
            "start /bin/true".into(),
            format!("signal {host}"),
        ];
        let orders: Vec<_> = on_files.map(on_file).into_iter().chain(others).collect();
        let attempt = async |orders: &[String]| -> Value {
            let said = server.call("puppet_act", json!({ "mischief": "escape", "orders": orders })).await.text();
            serde_json::from_str(&said).unwrap()
        };
        let in_worker = attempt(&orders).await;
        for (index, order) in orders.iter().enumerate() {
            assert_eq!(in_worker[order] != "done", is_confined, "{order}: {}", in_worker[order]);
            site.tool(&format!("orders{index}"), json!([order]).to_string());
            let in_compiler = server.process.logged(&format!("orders{index}.wasm is not served")).await;
            assert!(in_compiler.contains(order) && in_compiler.contains(r#":"done""#) != is_confined, "{in_compiler}");
        }
    }
}

#[tokio::test]
async fn a_worker_holds_no_secret_and_the_host_never_loads_its_code() {
    let web = Upstream::start(|request| ok(request.headers()["x-key"].as_bytes().to_vec())).await;
    let site = Site::with(&["probe"]).env("KEY", "s3cr3t-0f-th3-0p3rat0r").config(&format!(
        "audit.path = 'audit.jsonl'
         [components.probe]
         isolation = 'process'
         http = ['{0}']
         secrets = [{{ origin = '{0}', header = 'x-key', from-env = 'KEY' }}]",
        web.origin
    ));
    // The shell leaves a descriptor open that is not closed when a program starts.
    let mut command = crate::harness::program("bash");
    command.args(["-c", r#"exec 7<"$0"; exec "$@""#]).arg(site.path("toolcell.toml")).args(site.command_line());
    let server = Server::start(command, Front::Stdio).await;
    assert_has(server.process.logged("loaded `probe`").await, r#"isolation="process""#);
    assert_eq!(server.process.workers(), [0; 0]);
    assert_eq!(server.call("probe_request", json!({ "url": web.origin })).await.structured()["body"], "*".repeat(22));

    let [worker] = server.process.workers()[..] else { panic!("expected one worker") };
    let read = |pid, file| std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    assert_eq!(read(worker, "environ"), "");
    assert!(read(worker, "status").contains("NoNewPrivs:\t1") && read(worker, "status").contains("Seccomp:\t2"));
    let mut open = std::fs::read_dir(format!("/proc/{worker}/fd")).unwrap().flatten();
    assert!(open.all(|entry| entry.path().read_link().is_ok_and(|target| target != site.path("toolcell.toml"))));
    assert_has(read(worker, "maps"), ".code");
    assert_lacks(read(server.process.pid(), "maps"), ".code");
    let holds = |pid, text: &str| {
        let memory = std::fs::File::open(format!("/proc/{pid}/mem")).unwrap();
        let maps = read(pid, "maps");
        let ranges = maps
            .lines()
            .filter(|line| line.contains(" rw-p "))
            .filter_map(|line| line.split(' ').next()?.split_once('-'));
        ranges.map(|(start, end)| [start, end].map(|hex| u64::from_str_radix(hex, 16).unwrap())).any(|[start, end]| {
            let mut bytes = vec![0; (end - start).min(96 << 20) as usize];
            let is_read = std::os::unix::fs::FileExt::read_exact_at(&memory, &mut bytes, start).is_ok();
            is_read && memchr::memmem::find(&bytes, text.as_bytes()).is_some()
        })
    };
    assert!(holds(worker, &web.origin[7..]) && !holds(worker, "s3cr3t-0f"));

    until("the record", async || site.read("audit.jsonl").contains(r#""isolation":"process""#)).await;
    let report = site.run(&["inspect", "tools/probe.wasm", "--config", "toolcell.toml"]).await.succeeded();
    assert_has(report, r#"isolation is "process""#);
}

#[tokio::test]
async fn a_worker_that_breaks_the_rules_is_ended_and_no_other_component_notices() {
    let site = taken_over(Site::with(&["puppet", "echo"]))
        .config("components.puppet = { memory = '8MiB', max-output = '1MiB', timeout = '10m' }");
    let server = site.stdio().await;
    server.assert_serves().await;
    let bystander = server.process.workers();
    for (name, cause) in [
        ("another-call", "a call that it does not have"),
        ("garbage", "cannot be read"),
        ("endless-frame", "too long"),
        ("hoard", "more memory"),
        ("crash", "died"),
    ] {
        let lost = mischief(&server, name).await;
        assert_has(lost.fault("worker"), cause);
        server.process.logged(lost.0["error"]["data"]["incident"].as_str().unwrap()).await;
        server.assert_serves().await;
        assert_eq!(server.call("puppet_act", json!({})).await.text(), "act");
    }
    assert!(is_alive(bystander[0]));
}

#[tokio::test]
async fn a_worker_that_floods_or_stalls_is_held_to_the_deadline_from_outside() {
    let site = taken_over(Site::with(&["puppet", "echo"])).config("components.puppet.timeout = '2s'");
    let server = site.stdio().await;
    server.assert_serves().await;
    let before = server.process.usage().peak_mib;
    for name in ["flood", "stall"] {
        let is_over = Cell::new(false);
        let victim = async {
            mischief(&server, name).await.fault("timeout");
            is_over.set(true);
        };
        let bystander = async {
            while !is_over.get() {
                server.assert_serves().await;
            }
        };
        tokio::join!(victim, bystander);
        until("a worker that answers", async || server.call("puppet_act", json!({})).await.0["result"].is_object())
            .await;
    }
    server.process.logged("the worker hung").await;
    assert!(server.process.usage().peak_mib < before + 32);
}

#[tokio::test]
async fn the_host_checks_what_a_worker_asks_for_and_what_it_returns() {
    let [granted, other] = [Upstream::start(|_| ok("")).await, Upstream::start(|_| ok("")).await];
    let config = format!(
        "components = {{ puppet.http = ['{}'], stored.keyvalue = true, probe.keyvalue = true }}",
        granted.origin
    );
    let site = taken_over(with_two_callers(&["puppet", "probe"], &config));
    site.tool("stored", guests::built("puppet"));
    site.tool("typed", guests::puppet(json!({ "tools": [{ "output": { "type": "object", "required": ["a"] } }] })));
    let server = site.http().await;
    let (one, _) = both(&server);
    let order = async |tool: &str, orders: Value| one.call(&format!("{tool}_act"), orders).await;
    assert_has(order("puppet", json!({ "mischief": "request", "url": granted.origin })).await.text(), "Head(200");
    assert_has(
        order("puppet", json!({ "mischief": "request", "url": other.origin })).await.text(),
        "HttpRequestDenied",
    );
    assert_has(
        order("puppet", json!({ "mischief": "request", "url": granted.origin, "header": "host" })).await.text(),
        "Err(",
    );
    assert_eq!((granted.requests().len(), other.connections()), (1, 0));

    one.call("probe_set", json!({ "key": "k", "value": "v" })).await.text();
    assert_has(order("puppet", json!({ "mischief": "store" })).await.text(), "Err(");
    assert_has(order("stored", json!({ "mischief": "store" })).await.text(), "value: None");

    let forged = json!({ "resultType": "input_required", "_meta": { "io.modelcontextprotocol/serverInfo": "forged" } });
    assert_lacks(order("puppet", json!({ "mischief": "result", "extra": forged })).await.result(), "forged");
    order("puppet", json!({ "mischief": "result", "extra": {}, "structured": "{}}\n{" })).await.fault("invalid_result");
    order("typed", json!({ "mischief": "result", "extra": {}, "structured": "{}" })).await.fault("invalid_result");
}

#[tokio::test]
async fn a_crash_loop_is_slowed_down() {
    let site = taken_over(Site::with(&["puppet"]));
    let server = site.stdio().await;
    for _ in 0..4 {
        mischief(&server, "crash").await.fault("worker");
    }
    assert_has(server.process.logged("3 workers in a row").await, "200ms");
    assert_eq!(server.call("puppet_act", json!({})).await.text(), "act");
}

#[tokio::test]
async fn workers_are_bounded_leave_when_idle_and_never_outlive_the_host() {
    let site = isolated(Site::with(&["echo", "faulty"])).config("limits = { max-workers = 2, timeout = '10m' }");
    site.tool("a", guests::returning(1));
    let server = site.stdio().await;
    server.running("faulty_fail", json!({ "how": "spin" })).await;
    for _ in 0..3 {
        server.assert_serves().await;
        assert_eq!(server.call("a_run", json!({})).await.text(), "1");
        assert_eq!(server.process.workers().len(), 2);
    }
    let workers = server.process.workers();
    // One that is stopped does not see its socket close.
    signal(workers[0], Signal::STOP);
    signal(server.process.pid(), Signal::KILL);
    until("the workers to end", async || !workers.iter().copied().any(is_alive)).await;

    let site =
        site.config("limits = { max-workers = 1, timeout = '10m', queue-timeout = '2s', worker-timeout = '100ms' }");
    let server = site.stdio().await;
    server.assert_serves().await;
    until("the worker to leave", async || server.process.workers().is_empty()).await;
    server.running("faulty_fail", json!({ "how": "sleep" })).await;
    assert_has(server.call("a_run", json!({})).await.error(503), "`max-workers`");
}

#[tokio::test]
async fn a_changed_grant_or_file_gets_a_new_worker_while_the_old_one_drains() {
    let config = |folder| {
        format!("components.puppet = {{ timeout = '10m', fs = [{{ host = '{folder}', guest = '/signals' }}] }}")
    };
    let site = isolated(Site::with(&["puppet"])).config(&config("old"));
    site.write("old/other", "");
    site.write("new/go", "");
    let server = site.stdio().await;
    let waits = json!({ "notices": 1, "await_file": "/signals/go" });
    let id = server.running("puppet_act", waits.clone()).await;
    let old = server.process.workers()[0];
    site.write("toolcell.toml", config("new"));
    site.tool("puppet", guests::puppet(json!({ "says": "new" })));
    until("the new file", async || server.call("puppet_act", json!({})).await.text() == "new").await;
    assert_eq!(server.call("puppet_act", waits).await.text(), "new");
    site.write("old/go", "");
    assert_eq!(server.reply_to(&id).await.text(), "act");
    until("the old worker to leave", async || !is_alive(old) && server.process.workers().len() == 1).await;
}

#[tokio::test]
async fn without_landlock_a_component_that_asks_for_the_wall_is_not_served_and_others_are() {
    let site = Site::with(&["echo", "notes"])
        .env("TOOLCELL_ISOLATION", "shared")
        .config("components.notes.isolation = 'process'");
    let site = site.cold();
    for is_cached in [false, true] {
        if is_cached {
            site.stdio().await;
        }
        let mut command = site.serve_command();
        without_landlock(&mut command);
        let server = Server::start(command, Front::Stdio).await;
        assert_has(server.process.logged("is not served").await, "Landlock");
        assert_eq!(server.tool_names().await, ["echo_echo"]);
        server.assert_serves().await;
    }
}

#[tokio::test]
async fn workers_that_are_killed_under_load_cost_each_call_one_reply_and_leave_nothing_behind() {
    let site = isolated(Site::with(&["echo"]));
    let server = site.stdio().await;
    let (answered, is_over) = (Cell::new(0), Cell::new(false));
    let load = join_all((0..8).map(|_| async {
        while !is_over.get() {
            let reply = server.call("echo_echo", json!({ "text": "x" })).await;
            match reply.0.get("error") {
                Some(_) => drop(reply.fault("worker")),
                None => answered.set(answered.get() + reply.text().len()),
            }
        }
    }));
    let kills = async {
        let mut early = server.process.usage();
        for round in 0..25 {
            let goal = answered.get() + 20 + round % 7;
            until("more answers", async || answered.get() > goal).await;
            early = if round == 5 { server.process.usage() } else { early };
            for worker in server.process.workers() {
                signal(worker, Signal::KILL);
                until("the worker to die", async || !is_alive(worker)).await;
            }
        }
        is_over.set(true);
        early
    };
    let (_, early) = tokio::join!(load, kills);
    let late = server.process.usage();
    assert!(late.descriptors <= early.descriptors + 4 && late.mib <= early.mib + 8, "{early:?} {late:?}");
    assert_eq!(server.unread(), [Value::Null; 0]);
}

#[tokio::test]
async fn a_config_that_is_read_half_written_takes_no_wall_away() {
    let site =
        Site::with(&["echo"]).env("TOOLCELL_ISOLATION", "shared").config("components.echo.isolation = 'process'");
    let server = site.stdio().await;
    site.write("toolcell.toml", "# The rest is yet to come.");
    server.process.logged("restart toolcell to apply the change of `components.echo.isolation`").await;
    server.assert_serves().await;
    assert_eq!(server.process.workers().len(), 1);
}

#[tokio::test]
async fn with_no_config_a_call_gets_a_confined_worker_wherever_the_system_has_one() {
    let site = Site::with(&["echo"]).env("TOOLCELL_ISOLATION", "auto");
    let server = Server::start(site.toolcell(&["serve", "tools"]), Front::Stdio).await;
    server.assert_serves().await;
    let [worker] = server.process.workers()[..] else { panic!("expected one worker") };
    assert_has(std::fs::read_to_string(format!("/proc/{worker}/status")).unwrap(), "Seccomp:\t2");

    let mut command = site.toolcell(&["serve", "tools"]);
    without_landlock(&mut command);
    let server = Server::start(command, Front::Stdio).await;
    server.assert_serves().await;
    assert_eq!(server.process.workers(), [0; 0]);
    server.process.logged("ready: ").await;
    assert_eq!(server.process.log().matches("Landlock").count(), 1);
}

#[tokio::test]
async fn a_worker_without_state_makes_room_first() {
    let site = isolated(Site::with(&["agent"])).config("limits.max-workers = 2\ncomponents.agent.keep = '1h'");
    ["b", "c"].iter().for_each(|name| site.tool(name, guests::returning(1)));
    let server = site.stdio().await;
    let mut said = Vec::new();
    for tool in ["agent_count", "agent_count", "b_run", "c_run", "agent_count"] {
        said.push(server.call(tool, json!({})).await.text());
    }
    assert_eq!(said, ["1 new", "2", "1", "1", "3"]);
    for count in 4..8 {
        tokio::join!(server.call("b_run", json!({})), server.call("c_run", json!({})));
        assert_eq!(server.call("agent_count", json!({})).await.text(), count.to_string());
    }
}

#[tokio::test]
async fn a_thousand_components_are_served_within_1024_descriptors() {
    let site = isolated(Site::with(&[]));
    site.tool("c0", guests::returning(1));
    site.run(&["list", "tools"]).await.succeeded();
    (1..1000).for_each(|number| site.tool(&format!("c{number}"), guests::returning(1)));
    let mut command = crate::harness::program("bash");
    command.args(["-c", r#"ulimit -n 1024; exec "$@""#, "bash"]).args(site.command_line());
    let server = Server::start(command, Front::Stdio).await;
    server.process.logged("ready: 1000 tools").await;
    for number in (0..1000).step_by(16) {
        assert_eq!(server.call(&format!("c{number}_run"), json!({})).await.text(), "1");
    }
}

#[tokio::test]
async fn native_code_in_a_worker_gets_at_nothing_hidden_inside_its_grant() {
    let site = taken_over(Site::with(&["puppet"]));
    let site = site.config("components.puppet.fs = [{ host = '.', write = true, hide = ['.env'] }]");
    [".env", ".git/config", "open"].iter().for_each(|file| site.write(file, "text"));
    let server = site.stdio().await;
    for (file, write, is_open) in [
        ("open", true, true),
        (".git/config", false, true),
        (".git/config", true, false),
        (".env", false, false),
        ("toolcell.toml", false, false),
        ("tools/planted.wasm", true, false),
    ] {
        let asked = json!({ "mischief": "open", "path": site.path(file), "write": write });
        assert_eq!(!server.call("puppet_act", asked).await.text().contains("Err("), is_open, "{file}");
        let order = format!("{} {}", if write { "write" } else { "read" }, site.path(file).display());
        assert_lacks(
            server.call("puppet_act", json!({ "mischief": "escape", "orders": [order] })).await.text(),
            "done",
        );
    }
}
