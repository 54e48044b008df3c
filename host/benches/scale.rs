//! How cost grows with the payload, the number of tools and the number of components.

use crate::echo;
use crate::report::{Turn, at_most, in_turns, table};
use crate::server::Tools;
use crate::stdio::Piped;
use std::time::{Duration, Instant};

fn ready(tools: &Tools) -> Piped {
    let mut piped = Piped::start(tools.stdio());
    piped.server.logged("ready: ");
    piped
}

pub(crate) fn growth() {
    for guest in ["echo", "plain-echo"] {
        let tools = Tools::with_echo(guest, "limits.max-output = '64MiB'\naudit.path = 'audit.jsonl'");
        let mut servers = [("4 MiB", 4, ready(&tools)), ("40 MiB", 40, ready(&tools))];
        let idle = servers[1].2.server.resident_mb();
        let turns = in_turns(&mut servers, |(_, mib, piped)| piped.large(echo::PROSE, *mib));
        table(
            &format!("growth, {guest}"),
            servers.iter().map(|(name, _, piped)| (*name, piped.server.peak_mb())),
            &turns,
        );
        at_most("time for ten times the payload", turns[1].p50 / turns[0].p50, 12.0);

        let audit = std::fs::read_to_string(tools.path("audit.jsonl")).unwrap();
        let peaks = audit
            .lines()
            .filter_map(|line| serde_json::from_str::<serde_json::Value>(line).ok()?["peak_memory"].as_f64());
        let (charged_mb, payload_mb) = (peaks.fold(0.0, f64::max) / 1e6, f64::from(40 << 20) / 1e6);
        let growth = (servers[1].2.server.peak_mb() - idle) / payload_mb;
        println!(
            "  memory grew by {growth:.2} payloads, of which {:.2} were charged to the call",
            charged_mb / payload_mb
        );
        at_most("the rest, in payloads", growth - charged_mb / payload_mb, 4.0);
    }
}

pub(crate) fn tools() {
    let exports: String = (1..1000).map(|number| format!(r#"(export "f{number}" (func $f))"#)).collect();
    let function = r#"(core module $m (func (export "f"))) (core instance $i (instantiate $m)) (func $f (canon lift (core func $i "f")))"#;
    let many =
        Tools::with_echo("echo", "").add("many", wat::parse_str(format!("(component {function} {exports})")).unwrap());
    let one = Tools::with_echo("echo", "");
    let mut servers = [("1 tool", ready(&one)), ("1,000 tools", ready(&many))];
    let turns = in_turns(&mut servers, |(_, piped)| piped.small(32));
    table("tools loaded, 32 in flight", servers.iter().map(|(name, piped)| (*name, piped.server.peak_mb())), &turns);
    at_most("the cost of a call", turns[0].rate / turns[1].rate, 1.1);
}

pub(crate) fn start() {
    // A custom section makes each copy a different component, with its own cache entry.
    let copy = |number: u8| [std::fs::read(crate::guest("echo")).unwrap(), vec![0, 3, 1, b'n', number]].concat();
    let many =
        (1..100).fold(Tools::with_echo("echo", ""), |tools, number| tools.add(&format!("copy{number}"), copy(number)));
    let mut folders = [(1, Tools::with_echo("echo", "")), (100, many)];
    folders.iter().for_each(|(_, tools)| drop(ready(tools)));

    let list = echo::request(1, "tools/list", "");
    let listed = |count: usize, tools: &Tools| {
        let (start, mut piped) = (Instant::now(), Piped::start(tools.stdio()));
        assert_eq!(memchr::memmem::find_iter(piped.ask(&list), "inputSchema").count(), count);
        (start.elapsed(), piped)
    };
    let turns = in_turns(&mut folders, |(count, tools)| {
        let latencies: Vec<_> = (0..5).map(|_| listed(*count, tools).0).collect();
        Turn::of(&latencies, latencies.iter().sum(), Duration::ZERO)
    });
    println!(
        "\nstart to a full tools/list: {:.1} ms with 1 cached component, {:.1} ms with 100",
        turns[0].p50 / 1e3,
        turns[1].p50 / 1e3
    );
    at_most("100 against 1", turns[1].p50 / turns[0].p50, 5.0);

    for ((count, tools), target) in folders.iter().zip([30.0, 100.0]) {
        let mut piped = listed(*count, tools).1;
        echo::check(piped.ask(&echo::small(1)));
        std::thread::sleep(Duration::from_secs(2));
        let cpu = piped.server.cpu();
        std::thread::sleep(Duration::from_secs(10));
        at_most(&format!("idle with {count}, resident MB"), piped.server.resident_mb(), target);
        at_most(&format!("idle with {count}, CPU ms in 10 s"), (piped.server.cpu() - cpu).as_secs_f64() * 1e3, 10.0);
    }
}

pub(crate) fn cold() {
    let load = |count: usize| {
        let tiny = |number: usize| {
            let module = format!(r#"(core module $m (func (export "f") (result i32) i32.const {number}))"#);
            let export = r#"(func (export "f") (result u32) (canon lift (core func $i "f")))"#;
            wat::parse_str(format!("(component {module} (core instance $i (instantiate $m)) {export})")).unwrap()
        };
        let tools = Tools::with_echo("plain-echo", "limits.isolation = 'process'");
        let tools = (1..count).fold(tools, |tools, number| tools.add(&format!("tiny{number}"), tiny(number)));
        let mut command = tools.stdio();
        command.env("XDG_CACHE_HOME", tools.path("cache"));
        let (start, mut piped) = (Instant::now(), Piped::start(command));
        assert_eq!(piped.server.logged("ready: "), format!("{count} tools from {count} components"));
        let (time, cpu) = (start.elapsed().as_secs_f64(), piped.server.cpu().as_secs_f64());
        println!("  {count} files: {time:.2} s, and {cpu:.2} s of the server's own processor time");
        time
    };
    println!("\nfrom an empty cache to a full list");
    let few = load(100);
    at_most("1,000 files against 100", load(1000) / few, 12.0);
}
