//! Tries every door of its cell, and says what it found.

mod files;
mod memory;
mod network;
mod store;

use std::hint::black_box;
use toolcell_sdk::{call, export, tool};
use wasip2::http::types::Fields;

#[tool]
fn environment() -> String {
    format!("{:?} {:?}", std::env::vars().collect::<Vec<_>>(), std::env::args().collect::<Vec<_>>())
}

#[tool]
fn stdin() -> std::io::Result<String> {
    std::io::read_to_string(std::io::stdin())
}

/// Takes memory, says so, and keeps it.
#[tool]
fn hold_memory(mib: usize) {
    black_box(vec![1u8; mib << 20].leak());
    call::progress(1.0, None, None);
    std::thread::sleep(std::time::Duration::MAX);
}

#[tool]
fn random(bytes: u64) -> usize {
    wasip2::random::random::get_random_bytes(bytes).len()
}

/// Fills header maps, which live in the host, until something gives.
#[tool]
fn hoard_headers(name_count: u32, value_bytes: usize) -> Result<(), String> {
    loop {
        let fields = Fields::new();
        for name in 0..name_count {
            fields.append(&format!("x{name}"), &vec![b'a'; value_bytes]).map_err(|error| format!("{error:?}"))?;
        }
        std::mem::forget(fields);
    }
}

#[tool]
fn write_nothing_forever() {
    let stdout = wasip2::cli::stdout::get_stdout();
    while stdout.check_write().is_ok() && stdout.write(&[]).is_ok() {}
}

#[tool]
fn write_zeroes(bytes: u64) -> Result<(), String> {
    wasip2::cli::stdout::get_stdout().write_zeroes(bytes).map_err(|error| format!("{error:?}"))
}

#[tool]
fn poll_many(count: usize) -> usize {
    let ready = wasip2::clocks::monotonic_clock::subscribe_duration(0);
    wasip2::io::poll::poll(&vec![&ready; count]).len()
}

#[tool]
fn panic_with(message: &str, times: usize) {
    panic!("{}", message.repeat(times));
}

export!(
    environment,
    stdin,
    hold_memory,
    random,
    hoard_headers,
    write_nothing_forever,
    write_zeroes,
    poll_many,
    panic_with,
    files::read,
    files::change,
    files::grow,
    files::shuffle,
    files::try_to_open,
    files::create_many,
    files::open_many,
    files::list_many,
    network::request,
    network::request_raw,
    network::connect_briefly,
    network::socket,
    network::look_up,
    store::get,
    store::set,
    store::delete,
    store::keys,
    store::increment,
);
