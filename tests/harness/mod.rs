//! Starts the real binary in a folder of its own, and talks to it as clients do.

mod client;
pub(crate) mod guests;
mod inbox;
pub(crate) mod issuer;
mod process;
mod reply;
mod server;
pub(crate) mod services;
mod site;
mod task;
pub(crate) mod upstream;

pub(crate) use client::{Client, STATELESS};
pub(crate) use process::{Finished, Process, program, run, signal};
pub(crate) use reply::Reply;
pub(crate) use server::{FRONTS, Front, Server};
pub(crate) use site::Site;

use std::path::{Path, PathBuf};
use std::time::Duration;

/// How long a test waits for an event before it fails. No test depends on the speed of the machine.
const PATIENCE: Duration = Duration::from_secs(180);

pub(crate) fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().into()
}

/// Whether the tests run in the default mode, in which every component has a worker. `tests/run` also runs some in `shared`.
pub(crate) fn is_in_workers() -> bool {
    std::env::var_os("TEST_SHARED").is_none()
}

pub(crate) async fn patiently<T>(what: &str, future: impl Future<Output = T>) -> T {
    tokio::time::timeout(PATIENCE, future).await.unwrap_or_else(|_| panic!("gave up waiting for {what}"))
}

/// For a state that no event announces.
pub(crate) async fn until(what: &str, mut holds: impl AsyncFnMut() -> bool) {
    let polling = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    patiently(what, polling).await;
}

#[track_caller]
pub(crate) fn assert_has(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(text.contains(part), "expected {part:?} in:\n{text:.4000}");
}

#[track_caller]
pub(crate) fn assert_lacks(text: impl ToString, part: &str) {
    let text = text.to_string();
    assert!(!text.contains(part), "did not expect {part:?} in:\n{text:.4000}");
}
