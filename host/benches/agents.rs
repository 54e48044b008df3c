//! Search among a thousand tools, and a kept instance beside a fresh one.

use crate::report::{Turn, at_most, in_turns, table};
use crate::server::Tools;
use crate::stdio::Piped;
use crate::{echo, repository, sdks};
use std::collections::BTreeSet;
use std::process::Command;
use std::time::{Duration, Instant};

pub(crate) fn search() {
    let mut python = Command::new(repository().join("target/programs/python/bin/python"));
    let config = python.arg(repository().join("tests/clients/aws_tools.py")).output().unwrap().stdout;
    let config = String::from_utf8(config).unwrap();
    let names: Vec<_> =
        config.lines().filter_map(|line| line.strip_prefix("[components.")?.split('.').next()).collect();
    let module = wat::parse_str(r#"(module (memory (export "memory") 1) (func (export "_start")))"#).unwrap();
    let add = |tools: Tools, name: &&str| tools.add(name, module.clone());
    let tools = BTreeSet::from_iter(&names).into_iter().fold(Tools::with_echo("echo", &config), add);
    let mut command = tools.stdio();
    command.arg("--search");
    let mut servers = [Piped::start(command)];
    servers[0].server.logged("ready: ");

    let tasks =
        include_str!("../../tests/suite/guest/serving/search_tasks.txt").lines().filter(|line| !line.starts_with('#'));
    let request = |task: &str| {
        echo::request(1, "tools/call", &format!(r#""name":"toolcell_search","arguments":{{"query":{task:?}}},"#))
    };
    let requests: Vec<_> = tasks.map(|line| request(line.split_once(": ").unwrap().1)).collect();
    let turns = in_turns(&mut servers, |piped| {
        let time = |request: &String| {
            let start = Instant::now();
            assert!(memchr::memmem::find(piped.ask(request), b"inputSchema").is_some());
            start.elapsed()
        };
        let latencies: Vec<_> = requests.iter().cycle().take(1200).map(time).collect();
        Turn::of(&latencies, latencies.iter().sum(), Duration::ZERO)
    });
    table(
        &format!("a search among {} tools, on stdio", names.len() + 1),
        [("toolcell", servers[0].server.peak_mb())].into_iter(),
        &turns,
    );
    at_most("p50, ms", turns[0].p50 / 1e3, 1.0);
}

pub(crate) fn kept() {
    sdks::build("python/echo.py", "python-echo");
    let folders = [("fresh", ""), ("kept", "components.echo.keep = '10m'")]
        .map(|(name, config)| (name, Tools::with_echo("python-echo", config)));
    let mut servers: Vec<_> = folders.iter().map(|(name, tools)| (*name, Piped::start(tools.stdio()))).collect();
    let turns = in_turns(&mut servers, |(_, piped)| piped.small(1));
    table("a Python echo on stdio", servers.iter().map(|(name, piped)| (*name, piped.server.peak_mb())), &turns);
    at_most("kept, p50 against fresh", turns[1].p50 / turns[0].p50, 0.2);
}
