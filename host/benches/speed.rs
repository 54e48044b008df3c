//! The release binary beside native `rmcp` and the transport alone.

use crate::echo::{PROSE, SOURCE};
use crate::report::{Turn, at_least, at_most, in_turns, in_turns_of, table};
use crate::server::{Server, Tools, baseline};
use crate::stdio::Piped;
use crate::wrk;
use std::process::Command;

/// The first is the headline, and the one that the targets are for.
const GUESTS: [(&str, &str); 3] = [
    ("toolcell, SDK guest", "echo"),
    ("toolcell, guest with twenty tools", "toolbox"),
    ("toolcell, plain guest, no imports", "plain-echo"),
];
/// The place of the first baseline among the results.
const RMCP: usize = GUESTS.len();

/// toolcell with each guest, then rmcp on each kind of runtime, then `cat` if asked for.
fn over_pipes(title: &str, with_cat: bool, turn: impl Fn(&mut Piped) -> Turn) -> Vec<Turn> {
    let folders = GUESTS.map(|(name, guest)| (name, Tools::with_echo(guest, "")));
    let ours = folders.iter().map(|(name, tools)| (*name, tools.stdio()));
    let theirs = [
        ("rmcp, a thread for each core", baseline("rmcp-stdio")),
        ("rmcp, one thread", baseline("rmcp-stdio-one-thread")),
    ];
    let commands = ours.chain(theirs).chain(with_cat.then(|| ("the pipes alone (cat)", Command::new("cat"))));
    let mut servers: Vec<_> = commands.map(|(name, command)| (name, Piped::start(command))).collect();
    let turns = in_turns(&mut servers, |(_, piped)| turn(piped));
    table(title, servers.iter().map(|(name, piped)| (*name, piped.server.peak_mb())), &turns);
    turns
}

fn compare_latency(turns: &[Turn], target: f64) {
    for ((name, _), ours) in GUESTS.iter().zip(turns) {
        at_most(
            &format!("{name}, p50 against the faster rmcp"),
            ours.p50 / turns[RMCP].p50.min(turns[RMCP + 1].p50),
            target,
        );
    }
}

fn compare_rate(turns: &[Turn], theirs: f64, target: f64) {
    for ((name, _), ours) in GUESTS.iter().zip(turns) {
        at_least(&format!("{name}, calls/s against rmcp"), ours.rate / theirs, target);
    }
}

pub(crate) fn stdio() {
    compare_latency(&over_pipes("stdio, one at a time", true, |piped| piped.small(1)), 0.8);
    let turns = over_pipes("stdio, 32 in flight", true, |piped| piped.small(32));
    compare_rate(&turns, turns[RMCP].rate.max(turns[RMCP + 1].rate), 3.5);
}

pub(crate) fn large() {
    for (title, line) in [("stdio, 4 MiB", PROSE), ("stdio, 4 MiB full of escapes", SOURCE)] {
        compare_latency(&over_pipes(title, false, |piped| piped.large(line, 4)), 0.5);
    }
}

pub(crate) fn http() {
    let folders = GUESTS.map(|(name, guest)| (name, Tools::with_echo(guest, "")));
    let ours = folders.iter().map(|(name, tools)| (*name, tools.http()));
    let commands = ours.chain([("rmcp", baseline("rmcp-http")), ("HTTP alone (hyper)", baseline("hyper"))]);
    let mut servers: Vec<_> = commands.map(|(name, command)| (name, Server::start(command))).collect();
    let turns = in_turns_of(wrk::ROUNDS, &mut servers, |(_, server)| wrk::small(server, 32));
    table("HTTP, wrk on 32 connections", servers.iter().map(|(name, server)| (*name, server.peak_mb())), &turns);
    compare_rate(&turns, turns[RMCP].rate, 1.1);
}
