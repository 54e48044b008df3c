//! What a worker costs to start and to keep, and a soak in which workers are killed.

use crate::http::{Connection, block_on};
use crate::report::{at_most, quantile};
use crate::server::{Server, Tools};
use crate::stdio::Piped;
use crate::{echo, guest};
use futures_util::future::join_all;
use rustix::process::{Pid, Signal, kill_process};
use std::cell::{Cell, RefCell};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::time::{Duration, Instant};

pub(crate) const ISOLATED: &str = "limits.isolation = 'process'";

pub(crate) fn workers() {
    start_and_rest();
    soak();
}

fn start_and_rest() {
    let tools = Tools::with_echo("echo", ISOLATED);
    let first_call = || {
        let mut piped = Piped::start(tools.stdio());
        piped.server.logged("ready: ");
        let start = Instant::now();
        echo::check(piped.ask(&echo::small(1)));
        (start.elapsed().as_secs_f64() * 1e3, piped)
    };
    println!("\nworkers: start and rest");
    at_most(
        "a first call with its worker's start, median of 25 in ms",
        quantile((0..25).map(|_| first_call().0), 0.5),
        30.0,
    );
    let (_, mut piped) = first_call();
    piped.small(32);
    std::thread::sleep(Duration::from_secs(3));
    let memory = std::fs::read_to_string(format!("/proc/{}/smaps_rollup", piped.server.workers()[0])).unwrap();
    let private = memory.lines().filter(|line| line.starts_with("Private_"));
    let kib: f64 = private.map(|line| line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap()).sum();
    at_most("private memory of a worker that is idle after load, in MB", kib * 1024.0 / 1e6, 15.0);
}

fn soak() {
    const CALLS: u64 = 300_000;
    let tools = Tools::with_echo("echo", ISOLATED).add("other", std::fs::read(guest("echo")).unwrap());
    let mut server = Server::start(tools.http());
    let address = server.address();
    server.logged("ready: ");
    let (next, kills, lost, samples) = (Cell::new(0), Cell::new(0), Cell::new(0), RefCell::new(Vec::new()));
    let client = async |_| {
        let mut connection = Connection::open(&address, None).await;
        while next.get() < CALLS {
            let id = next.replace(next.get() + 1);
            if id % 1000 == 0 {
                samples.borrow_mut().push([server.resident_mb(), server.descriptors() as f64]);
            }
            let dice = BuildHasherDefault::<DefaultHasher>::default().hash_one(id) as usize;
            if dice.is_multiple_of(1000)
                && let Some(worker) = server.workers().get(dice / 1000 % 2)
            {
                kills.set(
                    kills.get() + u64::from(kill_process(Pid::from_raw(*worker as i32).unwrap(), Signal::KILL).is_ok()),
                );
            }
            let tool = ["echo", "other_echo"][id as usize % 2];
            let reply = connection.ask(tool, &echo::call(id, tool, r#"{"text":"soak"}"#)).await;
            let reply: serde_json::Value = serde_json::from_slice(reply).unwrap();
            let is_lost = reply["error"]["data"]["kind"] == "worker";
            assert!(reply["id"] == id && (is_lost || reply["result"]["content"][0]["text"] == "soak"), "{reply}");
            lost.set(lost.get() + u64::from(is_lost));
        }
    };
    block_on(join_all((0..64).map(client)));
    println!(
        "\nworkers: {CALLS} calls, each with one reply; {} workers killed, {} calls lost",
        kills.get(),
        lost.get()
    );
    let samples = samples.into_inner();
    let tenths: Vec<_> = samples.chunks(samples.len() / 10).collect();
    for (index, what) in ["memory", "descriptors"].into_iter().enumerate() {
        let [second, last] = [1, 9].map(|tenth| quantile(tenths[tenth].iter().map(|sample| sample[index]), 0.5));
        at_most(&format!("{what} in the last tenth ({last:.0}) against the second"), last / second, 1.1);
    }
}
