//! The release binary in both modes, beside native `rmcp` and the transport alone.

use crate::echo::{PROSE, SOURCE};
use crate::report::{Turn, at_least, at_most, in_turns, in_turns_of, table};
use crate::server::{Server, Tools, baseline};
use crate::stdio::Piped;
use crate::wrk;
use std::process::Command;

const GUESTS: [(&str, &str); 2] = [("SDK guest", "echo"), ("plain guest", "plain-echo")];
/// Each pair of targets below is in this order.
const MODES: [&str; 2] = ["process", "shared"];
/// The place of the first baseline among the results.
const RMCP: usize = MODES.len() * GUESTS.len();

/// Each guest in each mode.
fn contestants() -> Vec<(String, Tools)> {
    let in_mode = |mode| {
        GUESTS.map(|(name, guest)| {
            (format!("{mode}, {name}"), Tools::with_echo(guest, &format!("limits.isolation = '{mode}'")))
        })
    };
    MODES.into_iter().flat_map(in_mode).collect()
}

/// toolcell's contestants, and then rmcp on each kind of runtime.
fn over_pipes(title: &str, turn: impl Fn(&mut Piped) -> Turn) -> Vec<Turn> {
    let folders = contestants();
    let ours = folders.iter().map(|(name, tools)| (name.as_str(), tools.stdio()));
    let theirs: [(_, Command); 2] = [
        ("rmcp, a thread for each core", baseline("rmcp-stdio")),
        ("rmcp, one thread", baseline("rmcp-stdio-one-thread")),
    ];
    let mut servers: Vec<_> = ours.chain(theirs).map(|(name, command)| (name, Piped::start(command))).collect();
    let turns = in_turns(&mut servers, |(_, piped)| turn(piped));
    table(title, servers.iter().map(|(name, piped)| (*name, piped.server.peak_mb())), &turns);
    turns
}

fn judge(turns: &[Turn], targets: [f64; 2], verdict: impl Fn(&str, &Turn, f64)) {
    for ((mode, target), turns) in MODES.into_iter().zip(targets).zip(turns.chunks(GUESTS.len())) {
        GUESTS.iter().zip(turns).for_each(|((name, _), turn)| verdict(&format!("{mode}, {name}"), turn, target));
    }
}

fn compare_latency(turns: &[Turn], targets: [f64; 2]) {
    let theirs = turns[RMCP].p50.min(turns[RMCP + 1].p50);
    judge(turns, targets, |name, ours, target| at_most(&format!("{name}, p50"), ours.p50 / theirs, target));
}

fn compare_rate(turns: &[Turn], theirs: f64, targets: [f64; 2]) {
    judge(turns, targets, |name, ours, target| at_least(&format!("{name}, calls/s"), ours.rate / theirs, target));
}

pub(crate) fn stdio() {
    let (latency, rate) = ([1.3, 0.7], [2.0, 3.0]);
    compare_latency(&over_pipes("stdio, one at a time", |piped| piped.small(1)), latency);
    compare_latency(&over_pipes("stdio, one at a time, Python", |piped| piped.batches(1, "hello", 1)), latency);
    let turns = over_pipes("stdio, 32 in flight", |piped| piped.small(32));
    compare_rate(&turns, turns[RMCP].rate.max(turns[RMCP + 1].rate), rate);
    let turns = over_pipes("stdio, batches of 32, Python", |piped| piped.batches(32, "hello", 1));
    compare_rate(&turns, turns[RMCP].rate.max(turns[RMCP + 1].rate), rate);
}

pub(crate) fn large() {
    let targets = [0.5, 0.4];
    compare_latency(&over_pipes("stdio, 4 MiB", |piped| piped.large(PROSE, 4)), targets);
    let repeats = (4 << 20) / PROSE.len();
    compare_latency(&over_pipes("stdio, 4 MiB, Python", |piped| piped.batches(1, PROSE, repeats)), targets);
    compare_latency(&over_pipes("stdio, 4 MiB full of escapes", |piped| piped.large(SOURCE, 4)), targets);
}

pub(crate) fn http() {
    let folders = contestants();
    let ours = folders.iter().map(|(name, tools)| (name.as_str(), tools.http()));
    let commands = ours.chain([("rmcp", baseline("rmcp-http")), ("HTTP alone (hyper)", baseline("hyper"))]);
    let mut servers: Vec<_> = commands.map(|(name, command)| (name, Server::start(command))).collect();
    let turns = in_turns_of(wrk::ROUNDS, &mut servers, |(_, server)| wrk::small(server, 32));
    table("HTTP, wrk on 32 connections", servers.iter().map(|(name, server)| (*name, server.peak_mb())), &turns);
    compare_rate(&turns, turns[RMCP].rate, [0.9, 1.1]);
}
