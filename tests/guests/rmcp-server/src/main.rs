//! A server on the official Rust SDK. Tokio has no standard streams on WASI, so it polls its input without a pause.

#[cfg(target_os = "wasi")]
mod server;

fn main() {
    #[cfg(target_os = "wasi")]
    server::serve();
}
