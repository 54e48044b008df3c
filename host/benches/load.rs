//! The HTTP front under abuse, and over time.

use crate::http::{Connection, block_on};
use crate::report::{at_most, in_turns, quantile, table};
use crate::server::{Server, Tools};
use crate::{echo, guest};
use futures_util::future::join_all;
use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

const POLITE: &str = "the-polite-callers-token";
const GREEDY: &str = "the-greedy-callers-token";

fn fail(id: u64, tool: &str, how: &str) -> String {
    echo::call(id, tool, &format!(r#"{{"how":"{how}"}}"#))
}

/// `hasty` is `faulty` with a short time-out.
fn with_faults(config: &str) -> Tools {
    let faulty = std::fs::read(guest("faulty")).unwrap();
    let tools = Tools::with_echo("echo", &format!("components.hasty.timeout = '200ms'\n{config}"));
    tools.add("faulty", faulty.clone()).add("hasty", faulty)
}

pub(crate) fn fairness() {
    let tools = with_faults(
        "auth.tokens = [{ name = 'polite', from-env = 'POLITE' }, { name = 'greedy', from-env = 'GREEDY' }]",
    );
    let mut command = tools.http();
    command.env("POLITE", POLITE).env("GREEDY", GREEDY);
    let mut server = Server::start(command);
    let address = server.address();
    server.logged("ready: ");

    let mut cases = [("alone", 0), ("beside 32 endless loops", 32), ("beside 256 endless loops", 256)];
    let turns = in_turns(&mut cases, |(_, loops)| {
        let stop = tokio_util::sync::CancellationToken::new();
        let spin = async |_| {
            let mut connection = Connection::open(&address, Some(GREEDY)).await;
            loop {
                echo::expect(connection.ask("hasty_fail", &fail(1, "hasty_fail", "spin")).await, r#""kind":"timeout""#);
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(|| block_on(stop.run_until_cancelled(join_all((0..*loops).map(spin)))).is_some());
            std::thread::sleep(Duration::from_millis(250));
            let turn = crate::http::small(&mut server, 1, Some(POLITE));
            stop.cancel();
            turn
        })
    });
    table("one caller's echo over HTTP", cases.iter().map(|(name, _)| (*name, server.peak_mb())), &turns);
    for ((name, _), turn) in cases.iter().zip(&turns).skip(1) {
        at_most(&format!("p99 {name}, against alone"), turn.p99 / turns[0].p99, 10.0);
    }
}

pub(crate) fn soak() {
    const CALLS: u64 = 1_000_000;
    let tools = with_faults("");
    let mut server = Server::start(tools.http());
    let address = server.address();
    server.logged("ready: ");

    let (next, memory, start) = (Cell::new(0), RefCell::new(Vec::new()), Instant::now());
    let client = async |_| {
        let mut connection = Connection::open(&address, None).await;
        while next.get() < CALLS {
            let id = next.replace(next.get() + 1);
            if id % 1000 == 0 {
                memory.borrow_mut().push(server.resident_mb());
            }
            let (tool, how, kind) = match id % 5000 {
                1 => ("hasty_fail", "spin", "timeout"),
                2 => ("hasty_fail", "sleep", "timeout"),
                3 => {
                    connection.send("faulty_fail", &fail(id, "faulty_fail", "spin")).await;
                    tokio::time::sleep(Duration::from_millis(20)).await;
                    connection = Connection::open(&address, None).await;
                    continue;
                }
                rest if rest % 10 == 0 => ("faulty_fail", "trap", "trap"),
                _ => {
                    connection.echo(id).await;
                    continue;
                }
            };
            let reply = connection.ask(tool, &fail(id, tool, how)).await;
            echo::expect(reply, &format!(r#""kind":"{kind}""#));
            assert_eq!(echo::id_of(reply), id);
        }
    };
    block_on(async { tokio::time::timeout(Duration::from_secs(900), join_all((0..256).map(client))).await })
        .expect("a reply is missing");

    let tenths: Vec<_> = memory.borrow().chunks(100).map(|tenth| quantile(tenth.to_vec(), 0.5)).collect();
    println!("\nsoak: {CALLS} calls on 256 connections in {:.0?}, each reply right", start.elapsed());
    println!("  resident MB in each tenth: {tenths:.0?}");
    at_most("the last tenth against the second", tenths[9] / tenths[1], 1.1);
}
