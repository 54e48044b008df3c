//! `cargo bench -- --binaries FIRST OTHER...`: builds of toolcell take turns, in `shared` mode unless
//! `TOOLCELL_ISOLATION` says otherwise.

use crate::echo::{PROSE, SOURCE};
use crate::report::{Turn, in_turns, in_turns_of, table};
use crate::server::{Server, Tools};
use crate::stdio::Piped;
use crate::wrk;
use std::process::Command;

pub(crate) const FLAG: &str = "--binaries";

type TakeTurn = fn(&mut Piped) -> Turn;

pub(crate) fn compare(programs: &[String]) {
    let tools = Tools::with_echo("echo", "");
    let commands = |like: Command| programs.iter().map(move |program| (program.as_str(), run_as(&like, program)));
    let rows: [(_, TakeTurn); 4] = [
        ("stdio, one at a time", |piped| piped.small(1)),
        ("stdio, 32 in flight", |piped| piped.small(32)),
        ("stdio, 4 MiB", |piped| piped.large(PROSE, 4)),
        ("stdio, 4 MiB full of escapes", |piped| piped.large(SOURCE, 4)),
    ];
    for (title, turn) in rows {
        let mut servers: Vec<_> = commands(tools.stdio()).map(|(name, it)| (name, Piped::start(it))).collect();
        let turns = in_turns(&mut servers, |(_, piped)| turn(piped));
        table(title, servers.iter().map(|(name, piped)| (*name, piped.server.peak_mb())), &turns);
    }
    let mut servers: Vec<_> = commands(tools.http()).map(|(name, it)| (name, Server::start(it))).collect();
    let turns = in_turns_of(wrk::ROUNDS, &mut servers, |(_, server)| wrk::small(server, 32));
    table("HTTP, wrk on 32 connections", servers.iter().map(|(name, server)| (*name, server.peak_mb())), &turns);
}

fn run_as(like: &Command, program: &str) -> Command {
    let mut command = Command::new(program);
    command.args(like.get_args()).envs(like.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}
