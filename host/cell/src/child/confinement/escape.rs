//! Stands in for a guest that has broken out of Wasmtime: native code does what a test orders. Release builds lack it.

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Map, Value};
use std::io;

/// Each order is a verb and its target, as in `read /path`. The answer has `done` or the error for each.
pub(crate) fn attempt(orders: &Value) -> Value {
    let orders = orders.as_array().into_iter().flatten().filter_map(Value::as_str);
    let outcome = |order: &str| obey(order).map_or_else(|error| error.to_string(), |()| "done".into());
    Map::from_iter(orders.map(|order| (order.to_owned(), outcome(order).into()))).into()
}

fn obey(order: &str) -> io::Result<()> {
    let (verb, target) = order.split_once(' ').unwrap_or((order, ""));
    match verb {
        "read" => std::fs::read(target).map(drop),
        "stat" => std::fs::metadata(target).map(drop),
        "list" => std::fs::read_dir(target).map(drop),
        "write" => std::fs::write(target, "escaped"),
        "chmod" => std::fs::set_permissions(target, std::fs::metadata(target)?.permissions()),
        "connect" => std::net::TcpStream::connect(target).map(drop),
        "connect-unix" => std::os::unix::net::UnixStream::connect(target).map(drop),
        "start" => std::process::Command::new(target).status().map(drop),
        "signal" => {
            let process = target.parse().ok().and_then(Pid::from_raw).ok_or(io::ErrorKind::InvalidInput)?;
            Ok(kill_process(process, Signal::CONT)?)
        }
        _ => Err(io::ErrorKind::InvalidInput.into()),
    }
}
